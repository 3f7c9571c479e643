"""Recognises the ways in which a test compares two values."""

import ast
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from grader.assignment.options import constant
from grader.errors import GraderError
from grader.interop.importing.model import Closeness, Comparison
from grader.interop.importing.steps import is_import

_Sides = tuple[ast.expr, ast.expr, Closeness | None]
_EQUAL = {"assertEqual", "assertEquals", "assertListEqual", "assertTupleEqual", "assertDictEqual"}
_SAME_CELLS = Closeness("np.all(np.equal({got}, {want}))", 0, 0)
_LITERAL_NAMES = {"np", "numpy", "math", "float", "int", "set", "list", "range", "pd", "complex"}


def aliases_in(trees: Iterable[ast.AST]) -> dict[str, str]:
    """The full name of whatever is imported, such as `numpy` for `np`."""
    aliases: dict[str, str] = {}
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.Import(names=names):
                aliases |= {alias.asname: alias.name for alias in names if alias.asname}
            case ast.ImportFrom(module=str(module), names=names):
                aliases |= {a.asname or a.name: f"{module}.{a.name}" for a in names}
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Attribute(attr=method)):
                aliases |= {name: f"unittest.{method}"} if is_import(node) else {}
    return aliases


def is_literal(node: ast.AST) -> bool:
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return names <= _LITERAL_NAMES and not any(getattr(p, "attr", "") == "random" for p in parts)


