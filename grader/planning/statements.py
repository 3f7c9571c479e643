"""A code cell as top-level statements, each with what it defines and needs."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import TYPE_CHECKING, cast

from grader.assignment import code
from grader.assignment.markers import PLACEHOLDER
from grader.planning import effects
from grader.planning.effects import Invocation
from grader.planning.lexing import code_tokens, key_of, line_keys, statement_starts
from grader.remembering import Remembered

if TYPE_CHECKING:
    from grader.planning.template import Slot

# A larger cell is never cut, and runs as typed. This keeps the work linear in its size.
_MOST_STATEMENTS, _MOST_LINES = 300, 2000

_FOREIGN_CELL = re.compile(rf"\s*%%(?!(?:{'|'.join(code.WRAPPING_MAGICS)})\b)")
_SEEMS_TO_BIND = re.compile(r"^(?:(?:def|class) +(\w+)|(\w+) *=(?!=))", re.MULTILINE)
_SEEMS_TO_CHANGE = re.compile(r"(?:^|: )[ \t]*+(\w++)(?=[.\[]| *[-+*/]?=(?!=))", re.MULTILINE)
_CHECK = re.compile(r'\bgrader \. check(?:_all)? \((?: (?:name = )?"([^"]*)")?')
_PLUMBING = re.compile(
    r"(?:(?:print|display) \( )?grader \. (?:check|check_all|export|load) \("
    r"|import (?:grader|otter|importlib \. metadata)$|grader = (?:otter \. )?Notebook \("
    r"|from otter import Notebook$|[%!] pip install (?:- \w+ )?otter - grader$"
    r"|(?:def )?_find_mlgrader \("
    r'|if not list \( importlib \. metadata \. distributions \( name = "mlgrader"'
)


class Kind(Enum):
    IMPORT = auto()
    DEFINITION = auto()
    ASSIGNMENT = auto()
    OTHER = auto()
    BROKEN = auto()
    PLUMBING = auto()  # of the setup and check cells, ours or Otter's


@dataclass(eq=False, slots=True)
class Statement:
    """Those from `statements_of` are shared, so only a copy is ever given a cell or a slot."""

    kind: Kind
    line: int = 0  # where `text` starts in its cell, from 0
    text: str = ""  # as typed, with the comments above it
    key: str = ""  # see `key_of`
    words: frozenset[str] = frozenset()
    lines: frozenset[str] = frozenset()  # see `line_keys`
    marked: bool = False  # still has the stub's placeholder comment
    binds: frozenset[str] = frozenset()
    changes: frozenset[str] = frozenset()  # what it alters in place
    holds: frozenset[str] = frozenset()  # the objects that the names it binds can alter
    needs: frozenset[str] = frozenset()  # names that it reads as it runs
    reads: frozenset[str] = frozenset()  # those, and what its functions read when called
    calls: tuple[Invocation, ...] = ()
    functions: tuple[tuple[str, frozenset[str]], ...] = ()  # see `effects.definitions`
    acts: bool = False  # it may do more than define a name or show a value
    size: int = 1  # in Python's own statements, where a cell is not cut up
    head: str = ""  # the function that it calls, the parameters it declares, or its syntax
    blank: bool = False  # a placeholder and nothing else, such as `x = ...` or `df = df`
    checks: tuple[str, ...] = ()  # the questions that it checks; an empty name for all
    cell: int | None = None  # the index of the student's cell; None for the assignment's code
    slot: "Slot | None" = None  # the cell of the stub that it is part of; None if added

    @property
    def touches(self) -> frozenset[str]:
        return self.binds | self.changes

    @property
    def defines(self) -> frozenset[str]:
        """What it binds, apart from the `_` that a cell's last value becomes."""
        return self.binds - {"_"}

    @property
    def question(self) -> str:
        return self.slot.question if self.slot else ""

    @property
    def answer(self) -> "Slot | None":
        """The answer cell that it is part of."""
        return self.slot if self.slot and self.slot.is_code_answer else None

    @property
    def is_given(self) -> bool:
        return self.slot is not None and self.slot.is_given_code

    @property
    def plain_values(self) -> frozenset[str]:
        """The names that it sets to a literal, or uses as loop variables."""
        if self.head == "For":
            return self.binds.intersection(self.key.partition(" in ")[0].split())
        return (
            self.binds if self.head == "literal" and self.kind is Kind.ASSIGNMENT else frozenset()
        )

    def replaces_by_its_result(self, functions: set[str]) -> bool:
        """As `slope = slope(xs)` does, after which nothing can call it."""
        called = {call.name for call in self.calls}
        return self.kind is Kind.ASSIGNMENT and bool(self.binds & called & functions)

    def resembles(self, other: "Statement") -> bool:
        shared = len(self.words & other.words)
        alike = shared >= 0.6 * (len(self.words) + len(other.words) - shared)
        return alike and (self.defines or self.head) == (other.defines or other.head)


