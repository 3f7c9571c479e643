# ruff: noqa: E501
import json

import pytest
import sympy as sp
from sympy import Abs, Max, Piecewise, Sum, cos, exp, log, pi, sin, sqrt

from grader import values
from tests.values.helpers import LIMITS, reason, sent

x, y, n, i, j = sp.symbols("x y n i j")
s = sp.Symbol("s", positive=True)
f, data = sp.Function("f"), sp.IndexedBase("d")
sigmoid = 1 / (1 + exp(-x))


def huber(edge):
    return Piecewise((x**2 / 2, Abs(x) <= edge), (edge * (Abs(x) - edge / 2), True))


# fmt: off
SAME = [
    (sigmoid.diff(x), sigmoid * (1 - sigmoid)), ((x + y) ** 2, sp.Poly(x**2 + 2 * x * y + y**2)),
    (x / 10, 0.1 * x), (1, sin(x) ** 2 + cos(x) ** 2), (0, (x + 1) ** 2 - x**2 - 2 * x - 1),
    (sp.tanh(x).diff(x), sp.cosh(x) ** -2), (x / 3 - 1, x * (1 / 3) - 1),
    (Max(1 - x, 0).diff(x), Piecewise((-1, x < 1), (0, True))),
    (log(1 + exp(x * y)), -log(1 - sigmoid.subs(x, x * y))),
    (log(x * y), log(x) + log(y)), (x + 1, (x**2 - 1) / (x - 1)),
    (1 / sqrt(2 * pi * s**2), 1 / (sp.Symbol("s") * sqrt(2 * pi))),
    (Max(x, 0), Piecewise((x, x > 0), (0, True))), (exp(sp.I * x), cos(x) + sp.I * sin(x)),
    (n * (n + 1) / 2, Sum(i, (i, 1, n))), (2 * f(x) * f(x).diff(x), sp.Derivative(f(x) ** 2, x)),
    (Sum(data[i] - x, (i, 1, n)), Sum(data[j], (j, 1, n)) - n * x),
    ([2 * x * y, x**2], sp.derive_by_array(x**2 * y, [x, y])),
    (sp.hessian(x**2 * y, [x, y]), sp.Array([2 * x * y, x**2]).diff(sp.Array([x, y]))),
    (sp.Matrix([2 * x, x * (y + 1)]), sp.Matrix([x + x, x * y + x])),
    ({x: y / 2}, sp.solve(2 * x - y, x, dict=True)[0]), ({y, -y}, sp.solveset(x**2 - y**2, x)),
]
DIFFERENT = [
    (sigmoid.diff(x), sigmoid * (1 + sigmoid), "not equivalent"), (x**2, 2 * x, "Near `x="),
    (x, y, "It has the symbol `y`"), (Abs(x), x, "Near `x=-"), (sqrt(x**2), sp.Symbol("x", positive=True), "Near"),
    (x / 3, 0.3333 * x, "Near"), (huber(1), huber(1.5), "Near"), (Max(x, 0), Max(x, 0.01 * x), "Near"),
    (1e-70 * x, 2e-70 * x, "Near"), (x, x + sp.I, "not equivalent"), (f(x), f(y), "symbol"),
    (Sum(data[i], (i, 1, n)), Sum(data[i], (i, 0, n)), "Near"),
    (0, Max(x - 500, 0), "is the formula `Max(0, x - 500)`, but a single number"),
    (2 * x, "2*x", "is a string, but the formula `2*x` was expected"), (x, 1, "is a single number"),
]
# fmt: on


@pytest.mark.parametrize(("expected", "got"), SAME)
def test_equivalent_formulas_match(expected, got):
    assert reason(got, expected) is None


@pytest.mark.parametrize(("expected", "got", "words"), DIFFERENT)
def test_differences_are_named(expected, got, words):
    assert words in reason(got, expected)


def test_the_text_decides_nothing():
    tree = json.loads(values.encode(sent(x + 1)))
    tree[1] = "x + 2"
    assert "not equivalent" in values.compare(values.decode(json.dumps(tree), LIMITS), sent(x + 2))
    tree[2].append("y")
    with pytest.raises(values.BadValue):
        values.decode(json.dumps(tree), LIMITS)


def test_numbers_stay_numbers_and_a_judge_gets_text():
    assert values.to_python(sent([sp.Rational(1, 2), sp.Integer(3), x + 1])) == [0.5, 3, "x + 1"]
    assert "no real value" in values.unusable(sent(sqrt(-1 - x**2)))
