"""Code reduced to what survives renaming, reformatting and new comments."""

import ast
import builtins
from collections.abc import Iterator, Set
from itertools import groupby
from typing import NamedTuple

from grader.assignment.code import body

RUN = 8  # tokens in one fingerprint: about half a line of NumPy

_BUILTINS = frozenset(vars(builtins))
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_NOISE = (ast.Import, ast.ImportFrom, ast.Pass)


class Token(NamedTuple):
    text: str
    is_variable: bool
    line: int


Shape = tuple[str | int, ...]


def statement_shapes(source: str) -> set[Shape]:
    return {_shape(statement) for passage in _passages(source) for statement in passage}


def fingerprints(source: str, given: Set[Shape]) -> Iterator[tuple[int, set[int]]]:
    """Each run of tokens outside the given statements, with the lines that it lies on."""
    for passage in _passages(source):
        tokens = [token for part in passage if _shape(part) not in given for token in part]
        for start in range(len(tokens) - RUN + 1):
            run = tokens[start : start + RUN]
            yield hash(_shape(run)), {token.line for token in run}


def _passages(source: str) -> Iterator[list[list[Token]]]:
    """The statements of each function, and of each stretch between. None on a syntax error."""
    functions = ast.FunctionDef | ast.AsyncFunctionDef
    for _, nodes in groupby(body(source), lambda node: isinstance(node, functions) and node):
        found = [
            part
            for node in nodes
            for part in ast.walk(node)
            if isinstance(part, ast.stmt) and not isinstance(part, _NOISE)
            if not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
        ]
        found.sort(key=lambda part: (part.lineno, part.col_offset))
        yield [list(_tokens(part)) for part in found]


def _shape(tokens: list[Token]) -> Shape:
    """Variables are numbered as they appear, so `a * a` is `b * b`, but is not `a * b`."""
    numbers: dict[str, int] = {}
    return tuple(
        numbers.setdefault(text, len(numbers)) if is_variable else text
        for text, is_variable, _ in tokens
    )


def _tokens(statement: ast.stmt) -> Iterator[Token]:
    """Without those of any block under the statement."""
    pending: list[tuple[ast.AST, int]] = [(statement, statement.lineno)]
    while pending:
        node, line = pending.pop()
        line = getattr(node, "lineno", line)
        match node:
            case ast.Name(id=name) | ast.arg(arg=name):
                yield Token(name, isinstance(node, ast.arg) or name not in _BUILTINS, line)
                continue
            case ast.Constant(value=str() | bytes()) | ast.JoinedStr():
                yield Token("text", False, line)
                continue
            case ast.Constant(value=value):
                yield Token(f"={hash(value)}", False, line)
            case ast.Attribute(attr=name) | ast.keyword(arg=str(name)):
                yield Token(f".{name}", False, line)
            case ast.expr_context() | ast.BinOp() | ast.UnaryOp() | ast.Compare():
                pass  # the operator says it all
            case _:
                yield Token(type(node).__name__, False, line)
        parts = [
            part
            for field, value in ast.iter_fields(node)
            if field != "returns" and not (node is statement and field in _BLOCKS)
            for part in (value if isinstance(value, list) else [value])
            if isinstance(part, ast.AST)
        ]
        pending.extend((part, line) for part in reversed(parts))
