"""Reads an Otter master notebook."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.assignment import code
from grader.assignment.notebook_file import FileCell
from grader.errors import GraderError, errors_at
from grader.interop.importing.model import Draft, OldCell, OldQuestion
from grader.interop.importing.reading import answers, otter_code
from grader.interop.importing.reading.answers import EMPTY_REGION, OldLine
from grader.interop.importing.reading.otter_tests import price, read_case
from grader.interop.importing.reading.settings import read_points, read_yaml

_BOUNDARY = re.compile(
    r"\s*#\s+(?:(begin|end)\s+(question|prompt|solution|tests)|assignment\s+config)", re.IGNORECASE
)
_NOT_RAW = re.compile(r"\s*#\s*BEGIN QUESTION")
_OLD_FORMAT = re.compile(r"```\s*BEGIN QUESTION")
_FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)\n[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
_IGNORED_CELL = re.compile(r"##\s*ignore\s*##|#\s*ignore\s*(\n|$)", re.IGNORECASE)
_NOT_CARRIED = {
    "requirements": "Install those packages where the grader runs.",
    "environment": "Install those packages where the grader runs.",
    "plugins": "Plugins do not run here.",
    "points_possible": "Scores are no longer scaled to it.",
    "score_threshold": "Scores are no longer turned into pass or fail.",
}


def is_master(cells: list[FileCell]) -> bool:
    """Even one that `read` will refuse."""
    plain = (cell.source for cell in cells if "nbgrader" not in cell.metadata)
    return any(_boundary(cell) == ("begin", "question") for _, cell in _unfenced(cells)) or any(
        _OLD_FORMAT.search(text) or _NOT_RAW.match(text) for text in plain
    )


def read(path: Path, cells: list[FileCell]) -> tuple[Draft, dict[str, Any]]:
    """Also gives the assignment's settings."""
    reader = _MasterReader(Draft(path), "\n".join(cell.source for cell in cells))
    for number, cell in _unfenced(cells):
        with errors_at(reader.draft.path, number):
            reader.take(number, cell)
    if reader.question:
        with errors_at(reader.draft.path, reader.question.cell):
            raise GraderError("this question never ends. Add a raw cell with `# END QUESTION`.")
    answers.own_last_answers(reader.draft)
    return reader.draft, reader.settings


def _unfenced(cells: list[FileCell]) -> Iterator[tuple[int, FileCell]]:
    """The cells with their numbers, and each ```otter fence as a raw cell."""
    for number, cell in enumerate(cells, 1):
        pieces = _FENCED.split(cell.source) if cell.kind == "markdown" else []
        if len(pieces) < 2:
            yield number, cell
        for place, text in enumerate(pieces if len(pieces) > 1 else ()):
            if text.strip():
                kind = "raw" if place % 2 else cell.kind
                yield number, replace(cell, kind=kind, source=text.strip("\n"), id=None)


def _boundary(cell: FileCell) -> tuple[str, str] | None:
    found = _BOUNDARY.match(cell.source) if cell.kind == "raw" else None
    return ((found[1] or "").lower(), (found[2] or "config").lower()) if found else None


