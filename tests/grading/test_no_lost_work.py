"""Work that the grader cannot place is held for staff, and never becomes a final zero."""

import json
import random
import socket
import sqlite3
from contextlib import closing
from dataclasses import replace
from textwrap import indent

import pytest

from grader.assignment.notebook_file import FileCell
from grader.review.groups import grouped
from tests.support import RIGHT, TINY, Sample, answered

pytestmark = pytest.mark.xdist_group("no lost work")

WRITTEN = """
# --- markdown
Which of these is it? Copy the line.

The model is overfitting the data

The model is underfitting the data
# --- markdown
### BEGIN SOLUTION
The first.
### END SOLUTION
# ---
q = grader.question("why", points=2, manual=True)
"""
CHOICE = "The model is overfitting the data"
CODE = "\n".join(RIGHT.values())
WRONG = RIGHT | {"TOTAL =": "TOTAL = 8"}
SUM = "TOTAL = 1\nfor x in xs:\n    TOTAL += x\nTOTAL -= 1"
MARIMO = """import marimo
app = marimo.App()

@app.function
def double(x):
    return x + x

@app.cell
def _():
    TOTAL = 7
    return (TOTAL,)
"""
# The answers in the notebook, the files beside it, and what staff must be told.
HELD = {
    "marimo": ({}, {"hw.py": MARIMO}, "`work/hw.py` is a marimo notebook"),
    "in main": ({}, {}, "No answer was recognised, yet there is code in cell 10."),
    "archive": ({}, {"real.tar": "x"}, "has no answers. `work/real.tar` is an archive"),
    "overwritten": ({}, {".ipynb_checkpoints/hw-checkpoint.py": CODE}, "is a checkpoint, which"),
    "draft and archive": (WRONG, {"real.rar": "Rar!"}, "`work/real.rar` is an archive"),
    "draft and Quarto": (WRONG, {"real.qmd": CODE}, "`work/real.qmd` is not a notebook"),
    "draft and damage": (WRONG, {"final.ipynb": '{"cells": ['}, "`work/final.ipynb` is cut short"),
    "two halves": ({"TOTAL =": "TOTAL = 7"}, {"a.py": CODE}, "`work/a.py` has other answers"),
    "two versions": (WRONG, {"a.py": CODE}, "`work/a.py` has other answers"),
    "a line fewer": ({**RIGHT, "TOTAL =": "TOTAL = 7\nTOTAL += 1"}, {"a.py": CODE}, "`work/a.py`"),
    "another indent": (
        {**RIGHT, "TOTAL =": SUM.replace("\nTOTAL -=", "\n    TOTAL -=")},
        {"a.py": CODE.replace("TOTAL = 7", SUM)},
        "`work/a.py` has other answers",
    ),
}
FINAL = {
    "blank": ({}, {}),
    "wrong": (WRONG, {}),
    "wrong, with a worse draft": (WRONG, {"a.py": "def double(x):\n    return x\nTOTAL = 9"}),
    "wrong with data": (WRONG, {"points.csv": "1,2", "tools.py": "def tool(): ..."}),
    "blank essay and by-products": (
        RIGHT | {"TOTAL =": "TOTAL = 7\ndef save(figure): figure.savefig('out/loss.png')"},
        {"out/loss.png": "x", "requirements.txt": "numpy"},
    ),
    "wrong with a checkpoint": (WRONG, {".ipynb_checkpoints/hw-checkpoint.ipynb": "{"}),
    "wrong and exported": (WRONG, {"hw.py": "\n".join(WRONG.values())}),
}
ESSAYS = {"a line of the prompt": CHOICE, "a sign": "∞", "a heading": "## Overfitting"}


