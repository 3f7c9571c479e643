"""The ways in which TAs have lost or corrupted a mark, each tried in Chromium."""

from dataclasses import replace
from itertools import count

import pytest
from playwright.sync_api import expect

from grader.gradebook import Gradebook, Mark
from grader.results.record import Result, Verdict
from grader.review.groups import alias
from grader.roster import Student, Submission
from tests.gradebook.samples import TA, course_with, hand_in, outline, result
from tests.review.serving import keys, serving_without_reports, slow_down, ta

pytestmark = pytest.mark.xdist_group("no lost marks")

NAMES = [f"hw{number}" for number in range(60)]
ESSAYS = {"s1": "Because.", "s2": "Because.", "s3": "Because.", "s4": "No idea."}


class Room:
    """Two TAs, and an assignment that no other test has touched."""

    def __init__(self, book, site, pages, name):
        self.book, self.site, self.name = book, site, name
        self.ada, self.bjorn = pages
        book.save_outline(outline(name))
        with book.atomic():
            for who, essay in ESSAYS.items():
                self.hand_in(who, result(0, essay=essay))

    def hand_in(self, who, graded, data=b"1"):
        hand_in(self.book, who, graded, data, name=self.name)

    def item(self, points, comment):
        return self.book.add_item(self.name, "essay", points, comment, TA)

    def items(self):
        return [(item.points, item.comment) for item in self.book.rubric(self.name, "essay").items]

    def open(self, page=None, who="s1", path="question", question="essay"):
        page, at = page or self.ada, alias(self.name, who)
        page.goto(f"{self.site}/{path}?assignment={self.name}&question={question}&at={at}")
        page.evaluate("sessionStorage.clear()")
        return page

    def appeal(self, who="s1"):
        page = self.open(who=who, path="student")
        page.click("#question-2 summary")
        return page

    def standing(self, who="s1"):
        return self.book.standing(self.name, who)

    def essay(self, who="s1"):
        return self.standing(who).questions[1]

    def scores(self):
        return [None if self.essay(who).held else self.essay(who).score for who in ESSAYS]


@pytest.fixture(scope="module")
def rooms(browser, tmp_path_factory):
    settings = "".join(f'[assignments.{name}]\ndue = "2027-03-27 17:00"\n' for name in NAMES)
    course = course_with(tmp_path_factory.mktemp("course"), f'timezone = "UTC"\n{settings}')
    with Gradebook.open(course) as book:
        book.save_outline(outline(NAMES[0]))
        with (
            serving_without_reports(book) as address,
            ta(browser, address, "Ada") as ada,
            ta(browser, address, "Björn") as bjorn,
        ):
            site = address.partition("/?")[0]
            yield (Room(book, site, (ada, bjorn), NAMES[number]) for number in count())


@pytest.fixture
def room(rooms):
    return next(rooms)


def refusal(page):
    """What the red bar says. It is then dismissed."""
    keys(page)
    expect(page.locator("#failure")).to_be_visible()
    said = page.inner_text("#failure p")
    keys(page, "Escape")
    return said


def calm(page):
    keys(page)
    return page.is_hidden("#failure")


def test_a_stale_mark_with_an_item_is_shown_and_can_be_kept(room):
    room.item(3, "Right idea")
    keys(room.open(), "1")
    room.hand_in("s2", result(0, essay="On reflection, no."), b"2")
    page = room.open(who="s2")
    expect(page.locator("#notes")).to_contain_text("does not count now")
    assert room.scores() == [3, None, 3, None]
    keys(page, "k")
    assert room.scores() == [3, 3, 3, None]


@pytest.mark.parametrize("meanwhile", ["ArrowRight", "w", "a1\nMine\n", "nothing", "poll"])
def test_a_colleagues_mark_is_not_changed_until_it_has_been_seen(room, meanwhile):
    room.hand_in("s3", result(0, essay="Because.  "))  # another version
    room.item(3, "Right idea")
    ada, bjorn = room.open(), room.open(room.bjorn)
    keys(ada, "1")
    if meanwhile == "poll":
        expect(bjorn.locator("#outdated")).to_be_visible()
    elif meanwhile != "nothing":
        keys(bjorn, meanwhile)
        assert bjorn.is_visible("#outdated")
    keys(bjorn, "1")
    assert "Ada's mark stands: 3 of 4" in refusal(bjorn)
    assert room.scores() == [3, 3, 3, None]
    keys(bjorn, "f")
    assert room.scores() == [4, 4, 4, None]


