"""What `grader grade` says of the scores that it moved."""

from grader.cli.grade import _moves
from grader.gradebook import Mark
from grader.roster import Student, Submission
from tests.gradebook.samples import TA, hand_in, result


def test_a_mark_that_no_longer_counts_is_a_loss(book):
    hand_in(book, graded=result(3))
    book.set_marks("hw", "essay", {"s1": Mark(4)}, TA)
    before = book.standings("hw")
    changes = hand_in(book, graded=result(6, essay="Rewritten."), data=b"2")
    assert _moves(before, book.standings("hw"), changes) == [
        "s1: 7 to 6 (-1) in all, so far",
        "s1, code: 3 to 6 (+3)",
        "s1, essay: 4 to 0 (-4)",
    ]


def test_work_left_waiting_by_an_interrupted_run_did_not_start_from_zero(book):
    hand_in(book, graded=result(6))
    book.receive("hw", Submission(Student("s1"), lambda: {"a.ipynb": b"2"}, None, {}), False)
    before = book.standings("hw")
    changes = hand_in(book, graded=result(3), data=b"2")
    assert _moves(before, book.standings("hw"), changes) == [
        "s1: now 3 in all, so far",
        "s1, the checks of code: 6 to 3 (-3)",
    ]
