"""Reads and writes the cells of an .ipynb file. Nothing else in it matters, or can fail."""

import codecs
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Literal

from grader.errors import GraderError
from grader.text import with_plain_line_ends

VALID_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MERGE_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


@dataclass(frozen=True)
class FileCell:
    kind: Literal["code", "markdown", "raw"]
    source: str
    id: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    attachments: dict[str, Any] = field(default_factory=dict)
    outputs: Sequence[Any] = field(default=(), compare=False, repr=False)  # as they were saved
    was_run: bool = field(default=False, compare=False, repr=False)


def read_cells(data: bytes, name: object = "The file") -> list[FileCell]:
    """The cells of a notebook in format 3 or 4. `name` is what an error calls it."""
    try:
        notebook = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise GraderError(f"{name} {_why_not_json(data, error)}.") from None
    match notebook:
        case {"cells": list(cells)} | {"worksheets": [{"cells": list(cells)}, *_]}:
            return [_cell(cell) for cell in cells if isinstance(cell, dict)]
    raise GraderError(f"{name} is JSON, but not a notebook: it has no cells.")


def _why_not_json(data: bytes, error: Exception) -> str:
    start = data[:200].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if start.startswith(b"%pdf"):
        return "is a PDF, not a notebook"
    if start.startswith((b"<!doctype", b"<html")):
        return "is a web page, not a notebook"
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the notebook itself"
    if start.startswith((b"{", b"<<<<<<<")):
        return damage(data) or _why_broken(data, error)
    return "is not a notebook" if data.strip() else "is empty"


def damage(data: bytes) -> str:
    """What a merge or an editor did to a notebook's file, if anything, to follow its name."""
    if marker := _MERGE_MARKER.search(data):
        line = data.count(b"\n", 0, marker.start()) + 1
        return f"has an unresolved Git merge conflict, at line {line}. Resolve it in a text editor"
    try:
        codecs.utf_8_decode(data)  # which allows a file that was cut short within a character
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return f"is not in UTF-8, as line {line} shows. Save it as UTF-8 in a text editor"
    return ""


def _why_broken(data: bytes, error: Exception) -> str:
    match error:
        case json.JSONDecodeError(msg=problem, doc=text, pos=place) if "}" in text[
            place:
        ] and not problem.startswith("Unterminated"):
            return f"is damaged: it is not valid JSON at line {error.lineno}, column {error.colno}"
        case json.JSONDecodeError() | UnicodeDecodeError():
            return "is cut short: it starts like a notebook but does not end like one"
    return "is JSON that is nested too deeply, or holds too long a number, to be read"


def _cell(cell: dict[str, Any]) -> FileCell:
    source = cell.get("source", cell.get("input"))
    lines = source if isinstance(source, list) else [source]
    text = with_plain_line_ends("".join(line for line in lines if isinstance(line, str)))
    metadata = _mapping(cell.get("metadata"))
    cell_id = cell.get("id", metadata.get("id"))  # Colab keeps it in the metadata
    kind = cell.get("cell_type")
    return FileCell(
        kind=kind if kind in ("code", "raw") else "markdown",
        source=text,
        id=cell_id if isinstance(cell_id, str) else None,
        metadata=metadata,
        attachments=_mapping(cell.get("attachments")),
        outputs=outputs if isinstance(outputs := cell.get("outputs"), list) else (),
        was_run=bool(cell.get("execution_count")),
    )


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def write_cells(path: Path, cells: Sequence[FileCell]) -> None:
    """Writes a notebook in format 4.5, with no outputs."""
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    taken = {cell.id for cell in cells}
    spare = (name for number in count(1) if (name := f"cell-{number}") not in taken)
    notebook = {
        "cells": [_cell_json(cell, cell.id or next(spare)) for cell in cells],
        "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    text = json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True)
    path.write_text(text + "\n", encoding="utf-8")


def _cell_json(cell: FileCell, cell_id: str) -> dict[str, Any]:
    data = {
        "cell_type": cell.kind,
        "id": cell_id,
        "metadata": cell.metadata,
        "source": cell.source.splitlines(keepends=True),
    }
    if cell.kind == "code":
        return {**data, "execution_count": None, "outputs": []}
    return {**data, "attachments": cell.attachments} if cell.attachments else data
