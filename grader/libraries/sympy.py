"""SymPy. A formula is evaluated in the kernel, and only its values are compared."""

import cmath
import math
import random
from contextlib import suppress
from typing import Any

from grader.libraries.adapter import Library, Reserve, Samples, is_a

_DIGITS = 60
# Each range holds this many points. Small and large, since a formula may change at a threshold.
_RANGES = {(0.02, 0.98): 12, (0.1, 4): 12, (-1, 1): 8, (-3, 3): 24, (-12, 12): 8, (-150, 150): 8}
_WHOLE_POINTS = 12  # where every symbol is a small whole number
_STEPS = "Piecewise Max Min Abs Heaviside sign floor ceiling KroneckerDelta DiracDelta"
_ASSUMPTIONS = ("positive", "negative", "nonpositive", "nonnegative", "integer", "even", "odd")


class SymPy(Library):
    def plain(self, obj: Any, reserve: Reserve) -> Any:
        if is_a(obj, "sympy", "Poly"):
            return obj.as_expr()
        if is_a(obj, "sympy", "FiniteSet"):
            return set(obj)
        if is_a(obj, "sympy", "NDimArray"):  # as `derive_by_array` gives
            return obj.tolist()
        if is_a(obj, "sympy", "Tuple"):
            return tuple(obj)
        if is_a(obj, "sympy", "Expr") and obj.is_commutative and obj.free_symbols:
            with suppress(Exception):  # SymPy has many errors for what it cannot work out
                return obj if (found := self._sample(obj)) is None else found
        return obj

    def _sample(self, formula: Any) -> Samples | complex | None:
        sympy, text = self.module, str(formula)
        counters = self._counters(formula)
        formula = self._concrete(formula)
        symbols = sorted(formula.free_symbols, key=str)
        points = {symbol: _points(symbol, symbol in counters) for symbol in symbols}
        values, allowed = [], []
        for at in range(sum(_RANGES.values()) + _WHOLE_POINTS):
            numbers = {symbol: points[symbol][at] for symbol in symbols}
            values.append(value := self._value(formula, numbers))
            is_meant = not value.imag or formula.has(sympy.I)  # so not the logarithm of -1
            is_assumed = all(self._may_be(*each) for each in numbers.items())
            is_assumed &= all(numbers[symbol] > 0 for symbol in counters & numbers.keys())
            allowed.append(cmath.isfinite(value) and is_meant and is_assumed)
        if not (known := list(filter(cmath.isfinite, values))):
            return None
        # sin(x)**2 + cos(x)**2 is a number. Max(x - 500, 0) only looks like one at these points.
        has_steps = formula.has(*(getattr(sympy, name) for name in _STEPS.split()))
        if not has_steps and len(known) > _WHOLE_POINTS and len(set(known)) == 1:
            return known[0] if known[0].imag else known[0].real
        return Samples(text, {str(symbol): points[symbol] for symbol in symbols}, values, allowed)

    def _counters(self, formula: Any) -> set[Any]:
        """The symbols that must be whole numbers: in a sum's limits, or an index."""
        sympy = self.module
        parts = [index for each in formula.atoms(sympy.Indexed) for index in each.indices]
        for each in formula.atoms(sympy.Sum, sympy.Product):
            parts += [end for limit in each.limits for end in limit[1:]]
        return {symbol for part in parts for symbol in part.free_symbols}

    def _concrete(self, formula: Any) -> Any:
        """With 0.1 as 1/10, and a body for each unknown f(x) or x[i] that depends on its name."""
        sympy = self.module

        def body(name: str, arguments: Any) -> Any:
            draw = random.Random(name).randint
            angle = sum(sympy.Rational(draw(300, 999), 701) * each for each in (1, *arguments))
            return (sympy.sin(angle) + sympy.Rational(draw(1100, 1900), 1000)) / 3

        unknown = sympy.core.function.AppliedUndef
        formula = formula.replace(lambda p: p.is_Float, lambda p: sympy.Rational(f"{p:.15g}"))
        formula = formula.replace(lambda p: isinstance(p, unknown), lambda p: body(p.name, p.args))
        formula = formula.replace(lambda p: p.is_Derivative, lambda p: p.doit())
        # The derivative of `Max` has no value at the kink, where SymPy would say 1/2.
        formula = formula.replace(
            lambda p: isinstance(p, sympy.Heaviside) and len(p.pargs) == 1,
            lambda p: sympy.Heaviside(p.args[0], sympy.nan),
        )
        return formula.replace(lambda p: p.is_Indexed, lambda p: body(f"{p.base}[]", p.indices))

    def _value(self, formula: Any, numbers: dict[Any, float]) -> complex:
        sympy = self.module
        binds = formula.has(sympy.Sum, sympy.Product, sympy.Integral, sympy.Limit, sympy.Subs)

        def worked_to(digits: int) -> complex:
            given = {s: n if type(n) is int else sympy.Float(n, digits) for s, n in numbers.items()}
            if binds:
                return complex(formula.subs(given).doit(integrals=False).evalf(20))
            return complex(sympy.N(formula.xreplace(sympy.sympify(given)), 20))

        try:
            # What rounding has spoilt changes with the precision, as log(1 - sigmoid(135)) does.
            if not cmath.isclose(value := worked_to(_DIGITS), worked_to(2 * _DIGITS)):
                return 0 if abs(value) < 1e-25 else math.nan
        except (TypeError, ValueError, ArithmeticError):
            return math.nan
        return value if abs(value.imag) > 1e-15 * abs(value.real) else value.real

    def _may_be(self, symbol: Any, number: float) -> bool:
        number = self.module.sympify(number)
        assumed = (name for name in _ASSUMPTIONS if getattr(symbol, f"is_{name}"))
        return all(getattr(number, f"is_{name}") for name in assumed)


def _points(symbol: Any, is_counter: bool) -> list[float]:
    draw = random.Random(str(symbol))
    points = [draw.uniform(*ends) for ends, count in _RANGES.items() for _ in range(count)]
    if is_counter or symbol.is_integer:
        points = [int(math.copysign(1 + int(abs(point) * 7) % 6, point)) for point in points]
    points += [draw.randint(1, 6) for _ in range(_WHOLE_POINTS)]
    return [-abs(point) for point in points] if symbol.is_nonpositive else points