def test_a_key_pressed_before_a_colleagues_mark_is_shown_does_not_replace_it(room):
    page = room.open()
    keys(room.open(room.bjorn, "s4"), "p1\n")
    slow_down(page, 200)
    keys(page, "f", "ArrowDown", "0")
    assert "had not shown you this yet. Björn's mark stands" in refusal(page)
    assert room.scores() == [4, 4, 4, 1]


def test_number_keys_keep_their_meaning(room):
    for points, comment in enumerate(["One", "Two", "Three"], 1):
        room.item(points, comment)
    page, bjorn = room.open(), room.open(room.bjorn, "s4")
    keys(bjorn, "e", "Escape")
    bjorn.get_by_role("button", name="Delete").first.click()
    keys(bjorn, "a4\nFour\n")
    keys(page, "w", "2")
    assert room.essay().comments == ("Two",)
    keys(page, "1")
    assert "no item 1" in refusal(page)
    keys(page, "24")
    assert room.essay().comments == ("Four",)


def test_a_key_that_is_given_to_another_item_is_refused_once(room):
    first, *_ = [room.item(0.25, f"Item {number}") for number in range(1, 10)]
    page = room.open()
    room.book.save_item(first, TA, deleted=True)
    keys(page, "w")
    room.item(4, "Tenth")
    keys(page, "w")
    keys(page, "1")
    assert "Item 1 is now +4 “Tenth”" in refusal(page)
    assert room.essay().mark is None


def test_a_double_click_on_override_gives_the_mark_and_a_space_is_refused(room):
    page = room.appeal()
    for points in ("3", " "):
        page.fill("#score-2", points)
        page.fill("#why-2", "appeal")
        page.locator("#override-2 button").dblclick(delay=100)
        assert calm(page) == (points == "3")
        assert room.essay().score == 3
    assert "Check “Points”" in refusal(page)
    keys(room.open(), "p \n")
    assert "Check “Points”" in refusal(page)
    assert room.essay().score == 3 and len(room.book.history(room.name, "s1")) == 1


@pytest.mark.parametrize(
    "twice",
    [
        lambda button: button.dblclick(delay=200),
        lambda button: button.evaluate("button => { button.click(); button.click(); }"),
    ],
)
def test_a_double_click_is_one_action(room, twice):
    room.item(1, "One"), room.item(2, "Two")
    page = room.open()
    twice(page.locator(".items button").last)
    keys(page, "e", "Escape")
    twice(page.get_by_role("button", name="Delete").first)
    assert calm(page) and room.items() == [(2, "Two")] and room.essay().score == 2

    room.open(path="student")
    page.fill("#days", "2")
    page.fill("#why-extend", "ill")
    twice(page.get_by_role("button", name="Save extension"))
    assert calm(page)
    page.fill("#why-excuse", "very ill")
    twice(page.get_by_role("button", name="Excuse this assignment"))
    assert calm(page) and "✓" in page.inner_text("#status")
    history = [event.what for event in room.book.history(room.name, "s1")]
    assert history == ["+2 Two", "extended by 2 days", "excused"]


def test_a_second_tap_does_not_delete_the_item_that_moved_up(room):
    room.item(1, "One"), room.item(2, "Two")
    page = room.open()
    keys(page, "e", "Escape")
    page.evaluate(
        """async () => {
            const taps = [0, 1].map(() => new MouseEvent("click", { bubbles: true, detail: 1 }));
            for (const tap of taps) {
                document.querySelector("#edit-rubric button").dispatchEvent(tap);
                while (document.body.ariaBusy === "true") await new Promise(requestAnimationFrame);
            }
        }"""
    )
    assert room.items() == [(2, "Two")]


@pytest.mark.parametrize("delay", [0, 200])
@pytest.mark.parametrize("pause", [True, False])
def test_tabbing_from_one_item_to_the_next_replaces_its_points(room, delay, pause):
    room.item(1, "One"), room.item(1.5, "Two")
    page = room.open()
    slow_down(page, delay)
    page.keyboard.type("e3")
    for _ in range(3):  # its comment, its Delete, the next one's points
        page.keyboard.press("Tab")
    if pause:
        keys(page)
    keys(page, "2\n")
    assert room.items() == [(3, "One"), (2, "Two")]


