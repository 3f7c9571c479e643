"""Finds the assignments under a path."""

import os
import re
from contextlib import suppress
from pathlib import Path

from grader.errors import GraderError, choices
from grader.interop.importing.reading import nbgrader, otter
from grader.interop.importing.reading.folders import (
    cells_of,
    entries,
    is_copy,
    is_module,
    notebooks_in,
    read_source,
)

_DEEPEST_MODULE = 4  # folders, counting its notebook's


def find_sources(path: Path, name: str | None) -> dict[str, Path]:
    """The folder or notebook of each assignment, by the name that it is to have."""
    if not path.exists():
        raise GraderError(f"There is no {path}. Give an nbgrader folder or an Otter notebook.")
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    found = _holding(path) if is_module(path) else _found_at(path)
    if not found and path.is_dir():
        course = path / "source" if (path / "source").is_dir() else path
        for folder in filter(Path.is_dir, entries(course)):
            found |= _found_at(folder)
    if not found:
        raise GraderError(f"{path} {_why_none(path)}")
    if name is None:
        return found
    if len(found) > 1 and name not in found:
        raise GraderError(
            f"{path} holds several assignments, so --name must pick one. {choices(name, found)}"
        )
    return {name: found.get(name) or found.popitem()[1]}


def _why_none(path: Path) -> str:
    # One that cannot be read is the likeliest cause, and raises here.
    notebooks = [cells_of(each) for each in (notebooks_in(path) if path.is_dir() else [path])]
    text = "\n".join(cell.source for cells in notebooks for cell in cells)
    if "grader.question(" in text:
        return "is in mlgrader's own format already. Copy it to solutions/NAME/."
    if re.search(r"otter\.Notebook\(|grader\.(check|load)\(", text) and "SOLUTION" not in text:
        return "is a students' version. Give the instructor's."
    lacking = (
        "holds no nbgrader notebook with graded cells, and no Otter master with a raw "
        "`# BEGIN QUESTION` cell."
    )
    if "BEGIN SOLUTION" in text or "# SOLUTION" in text:
        lacking += " It has solution markers, so its cells' nbgrader metadata may have been lost."
    return lacking


def _found_at(path: Path) -> dict[str, Path]:
    if path.is_file():
        cells = cells_of(path)
        return {path.stem: path} if otter.is_master(cells) or nbgrader.is_graded(cells) else {}
    notebooks = notebooks_in(path)
    if any(map(nbgrader.is_graded, notebooks.values())) and not (path / "source").is_dir():
        return {path.name: path}
    return {
        p.stem: p for p, cells in notebooks.items() if otter.is_master(cells) and not is_copy(p)
    }


def _holding(module: Path) -> dict[str, Path]:
    """The assignments whose tests this module answers, or else the module alone."""
    for folder in module.parents[:_DEEPEST_MODULE]:
        place = module.relative_to(folder).as_posix()
        with suppress(GraderError, OSError):  # a neighbour that cannot be read is not its own
            near = _found_at(folder).items()
            if found := {name: at for name, at in near if place in read_source(at).modules}:
                return found
    return {module.stem: module}
