"""Reads every file of a submission that could be a notebook, inside zips too."""

import io
import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePosixPath

from grader.assignment.notebook_file import FileCell, read_cells
from grader.assignment.setup_cell import abridged, handout_in
from grader.errors import GraderError, errors_at
from grader.limits import MB, Limits
from grader.planning.pasted import with_pictures_attached
from grader.submissions.files import (
    Contents,
    is_checkpoint,
    open_zip,
    over_limit,
    too_large,
    without_litter,
)
from grader.submissions.scripts import script_cells
from grader.text import decoded

_DEEPEST_ZIP = 3
_MOST_CANDIDATES = 200
_MOST_CODE = 8  # in all the candidates, in units of `code_mb`
_CELL_COST = 500  # a script's cell takes as long to read as this many bytes of code
_MAYBE_NOTEBOOK = ("", ".json", ".txt")  # browsers and mail programs rename downloads
_RENAMED = re.compile(
    r"\.ipynb(~| ?\(\d+\)| copy|[._-](\d+|old|bak|orig|final|new))$", re.IGNORECASE
)
_DOCUMENTS = {".pdf": "a PDF", ".html": "a web page", ".doc": "a Word document"}
_DOCUMENTS[".docx"] = _DOCUMENTS[".doc"]
_MARIMO = re.compile(r"^app = marimo\.App\(", re.MULTILINE)
_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".gz", ".tgz")
_UNREAD_WORK = (".rar", ".7z", ".qmd", ".rmd")  # not tar or gzip, which data sets come in


@dataclass(frozen=True, eq=False)
class FoundFile:
    path: PurePosixPath  # a zip counts as a folder
    among: Mapping[str, bytes]  # the files of its folder or zip
    name: str  # its own, among those

    def read(self) -> bytes:
        return self.among[self.name]

    def has_other_answers_than(self, graded: "FoundFile") -> str:
        """As staff are told it."""
        return f"`{graded.path}` was graded, but `{self.path}` has other answers."


@dataclass(frozen=True, eq=False)
class Candidate:
    file: FoundFile
    cells: list[FileCell]
    is_script: bool = False
    handout: str = ""  # what its setup cell carried

    @property
    def path(self) -> PurePosixPath:
        return self.file.path


class Search(ExitStack):
    """The files inside zips can be read until it is closed."""

    def __init__(
        self,
        files: Mapping[str, bytes],
        limits: Limits,
        given: frozenset[str] = frozenset(),
        given_pictures: frozenset[str] = frozenset(),
    ) -> None:
        """Data files named in `given` are known to the assignment, and are not opened."""
        super().__init__()
        self._limits = limits
        self._given, self._given_pictures = given, given_pictures
        self._saved_left = 2 * limits.file_mb * MB  # of notebooks whose saved outputs are held
        # Shared by all the zips inside one another, so that nesting multiplies nothing.
        self._bytes_left = limits.archive_mb * MB
        self._files_left = limits.archive_files
        self._code_left = _MOST_CODE * limits.code_mb * MB
        self.files: list[FoundFile] = []
        self.found: list[Candidate] = []
        self.problems: list[str] = []  # with files that were meant to be graded
        self.others: list[str] = []  # what the remaining files are
        self._search(files, PurePosixPath(), 0)

    def _search(self, files: Mapping[str, bytes], folder: PurePosixPath, depth: int) -> None:
        for name in sorted(without_litter(files), key=_priority):
            path = folder / name
            suffix = path.suffix.lower()
            self._files_left -= 1
            if self._files_left < 0 or self._bytes_left < 0:
                self.problems.append("The zips inside one another hold too much to search.")
                return
            if is_checkpoint(name):
                if suffix in (".ipynb", ".py"):
                    cause = f"`{path}` is a checkpoint, which is graded only if it is moved out."
                    self.others.append(cause)
                continue
            self.files.append(file := FoundFile(path, files, name))
            if path.name in self._given and suffix not in (".py", ".ipynb"):
                continue
            is_guess = suffix in _MAYBE_NOTEBOOK or bool(_RENAMED.search(path.name))
            others = self.problems if suffix in _UNREAD_WORK else self.others
            try:
                if is_guess or suffix in (".ipynb", ".py", ".zip"):
                    if len(self.found) >= _MOST_CANDIDATES or self._code_left < 0:
                        self.problems.append(
                            f"`{path}` comes after too many other files to search."
                        )
                        return
                    self._read(file, depth)
                elif suffix in _OTHER_ARCHIVES:
                    others.append(f"`{path}` is an archive, but only zips can be opened.")
                else:
                    what = f"{_DOCUMENTS[suffix]}, " if suffix in _DOCUMENTS else ""
                    others.append(f"`{path}` is {what}not a notebook.")
            except GraderError as error:
                (self.others if is_guess else self.problems).append(str(error))

    def _read(self, file: FoundFile, depth: int) -> None:
        data, path = file.read(), file.path
        self._bytes_left -= len(data)
        if len(data) > self._limits.file_mb * MB:
            raise too_large(str(path), self._limits)
        if data.startswith(b"PK\x03\x04") or path.suffix.lower() == ".zip":
            if depth >= _DEEPEST_ZIP:
                raise GraderError(f"`{path}` is inside too many other zips.")
            listing = self.enter_context(open_zip(io.BytesIO(data), str(path), self._limits))
            self._search(Contents(listing), path, depth + 1)
            return
        if is_script := path.suffix.lower() == ".py":
            cells = [FileCell("code", decoded(data))]
            # Its cells are functions, and run in no fixed order.
            if _MARIMO.search(cells[0].source):
                raise GraderError(f"`{path}` is a marimo notebook: use `marimo export ipynb`.")
        else:
            cells = read_cells(data, f"`{path}`")
            cells = [with_pictures_attached(cell, self._given_pictures) for cell in cells]
            self._saved_left -= len(data)
            if self._saved_left < 0:
                cells = [replace(cell, outputs=()) for cell in cells]
        handout = next(filter(None, (handout_in(cell.source) for cell in cells)), "")
        # The data in a setup cell is not the student's code.
        cells = [replace(cell, source=abridged(cell.source)) for cell in cells]
        self._check_size(sum(len(cell.source) for cell in cells), path)
        if is_script:
            with errors_at(f"`{path}`"):
                cells = list(islice(script_cells(cells[0].source), self._limits.cells + 1))
            self._code_left -= _CELL_COST * len(cells)
        if len(cells) > self._limits.cells:
            raise over_limit(str(path), f"has over {self._limits.cells} cells", "cells")
        self.found.append(Candidate(file, cells, is_script, handout))

    def _check_size(self, size: int, path: PurePosixPath) -> None:
        if size > self._limits.code_mb * MB:
            what = f"has over {self._limits.code_mb} MB of code and text"
            raise over_limit(str(path), what, "code_mb")
        self._code_left -= size


def _priority(name: str) -> tuple[bool, bool, int]:
    return not name.lower().endswith(".ipynb"), not name.lower().endswith(".zip"), name.count("/")