def test_blank_points_are_refused_and_an_edit_is_saved_before_a_move(room):
    room.item(1, "One")
    page = room.open()
    keys(page, "e", "Backspace", "Escape")
    assert "Check “Points”" in refusal(page)
    assert room.items() == [(1, "One")] and page.input_value("form[id^=edit] input") == "1"
    keys(page, "e", "Tab", "Better", "Tab", "ArrowDown")
    assert room.items() == [(1, "Better")] and "No idea." in page.inner_text("#theirs")


@pytest.mark.parametrize("leave", ["link", "back"])
def test_a_reply_that_is_not_saved_is_not_left_behind(room, leave):
    page = room.open()
    keys(page, "o")
    page.click("#question-2 summary")
    page.fill("#comment-2", "A long reply.")
    for _ in range(2):
        page.get_by_role("link", name="Students").click() if leave == "link" else page.go_back()
        expect(page.locator("#failure:visible")).to_contain_text("Your comment: A long reply.")
        assert page.input_value("#comment-2") == "A long reply."
        assert page.evaluate("location.pathname").endswith("/student")
        if not _:
            keys(page, "Escape")
    page.get_by_role("button", name="Discard it and go on").click()
    expect(page.locator("#comment-2")).to_have_count(0)


def test_a_mark_is_flagged_when_the_automatic_score_moves_under_it(room):
    keys(room.open(question="code"), "p2\n")
    for who, essay in ESSAYS.items():
        room.hand_in(who, result(6, essay=essay))
    page = room.open(question="code")
    expect(page.locator("#notes")).to_contain_text("The automatic score went from 0 to 6")
    assert "4 of 4 to mark" in page.inner_text("#tally")
    keys(page, "k")
    assert not room.standing().questions[0].held
    keys(page, "u")
    assert room.standing().questions[0].held
    keys(page, "x")
    assert room.standing().questions[0].score == 6


def test_unreadable_work_is_listed_apart_from_blank_answers(room):
    blank = tuple(replace(q, verdict=Verdict.NOT_ATTEMPTED, answer=()) for q in result(0).questions)
    cause = "`hw.pdf` is a PDF, not a notebook."
    room.hand_in("blank", Result(room.name, blank))
    room.hand_in("pdf", Result(room.name, (), problem=cause))
    room.hand_in("part", Result(room.name, blank, problem=cause))
    page = room.open(who="blank")
    keys(page, "0")
    assert page.inner_text("#status") == "✓ Saved for 1 student"
    assert all(cause in room.standing(who).held for who in ("pdf", "part"))
    expect(page.locator("#group-list li", has_text="*.pdf is a PDF")).to_have_count(2)
    page.locator("#group-list a", has_text="*.pdf").first.click()
    expect(page.locator("#problem")).to_contain_text("*.pdf is a PDF")


def test_the_overview_leads_to_a_missing_module_which_is_named(room):
    blank = tuple(replace(q, verdict=Verdict.NOT_ATTEMPTED, answer=()) for q in result(0).questions)
    cause = "`ann.pdf` is a PDF. `learn/model.py` was not handed in."
    room.hand_in("ann", Result(room.name, blank, problem=cause))
    page = room.open(question="code", who="ann")
    page.goto(page.url.partition("&at=")[0])  # it comes before the larger group of wrong answers
    shown = "*.pdf is a PDF. learn/model.py was not handed in."
    expect(page.locator("#problem")).to_contain_text(shown)
    expect(page.locator("#tally")).to_contain_text("and 1 to read")
    page.get_by_role("link", name=room.name, exact=True).click()
    expect(page.locator("#progress tr", has_text="1 to read")).to_have_count(len(blank))
    page.go_back()
    keys(page, "0")
    page.get_by_role("link", name=room.name, exact=True).click()
    expect(page.locator("#progress")).not_to_contain_text("to read")


def test_an_override_keeps_the_comments_of_the_items_that_it_replaces(room):
    room.item(1, "Names the cause")
    keys(room.open(), "1", "cSay more.\n")
    page = room.appeal()
    expect(page.locator("#override-2")).to_contain_text("The points replace the rubric items")
    page.fill("#score-2", "3")
    page.fill("#why-2", "appeal")
    keys(page, "\n")
    assert (room.essay().score, room.essay().comments) == (3, ("Names the cause\nSay more.",))


def test_text_that_is_typed_ahead_stays_text(room):
    page = room.open()
    slow_down(page, 400)
    keys(page, "p1\nn", "cTwo lnes", *["ArrowLeft"] * 3, "i", *["ArrowRight"] * 3, "Shift+Enter")
    slow_down(page, 400)
    keys(page, "fix 0\n", "ArrowUp", "cOne", "Shift+Enter", "fix x", "Backspace")
    keys(page, "\nw")
    page.keyboard.type("ww")
    page.click("#comment")
    keys(page, " ł\n")
    assert room.essay("s4").mark.content == Mark(None, "Two lines\nfix 0")
    assert room.essay().mark.content == Mark(1, "One\nfix ł")


