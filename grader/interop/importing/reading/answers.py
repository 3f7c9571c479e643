"""Writes the old tools' given and answer cells with our markers."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from grader.assignment import code, markers
from grader.assignment.notebook_file import FileCell
from grader.errors import GraderError
from grader.interop.importing.model import Draft, OldCell, OldQuestion
from grader.interop.importing.steps import without_nose
from grader.planning.old_stubs import OLD_PROMPT

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
_OUR_MARKER = re.compile(
    r"(?i:\b(?:BEGIN|END)[ _\t]*(?=SOLUTION))|\b(?:BEGIN|END)[ _]*(?=HIDDEN TESTS|MARK SCHEME)"
)
_LINE_MARKER = re.compile(r"(#[ \t]*)SOLUTION\b")


@dataclass(frozen=True)
class OldLine:
    """A line of a cell, which the reference has, or the old stub, or both."""

    solution: str | None
    stub: str | None
    inline: bool = False  # it ended in `# SOLUTION`
    enclosed: bool = False  # it goes inside a solution block, even if the old stub showed it

    @classmethod
    def given(cls, text: str) -> "OldLine":
        return cls(text, text)

    @property
    def is_given(self) -> bool:
        return self.solution is not None and self.solution == self.stub and not self.enclosed


EMPTY_REGION = OldLine(None, None)  # makes a solution block, even one with nothing in it


def add_given(draft: Draft, number: int, cell: FileCell) -> None:
    source = harmless(cell.source)
    if cell.kind == "code" and code.parse(source) is None:
        draft.note(number, "this cell is not valid Python, so it is now shown as text.")
        cell, source = replace(cell, kind="markdown"), f"```python\n{source}\n```"
    if source.strip():
        source = without_nose(source) if cell.kind == "code" else source
        draft.items.append(OldCell(number, replace(cell, source=source)))


def add_answer(draft: Draft, number: int, cell: FileCell, lines: Sequence[OldLine]) -> OldCell:
    source = marked(lines, cell.kind)
    markers.stub_of(source, cell.kind)  # so that a refusal names this cell
    draft.items.append(answer := OldCell(number, replace(cell, source=source), is_answer=True))
    return answer


def marked(lines: Sequence[OldLine], kind: str) -> str:
    """The text with our markers around its solutions."""
    lines = [
        replace(
            line,
            solution=line.solution and harmless(line.solution),
            stub=line.stub and harmless(line.stub),
        )
        for line in lines
    ]
    return _code_answer(lines) if kind == "code" else _marked(lines, is_code=False)


def own_last_answers(draft: Draft) -> None:
    """Every answer needs a question, even one that the old tool never scored."""
    for item in reversed(draft.items):
        if isinstance(item, OldQuestion):
            return
        if item.is_answer:
            question = OldQuestion(item.cell, "ungraded", 0, manual=True)
            draft.items.insert(draft.items.index(item) + 1, question)
            draft.note(item.cell, "nothing scores this answer. It is now a question worth 0.")
            return


def harmless(text: str) -> str:
    """Rewords what was plain text to the old tool but is a marker here, as `# end solution` is."""
    text = _OUR_MARKER.sub(lambda marker: f"{marker[0].strip(' _').capitalize()} of ", text)
    return _LINE_MARKER.sub(r"\1Solution", text)


def _code_answer(lines: Sequence[OldLine]) -> str:
    """Cuts as little as leaves valid Python: the lines, their statements, or the whole cell."""
    solution = "\n".join(line.solution for line in lines if line.solution is not None)
    code.valid(solution)
    for attempt in (lines, _widened(lines, solution)):
        with suppress(GraderError):
            source = _marked(attempt)
            if markers.stub_of(source, "code") != source:
                return source
    return _marked([_in_region(line) for line in lines])


def _widened(lines: Sequence[OldLine], solution: str) -> list[OldLine]:
    """Our markers go around whole statements, and the old ones could cut through them."""
    places = [n for n, line in enumerate(lines) if line.solution is not None]
    tree = code.parse(solution) or ast.Module([], [])
    widened = list(lines)
    for number, place in enumerate(places, 1):
        inner = markers.statement_at(tree, number)
        if inner and not lines[place].is_given and (lines[place].solution or "").strip():
            first, last = places[inner.lineno - 1], places[(inner.end_lineno or 0) - 1]
            if first < last:
                widened[first : last + 1] = map(_in_region, lines[first : last + 1])
    return widened


def _in_region(line: OldLine) -> OldLine:
    return OldLine(line.solution, line.stub, enclosed=True)


def _marked(lines: Sequence[OldLine], is_code: bool = True) -> str:
    written: list[str] = []
    for stays, run in groupby(lines, lambda line: line.is_given or line.inline):
        if stays:
            written += (f"{line.solution}{'  # SOLUTION' * line.inline}" for line in run)
            continue
        region = list(run)
        body = [line.solution for line in region if line.solution is not None]
        shown = [line.stub for line in region if line.stub and line.stub.strip()]
        first = next((text for text in (*body, *shown) if text.strip()), "") if is_code else ""
        indent = first.removesuffix(first.lstrip())
        if is_code and any(text.strip() != "..." for text in shown):  # Otter's own prompt
            written += (f"{indent}{OLD_PROMPT} {text.removeprefix(indent)}" for text in shown)
        written += [indent + BEGIN, *body, indent + END]
    return "\n".join(written)
