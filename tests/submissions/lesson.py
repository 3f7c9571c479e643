"""A small assignment, a right submission to it, and a way to see what an alignment computes."""

import io
import json
import zipfile
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path

from grader.assignment import setup_cell
from grader.assignment.code import parse
from grader.assignment.model import Assignment, Cell, Notebook, Role
from grader.assignment.notebook_file import FileCell
from grader.submissions import Aligner, Checkpoint

HOLE = "...  # YOUR CODE HERE"
TODO = "    # YOUR CODE HERE\n    raise NotImplementedError"
FILES = ("data/points.csv", "tools.py")


def given(name, source):
    return Cell(name, 0, Role.GIVEN, "code", source, "")


def text(name, source):
    return Cell(name, 0, Role.GIVEN, "markdown", source, "")


def answer(question, stub, *names, kind="code"):
    return Cell(question, 0, Role.ANSWER, kind, stub, "", question, names)


def check(question):
    source = f'grader.check("{question}")'
    return Cell(f"check-{question}", 0, Role.QUESTION, "code", source, "", question)


CELLS = (
    text("title", "# Fitting a line\n\nWe walk down the slope of the loss."),
    given("imports", "import grader\nimport math"),
    given("data", "xs = [-1.0, 0, 1, 2, 3, 4]\nys = [2 * x - 1 for x in xs]\nlog = []"),
    text("t1", "## The gradient\n\nWrite both partial derivatives."),
    answer(
        "slope", f"def D_m(m, c, xs, ys):\n{TODO}\n\n\ndef D_c(m, c, xs, ys):\n{TODO}", "D_m", "D_c"
    ),
    check("slope"),
    text("t2", "## Settings\n\nChoose a shape and a learning rate."),
    answer("settings", "SHAPE = ...  # YOUR CODE HERE\nlr = ...  # YOUR CODE HERE", "SHAPE", "lr"),
    given("build", "model = dict(shape=SHAPE, rate=lr)\nlog.append('built')"),
    check("settings"),
    text("t3", "## One step\n\nStart from these values."),
    given("start", "m, c = 3.0, 0.5"),
    answer("step", "...  # YOUR CODE HERE", "m", "c"),
    check("step"),
    text("t4", "## A picture\n\nDraw the residuals with `draw`."),
    given("drawing", "drawn = []\n\n\ndef draw(*what):\n    drawn.append(what)"),
    text("t5", "Put your drawing below this line."),
    answer("picture", "...  # YOUR CODE HERE"),
    check("picture"),
    text("t6", "## Why\n\nSay why a large rate diverges."),
    answer("why", "**Your reason:**\n\n*YOUR ANSWER HERE*", kind="markdown"),
    check("why"),
    text("t7", "## The loss\n\nReport the root of the mean square."),
    answer("loss", f"import statistics\n\n\ndef rmse(m, c):\n{TODO}", "rmse"),
    check("loss"),
    check("again"),
    given("end", "log.append('end')"),
    text("bye", "That is all for this week."),
)
STUB = {cell.id: cell.stub for cell in CELLS}
RIGHT = {
    "slope": (
        "def D_m(m, c, xs, ys):\n"
        "    return -2 * sum(x * (y - m * x - c) for x, y in zip(xs, ys)) / len(xs)\n\n\n"
        "def D_c(m, c, xs, ys):\n"
        "    return -2 * sum(y - m * x - c for x, y in zip(xs, ys)) / len(xs)"
    ),
    "settings": "SHAPE = [1]  # YOUR CODE HERE\nlr = 0.01  # YOUR CODE HERE",
    "step": "dm = D_m(m, c, xs, ys)\ndc = D_c(m, c, xs, ys)\nm = m - lr * dm\nc = c - lr * dc",
    "picture": "draw(xs, [y - m * x - c for x, y in zip(xs, ys)])\ndraw('residuals')",
    "why": "**Your reason:**\n\nEach step overshoots the minimum by more than the last.",
    "loss": (
        "import statistics\n\n\ndef rmse(m, c):\n"
        "    return math.sqrt(statistics.mean((y - m * x - c) ** 2 for x, y in zip(xs, ys)))"
    ),
}
CHECKS = {
    "slope": "D_m(3.0, -1.0, xs, ys), D_c(3.0, -1.0, xs, ys), drawn if 'drawn' in dir() else []",
    "settings": "SHAPE, lr, model, log",
    "step": "m, c",
    "picture": "drawn",
    "why": "0",
    "loss": "rmse(3, 0), xs",
    "again": "rmse(2, -1)",
}
NOTEBOOK = Notebook("line.ipynb", CELLS, ())
ASSIGNMENT = Assignment("line", "Fitting a line", Path("line"), (NOTEBOOK,), FILES)
ALIGNER = Aligner(NOTEBOOK, FILES)


def setup(assignment="line", notebook="line.ipynb", questions=tuple(CHECKS)):
    source = setup_cell.write(setup_cell.Label(assignment, notebook, questions), "abc", None)
    return FileCell("code", source, setup_cell.CELL_ID)


def stub(**sources):
    return [setup(), *(FileCell(c.kind, sources.get(c.id, c.stub), c.id) for c in CELLS)]


def solved(**sources):
    return stub(**(RIGHT | sources))


def code(source):
    return FileCell("code", source)


def at(cells, cell_id):
    return [cell.id for cell in cells].index(cell_id)


def insert(cells, after, *new):
    n = at(cells, after) + 1
    return [*cells[:n], *(code(c) if isinstance(c, str) else c for c in new), *cells[n:]]


def without(cells, *ids):
    return [cell for cell in cells if cell.id not in ids]


def merge(cells, first, last, keep=None):
    a, b = at(cells, first), at(cells, last) + 1
    source = "\n\n".join(cell.source for cell in cells[a:b] if cell.kind == "code")
    return [*cells[:a], FileCell("code", source, keep), *cells[b:]]


def anonymous(cells):
    return [replace(cell, id=None) for cell in cells]


def ipynb(cells):
    cells = [{"cell_type": c.kind, "source": c.source, "id": c.id} for c in cells]
    return json.dumps({"cells": cells}).encode()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def run(cells, aligner=ALIGNER, checks=CHECKS):
    """What each check sees, when the pieces run as a kernel would run them."""
    names, seen = {}, {}
    for step in aligner.align(cells).order:
        with suppress(Exception), redirect_stdout(io.StringIO()):
            if isinstance(step, Checkpoint):
                seen[step.question] = repr(eval(checks[step.question], names))
            else:
                exec(compile(parse(step.source), "cell", "exec"), names)
    return seen


def lost(cells):
    """The questions whose checks do not see what they see in the right submission."""
    seen = run(cells)
    return {name for name in CHECKS if seen.get(name) != EXPECTED[name]}


def _plain_run():
    names, seen = {}, {}
    for cell in CELLS:
        if cell.role is Role.QUESTION:
            seen[cell.question] = repr(eval(CHECKS[cell.question], names))
        elif cell.kind == "code":
            exec(RIGHT.get(cell.id, cell.stub).replace("import grader\n", ""), names)
    return seen


EXPECTED = _plain_run()