def test_text_that_follows_a_failure_is_repeated_and_is_no_command(room):
    page = room.open()
    slow_down(page, 400)
    keys(page, "p9\n", "cfix it")
    keys(page, " first, x\n")
    assert "ignored: cfix it first, x" in refusal(page)
    assert room.essay().mark is None


def test_a_refused_comment_is_still_called_unsaved_after_the_next_save(room):
    keys(room.open(who="s4"), "f")
    room.hand_in("s4", result(0, essay="Changed."), b"2")
    page = room.open(who="s4")
    keys(page, "cBetter.\n")
    assert "First keep" in refusal(page)
    keys(page, "k")
    assert page.inner_text("#status") == "✓ Saved for 1 student. What you typed is not saved yet"
    keys(page, "c\n")
    assert room.essay("s4").mark.content == Mark(4, "Better.")


def test_the_escape_that_ends_a_comment_does_not_dismiss_a_refusal_unseen(room):
    page = room.open()
    keys(page, "p9\n")
    keys(page, "cToo thin.", "Escape", "n")
    assert "ignored: cToo thin." in refusal(page) and calm(page)


def test_a_box_that_is_clicked_before_the_next_page_comes_takes_no_commands(room):
    page = room.open()
    for key, box in (("n", "#comment"), ("o", "#score")):
        page.route("**/*at=*", (held := []).append)
        page.keyboard.press(key)
        page.click(box)
        while not held:
            page.wait_for_timeout(20)
        for route in held:
            route.continue_()
        page.unroute("**/*at=*")
        keys(page)
        keys(page, "fine\n")
    assert "no longer on the page" in refusal(page)
    assert room.essay("s4").mark.content == Mark(None, "fine")


def test_space_does_not_press_a_clicked_button_again_for_the_next_group(room):
    page = room.open()
    page.click("#key-f")
    keys(page, "n")
    keys(page, " ", "\n")
    assert room.scores() == [4, 4, 4, None]


def test_e_edits_the_rubric_also_when_that_is_open_already(room):
    room.item(1, "Good")
    keys(room.open(), "e2\n", "e1.5\n")
    assert room.items() == [(1.5, "Good")] and room.essay().mark is None


def test_a_save_whose_reply_was_lost_is_not_called_unsaved_by_a_new_server(room):
    page = room.open()
    page.route("**/do/score", lambda route: (route.fetch(), route.abort()), times=1)
    keys(page, "f")
    page.route("**/do/score", lambda route: route.fulfill(status=401, body="No token."), times=1)
    page.click("#retry")
    assert refusal(page) == "This may not be saved. No token." and room.scores()[0] == 4


def test_a_group_whose_open_answer_was_handed_in_again_says_how_to_go_on(room):
    page = room.open()
    room.book.receive(room.name, Submission(Student("s1"), lambda: {"a.ipynb": b"2"}))
    keys(page, "f")
    assert "Go on to another group" in refusal(page)
    keys(page, "nf")
    assert room.scores()[1:] == [4, 4, None]


def test_a_mark_that_once_held_a_deleted_item_can_be_copied_and_kept(room):
    gone, _ = room.item(1, "Gone"), room.item(2, "Stays")
    keys(room.open(), "12")
    room.book.save_item(gone, TA, deleted=True)
    room.hand_in("s2", result(0, essay="Changed."), b"2")
    room.hand_in("late", result(0))
    keys(room.open(who="late"), "m")
    keys(room.open(who="s2"), "k")
    assert [room.essay(who).comments for who in ("late", "s2")] == [("Stays",)] * 2


@pytest.mark.parametrize("between", ["back", "reload", "lost request", "lost reply", "repeat"])
def test_undo_gives_the_earlier_mark(room, between):
    page = room.open()
    keys(page, "p1\n", "p2\n", "0")
    if between == "back":
        keys(page, "n")
        page.go_back()
        expect(page.locator("#score-now")).to_have_text("0")
    elif between == "reload":
        page.reload()
    elif between == "repeat":
        keys(page, "0")
    else:
        reaches = between == "lost reply"
        page.route("**/do/undo", lambda route: (reaches and route.fetch(), route.abort()), times=1)
        keys(page, "u")
        assert "This may not be undone" in refusal(page)
    for earlier in (2, 1, None):
        keys(page, "u")
        assert page.inner_text("#status") == "✓ Undone" and room.scores()[0] == earlier
    keys(page, "u")
    assert page.inner_text("#status") == "Nothing to undo"


