"""Recognises the statements that compare two values, such as `assert np.isclose(a, b)`."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from grader.assignment.options import constant
from grader.errors import GraderError
from grader.interop.importing.model import EQUALITY, Comparison, Tolerance
from grader.interop.importing.steps import is_import

_LITERAL_NAMES = {"np", "numpy", "math", "float", "int", "set", "list", "range", "pd", "complex"}
_UNITTEST = "unittest.TestCase()"

# Each function's parameters after the two values, in order, with their defaults.
_Functions = Mapping[str, dict[str, float]]
_PREDICATES: _Functions = {
    "np.allclose": {"rtol": 1e-5, "atol": 1e-8},
    "np.isclose": {"rtol": 1e-5, "atol": 1e-8},
    "np.array_equal": {},
    "math.isclose": {"rel_tol": 1e-9, "abs_tol": 0},
}
_ASSERTIONS: _Functions = {
    "np.testing.assert_allclose": {"rtol": 1e-7, "atol": 0},
    "np.testing.assert_almost_equal": {"decimal": 7},
    "np.testing.assert_array_almost_equal": {"decimal": 6},
    "np.testing.assert_array_equal": {},
    "np.testing.assert_equal": {},
    f"{_UNITTEST}.assertAlmostEqual": {"places": 7, "msg": 0, "delta": 0},
}
_APPROX = {"rel": 1e-6, "abs": 1e-12}
_MESSAGES = {"msg", "err_msg"}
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


def _tolerance(options: dict[str, float]) -> Tolerance:
    """What the libraries' options come to. A judge has the last word, so it may be a little off."""
    digits = (("decimal", 1.5), ("places", 0.5))
    atols = [options.get(name, 0) for name in ("atol", "abs_tol", "abs", "delta")]
    atols += [float(f"{unit}e{-int(options[name])}") for name, unit in digits if name in options]
    rtol = max(options.get(name, 0) for name in ("rtol", "rel_tol", "rel"))
    return Tolerance(rtol, max(atols))


def _pair(left: ast.expr, right: ast.expr, test: str, **options: float) -> Comparison:
    """With `got` as the left side, until it is known which is the student's."""
    return Comparison(ast.unparse(left), ast.unparse(right), test, _tolerance(options))


def _within(outer: str, inner: Comparison | None) -> Comparison | None:
    return inner and replace(inner, test=outer.format(inner.test))


@dataclass(frozen=True)
class Recogniser:
    aliases: Mapping[str, str]
    constants: dict[str, Any]  # that a tolerance may name
    is_students: Callable[[ast.AST], bool]

    def comparison(self, node: ast.stmt) -> Comparison | None:
        """Only if just one side depends on the student, so that the other can be worked out now."""
        if isinstance(node, ast.For):
            return self._loop(node)
        try:
            found = self._statement(node)
        except GraderError:  # an argument that is unknown, or known only as it runs
            return None
        if not found:
            return None
        match [self.is_students(ast.parse(side)) for side in (found.got, found.want or "")]:
            case True, False:
                return found
            case False, True:
                swapped = found.test.format(got="{want}", want="{got}")
                test = EQUALITY if found.test == EQUALITY else swapped
                return Comparison(found.want or "", found.got, test, found.tolerance)
        return None

    def _loop(self, loop: ast.For) -> Comparison | None:
        """A table of cases, each compared with `==`."""
        if len(loop.body) > 1 or loop.orelse or self.is_students(loop.iter):
            return None
        each = self.comparison(loop.body[0])
        if not each or each.test != EQUALITY:
            return None
        cases = f"for {ast.unparse(loop.target)} in {ast.unparse(loop.iter)}"
        return Comparison(f"[{each.got} {cases}]", f"[{each.want} {cases}]")

    def _statement(self, node: ast.stmt) -> Comparison | None:
        match node:
            case ast.Assert(test) | ast.If(ast.UnaryOp(ast.Not(), test), [ast.Raise()], []):
                return _within("assert {}", self._condition(test))
            case ast.If(ast.Compare(left, [ast.NotEq()], [right]), [ast.Raise()], []):
                return _within("assert {}", self._equality(left, right))
            case ast.Expr(ast.Call(args=args) as call) if ast.Starred not in map(type, args):
                if self._name(call) in _EQUALITIES and len(args) > 1:
                    return _within("assert {}", self._equality(*args[:2]))
                if self._name(call) == f"{_UNITTEST}.assertTrue" and args:
                    return _within("assert {}", self._condition(args[0]))
                return self._call(call, _ASSERTIONS)
        return None

    def _condition(self, node: ast.expr) -> Comparison | None:
        match node:
            case ast.Compare(left, [ast.Eq()], [right]):
                return self._equality(left, right)
            case ast.Compare(
                ast.Call(args=[ast.BinOp(left, ast.Sub(), right)], keywords=[]) as call,
                [ast.Lt() | ast.LtE() as sign],
                [limit],
            ) if (name := self._name(call)) in ("abs", "np.abs", "np.absolute", "math.fabs"):
                below, atol = "<" if isinstance(sign, ast.Lt) else "<=", self._number(limit)
                return _pair(left, right, f"{name}({{got}} - {{want}}) {below} {atol}", atol=atol)
            case ast.Call(ast.Attribute(inner, "all"), [], []):
                return _within("np.all({})", self._condition(inner))
            case ast.Call(_, [inner], []) if (name := self._name(node)) in ("all", "np.all"):
                return _within(name + "({})", self._condition(inner))
            case ast.Call(args=args) if ast.Starred not in map(type, args):
                return self._call(node, _PREDICATES)
        return None

    def _equality(self, left: ast.expr, right: ast.expr) -> Comparison:
        for plain, call in ((left, right), (right, left)):
            if isinstance(call, ast.Call) and call.args and self._name(call) == "pytest.approx":
                text, options = self._options(_APPROX, call.args[1:], call.keywords)
                test = f"{{got}} == pytest.approx({{want}}{text})"
                return _pair(plain, call.args[0], test, **options)
        return _pair(left, right, "{got} == {want}")

    def _call(self, call: ast.Call, known: _Functions) -> Comparison | None:
        if (name := self._name(call)) not in known or len(call.args) < 2:
            return None
        text, options = self._options(known[name], call.args[2:], call.keywords)
        return _pair(call.args[0], call.args[1], f"{name}({{got}}, {{want}}{text})", **options)

    def _options(
        self, defaults: dict[str, float], args: list[ast.expr], keywords: list[ast.keyword]
    ) -> tuple[str, dict[str, float]]:
        """Those that are given as text, such as `, atol=0.1`, and all of them as numbers."""
        given = dict(zip(defaults, args, strict=False)) | {k.arg or "": k.value for k in keywords}
        if len(args) > len(defaults) or given.keys() - defaults.keys() - _MESSAGES:
            raise GraderError("an option that a check does not have")
        numbers = {name: self._number(given[name]) for name in given if name not in _MESSAGES}
        return "".join(f", {name}={n}" for name, n in numbers.items()), defaults | numbers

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
