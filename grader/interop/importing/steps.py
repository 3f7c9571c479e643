"""Cuts a test's code into steps."""

import ast
import re
from collections.abc import Iterable, Iterator

from grader.assignment import code
from grader.interop.importing.model import Step
from grader.planning.statements import Kind, statements_of

_NOSE_IMPORT = re.compile(r"^from nose\.tools import (?:\(([\w\s,]+)\)|([\w ,]+))$", re.MULTILINE)
_NOSE_NAMES = {"ok_": "assertTrue", "eq_": "assertEqual", "assert_equals": "assertEqual"}
_ASSIGNMENTS = ast.Assign | ast.AugAssign | ast.AnnAssign
_UNITTEST = '__import__("unittest").TestCase()'


def steps_of(source: str) -> list[Step]:
    source = without_nose(code.WRAPPING_MAGIC.sub(r"\1", source))
    code.valid(source)
    return [
        step
        for statement in statements_of(source)
        if statement.kind is not Kind.PLUMBING
        for node in code.body(statement.text)
        for step in _steps(node, statement.text.strip("\n"))
    ]


def without_nose(source: str) -> str:
    """nose no longer installs, and its assertions were unittest's under other names."""

    def from_unittest(imported: re.Match[str]) -> str:
        lines = []
        for name, *alias in filter(None, map(str.split, (imported[1] or imported[2]).split(","))):
            method = _NOSE_NAMES.get(name) or re.sub("_(.)", lambda m: m[1].upper(), name)
            if not method.startswith("assert"):
                return imported[0]
            lines.append(f"{[name, *alias][-1]} = {_UNITTEST}.{method}")
        return "\n".join(lines)

    return _NOSE_IMPORT.sub(from_unittest, source)


def is_import(node: ast.stmt) -> bool:
    """The lines that `without_nose` writes count too."""
    match node:
        case ast.Assign(value=ast.Attribute(value=owner)):
            return ast.unparse(owner) == _UNITTEST.replace('"', "'")
    return isinstance(node, ast.Import | ast.ImportFrom)


def is_remark(step: Step) -> bool:
    """A docstring, or a line such as `print("Success!")`."""
    match step.node:
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=args)):
            return all(isinstance(argument, ast.Constant) for argument in args)
        case ast.Expr(value=ast.Constant(value=str())) | ast.Pass():
            return True
    return False


def is_assert(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Call() as call):
            return code.called(call).startswith("assert") or code.called(call) in _NOSE_NAMES
    return isinstance(node, ast.Assert)


def can_fail(step: Step) -> bool:
    return any(is_assert(n) or isinstance(n, ast.Raise) for n in code.same_scope(step.node))


def _steps(node: ast.stmt, text: str) -> Iterator[Step]:
    """`assert a and b` is two steps, since each may be a comparison."""
    match node:
        case ast.Assert(test=ast.BoolOp(op=ast.And(), values=conditions), msg=message):
            for condition in conditions:
                yield from steps_of(ast.unparse(ast.Assert(condition, message)))
            return
        case ast.ImportFrom(module="__future__") | ast.Global():
            return
        case ast.ImportFrom(names=[ast.alias(name="*")]):  # not allowed inside a `def`
            text = f"exec({ast.unparse(node)!r}, globals())"
        case _ if len(code.body(text)) > 1:
            text = ast.unparse(node)
    yield Step(text)


def borrowed(steps: Iterable[Step]) -> set[str]:
    """The names that these steps, or their functions, read before they bind them."""
    read: set[str] = set()
    bound: set[str] = set()
    for node in (step.node for step in steps):
        # A loop or a block reads the names that it makes, too.
        assignments = (n for n in code.same_scope(node) if isinstance(n, _ASSIGNMENTS))
        updated = {name for n in assignments for name in code.binds(n) & code.reads(n)}
        read |= code.reads(node) - bound - (code.binds(node) - updated)
        bound |= code.binds(node)
    return read
