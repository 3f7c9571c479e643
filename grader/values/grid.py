"""Any rectangular value, whether list, array, tensor or table, as one array of cells."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from grader.values import inert
from grader.values.inert import Array, Cells, Items, Scalar, Value

Shape = tuple[int, ...]
_NUMBER_TYPES = {bool, int, float, complex}
EXACT_IN_FLOAT = 2**53


@dataclass(frozen=True, eq=False)
class Grid:
    data: Cells  # numeric, or of objects if it holds text, None or integers too long for a float
    bits: Cells  # each cell's floating-point precision: 16, 32 or 64, and 0 if it is exact

    @cached_property
    def is_number(self) -> Cells:
        if self.data.dtype != object:
            return np.broadcast_to(True, self.data.shape)
        flags = map(_NUMBER_TYPES.__contains__, map(type, self.data.ravel().tolist()))
        return np.fromiter(flags, bool, self.data.size).reshape(self.data.shape)

    @cached_property
    def numbers(self) -> Cells:
        """The cells at full precision, with 0 where there is no number."""
        data = self.data
        if data.dtype == object:
            found = np.array([_as_float(cell) for cell in data[self.is_number].tolist()])
            data = np.zeros(data.shape, found.dtype)
            data[self.is_number] = found
        return data.astype(complex if data.dtype.kind == "c" else float, copy=False)

    def __getitem__(self, where: Any) -> "Grid":
        return Grid(self.data[where], self.bits[where])

    def reshape(self, shape: Shape) -> "Grid":
        return Grid(self.data.reshape(shape), self.bits.reshape(shape))


def _as_float(number: complex) -> complex:
    try:
        return number if isinstance(number, complex) else float(number)
    except OverflowError:
        return math.inf if number.real > 0 else -math.inf


def shape_of(value: Value) -> Shape | None:
    """The value's shape, or None if it is not a rectangular block of scalars."""
    match value:
        case Scalar():
            return ()
        case Array():
            return value.data.shape
        case inert.Series():
            return shape_of(value.values)
        case inert.DataFrame(rows, columns):
            flat = all(shape_of(column) == (rows,) for column in columns)
            return (rows, len(columns)) if flat else None
        case Items(_, items):
            if set(map(type, items)) <= {Scalar}:
                return (len(items),)
            inner = shape_of(items[0])
            if inner is None or len(inner) >= inert.MAX_AXES:
                return None
            if all(shape_of(item) == inner for item in items[1:]):
                return (len(items), *inner)
    return None


def grid_of(value: Value | Grid, shape: Shape) -> Grid:
    """The cells of a value that has a shape, laid out in `shape`."""
    return flatten([value]).reshape(shape)


def label_codes(grid: Grid) -> Cells:
    """A number for each cell, equal where the cells are."""
    cells = grid.data.ravel()
    if cells.dtype != object:
        return np.unique(cells, return_inverse=True)[1]
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(cell, len(codes)) for cell in cells.tolist()], int)


def array_grid(data: Cells) -> Grid:
    if data.dtype.kind in "mM":
        data = data.astype(str).astype(object)
    bits = np.finfo(data.dtype).bits if data.dtype.kind in "fc" else 0
    return Grid(data, np.broadcast_to(np.int8(bits), data.shape))


def flatten(values: Iterable[Value | Grid]) -> Grid:
    """The cells of values that each have a shape, end to end."""
    grids: list[Grid] = []
    scalars: list[Any] = []

    def add(members: Iterable[Value | Grid]) -> None:
        for member in members:
            if isinstance(member, Scalar):
                scalars.append(member.value)
            elif isinstance(member, Array | Grid | inert.DataFrame):
                if scalars:
                    grids.append(_scalar_grid(scalars))
                    scalars.clear()
                grids.append(_block_grid(member))
            else:
                add(inert.children(member))

    add(values)
    return join([*grids, _scalar_grid(scalars)] if scalars else grids)


def _block_grid(block: Array | Grid | inert.DataFrame) -> Grid:
    if isinstance(block, Array):
        return array_grid(block.data.ravel())
    if isinstance(block, Grid):
        return block.reshape((-1,))
    by_column = flatten(block.columns).reshape((len(block.columns), block.rows))
    return Grid(by_column.data.T.ravel(), by_column.bits.T.ravel())


def _scalar_grid(scalars: list[Any]) -> Grid:
    bits = np.array([64 * (type(cell) in (float, complex)) for cell in scalars], np.int8)
    numeric = set(map(type, scalars)) <= _NUMBER_TYPES and not any(
        type(cell) is int and abs(cell) >= EXACT_IN_FLOAT for cell in scalars
    )
    return Grid(np.array(scalars, None if numeric else object), bits)


def join(grids: list[Grid], axis: int = 0) -> Grid:
    """The grids end to end, with no digit lost."""
    if len(grids) < 2:
        return grids[0] if grids else array_grid(np.zeros(0))
    arrays = [grid.data for grid in grids]
    if len({data.dtype for data in arrays}) > 1 and any(
        data.dtype.kind in "iu" and np.any(np.abs(data.astype(float)) >= EXACT_IN_FLOAT)
        for data in arrays
    ):
        arrays = [data.astype(object) for data in arrays]
    return Grid(np.concatenate(arrays, axis), np.concatenate([g.bits for g in grids], axis))
