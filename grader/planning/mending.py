"""Mends a module, or a cell that several questions share, so that one fault costs one answer."""

import ast
import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import pairwise

from grader.assignment import code
from grader.assignment.definitions import Definition, definitions, with_definition
from grader.assignment.magics import without_magics
from grader.assignment.model import Module
from grader.planning.dependencies import Dependencies
from grader.planning.lexing import lines_in_strings
from grader.planning.statements import Kind, Statement, statements_of
from grader.remembering import Remembered

_HEADER = re.compile(r"([ \t]*)(?:(?:async )?def[ \t]+(\w+)|class\b|@\w)")
_GUARD = 'with __import__("contextlib").suppress(Exception, SystemExit): '
_MOST_STRAY_LINES = 50


@Remembered
def compilable(source: str) -> str:
    """Line for line. A function with a syntax error raises it when called, and stray lines go."""
    if not code.compile_error(source):
        return source
    lines = _with_sound_headers(source.split("\n"))
    for first, end in list(_functions(lines)):
        lines[first:end] = _raising(lines[first:end], first)
    for _ in range(_MOST_STRAY_LINES):
        if (at := _first_fault(lines)) == len(lines):
            return "\n".join(lines)
        lines[at] = ""
    return source


def _with_sound_headers(lines: list[str]) -> list[str]:
    """A `def` out of line, or a `class` with no colon, would take all below it along."""
    indents = {header[1] for header in map(_HEADER.match, lines) if header}
    for _ in range(_MOST_STRAY_LINES):
        at = _first_fault(lines)
        if at == len(lines) or not (header := _HEADER.match(lines[at])):
            break
        nearest = sorted(indents, key=lambda indent: (abs(len(indent) - len(header[1])), indent))
        guesses = [indent + lines[at].lstrip() for indent in nearest[1:2]]
        guesses += [] if header[2] else [f"{lines[at]}:"]
        tried = ([*lines[:at], guess, *lines[at + 1 :]] for guess in guesses)
        if not (better := next((each for each in tried if _first_fault(each) > at + 1), None)):
            break
        lines = better
    return lines


def _first_fault(lines: list[str]) -> int:
    error = code.compile_error("\n".join(lines))
    return min(error.lineno or 1, len(lines)) - 1 if error else len(lines)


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


def _raising(lines: list[str], first: int) -> list[str]:
    """This function or, if it has a syntax error, one that raises that error on the same line."""
    header = _HEADER.match(lines[0])
    assert header
    indent, name = header[1], header[2]
    opening = "if 1:" if indent else ""  # so that a method compiles outside its class
    error = code.compile_error("\n".join([opening, *lines]))
    if error is None:
        return lines
    outside = (
        number
        for number, line in enumerate(lines[1:], 1)
        if line.strip()[:1] not in "#)" and len(line) - len(line.lstrip()) <= len(indent)
    )
    end, at = next(outside, len(lines)), max(0, (error.lineno or 0) - 2)
    if at >= end and not code.compile_error("\n".join([opening, *lines[:end]])):
        return lines  # the fault lies below the function
    body = [f"{indent}def {name}(*args, **kwargs):", *[""] * (end - 1)]
    message = re.sub(r"(?<=line )\d+", lambda number: str(int(number[0]) + first - 1), error.msg)
    body[min(at, end - 1)] += f"{indent} raise SyntaxError({message!r})"
    return [*body, *lines[end:]]


def mended(module: Module, source: str, raised: bool, as_given: bool) -> tuple[str, list[str]]:
    """Also says what was done. `raised`: the first run had errors. `as_given` undoes edits."""
    repairs, path = [], module.id
    python = source if code.parse_python(source) else without_magics(source)
    if (sound := compilable(python)) != source:
        repairs.append(f"a syntax error in `{path}` did not stop the code around it")
    if code.compile_error(source := sound):
        return source, []
    typed = definitions(source)
    for name, given in definitions(module.stub).items():
        theirs = definitions(source).get(name)
        is_edited = theirs and theirs.code != given.code and name in module.given
        if theirs is None or (as_given and is_edited):
            source = with_definition(source, name, given)
            what = "ran as it was given" if theirs else "was put back"
            repairs.append(f"`{name}` in `{path}` {what}")
        if name not in typed and name not in module.given:
            source = with_definition(source, name, _absent(given, f"{path} has no {name}"))
    if raised and (loadable := _loadable(module, source)) != source:
        source = loadable
        repairs.append(f"top-level code in `{path}` did not stop it from loading")
    return source, repairs


def _absent(blank: Definition, message: str) -> Definition:
    """The stub's own placeholder would have the student look for a line that they do not have."""
    node = copy(blank.node)
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        node.body = code.body(f"raise LookupError({message!r})")
    return replace(blank, node=node)


def _loadable(module: Module, source: str) -> str:
    """Line for line. What the student added outside any function may fail, or is left out."""
    statements, lines = statements_of(source), source.split("\n")
    given = {statement.key for statement in statements_of(module.stub)}
    names = code.binds(code.parse(module.stub))
    added = [
        s
        for s in statements
        if s.kind is not Kind.DEFINITION and s.key not in given and s.binds.isdisjoint(names)
        if not s.key.startswith(("if __name__ ==", "from __future__"))
    ]
    spare = set(_try_outs(statements, added, code.binds(code.parse(module.solution))))
    for statement in added:
        first, end = statement.line, statement.line + statement.text.count("\n") + 1
        body = code.body(statement.text)
        if len(body) != 1 or "\n".join(lines[first:end]).strip() != statement.text.strip():
            continue  # it shares a line
        if statement in spare:
            lines[first:end] = [""] * (end - first)
        elif isinstance(node := body[0], ast.Import | ast.ImportFrom):  # each name fails alone
            apart = (type(node)(**{**vars(node), "names": [alias]}) for alias in node.names)
            guarded = "\n".join(_GUARD + ast.unparse(each) for each in apart)
            lines[first:end] = [f"exec({guarded!r})", *[""] * (end - first - 1)]
        elif statement.needs and not hasattr(node, "body"):
            lines[first + node.lineno - 1] = _GUARD + lines[first + node.lineno - 1]
    return "\n".join(lines)


def _try_outs(
    statements: Sequence[Statement], added: Sequence[Statement], answers: set[str]
) -> Iterator[Statement]:
    """Blocks, and uses of the module's own functions, that nothing needs. They may run for long."""
    links, kept = Dependencies(statements), {*statements} - {*added}
    needed = answers.union(*(statement.reads for statement in kept))
    # `np.savetxt(...)` changes nothing that a later use of `np` needs.
    imported = {
        name for s in statements if s.key.startswith(("import ", "from ")) for name in s.binds
    }
    own = {name for s in statements if s.kind is Kind.DEFINITION for name in s.binds}
    for statement in reversed(added):
        is_block = any(hasattr(node, "body") for node in code.body(statement.text))
        if needed & (links.touches(statement) - imported):
            needed |= statement.reads
        elif is_block or statement.needs & own:
            yield statement
