"""Two browsers, slow and lossy, against a model. MARKING_SEEDS=50 tries more sessions."""

import copy
import os
import random
from dataclasses import dataclass, field, replace
from itertools import count, permutations
from urllib.parse import parse_qs, urlsplit

import pytest

from grader.gradebook import Gradebook
from grader.review.groups import alias
from tests.gradebook.samples import TA, course_with, hand_in, outline, result
from tests.review.serving import keys, serving_without_reports, slow_down, ta

STEPS = 25
STUDENTS = {alias("hw", who): who for who in ("s1", "s2", "s3", "s4", "s5")}
ITEMS = {1: 1, 2: -0.5}  # points, by id and key
MARKING = ["f", "0", "x", "1", "2", "1", "2", "p3\n", "cok\n"]
MOVES = ["ArrowDown", "ArrowUp", "ArrowRight", "n", "w"]
SERIAL = count(1)


@dataclass(frozen=True)
class Given:
    score: float | None = None
    comment: str = ""
    items: frozenset = frozenset()
    by: str = field(default="", compare=False)
    attempt: int = field(default=0, compare=False)
    automatic: float = field(default=0, compare=False)


@dataclass(frozen=True)
class Work:
    code: str
    automatic: float = 1
    attempt: int = 0
    mark: Given = field(default_factory=Given)
    save: int = 0  # marks from different saves are in different groups
    split: int = 0

    @property
    def stale(self):
        return self.mark != Given() and self.mark.attempt != self.attempt

    @property
    def score(self):
        mark = Given() if self.stale else self.mark
        start = self.automatic if mark.score is None else mark.score
        return min(6, max(0, start + sum(ITEMS[item] for item in mark.items)))

    @property
    def moved(self):
        return self.mark != Given() and self.mark.automatic != self.automatic


class Model:
    """Everyone's work, and for each TA the open group as they acknowledged it."""

    def __init__(self):
        codes = ["x = 1", "x = 1", "x = 1 ", "x = 2", "x = 2"]
        self.work = dict(zip(STUDENTS.values(), map(Work, codes), strict=True))
        self.at, self.seen, self.undoable = {}, {}, {"Ada": [], "Björn": []}

    def show(self, name, at=None, afresh=False):
        def group(work):
            return work.code.strip(), work.automatic, work.save, work.stale, work.split

        self.at[name] = at = at or self.at[name]
        before = {} if afresh else self.seen[name]
        self.seen[name] = {
            who: before.get(who, work)
            for who, work in self.work.items()
            if group(work) == group(self.work[at])
        }

    def press(self, name, key):
        """Whether it is saved."""
        members = [self.at[name]] if key == "s" else self.seen[name]
        if any(self.seen[name][who] != self.work[who] for who in members):
            self.show(name, afresh=True)
            return False
        work, serial = self.work[self.at[name]], next(SERIAL)
        mark = Given() if work.stale else work.mark
        if key == "s":
            fields = {"split": serial}
        else:
            if key == "x":
                mark = Given()
            elif key in "12":
                mark = replace(mark, items=mark.items ^ {int(key)})
            elif key[0] == "c":
                doubted = work.stale or (work.moved and work.score != work.automatic)
                if doubted and (work.mark.score is not None or work.mark.items):
                    return False
                mark = replace(mark, comment=mark.comment + "ok")
            else:
                mark = Given({"f": 6, "0": 0, "p": 3}[key[0]], mark.comment)
            unchanged = mark == work.mark and not (work.stale or work.moved)
            mark = replace(mark, by=name, attempt=work.attempt, automatic=work.automatic)
            fields = {} if unchanged else {"mark": mark, "save": serial * (mark != Given())}
        if fields:
            new = {who: replace(self.work[who], **fields) for who in members}
            self.undoable[name].append(({who: self.work[who] for who in members}, new))
            self.work |= new
            self.seen[name] |= new
        self.show(name)
        return True

    def undo(self, name, at):
        before, after = self.undoable[name].pop()
        self.show(name, at)
        if done := all(self.work[who] == work for who, work in after.items()):
            self.work |= before
            self.seen[name] |= before
        self.show(name, afresh=not done)
        return done

    def marks(self):
        return {
            who: (w.mark, w.mark.by if w.mark != Given() else "", w.stale, w.score)
            for who, w in self.work.items()
        }


