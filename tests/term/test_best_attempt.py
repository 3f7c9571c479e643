from datetime import timedelta

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from grader.cli import marks
from grader.errors import GraderError
from grader.gradebook import Extension, Gradebook, Mark, counting
from grader.reports import student_page
from grader.roster import Student, Submission
from tests.gradebook.samples import TA, course_with, hand_in, outline, result
from tests.support import RIGHT, TINY, Sample
from tests.term.samples import DUE, give, term

BEST = term('attempt = "best"')


def seen(book, who="ann"):
    standing = book.standing("a", who)
    number = [each.current for each in book.attempts("a", who)].index(True) + 1
    return number, standing.score, standing.held


def test_the_best_after_penalties_counts_everywhere(opened):
    book = opened(BEST)
    give(book, "a", 7, late=-1)
    give(book, "a", 9, late=1)  # 8
    give(book, "a", 10, late=3)  # 7
    assert seen(book) == (2, 8, "")
    assert book.result("a", "ann").score == book.answers("a", "code")[0].standing.score == 9
    assert book.submissions("a")[0].read() == {"work.ipynb": b"9 1 None"}
    assert book.standing("a", "ann").last_submitted_at == DUE["a"] + timedelta(days=3)
    assert "The best of your 3 attempts counts" in student_page(book, "a", "ann")
    assert seen(opened(term())) == seen(opened(term('attempt = "best"', a='attempt = "latest"')))
    assert seen(opened(term())) == (3, 7, "")
    book.extend("a", "ann", Extension(days=2), TA)
    assert seen(book) == (3, 9, "")  # a tie with the second, and the later one counts


def test_the_same_files_again_keep_their_first_time(opened):
    book = opened(BEST)
    give(book, "a", 9, code="same")
    give(book, "a", 9, late=4, code="same")
    assert (seen(book), seen(opened(term()))) == ((1, 9, ""), (1, 5, ""))


def test_the_first_time_is_the_earliest_in_any_order_of_downloads(opened):
    book = opened(BEST)
    for late in (4, 0, 4):
        give(book, "a", 9, late, code="same")
    assert seen(book) == (1, 9, "")


def test_a_corrected_time_zone_moves_the_first_time(opened):
    book = opened(BEST)
    book.save_outline(outline("a"))
    for offset, days in (("+00:00", 0), ("-05:00", 1)):
        hand_in(book, "ann", at=f"2027-03-01T11:00{offset}", name="a")
        assert book.standing("a", "ann").days_late == days


def test_a_resubmission_does_not_clear_lateness_that_has_no_time(opened):
    book, late = opened(BEST), {"late": "yes"}
    book.save_outline(outline("a", code=6))
    hand_in(book, "ann", result(6, "x = 1"), b"1", lms=late, name="a")
    hand_in(book, "ann", result(5, "x = 2"), b"2", "2027-03-04T12:00Z", late, "a")
    assert "called an earlier attempt late" in seen(book)[2]
    hand_in(book, "ann", result(6, "x = 1"), b"1", "2027-03-02T12:00Z", late, "a")
    assert seen(book) == (1, 5.4, "")


def test_each_attempt_keeps_its_marks_and_is_marked_only_if_it_could_win(opened):
    book = opened(BEST)
    give(book, "a", 1, late=-3, essay="Draft.")  # at most 5, so it is never marked
    give(book, "a", 5, late=-2, essay="Good.")
    give(book, "a", 6, late=-1, essay="Worse.")
    assert seen(book) == (3, 6, "`essay` needs marking")
    book.set_marks("a", "essay", {"ann": Mark(1, "Thin.")}, TA)
    assert seen(book) == (2, 5, "`essay` needs marking")  # 7, and the second could have 9
    saved = book.set_marks("a", "essay", {"ann": Mark(1.5)}, TA)
    assert seen(book) == (3, 7, "")  # above 6.5
    assert book.standing("a", "ann").questions[1].comments == ("Thin.",)
    book.undo(saved.change, TA)
    assert seen(book) == (2, 5, "`essay` needs marking")
    book.set_marks("a", "essay", {"ann": Mark(3)}, TA)
    assert seen(book) == (2, 8, "")
    give(book, "a", 6, essay="Good.")  # the same essay has the same mark
    assert seen(book) == (4, 9, "")


