from datetime import datetime

import pytest

from grader.errors import GraderError
from grader.gradebook import Extension, Gradebook, Mark, rules
from grader.results.record import Result
from grader.roster import Student
from grader.settings import LatePolicy
from tests.gradebook.samples import LATE_POLICY, TA, course_with, hand_in, outline, result


# Due at 17:00 GMT with ten minutes' grace. The clocks go forward that night.
@pytest.mark.parametrize(
    ("at", "days", "score"),
    [
        (None, 0, 6),
        ("2027-01-01T00:00Z", 0, 6),
        ("2027-03-27T17:10:59Z", 0, 6),
        ("2027-03-27T12:11-05:00", 1, 5),
        ("2027-03-28T17:10+01:00", 1, 5),
        ("2027-03-28T17:11+01:00", 2, 4),
        ("2027-04-27T12:00Z", 31, 3),
    ],
)
def test_lateness(book, at, days, score):
    hand_in(book, at=at)
    standing = book.standing("hw", "s1")
    assert (standing.days_late, standing.score, standing.penalty) == (days, score, 6 - score)


def test_the_day_that_the_clocks_go_back_has_25_hours(book, tmp_path):
    hand_in(book, at="2027-10-31T17:05Z")
    with Gradebook.open(course_with(tmp_path, LATE_POLICY.replace("03-27", "10-30"))) as moved:
        assert moved.standing("hw", "s1").days_late == 1


def test_extensions_and_the_floor_at_zero(book):
    hand_in(book, graded=result(1), at="2027-03-29T17:30+01:00")
    until = Extension(datetime.fromisoformat("2027-03-29T17:00Z"))
    for extension, days, score in [(Extension(days=2), 1, 0), (until, 0, 1), (None, 3, 0)]:
        book.extend("hw", "s1", extension, TA)
        standing = book.standing("hw", "s1")
        assert (standing.days_late, standing.score) == (days, score)


def test_a_missing_student_is_held_only_while_an_extension_runs(book):
    book.enrol("hw", Student("s1"), {"id": "1"})
    [standing] = book.standings("hw")
    assert (standing.missing, standing.score, standing.held) == (True, 0, "")
    assert book.submissions("hw") == book.answers("hw", "code") == []
    book.extend("hw", "s1", Extension(datetime.fromisoformat("2999-01-01T00:00Z")), TA)
    assert "extension runs until 2999" in book.standing("hw", "s1").held


def test_an_unreadable_submission_is_held_until_someone_scores_it(book):
    hand_in(book, graded=Result("hw", (), problem="It is a PDF."))
    assert book.standing("hw", "s1").held == "the work could not all be graded: It is a PDF."
    book.set_marks("hw", "code", {"s1": Mark(0)}, TA)
    standing = book.standing("hw", "s1")
    assert (standing.held, standing.problem) == ("", "It is a PDF.")


def test_new_and_reweighted_questions_need_a_regrade(book):
    hand_in(book)
    book.save_outline(outline(code=8, essay=4, extra=2))
    standing = book.standing("hw", "s1")
    assert [q.needs_regrade for q in standing.questions] == [True, False, True]
    assert standing.questions[2].verdict.pending
    assert "needs a regrade" in standing.held


def test_course_totals(tmp_path):
    toml = """[categories]
    practice = 60
    exam = 40
    [assignments]
    a = {category = "practice"}
    b = {category = "practice", weight = 3}
    final = {category = "exam"}
    """
    with Gradebook.open(course_with(tmp_path, toml)) as book:
        for name, score in {"a": 6, "b": 3, "final": 1.5}.items():
            book.save_outline(outline(name, code=6))
            for who in ("s1", "s2", "s3"):
                hand_in(book, who, result(score), name=name)
        hand_in(book, "s4", name="a")
        hand_in(book, "s5", name="a")
        book.excuse("b", "s2", True, TA)
        book.excuse("final", "s3", True, TA)
        for name in book.assignments():
            book.excuse(name, "s5", True, TA)
        assert [total.percent for total in book.totals()] == [47.5, 70, 62.5, 15, None]
        assert book.totals()[1].scores == {"a": 6, "b": None, "final": 1.5}
        book.save_outline(outline("a"))
        assert book.totals()[0].held == "a: `essay` needs marking"
        book.save_outline(outline("quiz"))
        with pytest.raises(GraderError, match="`quiz` is in none"):
            book.totals()


@pytest.mark.parametrize(("earned", "days", "left"), [(12, 2, 9.6), (12, 10, 0), (8, 2, 6)])
def test_a_bonus_does_not_outlast_a_late_penalty(earned, days, left):
    assert earned - rules.penalty(days, earned, 10, LatePolicy(percent_per_day=10)) == left
