"""Recognises the ways in which a test compares two values."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

from grader.assignment.options import constant
from grader.errors import GraderError
from grader.interop.importing.model import Closeness, Comparison
from grader.interop.importing.steps import is_import

_Sides = tuple[ast.expr, ast.expr, Closeness | None]
_Calls = Mapping[str, Callable[..., Closeness | None]]
_DISTANCE = "np.abs(np.subtract({got}, {want}))"
_SAME_CELLS = Closeness("np.all(np.equal({got}, {want}))", 0, 0)
_LITERAL_NAMES = {"np", "numpy", "math", "float", "int", "set", "list", "range", "pd", "complex"}


def _within(limit: float, open_ended: bool = False, broadcasts: bool = False) -> Closeness:
    condition = f"np.all({_DISTANCE} {'<' if open_ended else '<='} {limit!r})"
    return Closeness(condition, 0, limit, broadcasts=broadcasts, open_ended=open_ended)


def _allclose(rtol: float = 1e-5, atol: float = 1e-8) -> Closeness:
    condition = f"np.allclose({{got}}, {{want}}, rtol={rtol!r}, atol={atol!r})"
    return Closeness(condition, rtol, atol, broadcasts=True)


def _isclose(*, rel_tol: float = 1e-9, abs_tol: float = 0) -> Closeness:
    condition = f"math.isclose({{got}}, {{want}}, rel_tol={rel_tol!r}, abs_tol={abs_tol!r})"
    return Closeness(condition, rel_tol, abs_tol, larger=True)


def _approx(rel: float | None = None, abs: float | None = None) -> Closeness:
    if abs is not None and not rel:
        return _within(abs)
    rel, abs = 1e-6 if rel is None else rel, 1e-12 if abs is None else abs
    room = f"np.maximum({rel!r} * np.abs({{want}}), {abs!r})"
    return Closeness(f"np.all({_DISTANCE} <= {room})", rel, abs, larger=True)


def _to_places(places: int = 7, msg: None = None, delta: float | None = None) -> Closeness:
    return _within(float(f"5e{-int(places) - 1}"), True) if delta is None else _within(delta)


def _to_decimals(decimal: int = 7) -> Closeness:
    return _within(float(f"1.5e{-int(decimal)}"), open_ended=True)


# Each takes the arguments that follow the two values, under the library's own names.
_PREDICATES: _Calls = {
    "numpy.allclose": _allclose,
    "numpy.isclose": _allclose,
    "math.isclose": _isclose,
    "numpy.array_equal": lambda: _SAME_CELLS,
}
_ASSERTIONS: _Calls = {
    "numpy.testing.assert_allclose": lambda rtol=1e-7, atol=0: replace(
        _allclose(rtol, atol), broadcasts=False
    ),
    "numpy.testing.assert_almost_equal": _to_decimals,
    "numpy.testing.assert_array_almost_equal": lambda decimal=6: _to_decimals(decimal),
    "numpy.testing.assert_array_equal": lambda: _SAME_CELLS,
    "numpy.testing.assert_equal": lambda: _SAME_CELLS,
    "unittest.assertAlmostEqual": _to_places,
    **{
        f"unittest.assert{kind}": lambda msg=None: None
        for kind in ("Equal", "Equals", "ListEqual", "TupleEqual", "DictEqual")
    },
}


def aliases_in(tree: ast.AST) -> dict[str, str]:
    """The full name of whatever is imported, such as `numpy` for `np`."""
    aliases: dict[str, str] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                aliases |= {alias.asname: alias.name for alias in names if alias.asname}
            case ast.ImportFrom(module=str(module), names=names):
                aliases |= {a.asname or a.name: f"{module}.{a.name}" for a in names}
            case ast.Assign([ast.Name(name)], ast.Attribute(attr=method)) if is_import(node):
                aliases[name] = f"unittest.{method}"
    return aliases


def is_literal(node: ast.AST) -> bool:
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return names <= _LITERAL_NAMES and not any(getattr(p, "attr", "") == "random" for p in parts)


@dataclass(frozen=True)
class Recogniser:
    aliases: Mapping[str, str]
    constants: dict[str, Any]  # that a tolerance may name
    is_students: Callable[[ast.expr], bool]

    def comparison(self, node: ast.stmt) -> Comparison | None:
        """Only if just one side depends on the student: the other is then the reference's."""
        if isinstance(node, ast.For):
            return self._in_loop(node)
        try:
            sides = self._sides(node)
        except (GraderError, TypeError):  # an argument that is unknown, or known only as it runs
            return None
        if not sides or self.is_students(sides[0]) == self.is_students(sides[1]):
            return None
        got, want, closeness = sides
        if self.is_students(want):
            got, want = want, got
            if closeness:
                swapped = closeness.condition.format(got="{want}", want="{got}")
                closeness = replace(closeness, condition=swapped)
        return Comparison(ast.unparse(got), ast.unparse(want), closeness)

    def _in_loop(self, loop: ast.For) -> Comparison | None:
        """A table of cases, each compared with `==`."""
        if len(loop.body) > 1 or loop.orelse or self.is_students(loop.iter):
            return None
        each = self.comparison(loop.body[0])
        if not each or each.closeness:
            return None
        cases = f"for {ast.unparse(loop.target)} in {ast.unparse(loop.iter)}"
        return Comparison(f"[{each.got} {cases}]", f"[{each.want} {cases}]")

    def _sides(self, node: ast.stmt) -> _Sides | None:
        match node:
            case ast.Assert(test) | ast.If(ast.UnaryOp(ast.Not(), test), [ast.Raise()], []):
                return self._condition(test)
            case ast.If(ast.Compare(left, [ast.NotEq()], [right]), [ast.Raise()], []):
                return self._equality(left, right)
            case ast.Expr(ast.Call(args=[test, *_]) as call):
                is_plain = self._name(call) == "unittest.assertTrue"
                return self._condition(test) if is_plain else self._call(call, _ASSERTIONS)
        return None

    def _condition(self, node: ast.expr) -> _Sides | None:
        match node:
            case ast.Compare(left, [ast.Eq()], [right]):
                return self._equality(left, right)
            case ast.Compare(
                ast.Call(args=[ast.BinOp(left, ast.Sub(), right)], keywords=[]) as call,
                [ast.Lt() | ast.LtE() as sign],
                [limit],
            ) if self._name(call) in ("abs", "numpy.abs", "numpy.absolute", "math.fabs"):
                return left, right, _within(self._number(limit), isinstance(sign, ast.Lt), True)
            case ast.Call(ast.Attribute(inner, "all"), [], []) | ast.Call(_, [inner], []) if (
                not node.args or self._name(node) in ("all", "numpy.all")
            ):
                sides = self._condition(inner)
                return sides and (*sides[:2], sides[2] or replace(_SAME_CELLS, broadcasts=True))
            case ast.Call():
                return self._call(node, _PREDICATES)
        return None

    def _equality(self, left: ast.expr, right: ast.expr) -> _Sides | None:
        for got, other in ((left, right), (right, left)):
            if isinstance(other, ast.Call) and self._name(other) == "pytest.approx":
                both = ast.Call(other.func, [got, *other.args], other.keywords)
                return self._call(both, {"pytest.approx": _approx})
        return left, right, None

    def _call(self, call: ast.Call, known: _Calls) -> _Sides | None:
        closeness = known.get(self._name(call))
        if not closeness or len(call.args) < 2 or ast.Starred in map(type, call.args):
            return None
        named = {k.arg or "**": k.value for k in call.keywords if k.arg != "err_msg"}
        given = signature(closeness).bind(*call.args[2:], **named).arguments
        numbers = {name: self._number(node) for name, node in given.items() if name != "msg"}
        return call.args[0], call.args[1], closeness(**numbers)

    def _number(self, node: ast.expr) -> float:
        value = constant(node, self.constants)
        if not isinstance(value, int | float) or abs(value) == float("inf"):
            raise GraderError("a tolerance must be a number")
        return value

    def _name(self, call: ast.Call) -> str:
        match call.func:
            case ast.Attribute(attr=method) if method.startswith("assert") and "_" not in method:
                return f"unittest.{method}"  # of whichever `TestCase`
        first, dot, rest = ast.unparse(call.func).partition(".")
        return self.aliases.get(first, first) + dot + rest
