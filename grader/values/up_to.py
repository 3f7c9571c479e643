"""The differences that `up_to` allows. Each function undoes one, as far as it can be undone."""

from dataclasses import replace

import numpy as np

from grader.values import inert
from grader.values.aligning import CellPair
from grader.values.grid import Grid, join, label_codes
from grader.values.inert import Cells
from grader.values.tolerance import Rule, Target
from grader.values.unordered import pair_rows


def is_unordered(block: CellPair, rule: Rule) -> bool:
    """`up_to="order"` frees the outermost sequence only, and a set has no order anywhere."""
    is_sequence = not (block.is_scalar or block.is_dict)
    return is_sequence and (rule.allows("order") or isinstance(block.source, inert.Set))


def is_relabeled(block: CellPair, rule: Rule) -> bool:
    """Only whole numbers and text are labels, so a score beside the labels must still match."""
    numbers = block.expected.numbers
    return (
        rule.allows("relabeling") and numbers.size > 1 and np.array_equal(numbers, numbers.round())
    )


def undo(block: CellPair, wanted: Target, rule: Rule) -> CellPair:
    """The block with the student's cells brought as near the expected ones as `rule` allows."""
    if block.is_dict or not block.size:
        return block
    if is_unordered(block, rule):
        if block.positions is not None:
            return block
        tries = (_reorder(each, wanted, rule) for each in orientations(block, rule))
        return min(tries, key=lambda each: np.nansum(abs(each.got.numbers - each.expected.numbers)))
    if is_relabeled(block, rule):
        return replace(block, sides=(_relabel(block), block.expected))
    if rule.allows("sign") and not (block.is_scalar and block.path):
        return replace(block, sides=(_flip(block, wanted), block.expected))
    return block


def orientations(block: CellPair, rule: Rule) -> list[CellPair]:
    """The signs to try where order is free too: a vector's two, or the nearest for each row."""
    if not (rule.allows("sign") and rule.allows("order") and block.got.is_number.all()):
        return [block]
    mine, theirs = (s.numbers.reshape(block.shape[0], -1) for s in (block.got, block.expected))
    if len(block.shape) == 1:
        choices = [mine, -mine]
    else:
        nearer = [abs(theirs - row).sum(1).min() <= abs(theirs + row).sum(1).min() for row in mine]
        choices = [np.where(np.array(nearer)[:, None], mine, -mine)]
    grids = (Grid(numbers.reshape(block.shape), block.got.bits) for numbers in choices)
    return [block, *(replace(block, sides=(grid, block.expected)) for grid in grids)]


def _flip(block: CellPair, wanted: Target) -> Grid:
    got = block.got
    if not got.is_number.all():
        return got
    shape, cells = block.shape, np.arange(block.size)
    if isinstance(block.source, inert.Sparse) and block.positions is not None:
        shape, cells = block.source.shape, block.positions
    # A matrix holds vectors along its longer side, each with a sign of its own.
    groupings = [0 * cells]
    if len(shape) == 2:
        sides = zip(shape, np.divmod(cells, shape[1])[::-1], strict=True)
        groupings += [np.unique(at, return_inverse=True)[1] for n, at in sides if n == max(shape)]
    agreement = np.nan_to_num((got.numbers * wanted.grid.numbers.conj()).real).ravel()
    opposed = (np.bincount(vector, agreement)[vector] < 0 for vector in groupings)
    flipped = [
        Grid(np.where(at.reshape(block.shape), -got.numbers, got.numbers), got.bits)
        for at in opposed
    ]

    def badness(grid: Grid) -> tuple[int, float]:
        distance = np.nansum(np.abs(grid.numbers - wanted.grid.numbers))
        return int(np.count_nonzero(~wanted.accepts(grid))), float(distance)

    return min([got, *flipped], key=badness)


def _relabel(block: CellPair) -> Grid:
    """Give each of the student's groups the label of the expected group it overlaps most."""
    got, expected = block.got, block.expected
    mine, theirs = label_codes(got), label_codes(expected)
    width = int(theirs.max()) + 1
    _, firsts, overlap = np.unique(mine * width + theirs, return_index=True, return_inverse=True)
    sizes = np.bincount(overlap, block.weights.ravel())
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
    if rule.is_bound:
        order[rows] = spare
    elif len(rows):
        cells = join([side.reshape((len(order), -1)) for side in (block.got, block.expected)])
        labels = label_codes(join(list(block.labels))) if block.labels else np.zeros(2 * len(order))
        left = np.concatenate([spare, len(order) + rows])
        order[rows] = spare[_nearest(cells[left], labels[left])]
    labels_after = block.labels and (block.labels[0][order], block.labels[1])
    return replace(block, sides=(block.got[order], block.expected), labels=labels_after)


def _nearest(cells: Grid, labels: Cells) -> Cells:
    """For each row of the second half, the row of the first half that is most like it."""
    count = len(labels) // 2
    numbers = np.nan_to_num(cells.numbers.real + cells.numbers.imag, posinf=0, neginf=0)
    noise = np.abs(np.sort(numbers[:count], axis=0) - np.sort(numbers[count:], axis=0)).mean(axis=0)
    # Labels, text and numbers that only changed places say which rows may be paired.
    text = label_codes(Grid(np.where(cells.is_number, 0, cells.data), cells.bits))
    steady = np.column_stack([labels, text.reshape(numbers.shape), numbers[:, noise == 0]])
    kinds = np.unique(steady, axis=0, return_inverse=True)[1].ravel()
    numbers, noise = numbers[:, noise > 0], noise[noise > 0]
    # Each column counts in units of its noise, though less so where few rows show that.
    unit = (noise + 1e-6 * numbers.std(axis=0)) ** (count / (count + 10))
    numbers = (numbers - numbers.mean(axis=0)) / unit
    mine, theirs, partner = numbers[:count], numbers[count:], np.empty(count, int)
    if len(noise) < 2:  # lone numbers are best paired in sorted order
        by_size = np.lexsort([*numbers.T, kinds])
        partner[by_size[by_size >= count] - count] = by_size[by_size < count]
        return partner
    squares = (mine**2).sum(axis=1)
    for at, (row, kind) in enumerate(zip(theirs, kinds[count:], strict=True)):
        partner[at] = np.argmin(squares - mine @ (2 * row) + 1e100 * (kinds[:count] != kind))
        squares[partner[at]] = np.inf
    return partner
