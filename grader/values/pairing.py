"""Pairs as many expected items as possible with given ones, without trying every pair.

`outlining` has made each expected item a box, as wide as its tolerance, and each given one a point.
Whether two items whose outlines agree really match is for the caller's `fits` to say.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from grader.values.inert import Cells
from grader.values.outlining import Boxes

Fits: TypeAlias = Callable[[Cells, Cells], Cells]  # boxes and points, by number, pair by pair
_AT_ONCE = 100_000  # candidate pairs
_COUNTING = 100_000  # pairs still tried once the verdict is known, to count what is absent


@dataclass(frozen=True, eq=False)
class Pairing:
    partner: Cells  # each box's point, or -1
    absent: Cells  # boxes for which there is certainly no point left
    is_best: bool = True  # whether those are all that have no partner


def pair(outline: Boxes, fits: Fits) -> Pairing:
    search = _Search(outline, fits)
    if (partner := search.by_sorting()) is not None:
        return Pairing(partner, partner[:0])
    if len(outline.points) == 1 and search.offer(*_along_one_axis(outline)):
        return Pairing(search.partner, np.flatnonzero(search.partner < 0))
    # Close pairs are seldom undone later, so they are made first.
    for share in (0, 0.01, 0.1, 1):
        boxes, points = np.flatnonzero(search.partner < 0), np.flatnonzero(search.owner < 0)
        search.offer(*_within_clusters(outline, boxes, points, share))
    return search.finish()


def spans(starts: Cells, sizes: Cells) -> tuple[Cells, Cells]:
    """Every number in each range, after the range that it is from."""
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (starts - np.cumsum(sizes) + sizes)[which]


def _clusters(outline: Boxes, boxes: Cells, points: Cells, share: float) -> Cells:
    """A row of numbers for the points and one for the boxes, equal wherever they could touch."""
    cluster = np.concatenate([outline.kinds[0, points], outline.kinds[1, boxes]])
    for given, centres, reach in zip(outline.points, outline.centres, outline.reach, strict=True):
        low, high = (
            np.concatenate([given[points], centres[boxes] + side * share * reach[boxes]])
            for side in (-1, 1)
        )
        order = np.argsort(low)
        gaps = np.maximum.accumulate(high[order])[:-1] < low[order][1:]
        cluster *= 1_000_003  # an overflow or a clash only joins two clusters
        cluster[order[1:]] += np.cumsum(gaps)
    return np.unique(cluster, return_inverse=True)[1].reshape(2, len(boxes))


def _within_clusters(
    outline: Boxes, boxes: Cells, points: Cells, share: float
) -> tuple[Cells, Cells]:
    """Pairs the boxes and the points of each cluster in sorted order."""
    mine, theirs = _clusters(outline, boxes, points, share)
    by_point = np.lexsort([outline.points[:, points].sum(axis=0), mine])
    by_box = np.lexsort([outline.centres[:, boxes].sum(axis=0), theirs])
    mine, theirs = mine[by_point], theirs[by_box]
    at = np.arange(len(boxes)) - np.searchsorted(theirs, theirs) + np.searchsorted(mine, theirs)
    met = at < np.searchsorted(mine, theirs, "right")
    return boxes[by_box[met]], points[by_point[at[met]]]


def _ranks(outline: Boxes, axis: int, groups: Cells) -> tuple[Cells, Cells, Cells]:
    """The points in order of group and then of `axis`, and where each box starts and ends in it."""
    given, centres, reach = outline.points[axis], outline.centres[axis], outline.reach[axis]
    # Complex numbers sort by their real part first.
    keys = groups[0] + 1j * given
    order, boxes = np.argsort(keys), np.lexsort([centres, groups[1]])
    keys, first, end = keys[order], np.empty_like(order), np.empty_like(order)
    first[boxes] = np.searchsorted(keys, (groups[1] + 1j * (centres - reach))[boxes])
    end[boxes] = np.searchsorted(keys, (groups[1] + 1j * (centres + reach))[boxes], "right")
    return order, first, end


def _along_one_axis(outline: Boxes) -> tuple[Cells, Cells]:
    """The best pairing: in order of their upper ends, boxes take their lowest free point."""
    order, first, end = _ranks(outline, 0, outline.kinds)
    boxes = np.lexsort([first, end])
    taken = np.full(len(order), -1)
    results, onward = taken.data, np.arange(len(order) + 1).data  # quicker than arrays in a loop
    for box, (at, stop) in enumerate(zip(first[boxes].data, end[boxes].data, strict=True)):
        while (skip := onward[at]) != at:
            onward[at] = at = onward[skip]
        if at < stop:
            results[box], onward[at] = at, at + 1
    return boxes[taken >= 0], order[taken[taken >= 0]]


class _Index:
    """Finds the points near a box: in strips along one axis, each sorted along a second."""

    def __init__(self, outline: Boxes, clusters: Cells) -> None:
        axes = [_ranks(outline, axis, clusters) for axis in range(len(outline.points))]
        axes.sort(key=lambda ranks: (ranks[2] - ranks[1]).sum())
        (across, first, end), (along, self.first, self.end) = axes[0], axes[:2][-1]
        self.count, width = len(across), max(1, int((end - first).mean() / 2))
        self.strip = first // width
        self.strips = np.where(end > first, (end - 1) // width + 1 - self.strip, 0)
        keys = np.argsort(across) // width * self.count + np.argsort(along)
        self.all_points = np.argsort(keys)
        self.all_keys = keys[self.all_points]

    def reset(self) -> None:
        self.points, self.keys, self.listed = self.all_points, self.all_keys, 0

    def near(self, boxes: Cells, via: Cells) -> Iterator[tuple[Cells, Cells]]:
        """Candidate pairs, some at a time, but none with a point that `via` has marked by then."""
        which, strips = spans(self.strip[boxes], self.strips[boxes])
        boxes, base = boxes[which], strips * self.count
        while len(boxes):
            if self.listed > len(self.keys):
                unseen = via[self.points] < 0
                self.points, self.keys, self.listed = self.points[unseen], self.keys[unseen], 0
            some = slice(_AT_ONCE // 20)
            first = np.searchsorted(self.keys, base[some] + self.first[boxes[some]])
            sizes = np.searchsorted(self.keys, base[some] + self.end[boxes[some]]) - first
            used = max(1, int(np.searchsorted(np.cumsum(sizes), _AT_ONCE)))
            which, at = spans(first[:used], sizes[:used])
            self.listed += len(at)
            unseen = via[self.points[at]] < 0
            yield boxes[which[unseen]], self.points[at[unseen]]
            boxes, base = boxes[used:], base[used:]


class _Search:
    """A pairing that grows by augmenting paths, so that no early choice can cost a match."""

    def __init__(self, outline: Boxes, fits: Fits) -> None:
        self.outline, self.fits, self.tried = outline, fits, 0
        self.partner, self.owner = np.full((2, outline.kinds.shape[1]), -1)
        self.rng = np.random.default_rng(0)

    def inside(self, boxes: Cells, points: Cells) -> Cells:
        """Which of the pairs, by number, have the point in the box."""
        outline = self.outline
        at = np.flatnonzero(outline.kinds[0, points] == outline.kinds[1, boxes])
        for given, centres, reach in zip(
            outline.points, outline.centres, outline.reach, strict=True
        ):
            at = at[np.abs(given[points[at]] - centres[boxes[at]]) <= reach[boxes[at]]]
        return at

    def by_sorting(self) -> Cells | None:
        """Every box's point, if sorting both sides is enough, as it is for most right answers."""
        outline = self.outline
        points = np.lexsort([outline.points.sum(axis=0), outline.kinds[0]])
        boxes = np.lexsort([outline.centres.sum(axis=0), outline.kinds[1]])
        partner = np.empty_like(points)
        partner[boxes] = points
        if len(self.inside(boxes, points)) < len(boxes):
            return None
        return partner if self.fits(np.arange(len(boxes)), partner).all() else None

    def offer(self, boxes: Cells, points: Cells) -> bool:
        """Keeps those of the pairs that fit, and says whether all did."""
        good, at = np.zeros(len(boxes), bool), self.inside(boxes, points)
        good[at] = self.fits(boxes[at], points[at])
        self.partner[boxes[good]], self.owner[points[good]] = points[good], boxes[good]
        return bool(good.all())

    def finish(self) -> Pairing:
        everything = np.arange(len(self.partner))
        if np.all(self.partner >= 0):
            return Pairing(self.partner, everything[:0])
        clusters = _clusters(self.outline, everything, everything, 1.001)
        absent, index, batch = np.zeros(len(everything), bool), None, 1
        while True:
            free = self.partner < 0
            absent |= free & ~np.isin(clusters[1], clusters[0, self.owner < 0])
            roots = np.flatnonzero(free & ~absent)
            if not len(roots) or (absent.any() and self.tried > _COUNTING):
                return Pairing(self.partner, np.flatnonzero(absent), not len(roots))
            index = index or _Index(self.outline, clusters)
            # A few at first, since one box that finds no point settles the verdict.
            absent[roots[:batch]] = not self.extend(roots[:batch], index)
            batch = min(4 * batch, len(everything))

    def extend(self, roots: Cells, index: _Index) -> bool:
        """Finds a point for some of the free boxes, moving others along. False if none can."""
        root, via, end = np.full((3, len(self.partner)), -1)
        root[roots] = frontier = roots
        index.reset()
        while len(frontier):
            reached = [frontier[:0]]
            for boxes, points in index.near(frontier, via):
                self.tried += len(boxes)
                at = self.rng.permutation(self.inside(boxes, points))
                # Free points first. A tree that has found one stops growing.
                is_free = self.owner[points[at]] < 0
                found = self.claim(boxes, points, at[is_free & (end[root[boxes[at]]] < 0)])
                end[root[boxes[found]]] = points[found]
                found = found[end[root[boxes[found]]] == points[found]]
                via[points[found]] = boxes[found]
                found = self.claim(boxes, points, at[~is_free & (end[root[boxes[at]]] < 0)])
                via[points[found]] = boxes[found]
                reached.append(self.owner[points[found]])
                root[reached[-1]] = root[boxes[found]]
            frontier = np.concatenate(reached)
            frontier = frontier[end[root[frontier]] < 0]
        points = end[end >= 0]
        while len(points):
            boxes = via[points]
            released = self.partner[boxes]
            self.partner[boxes], self.owner[points] = points, boxes
            points = released[released >= 0]
        return bool(np.any(end >= 0))

    def claim(self, boxes: Cells, points: Cells, at: Cells) -> Cells:
        """Of the pairs `at`, one that fits for each point. The first that is tried usually does."""
        if not len(at):
            return at
        first = at[np.unique(points[at], return_index=True)[1]]
        good = self.fits(boxes[first], points[first])
        if good.all():
            return first
        rest = at[np.isin(points[at], points[first[~good]])]
        rest = rest[self.fits(boxes[rest], points[rest])]
        return np.concatenate([first[good], rest[np.unique(points[rest], return_index=True)[1]]])
