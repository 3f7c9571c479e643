"""Reads an assignment's folder: its notebooks, and the files that go with them."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from grader.assignment.model import Assignment, Notebook
from grader.assignment.notebook_file import read_cells
from grader.assignment.solution import read_solution
from grader.errors import GraderError
from grader.litter import is_litter


def read_assignment(folder: Path) -> Assignment:
    paths = sorted(_files_in(folder))
    names = [path for path in paths if path.endswith(".ipynb") and "/" not in path]
    notebooks = tuple(_notebook(folder, name) for name in names)
    counts = Counter(question.name for notebook in notebooks for question in notebook.questions)
    for name, count in counts.items():
        if count > 1:
            raise GraderError(
                f"Two notebooks in {place(folder)} have a question called `{name}`. Rename one, "
                "or delete the notebook if it is a stray copy."
            )
    files = tuple(path for path in paths if path not in names and not path.startswith("hidden/"))
    inputs = tuple(path for path in paths if path.startswith("hidden/inputs/"))
    return Assignment(folder.name, _title(folder.name, notebooks), folder, notebooks, files, inputs)


def place(folder: Path, file: str = "") -> str:
    """How messages name a file of the assignment."""
    return f"solutions/{folder.name}/{file}"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _notebook(folder: Path, name: str) -> Notebook:
    cells = read_cells((folder / name).read_bytes(), place(folder, name))
    return read_solution(name, place(folder, name), cells)


def _files_in(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not is_litter(name)]
        for name in files:
            if not is_litter(name):
                yield Path(parent, name).relative_to(folder).as_posix()


def _title(name: str, notebooks: tuple[Notebook, ...]) -> str:
    texts = (cell.stub for cell in notebooks[0].cells if cell.kind == "markdown")
    heading = re.search(r"^# +(.+)", next(texts, ""), re.MULTILINE)
    return heading[1].strip() if heading and len(notebooks) == 1 else name