def test_a_split_student_with_the_same_mark_rejoins(room):
    page = room.open()
    keys(page, "s", "p2\n")
    keys(room.open(room.bjorn, "s2"), "p2\n")
    keys(page, "b")
    assert page.inner_text("#status") == "✓ Put back 1 student"
    assert "for 3 students, by Björn" in page.inner_text(".score")
    keys(page, "u")
    assert "for 1 student, by Ada" in page.inner_text(".score")


def test_points_replace_the_items_even_if_the_box_holds_that_number(room):
    room.item(1, "One")
    page = room.open()
    for leave in ("\n", "Escape"):
        keys(page, "p2\n", "1", "p2", leave)
        assert room.essay().mark.content == Mark(2)


@pytest.mark.parametrize("delay", [0, 200])
def test_the_start_is_saved_once_it_is_chosen(room, delay):
    page = room.open()
    slow_down(page, delay)
    page.keyboard.type("w" if delay else "")  # so that the keys wait for a page
    keys(page, "t", "ArrowDown", "ArrowDown", "\n")
    page.select_option("#start", "automatic")
    keys(page)
    starts = [event.what for event in room.book.history(room.name, "")]
    assert starts == ["rubric starts from full", "rubric starts from automatic"]


def test_the_page_tells_the_truth_about_what_is_left_and_what_is_saved(room):
    page = room.open(question="code")
    keys(page, "n")
    assert page.inner_text("#finished") == "This is the last group to mark."
    keys(page, "0", "n")
    assert "Nothing is left" in page.inner_text("#finished")
    keys(page, "]", "f", "n")
    assert "No idea." in page.inner_text("#theirs") and page.inner_text("#status") == ""


@pytest.mark.parametrize("held", [{"ctrlKey": True, "altKey": True}, {"altKey": True}])
def test_altgr_and_option_reach_the_brackets(room, held):
    page = room.open()
    page.dispatch_event("body", "keydown", {"key": "f", **held})
    page.dispatch_event("body", "keydown", {"key": "[", **held})
    expect(page.locator("h1")).to_contain_text("Code")
    assert room.essay().mark is None


def test_a_student_who_sent_nothing_can_be_given_a_score(room):
    room.book.enrol(room.name, Student("absent"), {})
    page = room.appeal("absent")
    page.fill("#score-2", "3")
    page.fill("#why-2", "shown in the lab")
    keys(page, "\n")
    assert room.standing("absent").score == 3 and page.inner_text("#total") == "3"


def test_a_refresh_leaves_the_work_being_read_and_the_box_being_typed_in(room):
    room.hand_in("s4", result(0, essay="A long answer.\n\n" * 200))
    page = room.open(who="s4")
    page.evaluate("window.work = document.querySelector('#theirs .prose'); answer.scrollTo(0, 900)")
    slow_down(page, 300)
    page.keyboard.type("f")
    page.click("#comment")
    keys(page, "Typed while", "ArrowLeft")
    keys(page, "x\n", "w")
    assert room.essay("s4").mark.content == Mark(4, "Typed whilxe")
    assert page.evaluate("[work.isConnected, answer.scrollTop]") == [True, 900]


def test_typing_in_an_item_that_a_colleague_deletes_never_becomes_commands(room):
    item = room.item(1, "One")
    page = room.open()
    keys(page, "e", "Escape")
    room.book.save_item(item, TA, deleted=True)
    slow_down(page, 500)
    page.keyboard.type("f")
    page.fill(f"#comment-{item.id}", "Half a")
    keys(page)
    keys(page, " fix")
    assert "removed what you were editing.\nYour comment: Half a" in refusal(page)
    assert room.essay().score == 4


def test_an_earlier_attempt_is_chosen_on_the_students_page(room):
    room.hand_in("s1", result(5), b"2")
    page = room.open(path="student")
    page.get_by_role("link", name="Attempt 1").click()
    page.get_by_label("Reason to choose attempt 1").fill("wrong file")
    keys(page, "\n")
    assert page.inner_text("#total") == "0" and room.standing().choice.why == "wrong file"
    page.get_by_role("button", name="Remove the choice").click()
    expect(page.locator("#total")).to_have_text("5")
