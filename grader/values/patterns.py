"""Ways in which wrong numbers can be related to the right ones."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grader.values.grid import Grid, array_grid, join, label_codes
from grader.values.inert import Cells
from grader.values.tolerance import Target

TRANSPOSED = "Your result is transposed: its rows and columns are swapped."


@dataclass(frozen=True)
class Diagnosis:
    specific: str  # may quote numbers
    general: str  # quotes no number, shape or value, so it can be shown for a hidden check


def plain(hint: str) -> Diagnosis:
    return Diagnosis(hint, hint)


def is_telling(wanted: Target) -> bool:
    """Whether chance would hardly reproduce these cells, even given a few tries."""
    return _surprise(wanted) >= 10


def _surprise(wanted: Target) -> float:
    """Roughly how many coin tosses it would take to guess the cells."""
    numbers = wanted.grid.numbers.real.ravel()[:1000]
    width = (wanted.below + wanted.above).ravel()[:1000]
    if not wanted.grid.is_number.all():
        return _arrangement_surprise(wanted.grid)
    # A round number is a likely guess whatever its tolerance.
    step = np.zeros(numbers.shape)
    for unit in (0.01, 0.05, 0.1, 0.25, 0.5, 1):
        step[np.abs(numbers / unit - np.round(numbers / unit)) < 1e-5] = unit
    each = np.nan_to_num(np.log2(np.abs(numbers) / np.maximum(width, step)), posinf=0, neginf=0)
    distinct = np.unique(numbers, return_index=True)[1]
    return max(float(np.clip(each[distinct], 0, 20).sum()), _arrangement_surprise(wanted.grid))


def _arrangement_surprise(grid: Grid) -> float:
    counts = np.bincount(label_codes(grid))
    return float(-(counts * np.log2(counts / counts.sum())).sum())


@dataclass(frozen=True, eq=False)
class Evidence:
    """One part of the result, in every case."""

    cases: list[tuple[Grid, Target]]
    sizes: Collection[int] = ()  # the lengths of the data that it was worked out from

    @cached_property
    def got(self) -> Cells:
        return np.concatenate([got.numbers.ravel() for got, _ in self.cases])

    @cached_property
    def wanted(self) -> Target:
        return Target(
            join([wanted.grid.reshape((-1,)) for _, wanted in self.cases]),
            np.concatenate([wanted.below.ravel() for _, wanted in self.cases]),
            np.concatenate([wanted.above.ravel() for _, wanted in self.cases]),
        )

    @property
    def expected(self) -> Cells:
        return self.wanted.grid.numbers

    @cached_property
    def surprise(self) -> float:
        return _surprise(self.wanted)

    @cached_property
    def spare_surprise(self) -> float:
        """What is left after one cell has been spent on fitting a constant."""
        expected, width = self.expected, self.wanted.below + self.wanted.above
        if np.ptp(expected) <= 10 * width.max():
            return 0
        spent = int(np.argmax(np.abs(expected)))
        return _surprise(self.wanted[np.abs(expected - expected[spent]) > width])

    def fits(self, repaired: Cells) -> bool:
        first = slice(100)  # most guesses fail at once
        return all(
            self.wanted[part].accepts(array_grid(repaired[part])).all()
            for part in (first, slice(None))
        )

    def is_right(self) -> bool:
        return self.holds_after(lambda got: got)

    def holds_after(self, repair: Callable[[Grid], Grid]) -> bool:
        return all(wanted.accepts(repair(got)).all() for got, wanted in self.cases)


def diverged(evidence: Evidence) -> Diagnosis | None:
    usual = np.isfinite(evidence.expected)
    got, expected = np.abs(evidence.got[usual]), np.abs(evidence.expected[usual])
    if not np.isfinite(got).all():
        return plain(
            "Your result has become infinite or NaN. Look for a division by zero, the logarithm "
            "or root of a negative number, or steps that grow instead of shrinking."
        )
    if got.size and got.max() > 1e12 * max(expected.max(), 1):
        return plain(
            "Your numbers have blown up. If they come from a loop, check the sign and the size "
            "of each step."
        )
    return None


def explain(evidence: Evidence) -> Diagnosis | None:
    if np.iscomplexobj(evidence.got) or np.iscomplexobj(evidence.expected):
        return None
    if not np.isfinite(evidence.expected).all():
        return None
    for pattern in (_sign, _power, rearranged, _rounded, _off_by_one, _factor, _offset):
        if diagnosis := pattern(evidence):
            return diagnosis
    return None


def _sign(evidence: Evidence) -> Diagnosis | None:
    if evidence.surprise >= 6 and evidence.fits(-evidence.got):
        return plain("The sign is flipped. Check the order of a subtraction, or a missing minus.")
    return None


def _power(evidence: Evidence) -> Diagnosis | None:
    if evidence.surprise < 8:
        return None
    if evidence.fits(np.sqrt(evidence.got) * np.where(evidence.expected < 0, -1, 1)):
        return plain("Your result is the square of the right one. Is a square root missing?")
    if evidence.got.min() >= 0 and evidence.fits(evidence.got**2):
        return plain("Your result is the square root of the right one. Is there a root too many?")
    return None


def rearranged(evidence: Evidence) -> Diagnosis | None:
    shapes = [got.data.shape for got, _ in evidence.cases]
    if evidence.surprise < 10:
        return None
    square = all(len(shape) == 2 and shape[0] == shape[1] for shape in shapes)
    if square and evidence.holds_after(lambda got: Grid(got.data.T, got.bits.T)):
        return plain(TRANSPOSED)
    if evidence.holds_after(lambda got: got[::-1]):
        return plain("The values are right, but in reverse order.")
    # Few distinct values, such as labels, often have the right counts by chance.
    if not evidence.wanted.grid.is_number.all():
        distinct = int(label_codes(evidence.wanted.grid).max())
    else:
        values = np.unique(evidence.expected, return_index=True)[1]
        fractional = np.any(evidence.expected % 1) and _surprise(evidence.wanted[values]) >= 14
        distinct = 8 if fractional else len(values)
    if distinct >= 7 and all(_is_shuffled(got, wanted) for got, wanted in evidence.cases):
        return plain("The values are right, but in the wrong order.")
    return None


def _is_shuffled(got: Grid, wanted: Target) -> bool:
    def order(grid: Grid) -> tuple[Cells, ...]:
        cells = grid.numbers.ravel()
        if not grid.is_number.all():
            cells = np.array([hash(cell) for cell in grid.data.ravel().tolist()])
        return np.unravel_index(np.argsort(cells), grid.data.shape)

    return bool(wanted[order(wanted.grid)].accepts(got[order(got)]).all())


def _rounded(evidence: Evidence) -> Diagnosis | None:
    got, expected = evidence.got, evidence.expected
    for places in range(7):
        scaled = got * 10**places
        if np.all(np.abs(scaled - scaled.round()) <= 2e-7 * np.abs(scaled)):
            break
    else:
        return None
    unit = 10.0**-places
    # Short numbers land beside the right ones by chance.
    digits = np.log2(np.maximum(np.unique(np.abs(scaled[:1000].round())), 1)).sum()
    if digits < 7 or not np.any(np.abs(expected / unit - np.round(expected / unit)) > 1e-3):
        return None
    error = np.abs(got - expected)
    if np.all(error <= unit * 0.501) or (digits >= 10 and np.all(error < unit)):
        where = f"{places} decimal place{'s' * (places > 1)}" if places else "whole numbers"
        advice = "Keep full precision, and round only when you print."
        return Diagnosis(
            f"Your result looks rounded to {where}. {advice}",
            f"Your result looks rounded. {advice}",
        )
    return None


def _off_by_one(evidence: Evidence) -> Diagnosis | None:
    advice = "Check where your counting starts and stops."
    if not np.any(evidence.expected % 1) and evidence.surprise >= 8:
        for step, word in ((1, "large"), (-1, "small")):
            if evidence.fits(evidence.got - step):
                return Diagnosis(
                    f"Your result is too {word} by exactly 1. {advice}",
                    f"Your result is off by a single step. {advice}",
                )
    early, late = slice(None, -1), slice(1, None)
    # Of two rows, one that matches its neighbour is more often a copy of it.
    has_three_rows = any(got.data.shape[:1] >= (3,) for got, _ in evidence.cases)
    for mine, theirs in ((early, late), (late, early)) if has_three_rows else ():
        shifted = Evidence([(got[mine], wanted[theirs]) for got, wanted in evidence.cases])
        if shifted.got.size >= 3 and shifted.surprise >= 14 and shifted.is_right():
            return plain(
                "Except at one end, the values are right, but each is in its neighbour's place. "
                "Check your indices, and whether you record a value before or after updating it."
            )
    return None


def _factor(evidence: Evidence) -> Diagnosis | None:
    got, expected = evidence.got, evidence.expected
    largest = int(np.argmax(np.abs(expected)))
    factor = float(got[largest] / expected[largest])
    if not (np.isfinite(factor) and 1e-12 < abs(factor) < 1e12):
        return None
    ratio = max(abs(factor), 1 / abs(factor))
    whole = round(ratio)
    exact = np.sign(factor) * (whole if abs(factor) > 1 else 1 / whole)
    # The larger the factor, the likelier that some whole number fits.
    if (
        whole > 1
        and whole in (2, 100, *evidence.sizes)  # a mean of six points is not 31 times too small
        and evidence.surprise >= 7 + 2 * np.log2(whole) ** 0.7
        and evidence.fits(got / exact)
    ):
        return _named_factor(whole, factor)
    if evidence.spare_surprise >= 10 and evidence.fits(got / factor):
        advice = "Check the constants in your formula, and what you divide by."
        return Diagnosis(
            f"Your result is {factor:.6g} times the right one. {advice}",
            f"Your result is off by a constant factor. {advice}",
        )
    return _factor_by_case(evidence)


def _named_factor(whole: int, factor: float) -> Diagnosis:
    size = "large" if abs(factor) > 1 else "small"
    sign = " and has the wrong sign" if factor < 0 else ""
    if whole == 2:
        cause = "is a 2 or a ½ missing from your formula, or is there one too many?"
    elif whole == 100:
        cause = "a percentage and a fraction mixed up?"
    else:
        cause = "a sum where a mean belongs?" if size == "large" else "a mean where a sum belongs?"
    return Diagnosis(
        f"Your result is {whole:,} times too {size}{sign}: {cause}",
        f"Your result is too {size} by a constant factor{sign}. Check your formula's constants, "
        "and whether it needs a sum or a mean.",
    )


def _factor_by_case(evidence: Evidence) -> Diagnosis | None:
    """A whole factor that changes from case to case, as the number of data points does."""
    if len(evidence.cases) < 2 or evidence.surprise < 12 * len(evidence.cases):
        return None
    for size, power in (("large", 1), ("small", -1)):
        factors = []
        for got, wanted in evidence.cases:
            ratio = np.abs(got.numbers).sum() / np.abs(wanted.grid.numbers).sum()
            factors.append(np.full(got.data.size, np.round(ratio**power)))
        whole = np.concatenate(factors)
        if whole.min() >= 1 and whole.max() < 10_000 and evidence.fits(evidence.got / whole**power):
            cause = "a sum where a mean" if size == "large" else "a mean where a sum"
            return plain(
                f"Your result is too {size} by a factor that depends on the input: {cause} belongs?"
            )
    return None


def _offset(evidence: Evidence) -> Diagnosis | None:
    smallest = int(np.argmin(np.abs(evidence.expected)))
    offset = float(evidence.got[smallest] - evidence.expected[smallest])
    if evidence.spare_surprise < 10 or not evidence.fits(evidence.got - offset):
        return None
    size = "large" if offset > 0 else "small"
    advice = "Is a term missing, or added once too often?"
    return Diagnosis(
        f"Every value is too {size} by {abs(offset):.6g}. {advice}",
        f"Every value is too {size} by the same amount. {advice}",
    )