@Remembered  # most cells are the same for the whole class
def statements_of(source: str) -> tuple[Statement, ...]:
    if not code_tokens(source):
        return ()
    lines = source.split("\n")
    first_line = next(line for line in lines if line.strip())
    if first_line[0] in " \t":  # IPython forgives a cell that is indented as a whole
        lines = textwrap.dedent(source).split("\n")
    if (
        len(lines) <= _MOST_LINES
        and not _FOREIGN_CELL.match(source)
        and not code.captured_as(source)
    ):
        spans = _spans(lines)
        if 0 < len(spans) <= _MOST_STATEMENTS:
            return tuple(_describe(*span) for span in _with_comments(spans, lines))
    return (_describe(0, source, code.parse(source)),)


def render(statements: Sequence[Statement]) -> str:
    """These statements of one cell, each on its own line, with blank lines for the rest."""
    parts: list[str] = []
    line = 0
    for statement in statements:
        gap = statement.line - line
        parts += ["; " if parts and gap <= 0 else "\n" * gap, statement.text]
        line = max(line, statement.line) + statement.text.count("\n")
    return "".join(parts)


@dataclass(frozen=True)
class _Span:
    first: int
    last: int
    node: ast.AST | None
    columns: tuple[int, int] | None = None  # in bytes


def _spans(lines: list[str]) -> list[_Span]:
    source = "\n".join(lines)
    if tree := code.parse_python(source):
        return [_span(node, 0) for node in tree.body]
    spans = []
    starts = sorted({0, *statement_starts(source), len(lines)})
    for start, end in pairwise(starts) if len(starts) <= _MOST_STATEMENTS else ():
        chunk = "\n".join(lines[start:end])
        if tree := code.parse_python(chunk):
            spans += [_span(node, start) for node in tree.body]
        elif (tree := code.parse(chunk)) is None or tree.body:
            while end - 1 > start and lines[end - 1][:1] in ("", "#"):
                end -= 1
            spans.append(_Span(start, end - 1, tree))
    return spans


def _span(node: ast.stmt, offset: int) -> _Span:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    last = node.end_lineno or first
    columns = (node.col_offset, node.end_col_offset or 0)
    return _Span(offset + first - 1, offset + last - 1, node, columns)


def _with_comments(
    spans: list[_Span], lines: list[str]
) -> Iterator[tuple[int, str, ast.AST | None]]:
    """Shares out every line of the cell: comments go with the statement below them."""
    start, start_column = 0, 0
    for span, following in zip(spans, [*spans[1:], None], strict=True):
        end = span.last if following else len(lines) - 1
        while following and end + 1 < following.first and lines[end + 1][:1] in (" ", "\t"):
            end += 1
        own = [line.encode() for line in lines[start : end + 1]]
        shares_line = following is not None and following.first == span.last
        if shares_line and span.columns:
            own[-1] = own[-1][: span.columns[1]]
        own[0] = own[0][start_column:]
        yield start, b"\n".join(own).decode(errors="replace"), span.node
        start = end if shares_line else end + 1
        start_column = (
            following.columns[0] if shares_line and following and following.columns else 0
        )


