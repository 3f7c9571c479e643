"""Reads an nbgrader source notebook. Each of its graded cells becomes a question."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from grader.assignment import code
from grader.assignment.notebook_file import FileCell
from grader.errors import GraderError, errors_at
from grader.interop.importing.model import Draft, OldCell, OldQuestion, Step, Templates, Test, tree
from grader.interop.importing.reading import answers, autotest, otter_code
from grader.interop.importing.reading.answers import EMPTY_REGION, OldLine
from grader.interop.importing.reading.settings import read_points
from grader.interop.importing.steps import is_remark

_MADE_UP_ID = re.compile(r"cell-[0-9a-f]+")
_LONGEST_TITLE = 90
_REGIONS = {"SOLUTION": "solution", "HIDDEN TESTS": "test", "MARK SCHEME": "mark_scheme"}


@dataclass(frozen=True)
class Config:
    """What a course's nbgrader_config.py and autotests.yml say about its notebooks."""

    settings: Mapping[str, str] = field(default_factory=dict)
    templates: Templates = field(default_factory=dict)

    def markers(self, region: str) -> tuple[str, str]:
        begin = self.settings.get(f"begin_{_REGIONS[region]}_delimeter", f"BEGIN {region}")
        return begin, self.settings.get(f"end_{_REGIONS[region]}_delimeter", f"END {region}")

    def lines(self, source: str, region: str) -> list[OldLine]:
        """Without the markers. The lines inside such a region are the reference's alone."""
        begin, end = self.markers(region)
        lines: list[OldLine] = []
        opened = 0  # the number of the line
        for number, text in enumerate(source.split("\n"), 1):
            if begin in text and opened:
                break
            if begin in text:
                opened = number
                lines.append(EMPTY_REGION)
            elif end in text:
                opened = 0
            else:
                lines.append(OldLine(text, None) if opened else OldLine.given(text))
        if opened:
            raise GraderError(
                f"`{begin}` on line {opened} is never closed. Add `{end}` where it ends."
            )
        return lines

    def split(self, source: str, region: str) -> tuple[str, str]:
        """The text outside such regions, and the text inside them."""
        lines = self.lines(source, region)
        outside = "\n".join(line.stub for line in lines if line.stub is not None)
        inside = "\n".join(line.solution or "" for line in lines if not line.is_given)
        return outside, inside.strip("\n")

    def module_lines(self, source: str) -> list[OldLine]:
        """No tool reads a module's markers, so a course may mix in Otter's `# SOLUTION`."""
        lines: list[OldLine] = []
        for line in self.lines(self.split(source, "HIDDEN TESTS")[0], "SOLUTION"):
            lines += otter_code.lines_of(line.stub or "") if line.is_given else [line]
        return lines


def is_answer(cell: FileCell) -> bool:
    return bool(_flags(cell).get("solution"))


def is_graded(cells: list[FileCell]) -> bool:
    return any(_flags(cell).get(flag) for cell in cells for flag in ("grade", "task"))


def is_student_version(cells: list[FileCell]) -> bool:
    """Releasing a notebook adds checksums, and cuts its solutions."""
    solutions = list(filter(is_answer, cells))
    released = all("checksum" in _flags(c) and "BEGIN SOLUTION" not in c.source for c in solutions)
    return released and any(re.search("YOUR (CODE|ANSWER) HERE", c.source) for c in solutions)


def read(path: Path, cells: list[FileCell], config: Config) -> Draft:
    draft = Draft(path)
    task: tuple[OldQuestion, int] | None = None  # the latest task, and the place of its cell
    for number, cell in enumerate(cells, 1):
        with errors_at(draft.path, number):
            flags = _flags(cell)
            is_test = flags.get("grade") and not flags.get("solution") and cell.kind == "code"
            if task and (flags.get("grade") or flags.get("task")):
                _place_task(draft, *task, owns_answers=not is_test)
                task = None
            for region in _REGIONS:
                begin, end = config.markers(region)
                if end in cell.source and begin not in cell.source:
                    draft.note(number, f"`{end}` has no `{begin}` above it, so it marks nothing.")
            source, scheme = config.split(cell.source, "MARK SCHEME")
            name = str(flags.get("grade_id") or "")
            cell = replace(cell, source=source, id=name or cell.id)
            points = (
                read_points(flags.get("points")) if flags.get("grade") or flags.get("task") else 0
            )
            question = OldQuestion(number, name or f"cell-{number}", points, manual=not is_test)
            question.remarks += [f"Mark scheme:\n{scheme}"] * bool(scheme.strip())
            if is_test:
                question.id, question.all_or_nothing = cell.id, True
                question.tests = _tests(question, source, config)
            else:
                _add_cell(draft, number, cell, config)
            if _MADE_UP_ID.fullmatch(question.name):
                question.title = _title(draft, question)
            if flags.get("task"):
                task = question, len(draft.items)
            elif flags.get("grade"):
                draft.items.append(question)
            elif question.remarks:
                draft.note(number, "its mark scheme was left out, since the cell is not graded.")
    if task:
        _place_task(draft, *task, owns_answers=True)
    answers.own_last_answers(draft)
    return draft


