"""Walks two values together, down to *pieces* that can be compared.

`{"w": [1, 2], "tags": {(1,), (2, 3)}}` has two. The list is a *block* of cells, held with the other
value's in a `CellPair`. The set's members differ in shape, so they form a `Bag`.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from grader.text import count
from grader.values import formulas, inert, models
from grader.values.grid import Grid, Shape, array_grid, grid_of, shape_of
from grader.values.inert import (
    Array,
    Cells,
    Column,
    DataFrame,
    Items,
    Scalar,
    Series,
    Set,
    Sparse,
    Value,
)
from grader.values.python_objects import identities, rounded
from grader.values.tolerance import Rule, Target, target
from grader.values.wording import code, preview, wrong_type


@dataclass(eq=False)
class CellPair:
    """Cells of the same shape from both values. A scalar has shape (1,)."""

    path: str
    sides: tuple[Value | Grid, Value | Grid]  # made into grids only if they need a closer look
    shape: Shape
    source: Value  # the part of the expected value that they came from
    labels: tuple[Grid, Grid] | None = None  # row labels, where they must agree
    positions: Cells | None = None  # where the cells lie in a sparse matrix

    @cached_property
    def got(self) -> Grid:
        return grid_of(self.sides[0], self.shape)

    @cached_property
    def expected(self) -> Grid:
        return grid_of(self.sides[1], self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_dict(self) -> bool:
        """Whether the cells are a large dict's values, each of which stands alone."""
        return isinstance(self.source, inert.Mapping)

    @property
    def weights(self) -> Cells:
        """How many cells each stands for: one zero stands for all that neither side stores."""
        weights = np.ones(self.shape, int)
        if isinstance(self.source, Sparse) and self.positions is not None:
            zero = np.argmax((self.got.data == 0) & (self.expected.data == 0))
            weights[zero] += math.prod(self.source.shape) - self.size
        return weights

    def target(self, rule: Rule, margin: Cells | None = None) -> Target:
        sizes = np.ones(self.size, int) if self.is_dict else None
        return target(self.expected, rule, margin, sizes)

    def place(self, at: tuple[np.intp, ...]) -> str:
        source = self.source
        if isinstance(source, DataFrame) and source.names:
            return f"row {at[0]}, column {code(preview(_member(source.names, int(at[1]))))}"
        if isinstance(source, Sparse) and self.positions is not None:
            at = np.unravel_index(self.positions[at], source.shape)
        return code(f"[{', '.join(map(str, at))}]")

    def entry(self, place: int) -> "CellPair":
        """One of a large dict's values."""
        assert isinstance(self.source, inert.Mapping)
        key, item = (_member(side, place) for side in (self.source.keys, self.source.values))
        sides = self.got[place, None], self.expected[place, None]
        return CellPair(f"{self.path}[{preview(key)}]", sides, (1,), item)

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.source, Scalar | Array) and shape_of(self.source) == ()


@dataclass(frozen=True, eq=False)
class Bag:
    """Equally many members from both values, in no order, which do not form a block."""

    path: str
    got: tuple[Value, ...]
    expected: tuple[Value, ...]


class Misfit(Exception):
    """The two values differ in structure."""

    def __init__(self, path: str, complaint: str, pair: tuple[Value, Value] | None = None) -> None:
        super().__init__(f"{subject(path)} {complaint}")
        self.pair = pair  # the parts at fault, if it is their shapes that differ


class NeedsMarker(Misfit):
    """They differ in how they are written, and may yet do the same."""

    def __str__(self) -> str:
        outcome = "It may still do the same as the expected one, so a person will mark it."
        return f"{super().__str__()} {outcome}"


def subject(path: str) -> str:
    return f"In your result, {code(path)}" if path else "Your result"


def align(
    got: Value, expected: Value, any_order: bool = False, path: str = ""
) -> Iterator[CellPair | Bag]:
    """The pieces to compare, in an order that depends on `expected` alone. Raises `Misfit`."""
    if inert.is_just(got, None) and not inert.is_just(expected, None):
        raise Misfit(path, "is `None`. Is a `return` missing?")
    if inert.is_just(got, ...):
        raise Misfit(path, "is still the placeholder `...`.")
    if isinstance(got, Scalar) and isinstance(expected, Scalar):
        yield CellPair(path, (got, expected), (1,), expected)
    elif isinstance(expected, inert.Model):
        if found := models.difference(got, expected):
            raise Misfit(path, found.words) if found.is_sure else NeedsMarker(path, found.words)
    elif isinstance(got, inert.Opaque) or isinstance(expected, inert.Opaque):
        raise _wrong_type(path, got, expected)
    elif isinstance(got, inert.Formula) and isinstance(expected, inert.Formula):
        if complaint := formulas.difference(got, expected):
            raise Misfit(path, complaint)
    elif isinstance(expected, inert.Mapping):
        if not isinstance(got, inert.Mapping):
            raise _wrong_type(path, got, expected)
        yield from _align_entries(got, expected, any_order, path)
    elif isinstance(got, Sparse) or isinstance(expected, Sparse):
        yield _sparse_block(got, expected, path)
    elif isinstance(got, Set) != isinstance(expected, Set) and not any_order:
        raise _wrong_type(path, got, expected)
    else:
        yield from _align_cells(got, expected, any_order or isinstance(expected, Set), path)