def _describe(line: int, text: str, node: ast.AST | None) -> Statement:
    tokens = code_tokens(text)
    key = key_of(tokens)
    words = frozenset(token for token in tokens if token.isidentifier())
    marked = bool(PLACEHOLDER.search(text))
    statement = Statement(Kind.BROKEN, line, text, key, words, line_keys(text), marked)
    if node is None:
        statement.binds = frozenset(a or b for a, b in _SEEMS_TO_BIND.findall(text))
        statement.changes = frozenset(_SEEMS_TO_CHANGE.findall(text))
        statement.acts = "(" in key
        return statement
    if isinstance(node, ast.Module) and len(node.body) == 1:
        node = node.body[0]
    statement.kind = _kind(node)
    if statement.kind is not Kind.DEFINITION:
        statement.checks = tuple(_CHECK.findall(key))
    if not isinstance(node, ast.Module) and _PLUMBING.match(key):
        statement.kind = Kind.PLUMBING
        return statement
    body = node.body if isinstance(node, ast.Module) else [cast(ast.stmt, node)]
    statement.size = len(body)
    statement.calls = tuple(effects.invocations(node))
    called = {call.name for call in statement.calls}
    outside = effects.outside_reads(node, called)
    statement.binds = frozenset(code.binds(node) | code.captured_as(text))
    statement.changes = frozenset(effects.changes(node, text))
    statement.holds = frozenset(effects.weights_taken(node))
    if isinstance(node, ast.For | ast.While | ast.With):  # such as `for p in model.parameters()`
        statement.changes |= statement.holds
    elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Name):
        statement.holds = frozenset([node.value.id])
    statement.reads = frozenset(code.reads(node) | outside)
    runs_now = statement.kind is not Kind.DEFINITION
    statement.needs = frozenset(code.needs(body) | (outside if runs_now else set()))
    statement.functions = tuple(pair for part in body for pair in effects.definitions(part))
    statement.acts = runs_now and (effects.acts(node, called) or bool(statement.changes))
    statement.head = _head(node)
    target, _, value = key.partition(" = ")
    statement.blank = _is_blank(node) or (statement.kind is Kind.ASSIGNMENT and target == value)
    return statement


def _kind(node: ast.AST) -> Kind:
    match node:
        case ast.Import() | ast.ImportFrom():
            return Kind.IMPORT
        case ast.Assign(value=ast.Lambda()):
            return Kind.DEFINITION
        case ast.Assign() | ast.AnnAssign():
            return Kind.ASSIGNMENT
    return Kind.DEFINITION if isinstance(node, code.DEFINITIONS) else Kind.OTHER


def _head(node: ast.AST) -> str:
    match node:
        case (
            ast.FunctionDef(args=declared)
            | ast.AsyncFunctionDef(args=declared)
            | ast.Assign(value=ast.Lambda(args=declared))
        ):
            return f"({','.join(arg.arg for arg in (*declared.posonlyargs, *declared.args))})"
        case ast.Assign(value=value) | ast.Expr(value=value):
            match value:
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                    return name
                case ast.Constant() | ast.List() | ast.Tuple() | ast.UnaryOp():
                    return "literal"
            return type(value).__name__
    return type(node).__name__


def _is_blank(node: ast.AST) -> bool:
    match node:
        case ast.FunctionDef(body=body) | ast.AsyncFunctionDef(body=body):
            docstring = ast.get_docstring(node) is not None
            return all(_is_blank(part) for part in body[docstring:])
        case ast.Expr(value=value) | ast.Assign(value=value) | ast.Return(value=value):
            items = value.elts if isinstance(value, ast.Tuple) and value.elts else [value]
            return all(isinstance(item, ast.Constant) and item.value is ... for item in items)
        case ast.Raise(exc=ast.Name(id=name) | ast.Call(func=ast.Name(id=name))):
            return name == "NotImplementedError"
    return isinstance(node, ast.Pass)
