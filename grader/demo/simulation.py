"""Copies the bundled course, and makes a class's submissions from its variants."""

import random
import shutil
from dataclasses import replace
from importlib import metadata, util
from pathlib import Path

from grader.assignment import code, markers
from grader.assignment.model import Assignment, Notebook
from grader.assignment.notebook_file import FileCell, read_cells, write_cells
from grader.course import Course
from grader.errors import GraderError

STUDENTS = 30
_MARK = ".demo"
_DISTINCT_WHEN_TRAINING = 6  # each distinct Keras notebook takes seconds
_ON_COLAB = "from google.colab import drive\n\ndrive.mount('/content/drive')\n!pip install seaborn"


def demo_course(folder: Path) -> Course:
    """A fresh copy of the bundled course. Only an earlier demo is ever replaced."""
    if (folder / _MARK).exists():
        for part in ("solutions", "exercises", "reports", "submissions"):
            shutil.rmtree(folder / part, ignore_errors=True)
        for file in folder.glob("gradebook.db*"):
            file.unlink()
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GraderError(f"{folder} is not empty. Name a new folder: `grader demo DIR`.")
    shutil.copytree(_bundled(), folder / "solutions")
    (folder / _MARK).write_text("`grader demo` replaces this course each time that it runs.\n")
    return Course(folder.resolve())


def _bundled() -> Path:
    if (checkout := Path(__file__).parents[2] / "solutions").is_dir():
        return checkout
    for file in metadata.files("mlgrader") or ():
        if file.parts[-4:-2] == ("mlgrader", "solutions"):
            return Path(file.locate()).resolve().parents[1]
    raise GraderError("The bundled course is missing from this install. Install mlgrader again.")


def missing_packages(assignment: Assignment) -> list[str]:
    return sorted(name for name in _packages(assignment) if util.find_spec(name) is None)


def _packages(assignment: Assignment) -> set[str]:
    cells = (c for notebook in assignment.notebooks for c in notebook.cells if c.kind == "code")
    return {name.partition(".")[0] for c in cells for name in code.imports(code.parse(c.solution))}


def simulate_class(course: Course, assignment: Assignment) -> Path:
    """Writes the submissions, from the built stubs, and returns their folder."""
    folder = course.root / "submissions" / assignment.name
    distinct = _DISTINCT_WHEN_TRAINING if "tensorflow" in _packages(assignment) else STUDENTS
    for notebook in assignment.notebooks:
        stub = read_cells((course.exercise(assignment.name) / notebook.name).read_bytes())
        for number in range(STUDENTS):
            path = folder / f"s{number + 1:02}" / notebook.name
            path.parent.mkdir(parents=True, exist_ok=True)
            if number == STUDENTS - 1 and assignment.name == "knn":
                path.write_bytes(b"%PDF-1.7\n")  # someone always does
            else:
                write_cells(path, _attempt(notebook, stub, number % distinct))
    return folder


def _attempt(notebook: Notebook, stub: list[FileCell], number: int) -> list[FileCell]:
    rng = random.Random(f"{notebook.name} {number}")
    skill = 1 if number == 0 else rng.uniform(0.45, 1)
    answers: dict[str | None, str] = {}
    for question in notebook.questions:
        variants = [variant for variant in notebook.variants if variant.question == question.name]
        right = rng.random() < skill
        if not right and rng.random() < 0.15:
            continue
        for cell in notebook.answers(question.name):
            answers[cell.id] = markers.without_markers(cell.solution, cell.kind)
        if fitting := [variant for variant in variants if (variant.hint is None) == right]:
            variant = rng.choice(fitting)
            if not right or rng.random() < 0.5:
                answers[variant.replaces] = variant.source
    cells = [replace(cell, source=answers.get(cell.id, cell.source)) for cell in stub]
    if number % 10 == 4:
        cells.insert(1, FileCell("code", _ON_COLAB))
    return cells
