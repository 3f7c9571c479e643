"""Tolerances for results of random draws, from the reference's spread over many seeds."""

import math
from collections.abc import Sequence

import numpy as np

from grader.values.aligning import CellPair, Misfit, align
from grader.values.comparing import DEFAULT_RULE, why_not, with_margin
from grader.values.inert import Array, BadValue, Cells, Items, Value
from grader.values.letter_case import folded
from grader.values.tolerance import Rule, target
from grader.values.up_to import undo


def calibrate(samples: Sequence[Value], rule: Rule = DEFAULT_RULE) -> tuple[Value, Value]:
    """The most typical sample, and the margin around it that a correct answer stays within.

    Pass the check's rule if it has `up_to`, so that an allowed difference is not taken for noise.
    """
    if len(samples) < 2:
        raise BadValue("A noisy check needs the reference's values under at least two seeds.")
    with np.errstate(all="ignore"):
        distance = np.zeros(len(samples))
        for runs in _runs(samples, samples[0], rule):
            spread = np.abs(runs - np.median(runs, axis=0)) / runs.std(axis=0)
            distance += np.nansum(spread.reshape(len(samples), -1) ** 2, axis=1)
        typical = int(np.argmin(distance))
        pieces = _runs(samples, samples[typical], rule)
        varying = sum(int(np.count_nonzero(runs.std(axis=0))) for runs in pieces)
        rooms = [Array(_room(runs, runs[typical], max(varying, 1))) for runs in pieces]
    return samples[typical], Items("list", tuple(rooms))


def _runs(samples: Sequence[Value], centre: Value, rule: Rule) -> list[Cells]:
    """For each piece of `centre`, its numbers in every sample."""
    table = []
    for sample in samples:
        try:
            pieces = list(align(folded(sample, rule), folded(centre, rule), rule.allows("order")))
        except Misfit as misfit:
            raise _unsteady(f"its structure changes ({_about_a_run(str(misfit))})") from None
        row = []
        for piece in pieces:
            if block := with_margin(piece):
                row.append(_numbers(undo(block, block.target(rule), rule)))
            elif why_not(piece, rule):
                raise _unsteady("it holds a large sparse matrix, or uneven items in no order")
            else:
                row.append(np.zeros(0))
        table.append(row)
    return [np.array(runs) for runs in zip(*table, strict=True)]


def _numbers(block: CellPair) -> Cells:
    got, expected = block.got, block.expected
    if block.labels and not target(block.labels[1], DEFAULT_RULE).accepts(block.labels[0]).all():
        raise _unsteady("its row labels change")
    differs = ~block.target(DEFAULT_RULE).accepts(got)
    if np.any(differs & ~(got.is_number & expected.is_number)):
        raise _unsteady("a part that is not a number changes")
    finite = np.isfinite(got.numbers) & np.isfinite(expected.numbers)
    if np.any(differs & ~finite):
        raise _unsteady("it is NaN or infinite under some of them")
    return np.where(finite, got.numbers, 0)


def _about_a_run(reason: str) -> str:
    return reason.replace("Your result", "one").replace("In your result", "in one").rstrip(".")


def _unsteady(cause: str) -> BadValue:
    return BadValue(
        f"The value cannot be calibrated over seeds: {cause}. "
        "Return a number that sums it up, such as a loss or an accuracy."
    )


def _room(runs: Cells, centre: Cells, varying: int) -> Cells:
    """How far below and above the centre each cell may lie."""
    mean, deviation = runs.mean(axis=0), runs.std(axis=0, ddof=1)
    scores = ((runs - mean) / deviation).real
    below = _reach(-scores, varying) * deviation + (centre - mean).real
    above = _reach(scores, varying) * deviation + (mean - centre).real
    room: Cells = np.nan_to_num(np.array([below, above], float))
    return room


def _reach(scores: Cells, varying: int) -> Cells:
    """How many standard deviations above the mean to allow, given each run's standard score.

    The constants were chosen by simulation: see benchmarks/noise.py.
    """
    signs = np.array([-1 / scores.min(axis=0), (scores**3).mean(axis=0)])
    known = signs[:, np.isfinite(signs).all(axis=0)]
    # Some of many cells will hide their tail by chance, so each gets at least the shared one.
    shared = _tail(*known.mean(axis=1)) if known.size else 0
    many = math.log(varying)
    tail = np.fmax(_tail(*signs) * (1 + 0.15 * many), shared * (1 + 0.3 * many + 0.05 * many**2))
    reach: Cells = 6 + 0.3 * many + tail
    return reach


def _tail(bunching: Cells, skew: Cells) -> Cells:
    """Runs bunched against a floor have a long tail above, even if none of them shows it."""
    tail: Cells = np.maximum(16 * np.clip(bunching - 0.6, 0, 0.6), 6 * np.clip(skew, 0, 1.5))
    return tail
