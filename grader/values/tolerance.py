"""Which numbers count as right. Only the reference and the author's rule decide that."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from grader.values.grid import EXACT_IN_FLOAT, Grid
from grader.values.inert import Cells

# Even a float64 reference leaves room for a student who works in float32.
DEFAULT_RTOL = {64: 1e-5, 32: 1e-4, 16: 1e-2}
# A reference value this small beside the largest is rounding noise around a true zero.
NOISE = {64: 1e-12, 32: 1e-6, 16: 1e-3}
LARGEST_SCALE = 100  # large numbers never excuse a visible error in their small neighbours


@dataclass(frozen=True)
class Rule:
    rtol: float | None = None
    atol: float | None = None
    at_most: float | None = None
    at_least: float | None = None
    up_to: Literal["order", "relabeling", "sign"] | None = None

    @property
    def is_bound(self) -> bool:
        return self.at_most is not None or self.at_least is not None


@dataclass(frozen=True, eq=False)
class Target:
    """The expected cells, and how far below and above each an answer may lie."""

    grid: Grid
    below: Cells
    above: Cells

    def __getitem__(self, where: Any) -> "Target":
        return Target(self.grid[where], self.below[where], self.above[where])

    def accepts(self, got: Grid) -> Cells:
        expected = self.grid
        error = got.numbers - expected.numbers
        if error.dtype.kind == "c":
            near = np.abs(error) <= np.maximum(self.below, self.above)
        else:
            near = (-self.below <= error) & (error <= self.above)
        # With no tolerance only equality counts, as long integers can round to the same float.
        near &= (self.above > 0) | (self.below > 0)
        near |= np.isnan(got.numbers) & np.isnan(expected.numbers)
        accepted: Cells = (near & got.is_number & expected.is_number) | (got.data == expected.data)
        return accepted


def target(expected: Grid, rule: Rule, margin: Cells | None = None) -> Target:
    allowed = np.where(np.isfinite(expected.numbers), _allowance(expected, rule), 0)
    if margin is None:
        return Target(expected, allowed, allowed)
    return Target(expected, np.maximum(allowed, margin[0]), np.maximum(allowed, margin[1]))


def within_bounds(got: Grid, expected: Grid, rule: Rule) -> Cells:
    numbers = got.numbers.real
    inside = got.is_number & np.isfinite(numbers) & (got.numbers.imag == 0)
    # A float32 0.9 lies just under 0.9, and still meets `at_least=0.9`.
    slack = np.abs(numbers) * np.where(got.bits == 32, 2.0**-24, 2.0**-51) * (got.bits > 16)
    if rule.at_most is not None:
        inside &= numbers - slack <= rule.at_most
    if rule.at_least is not None:
        inside &= numbers + slack >= rule.at_least
    return np.asarray(np.where(expected.is_number, inside, got.data == expected.data))


def _allowance(expected: Grid, rule: Rule) -> Cells:
    size: Cells = np.nan_to_num(np.abs(expected.numbers), nan=0, posinf=0)
    if rule.atol is not None:
        # The last term lets 0.31 lie within 0.01 of 0.3.
        relative = (rule.rtol or 0) + (4e-16 if rule.atol else 0)
        return rule.atol + relative * size
    if rule.rtol == 0:
        return np.zeros(size.shape)
    # A whole number is exact, but for the last digits of a float64 that stands for it.
    allowed: Cells = np.minimum(NOISE[64] * np.maximum(size, 1), 1e-3) * (size < EXACT_IN_FLOAT)
    for bits in DEFAULT_RTOL:
        if np.any(floats := expected.bits == bits):
            allowed[floats] = _float_allowance(size[floats], bits, rule.rtol)
    if rule.rtol is not None:
        allowed = np.maximum(allowed, rule.rtol * size)
    return allowed


def _float_allowance(size: Cells, bits: int, given_rtol: float | None) -> Cells:
    rtol = DEFAULT_RTOL[bits]
    noise = max(NOISE[64], NOISE[bits] * min(float(size.max()), LARGEST_SCALE))
    is_zero = size <= noise
    real = size[~is_zero]
    typical = float(np.partition(real, len(real) // 4)[len(real) // 4]) if len(real) else 0.1
    # Cancellation leaves an error in proportion to the terms, however small the result.
    floor = rtol * min(typical, LARGEST_SCALE)
    around_zero = max(floor, min(rtol / 10, typical / 100), 2 * noise)
    if given_rtol is not None:
        return np.where(is_zero, around_zero, 0)
    # Small numbers must still be right in their first digit, unless so few are small that they
    # are chance cancellations in a large array.
    by_chance = np.count_nonzero(real < 20 * floor) * 100 < len(real)
    slack = floor if by_chance else np.minimum(floor, size / 20)
    alone = np.minimum(rtol / 10, size * max(rtol, 1e-3))
    return np.where(is_zero, around_zero, np.maximum(np.maximum(rtol * size, slack), alone))
