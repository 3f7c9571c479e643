"""Any rectangular value, whether list, array, tensor or table, as one array of cells."""

import math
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
        flags = [type(cell) in _NUMBER_TYPES for cell in self.data.ravel().tolist()]
        return np.array(flags, bool).reshape(self.data.shape)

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
        return number * 1.0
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
        case Items(kind, items) if kind != "set":
            if set(map(type, items)) <= {Scalar}:
                return (len(items),)
            inner = shape_of(items[0])
            if inner is None or len(inner) >= inert.MAX_AXES:
                return None
            if all(shape_of(item) == inner for item in items[1:]):
                return (len(items), *inner)
    return None


def grid_of(value: Value, shape: Shape) -> Grid:
    """The cells of a value that has a shape, laid out in `shape`."""
    return _flat(value).reshape(shape)


def array_grid(data: Cells) -> Grid:
    if data.dtype.kind in "mM":
        data = data.astype(str).astype(object)
    bits = np.finfo(data.dtype).bits if data.dtype.kind in "fc" else 0
    return Grid(data, np.broadcast_to(np.int8(bits), data.shape))


def _flat(value: Value) -> Grid:
    if isinstance(value, Array):
        return array_grid(value.data.ravel())
    if isinstance(value, inert.DataFrame):
        rows = len(value.columns), value.rows
        by_column = join([_flat(column) for column in value.columns]).reshape(rows)
        return Grid(by_column.data.T.ravel(), by_column.bits.T.ravel())
    members = [value] if isinstance(value, Scalar) else list(inert.children(value))
    while members and set(map(type, members)) == {Items}:
        members = [inner for member in members for inner in inert.children(member)]
    scalars = [member.value for member in members if isinstance(member, Scalar)]
    if len(scalars) < len(members):
        return join([_flat(member) for member in members])
    bits = np.array([64 * (type(cell) in (float, complex)) for cell in scalars], np.int8)
    numeric = set(map(type, scalars)) <= _NUMBER_TYPES and not any(
        type(cell) is int and abs(cell) >= EXACT_IN_FLOAT for cell in scalars
    )
    return Grid(np.array(scalars, None if numeric else object), bits)


def join(grids: list[Grid], axis: int = 0) -> Grid:
    """The grids end to end, with no digit lost."""
    if not grids:
        return array_grid(np.zeros(0))
    arrays = [grid.data for grid in grids]
    if len({data.dtype for data in arrays}) > 1 and any(
        data.dtype.kind in "iu" and np.any(np.abs(data.astype(float)) >= EXACT_IN_FLOAT)
        for data in arrays
    ):
        arrays = [data.astype(object) for data in arrays]
    return Grid(np.concatenate(arrays, axis), np.concatenate([g.bits for g in grids], axis))
