"""Reads an nbgrader source notebook. Each of its graded cells becomes a question."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from grader.assignment import code
from grader.assignment.notebook_file import FileCell
from grader.errors import GraderError, errors_at
from grader.interop.importing import answers, autotest, otter_code
from grader.interop.importing.answers import Line
from grader.interop.importing.model import Draft, OldCell, OldQuestion, Step, Templates, Test, tree
from grader.interop.importing.settings import read_points
from grader.interop.importing.steps import is_remark

_MADE_UP_ID = re.compile(r"cell-[0-9a-f]+")
_LONGEST_TITLE = 90
_REGIONS = {"SOLUTION": "solution", "HIDDEN TESTS": "test", "MARK SCHEME": "mark_scheme"}


@dataclass(frozen=True)
class Dialect:
    """What a course's nbgrader_config.py and autotests.yml say about its notebooks."""

    config: Mapping[str, str]
    templates: Templates

    def _delimiters(self, name: str) -> tuple[str, str]:
        begin = self.config.get(f"begin_{_REGIONS[name]}_delimeter", f"BEGIN {name}")
        return begin, self.config.get(f"end_{_REGIONS[name]}_delimeter", f"END {name}")

    def strays(self, source: str) -> Iterator[str]:
        """Notes on regions that end without beginning. It refuses those that never end."""
        for name in _REGIONS:
            begin, end = self._delimiters(name)
            if not any(inside for _, inside in self.regions(source, name)) and end in source:
                yield f"`{end}` has no `{begin}` above it, so it marks nothing."

    def regions(self, source: str, name: str) -> list[tuple[str | None, bool]]:
        """Each line, and whether it is inside such a region. None stands for a region's start."""
        begin, end = self._delimiters(name)
        lines: list[tuple[str | None, bool]] = []
        opened = 0  # the number of the line
        for number, line in enumerate(source.split("\n"), 1):
            if begin in line and opened:
                break
            if begin in line or end in line:
                opened = number * (begin in line)
                lines += [(None, True)] * bool(opened)
            else:
                lines.append((line, bool(opened)))
        if opened:
            raise GraderError(
                f"`{begin}` on line {opened} is never closed. Add `{end}` where it ends."
            )
        return lines

    def split(self, source: str, name: str) -> tuple[str, str]:
        """The text outside such regions, and the text inside them."""
        lines = [(line, i) for line, i in self.regions(source, name) if line is not None]
        outside = "\n".join(line for line, inside in lines if not inside)
        return outside, "\n".join(line for line, inside in lines if inside)

    def module_lines(self, source: str) -> list[Line]:
        regions = self.regions(self.split(source, "HIDDEN TESTS")[0], "SOLUTION")
        lines: list[Line] = []
        for text, inside in regions:  # no tool reads these, so a course may mix in `# SOLUTION`
            lines += [Line(text, None)] if inside else otter_code.lines_of(text or "")
        return lines


def is_graded(cells: list[FileCell]) -> bool:
    return any(_flags(cell).get(flag) for cell in cells for flag in ("grade", "task"))


def is_student_version(cells: list[FileCell]) -> bool:
    """Releasing a notebook adds checksums, and cuts its solutions."""
    solutions = [cell for cell in cells if _flags(cell).get("solution")]
    released = all("checksum" in _flags(c) and "BEGIN SOLUTION" not in c.source for c in solutions)
    return released and any(re.search("YOUR (CODE|ANSWER) HERE", c.source) for c in solutions)


def read(path: Path, cells: list[FileCell], dialect: Dialect) -> Draft:
    draft = Draft(path)
    task: tuple[OldQuestion, int] | None = None  # and where it goes if tests follow its answers
    for number, cell in enumerate(cells, 1):
        with errors_at(draft.path, number):
            flags = _flags(cell)
            is_test = flags.get("grade") and not flags.get("solution") and cell.kind == "code"
            if task and (flags.get("grade") or flags.get("task")):
                _place_task(draft, *task, owns_answers=not is_test)
                task = None
            for note in dialect.strays(cell.source):
                draft.note(number, note)
            source, scheme = dialect.split(cell.source, "MARK SCHEME")
            name = str(flags.get("grade_id") or "")
            cell = replace(cell, source=source, id=name or cell.id)
            points = (
                read_points(flags.get("points")) if flags.get("grade") or flags.get("task") else 0
            )
            question = OldQuestion(number, name or f"cell-{number}", points, manual=not is_test)
            question.remarks += [f"Mark scheme:\n{scheme}"] * bool(scheme.strip())
            if is_test:
                question.id, question.all_or_nothing = cell.id, True
                question.tests = _tests(question, source, dialect)
            else:
                _add_cell(draft, number, cell, dialect)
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
    below = enumerate(draft.items[place:], place + 1)
    ends = [n for n, item in below if owns_answers and isinstance(item, OldCell) and item.is_answer]
    draft.items.insert(max(ends, default=place), task)


def _add_cell(draft: Draft, number: int, cell: FileCell, dialect: Dialect) -> None:
    source, hidden = dialect.split(cell.source, "HIDDEN TESTS")
    if hidden.strip() or (cell.kind == "code" and autotest.LINE.search(source)):
        draft.note(number, "its tests were left out, since it is not a test cell.")
    regions = dialect.regions(source, "SOLUTION")
    if any(inside for _, inside in regions):
        lines = [Line(line, None if inside else line) for line, inside in regions]
        answers.add_answer(draft, number, cell, lines)
    elif _flags(cell).get("solution"):
        answers.add_answer(draft, number, cell, [Line(line, None) for line, _ in regions])
    else:
        answers.add_given(draft, number, replace(cell, source=source))


def _tests(question: OldQuestion, source: str, dialect: Dialect) -> list[Test]:
    if dialect.split(source, "SOLUTION")[1]:
        raise GraderError("this test cell holds a solution. Move that to an answer cell.")
    lines = [
        # A hashed value was a secret, which a public check would give away.
        (line, inside or bool((auto := autotest.LINE.match(line)) and "HASHED" in auto[2]))
        for line, inside in dialect.regions(source, "HIDDEN TESTS")
        if line is not None
    ]

    def steps(texts: list[str]) -> list[Step]:
        return autotest.steps_with_autotests(answers.harmless("\n".join(texts)), dialect.templates)

    everything = steps([line for line, _ in lines])
    shown = [line for line, hidden in lines if not hidden]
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
    if everything and isinstance((last := everything[-1]).node, ast.Expr) and not last.is_open:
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
