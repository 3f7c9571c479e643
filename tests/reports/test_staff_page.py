import re
from dataclasses import replace

from grader.gradebook import Gradebook, Mark
from grader.reports import write_reports
from grader.results.record import Text, Verdict
from tests.gradebook.samples import TA, course_with, hand_in
from tests.reports import samples
from tests.reports.samples import OUTLINE, SQUARED, reading


def read(book):
    return reading((write_reports(book.course, "hw", []) / "index.html").read_text("utf-8"))


def test_figures_leave_out_missing_unreadable_and_excused_work(book):
    page = read(book)  # the scores are 0, 0, 2.5, 5 and 10
    assert "Graded 5 of 8 Median 2.5 of 10 Mean 3.5 Late 1 Held from LMS exports 3" in page
    counts = re.findall(r"(\d+) \d+–\d+%", page)
    assert counts == ["2", "0", "1", "0", "0", "1", "0", "0", "0", "1"]
    assert "The gradient 50% 2.62 / 4 1 1 0 0 1 The loop 20% 0.4 / 2 0 0 4 0 0" in page


def test_a_question_has_no_pass_rate_while_most_answers_wait(book):
    assert "Learning rates 33% 2.33 / 4" in read(book)
    for who in ("new", "newer"):
        hand_in(book, who, samples.result())
    assert "Learning rates – – / 4" in read(book)


def test_mistakes_are_counted_commonest_first(book):
    assert (
        "4 made this one. The loop. Fix D_m first: this answer relies on it. "
        "Ada Okafor, appeal, fault and 1 more "
        f"2 made this one. The gradient. {SQUARED} Ada Okafor, appeal The class"
    ) in read(book)


def test_a_check_is_hard_only_among_those_who_tried(book):
    untouched = replace(samples.CRASH, verdict=Verdict.NOT_ATTEMPTED)
    hand_in(book, "idle", samples.result(second=untouched))
    assert "check fair? The loop, “It converges”: 4 of the 5 who tried Forgeable" in read(book)
    hand_in(book, "able", samples.result())
    assert "nearly everyone" not in read(book)


def test_an_answer_that_waits_for_a_ta_is_no_mistake(book):
    doubted = replace(samples.CRASH, verdict=Verdict.NEEDS_MARKING)
    for who in ("new", "newer"):
        hand_in(book, who, samples.result(second=doubted))
    page = read(book)
    assert "4 made this one. The loop." in page
    assert "“It converges”: 4 of the 5 who tried" in page


def test_what_needs_attention(book):
    rewritten = replace(samples.WRITTEN, answer=(Text("markdown", "New."),))
    hand_in(book, "zoe", samples.result(third=rewritten), data=b"2")
    page = read(book)
    for said in [
        "The grader failed: 1 student.* names the cause. fault: The gradient",
        "A problem with the files: 1 student.* pdf: hw.ipynb is a PDF",
        "Held for a decision: 1 student.* Zoë Brandt: the mark on essay is for an earlier answer",
        "Waiting to be marked: 2 students.* Ada Okafor: Learning rates",
        "Nothing handed in: 1 student.* absent",
        "Forgeable checks.* The loop: test_loop",
    ]:
        assert re.search(said, page)


def test_a_changed_assignment_asks_for_a_regrade(book):
    first, *rest = OUTLINE.questions
    book.save_outline(replace(OUTLINE, questions=(replace(first, points=5), *rest)))
    page = read(book)
    assert "Graded before the assignment changed: 4 students" in page  # one has an override
    assert SQUARED not in page


def test_decisions_say_who_when_and_why(book):
    page = read(book)
    for what in ("Extended to 30 March 2027, 17:00 BST", "0 changed to 2.5", "Excused"):
        assert re.search(rf"{what} tam \d+ \w+ \d+, \d\d:\d\d \w+ SECRET reason", page)
    assert "SECRET" not in page.replace("SECRET reason", "")


def test_an_empty_class(tmp_path):
    with Gradebook.open(course_with(tmp_path)) as book:
        book.save_outline(replace(OUTLINE, questions=OUTLINE.questions[:1]))
        assert re.search("Graded 0 of 0.*Needs attention Nothing does.", read(book))


def test_a_student_who_was_given_a_score_needs_no_attention(book):
    concerned = [s.student.id for s in book.standings("hw") if s.problem or s.missing]
    headings = ("A problem with the files", "Nothing handed in")
    assert all(heading in read(book) for heading in headings)
    book.set_marks("hw", OUTLINE.questions[0].name, dict.fromkeys(concerned, Mark(1)), TA)
    assert not any(heading in read(book) for heading in headings)
