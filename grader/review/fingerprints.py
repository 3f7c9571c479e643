"""Code reduced to what survives renaming, reformatting and new comments."""

import ast
import builtins
from collections.abc import Iterator, Set
from typing import NamedTuple

from grader.assignment.code import parse

RUN = 8  # tokens in one fingerprint: about half a line of NumPy

_BUILTINS = frozenset(vars(builtins))
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_NOISE = (ast.Import, ast.ImportFrom, ast.Pass)


class Token(NamedTuple):
    text: str
    is_variable: bool
    line: int


Shape = tuple[str | int, ...]


def statements(source: str) -> list[list[Token]]:
    """Each statement without the block under it. A cell with a syntax error has none."""
    tree = parse(source)
    found = [
        node
        for node in (ast.walk(tree) if tree else ())
        if isinstance(node, ast.stmt) and not isinstance(node, _NOISE)
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
    ]
    return [list(_tokens(node)) for node in sorted(found, key=lambda n: (n.lineno, n.col_offset))]


def shape(tokens: list[Token]) -> Shape:
    """Variables are numbered as they appear, so `a * a` is `b * b`, but is not `a * b`."""
    numbers: dict[str, int] = {}
    return tuple(
        numbers.setdefault(text, len(numbers)) if is_variable else text
        for text, is_variable, _ in tokens
    )


def fingerprints(source: str, given: Set[Shape]) -> Iterator[tuple[int, set[int]]]:
    """Each run of tokens outside the given statements, with the lines that it lies on."""
    own = (statement for statement in statements(source) if shape(statement) not in given)
    tokens = [token for statement in own for token in statement]
    for start in range(len(tokens) - RUN + 1):
        run = tokens[start : start + RUN]
        yield hash(shape(run)), {token.line for token in run}


def _tokens(statement: ast.stmt) -> Iterator[Token]:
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
