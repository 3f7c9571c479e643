"""What is seen decides who shares a mark, and whether a mark outlives a resubmission."""

import re
import shutil
from base64 import b64decode

import pytest

from grader.gradebook import Mark, Stamp
from grader.gradebook.likeness import typed
from grader.results.record import Output, QuestionResult, Text, Verdict
from tests.showing.classroom import RAISES, hand_in, pasted, saved, small
from tests.support import Sample

pytestmark = pytest.mark.xdist_group("showing")


@pytest.mark.parametrize(
    ("question", "one", "other", "alike"),
    [
        ("derive", "pasted", "pasted-alike", True),
        ("derive", "pasted", "pasted-other", False),
        ("derive", "loose", "loose-other", False),
        ("derive", "rich", "damaged", False),  # by a picture that only a download may show
        ("derive", "rich", "displayed", True),  # that picture is part of another answer
        ("derive", "rich", "files", True),  # a module is no part of a written answer
        ("show", "rich", "rich-alike", True),  # pandas gives each table a random id
        ("show", "raises", "raises-other", False),
        ("show", "pasted", "linked", True),
        ("double", "loose", "pasted", True),
    ],
)
def test_groups(course, question, one, other, alike):
    with course.gradebook() as book:
        likeness = {answer.student.id: answer.likeness for answer in book.answers("hw", question)}
    assert (likeness[one] == likeness[other]) == alike


def result(course, who):
    with course.gradebook() as book:
        return book.result("hw", who)


def test_saved_output_is_shown_only_where_the_grader_has_none(course):
    assert "0.91" not in course.report("ran")


def test_a_report_holds_nothing_of_staff_and_no_more_than_it_needs(course):
    for who in (folder.name for folder in course.submissions.iterdir()):
        report = course.report(who)
        words = re.sub(r'base64,[^"]*|<script>.*</script>', "", report, flags=re.S)
        assert not re.search(r"4711|reference&#39;s own|reference's own|chain rule|\* 2 \+", words)
        assert ("<script" in report) == (who == "plotly")
        assert len(report) < 1_000_000 or who == "plotly"
        for picture in re.findall(r'base64,([^"]*)"', report * (who != "plotly")):
            assert b"taken at home" not in b64decode(picture)


def test_several_photographs_can_be_displayed(course):
    assert [o.mime for o in result(course, "displayed").questions[1].outputs] == ["image/jpeg"] * 3


def test_a_loop_of_tables_costs_little_more_than_text(course):
    [last] = result(course, "progress").questions[1].outputs
    assert (last.mime, last.data.split()) == ("text/plain", ["0", "0", "100"])


def test_a_mark_follows_a_resubmission_only_if_what_is_seen_is_the_same(course, tmp_path):
    ignored = shutil.ignore_patterns("gradebook.db", "reports", "submissions")
    shutil.copytree(course.root, tmp_path, ignore=ignored, dirs_exist_ok=True)
    course = Sample(tmp_path)

    def hand_in_all(words, end):
        shutil.rmtree(course.submissions, ignore_errors=True)
        hand_in(course, "same", pasted(small("one")), end, {"IMG.jpg": small("one")})
        hand_in(course, "pasted", pasted(small(words)), end)
        hand_in(course, "loose", show=end, files={"IMG.jpg": small(words)})
        hand_in(course, "saved", show={"source": RAISES, "outputs": saved(words)})
        return course.grade().stdout

    hand_in_all("one", "print(1)")
    marked = {"same": "derive", "pasted": "derive", "loose": "derive", "saved": "show"}
    with course.gradebook() as book:
        for who, question in marked.items():
            book.set_marks("hw", question, {who: Mark(2)}, Stamp("Ada"))
    assert "3 notebooks had to run" in hand_in_all("two", "print(2)")  # pictures are not notebooks
    with course.gradebook() as book:
        stale = {who: book.answers("hw", q, who)[0].standing.stale for who, q in marked.items()}
        assert all(len(book.attempts("hw", who)) == 2 for who in marked)
    assert stale == {"same": False, "pasted": True, "loose": True, "saved": True}


def test_an_answers_text_is_stored_as_the_first_release_stored_it():
    answer = (Text("markdown", "Why", (Output("image/png", "AAAA"),)),)
    question = QuestionResult("q", "Q", Verdict.NEEDS_MARKING, 0, 1, answer=answer)
    assert typed(question) == b'[{"kind": "markdown", "source": "Why"}]'
