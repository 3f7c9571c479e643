"""Mends a module, or a cell that several questions share, so that one fault costs one answer."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from grader.assignment import code
from grader.assignment.definitions import definitions, with_definition
from grader.assignment.model import Module
from grader.planning.dependencies import Dependencies
from grader.planning.lexing import lines_in_strings
from grader.planning.statements import Kind, Statement, statements_of
from grader.remembering import Remembered

_HEADER = re.compile(r"([ \t]*)(?:(?:async )?def[ \t]+(\w+)|class\b|@\w)")
_MOST_STRAY_LINES = 50


@Remembered
def compilable(source: str) -> str:
    """Line for line. A function with a syntax error raises it when called, and stray lines go."""
    if not code.compile_error(source):
        return source
    lines = source.split("\n")
    for first, end in list(_functions(lines)):
        lines[first:end] = _raising(lines[first:end])
    for _ in range(_MOST_STRAY_LINES):
        if not (error := code.compile_error("\n".join(lines))):
            return "\n".join(lines)
        lines[min(error.lineno or 1, len(lines)) - 1] = ""
    return source


def _functions(lines: list[str]) -> Iterator[tuple[int, int]]:
    """From each function or method to the next header that is not inside it."""
    quoted = lines_in_strings("\n".join(lines))
    starts: list[tuple[int, bool]] = []
    depth = None  # of the function that this line is in
    for number, line in enumerate(lines):
        header = _HEADER.match(line) if number not in quoted else None
        if header and (depth is None or len(header[1]) <= depth):
            depth = len(header[1]) if header[2] else None
            starts.append((number, bool(header[2])))
    for (first, is_function), (end, _) in pairwise([*starts, (len(lines), False)]):
        if is_function:
            yield first, end


def _raising(lines: list[str]) -> list[str]:
    header = _HEADER.match(lines[0])
    assert header
    indent, name = header[1], header[2]
    error = code.compile_error("\n".join(["if 1:" * bool(indent), *lines]))
    if error is None:
        return lines
    outside = (
        number
        for number, line in enumerate(lines[1:], 1)
        if line.strip()[:1] not in "#)" and len(line) - len(line.lstrip()) <= len(indent)
    )
    end, at = next(outside, len(lines)), max(0, (error.lineno or 0) - 2)
    if at >= end and not code.compile_error("\n".join(["if 1:" * bool(indent), *lines[:end]])):
        return lines  # the fault lies below the function
    body = [f"{indent}def {name}(*args, **kwargs):", *[""] * (end - 1)]
    body[min(at, end - 1)] += f"{indent} raise SyntaxError({error.msg!r})"
    return [*body, *lines[end:]]


def mended(
    module: Module, source: str, missing: Collection[str], as_given: bool
) -> tuple[str, list[str]]:
    """Also says what was done. `missing` failed to import; `as_given` restores given code."""
    repairs, path = [], module.id
    if (sound := compilable(source)) != source:
        repairs.append(f"a syntax error in `{path}` did not stop the code around it")
    if code.compile_error(source := sound):
        return source, []
    if spare := _spare(module, source, missing):
        lines = source.split("\n")
        for statement in spare:
            count = statement.text.count("\n") + 1
            lines[statement.line : statement.line + count] = [""] * count
        source = "\n".join(lines)
        repairs.append(f"code in `{path}` that no answer needs was left out")
    for name, given in definitions(module.stub).items():
        theirs = definitions(source).get(name)
        is_edited = theirs and theirs.code != given.code and name in module.given
        if theirs is None or (as_given and is_edited):
            source = with_definition(source, name, given)
            what = "ran as it was given" if theirs else "was put back"
            repairs.append(f"`{name}` in `{path}` {what}")
    return source, repairs


def _spare(module: Module, source: str, missing: Collection[str]) -> list[Statement]:
    """Try-outs that run whenever the module is imported, and unused imports that fail."""
    statements, stub = statements_of(source), statements_of(module.stub)
    keys, names = {s.key for s in stub}, {name for s in stub for name in s.binds}
    names.update(*(s.binds for s in statements if s.kind is Kind.DEFINITION))
    use = Statement(Kind.PLUMBING, needs=frozenset(names))  # functions read when they are called
    roots = {s for s in statements if s.kind is Kind.DEFINITION or s.key in keys}
    needed = set(Dependencies([*statements, use]).behind({*roots, use}))
    return [
        s
        for s in statements
        if s not in needed and not s.key.startswith("if __name__ ==")
        if (not s.words.isdisjoint(missing) if s.kind is Kind.IMPORT else s.calls or s.needs)
    ]
