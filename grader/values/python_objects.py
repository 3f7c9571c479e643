"""Inert values back as ordinary Python objects, for judges and for looking up keys."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from grader.values import inert
from grader.values.inert import Array, Cells, Column, Items, Mapping, Scalar, Value


def to_python(value: Value) -> Any:
    """A fresh copy of the value in its natural form. An opaque value equals nothing else."""
    match value:
        case Scalar():
            return value.value
        case Array(data, nesting):
            if nesting or not data.ndim:
                return _nested(data.tolist(), nesting)
            return _text_array(data) if data.dtype == object else data.copy()
        case inert.Set(members):
            return set(identities(members))
        case Items("array", items):
            return _object_array(items)
        case Items(kind, items):
            return _nested(list(map(to_python, items)), (kind,))
        case Mapping(keys, values):
            return dict(zip(identities(keys), to_python(values), strict=True))
        case inert.Series() | inert.DataFrame():
            return _pandas(value)
        case inert.Sparse(shape, positions, data):
            indices = np.unravel_index(positions, shape)
            return {"shape": shape, "indices": indices, "values": data.copy()}
        case inert.Model(layers, settings):
            described = [{"kind": kind, **to_python(options)} for kind, options in layers]
            return {"layers": described, **to_python(settings)}
        case inert.Formula(text):
            return text
        case inert.Opaque(type_name):
            return inert.Opaque(type_name)


def identity(value: Value) -> Hashable:
    """A key that is equal for exactly equal values: 1 and 1.0, a list and a tuple."""
    match value:
        case Scalar(scalar):
            return scalar if scalar == scalar else np.nan  # one NaN object, so that it is found
        case Array(data) if not data.ndim:
            return identity(Scalar(data.item()))
        case Array(data):
            return tuple(identities(value)) if data.size else ()
        case inert.Set(members):
            return frozenset(identities(members))
        case Items(_, items):
            return tuple(map(identity, items))
        case Mapping(keys, values):
            return frozenset(zip(identities(keys), identities(values), strict=True))
        case inert.Formula(text):  # a symbol as a key, as `solve` gives
            return text
    return inert.Opaque(value.type_name if isinstance(value, inert.Opaque) else "object")


def identities(column: Column) -> Sequence[Hashable]:
    """The `identity` of each member."""
    if isinstance(column, Array) and np.all(column.data == column.data):  # no NaN
        keys: Sequence[Hashable] = _nested(column.data.tolist(), ("tuple",) * column.data.ndim)
        return keys
    return list(map(identity, inert.parts(column)))


def rounded(key: Hashable) -> Hashable:
    """An identity with its fractions to six digits, so that the key `0.1 * 3` finds `0.3`."""
    if isinstance(key, tuple):
        return tuple(map(rounded, key))
    return float(f"{key:.6g}") if isinstance(key, float) and key % 1 > 0 else key


def _nested(cells: Any, nesting: tuple[str, ...]) -> Any:
    if "tuple" not in nesting:
        return cells
    if nesting[1:] == ("tuple",):
        rows = list(map(tuple, cells))
    else:
        rows = [_nested(row, nesting[1:]) for row in cells] if len(nesting) > 1 else cells
    return tuple(rows) if nesting[0] == "tuple" else rows


def _text_array(data: Cells) -> Cells:
    # A fixed-width array pads every string to the longest.
    longest = max(map(len, data.ravel()), default=0)
    return data.astype(str) if longest <= 32 else data.copy()


def _object_array(items: tuple[Value, ...]) -> Cells:
    rows = list(map(to_python, items))
    shapes = {row.shape if isinstance(row, np.ndarray) else None for row in rows}
    if len(shapes) == 1 and None not in shapes and rows[0].ndim < inert.MAX_AXES:
        return np.stack([row.astype(object) for row in rows])
    return np.fromiter(rows, object, len(rows))


def _pandas(table: inert.Series | inert.DataFrame) -> Any:
    import pandas as pd

    def cells(column: Column) -> Any:
        if isinstance(column, Array):
            return pd.Series(column.data, dtype=column.data.dtype, copy=True)
        rows = np.fromiter(map(to_python, column.items), object, len(column.items))
        numeric = set(map(type, rows)) <= {int, float}
        if numeric and not any(abs(number) > 2**53 for number in rows):
            return pd.Series(rows.astype(float))
        return pd.Series(rows, dtype=object)

    def labels(column: Column | None, count: int) -> Any:
        if column is None:
            return pd.RangeIndex(count)
        if isinstance(column, Array) and column.data.dtype != np.float16:
            return pd.Index(column.data, dtype=column.data.dtype, copy=True)
        keys = list(map(identity, inert.parts(column)))
        if len({len(key) if isinstance(key, tuple) else 0 for key in keys} - {0, 1}) == 1 and all(
            isinstance(key, tuple) and len(key) > 1 and set(map(type, key)) <= {str, int}
            for key in keys
        ):
            return pd.MultiIndex.from_arrays(
                [pd.Index(level, dtype=object) for level in zip(*keys, strict=True)]
            )
        return pd.Index(np.fromiter(keys, object, len(keys)), dtype=object)

    if isinstance(table, inert.Series):
        series = cells(table.values)
        series.index, series.name = labels(table.index, len(series)), identity(table.name)
        return series
    frame = pd.DataFrame(dict(enumerate(map(cells, table.columns))), pd.RangeIndex(table.rows))
    frame.index = labels(table.index, table.rows)
    frame.columns = labels(table.names, len(table.columns))
    return frame
