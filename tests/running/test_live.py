"""The stub in an ordinary kernel, with no notebook file or data beside it, as on Colab."""

import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import Sample, answered

pytestmark = pytest.mark.xdist_group("live")

SOLUTION = """
import grader
import matplotlib.pyplot as plt
import numpy as np
xs = np.loadtxt("data/xs.csv")
# ---
def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION
# ---
q = grader.question("double", points=2, title="Doubling <b>")

@q.check
def on_the_data():
    return double(xs)

@q.check(hidden=True)
def on_one():
    return double(1)
# ---
%%mistake That squares it.
def double(x):
    return x**2
# ---
### BEGIN SOLUTION
TOTAL = double(xs).sum()
### END SOLUTION
# ---
q = grader.question("total", builds_on=["double"])

@q.check
def value():
    return TOTAL
# ---
plt.plot(xs, 2 * xs)  # SOLUTION
plt.xlabel("x");
# ---
q = grader.question("plot")

@q.check
def line():
    return grader.figures().lines[0], grader.figures().labels
# --- markdown
BEGIN SOLUTION
Because.
END SOLUTION
# ---
q = grader.question("why", manual=True)
"""


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    files = {"data/xs.csv": "1\n3\n4\n"}
    return Sample.make(tmp_path_factory.mktemp("live"), SOLUTION, files=files).build()


def execute(sources, folder):
    """What each cell displayed last."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": folder}}).execute()
    assert all(len(c.outputs) == 1 for c in notebook.cells if c.source.startswith("grader.check"))
    return [cell.outputs[-1].get("data") if cell.outputs else None for cell in notebook.cells]


def test_the_solution_runs_in_any_jupyter(sample):
    notebook = nbformat.read(sample.solution / "hw.ipynb", 4)
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    *_, value, unloaded = execute([*sources, "double(5)", "grader.check()"], sample.solution)
    assert value["text/plain"] == "10"  # the mistake did not run
    assert "No checks are loaded" in unloaded["text/plain"]


def test_a_student_works_through_the_stub(sample, tmp_path):
    steps = {
        "grader.check()": "not attempted yet",
        "grader.check('duble')": "Did you mean `double`?",
        "def double(x):\n    2 * x\ngrader.check('double')": "`return`",
        "def double(x):\n    return x.tolost()\ngrader.check('double')": "in double: return",
        "def double(x):\n    return x * x\ngrader.check('double')": "Hint: That squares it.",
        "Total = double(xs).sum()\ngrader.check('total')": "Did you mean `TOTAL`?",
        "TOTAL = Total\ngrader.check('total')": "Fix `double` first",
        "def double(x):\n    x *= 2\n    return x\ngrader.check('double')": "Grading runs more",
        "def double(x): return x\ngrader.check('total')": "Fix `double` first",
        "xs.tolist()": "[1.0, 3.0, 4.0]",
        "plt.plot(xs, 2 * xs); plt.xlabel('x'); plt.show(); 1": "1",
        "grader.check('plot')": "✓ Plot: 1 of 1",
        "grader.check('plot') ": "✓ Plot: 1 of 1",
        "grader.check('why')": "a person will mark",
        "grader.check(double)": "Give the name in quotes",
        "kept = grader.check('why'); 0;": "a person will mark",
        "kept": "a person will mark",
        "open('data/xs.csv', 'a').write('5')\n" + sample.stub()[0].source: "`data/xs.csv` differs",
        "grader.load('1:abc')": "first cell has been changed",
        "grader.load('99:abc')": "needs a newer mlgrader",
    }
    stub = [cell.source for cell in sample.stub() if cell.kind == "code"]
    shown = dict(zip(steps, execute([*stub, *steps], tmp_path)[len(stub) :], strict=True))
    for source, message in steps.items():
        assert message in shown[source]["text/plain"], source
    page = shown["grader.check()"]["text/html"]
    assert "Doubling &lt;b&gt;" in page
    assert page.count("not attempted yet") == 3


def test_check_command_needs_no_course(sample, tmp_path):
    answers = {
        "def double": "from helper import twice as double",
        "...  # YOUR CODE HERE\nplt": "plt.plot(xs, double(xs))\nplt.xlabel('x')",
    }
    cells = answered(sample.stub(), answers)
    student = Sample(tmp_path)
    path = student.submit("me", cells)
    (path.parent / "helper.py").write_text("def twice(x): return x + x")
    shown = student.run("check", path, status=1).stdout
    assert "✓ Doubling <b>" in shown
    assert "○ Total: not attempted" in shown
    assert "✓ Plot" in shown

    cells = answered(cells, {"YOUR CODE HERE": "TOTAL = 16"})
    student.run("check", student.submit("me", cells))
    assert (
        "no set-up cell" in student.run("check", student.submit("me", cells[1:]), status=2).stderr
    )
    assert "cannot be read" in student.run("check", "absent.ipynb", status=2).stderr


def test_pytest_shows_each_public_check(sample, tmp_path):
    path = Sample(tmp_path).submit(
        "me", answered(sample.stub(), {"def double": "double = lambda x: 2 * x"})
    )
    (path.parent / "unrelated.ipynb").write_text("{}")
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    shown = subprocess.run([*command, path.parent], cwd=tmp_path, capture_output=True, text=True)
    assert "me.ipynb::double::on_the_data PASSED" in shown.stdout
    assert "2 failed, 1 passed" in shown.stdout
    assert "unrelated" not in shown.stdout
    shown = subprocess.run([*command, "solutions"], cwd=sample.root, capture_output=True, text=True)
    assert "hw.ipynb::verify PASSED" in shown.stdout
