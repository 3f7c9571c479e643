"""A small assignment, a right submission to it, and a quick way to grade one on real kernels."""

import atexit
import io
import json
import zipfile
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.assignment import setup_cell
from grader.assignment.model import Assignment, Cell, Notebook, Role
from grader.assignment.notebook_file import FileCell
from grader.grading.answer_key import AnswerKey
from grader.grading.cache import Cache
from grader.grading.reference import Reference
from grader.grading.runs import Runs
from grader.grading.student import grade_notebook
from grader.grading.tries import HandedIn
from grader.limits import Limits
from grader.planning.match import Match
from grader.planning.named_answers import Work
from grader.planning.template import Template
from grader.results.scoring import passed
from grader.results.spec import Check, Question
from grader.runner.local import LocalExecutor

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
    "slope": "D_m(3.0, -1.0, xs, ys), D_c(3.0, -1.0, xs, ys)",
    "settings": "SHAPE, lr, model, log",
    "step": "m, c",
    "picture": "drawn",
    "loss": "rmse(3, 0), xs",
    "again": "rmse(2, -1)",
}


@cache
def runs():
    executor = LocalExecutor(confined=True)
    atexit.register(executor.close)
    return Runs(executor, Cache(None))


class Lesson:
    """`checks` has an expression for each question that is checked automatically."""

    def __init__(self, cells, right, checks, files=None):
        solved = (
            replace(cell, number=number, solution=right.get(cell.id, cell.stub))
            for number, cell in enumerate(cells, 1)
        )
        names = [cell.question for cell in cells if cell.role is Role.QUESTION]
        questions = tuple(_question(name, checks.get(name)) for name in names)
        self.notebook, self.files = Notebook("line.ipynb", tuple(solved), questions), files or {}
        self.template = Template(self.notebook)

    @cached_property
    def examiner(self):
        self._folder = TemporaryDirectory()
        folder = Path(self._folder.name)
        for name, content in self.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(content)
        assignment = Assignment("line", "Line", folder, (self.notebook,), tuple(self.files))
        return AnswerKey(Reference(assignment, self.notebook, Limits(), runs(), folder)).examiner

    def match(self, cells):
        return Match(self.template, cells)

    def grade(self, cells):
        return grade_notebook(self.examiner, HandedIn(Work(cells)))

    def lost(self, cells):
        return {result.name for result in self.grade(cells).questions if not passed(result)}


def _question(name, expression):
    checks = [Check("value", "Value", f"def value():\n    return repr(({expression}))", 1)]
    return Question(name, name, 1, tuple(checks * bool(expression)), manual=not expression)


LESSON = Lesson(CELLS, RIGHT, CHECKS)
NOTEBOOK, lost, match = LESSON.notebook, LESSON.lost, LESSON.match
ASSIGNMENT = Assignment("line", "Fitting a line", Path("line"), (NOTEBOOK,), FILES)
QUESTIONS = [question.name for question in NOTEBOOK.questions]


def setup(assignment="line", notebook="line.ipynb", questions=tuple(QUESTIONS)):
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
