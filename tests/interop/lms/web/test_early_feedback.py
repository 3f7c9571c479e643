import time

from filelock import FileLock

from grader.grading import batch
from grader.interop.lms.web import early_feedback
from grader.kernel.program import RunCheck
from tests.interop.lms.web.conftest import canvas, either
from tests.interop.lms.web.stand_in import Reply
from tests.support import RIGHT, TINY

EARLY = ("pull", "hw", "--early-feedback")


def test_each_hand_in_is_answered_once_and_without_a_grade(lms, teacher, work):
    ann, bo, *_ = lms.pupils
    lms.hand_in(ann, work[4])
    lms.hand_in(bo, b"{")
    teacher("pull", "hw")
    assert "Gave early feedback to 2 students" in teacher(*EARLY)
    [to_ann], [to_bo] = lms.remarks_to(ann), lms.remarks_to(bo)
    assert "work of 2026-03-27 16:00:20 UTC. This is not a grade." in to_ann
    assert "Your work could be read." in to_ann and "0 of 1 public check passed" in to_ann
    assert "could not be read" in to_bo and "public check" not in to_bo
    assert teacher(*EARLY) == ""
    lms.hand_in(ann, work[10], -0.5)
    teacher(*EARLY)
    assert "0 of 1" not in lms.remarks_to(ann)[1]
    assert (lms.grades(), lms.saves, len(lms.remarks_to(bo))) == ({}, 0, 1)
    teacher("push", "hw", "--yes")
    assert lms.grades() == {"ann": 100}


@either
def test_no_hidden_check_is_run_for_it(lms, teacher, built, monkeypatch):
    ann, bo, *_ = lms.pupils
    spelling = """
        def double(x):
            if len(x) > 3:
                raise type("E%d" % x[0], (OSError,), {})
            return x + x"""
    for pupil, answers in ((ann, RIGHT), (bo, RIGHT | {"def double": spelling})):
        lms.hand_in(pupil, built.submit("x", answers).read_bytes())
    checks, make = set(), batch.AssignmentGrader.__init__

    def watched(self, prepared, limits, runs, public=False):
        def run(program):
            checks.update((public, s.call.name) for s in program.steps if isinstance(s, RunCheck))
            return runs.run(program)

        make(self, prepared, limits, type("Runs", (), {"run": staticmethod(run)}), public=public)

    monkeypatch.setattr(batch.AssignmentGrader, "__init__", watched)
    teacher(*EARLY)
    assert lms.remarks_to(ann) == lms.remarks_to(bo)
    assert {(True, "on_three"), (False, "on_random")} <= checks and (
        True,
        "on_random",
    ) not in checks
    assert teacher.standings()[teacher.id_of(bo)].score < 10


@canvas
def test_the_references_code_is_not_run_for_it(lms, teacher, built):
    teacher.write(TINY.replace('"total", points=6', '"total", points=6, builds_on=["double"]'))
    answers = {"def double": "def double(x):\n    return x", "TOTAL =": "TOTAL = double(3.5)"}
    lms.hand_in(ann := lms.pupils[0], built.submit("x", answers).read_bytes())
    teacher(*EARLY)
    assert lms.remarks_to(ann)[0].count("0 of 1 public check passed") == 2
    assert teacher.standings()[teacher.id_of(ann)].score == 6


@either
def test_what_is_told_when_things_go_wrong(lms, teacher, work, monkeypatch):
    ann, bo, *_ = lms.pupils
    lms.hand_in(ann, work[4])
    lms.intercept = lambda r, go: Reply(b"") if lms.is_download(r) else go(r)
    assert "A file could not be fetched" in teacher(*EARLY)
    lms.intercept = None
    monkeypatch.setattr(early_feedback, "_LONGEST", 30)
    teacher(*EARLY)
    [remark] = lms.remarks_to(ann)
    assert "shows the rest" in remark
    lms.hand_in(bo, work[4])
    monkeypatch.setattr(batch.AssignmentGrader, "_grade", lambda *_: 1 / 0)
    teacher(*EARLY)
    assert "the checks could not be run" in lms.remarks_to(bo)[0]


def test_a_team_is_told_once_even_if_an_answer_is_lost(lms, teacher, work):
    ann, bo, cy, di = lms.pupils
    ann.group = bo.group = "Red"
    cy.group = di.group = "Blue"
    lms.hand_in(ann, work[4])
    lms.intercept = lambda r, go: go(r) and None if lms.is_save(r) else go(r)
    teacher(*EARLY, status=2)
    lms.intercept = None
    teacher(*EARLY)
    assert [len(lms.remarks_to(pupil)) for pupil in lms.pupils] == [1, 1, 0, 0]


def test_a_refusal_is_named_and_tried_again(lms, teacher, work):
    lms.hand_in(ann := lms.pupils[0], work[4])
    refusal = Reply({"errorcode": "commentsnotenabled", "message": "No"}, 400)
    lms.intercept = lambda r, go: refusal if lms.is_save(r) else go(r)
    assert "will be tried again:\n  Ann Quill" in teacher(*EARLY)
    lms.intercept = None
    teacher(*EARLY)
    assert len(lms.remarks_to(ann)) == 1


@either
def test_it_repeats_through_an_outage_until_the_token_expires(lms, teacher, work, monkeypatch):
    def outage():
        lms.intercept = lambda *_: None

    def recovery():
        lms.intercept = None
        lms.hand_in(lms.pupils[0], work[4])

    events, sleep = [outage, recovery, lambda: setattr(lms, "token", "new")], time.sleep
    monkeypatch.setattr(time, "sleep", lambda s: events.pop(0)() if s > 1000 else sleep(s))
    said = teacher(*EARLY, "--every", "1h", status=2)
    assert all(text in said for text in ("connection was lost", "to 1 student", "expired"))
    events.append(lambda: teacher.set("42", "43"))
    teacher.token = "new"
    assert "[lms] table of course.toml has changed" in teacher(*EARLY, "--every", "1h", status=2)
    assert "such as 30s" in teacher(*EARLY, "--every", "soon", status=2)


@either
def test_cron_skips_a_turn_while_another_pull_runs(lms, teacher):
    (teacher.root / ".grader").mkdir()
    with FileLock(teacher.root / ".grader" / "lms-hw.lock"):
        teacher(*EARLY)
    assert not lms.requests


@canvas
def test_it_is_refused_where_canvas_would_hide_it(lms, teacher):
    lms.settings["post_manually"] = True
    assert "No student would see early feedback" in teacher(*EARLY, status=2)