def with_new_ids(cells):
    return [replace(cell, id=f"new{number}") for number, cell in enumerate(cells)]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    sample = Sample.make(tmp_path_factory.mktemp("held"), TINY + WRITTEN).build()
    for name, (answers, files, *_) in (HELD | FINAL).items():
        sample.submit(name, answers, files)
    main = FileCell("code", f"def main():\n{indent(CODE, '    ')}\nmain()")
    sample.submit("in main", [*sample.stub(), main])
    for name, essay in ESSAYS.items():
        cells = answered(sample.stub(), {"YOUR ANSWER HERE": essay})
        sample.submit(name, cells)
        sample.submit(f"{name}, no ids", with_new_ids(cells))
    finished = sample.submit("renamed", RIGHT).read_text()
    (sample.submissions / "renamed.ipynb").unlink()
    sample.submit("renamed", {"TOTAL =": "TOTAL = 7"}, {"hw.ipynb (1)": finished})
    sample.submit(
        "shortened prompt", {"Which of": f"Which of these is it? Copy the line.\n{CHOICE}"}
    )
    sample.submit("explored", [*sample.stub(), FileCell("code", "!pip install x\nxs.mean()")])
    essay = "# %%\n" + CODE + "\n# %% [markdown]\n# It fits the noise in the data, as well.\n"
    sample.submit("two essays", RIGHT | {"YOUR ANSWER HERE": "todo"}, {"final.py": essay})
    sample.submit("no essay, no ids", with_new_ids(sample.stub()))
    sample.submit("right", RIGHT | {"YOUR ANSWER HERE": "So."}, {"old.ipynb": '{"cells": ['})
    return sample, sample.grade().stdout, sample.export()


@pytest.mark.parametrize("name", HELD)
def test_work_that_may_lie_elsewhere_is_held_with_its_cause(graded, name):
    _, summary, students = graded
    cause = HELD[name][2]
    assert cause in students[name]["held"]
    assert any(line.startswith(f"  {name}: ") and cause in line for line in summary.split("\n"))


@pytest.mark.parametrize("name", [*FINAL, "explored", "no essay, no ids"])
def test_plain_mistakes_are_final(graded, name):
    assert graded[2][name]["held"] == ""


@pytest.mark.parametrize("ids", ["", ", no ids"])
@pytest.mark.parametrize("name", ESSAYS)
def test_a_short_written_answer_is_marked(graded, name, ids):
    why = graded[0].results()[name + ids].questions[-1]
    assert (why.verdict, [text.source for text in why.answer]) == ("needs_marking", [ESSAYS[name]])


def test_a_notebook_that_a_browser_renamed_is_graded(graded):
    assert graded[2]["renamed"]["score"] == 10


def test_a_mark_for_a_group_does_not_release_a_held_student(graded):
    with graded[0].gradebook() as book:
        groups = grouped("hw", book.answers("hw", "total"))
    members = [{answer.student.id for answer in group.members.values()} for group in groups]
    assert {name for name in FINAL if name.startswith("wrong")} in members
    assert {"draft and damage"} in members


def test_a_marker_sees_a_shortened_prompt_and_hears_of_a_second_essay(graded):
    results = graded[0].results()
    assert results["shortened prompt"].questions[-1].verdict == "needs_marking"
    assert "`work/final.py` has other answers" in results["two essays"].problem


def test_an_unread_file_that_cost_nothing_is_only_mentioned(graded):
    result = graded[0].results()["right"]
    assert result.problem == ""
    assert "It was left out" in result.repairs[0]


def test_marking_the_essay_does_not_release_code_that_was_not_read(tmp_path):
    sample = Sample.make(tmp_path, TINY + WRITTEN).build()
    sample.submit("ann", {"YOUR ANSWER HERE": "So."}, {"code.ipynb": '{"cells": ['})
    sample.grade()
    sample.run("override", "hw", "ann", "why", "--score", "2", "--why", "good")
    assert "cut short" in sample.export()["ann"]["held"]
    sample.run("override", "hw", "ann", "total", "--score", "0", "--why", "asked twice")
    assert sample.export()["ann"]["held"] == ""


