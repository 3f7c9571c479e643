"""Methods of one class in a cell as separate answers, and files as answers."""

import pytest

from tests.course.bundled import run_live, verdicts
from tests.support import Sample

CLASS_IN_A_CELL = """
import grader
# ---
class Line:
    def slope(self, a, b):
        return (b[1] - a[1]) / (b[0] - a[0])  # SOLUTION

    def at(self, a, b, x):
        return a[1] + self.slope(a, b) * (x - a[0])  # SOLUTION
# ---
q = grader.question("slope", answer="Line.slope")
@q.check
def value(): return Line().slope((1, 2), (3, 8))
# ---
q = grader.question("at", answer="Line.at", builds_on="slope")
@q.check
def value(): return Line().at((1, 2), (3, 8), 5)
# ---
%%mistake Start from `a`.
def at(self, a, b, x):
    return self.slope(a, b) * x
"""
SLOPE, AT = "(b[1] - a[1]) / (b[0] - a[0])", "b[1] + (x - b[0]) * self.slope(a, b)"
LINES = {
    "right": (SLOPE, AT, ["correct", "correct"]),
    "first only": (SLOPE, "...", ["correct", "not_attempted"]),
    "second only": ("...", AT, ["not_attempted", "correct"]),
    "first wrong": ("b[1] - a[1]", AT, ["wrong", "correct"]),
    "first wrong, second blank": ("b[1] - a[1]", "...", ["wrong", "not_attempted"]),
    "second wrong": (SLOPE, "self.slope(a, b) * x", ["correct", "wrong"]),
    "both wrong": ("b[1] - a[1]", "x", ["wrong", "wrong"]),
    "one wrong helper": (
        "self.rise(a, b)\n    def rise(self, a, b): return b[1] - a[1]",
        "a[1] + self.rise(a, b) * (x - a[0])",
        ["wrong", "needs_marking"],
    ),
    "first broken": ("(b[1] - a[1] / 2", AT, ["error", "correct"]),
    "second broken": (SLOPE, "b[1] +", ["correct", "error"]),
}


def test_each_method_is_marked_alone(tmp_path):
    sample = Sample.make(tmp_path, CLASS_IN_A_CELL).build()
    for name, (slope, at, _) in LINES.items():
        methods = f"def slope(self, a, b):\n        return {slope}\n    def at(self, a, b, x):"
        sample.submit(name, {"class Line": f"class Line:\n    {methods}\n        return {at}"})
    sample.grade()
    results = sample.results()
    found = {name: [q.verdict for q in result.questions] for name, result in results.items()}
    assert found == {name: case[2] for name, case in LINES.items()}
    assert [[t.source.split("(")[0] for t in q.answer] for q in results["right"].questions] == [
        ["def slope"],
        ["def at"],
    ]
    assert results["second wrong"].questions[1].hint == "Start from `a`."
    assert results["second broken"].questions[1].checks[0].detail.trace[0].code == "return b[1] +"


def test_every_method_needs_a_question(tmp_path):
    sample = Sample.make(tmp_path, CLASS_IN_A_CELL.replace(', answer="Line.slope"', ""))
    assert 'Add "Line.slope" to the `answer=` of one' in sample.run("build", status=2).stderr


CONTEST = """
import grader
import numpy as np
# ---
if not grader.is_grading():
    raise SystemExit("This would train for hours.")
# ---
q = grader.question("contest", points=4, files=["out/predictions.csv"])
@q.check
def labels(): return np.loadtxt("out/predictions.csv")
@q.check(hidden=True)
def again(): return np.loadtxt("out/predictions.csv")
# ---
q = grader.question("report", points=2, manual=True, files="report.pdf")
"""
REFERENCE = {"out/predictions.csv": "1\n0\n1\n"}


@pytest.fixture
def contest(tmp_path):
    return Sample.make(tmp_path, CONTEST, files=REFERENCE).build()


def test_handed_in_files_are_answers(contest):
    assert {path.suffix for path in contest.stub_path.parent.rglob("*")} == {".ipynb", ".whl"}
    contest.submit("exact", {}, REFERENCE | {"report.pdf": "one"})
    contest.submit("renamed", {}, {"predictions (2).csv": "1\n0\n1", "Ng.pdf": "two"})
    contest.submit("wrong", {}, {"predictions.csv": "1\n1\n1"})
    contest.submit("nothing", {})
    contest.submit("words", {}, {"predictions.csv": "one"})
    contest.submit("two tries", {}, {"a.csv": "0\n0\n0", "b.csv": "1\n0\n1", "essay.docx": ""})
    contest.grade()
    results = contest.results()
    assert {name: [q.verdict for q in r.questions] for name, r in results.items()} == {
        "exact": ["correct", "needs_marking"],
        "renamed": ["correct", "needs_marking"],
        "wrong": ["wrong", "not_attempted"],
        "nothing": ["not_attempted", "not_attempted"],
        "words": ["error", "not_attempted"],
        "two tries": ["wrong", "needs_marking"],
    }
    hidden = results["words"].questions[0].checks[1]
    assert hidden.detail.reason == "Checking your answer raised `ValueError`."
    assert "`work/Ng.pdf` was taken for `report.pdf`." in results["renamed"].repairs
    assert results["wrong"].questions[1].note == "Not handed in: `report.pdf`."
    assert "No answer was found" not in contest.report("nothing")
    assert [name for name, result in results.items() if result.problem] == ["two tries"]
    assert "`work/b.csv` has other answers" in results["two tries"].problem
    assert "one may be in another file" in results["two tries"].questions[1].note
    with contest.gradebook() as book:
        reports = {a.student.id: a.likeness for a in book.answers("hw", "report")}
    assert reports["exact"] != reports["renamed"]


def test_check_says_which_files_are_missing(contest):
    path = contest.submit("me", {}, REFERENCE)
    printed = contest.run("check", path, status=1).stdout
    assert "✓ Contest" in printed
    assert "Missing from what you must hand in: `report.pdf`." in printed


def test_a_live_check_asks_for_the_file(contest):
    setup, imports, _, check, _ = contest.stub()
    assert "Save `out/predictions.csv` beside" in verdicts(run_live([setup, imports, check]))[0]


def test_the_references_file_is_needed_and_never_handed_out(tmp_path):
    assert "need your own copy" in Sample.make(tmp_path, CONTEST).run("build", status=2).stderr
    sample = Sample.make(tmp_path, CONTEST, files=REFERENCE | {"backup.csv": "1\n0\n1\n"})
    assert "is a copy of out/predictions.csv" in sample.run("build", status=1).stderr
