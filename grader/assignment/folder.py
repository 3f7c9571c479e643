"""Reads an assignment's folder: its notebooks, and the files that go with them."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path

from grader.assignment.model import Assignment, Module, Notebook
from grader.assignment.named import read_module, refuse_unowned
from grader.assignment.notebook_file import FileCell, read_cells
from grader.assignment.solution import read_solution
from grader.assignment.source import Source
from grader.assignment.text_notebook import read_text_notebook
from grader.errors import GraderError, choices, errors_at
from grader.litter import is_litter
from grader.solution_files import notebooks_in


def read_assignment(folder: Path) -> Assignment:
    names = notebooks_in(folder)
    paths = sorted({*_files_in(folder)} - {*names, *map(_stub_name, names)})
    modules: dict[str, Module] = {}

    def module_at(path: str) -> Module:
        if path not in modules:
            modules[path] = _module(folder, path, paths)
        return modules[path]

    read = [_notebook(folder, name, module_at) for name in names]
    notebooks = tuple(replace(notebook, modules=tuple(modules.values())) for notebook in read)
    questions = [question for notebook in notebooks for question in notebook.questions]
    for module in modules.values():
        with errors_at(place(folder, module.id)):
            refuse_unowned(module, questions)
    counts = Counter(question.name for question in questions)
    for name, count in counts.items():
        if count > 1:
            raise GraderError(
                f"Two notebooks in {place(folder)} have a question called `{name}`. Rename one, "
                "or delete the notebook if it is a stray copy."
            )
    for question in (question for question in questions if question.checks):
        for path in sorted({*question.files} - {*paths}):
            raise GraderError(
                f"`{question.name}` asks for `{path}`, and its checks need your own copy, at "
                f"{place(folder, path)}. Run the notebook in Jupyter to make it."
            )
    kept_back = {*modules, *(path for question in questions for path in question.files)}
    files = tuple(p for p in paths if p not in kept_back and not p.startswith("hidden/"))
    inputs = tuple(path for path in paths if path.startswith("hidden/inputs/"))
    return Assignment(folder.name, _title(folder.name, notebooks), folder, notebooks, files, inputs)


def read_source(folder: Path, name: str) -> tuple[list[FileCell], Source]:
    where = place(folder, name)
    if name.endswith(".py"):
        return read_text_notebook(folder / name, where)
    return read_cells((folder / name).read_bytes(), where), Source(where)


def place(folder: Path, file: str = "") -> str:
    """How messages name a file of the assignment."""
    return f"solutions/{folder.name}/{file}"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def reference_files(assignment: Assignment) -> dict[str, bytes]:
    """The modules and files that the reference hands in, as a student would."""
    paths = (path for path in assignment.handed_in if (assignment.folder / path).is_file())
    files = {path: (assignment.folder / path).read_bytes() for path in paths}
    return files | {module.id: module.solution.encode() for module in assignment.modules}


def _module(folder: Path, path: str, paths: list[str]) -> Module:
    if path not in paths or not path.endswith(".py"):
        modules = (each for each in paths if each.endswith(".py"))
        raise GraderError(
            f"`answer=` names `{path}`, which is no .py file in {place(folder)}. "
            f"{choices(path, modules)}"
        )
    with errors_at(place(folder, path)):
        try:
            return read_module(path, decode_source((folder / path).read_bytes()))
        except (SyntaxError, UnicodeError):
            raise GraderError("it is not in UTF-8. Save it in that encoding.") from None


def _notebook(folder: Path, name: str, module_at: Callable[[str], Module]) -> Notebook:
    cells, source = read_source(folder, name)
    return read_solution(_stub_name(name), source, cells, module_at)


def _stub_name(name: str) -> str:
    return Path(name).with_suffix(".ipynb").name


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