class Session:
    def __init__(self, book, pages, rng):
        self.book, self.pages, self.rng, self.model = book, pages, rng, Model()
        self.saved = 0

    def marks(self):
        found = {}
        for answer in self.book.answers("hw", "code"):
            now, given, by = answer.standing, Given(), ""
            if mark := now.mark:
                given, by = Given(mark.score, mark.comment, frozenset(mark.items)), mark.stamp.by
            found[answer.student.id] = (given, by, now.stale, now.score)
        return found

    def at(self, name):
        return STUDENTS[parse_qs(urlsplit(self.pages[name].url).query)["at"][0]]

    def grade(self, who, **changes):
        work = self.model.work[who] = replace(self.model.work[who], **changes)
        hand_in(self.book, who, result(work.automatic, work.code), str(work.attempt).encode())

    def reload(self, name):
        self.pages[name].reload()
        self.model.show(name, self.at(name), afresh=True)

    def says_saved(self, name):
        page = self.pages[name]
        keys(page)
        while page.is_visible("#retry"):
            page.click("#retry")
            keys(page)
        saved = page.is_hidden("#failure")
        assert page.inner_text("#status").startswith("✓" if saved else "Not ")
        self.saved += saved
        if not saved:
            keys(page, "Escape")
        return saved

    def step(self):
        rng, model = self.rng, self.model
        name, other = rng.sample(list(self.pages), 2)
        page, who = self.pages[name], rng.choice(list(model.work))
        for each in self.pages.values():
            slow_down(each, rng.choice([0, 0, 30, 120]))
        (kind,) = rng.choices(
            ["keys", "double", "lost", "both", "move", "join", "undo", "regrade", "resubmit"],
            [9, 2, 1, 2, 4, 3, 3, 1, 1],
        )
        print(name, kind)
        if kind == "regrade":
            code, automatic = model.work[who].code.strip(), rng.randrange(4)
            for student, work in list(model.work.items()):
                if work.code.strip() == code:
                    self.grade(student, automatic=automatic)
        elif kind == "resubmit":
            attempt = next(SERIAL)
            for student in rng.sample(list(model.work), rng.randint(1, 2)):
                self.grade(student, code=f"y = {attempt}", automatic=1, attempt=attempt)
        elif kind == "move":
            if page.locator(f"[data-key={(key := rng.choice(MOVES))}]").count():
                self.move(name, key)
        elif kind == "join":
            page.goto(self.pages[other].url)
            model.show(name, self.at(name), afresh=True)
        elif kind == "undo":
            if model.undoable[name]:
                keys(page, "u")
                assert self.says_saved(name) == model.undo(name, self.at(name))
        elif kind == "both":
            self.both_at_once({each: rng.choice("f0x12") for each in self.pages})
        else:
            self.mark(name, kind)
            if rng.random() < 0.5:  # the colleague's page is refreshed, with the change on it
                self.move(other, "w")
        assert self.marks() == model.marks()

    def move(self, name, key):
        page, before = self.pages[name], self.model.seen[name]
        keys(page, key)
        self.model.show(name, self.at(name))
        changed = any(work != self.model.work[who] for who, work in self.model.seen[name].items())
        assert page.is_visible("#outdated") or not changed
        # The mark offered under `m` was on the page too, and may have changed.
        if page.is_visible("#outdated") and (self.model.seen[name].keys() - before.keys()):
            keys(page, "r")
            self.model.show(name, afresh=True)

    def mark(self, name, kind):
        page, rng, model = self.pages[name], self.rng, self.model
        presses = [rng.choice("f0x12")]
        if kind == "double":
            page.dblclick(f"[data-key='{presses[0]}']", delay=rng.choice([0, 100]))
        elif kind == "lost":
            lose = rng.choice([lambda route: None, lambda route: route.fetch()])
            page.route("**/do/*", lambda route: (lose(route), route.abort()), times=1)
            keys(page, *presses)
        else:
            presses = rng.choices(MARKING, k=rng.randint(1, 3))
            if len(model.seen[name]) > 1 and rng.random() < 0.15:
                presses = ["s"]
            keys(page, *presses)
        print(presses)
        saved = self.says_saved(name)
        assert saved == all(model.press(name, key) for key in presses)
        assert f"for {len(model.seen[name])} student" in page.inner_text(".score")
        if not saved and "cok\n" in presses:
            self.reload(name)  # to drop the comment, which the page would keep

    def both_at_once(self, presses):
        """The outcome must be that of one order or the other."""
        for name, key in presses.items():
            self.pages[name].keyboard.press(key)
        said = {name: self.says_saved(name) for name in presses}
        for order in permutations(presses):
            model = copy.deepcopy(self.model)
            outcome = {name: model.press(name, presses[name]) for name in order}
            if (outcome, model.marks()) == (said, self.marks()):
                vars(self.model).update(vars(model))
                break
        else:
            raise AssertionError(f"{presses} gave {said}, and {self.marks()}")
        for name in presses:
            self.reload(name)  # whose page showed the other's change is a matter of timing


@pytest.mark.parametrize("seed", range(int(os.environ.get("MARKING_SEEDS", 1))))
def test_every_saved_is_true_and_no_mark_changes_unseen(browser, tmp_path, seed):
    with Gradebook.open(course_with(tmp_path)) as book:
        book.save_outline(outline())
        for points in ITEMS.values():
            book.add_item("hw", "code", points, "An item", TA)
        with (
            serving_without_reports(book) as address,
            ta(browser, address, "Ada") as ada,
            ta(browser, address, "Björn") as bjorn,
        ):
            session = Session(book, {"Ada": ada, "Björn": bjorn}, random.Random(seed))
            for who in STUDENTS.values():
                session.grade(who)
            for name, page in session.pages.items():
                keys(page, "1")
                session.model.show(name, session.at(name), afresh=True)
            for _ in range(STEPS):
                session.step()
    assert session.saved
