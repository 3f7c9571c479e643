"""Turn a live object into an inert value. This runs in the student's kernel."""

import dataclasses
import datetime
import io
import math
import numbers
import operator
from collections import abc, deque
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from grader import libraries
from grader.libraries import is_a, pandas
from grader.limits import Limits
from grader.values import inert
from grader.values.budget import ITEM_BYTES, LIST_BYTES, Budget, array_bytes
from grader.values.codec import encode
from grader.values.inert import Array, Cells, Column, Items, Mapping, Opaque, Scalar, Value

DENSE_CELLS = 100_000  # a sparse matrix up to this size is held as an ordinary array
_SIZED = (list, tuple, range, deque, abc.MappingView)


def observe(obj: object, limits: Limits) -> Value:
    """The inert form of `obj`. What a generator raises while it is read is passed on."""
    with np.errstate(all="ignore"):
        return _Observer(limits).see(obj, 0)


class _Observer:
    def __init__(self, limits: Limits) -> None:
        self.budget = Budget(limits)
        # A shared object is walked once but paid for each time, so that a value which doubles
        # at each level is refused at once. The object is kept so that its id is not reused.
        self.seen: dict[tuple[int, int], tuple[object, Value, int]] = {}

    def see(self, obj: Any, depth: int) -> Value:
        self.budget.reach(depth)
        self.budget.spend(ITEM_BYTES)
        if (scalar := self.scalar(obj)) is not None:
            return scalar
        key = (id(obj), depth)
        if key in self.seen:
            _, value, cost = self.seen[key]
            self.budget.spend(cost)
            return value
        before = self.budget.left
        value = self.compound(obj, depth)
        self.seen[key] = (obj, value, before - self.budget.left)
        return value

    def scalar(self, obj: Any) -> Scalar | None:
        if obj is None or obj is ... or type(obj) in (bool, float):
            return Scalar(obj)
        if isinstance(obj, float):
            return Scalar(float(obj))
        if isinstance(obj, int | np.integer) and not isinstance(obj, np.timedelta64):
            self.budget.spend(int(obj).bit_length() // 64 * 8)
            return Scalar(int(obj))
        if isinstance(obj, str):
            self.budget.spend_on_text([obj])
            return Scalar(str.__str__(obj))
        if isinstance(obj, bytes | bytearray):
            self.budget.spend(len(obj))
            return Scalar(bytes(obj))
        if isinstance(obj, complex):
            return Scalar(complex(obj))
        return Scalar(bool(obj)) if isinstance(obj, np.bool_) else None

    def compound(self, obj: Any, depth: int) -> Value:
        if isinstance(obj, _SIZED):
            return self.sequence(obj, depth)
        if isinstance(obj, np.ndarray | np.generic):
            return self.array(obj, depth)
        if isinstance(obj, abc.Mapping):
            return self.mapping(obj, depth)
        if isinstance(obj, set | frozenset):
            return self.members(obj, depth)
        if pandas.is_missing(obj):
            return Scalar(math.nan)
        if isinstance(obj, datetime.date | datetime.timedelta):
            return self.array(_numpy_time(obj), depth)
        if (found := self.from_library(obj, depth)) is not None:
            return found
        if dataclasses.is_dataclass(obj) and not isinstance(obj, type):
            names = [field.name for field in dataclasses.fields(obj)]
            return self.mapping({name: getattr(obj, name, None) for name in names}, depth)
        if isinstance(obj, abc.Iterator) and not isinstance(obj, io.IOBase):
            return self.iterator(obj, depth)
        if (data := self.as_array(obj)) is not None:
            return self.array(data, depth)
        if (number := _as_number(obj)) is not None:
            return self.see(number, depth)
        name = "type" if isinstance(obj, type) else type(obj).__name__[:100]  # not `ABCMeta`
        self.budget.spend_on_text([name])
        return Opaque(name)

    def from_library(self, obj: Any, depth: int) -> Value | None:
        if is_a(obj, "pandas", "DataFrame"):
            self.budget.require(array_bytes(obj.shape, 1))
            self.budget.spend(len(obj))
            columns = tuple(self.column(column, depth) for _, column in obj.items())
            index, names = self.labels(obj.index, depth), self.labels(obj.columns, depth)
            return inert.DataFrame(len(obj), columns, index, names)
        if is_a(obj, "pandas", "Series"):
            name = self.see(obj.name, depth + 1)
            return inert.Series(self.column(obj, depth), self.labels(obj.index, depth), name)
        if is_a(obj, "pandas", "Index") or is_a(obj, "pandas.api.extensions", "ExtensionArray"):
            return self.column(obj, depth - 1)
        if is_a(obj, "scipy.sparse", "sparray", "spmatrix"):
            return self.sparse(obj, depth)
        if isinstance(obj, libraries.Samples):
            return self.formula(obj)
        for library in libraries.loaded():
            # An estimator or module that is a dataclass is compared by its fields.
            if not dataclasses.is_dataclass(obj) and (model := library.structure(obj)):
                layers = tuple((kind, self.entries(of, depth + 1)) for kind, of in model.layers)
                return inert.Model(layers, self.entries(model.settings, depth + 1), model.noun)
            if (plain := library.plain(obj, self.reserve)) is not obj:
                return self.see(plain, depth)
        return None

    def formula(self, samples: libraries.Samples) -> inert.Formula:
        text, symbols = samples.text[:1000], tuple(samples.points)
        self.budget.spend_on_text([text, *symbols])
        values, allowed = np.array(samples.values, complex), np.array(samples.allowed, bool)
        points = np.array([*samples.points.values()], float).reshape(len(symbols), len(values))
        return inert.Formula(text, symbols, *(self.keep(a).data for a in (points, values, allowed)))

    def reserve(self, shape: abc.Sequence[int]) -> None:
        self.budget.require(array_bytes(shape, 1))

    def as_array(self, obj: Any) -> Cells | None:
        """The cells of any library's array: whatever has a shape and converts to NumPy's."""
        if not hasattr(type(obj), "__array__"):
            return None
        try:
            self.reserve(list(map(operator.index, obj.shape)))
            return np.asarray(obj)
        except inert.ValueTooLarge:
            raise
        except Exception:  # each library has its own error for an array with no values
            return None

    def mapping(self, obj: abc.Mapping[Any, Any], depth: int) -> Mapping:
        self.budget.require(2 * len(obj) * 8)
        if len(obj) < inert.LARGE_DICT:
            return self.entries(obj, depth)
        keys, values = list(obj), [obj[key] for key in obj]
        # Rows are not packed together, since each value of a dict is compared on its own.
        packed = None if isinstance(values[0], list | tuple) else self.packed("list", values, depth)
        self.budget.spend(2 * ITEM_BYTES)
        return Mapping(self.sequence(keys, depth), packed or self.items("list", values, depth))

    def entries(self, obj: abc.Mapping[Any, Any], depth: int) -> Mapping:
        keys, values = list(obj), [obj[key] for key in obj]
        return Mapping(self.items("list", keys, depth), self.items("list", values, depth))

    def members(self, obj: abc.Set[Any], depth: int) -> inert.Set:
        """Sorted, so that equal sets are encoded alike."""
        members = self.sequence(obj, depth)
        if isinstance(members, Items):
            return inert.Set(Items("list", tuple(sorted(members.items, key=encode))))
        self.budget.spend(ITEM_BYTES)
        rows = members.data.reshape(len(obj), -1)
        if rows.dtype == object:
            cells = (members.data if members.data.ndim == 1 else rows).tolist()
            order = np.array(sorted(range(len(cells)), key=cells.__getitem__))
        else:
            order = np.lexsort(rows.T[::-1])
        return inert.Set(Array(members.data[order], members.nesting))

    def sequence(self, obj: Any, depth: int) -> Column:
        # `len` itself overflows on a huge range.
        self.budget.require(8 * len(obj[: self.budget.left + 1] if type(obj) is range else obj))
        kind = "tuple" if isinstance(obj, tuple) else "list"
        members = list(obj)
        return self.packed(kind, members, depth) or self.items(kind, members, depth)

    def items(self, kind: str, members: list[Any], depth: int) -> Items:
        self.budget.require(len(members) * ITEM_BYTES)
        return Items(kind, tuple([self.see(member, depth + 1) for member in members]))

    def packed(self, kind: str, cells: list[Any], depth: int) -> Array | None:
        """Rectangular lists of one scalar type as one array, which is far quicker to handle."""
        shape, nesting = [len(cells)], [kind]
        while (types := set(map(type, cells))) in ({list}, {tuple}):
            sizes = set(map(len, cells))
            if len(sizes) > 1 or len(shape) == inert.MAX_AXES:
                return None
            shape.append(sizes.pop())
            nesting.append(types.pop().__name__)
            self.budget.reach(depth + len(shape) - 1)
            self.budget.require(array_bytes(shape, 8, packed=True))
            cells = list(chain.from_iterable(cells))
        # A few scalars are smaller on their own than behind an array's header.
        if len(cells) < 8 or (data := _uniform(cells, types)) is None:
            return None
        self.budget.reach(depth + len(shape))
        return self.keep(data.reshape(shape), tuple(nesting))

    def keep(self, data: Cells, nesting: tuple[str, ...] = ()) -> Array:
        is_text = data.dtype == object
        self.budget.spend_on_array(
            data.shape, LIST_BYTES if is_text else data.itemsize, packed=bool(nesting)
        )
        if is_text:
            self.budget.spend_on_text(data.ravel().tolist())
        return Array(data, nesting)

    def iterator(self, obj: abc.Iterator[Any], depth: int) -> Items:
        # Each member is observed as it arrives, so that an endless stream of arrays stops early.
        members = []
        for member in obj:
            members.append(self.see(member, depth + 1))
            self.seen.clear()  # the generator may change what it has already yielded
        return Items("list", tuple(members))

    def array(self, obj: Any, depth: int) -> Value:
        data = np.asarray(obj)
        self.budget.require(array_bytes(data.shape, max(data.itemsize, 1)))
        kind = data.dtype.kind
        if kind != "V" and np.ma.is_masked(obj):
            data = data.astype(np.result_type(data, np.float16) if kind in "fc" else object)
            data[np.ma.getmaskarray(obj)] = math.nan
            kind = data.dtype.kind
        if kind in "mM":
            return self.keep(data.astype(f"{kind}8[us]"))
        if data.dtype.name.startswith(("bfloat", "float8")):
            # Neither has a portable .npy form.
            return self.keep(data.astype(np.float32))
        if kind in "biufc":
            widest = 16 if kind == "c" else 8
            return self.keep(data.astype(f"{kind}{min(data.itemsize, widest)}", order="C"))
        self.budget.require(array_bytes(data.shape, 8))
        if data.ndim == 0:
            return self.see(data.tolist(), depth + 1)
        cells = data.ravel().tolist()
        if (uniform := _uniform(cells, set(map(type, cells)))) is not None:
            return self.keep(uniform.reshape(data.shape))
        return self.items("array", cells if data.ndim == 1 else list(data), depth)

    def column(self, obj: Any, depth: int) -> Column:
        self.budget.require(len(obj))
        column = self.see(pandas.cells_of(obj), depth + 1)
        assert isinstance(column, Column)
        return column

    def labels(self, index: Any, depth: int) -> Column | None:
        return None if pandas.is_default_index(index) else self.column(index, depth)

    def sparse(self, matrix: Any, depth: int) -> Value:
        shape = tuple(map(int, matrix.shape))
        if math.prod(shape) <= DENSE_CELLS:
            self.budget.require(array_bytes(shape, 1))
            return self.array(matrix.toarray(), depth)
        if math.prod(shape) >= 2**63:
            raise inert.ValueTooLarge("The sparse matrix has too many rows and columns.")
        self.budget.require(matrix.nnz * 8)
        entries = matrix.tocoo(copy=True)
        entries.sum_duplicates()
        positions = np.ravel_multi_index(entries.coords, shape).astype(np.int64)
        order = np.argsort(positions)
        data = self.see(entries.data[order], depth)
        assert isinstance(data, Array)
        self.see(positions, depth)
        return inert.Sparse(shape, positions[order], data.data)


def _uniform(cells: list[Any], types: set[type]) -> Cells | None:
    """The cells as a flat array, if that loses neither a digit nor the kind of any of them."""
    if types <= {float, np.float64}:
        return np.array(cells, np.float64)
    if types <= {bool, np.bool_}:
        return np.array(cells, bool)
    if types <= {str, np.str_}:
        return np.array(list(map(str, cells)), object)
    if types <= {int, np.int64, np.int32, np.uint8}:
        fits = min(cells) >= -(2**63) and max(cells) < 2**63
        return np.array(cells, np.int64) if fits else None
    return np.array(cells) if types in ({np.float32}, {np.float16}, {complex}) else None


def _as_number(obj: Any) -> complex | None:
    """The value of any library's number: whatever converts to one of Python's, and has no parts."""
    if isinstance(obj, abc.Sized) and not isinstance(obj, numbers.Number):
        return None
    with suppress(Exception):
        return operator.index(obj)
    with suppress(Exception):  # each library has its own error for a formula with an unknown
        try:
            number = complex(obj)
        except OverflowError:
            return math.inf if obj > 0 else -math.inf
        return number if number.imag and not math.isnan(number.real) else number.real
    return None


def _numpy_time(time: datetime.date | datetime.timedelta) -> np.generic:
    if isinstance(time, datetime.timedelta):
        return np.timedelta64(time)
    if isinstance(time, datetime.datetime) and time.tzinfo:
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(time)