def test_a_marker_can_finish_a_mark_before_another_attempt_comes_up(opened, monkeypatch):
    book = opened(BEST)
    give(book, "a", 6, late=-1, essay="One.")
    give(book, "a", 6, essay="Two.")
    for score in (1, 2, 3):
        assert book.answers("a", "essay")[0].text[0].source == "Two."
        book.keep_open(book.current_attempts("a").values(), "tam")
        book.set_marks("a", "essay", {"ann": Mark(score)}, TA)
    assert seen(book) == (2, 9, "another attempt takes its place after marking")
    assert seen(opened(BEST)) == (1, 6, "`essay` needs marking")
    monkeypatch.setattr(counting, "_OPEN_SECONDS", 0)
    book.keep_open(book.current_attempts("a").values(), "tam")
    assert book.answers("a", "essay")[0].text[0].source == "One."


@pytest.mark.parametrize(("mark", "end"), [(None, (1, 9, "")), (Mark(0), (2, 2, ""))])
def test_a_deduction_is_not_shed_by_another_attempt_unseen(opened, mark, end):
    book = opened(BEST)
    give(book, "a", 9, late=-1)
    give(book, "a", 10)
    book.set_marks("a", "code", {"ann": Mark(2, "Hard-coded.")}, TA)
    assert seen(book) == (1, 9, "a mark took points off `code` in another attempt")
    assert "Another answer of yours was marked." in student_page(book, "a", "ann")
    book.set_marks("a", "code", {"ann": mark}, TA)
    assert seen(book) == end


def test_an_unreadable_attempt_holds_only_while_it_is_the_latest(opened):
    book = opened(BEST)
    give(book, "a", 6, late=-2)
    give(book, "a", 0, late=-1, problem="It is a PDF.")
    assert "It is a PDF." in seen(book)[2]
    give(book, "a", 5)
    assert seen(book) == (1, 6, "")


def test_replace_takes_the_other_attempts_out_of_the_running(opened):
    book = opened(BEST)
    give(book, "a", 10, late=-1)  # from the wrong folder
    give(book, "a", 4)
    [right] = [each for each in book.contenders("a") if each.submitted_at == DUE["a"]]
    book.receive("a", right, counts=True)
    assert seen(book) == (2, 4, "")
    book.receive("a", Submission(Student("ann"), lambda: {"new.ipynb": b""}))
    assert seen(book) == (3, 0, "it was received, and is not graded yet")


def test_replaced_files_outrank_nothing_until_they_are_handed_in_again(opened):
    book = opened(term())
    give(book, "a", 10, late=2, code="wrong folder")
    give(book, "a", 4, late=-2)
    book.receive("a", Submission(Student("ann"), lambda: {"work.ipynb": b"4 -2 None"}), True)
    give(book, "a", 5, late=-1)
    assert seen(book) == (3, 5, "")
    give(book, "a", 10, late=3, code="wrong folder")
    give(book, "a", 1, late=4)
    assert seen(opened(BEST)) == (1, 8, "")


@pytest.mark.parametrize("essay", ["One.", "Two."])
def test_a_mark_stays_on_an_answer_that_one_student_gave_under_two_ids(opened, essay):
    book = opened(BEST)
    give(book, "a", 1, who="a-17", essay="One.")
    give(book, "a", 1, essay=essay)
    book.set_marks("a", "code", {"a-17": Mark(3)}, TA)
    book.set_marks("a", "essay", {"a-17": Mark(0)}, TA)
    book.set_marks("a", "essay", {"ann": Mark(4)}, TA)
    book.merge("a-17", Student("ann"))
    assert seen(book)[1:] == (7, "")


def test_a_mark_follows_a_resubmission_that_comes_with_a_fixed_check(opened):
    book = opened(BEST)
    give(book, "a", 0, late=-1, code="same", essay="One.")
    book.set_marks("a", "code", {"ann": Mark(5)}, TA)
    book.set_marks("a", "essay", {"ann": Mark(0)}, TA)
    give(book, "a", 3, code="same", essay="Two.")
    book.set_marks("a", "essay", {"ann": Mark(4)}, TA)
    give(book, "a", 3, late=-1, code="same", essay="One.")  # its regrade comes second
    assert seen(book) == (
        2,
        9,
        "the automatic score of `code` went from 0 to 3 after it was marked",
    )


