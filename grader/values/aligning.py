"""Walk two values together, down to blocks of cells that can be compared."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from grader.values import inert
from grader.values.grid import Grid, Shape, array_grid, grid_of, shape_of
from grader.values.inert import (
    Array,
    Cells,
    Column,
    DataFrame,
    Items,
    Scalar,
    Series,
    Sparse,
    Value,
)
from grader.values.python_objects import identity
from grader.values.wording import code, count, describe, layer_text, preview


@dataclass(frozen=True, eq=False)
class CellPair:
    """Cells of the same shape from both values. A scalar has shape (1,)."""

    path: str
    got: Grid
    expected: Grid
    source: Value  # the part of the expected value that they came from
    labels: tuple[Grid, Grid] | None = None  # row labels, where they must agree
    positions: Cells | None = None  # where the cells lie in a sparse matrix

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
    if isinstance(got, inert.Opaque) or isinstance(expected, inert.Opaque):
        raise _wrong_type(path, got, expected)
    if isinstance(expected, inert.Model):
        if not isinstance(got, inert.Model):
            raise _wrong_type(path, got, expected)
        _check_model(got, expected, path)
    elif isinstance(expected, inert.Mapping):
        if not isinstance(got, inert.Mapping):
            raise _wrong_type(path, got, expected)
        keys = [key for key, _ in expected.pairs]
        order = _find(path, "key", [key for key, _ in got.pairs], keys)
        for place, (key, item) in zip(order, expected.pairs, strict=True):
            yield from align(got.pairs[place][1], item, any_order, f"{path}[{preview(key)}]")
    elif isinstance(got, Sparse) or isinstance(expected, Sparse):
        yield _sparse_block(got, expected, path)
    elif inert.is_set(got) != inert.is_set(expected) and not any_order:
        raise _wrong_type(path, got, expected)
    else:
        yield from _align_cells(got, expected, any_order or inert.is_set(expected), path)


def _align_cells(
    got: Value, expected: Value, any_order: bool, path: str
) -> Iterator[CellPair | Bag]:
    if isinstance(got, DataFrame) and isinstance(expected, DataFrame):
        got = _with_columns_of(got, expected, path)
    got_cells, expected_cells = _as_list(got), _as_list(expected)
    shape = None if _holds_table(expected) else shape_of(expected_cells)
    if shape is not None and (fitted := _fit(got_cells, expected_cells, shape)) is not None:
        cells = grid_of(fitted, shape or (1,)), grid_of(expected_cells, shape or (1,))
        yield CellPair(path, *cells, expected, _row_labels(got, expected, path))
        return
    if shape is not None and (got_shape := shape_of(got_cells)) is not None:
        if len(shape) == len(got_shape) == 1:
            raise _wrong_length(path, got_shape[0], shape[0], (got_cells, expected_cells))
        if not shape or not got_shape:
            raise _wrong_type(path, got, expected)
        complaint = f"has shape {got_shape}, but shape {shape} was expected."
        raise Misfit(path, complaint, (got_cells, expected_cells))
    got_parts, expected_parts = _members(got), _members(expected)
    if got_parts is None or expected_parts is None:
        raise _wrong_type(path, got, expected)
    if len(got_parts) != len(expected_parts):
        raise _wrong_length(path, len(got_parts), len(expected_parts))
    if (labels := _row_labels(got, expected, path)) is not None:
        if any_order:
            got_parts, expected_parts = _members(got, True) or (), _members(expected, True) or ()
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


def _as_list(value: Value) -> Value:
    return Items("list", inert.parts(value)) if inert.is_set(value) else value


def _holds_table(value: Value) -> bool:
    return isinstance(value, Items) and any(
        isinstance(item, Series | DataFrame) or _holds_table(item) for item in value.items
    )


def _members(value: Value, labelled: bool = False) -> tuple[Value, ...] | None:
    """A sequence's items or a table's rows, and None for anything else."""
    if isinstance(value, DataFrame):
        columns = map(inert.parts, value.columns)
        members: tuple[Value, ...] = tuple(Items("list", row) for row in zip(*columns, strict=True))
    elif isinstance(value, Items | Series) or (isinstance(value, Array) and value.data.ndim):
        members = inert.parts(value)
    else:
        return None
    if labelled and isinstance(value, Series | DataFrame) and value.index:
        rows = zip(inert.parts(value.index), members, strict=False)
        return tuple(Items("list", row) for row in rows)
    return members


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
    complaint = f"is {describe(got)}, but {describe(expected)} was expected."
    return Misfit(path, complaint, (got, expected))


def _wrong_length(
    path: str, got: int, expected: int, pair: tuple[Value, Value] | None = None
) -> Misfit:
    return Misfit(path, f"has {count(got, 'item')}, but should have {expected:,}.", pair)


def _find(path: str, noun: str, got: Iterable[Value], expected: Iterable[Value]) -> list[int]:
    """Where each expected key or column is among the student's."""
    got_keys = list(got)
    places: dict[Hashable, list[int]] = {}
    for place in reversed(range(len(got_keys))):
        places.setdefault(identity(got_keys[place]), []).append(place)
    order, missing = [], []
    for key in expected:
        if found := places.get(identity(key)):
            order.append(found.pop())
        else:
            missing.append(key)
    extra = [got_keys[place] for place in sorted(set(range(len(got_keys))) - set(order))]
    complaints = [
        f"{verb} {noun}{'s' * (len(keys) > 1)} {_some(keys)}"
        for verb, keys in (("is missing the", missing), ("has the unexpected", extra))
        if keys
    ]
    if complaints:
        raise Misfit(path, " and ".join(complaints) + ".")
    return order


