"""Copies the bundled course, and makes a class's submissions from its variants."""

import random
import shutil
from collections.abc import Mapping
from dataclasses import replace
from importlib import metadata, util
from pathlib import Path

from grader.assignment import code, markers
from grader.assignment.definitions import definitions, with_definition
from grader.assignment.folder import reference_files
from grader.assignment.model import Assignment, Notebook, Role
from grader.assignment.named import blanked
from grader.assignment.notebook_file import FileCell, read_cells, write_cells
from grader.course import Course
from grader.errors import GraderError

STUDENTS = 30
# One of each style: answers in cells, answers in modules, and a contest.
SAMPLE = ("first_network", "classifiers", "forests")
_MARK = ".demo"
_PIP_NAMES = {"sklearn": "scikit-learn"}
_DISTINCT_WHEN_TRAINING = 6  # each distinct Keras notebook takes seconds
_ON_COLAB = "from google.colab import drive\n\ndrive.mount('/content/drive')\n!pip install seaborn"


def demo_course(folder: Path) -> Course:
    """A fresh copy of the bundled course. Only an earlier demo is ever replaced."""
    if (folder / _MARK).exists():
        for part in ("solutions", "exercises", "reports", "submissions"):
            shutil.rmtree(folder / part, ignore_errors=True)
        for file in (*folder.glob("gradebook.db*"), *folder.glob("*-leaderboard.html")):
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
    missing = (name for name in _packages(assignment) if util.find_spec(name) is None)
    return sorted(_PIP_NAMES.get(name, name) for name in missing)


def _packages(assignment: Assignment) -> set[str]:
    cells = (c for notebook in assignment.notebooks for c in notebook.cells if c.kind == "code")
    sources = [*(cell.solution for cell in cells), *(m.solution for m in assignment.modules)]
    imported = {
        name.partition(".")[0] for each in sources for name in code.imports(code.parse(each))
    }
    paths = (*assignment.files, *(module.id for module in assignment.modules))
    return imported - {path.partition("/")[0].removesuffix(".py") for path in paths}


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
                continue
            answers = _attempt(assignment, notebook, number % distinct)
            cells = [_filled_in(cell, answers) for cell in stub]
            if number % distinct % 10 == 4:
                cells.insert(1, FileCell("code", _ON_COLAB))
            write_cells(path, cells)
            _hand_in(path.parent, notebook, assignment, answers)
    return folder


def _filled_in(cell: FileCell, answers: Mapping[str, str | None]) -> FileCell:
    source = answers.get(cell.id or "") or cell.source
    return replace(cell, source=markers.without_markers(source, cell.kind))


def _attempt(assignment: Assignment, notebook: Notebook, number: int) -> dict[str, str | None]:
    """The text of each answer cell, module and changed file, by id. None is not handed in."""
    rng = random.Random(f"{notebook.name} {number}")
    skill = 1 if number == 0 else rng.uniform(0.45, 1)
    answers: dict[str, str | None] = {m.id: m.solution for m in notebook.modules}
    answers |= {cell.id: cell.solution for cell in notebook.cells if cell.role is Role.ANSWER}
    solutions, shared = dict(answers), {n.home for q in notebook.questions for n in q.answer}
    for question in notebook.questions:
        variants = [variant for variant in notebook.variants if variant.question == question.name]
        right, changed = rng.random() < skill, dict[str, str | None]()
        if not right and rng.random() < 0.15:
            changed = blanked(notebook, question)
        elif question.files and any(check.tiers for check in question.checks):
            files = reference_files(assignment)
            changed = {path: _muddled(files[path], 1 - skill, rng) for path in question.files}
        elif fitting := [variant for variant in variants if (variant.hint is None) == right]:
            variant = rng.choice(fitting)
            if not right or rng.random() < 0.5:
                changed = {variant.replaces: variant.source}
        for home, source in changed.items():
            if home in shared:
                source = _merged(answers[home] or "", solutions[home] or "", source or "")
            answers[home] = source
    return answers


def _muddled(predictions: bytes, share: float, rng: random.Random) -> str:
    """A weaker entry to a contest: this share of the lines is copied from other lines."""
    first, *lines = predictions.decode().splitlines(keepends=True)  # the first may be a header
    return first + "".join(rng.choice(lines) if rng.random() < share else line for line in lines)


def _merged(so_far: str, solution: str, changed: str) -> str:
    """Takes over only the definitions that were changed, since other questions own the rest."""
    right = {name: each.code for name, each in definitions(solution).items()}
    for name, each in definitions(changed).items():
        if not each.is_class and each.code != right.get(name):
            so_far = with_definition(so_far, name, each)
    return so_far


def _hand_in(
    folder: Path, notebook: Notebook, assignment: Assignment, answers: Mapping[str, str | None]
) -> None:
    """The modules and files that this notebook's questions name."""
    homes = {named.home for question in notebook.questions for named in question.answer}
    files = reference_files(assignment)
    for path in homes.union(*(question.files for question in notebook.questions)) & files.keys():
        if (source := answers.get(path, "")) is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            typed = markers.without_markers(source, "code").encode()
            (folder / path).write_bytes(typed or files[path])
