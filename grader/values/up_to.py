"""The differences that `up_to` allows. Each function undoes one, as far as it can be undone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grader.values import inert
from grader.values.aligning import CellPair
from grader.values.grid import Grid, join
from grader.values.inert import Cells
from grader.values.tolerance import Rule, Target, target

_PAIRWISE_CELLS = 4_000_000  # up to here, every row is tried against every other


def is_unordered(block: CellPair, rule: Rule) -> bool:
    """`up_to="order"` frees the outermost sequence only, and a set has no order anywhere."""
    return not block.is_scalar and (rule.up_to == "order" or inert.is_set(block.source))


def is_relabeled(block: CellPair, rule: Rule) -> bool:
    """Only whole numbers and text are labels, so a score beside the labels must still match."""
    numbers = block.expected.numbers
    return (
        rule.up_to == "relabeling" and numbers.size > 1 and np.array_equal(numbers, numbers.round())
    )


def undo(block: CellPair, wanted: Target, rule: Rule) -> CellPair:
    """The block with the student's cells brought as near the expected ones as `rule` allows."""
    if block.positions is not None or not block.got.data.size:
        return block
    if is_unordered(block, rule):
        return _reorder(block, wanted)
    if is_relabeled(block, rule):
        return replace(block, got=_relabel(block.got, block.expected))
    if rule.up_to == "sign" and not (block.is_scalar and block.path):
        return replace(block, got=_flip(block.got, wanted))
    return block


def _flip(got: Grid, wanted: Target) -> Grid:
    if not got.is_number.all():
        return got
    shape = got.data.shape
    # A matrix holds vectors along its longer side, each with a sign of its own.
    axes: list[int | None] = [None]
    if len(shape) == 2:
        axes += [axis for axis in (0, 1) if shape[axis] == max(shape)]
    agreement = np.nan_to_num((got.numbers * wanted.grid.numbers.conj()).real)
    flipped = [
        Grid(np.where(agreement.sum(axis, keepdims=True) < 0, -got.numbers, got.numbers), got.bits)
        for axis in axes
    ]

    def badness(grid: Grid) -> tuple[int, float]:
        distance = np.nansum(np.abs(grid.numbers - wanted.grid.numbers))
        return int(np.count_nonzero(~wanted.accepts(grid))), float(distance)

    return min([got, *flipped], key=badness)


def label_codes(grid: Grid) -> Cells:
    """A number for each cell, equal where the cells are."""
    cells = grid.data.ravel()
    if cells.dtype != object:
        return np.unique(cells, return_inverse=True)[1]
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(cell, len(codes)) for cell in cells.tolist()], int)


def _relabel(got: Grid, expected: Grid) -> Grid:
    """Give each of the student's groups the label of the expected group it overlaps most."""
    mine, theirs = label_codes(got), label_codes(expected)
    width = int(theirs.max()) + 1
    _, firsts, sizes = np.unique(mine * width + theirs, return_index=True, return_counts=True)
    example = np.full(int(mine.max()) + 1, -1)
    taken = set()
    for first in firsts[np.argsort(-sizes, kind="stable")].tolist():
        if example[mine[first]] < 0 and theirs[first] not in taken:
            example[mine[first]] = first
            taken.add(theirs[first])
    renamed = expected.data.ravel()[example[mine]]
    unnamed = (example[mine] < 0) | ~np.isfinite(got.numbers.ravel())
    if unnamed.any():
        renamed = renamed.astype(object)
        renamed[unnamed] = None
    return Grid(renamed.reshape(got.data.shape), expected.bits)


