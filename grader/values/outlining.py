"""Sums up items in a few numbers each, so that most pairs can be ruled out unseen."""

from dataclasses import dataclass

import numpy as np

from grader.values.grid import EXACT_IN_FLOAT, Grid, array_grid, label_codes
from grader.values.inert import Cells

_AXES = 6  # an item with more numbers than this has them folded together
_FAR = 1e200  # beyond any tolerance, yet safe to add up


@dataclass(frozen=True, eq=False)
class Scattered:
    """The cells of many items. In two that match, the cells at each place match too."""

    cells: Grid
    item: Cells
    place: Cells  # numbered from 0


@dataclass(frozen=True, eq=False)
class Boxes:
    """A box for each expected item, and a point for each given one.

    Two items can match only if the point lies in the box, and they are of one kind.
    """

    points: Cells  # a row for each axis, like the next two
    centres: Cells
    reach: Cells  # from a centre to its box's sides
    kinds: Cells  # two rows: of the points, and of the boxes


def outline(
    got: Scattered, expected: Scattered, reach: Cells, kinds: Cells, strays: float = 0
) -> Boxes:
    """Numbers go into weighted sums, and all other cells refine `kinds`.

    `strays` is how much an item may hold in all at places where the expected one has no cell.
    """
    sides, count = (got, expected), kinds.shape[1]
    # A float drops the last digits of a long integer, which may be all that tells it apart.
    long_is_exact = not (
        np.any((reach > 0) & (abs(expected.cells.numbers) + reach >= EXACT_IN_FLOAT))
        or any(np.any((s.cells.bits > 0) & (abs(s.cells.numbers) >= EXACT_IN_FLOAT)) for s in sides)
    )
    largest = EXACT_IN_FLOAT if long_is_exact else np.inf
    summed = [side.cells.is_number & (abs(side.cells.numbers) < largest) for side in sides]
    # A bound allows any number, even where the reference has NaN.
    exact = [~s.cells.is_number for s in sides] if np.isinf(reach).any() else [~s for s in summed]

    places = 1 + max(int(side.place.max(initial=0)) for side in sides)
    used = np.bincount(expected.place, summed[1], places) > 0
    axes = max(1, min(_AXES, int(used.sum())))
    axis = (np.cumsum(used) - 1) % axes
    # The last term covers the rounding of the sums.
    reach = reach + 1e-13 * np.where(summed[1], abs(expected.cells.numbers), 0)
    # Each place is measured in units of its tolerance, so that none drowns the others.
    units = np.bincount(expected.place, reach, places) / np.bincount(expected.place, None, places)
    weights = np.random.default_rng(0).uniform(1, 2, places)
    weights /= np.where(units > 0, np.clip(units, 1 / _FAR, _FAR), 1)

    def total(side: Scattered, numbers: Cells, limit: float) -> Cells:
        numbers *= weights[side.place]
        slots = (axis * count)[side.place] + side.item
        sums = np.bincount(slots, numbers.clip(-limit, limit, out=numbers), axes * count)
        return sums.astype(float, copy=False).reshape(axes, count)

    # Seen along a slanting line, two complex numbers are no further apart than they were.
    slant = 0.8 + 0.6j if any(np.iscomplexobj(side.cells.numbers) for side in sides) else 1
    points, centres = (
        total(side, (np.where(chosen, side.cells.numbers, 0) * slant).real, _FAR)
        for side, chosen in zip(sides, summed, strict=True)
    )
    reach = total(expected, reach, 2 * _FAR) * (1 + 1e-9) + min(strays * weights.max(), 1e300)
    return Boxes(points, centres, reach, _refined(kinds, sides, exact))


def _refined(kinds: Cells, sides: tuple[Scattered, ...], chosen: list[Cells]) -> Cells:
    """Adds a hash of each chosen cell and its place. A clash only costs time."""
    parts = list(zip(sides, chosen, strict=True))
    words = np.concatenate([side.cells.data[at] for side, at in parts])
    if not (len(words) or kinds.any()):
        return kinds
    words[np.concatenate([np.isnan(side.cells.numbers[at]) for side, at in parts])] = 0
    place = np.concatenate([side.place[at] for side, at in parts])
    item = np.concatenate([s.item[at] + row * kinds.shape[1] for row, (s, at) in enumerate(parts)])
    rng = np.random.default_rng(0)
    of_word, of_place = (
        rng.integers(2**63, size=codes.max(initial=0) + 1)[codes] | 1
        for codes in (label_codes(array_grid(words)), place)
    )
    hashes = kinds.flatten()
    np.add.at(hashes, item, of_word * of_place)
    return np.unique(hashes, return_inverse=True)[1].reshape(kinds.shape)
