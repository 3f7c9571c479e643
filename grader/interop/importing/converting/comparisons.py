"""Recognises the statements that compare two values, such as `assert np.isclose(a, b)`."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any

from grader.assignment.options import constant
from grader.errors import GraderError
from grader.interop.importing.model import EQUALITY, Comparison, Tolerance
from grader.interop.importing.steps import is_import

_Functions = Mapping[str, Callable[..., Tolerance]]
_LITERAL_NAMES = {"np", "numpy", "math", "float", "int", "set", "list", "range", "pd", "complex"}
_UNITTEST = "unittest.TestCase()"


def _isclose(rtol: float = 1e-5, atol: float = 1e-8) -> Tolerance:
    return Tolerance(rtol, atol)


def _math_isclose(*, rel_tol: float = 1e-9, abs_tol: float = 0) -> Tolerance:
    return Tolerance(rel_tol, abs_tol)


def _approx(rel: float | None = None, abs: float | None = None) -> Tolerance:
    return Tolerance(rel or (1e-6 if abs is None else 0), 1e-12 if abs is None else abs)


def _to_decimals(decimal: int = 7) -> Tolerance:
    return Tolerance(0, float(f"1.5e{-int(decimal)}"))


def _to_places(places: int = 7, msg: None = None, delta: float | None = None) -> Tolerance:
    return Tolerance(0, float(f"0.5e{-int(places)}") if delta is None else delta)


# The tolerance of each function. The parameters are the library's own, after the two values.
_PREDICATES: _Functions = {
    "np.allclose": _isclose,
    "np.isclose": _isclose,
    "np.array_equal": lambda: Tolerance(),
    "math.isclose": _math_isclose,
}
_ASSERTIONS: _Functions = {
    "np.testing.assert_allclose": lambda rtol=1e-7, atol=0: _isclose(rtol, atol),
    "np.testing.assert_almost_equal": _to_decimals,
    "np.testing.assert_array_almost_equal": lambda decimal=6: _to_decimals(decimal),
    "np.testing.assert_array_equal": lambda: Tolerance(),
    "np.testing.assert_equal": lambda: Tolerance(),
    f"{_UNITTEST}.assertAlmostEqual": _to_places,
}
_EQUALITIES = {
    f"{_UNITTEST}.assert{kind}"
    for kind in ("Equal", "Equals", "ListEqual", "TupleEqual", "DictEqual")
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
                aliases[name] = f"{_UNITTEST}.{method}"
    return aliases


def is_literal(node: ast.AST) -> bool:
    """Whether it spells a value out, as `[1, 2]` and `np.eye(3)` do."""
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return names <= _LITERAL_NAMES and not any(getattr(p, "attr", "") == "random" for p in parts)


@dataclass(frozen=True)
class _Pair:
    """The two sides of a comparison, in the order that they were written."""

    left: ast.expr
    right: ast.expr
    text: str = "{0} == {1}"
    tolerance: Tolerance = field(default_factory=Tolerance)

    def within(self, outer: str) -> "_Pair":
        return replace(self, text=outer.format(self.text))


@dataclass(frozen=True)
class Recogniser:
    aliases: Mapping[str, str]
    constants: dict[str, Any]  # that a tolerance may name
    is_students: Callable[[ast.expr], bool]

    def comparison(self, node: ast.stmt) -> Comparison | None:
        """Only if just one side depends on the student, so that the other can be worked out now."""
        if isinstance(node, ast.For):
            return self._loop(node)
        try:
            pair = self._statement(node)
        except (GraderError, TypeError):  # an argument that is unknown, or known only as it runs
            return None
        if not pair or self.is_students(pair.left) == self.is_students(pair.right):
            return None
        got, want, test = pair.left, pair.right, pair.text.format("{got}", "{want}")
        if self.is_students(want):
            got, want = want, got
            test = test if test == EQUALITY else pair.text.format("{want}", "{got}")
        return Comparison(ast.unparse(got), ast.unparse(want), test, pair.tolerance)

    def _loop(self, loop: ast.For) -> Comparison | None:
        """A table of cases, each compared with `==`."""
        if len(loop.body) > 1 or loop.orelse or self.is_students(loop.iter):
            return None
        each = self.comparison(loop.body[0])
        if not each or each.test != EQUALITY:
            return None
        cases = f"for {ast.unparse(loop.target)} in {ast.unparse(loop.iter)}"
        return Comparison(f"[{each.got} {cases}]", f"[{each.want} {cases}]")

    def _statement(self, node: ast.stmt) -> _Pair | None:
        match node:
            case ast.Assert(test) | ast.If(ast.UnaryOp(ast.Not(), test), [ast.Raise()], []):
                pair = self._condition(test)
            case ast.If(ast.Compare(left, [ast.NotEq()], [right]), [ast.Raise()], []):
                pair = self._equality(left, right)
            case ast.Expr(ast.Call(args=[left, right, *_]) as call) if (
                self._name(call) in _EQUALITIES
            ):
                pair = self._equality(left, right)
            case ast.Expr(ast.Call(args=[test, *_]) as call) if (
                self._name(call) == f"{_UNITTEST}.assertTrue"
            ):
                pair = self._condition(test)
            case ast.Expr(ast.Call() as call):
                return self._call(call, _ASSERTIONS)
            case _:
                return None
        return pair and pair.within("assert {}")

    def _condition(self, node: ast.expr) -> _Pair | None:
        match node:
            case ast.Compare(left, [ast.Eq()], [right]):
                return self._equality(left, right)
            case ast.Compare(
                ast.Call(args=[ast.BinOp(left, ast.Sub(), right)], keywords=[]) as call,
                [ast.Lt() | ast.LtE() as sign],
                [limit],
            ) if (name := self._name(call)) in ("abs", "np.abs", "np.absolute", "math.fabs"):
                below, atol = "<" if isinstance(sign, ast.Lt) else "<=", self._number(limit)
                text = f"{name}({{0}} - {{1}}) {below} {atol!r}"
                return _Pair(left, right, text, Tolerance(0, atol))
            case ast.Call(ast.Attribute(inner, "all"), [], []):
                pair = self._condition(inner)
                return pair and pair.within("np.all({})")
            case ast.Call(_, [inner], []) if (name := self._name(node)) in ("all", "np.all"):
                pair = self._condition(inner)
                return pair and pair.within(name + "({})")
            case ast.Call():
                return self._call(node, _PREDICATES)
        return None

    def _equality(self, left: ast.expr, right: ast.expr) -> _Pair | None:
        if ast.Starred in (type(left), type(right)):
            return None
        for plain, call in ((left, right), (right, left)):
            if isinstance(call, ast.Call) and call.args and self._name(call) == "pytest.approx":
                options, tolerance = self._options(_approx, call.args[1:], call.keywords)
                text = f"{{0}} == pytest.approx({{1}}{options})"
                return _Pair(plain, call.args[0], text, tolerance)
        return _Pair(left, right)

    def _call(self, call: ast.Call, known: _Functions) -> _Pair | None:
        name = self._name(call)
        if name not in known or len(call.args) < 2 or ast.Starred in map(type, call.args):
            return None
        options, tolerance = self._options(known[name], call.args[2:], call.keywords)
        return _Pair(call.args[0], call.args[1], f"{name}({{0}}, {{1}}{options})", tolerance)

    def _options(
        self, function: Callable[..., Tolerance], args: list[ast.expr], keywords: list[ast.keyword]
    ) -> tuple[str, Tolerance]:
        """The arguments as text, such as `, atol=0.1`, and the tolerance that they give."""
        named = {k.arg or "**": k.value for k in keywords if k.arg != "err_msg"}
        given = signature(function).bind(*args, **named).arguments
        numbers = {name: self._number(node) for name, node in given.items() if name != "msg"}
        return "".join(f", {name}={n!r}" for name, n in numbers.items()), function(**numbers)

    def _number(self, node: ast.expr) -> float:
        value = constant(node, self.constants)
        if not isinstance(value, int | float) or not 0 <= value < float("inf"):
            raise GraderError("a tolerance must be a number")
        return value

    def _name(self, call: ast.Call) -> str:
        """The function as a judge spells it, however the notebook imported it."""
        match call.func:
            case ast.Attribute(attr=method) if method.startswith("assert") and "_" not in method:
                return f"{_UNITTEST}.{method}"  # of whichever `TestCase`
        first, dot, rest = ast.unparse(call.func).partition(".")
        return (self.aliases.get(first, first) + dot + rest).replace("numpy.", "np.")
