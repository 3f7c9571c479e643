import re
from dataclasses import replace

import pytest

from grader.errors import GraderError
from grader.gradebook import Mark
from grader.reports import student_page
from grader.results.record import Text, Verdict
from tests.gradebook.samples import hand_in
from tests.reports import samples
from tests.reports.samples import OUTLINE, SQUARED, STAFF, reading


def read(book, who):
    return reading(student_page(book, "hw", who))


def test_the_score_comes_first_then_what_to_fix_then_each_question(book):
    parts = [
        "Ada Okafor · ada · handed in 27 March 2027, 12:00 GMT",
        "0 out of 10 provisional",
        "1 question, worth 4 points, is still to be marked",
        f"What to fix first The gradient 4 points lost {SQUARED} The loop 2 points lost Fix D_m",
        f"1. The gradient ✗ Not right 0 / 4 Hint {SQUARED}",
        "The value is off by 43.3. Hint: Look at the sign. Yours -33.0 Expected 10.3333",
        "On random lines: Not right hidden 0 / 2 The result is not the expected one.",
        "Your answer def D_m(m, c, xs, ys):",
        "rate is not defined. cell 7, line 2",
        "Output when the grader ran it step 1",
        "3. Learning rates … To be marked – / 4",
        "drive.mount in cell 2 was skipped.",
    ]
    assert re.search(".*".join(map(re.escape, parts)), read(book, "ada"))


@pytest.mark.parametrize(
    ("who", "said"),
    [
        ("zoe", "5 out of 10 It was due on 27 March 2027, 17:00 GMT, and came 2 days late."),
        ("zoe", "You earned 7 points, less a late penalty of 2."),
        ("zoe", "Names the cause (+3) Say what λ is."),
        ("zoe", "The loop 2 points lost Fix D_m first"),
        ("appeal", "Your deadline was extended to 30 March 2027, 17:00 BST by tam on"),
        ("appeal", "The slide had this typo. This changed the score from 0 to 2.5."),
        ("appeal", "1.5 points lost The slide had this typo."),
        ("fault", "That is not your fault, and it is not a zero"),
        ("fault", "2 questions, worth 8 points, are still to be marked"),
        ("excused", "so this assignment does not count towards your total"),
        ("absent", "No submission was received from you."),
        ("pdf", "staff have yet to confirm it. A problem with your files hw.ipynb is a PDF"),
    ],
)
def test_each_circumstance_is_explained(book, who, said):
    assert said in read(book, who)


def test_full_marks_leave_nothing_to_fix(book):
    page = read(book, "full")
    assert "10 out of 10" in page
    assert not re.search("provisional|to fix", page)


def test_nothing_meant_for_staff_or_for_another_student_is_shown(book):
    for standing in book.standings("hw"):
        page = student_page(book, "hw", standing.student.id)
        assert "SECRET" not in page
        assert ("Okafor" in page) == (standing.student.id == "ada")
        assert "<script" not in page


def test_a_mark_on_an_earlier_answer_is_not_shown_as_this_one_s(book):
    rewritten = replace(samples.WRITTEN, answer=(Text("markdown", "New."),))
    hand_in(book, "zoe", samples.result(third=rewritten), data=b"2")
    page = read(book, "zoe")
    assert "An earlier answer of yours was marked." in page
    assert "Say what" not in page


def test_checks_from_before_a_change_of_points_are_not_shown(book):
    first, *rest = OUTLINE.questions
    book.save_outline(replace(OUTLINE, questions=(replace(first, points=5), *rest)))
    page = read(book, "ada")
    assert "The gradient … Not graded yet – / 5" in page
    assert "On six points" not in page


def test_an_untouched_question_lists_no_failures(book):
    hand_in(
        book, "new", samples.result(replace(samples.WRONG, verdict=Verdict.NOT_ATTEMPTED, hint=""))
    )
    page = read(book, "new")
    assert "4 points lost No answer was found." in page
    assert "On six points" not in page


def test_a_hint_is_given_once_and_outranks_a_note_on_follow_through(book):
    failed = samples.WRONG.checks[0]
    partial = samples.question(0, failed, failed, samples.HIDDEN, note="This was tried again.")
    hand_in(book, "new", samples.result(partial))
    page = read(book, "new")
    assert "2 points lost Look at the sign." in page
    assert page.count("Hint: Look at the sign.") == 1


def test_a_mark_shows_even_without_a_submission(book):
    book.set_marks("hw", "essay", {"absent": Mark(4, "Answered in person.")}, STAFF)
    assert re.search("4 out of 10.*Answered in person", read(book, "absent"))


def test_an_unlisted_student_is_refused(book):
    with pytest.raises(GraderError, match="not listed"):
        student_page(book, "hw", "nobody")
