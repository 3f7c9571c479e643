"""Pair the items of two collections that have no order: rows, sparse rows, or any values."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from grader.values import inert
from grader.values.aligning import Bag, CellPair, block_shape, members_of
from grader.values.grid import Shape, array_grid, flatten, join
from grader.values.inert import Cells, Scalar, Value
from grader.values.outlining import Scattered, outline
from grader.values.pairing import Pairing, pair, spans
from grader.values.python_objects import identities, rounded
from grader.values.tolerance import Rule, Target, target

_AT_ONCE = 1_000_000  # cells
_SMALL_BAG = 100  # members


def pair_rows(block: CellPair, wanted: Target) -> Pairing:
    count = block.shape[0]
    parts = [(block.got.reshape((count, -1)), wanted.reshape((count, -1)))]
    if block.labels:
        mine, theirs = (labels.reshape((count, 1)) for labels in block.labels)
        parts.append((mine, target(theirs, Rule())))
    reach = np.hstack([np.maximum(goal.below, goal.above) for _, goal in parts])

    def fits(rows: Cells, others: Cells) -> Cells:
        good = np.ones(len(rows), bool)
        for at in np.array_split(np.arange(len(rows)), len(rows) * reach[0].size // _AT_ONCE + 1):
            for cells, goal in parts:
                good[at] &= goal[rows[at]].accepts(cells[others[at]]).all(axis=1)
        return good

    where = np.indices(reach.shape, np.int32).reshape(2, -1)
    got, expected = (
        Scattered(join(grids, axis=1).reshape((-1,)), *where)
        for grids in ([cells for cells, _ in parts], [goal.grid for _, goal in parts])
    )
    return pair(outline(got, expected, reach.ravel(), np.zeros((2, count), int)), fits)


def pair_sparse_rows(block: CellPair, shape: Shape, rule: Rule) -> tuple[Pairing, Cells]:
    """Also gives the rows' numbers, since those that are empty on both sides are left out."""
    assert block.positions is not None
    width = math.prod(shape[1:])
    rows, item = np.unique(block.positions // width, return_inverse=True)
    columns, place = np.unique(block.positions % width, return_inverse=True)
    got, expected = (
        Scattered(side[stored], item[stored], place[stored])
        for side in (block.got, block.expected)
        for stored in [side.data != 0]
    )
    # Index -1 stands for a cell that is not stored.
    mine, theirs = (array_grid(np.pad(side.cells.data, (0, 1))) for side in (got, expected))
    wanted = target(theirs, rule)
    got_keys, expected_keys = (side.item * len(columns) + side.place for side in (got, expected))
    got_starts, starts = (
        np.searchsorted(s.item, np.arange(len(rows) + 1)) for s in (got, expected)
    )

    def look_up(keys: Cells, items: Cells, places: Cells) -> Cells:
        if not len(keys):
            return np.full(len(items), -1)
        sought = items * len(columns) + places
        at = np.searchsorted(keys, sought) % len(keys)
        return np.where(keys[at] == sought, at, -1)

    def fits(boxes: Cells, points: Cells) -> Cells:
        good = np.ones(len(boxes), bool)
        which, at = spans(starts[boxes], starts[boxes + 1] - starts[boxes])
        across = look_up(got_keys, points[which], expected.place[at])
        good[which[~wanted[at].accepts(mine[across])]] = False
        which, at = spans(got_starts[points], got_starts[points + 1] - got_starts[points])
        across = look_up(expected_keys, boxes[which], got.place[at])
        good[which[~wanted[across].accepts(mine[at])]] = False
        return good

    strays = wanted.above[-1] * np.diff(got_starts).max()
    kinds = np.zeros((2, len(rows)), int)
    return pair(outline(got, expected, wanted.above[:-1], kinds, strays), fits), rows


def pair_members(
    bag: Bag, rule: Rule, matches: Callable[[list[tuple[Value, Value]]], list[bool]]
) -> Pairing:
    known: dict[tuple[int, int], bool] = {}

    def fits(boxes: Cells, points: Cells) -> Cells:
        pairs = list(zip(boxes.tolist(), points.tolist(), strict=True))
        new = [each for each in pairs if each not in known]
        verdicts = matches([(bag.got[point], bag.expected[box]) for box, point in new])
        known.update(zip(new, verdicts, strict=True))
        return np.array([known[each] for each in pairs], bool)

    count = len(bag.expected)
    if count <= _SMALL_BAG and fits(np.arange(count), np.arange(count)).all():
        return Pairing(np.arange(count), np.arange(0))
    walk = _Walk()
    (got, _, got_keys), (expected, sizes, keys) = walk.scatter(bag.got), walk.scatter(bag.expected)
    reach = target(expected.cells, rule, sizes=sizes).above
    if rule.is_bound or rule.allows("sign"):
        reach = np.full(reach.shape, np.inf)
    strays = 0.0
    if walk.has_sparse:
        around_zero = reach[expected.cells.numbers == 0].max(initial=0)
        strays = around_zero * np.bincount(got.item).max(initial=0)
    places = np.unique(np.concatenate([got.place, expected.place]), return_inverse=True)[1]
    if walk.has_table or walk.has_sparse:  # columns may come in any order, and zeros be left out
        places[:] = 0
    got = replace(got, place=places[: len(got.place)])
    expected = replace(expected, place=places[len(got.place) :])
    return pair(outline(got, expected, reach, np.array([got_keys, keys]), strays), fits)


class _Walk:
    """Scatters any values. A cell's place is the keys that lead to it, and its position there."""

    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {}
        self.has_table = self.has_sparse = False

    def number(self, name: Hashable) -> int:
        return self.numbers.setdefault(name, len(self.numbers) + 1)

    def scatter(self, members: Sequence[Value]) -> tuple[Scattered, Cells, Cells]:
        """Also gives the sizes of their blocks, and a number for each member's keys."""
        blocks: list[Value] = []
        layout: list[int] = []
        keys = [0] * len(members)

        def visit(value: Value, item: int, path: int, at: int, step: int) -> int:
            """Returns the next position. Within a set there are none, so the step is 0."""
            if isinstance(value, inert.Mapping):
                names = map(rounded, identities(value.keys))
                for key, part in zip(names, inert.parts(value.values), strict=True):
                    keys[item] += hash((self.number(key),)) >> 32
                    visit(part, item, self.number((path, at, key)), 0, step)
                return at + step
            after = 0
            if isinstance(value, inert.Set):
                step, after = 0, at + step
            elif isinstance(value, inert.Sparse):
                value, self.has_sparse = inert.Array(np.pad(value.data, (0, 1))), True
            elif isinstance(value, inert.DataFrame):
                self.has_table = True
            if (shape := () if isinstance(value, Scalar) else block_shape(value)) is not None:
                blocks.append(value.members if isinstance(value, inert.Set) else value)
                layout.extend((item, path, at, step, math.prod(shape)))
                return max(after, at + step * layout[-1])
            for part in members_of(value) or ():
                at = visit(part, item, path, at, step)
            return max(after, at)

        for item, member in enumerate(members):
            visit(member, item, 0, 0, 1)
        items, paths, starts, steps, sizes = np.array(layout, int).reshape(-1, 5).T
        which, offsets = spans(0 * sizes, sizes)
        place = paths[which] * 2**32 + starts[which] + steps[which] * offsets
        return Scattered(flatten(blocks), items[which], place), sizes, np.array(keys)
