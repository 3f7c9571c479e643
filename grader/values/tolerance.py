"""Which numbers count as right. Only the reference and the author's rule decide that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from grader.values.grid import EXACT_IN_FLOAT, Grid, Shape
from grader.values.inert import Cells

# Even a float64 reference leaves room for a student who works in float32.
DEFAULT_RTOL = {64: 1e-5, 32: 1e-4, 16: 1e-2}
# A reference value this small beside the largest is rounding noise around a true zero.
NOISE = {64: 1e-12, 32: 1e-6, 16: 1e-3}
LARGEST_SCALE = 100  # large numbers never excuse a visible error in their small neighbours

Difference = Literal["order", "relabeling", "sign", "case"]


@dataclass(frozen=True)
class Rule:
    rtol: float | None = None
    atol: float | None = None
    at_most: float | None = None
    at_least: float | None = None
    up_to: Difference | tuple[Difference, ...] | None = None

    def allows(self, difference: Difference) -> bool:
        return difference in ((self.up_to,) if isinstance(self.up_to, str) else self.up_to or ())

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

    def reshape(self, shape: Shape) -> "Target":
        return Target(
            self.grid.reshape(shape), *(a.reshape(shape) for a in (self.below, self.above))
        )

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


def target(
    expected: Grid, rule: Rule, margin: Cells | None = None, sizes: Cells | None = None
) -> Target:
    """The cells form one array, unless `sizes` says that they are several, end to end."""
    allowed = _by_array(partial(_allowance, rule=rule), expected, sizes)
    allowed[~np.isfinite(expected.numbers)] = 0
    if margin is None:
        return Target(expected, allowed, allowed)
    return Target(expected, np.maximum(allowed, margin[0]), np.maximum(allowed, margin[1]))


def taken_for_zero(expected: Grid, sizes: Cells) -> Cells:
    """The cells that are not zero but count as zero, though they may be real small numbers."""

    def doubtful(size: Cells, bits: Cells) -> Cells:
        found = np.zeros(size.shape, bool)
        for precision in DEFAULT_RTOL:
            floats = np.where(bits == precision, size, 0)
            small = (floats > 0) & (floats <= _noise(floats, precision))
            # A large float32 array holds a few such numbers by chance.
            found |= small & ((floats <= NOISE[64]) | ~_are_few(small, floats > 0))
        return found

    return _by_array(doubtful, expected, sizes) > 0


def _by_array(work: Callable[[Cells, Cells], Cells], grid: Grid, sizes: Cells | None) -> Cells:
    """Gives `work` the cells' sizes and precisions, with a row for each array."""
    size = np.abs(grid.numbers).ravel()
    size[~np.isfinite(size)] = 0
    bits = grid.bits.reshape(-1)
    if sizes is None:
        return work(size[None], bits[None]).reshape(grid.data.shape)
    result, starts = np.zeros(size.shape), np.cumsum(sizes) - sizes
    for length in np.unique(sizes):
        cells = starts[sizes == length, None] + np.arange(length)
        result[cells] = work(size[cells], bits[cells])
    return result.reshape(grid.data.shape)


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


def _allowance(size: Cells, bits: Cells, rule: Rule) -> Cells:
    if rule.atol is not None:
        # The last term lets 0.31 lie within 0.01 of 0.3.
        relative = (rule.rtol or 0) + (4e-16 if rule.atol else 0)
        return rule.atol + relative * size
    if rule.rtol == 0:
        return np.zeros(size.shape)
    # A whole number is exact, but for the last digits of a float64 that stands for it.
    allowed: Cells = np.minimum(NOISE[64] * np.maximum(size, 1), 1e-3) * (size < EXACT_IN_FLOAT)
    for precision in DEFAULT_RTOL:
        if np.any(floats := bits == precision):
            allowance = _float_allowance(size * floats, precision, rule.rtol)
            allowed = np.where(floats, allowance, allowed)
    if rule.rtol is not None:
        allowed = np.maximum(allowed, rule.rtol * size)
    return allowed


def _float_allowance(size: Cells, bits: int, given_rtol: float | None) -> Cells:
    rtol, noise = DEFAULT_RTOL[bits], _noise(size, bits)
    real = size > noise
    count = np.count_nonzero(real, axis=1, keepdims=True)
    quartile = np.take_along_axis(np.sort(np.where(real, size, np.inf)), count // 4, 1)
    typical = np.where(count, quartile, 0.1)
    # Cancellation leaves an error in proportion to the terms, however small the result.
    floor = rtol * np.minimum(typical, LARGEST_SCALE)
    around_zero = np.maximum(np.maximum(floor, np.minimum(rtol / 10, typical / 100)), 2 * noise)
    if given_rtol is not None:
        return np.where(real, 0, around_zero)
    # Small numbers must still be right in their first digit, unless so few are small that they
    # are chance cancellations in a large array.
    by_chance = _are_few(real & (size < 20 * floor), real)
    slack = np.where(by_chance, floor, np.minimum(floor, size / 20))
    alone = np.minimum(rtol / 10, size * max(rtol, 1e-3))
    return np.where(real, np.maximum(np.maximum(rtol * size, slack), alone), around_zero)


def _noise(size: Cells, bits: int) -> Cells:
    largest = np.minimum(size.max(axis=1, keepdims=True, initial=0), LARGEST_SCALE)
    noise: Cells = np.maximum(NOISE[64], NOISE[bits] * largest)
    return noise


def _are_few(some: Cells, among: Cells) -> Cells:
    few: Cells = some.sum(axis=1, keepdims=True) * 100 < among.sum(axis=1, keepdims=True)
    return few