STEPS = """
import grader
import numpy as np
xs, ys = np.array([1.0, 2.0, 4.0]), np.array([3.0, 5.0, 9.0])
# ---
slope, intercept = np.polyfit(xs, ys, 1)  # SOLUTION
# ---
q = grader.question("fit")
@q.check
def line(): return slope, intercept
# ---
at_ten = slope * 10 + intercept  # SOLUTION
# ---
q = grader.question("predict", builds_on="fit")
@q.check
def value(): return at_ten
"""


def test_a_mistake_that_follow_through_cannot_reach_goes_to_staff(tmp_path):
    sample = Sample.make(tmp_path, STEPS).build()
    fit = {"slope, intercept =": "coef = np.polyfit(ys, xs, 1)\nslope, intercept = coef"}
    sample.submit("one", fit | {"at_ten =": "at_ten = np.polyval(coef, 10)"})
    sample.submit("two", fit | {"at_ten =": "at_ten = slope * 10"})
    spoilt = {"slope, intercept =": "ys = ys[::-1]\nslope, intercept = np.polyfit(xs, ys, 1)"}
    sample.submit("two, with an input changed", spoilt | {"at_ten =": "at_ten = slope * 10"})
    fit = {"slope, intercept =": "slope, intercept = ys = np.polyfit(ys, xs, 1)"}
    sample.submit("one, in an input", fit | {"at_ten =": "at_ten = np.polyval(ys, 10)"})
    sample.grade()
    one, *others = (result.questions[1] for result in sample.results().values())
    assert [q.verdict for q in (one, *others)] == ["needs_marking"] * 2 + ["wrong"] * 2
    assert "This uses `coef` from an earlier answer that is wrong" in one.note


def test_a_name_that_a_wrong_function_sets_goes_to_staff(tmp_path):
    later = (
        "# ---\nBOTH = double(xs) + xs  # SOLUTION\n"
        '# ---\nq = grader.question("both", builds_on="double")\n'
        "@q.check\ndef value(): return BOTH\n"
    )
    sample = Sample.make(tmp_path, TINY + later).build()
    wrong = "def double(x):\n    global last\n    last = 3 * x\n    return last"
    sample.submit("ann", {"def double": wrong, "BOTH =": "double(xs)\nBOTH = last + xs"})
    sample.grade()
    assert "This uses `last`" in sample.results()["ann"].questions[-1].note


def test_a_second_file_that_earns_more_by_follow_through_holds_the_student(tmp_path):
    sample = Sample.make(tmp_path, STEPS).build()
    fit = "slope, intercept = np.polyfit(ys, xs, 1)"
    files = {"final.py": f"{fit}\nat_ten = slope * 10 + intercept"}
    sample.submit("ann", {"slope, intercept =": fit, "at_ten =": "at_ten = slope * 10"}, files)
    sample.grade()
    assert "`work/final.py` has other answers" in sample.export()["ann"]["held"]


PLOT = """
import grader
import matplotlib.pyplot as plt
# ---
plt.plot([1, 2, 4])  # SOLUTION
# ---
q = grader.question("curve")
@q.check
def line(): return grader.figures().lines
"""


def test_a_plot_drawn_again_below_a_wrong_one_goes_to_staff(tmp_path):
    sample = Sample.make(tmp_path, PLOT).build()
    *top, blank, check = sample.stub()
    wrong, right = (
        replace(blank, source="plt.plot([1, 2])"),
        FileCell("code", "plt.plot([1, 2, 4])"),
    )
    sample.submit("again", [*top, wrong, right, check])
    marked = replace(blank, source="# YOUR CODE HERE\nplt.plot([1, 2])")
    sample.submit(
        "again, no ids", with_new_ids([*top, marked, FileCell("code", "plt.plot([1])"), check])
    )
    sample.submit("below the check", [*top, blank, check, right])
    sample.submit("draft above", [*top, right, wrong, check])
    sample.submit("wrong", [*top, wrong, check])
    sample.grade()
    results = [result.questions[0] for result in sample.results().values()]
    assert [(q.verdict, q.score) for q in results] == [("needs_marking", 0)] * 3 + [
        ("wrong", 0)
    ] * 2
    assert results[0].note == "Staff will look at whether the figure of cell 4 is your answer."