class _MasterReader:
    """Takes the cells in order, and keeps track of the question and block that each is in."""

    def __init__(self, draft: Draft, all_text: str) -> None:
        self.draft = draft
        self.settings: dict[str, Any] = {}
        self.question: OldQuestion | None = None
        self._decimals = otter_code.printed_decimals(all_text)
        self._block = ""
        self._points: object = None
        self._written: OldCell | None = None  # the question's cell for an answer in words

    def take(self, number: int, cell: FileCell) -> None:
        if _IGNORED_CELL.match(cell.source):
            return
        if boundary := _boundary(cell):
            self._cross(number, cell, *boundary)
            return
        if _OLD_FORMAT.search(cell.source):
            raise GraderError(
                "this master is in the format of Otter 3 and earlier, with its questions in "
                "Markdown. Convert it, in an environment of its own, and import the new notebook:\n"
                '  pip install "otter-grader<5" "ipython<9" "setuptools<80"\n'
                "  python -m otter.assign.v0.convert OLD.ipynb NEW.ipynb"
            )
        if not self.question and _NOT_RAW.match(cell.source):
            raise GraderError("`# BEGIN QUESTION` counts only in a raw cell. Make this cell raw.")
        cell = replace(cell, source=otter_code.without_ignored(cell.source))
        if not cell.source.strip() and self._block not in ("prompt", "solution"):
            return
        if self.question and self._block == "tests" and cell.kind == "code":
            doctests = self._table("tests").get("ok_format") is not False
            self.question.tests.append(read_case(number, cell, doctests, self._decimals))
        elif cell.kind == "code":
            self._take_code(number, cell)
        else:
            self._take_text(number, cell)

    def _table(self, key: str) -> dict[str, Any]:
        table = self.settings.get(key)
        return table if isinstance(table, dict) else {}

    def _cross(self, number: int, cell: FileCell, edge: str, block: str) -> None:
        """For a raw cell such as `# BEGIN TESTS`, whose edge is `begin` and block `tests`."""
        inside = self._block or ("question" if self.question else "")
        expected = {"begin": "" if block == "question" else "question", "end": block}
        if block == "config":
            self._configure(number, read_yaml(cell.source))
        elif inside != expected[edge]:
            unclosed = inside if edge == "begin" else self._block
            lacking = f"END {unclosed}" if unclosed else f"BEGIN {expected[edge]}"
            raise GraderError(
                f"`# {edge.upper()} {block.upper()}` is out of place. "
                f"Add `# {lacking.upper()}` above it, in a raw cell."
            )
        elif block != "question":
            self._block = block if edge == "begin" else ""
        elif self.question:
            self._end_question(self.question)
        else:
            self._begin_question(number, read_yaml(cell.source))

    def _configure(self, number: int, settings: dict[str, Any]) -> None:
        if name := settings.get("config_file"):
            settings = read_yaml((self.draft.path.parent / str(name)).read_bytes()) | settings
        self.settings |= settings
        for key, remedy in _NOT_CARRIED.items():
            if settings.get(key) or self._table("generate").get(key):
                self.draft.note(number, f"`{key}` is not carried over. {remedy}")
        if self._table("seed").get("student_value") is not None:
            self.draft.note(
                number, "students who get a new stub will see the seed's `autograder_value`."
            )

    def _begin_question(self, number: int, settings: dict[str, Any]) -> None:
        if settings.get("name") is None:
            raise GraderError("this question has no name. Add a line such as `name: q1`.")
        self.question = OldQuestion(number, str(settings["name"]), 0)
        self.question.manual = bool(settings.get("manual"))
        self.question.all_or_nothing = bool(settings.get("all_or_nothing"))
        self._points, self._written = settings.get("points"), None

    def _end_question(self, question: OldQuestion) -> None:
        is_number = not isinstance(self._points, list | dict)
        worth = read_points(self._points) if is_number else 0
        if question.tests:
            price(question, self._points, worth if question.manual else 0)
            self._add_seed(question.cell, [])
        else:
            if not question.manual:
                self.draft.note(question.cell, "this question has no tests. It is now manual.")
            question.manual, question.points = True, worth
        self.draft.items.append(question)
        self.question = None

    def _take_code(self, number: int, cell: FileCell) -> None:
        source, seeds = otter_code.without_seeds(cell.source)
        source, lost = otter_code.without_otter(source)
        for line in lost:
            self.draft.note(number, f"`{line}` was left out, since it needs Otter.")
        seed = self._table("seed")
        if seed.get("variable") and seed.get("student_value") is not None:
            assignment = rf"(?m)^([ \t]*{re.escape(str(seed['variable']))} *= *)\d+ *$"
            source = re.sub(assignment, rf"\g<1>{seed['student_value']}", source)
        lines = otter_code.lines_of(source)
        is_students = self._block in ("prompt", "solution")
        if self._block == "prompt" and ("..." in source or code.parse(source) is None):
            lines = [OldLine(None, line) for line in source.split("\n")]
        if not source.strip() and not is_students:
            return
        self._add_seed(number, seeds)
        if not all(line.is_given for line in lines):
            answers.add_answer(self.draft, number, cell, lines)
        elif is_students or (self.question and otter_code.has_blank(source)):
            answers.add_answer(self.draft, number, cell, [*lines, EMPTY_REGION])
        else:
            answers.add_given(self.draft, number, replace(cell, source=source))

    def _add_seed(self, number: int, own_lines: list[str]) -> None:
        """Otter seeds every cell as it grades. Those that need no seed lose it again later."""
        seed = self._table("seed")
        value = seed.get("autograder_value", self._table("generate").get("seed"))
        variable = seed.get("variable") or self._table("generate").get("seed_variable")
        source = "\n".join(own_lines)
        if isinstance(value, int):
            source = f"{variable} = {value}" if variable else otter_code.SEEDING.format(value)
        if source:
            self.draft.items.append(OldCell(number, FileCell("code", source), is_seed=True))

    def _take_text(self, number: int, cell: FileCell) -> None:
        lines = cell.source.split("\n")
        is_secret = self._block in ("solution", "tests")
        is_shown = not self._block or "otter_include" in str(cell.metadata.get("tags"))
        if not self.question or is_shown or not (self.question.manual or is_secret):
            answers.add_given(self.draft, number, cell)
        elif not self.question.manual or self._block == "tests":
            self.question.remarks.append(cell.source)
        elif is_secret and self._written:
            content = self._written.content
            before = content.source.removesuffix(answers.END)
            source = f"{before}{answers.harmless(cell.source)}\n{answers.END}"
            attachments = content.attachments | cell.attachments
            self._written.content = replace(content, source=source, attachments=attachments)
        else:
            marked = [OldLine(line, None if is_secret else line) for line in lines]
            self._written = answers.add_answer(self.draft, number, cell, [*marked, EMPTY_REGION])