def _align_entries(
    got: inert.Mapping, expected: inert.Mapping, any_order: bool, path: str
) -> Iterator[CellPair | Bag]:
    order = _find(path, "key", got.keys, expected.keys)
    values = got.values if isinstance(order, range) else inert.take(got.values, order)
    shape = (len(order),)
    if len(order) >= inert.LARGE_DICT and shape == shape_of(values) == shape_of(expected.values):
        yield CellPair(path, (values, expected.values), shape, expected)
        return
    columns = map(inert.parts, (expected.keys, values, expected.values))
    for key, mine, item in zip(*columns, strict=True):
        yield from align(mine, item, any_order, f"{path}[{preview(key)}]")


def _align_cells(
    got: Value, expected: Value, any_order: bool, path: str
) -> Iterator[CellPair | Bag]:
    if isinstance(got, DataFrame) and isinstance(expected, DataFrame):
        got = _with_columns_of(got, expected, path)
    got_cells, expected_cells = _as_list(got), _as_list(expected)
    shape = block_shape(expected)
    if shape is not None and (fitted := _fit(got_cells, expected_cells, shape)) is not None:
        labels = _row_labels(got, expected, path)
        yield CellPair(path, (fitted, expected_cells), shape or (1,), expected, labels)
        return
    if shape is not None and (got_shape := shape_of(got_cells)) is not None:
        if len(shape) == len(got_shape) == 1:
            raise _wrong_length(path, got_shape[0], shape[0], (got_cells, expected_cells))
        if not shape or not got_shape:
            raise _wrong_type(path, got, expected)
        complaint = f"has shape {got_shape}, but shape {shape} was expected."
        raise Misfit(path, complaint, (got_cells, expected_cells))
    got_parts, expected_parts = members_of(got), members_of(expected)
    if got_parts is None or expected_parts is None:
        raise _wrong_type(path, got, expected)
    if len(got_parts) != len(expected_parts):
        raise _wrong_length(path, len(got_parts), len(expected_parts))
    if (labels := _row_labels(got, expected, path)) is not None:
        if any_order:
            got_parts, expected_parts = map(_labelled, labels, (got_parts, expected_parts))
        elif np.any(labels[0].data != labels[1].data):
            raise Misfit(path, "has different row labels (its index) from the expected ones.")
    if any_order:
        yield Bag(path, got_parts, expected_parts)
        return
    pieces = (
        piece
        for place, pair in enumerate(zip(got_parts, expected_parts, strict=True))
        for piece in align(*pair, False, f"{path}[{place}]")
    )
    if shape is None:
        yield from pieces
    else:
        list(pieces)  # raises at the item that is out of shape
        raise Misfit(path, f"has items of differing shapes, but shape {shape} was expected.")


def block_shape(expected: Value) -> Shape | None:
    """The shape of a value that is compared as one block of cells, and None for any other."""
    return None if _holds_table(expected) else shape_of(_as_list(expected))


def _as_list(value: Value) -> Value:
    return value.members if isinstance(value, Set) else value


def _holds_table(value: Value) -> bool:
    return isinstance(value, Items) and any(
        isinstance(item, Series | DataFrame) or _holds_table(item) for item in value.items
    )


def members_of(value: Value) -> tuple[Value, ...] | None:
    """A sequence's items or a table's rows, and None for anything else."""
    if isinstance(value, DataFrame):
        columns = map(inert.parts, value.columns)
        return tuple(Items("list", row) for row in zip(*columns, strict=True))
    if isinstance(value, Items | Set | Series) or (isinstance(value, Array) and value.data.ndim):
        return inert.parts(value)
    return None


def _member(column: Column, place: int) -> Value:
    return inert.parts(inert.take(column, [place]))[0]


def _labelled(labels: Grid, members: tuple[Value, ...]) -> tuple[Value, ...]:
    return tuple(
        inert.Mapping(Items("list", (Scalar(label),)), Items("list", (member,)))
        for label, member in zip(labels.data.tolist(), members, strict=True)
    )


def _fit(got: Value, expected: Value, shape: Shape) -> Value | None:
    """`got`, if its cells line up with the expected ones, a lone cell standing for a scalar."""
    got_shape = shape_of(got)
    if got_shape == shape:
        return got
    if got_shape is not None and () in (shape, got_shape):
        return got if math.prod(shape) == math.prod(got_shape) == 1 else None
    bare = _bare(got)
    bare_shape = shape_of(bare)
    return bare if bare_shape is not None and bare_shape == shape_of(_bare(expected)) else None