def _reorder(block: CellPair, wanted: Target) -> CellPair:
    rows = (len(block.got.data), -1)
    got = block.got.reshape(rows)
    wanted = Target(
        wanted.grid.reshape(rows), wanted.below.reshape(rows), wanted.above.reshape(rows)
    )
    if block.labels:
        mine, theirs = (labels.reshape(rows) for labels in block.labels)
        exact = target(theirs, Rule())
        got = join([mine, got], axis=1)
        wanted = Target(
            join([theirs, wanted.grid], axis=1),
            np.hstack([exact.below, wanted.below]),
            np.hstack([exact.above, wanted.above]),
        )
    order = _sorted_pairing(got, wanted)
    if not wanted.accepts(got[order]).all() and rows[0] * got.data.size <= _PAIRWISE_CELLS:
        order = _best_pairing(got, wanted)
    labels = block.labels and (block.labels[0][order], block.labels[1])
    return replace(block, got=block.got[order], labels=labels)


def _best_pairing(got: Grid, wanted: Target) -> Cells:
    """Pair as many rows as can match. The rest go to their nearest, which `calibrate` needs."""
    fits = np.asarray(wanted[:, None].accepts(got[None]).all(axis=2))
    order = np.array(pair_up([np.flatnonzero(row).tolist() for row in fits]))
    rows = np.flatnonzero(~fits[np.arange(len(order)), order])
    spare = order[rows]
    if len(rows) and got.data.shape[1] == 1:
        order[rows] = spare[_sorted_pairing(got[spare], wanted[rows])]
        return order
    for row in rows:
        nearest = np.argmin(np.abs(got.numbers[spare] - wanted.grid.numbers[row]).sum(axis=1))
        order[row], spare = spare[nearest], np.delete(spare, nearest)
    return order


def _sorted_pairing(got: Grid, wanted: Target) -> Cells:
    """Pair rows by sorting both sides, with numbers that nearly tie treated as equal."""
    count, width = got.data.shape
    both = join([got, wanted.grid])
    numbers = both.numbers.real
    order = np.argsort(numbers, axis=0)
    reach = np.tile(np.maximum(wanted.below, wanted.above), (2, 1))
    reach[:count] = 0
    ranked, reach = (np.take_along_axis(cells, order, 0) for cells in (numbers, reach))
    # A new group starts where no tolerance so far reaches up, and none to come reaches down.
    top = np.maximum.accumulate(ranked + reach, axis=0)[:-1]
    bottom = np.fmin.accumulate((ranked - reach)[::-1], axis=0)[::-1][1:]
    starts = (top < bottom) | (np.isnan(ranked[1:]) & ~np.isnan(ranked[:-1]))
    groups = np.zeros(numbers.shape, int)
    np.put_along_axis(groups, order[1:], np.cumsum(starts, axis=0), 0)
    keys = [both.numbers.imag.T, numbers.T, groups.T]
    if both.data.dtype in (np.int64, np.uint64):
        keys.insert(0, both.data.T % 4096)  # the digits of a long integer that a float drops
    if both.data.dtype == object:
        words = Grid(np.where(both.is_number, 0, both.data), both.bits)
        keys.append(label_codes(words).reshape(-1, width).T)
    stacked = np.concatenate(keys)
    pairing = np.empty(count, int)
    pairing[np.lexsort(stacked[:, count:])] = np.lexsort(stacked[:, :count])
    return pairing


def pair_up(candidates: Sequence[Sequence[int]]) -> list[int]:
    """A different partner for each row, one of its candidates for as many rows as possible."""
    partner: dict[int, int] = {}
    owner: dict[int, int] = {}
    for start in range(len(candidates)):
        reached_from: dict[int, int] = {}
        queue = [start]
        free = None
        for row in queue:
            fresh = [option for option in candidates[row] if option not in reached_from]
            reached_from.update(dict.fromkeys(fresh, row))
            free = next((option for option in fresh if option not in owner), None)
            if free is not None:
                break
            queue += [owner[option] for option in fresh]
        while free is not None:
            row = owner[free] = reached_from[free]
            partner[row], free = free, partner.get(row)
    spare = (option for option in range(len(candidates)) if option not in owner)
    return [partner[row] if row in partner else next(spare) for row in range(len(candidates))]