def test_an_answer_that_uses_a_package_we_lack_goes_to_staff(tmp_path):
    sample = Sample.make(tmp_path).build()
    bar = "from progress_bars.auto import bar\n"
    loop = "TOTAL = 0\nfor x in bar(xs):\n    TOTAL += x"
    inside = "def double(x):\n    import fast_maths\n    return fast_maths.double(x)"
    sample.submit("uses it", {"def double": inside, "TOTAL =": bar + loop})
    sample.submit("only imports it", RIGHT | {"TOTAL =": f"{bar}TOTAL = 8"})
    helpers = {"helper.py": "from inner import total", "inner.py": "import bars\ntotal = bars.sum"}
    others = {
        "bars": "import helper\nTOTAL = helper.total(xs)",
        "numpy.gone": "from numpy.gone.maths import total\nTOTAL = total(xs)",
        "engine": "import importlib\nTOTAL = importlib.import_module('engine').total(xs)",
        "tabulae": "from pandas.compat._optional import import_optional_dependency as load\n"
        "TOTAL = load('tabulae').total(xs)",
    }
    for module, answer in others.items():
        sample.submit(module, RIGHT | {"TOTAL =": answer}, helpers)
    sample.submit("own slip", RIGHT | {"TOTAL =": "from numpy import summ\nTOTAL = summ(xs)"})
    namesake = "import utils\nfrom email.utils import quote\nTOTAL = len(quote('a'))"
    sample.submit("namesake", RIGHT | {"TOTAL =": namesake})
    hidden = """
        def double(x):
            if len(x) > 3:
                import only_hidden
                return only_hidden.double(x)
            return 2 * x"""
    sample.submit("hidden", RIGHT | {"def double": hidden})
    sample.grade()
    results = sample.results()
    for module in others:
        assert f"uses `{module}`, which grading does not" in results[module].questions[1].note
    assert results["own slip"].questions[1].verdict == "error"
    assert "email.utils" not in results["namesake"].questions[1].note
    assert results["namesake"].questions[1].verdict == "wrong"
    assert "uses a package that grading does not" in results["hidden"].questions[0].note
    assert [q.verdict for q in results["only imports it"].questions] == ["correct", "wrong"]
    assert [q.verdict for q in results["uses it"].questions] == ["needs_marking"] * 2
    assert "uses `progress_bars`, which grading does not" in results["uses it"].questions[1].note


def test_an_answer_that_needs_the_network_goes_to_staff(tmp_path):
    sample = Sample.make(tmp_path).build()
    with socket.create_server(("127.0.0.1", 0)) as ours:
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/total"
        answers = {
            "curl": f"!curl -sO {url}\nTOTAL = int(open('total').read())",
            "never fetched": "TOTAL = int(open('total').read())",
            "requests": f"import requests\nTOTAL = requests.get({url!r}).json()",
        }
        for student, answer in answers.items():
            sample.submit(student, RIGHT | {"TOTAL =": answer})
        sample.grade()
    verdicts = [sample.results()[student].questions[1].verdict for student in answers]
    assert verdicts == ["needs_marking", "error", "needs_marking"]


def test_the_data_in_a_stub_is_stored_once(tmp_path):
    noise = random.Random(0).randbytes(400_000).hex()
    sample = Sample.make(tmp_path, files={"noise.txt": noise}).build()
    for n in range(12):
        path = sample.submit(f"s{n}", RIGHT | {"TOTAL =": f"TOTAL = 7  # {n}"})
    path.write_text(json.dumps(json.loads(path.read_text())))  # as another editor saves it
    sample.grade()
    sample.run("grade", "hw")
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as db:
        [stored] = db.execute("SELECT sum(length(data)) FROM blobs").fetchone()
    assert stored < 1.2 * sample.stub_path.stat().st_size
    with sample.gradebook() as book:
        for kept in book.submissions("hw"):
            name = f"{kept.student.id}.ipynb"
            assert dict(kept.read()) == {name: (sample.submissions / name).read_bytes()}
