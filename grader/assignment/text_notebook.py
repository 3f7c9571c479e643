"""Reads a solution notebook that is kept as `# %%` text."""

import hashlib
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grader.assignment import code, markers
from grader.assignment.notebook_file import FileCell, damage, read_cells
from grader.assignment.percent import MARKER, percent_cells
from grader.assignment.question_cell import is_question, read_question
from grader.assignment.source import Source
from grader.errors import GraderError, errors_at
from grader.text import decoded

_VARIANT = re.compile(r"\A[# ]+(?=%%(?:mistake|alternative)\b)")
_PAIRED = re.compile(rb'^(#     formats:|\s*"formats":) .*ipynb', re.MULTILINE)


def read_text_notebook(path: Path, place: str) -> tuple[list[FileCell], Source]:
    if why := damage(data := path.read_bytes()):
        raise GraderError(f"{place} {why}.")
    if not MARKER.search(text := decoded(data)):
        raise GraderError(
            f"{place} has no cells. Start each with a line `# %%` or `# %% [markdown]`."
        )
    with errors_at(place):
        numbered = list(percent_cells(text, restores_magics=True))
    cells = [_with_variant_magic(cell) for _, cell in numbered]
    source = Source(place, tuple(line for line, _ in numbered))
    for number, cell in enumerate(cells, 1):
        with source.errors_at(number):
            _refuse_slips(cell)
    if (pair := path.with_suffix(".ipynb")).is_file():
        _refuse_other_edits(path, pair, cells, place)
    return _with_ids(cells), source


def _with_variant_magic(cell: FileCell) -> FileCell:
    """Whatever the header says of other magics, a variant must never pass for a given cell."""
    return replace(cell, source=_VARIANT.sub("", cell.source)) if cell.kind == "code" else cell


def _refuse_slips(cell: FileCell) -> None:
    if variant := re.match(r"%*(mistake|alternative)\b", cell.metadata.get("title", "")):
        raise GraderError(
            f"`# %% {variant[0]}` only gives the cell a title, so students would see it. "
            f"Put `%%{variant[1]}` on the line below `# %%`."
        )
    if cell.kind == "markdown" and re.search(r"""[("']attachment:""", cell.source):
        raise GraderError(
            "a text file cannot hold a pasted picture. Save it in the folder, and link to that."
        )


def _refuse_other_edits(path: Path, pair: Path, cells: list[FileCell], place: str) -> None:
    """The text is the source, so the .ipynb must hold nothing that it lacks."""
    saved = pair.read_bytes()
    is_paired = _PAIRED.search(saved) or _PAIRED.search(path.read_bytes())
    if is_paired and pair.stat().st_mtime <= path.stat().st_mtime:  # as jupytext itself decides
        return
    if _gist(read_cells(saved, place.removesuffix(".py") + ".ipynb")) != _gist(cells):
        raise GraderError(
            f"{place} and {pair.name} beside it differ, and either could be the one that you mean. "
            "Bring the older up to date, as `jupytext --sync` does for a pair, or delete it."
        )


def _gist(cells: list[FileCell]) -> str:
    """Editors differ in spacing, and in what they comment out."""
    return re.sub(r"[#\s]", "", "".join(cell.source for cell in cells))


def _with_ids(cells: list[FileCell]) -> list[FileCell]:
    """An id comes from what its cell is, not where. It tells nothing of a solution."""
    named, question, seen = [], "", Counter[str]()
    for cell in reversed(cells):
        what = f"{cell.kind} {cell.source}"
        with suppress(GraderError):  # reading the solution reports it
            if cell.kind == "code" and is_question(cell.source):
                what = question = read_question(code.valid(cell.source)).name
            elif (stub := markers.stub_of(cell.source, cell.kind)) != cell.source:
                names = sorted(code.binds(code.parse(stub))) if cell.kind == "code" else []
                what = f"{question} {cell.kind} {names}"
        seen[what] += 1
        digest = hashlib.sha256(f"{seen[what]} {what}".encode()).hexdigest()
        named.append(replace(cell, id=cell.id or digest[:12]))
    return named[::-1]
