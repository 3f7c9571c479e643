"""The bundled course as committed, and its stubs as a student fills them in."""

import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from grader.assignment import markers
from grader.assignment.folder import read_assignment
from grader.assignment.model import Role
from grader.assignment.notebook_file import read_cells, write_cells
from grader.course import Course
from tests.support import ROOT

COURSE = Course.find(ROOT)
NAMES = ["loss", "gradient_descent", "first_network", "knn", "linear_classifier", "clustering"]
NAMES += ["classifiers", "forests", "q_learning"]


def copy_of_course(root):
    shutil.copytree(ROOT / "solutions", root / "solutions")
    shutil.copy(ROOT / "course.toml", root)
    return Course.find(root)


@cache
def assignment(name):
    return read_assignment(COURSE.solution(name))


def solution(name):
    [notebook] = assignment(name).notebooks
    return notebook


def stub(name):
    return read_cells((COURSE.exercise(name) / f"{name}.ipynb").read_bytes())


def solved(name, answers=None):
    """The stub with the reference's answers, or with those given by cell id."""
    own = (cell for cell in solution(name).cells if cell.role is Role.ANSWER)
    texts = {c.id: markers.without_markers(c.solution, c.kind) for c in own} | (answers or {})
    return [replace(cell, source=texts.get(cell.id, cell.source)) for cell in stub(name)]


def solved_modules(name):
    return {m.id: markers.without_markers(m.solution, "code") for m in solution(name).modules}


def run_live(cells, modules=None):
    """Runs the cells in a plain, unseeded kernel, beside only these modules, and returns them."""
    with TemporaryDirectory() as folder:
        for name, source in (modules or {}).items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(source)
        write_cells(path := Path(folder, "mine.ipynb"), cells)
        notebook = nbformat.read(path, 4)
        NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    return notebook.cells


def verdicts(cells):
    """What each `grader.check` cell that has been run shows."""
    checks = (cell for cell in cells if cell.source.startswith("grader.check("))
    return [cell.outputs[-1].data["text/plain"] for cell in checks]
