"""The inert forms a value can take. They hold data only, and nothing of the student's classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from grader.errors import GraderError

Cells: TypeAlias = NDArray[Any]
MAX_AXES = 30  # NumPy 1 allows 32, and comparing adds some
LARGE_DICT = 100  # from this many entries, a dict is handled as two columns
MODEL_NOUNS = (
    *("Keras model", "PyTorch model", "PyTorch loss", "PyTorch optimizer"),
    "scikit-learn estimator",
)


class BadValue(GraderError):
    """The data is not a usable value."""


class ValueTooLarge(BadValue):
    """The value is past the limit on size or nesting."""


@dataclass(frozen=True, slots=True, eq=False)
class Scalar:
    value: EllipsisType | bool | int | float | complex | str | bytes | None


@dataclass(frozen=True, slots=True, eq=False)
class Array:
    """Numbers, times or (with dtype object) strings. Uniform lists are packed into one too."""

    data: Cells
    nesting: tuple[str, ...] = ()  # "list" or "tuple" for each axis, if it was packed


@dataclass(frozen=True, slots=True, eq=False)
class Items:
    kind: str  # "list", "tuple", or "array" for an array of objects
    items: tuple["Value", ...]


Column: TypeAlias = Array | Items


@dataclass(frozen=True, slots=True, eq=False)
class Set:
    members: Column


@dataclass(frozen=True, slots=True, eq=False)
class Mapping:
    keys: Column
    values: Column

    @property
    def pairs(self) -> tuple[tuple["Value", "Value"], ...]:
        return tuple(zip(parts(self.keys), parts(self.values), strict=True))


@dataclass(frozen=True, slots=True, eq=False)
class Series:
    values: Column
    index: Column | None  # None for pandas' default row numbers
    name: "Value"


@dataclass(frozen=True, slots=True, eq=False)
class DataFrame:
    rows: int
    columns: tuple[Column, ...]
    index: Column | None
    names: Column | None


@dataclass(frozen=True, slots=True, eq=False)
class Sparse:
    """A sparse matrix too large to be held as an `Array`."""

    shape: tuple[int, ...]
    positions: Cells  # increasing offsets into the flattened matrix
    data: Cells


@dataclass(frozen=True, slots=True, eq=False)
class Model:
    layers: tuple[tuple[str, Mapping], ...]  # each layer's kind and settings
    settings: Mapping  # its own, such as the input shape
    noun: str = MODEL_NOUNS[0]


@dataclass(frozen=True, slots=True, eq=False)
class Formula:
    text: str
    symbols: tuple[str, ...]
    points: Cells  # a row for each symbol
    values: Cells  # complex, one for each point
    allowed: Cells  # whether each point is in the formula's domain


@dataclass(frozen=True, slots=True, eq=False)
class Opaque:
    type_name: str


Value: TypeAlias = (
    Scalar | Array | Items | Set | Mapping | Series | DataFrame | Sparse | Model | Formula | Opaque
)


def length(column: Column) -> int:
    return len(column.data if isinstance(column, Array) else column.items)


def parts(value: Value) -> tuple[Value, ...]:
    """What a sequence holds along its first axis."""
    match value:
        case Items():
            return value.items
        case Series():
            return parts(value.values)
        case Set():
            return parts(value.members)
        case Array(data) if data.ndim == 1 and data.dtype in (bool, "i8", "f8", object):
            return tuple(map(Scalar, data.tolist()))
        case Array(data, nesting) if data.ndim:
            return tuple(Array(data[row, ...], nesting[1:]) for row in range(len(data)))
    return ()


def take(column: Column, places: Sequence[int]) -> Column:
    if isinstance(column, Array):
        return Array(column.data[np.asarray(places, int)], column.nesting)
    return Items(column.kind, tuple([column.items[place] for place in places]))


def children(value: Value) -> tuple[Value, ...]:
    """The values stored inside this one, labels aside. What is packed into an array stays so."""
    match value:
        case Items():
            return value.items
        case Set(members):
            return children(members)
        case Mapping(keys, values):
            return children(keys) + children(values)
        case Series():
            return (value.values,)
        case DataFrame():
            return value.columns
    return ()


def is_just(value: Value, constant: EllipsisType | None) -> bool:
    return isinstance(value, Scalar) and value.value is constant