def _flags(cell: FileCell) -> dict[str, Any]:
    flags = cell.metadata.get("nbgrader")
    return flags if isinstance(flags, dict) else {}


def _place_task(draft: Draft, task: OldQuestion, place: int, owns_answers: bool) -> None:
    """A question must follow its answers, but an nbgrader task stands above them."""
    below = enumerate(draft.items[place:], place + 1)
    ends = [n for n, item in below if owns_answers and isinstance(item, OldCell) and item.is_answer]
    draft.items.insert(max(ends, default=place), task)


def _add_cell(draft: Draft, number: int, cell: FileCell, config: Config) -> None:
    source, hidden = config.split(cell.source, "HIDDEN TESTS")
    if hidden.strip() or (cell.kind == "code" and autotest.LINE.search(source)):
        draft.note(number, "its tests were left out, since it is not a test cell.")
    lines = config.lines(source, "SOLUTION")
    if EMPTY_REGION in lines:
        answers.add_answer(draft, number, cell, lines)
    elif is_answer(cell):  # with no markers, nbgrader cuts the whole cell
        answers.add_answer(draft, number, cell, [OldLine(line.solution, None) for line in lines])
    else:
        answers.add_given(draft, number, replace(cell, source=source))


def _tests(question: OldQuestion, source: str, config: Config) -> list[Test]:
    """The visible half of a test cell, and its hidden half."""
    if config.split(source, "SOLUTION")[1].strip():
        raise GraderError("this test cell holds a solution. Move that to an answer cell.")
    lines = config.lines(source, "HIDDEN TESTS")

    def steps(texts: list[str]) -> list[Step]:
        return autotest.steps_with_autotests(answers.harmless("\n".join(texts)), config.templates)

    everything = steps([line.solution for line in lines if line.solution is not None])
    # A hashed value was a secret, which a public check would give away.
    shown = [x.stub for x in lines if x.stub is not None and not autotest.is_hashed(x.stub)]
    visible = steps(shown) if code.parse("\n".join(shown)) else []
    title = _docstring(visible)
    visible, everything = ([s for s in part if not is_remark(s)] for part in (visible, everything))
    count = len(visible)
    is_prefix = ast.dump(tree(everything[:count])) == ast.dump(tree(visible))
    # Where the hidden lines are not just the last ones, the hidden test is the whole cell.
    rest = everything[count:] if is_prefix else everything
    tests = [Test(question.cell, visible, title=title)] * (bool(visible) or not rest)
    tests += [Test(question.cell, rest, hidden=True, title="" if visible else title)] * bool(rest)
    # As in Jupyter, a semicolon hides the value. The reference's run tells whether it is a number.
    if everything and isinstance((last := everything[-1]).node, ast.Expr) and not last.is_bare:
        tests[-1].gives_points = not last.text.rstrip().endswith(";")
    return tests


def _docstring(steps: list[Step]) -> str:
    text = ast.get_docstring(tree(steps)) or ""
    line = text.strip().partition("\n")[0]
    return line if len(line) <= _LONGEST_TITLE else ""


def _title(draft: Draft, question: OldQuestion) -> str:
    """For a cell that has only the id that nbgrader made up."""
    latest = next((cell.content.source for cell in draft.cells[::-1] if cell.is_answer), "")
    shown = re.search(r"(?m)^def (\w+)", latest.partition(answers.BEGIN)[0])
    title = f"Question {len(draft.questions) + 1}"
    return f"{title}: {shown[1]}" if shown and question.tests else title