def _some(keys: list[Value]) -> str:
    shown = ", ".join(code(preview(key)) for key in keys[:3])
    return f"{shown} (and {len(keys) - 3:,} more)" if len(keys) > 3 else shown


def _with_columns_of(got: DataFrame, expected: DataFrame, path: str) -> DataFrame:
    if expected.names:
        names = inert.parts(got.names) if got.names else map(Scalar, range(len(got.columns)))
        order = _find(path, "column", names, inert.parts(expected.names))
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

    return CellPair(path, cells(got), cells(expected), expected, positions=positions)


def _check_model(got: inert.Model, expected: inert.Model, path: str) -> None:
    if len(got.layers) != len(expected.layers):
        kinds = code(", ".join(kind for kind, _ in expected.layers))
        raise Misfit(
            path,
            f"is a model with {count(len(got.layers), 'layer')}, but should have "
            f"{len(expected.layers)}: {kinds}. Inputs and activations are not counted as layers.",
        )
    for number, (mine, wanted) in enumerate(zip(got.layers, expected.layers, strict=True), 1):
        if mine[0] != wanted[0]:
            raise Misfit(
                path,
                f"is a model whose layer {number} is {code(layer_text(mine))}, but "
                f"{code(layer_text(wanted))} was expected.",
            )
        whose = f"is a model whose layer {number} ({code(wanted[0])}) has"
        if difference := _setting_difference(mine[1], wanted[1]):
            raise Misfit(path, f"{whose} {difference}")
    if difference := _setting_difference(got.settings, expected.settings):
        raise Misfit(path, f"is a model with {difference}")


def _setting_difference(got: inert.Mapping, expected: inert.Mapping) -> str | None:
    mine = {identity(name): setting for name, setting in got.pairs}
    for key, wanted in expected.pairs:
        name = identity(key)
        label = name if isinstance(name, str) else preview(key)
        if name not in mine:
            remedy = " Did you call `compile`?" if name in ("loss", "optimizer") else ""
            return f"no {code(label)}, but {code(preview(wanted))} was expected.{remedy}"
        if identity(mine[name]) != identity(wanted):
            setting = code(f"{label}={preview(mine[name])}")
            return f"{setting}, but {code(preview(wanted))} was expected."
    return None
