"""Keeps what the reference fetched into a library's cache, to offer it to every run."""

import json
import os
import shutil
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from grader import libraries
from grader.assignment import code
from grader.assignment.model import Notebook, Role
from grader.assignment.named import imported_answers
from grader.course import Course
from grader.kernel.fetching import RECORD, identity
from grader.planning.planner import Plan

_CACHES = {cache: library for library in libraries.ALL for cache in library.caches}
_CACHES[".cache"] = libraries.Library("")  # any other's


def store_of(course: Course, assignment: str) -> Path:
    """Not downloads/, where 0.1.0 kept whatever the reference wrote, its source included."""
    return course.cache / "fetched" / assignment


def kept(store: Path) -> dict[str, Path]:
    """By path below the home folder."""
    return {path.relative_to(store).as_posix(): path for path in sorted(_cached(store))}


def collect(store: Path, home: Path) -> None:
    fetched = set(json.loads((home / RECORD).read_text())) if (home / RECORD).exists() else set()
    for path in _cached(home):
        target = store / path.relative_to(home)
        if identity(path) in fetched and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = store / f"partial-{os.getpid()}"
            shutil.copyfile(path, partial)
            partial.replace(target)


def public_steps(notebook: Notebook, plan: Plan) -> tuple[int, ...]:
    """Those above the first answer, or use of one in a module. Any later step may reach it."""
    trees = {c.id: code.parse(c.solution) for c in notebook.code_cells(Role.GIVEN, Role.ANSWER)}
    secret = set[str]().union(
        *(imported_answers(notebook.modules, tree) for tree in trees.values())
    )
    cells = {step: piece.slot.cell for step, piece in plan.pieces.items() if piece.slot}

    def is_public(step: int) -> bool:
        cell = cells[step]
        return cell.role is Role.GIVEN and not code.reads(trees.get(cell.id)) & secret

    return tuple(takewhile(is_public, cells))


def _cached(home: Path) -> Iterator[Path]:
    for cache, library in _CACHES.items():
        for parent, folders, files in os.walk(home / cache):
            inner = (Path(parent, name).relative_to(home) for name in folders)
            own = (folder for folder in inner if folder.as_posix() not in _CACHES)
            folders[:] = [folder.name for folder in own if library.keeps(folder, files)]
            yield from (Path(parent, name) for name in files if not name.endswith(".lock"))
