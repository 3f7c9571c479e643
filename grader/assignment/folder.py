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
from grader.assignment.notebook_file import read_cells
from grader.assignment.solution import read_solution
from grader.errors import GraderError, choices, errors_at
from grader.litter import is_litter


def read_assignment(folder: Path) -> Assignment:
    paths = sorted(_files_in(folder))
    names = [path for path in paths if path.endswith(".ipynb") and "/" not in path]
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
                f"{place(folder, path)}. Run the notebook to make it."
            )
    kept_back = {*names, *modules, *(path for question in questions for path in question.files)}
    files = tuple(p for p in paths if p not in kept_back and not p.startswith("hidden/"))
    inputs = tuple(path for path in paths if path.startswith("hidden/inputs/"))
    return Assignment(folder.name, _title(folder.name, notebooks), folder, notebooks, files, inputs)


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
    cells = read_cells((folder / name).read_bytes(), place(folder, name))
    return read_solution(name, place(folder, name), cells, module_at)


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