def test_a_mark_reaches_only_teammates_for_whom_the_same_attempt_counts(opened):
    book = opened(BEST)
    for who in ("ann", "bob", "cy"):
        give(book, "a", 7, who=who, lms={"team": "t"})
        give(book, "a", 8, late=2, who=who, lms={"team": "t"})
    book.extend("a", "cy", Extension(days=2), TA)
    assert [standing.score for standing in book.standings("a")] == [7, 7, 8]
    assert book.with_teammates("a", "code", ["ann"]) == ["ann", "bob"]


def test_staff_choose_an_attempt(opened, monkeypatch):
    book = opened(term())
    for who in ("ann", "bob"):
        give(book, "a", 9, who=who, lms={"team": "t"})
        give(book, "a", 4, late=1, who=who, lms={"team": "t"})
    book.enrol("a", Student("cy"), {})

    def choose(*args):
        try:
            return CliRunner().invoke(app, ["a", *map(str, args)], catch_exceptions=False).output
        except GraderError as error:
            return f"Error: {error}"

    (app := typer.Typer()).command()(marks.choose)
    monkeypatch.chdir(book.course.root)
    assert choose("ann").splitlines()[1:] == [
        "  1: handed in 2027-03-01 12:00, 9 automatic points.",
        "  2: handed in 2027-03-02 12:00, 4 automatic points. It counts, as the latest one.",
    ]
    why = ("--why", "wrong file", "--by", "tam")
    assert "has 2 attempts" in choose("ann", "--attempt", 3, *why)
    assert "handed in nothing" in choose("cy", "--attempt", 1, *why)
    assert "either" in choose("ann", "--attempt", 1, "--remove", *why)
    said = choose("ann", "--attempt", 1, *why)
    assert "attempt 1 chosen" in said and "now 9 of 10" in said and "their team: bob" in said
    reports = book.course.reports("a")
    assert "chosen to count by <bdi>tam</bdi>" in (reports / "bob.html").read_text()
    assert "wrong file" in (reports / "index.html").read_text()
    give(book, "a", 10, late=2)
    assert seen(book) == seen(book, "bob") == (1, 9, "")
    book.merge("bob", Student("1002"))
    assert seen(book, "1002") == (1, 9, "")
    assert "Attempt 3 is now the one that counts" in choose("ann", "--remove", *why)
    with pytest.raises(GraderError, match="no such submission"):
        book.choose("a", "ann", book.attempts("a", "1002")[0].id, TA)


def test_a_fixed_check_regrades_every_attempt_that_could_count(tmp_path):
    def standing():
        with sample.gradebook() as book:
            return book.standing("hw", "ann")

    sample = Sample.make(tmp_path).build()
    sample.submit("ann", RIGHT | {"TOTAL =": "TOTAL = 8"})
    sample.grade()
    sample.submit("ann", {"TOTAL =": "TOTAL = 7"})
    sample.grade()
    sample.write(TINY.replace("xs.sum()", "xs.sum() + 1"))
    sample.run("grade", "hw")
    # The first attempt, 4 by the old check, missed that regrade. It is not trusted.
    (tmp_path / "course.toml").write_text('attempt = "best"')
    assert "not graded yet" in standing().held
    assert "grader grade hw\n" in sample.run("status").stdout
    sample.run("grade", "hw")
    keys = ("score", "held", "attempt", "attempts")
    assert list(map(sample.export()["ann"].get, keys)) == [10, "", "best", 2]
    sample.write(TINY)
    said = sample.grade().stdout  # 4 for the first, and 6 for the second
    assert standing().score == 6
    assert "ann: 10 to 6 (-4) in all\n  ann, double: 4 to 0 (-4)\n" in said
    sample.submit("ann", {})
    said = sample.grade().stdout
    assert "another attempt is the best:\n  ann" in said and "moved" not in said


ATTEMPT = st.tuples(st.integers(0, 6), st.integers(0, 4), st.integers(0, 3))


@settings(max_examples=25)
@given(st.lists(ATTEMPT, min_size=2, max_size=4))
def test_marking_what_comes_up_ends_at_the_true_best(tmp_path_factory, attempts):
    with Gradebook.open(course_with(tmp_path_factory.mktemp("course"), BEST)) as book:
        for number, (score, worth, late) in enumerate(attempts):
            give(book, "a", score, late, essay=str(worth), code=str(number))
        for _ in attempts:
            if (answer := book.answers("a", "essay")[0]).standing.held:
                book.set_marks("a", "essay", {"ann": Mark(int(answer.text[0].source))}, TA)
        assert seen(book)[1:] == (max(0, *(s + w - late for s, w, late in attempts)), "")