class Recogniser:
    def __init__(self, aliases: Mapping[str, str], constants: dict[str, Any]) -> None:
        """`constants` has the numbers that a tolerance may name."""
        self._aliases, self._constants = aliases, constants

    def comparison(
        self, node: ast.stmt, is_students: Callable[[ast.expr], bool]
    ) -> Comparison | None:
        """Only if just one side depends on the student: the other is then the reference's."""
        if isinstance(node, ast.For):
            return self._in_loop(node, is_students)
        try:
            sides = self._statement(node)
        except GraderError:  # a tolerance that is only known when it runs
            return None
        if not sides or is_students(sides[0]) == is_students(sides[1]):
            return None
        got, want, closeness = sides
        if is_students(want):
            got, want = want, got
            if closeness:
                swapped = closeness.condition.format(got="{want}", want="{got}")
                closeness = replace(closeness, condition=swapped)
        return Comparison(ast.unparse(got), ast.unparse(want), closeness)

    def _in_loop(self, loop: ast.For, is_students: Callable[[ast.expr], bool]) -> Comparison | None:
        """A table of cases, each compared with `==`."""
        if len(loop.body) > 1 or loop.orelse or is_students(loop.iter):
            return None
        each = self.comparison(loop.body[0], is_students)
        if not each or each.closeness:
            return None
        cases = f"for {ast.unparse(loop.target)} in {ast.unparse(loop.iter)}"
        return Comparison(f"[{each.got} {cases}]", f"[{each.want} {cases}]")

    def _statement(self, node: ast.stmt) -> _Sides | None:
        match node:
            case ast.Assert(test=condition):
                return self._condition(condition)
            case ast.If(test=condition, body=[ast.Raise()], orelse=[]):
                return self._negated(condition)
            case ast.Expr(value=ast.Call() as call):
                return self._asserting_call(call)
        return None

    def _negated(self, node: ast.expr) -> _Sides | None:
        match node:
            case ast.UnaryOp(op=ast.Not(), operand=condition):
                return self._condition(condition)
            case ast.Compare(left=left, ops=[ast.NotEq()], comparators=[right]):
                return self._equality(left, right)
        return None

    def _condition(self, node: ast.expr) -> _Sides | None:
        match node:
            case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]):
                return self._equality(left, right)
            case ast.Compare(left=left, ops=[ast.Lt() | ast.LtE() as op], comparators=[limit]):
                return self._distance(left, limit, isinstance(op, ast.Lt))
            case ast.Call(func=ast.Attribute(value=inner, attr="all"), args=[], keywords=[]):
                return self._everywhere(inner)
            case ast.Call(args=[inner], keywords=[]) if self._name(node) in ("all", "numpy.all"):
                return self._everywhere(inner)
            case ast.Call():
                return self._predicate_call(node)
        return None

    def _everywhere(self, node: ast.expr) -> _Sides | None:
        if not (sides := self._condition(node)):
            return None
        return sides[0], sides[1], sides[2] or replace(_SAME_CELLS, broadcasts=True)

    def _equality(self, left: ast.expr, right: ast.expr) -> _Sides | None:
        for got, other in ((left, right), (right, left)):
            if isinstance(other, ast.Call) and self._name(other) == "pytest.approx":
                if not (given := self._arguments(other, 1, rel=None, abs=None)):
                    return None
                (want,), rel, near = given[0], given[1]["rel"], given[1]["abs"]
                if near is not None and not rel:
                    return got, want, _within(near, open_ended=False)
                rel, near = 1e-6 if rel is None else rel, 1e-12 if near is None else near
                room = f"np.maximum({rel!r} * np.abs({{want}}), {near!r})"
                condition = f"np.all(np.abs(np.subtract({{got}}, {{want}})) <= {room})"
                return got, want, Closeness(condition, rel, near, larger=True)
        return left, right, None

    def _distance(self, node: ast.expr, limit: ast.expr, open_ended: bool) -> _Sides | None:
        match node:
            case ast.Call(args=[ast.BinOp(left, ast.Sub(), right)], keywords=[]):
                if self._name(node) in ("abs", "numpy.abs", "numpy.absolute", "math.fabs"):
                    return left, right, _within(self._number(limit), open_ended, broadcasts=True)
        return None

    def _predicate_call(self, call: ast.Call) -> _Sides | None:
        match self._name(call):
            case "numpy.allclose" | "numpy.isclose":
                if given := self._arguments(call, 2, rtol=1e-5, atol=1e-8):
                    return *_pair(given[0]), _allclose(**given[1], broadcasts=True)
            case "math.isclose":
                if given := self._arguments(call, 2, rel_tol=1e-9, abs_tol=0):
                    rel, near = given[1].values()
                    text = f"math.isclose({{got}}, {{want}}, rel_tol={rel!r}, abs_tol={near!r})"
                    return *_pair(given[0]), Closeness(text, rel, near, larger=True)
            case "numpy.array_equal" if len(call.args) == 2 and not call.keywords:
                return *_pair(call.args), _SAME_CELLS
        return None

    def _asserting_call(self, call: ast.Call) -> _Sides | None:
        module, _, function = self._name(call).rpartition(".")
        given, closeness = None, None
        match function if module == "numpy.testing" or "_" not in function else "":
            case "assert_allclose":
                if given := self._arguments(call, 2, rtol=1e-7, atol=0):
                    closeness = _allclose(**given[1], broadcasts=False)
            case "assert_almost_equal" | "assert_array_almost_equal":
                if given := self._arguments(call, 2, decimal=6 if "array" in function else 7):
                    closeness = _within(float(f"1.5e{-int(given[1]['decimal'])}"), True)
            case "assert_array_equal" | "assert_equal":
                given, closeness = self._arguments(call, 2), _SAME_CELLS
            case "assertAlmostEqual" if module:
                if given := self._arguments(call, 2, places=7, msg=None, delta=None):
                    half, delta = float(f"5e{-int(given[1]['places']) - 1}"), given[1]["delta"]
                    closeness = _within(half, True) if delta is None else _within(delta, False)
            case "assertTrue" if module and call.args:
                return self._condition(call.args[0])
            case _ if module and function in _EQUAL:
                given = self._arguments(call, 2, msg=None)
        return (*_pair(given[0]), closeness) if given else None

    def _arguments(
        self, call: ast.Call, values: int, **defaults: float | None
    ) -> tuple[list[ast.expr], dict[str, Any]] | None:
        """The values compared and the tolerances; None if the call has any other argument."""
        written = dict(zip(defaults, call.args[values:], strict=False))
        written |= {keyword.arg or "**": keyword.value for keyword in call.keywords}
        written = {name: node for name, node in written.items() if name not in ("msg", "err_msg")}
        fits = values <= len(call.args) <= values + len(defaults)
        if not fits or written.keys() - defaults.keys():
            return None
        if any(isinstance(argument, ast.Starred) for argument in call.args):
            return None
        return call.args[:values], defaults | {k: self._number(v) for k, v in written.items()}

    def _number(self, node: ast.expr) -> float:
        value = constant(node, self._constants)
        if not isinstance(value, int | float) or abs(value) == float("inf"):
            raise GraderError("a tolerance must be a number")
        return value

    def _name(self, call: ast.expr) -> str:
        first, dot, rest = ast.unparse(getattr(call, "func", call)).partition(".")
        return self._aliases.get(first, first) + dot + rest


def _pair(arguments: list[ast.expr]) -> tuple[ast.expr, ast.expr]:
    return arguments[0], arguments[1]


def _allclose(rtol: float, atol: float, broadcasts: bool) -> Closeness:
    condition = f"np.allclose({{got}}, {{want}}, rtol={rtol!r}, atol={atol!r})"
    return Closeness(condition, rtol, atol, broadcasts=broadcasts)


def _within(limit: float, open_ended: bool, broadcasts: bool = False) -> Closeness:
    sign = "<" if open_ended else "<="
    condition = f"np.all(np.abs(np.subtract({{got}}, {{want}})) {sign} {limit!r})"
    return Closeness(condition, 0, limit, broadcasts=broadcasts, open_ended=open_ended)
