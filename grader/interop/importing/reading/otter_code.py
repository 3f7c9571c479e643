"""Otter's comments inside a code cell, and its own calls there."""

import ast
import re

from grader.assignment import code
from grader.errors import GraderError
from grader.interop.importing.reading.answers import EMPTY_REGION, OldLine
from grader.planning.statements import Kind, statements_of

SEEDING = """\
# The same random numbers for everyone
import random
import numpy

random.seed({0})
numpy.random.seed({0})"""

_IGNORED = re.compile(
    r"^[ \t]*#[ \t]*(?i:BEGIN[ \t]*IGNORE)(?s:.*?)# END IGNORE[ \t]*$\n?|^.*# IGNORE[ \t]*$\n?",
    re.MULTILINE,
)
_SEED = re.compile(r"^[ \t]*+(.*\S|)[ \t]*# SEED[ \t]*$\n?", re.MULTILINE)
_BEGIN = re.compile(r"([ \t]*)#+ ?BEGIN SOLUTION( NO PROMPT)?")
_INLINE = re.compile(r"(.*?)[ \t]*# ?SOLUTION( NO PROMPT)?(?=\W|$)")
_ASSIGNMENT = re.compile(r"[ \t]*(?:[\w.]+(?:\[.*\])*(?:, *)?)+ *=(?!=)")
_PRECISION = re.compile(r"set_printoptions\([^)]*?precision *= *(\d+)")


def without_ignored(source: str) -> str:
    return _IGNORED.sub("", source)


def without_seeds(source: str) -> tuple[str, list[str]]:
    """Also gives the `# SEED` lines, which students never had."""
    return _SEED.sub("", source), _SEED.findall(source)


def without_otter(source: str) -> tuple[str, list[str]]:
    """Also gives the statements left out that did more than set Otter up and run its checks."""
    lines: list[str | None] = list(source.split("\n"))
    lost = []
    for statement in statements_of(source):
        own = statement.text.split("\n")
        needs_otter = bool(statement.reads & {"otter", "grader"}) and statement.kind is Kind.OTHER
        if statement.kind is Kind.PLUMBING or needs_otter:
            first = next(n for n, line in enumerate(own) if line.strip()[:1] not in ("", "#"))
            lost += [own[first].strip()] * needs_otter
            marked = "SOLUTION" in statement.text or "PROMPT" in statement.text
            start, end = (first, first + 1) if marked else (0, len(own))
            lines[statement.line + start : statement.line + end] = [None] * (end - start)
    return "\n".join(line for line in lines if line is not None).strip("\n"), lost


def lines_of(source: str) -> list[OldLine]:
    lines: list[OldLine] = []
    inside = ""
    for text in source.split("\n"):
        edge = re.search(r"# (BEGIN|END) PROMPT\s*$|# ?(END) SOLUTION\s*$", text)
        if begin := _BEGIN.match(text):
            lines.append(EMPTY_REGION if begin[2] else OldLine(None, f"{begin[1]}..."))
            inside = "SOLUTION"
        elif edge and edge[2] and not inside:
            raise GraderError("`# END SOLUTION` has no `# BEGIN SOLUTION` above it. Add that.")
        elif edge:
            # A prompt that is not quoted runs in the reference too.
            inside = "PROMPT" if edge[1] == "BEGIN" and text.lstrip()[0] in "'\"" else ""
        elif inside:
            lines.append(OldLine(text, None) if inside == "SOLUTION" else OldLine(None, text))
        elif inline := _INLINE.match(text):
            lines.append(OldLine(inline[1], None) if inline[2] else _blanked(inline[1]))
        else:
            lines.append(OldLine.given(text))
    if inside:
        raise GraderError(f"`# BEGIN {inside}` is never closed. Add `# END {inside}`.")
    return lines


def _blanked(text: str) -> OldLine:
    target = _ASSIGNMENT.match(text)
    stub = f"{target[0]} ..." if target else f"{text.removesuffix(text.lstrip())}..."
    return OldLine(text, stub, inline=bool(text.strip()))


def has_blank(source: str) -> bool:
    """Whether the cell has a `...` to fill in."""
    nodes = ast.walk(code.parse(source) or ast.Pass())
    values = (node.value for node in nodes if isinstance(node, ast.Assign | ast.Return))
    return any(isinstance(value, ast.Constant) and value.value is ... for value in values)


def printed_decimals(notebook_text: str) -> int:
    """How many decimals of an array a saved output shows."""
    return min(map(int, _PRECISION.findall(notebook_text)), default=8)
