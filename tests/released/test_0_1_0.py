"""A course, stub and gradebook that release 0.1.0 wrote."""

import gzip
import shutil
from pathlib import Path

import pytest

from grader.course import Course
from grader.gradebook import Attempt, Event, Gradebook, Mark, Rubric, Saved, Stamp
from grader.reports import markup, student_page, write_reports
from grader.results.record import Output, Text
from tests.course.bundled import run_live, verdicts
from tests.support import Sample, answered

RIGHT = {
    "def double": "def double(x):\n    return x + x",
    "noise =": "noise = np.random.random(3)",
    "# draw": "rng = np.random.default_rng(1)\ndef draw(n):\n    return rng.standard_normal(n)",
    "# plot": "plt.plot(xs, double(xs))",
}


@pytest.fixture
def sample(tmp_path):
    shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path, dirs_exist_ok=True)
    packed = (tmp_path / "gradebook.gz").read_bytes()
    (tmp_path / "gradebook.db").write_bytes(gzip.decompress(packed))
    return Sample(tmp_path)


def test_its_stub_checks_live(sample):
    shown = verdicts(run_live(answered(sample.stub(), RIGHT)))
    assert [text[0] for text in shown] == ["✓", "✓", "✓", "✓", "✎"]


def test_its_stub_checks_in_a_fresh_kernel(sample):
    extra_draw = {"noise =": "np.random.rand()\nnoise = np.random.random(3)"}
    assert "the random numbers were taken" in sample.run("check", sample.submit("me", RIGHT | extra_draw)).stdout
    wrong = sample.submit("me", RIGHT | {"def double": "def double(x):\n    return x * x"})
    assert "That squares it." in sample.run("check", wrong, status=1).stdout


def kept(sample):
    with Gradebook.open(Course.find(sample.root)) as book:
        return {
            "scores": {s.student.id: (s.score, bool(s.excused)) for s in book.standings("hw")},
            "attempts": [(a.score, a.current) for a in book.attempts("hw", "bo")],
            "rubric": [item.comment for item in book.rubric("hw", "why").items],
            "history": [len(book.history("hw", who)) for who in ("ann", "bo", "cy")],
            "files": {s.student.id: dict(s.read()) for s in book.submissions("hw")},
        }


def test_its_gradebook_opens_whole_and_regrades(sample):
    before = kept(sample)
    assert before["scores"] == {"ann": (9.5, False), "bo": (5, False), "cy": (0, True)}
    assert before["attempts"] == [(4, False), (4, True)]
    assert (before["rubric"], before["history"]) == (["Mentions linearity"], [1, 1, 1])
    assert b"return x * x" in before["files"]["bo"]["bo.ipynb"]
    sample.run("report", "hw")
    assert "Nearly" in sample.report("ann")

    assert "Scores that moved" not in sample.run("grade", "hw").stdout
    assert kept(sample) == before


def test_its_items_get_numbers_and_its_marks_the_automatic_score(sample):
    with Gradebook.open(Course.find(sample.root)) as book:
        assert [item.number for item in book.rubric("hw", "why").items] == [1]
        marked = [q for s in book.standings("hw") for q in s.questions if q.mark and not q.stale]
        assert marked and all(q.mark.automatic == q.automatic_score for q in marked)


def test_its_marks_follow_a_resubmission_of_the_same_answers(sample):
    before = kept(sample)
    [(name, notebook)] = before["files"]["ann"].items()
    sample.submissions.mkdir(exist_ok=True)
    (sample.submissions / name).write_bytes(notebook + b"\n")
    sample.grade()
    with sample.gradebook() as book:
        assert len(book.attempts("hw", "ann")) == 2
        marked = [question for question in book.standing("hw", "ann").questions if question.mark]
    assert [question.stale for question in marked] == [False]
    assert kept(sample)["scores"]["ann"] == before["scores"]["ann"]


def test_a_script_that_follows_its_docs(sample):
    course, stamp = Course.find(sample.root), Stamp("tam", "appeal")
    with Gradebook.open(course) as book:
        [answer] = book.answers("hw", "why", student="bo")
        item = book.add_item("hw", "why", 1, "Fair", stamp)
        with book.atomic():
            saved = book.set_marks("hw", "why", {"bo": Mark(0.5, "So-so", (item.id,))}, stamp)
        assert book.answers("hw", "why", student="bo")[0].standing.score == 1.5
        assert "So-so" in student_page(book, "hw", "bo")
        book.undo(saved.change, stamp)
        assert book.answers("hw", "why", student="bo") == [answer]
        [submission] = (each for each in book.submissions("hw") if each.student.id == "bo")
        assert book.record("hw", submission, submission.read(), book.result("hw", "bo")) == []
        found = [saved, book.rubric("hw", "why"), book.attempts("hw", "bo")[0]]
        assert list(map(type, found)) == [Saved, Rubric, Attempt]
        assert type(book.history("hw", "bo")[0]) is Event
    assert (write_reports(course, "hw", students=["bo"]) / "bo.html").exists()
    assert "<em>so</em>" in markup.text_html(Text("markdown", "*so*"))
    assert "a &lt; b" in markup.output_html(Output("text/plain", "a < b"))
    assert ".prose" in markup.STYLESHEET
