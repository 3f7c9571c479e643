"""The differences that `up_to` allows. Each function undoes one, as far as it can be undone."""

from dataclasses import replace

import numpy as np

from grader.values import inert
from grader.values.aligning import CellPair
from grader.values.grid import Grid, join, label_codes
from grader.values.tolerance import Rule, Target
from grader.values.unordered import pair_rows

_NEAREST_CELLS = 4_000_000  # up to here, a row with no match is tried against every spare one


def is_unordered(block: CellPair, rule: Rule) -> bool:
    """`up_to="order"` frees the outermost sequence only, and a set has no order anywhere."""
    is_sequence = not (block.is_scalar or block.is_dict)
    return is_sequence and (rule.up_to == "order" or isinstance(block.source, inert.Set))


def is_relabeled(block: CellPair, rule: Rule) -> bool:
    """Only whole numbers and text are labels, so a score beside the labels must still match."""
    numbers = block.expected.numbers
    return (
        rule.up_to == "relabeling" and numbers.size > 1 and np.array_equal(numbers, numbers.round())
    )


def undo(block: CellPair, wanted: Target, rule: Rule) -> CellPair:
    """The block with the student's cells brought as near the expected ones as `rule` allows."""
    if block.positions is not None or block.is_dict or not block.size:
        return block
    if is_unordered(block, rule):
        return _reorder(block, wanted, rule)
    if is_relabeled(block, rule):
        return replace(block, sides=(_relabel(block.got, block.expected), block.expected))
    if rule.up_to == "sign" and not (block.is_scalar and block.path):
        return replace(block, sides=(_flip(block.got, wanted), block.expected))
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


def _reorder(block: CellPair, wanted: Target, rule: Rule) -> CellPair:
    """Pairs the rows that match. The rest go to their nearest, which `calibrate` needs."""
    if rule.is_bound:  # only the text says which row is which
        wanted = Target(wanted.grid, *np.broadcast_to(np.inf, (2, *block.shape)))
    order = pair_rows(block, wanted).partner
    rows = np.flatnonzero(order < 0)
    spare = np.setdiff1d(np.arange(len(order)), order)
    got, expected = (side.reshape((len(order), -1)) for side in (block.got, block.expected))
    if block.labels:
        codes = label_codes(join(list(block.labels))).reshape(2, -1)
    else:
        codes = np.zeros((2, len(order)))
    mine, theirs = got.numbers, expected.numbers
    if mine.shape[1] > 1 and len(rows) * mine[spare].size <= _NEAREST_CELLS:
        for row in rows:
            distance = np.abs(mine[spare] - theirs[row]).sum(axis=1)
            nearest = np.lexsort([distance, codes[0][spare] != codes[1][row]])[0]
            order[row], spare = spare[nearest], np.delete(spare, nearest)
    else:
        rows = rows[np.lexsort([*theirs[rows].T[::-1], codes[1][rows]])]
        order[rows] = spare[np.lexsort([*mine[spare].T[::-1], codes[0][spare]])]
    labels = block.labels and (block.labels[0][order], block.labels[1])
    return replace(block, sides=(block.got[order], block.expected), labels=labels)