def _bare(value: Value) -> Value:
    """The value with each one-element array inside a list or tuple as a scalar."""
    if not isinstance(value, Items):
        return value
    items = (
        Array(item.data.reshape(()))
        if isinstance(item, Array) and item.data.size == 1
        else _bare(item)
        for item in value.items
    )
    return Items(value.kind, tuple(items))


def _wrong_type(path: str, got: Value, expected: Value) -> Misfit:
    return Misfit(path, wrong_type(got, expected), (got, expected))


def _wrong_length(
    path: str, got: int, expected: int, pair: tuple[Value, Value] | None = None
) -> Misfit:
    return Misfit(path, f"has {count(got, 'item')}, but should have {expected:,}.", pair)


def _find(path: str, noun: str, got: Column, expected: Column) -> Sequence[int]:
    """Where each expected key or column is among the student's."""
    mine, theirs = identities(got), identities(expected)
    if mine == theirs:
        return range(len(mine))
    if set(mine) != set(theirs) and len(set(map(rounded, theirs))) == len(set(theirs)):
        mine, theirs = [*map(rounded, mine)], [*map(rounded, theirs)]
    if len(places := dict(zip(mine, range(len(mine)), strict=True))) == len(mine):
        order = [places.pop(key, -1) for key in theirs]
    else:  # columns may share a name
        repeats: dict[Hashable, list[int]] = {}
        for place in reversed(range(len(mine))):
            repeats.setdefault(mine[place], []).append(place)
        order = [(repeats.get(key) or [-1]).pop() for key in theirs]
    if len(mine) == len(theirs) and -1 not in order:
        return order
    missing = [place for place, found in enumerate(order) if found < 0]
    extra = sorted(set(range(len(mine))).difference(order))
    faults = ("is missing the", expected, missing), ("has the unexpected", got, extra)
    complaints = [
        f"{verb} {noun}{'s' * (len(at) > 1)} {_some(keys, at)}" for verb, keys, at in faults if at
    ]
    raise Misfit(path, " and ".join(complaints) + ".")


def _some(keys: Column, places: list[int]) -> str:
    shown = ", ".join(code(preview(_member(keys, place))) for place in places[:3])
    return f"{shown} (and {len(places) - 3:,} more)" if len(places) > 3 else shown


def _with_columns_of(got: DataFrame, expected: DataFrame, path: str) -> DataFrame:
    if expected.names:
        names = got.names or Array(np.arange(len(got.columns)))
        order = _find(path, "column", names, expected.names)
        got = replace(got, columns=tuple(got.columns[i] for i in order), names=expected.names)
    if got.rows != expected.rows:
        raise Misfit(path, f"has {count(got.rows, 'row')}, but should have {expected.rows:,}.")
    return got


def _row_labels(got: Value, expected: Value, path: str) -> tuple[Grid, Grid] | None:
    if not (isinstance(got, Series | DataFrame) and isinstance(expected, Series | DataFrame)):
        return None
    if expected.index is None:
        return None
    if got.index is None:
        if isinstance(expected.index, Array) and expected.index.data.dtype.kind in "iu":
            return None  # row numbers, which the student has reset
        labels = code(preview(expected.index))
        raise Misfit(path, f"has no row labels (its index), but {labels} was expected.")
    return _label_grid(got.index), _label_grid(expected.index)


def _label_grid(index: Column) -> Grid:
    rows = inert.length(index)
    if shape_of(index) == (rows,):
        return grid_of(index, (rows,))
    return array_grid(np.array([preview(label) for label in inert.parts(index)], object))


def _sparse_block(got: Value, expected: Value, path: str) -> CellPair:
    got_shape, shape = (v.shape if isinstance(v, Sparse) else shape_of(v) for v in (got, expected))
    if not got_shape or not shape:
        raise _wrong_type(path, got, expected)
    if got_shape != shape:
        raise Misfit(path, f"has shape {got_shape}, but shape {shape} was expected.")
    positions = None
    if isinstance(got, Sparse) and isinstance(expected, Sparse):
        positions = np.union1d(got.positions, expected.positions)
        if (gap := np.count_nonzero(positions == np.arange(len(positions)))) < math.prod(shape):
            positions = np.insert(positions, gap, gap)  # the first cell that neither stores

    def cells(value: Value) -> Grid:
        if not isinstance(value, Sparse):
            return grid_of(value, shape)
        if positions is None:
            data = np.zeros(shape, value.data.dtype)
            data.flat[value.positions] = value.data
        else:
            data = np.zeros(len(positions), value.data.dtype)
            data[np.searchsorted(positions, value.positions)] = value.data
        return array_grid(data)

    sides = cells(got), cells(expected)
    return CellPair(path, sides, sides[0].data.shape, expected, positions=positions)
