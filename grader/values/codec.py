"""Values as JSON text. Decoding trusts nothing, since the text comes from a student's process."""

import base64
import io
import json
import math
import re
from typing import Any

import numpy as np

from grader.limits import Limits
from grader.values import inert
from grader.values.budget import ITEM_BYTES, LIST_BYTES, Budget
from grader.values.inert import Array, BadValue, Cells, Column, Items, Mapping, Scalar, Value

# The only .npy headers that `encode` writes. NumPy's own reader allocates whatever a header claims.
_NPY_HEADER = (
    rb"(?s)\x93NUMPY\x01\x00..\{'descr': '(\|[biu]1|<[iuf][248]|<c8|<c16|<[mM]8\[us\])', "
    rb"'fortran_order': False, 'shape': \(([0-9, ]{0,700})\), \} {0,200}\n"
)
_JSON = json.JSONEncoder(separators=(",", ":"), check_circular=False)


def encode(value: Value) -> str:
    return _JSON.encode(_tree(value))


def _tree(value: Value | None) -> Any:
    match value:
        case None:
            return None
        case Scalar():
            return _scalar_tree(value.value)
        case Array(data, nesting) if data.dtype == object:
            return ["strings", data.shape, data.ravel().tolist(), nesting]
        case Array(data, nesting):
            return ["npy", _npy(data), nesting]
        case Items(kind, items):
            return [kind, *map(_tree, items)]
        case inert.Set(Items(_, items)):
            return ["set", *map(_tree, items)]
        case inert.Set(members):
            return ["packed set", _tree(members)]
        case Mapping(Items(), Items()):
            return ["dict", *(_tree(part) for pair in value.pairs for part in pair)]
        case Mapping(keys, values):
            return ["packed dict", _tree(keys), _tree(values)]
        case inert.Series(values, index, name):
            return ["series", _tree(values), _tree(index), _tree(name)]
        case inert.DataFrame(rows, columns, index, names):
            return ["frame", rows, _tree(index), _tree(names), *map(_tree, columns)]
        case inert.Sparse(shape, positions, data):
            return ["sparse", shape, _npy(positions), _npy(data)]
        case inert.Model(layers, settings, noun):
            tag = "model" if noun == inert.MODEL_NOUNS[0] else noun
            return [tag, _tree(settings), *([kind, _tree(of)] for kind, of in layers)]
        case inert.Formula(text, symbols, points, values, allowed):
            return ["formula", text, symbols, *map(_npy, (points, values, allowed))]
        case inert.Opaque(type_name):
            return ["opaque", type_name]


def _scalar_tree(scalar: object) -> Any:
    match scalar:
        case float() if not math.isfinite(scalar):
            return ["float", str(scalar)]
        case int() if scalar.bit_length() > 64:
            return ["int", hex(scalar)]  # Python refuses to write very long decimals
        case complex():
            return ["complex", str(scalar.real), str(scalar.imag)]
        case bytes():
            return ["bytes", base64.b64encode(scalar).decode()]
    return ["..."] if scalar is ... else scalar


def _npy(data: Cells) -> str:
    file = io.BytesIO()
    np.save(file, data.astype(data.dtype.newbyteorder("<"), order="C"), allow_pickle=False)
    return base64.b64encode(file.getbuffer()).decode()


def decode(text: str, limits: Limits) -> Value:
    """The value that `text` encodes. Raises `BadValue` for any other text."""
    budget = Budget(limits)
    # Both bound what parsing can allocate, and hold for every value within the budget.
    budget.require(len(text) // 2)
    budget.require(8 * sum(map(text.count, ",[{")))
    try:
        return _Reader(budget).value(json.loads(text), 0)
    except RecursionError:
        raise inert.ValueTooLarge("The value is nested too deeply to read.") from None
    except ValueError:
        raise BadValue("The value arrived damaged and cannot be read.") from None


def _expect(condition: bool) -> None:
    if not condition:
        raise ValueError


class _Reader:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget

    def value(self, tree: Any, depth: int) -> Value:
        self.budget.reach(depth)
        self.budget.spend(ITEM_BYTES)
        if not isinstance(tree, list):
            _expect(not isinstance(tree, dict))
            return Scalar(tree)
        match tree:
            case ["list" | "tuple" | "array" as kind, *items]:
                return Items(kind, tuple([self.value(item, depth + 1) for item in items]))
            case ["npy", str(text), list(nesting)]:
                return Array(self.npy(text, nesting), tuple(nesting))
            case ["strings", list(shape), list(strings), list(nesting)]:
                self.spend_on_array(shape, LIST_BYTES, nesting)
                _expect(set(map(type, strings)) <= {str})
                return Array(np.array(strings, object).reshape(shape), tuple(nesting))
            case ["dict", *_]:
                return self.mapping(tree, depth)
            case ["set", *items]:
                members = tuple([self.value(item, depth + 1) for item in items])
                return inert.Set(Items("list", members))
            case ["packed set", packed]:
                return inert.Set(self.sequence(packed, depth))
            case ["packed dict", keys, values]:
                keys, values = self.sequence(keys, depth), self.sequence(values, depth)
                _expect(inert.length(keys) == inert.length(values))
                return Mapping(keys, values)
            case ["series", values, index, name]:
                column = self.column(values, None, depth)
                labels = self.labels(index, inert.length(column), depth)
                return inert.Series(column, labels, self.value(name, depth + 1))
            case ["frame", int(rows), index, names, *columns] if _is_shape([rows]):
                self.budget.spend(rows)
                return inert.DataFrame(
                    rows,
                    tuple(self.column(column, rows, depth) for column in columns),
                    self.labels(index, rows, depth),
                    self.labels(names, len(columns), depth),
                )
            case ["sparse", list(shape), str(positions), str(data)]:
                return _sparse(shape, self.npy(positions, []), self.npy(data, []))
            case [tag, settings, *layers] if tag == "model" or tag in inert.MODEL_NOUNS:
                return inert.Model(
                    tuple(self.layer(layer, depth + 1) for layer in layers),
                    self.mapping(settings, depth + 1),
                    inert.MODEL_NOUNS[0] if tag == "model" else tag,
                )
            case ["formula", str(text), list(symbols), str(points), str(values), str(allowed)]:
                return _formula(
                    text, symbols, *(self.npy(a, []) for a in (points, values, allowed))
                )
            case ["opaque", str(type_name)]:
                return inert.Opaque(type_name)
        return _tagged_scalar(tree)

    def mapping(self, tree: Any, depth: int) -> Mapping:
        _expect(isinstance(tree, list) and tree[:1] == ["dict"])
        _expect(len(tree) % 2 == 1)
        flat = tuple([self.value(part, depth + 1) for part in tree[1:]])
        return Mapping(Items("list", flat[::2]), Items("list", flat[1::2]))

    def sequence(self, tree: Any, depth: int) -> Column:
        _expect(isinstance(tree, list) and tree[:1] in (["list"], ["npy"], ["strings"]))
        sequence = self.value(tree, depth)
        assert isinstance(sequence, Column)
        _expect(isinstance(sequence, Items) or bool(sequence.nesting))
        return sequence

    def layer(self, tree: Any, depth: int) -> tuple[str, Mapping]:
        match tree:
            case [str(kind), settings]:
                return kind, self.mapping(settings, depth)
        raise ValueError

    def column(self, tree: Any, rows: int | None, depth: int) -> Column:
        column = self.value(tree, depth + 1)
        if not isinstance(column, Column):
            raise ValueError
        _expect(column.data.ndim == 1 if isinstance(column, Array) else column.kind == "array")
        _expect(rows in (None, inert.length(column)))
        return column

    def labels(self, tree: Any, rows: int, depth: int) -> Column | None:
        return None if tree is None else self.column(tree, rows, depth)

    def spend_on_array(self, shape: list[Any], itemsize: int, nesting: list[Any]) -> None:
        _expect(_is_shape(shape) and len(nesting) in (0, len(shape)))
        _expect(all(kind in ("list", "tuple") for kind in nesting))
        self.budget.spend_on_array(shape, itemsize, packed=bool(nesting))

    def npy(self, text: str, nesting: list[Any]) -> Cells:
        raw = base64.b64decode(text, validate=True)
        if not (header := re.match(_NPY_HEADER, raw)):
            raise ValueError
        dtype = np.dtype(header[1].decode())
        shape = [int(size) for size in header[2].replace(b",", b" ").split()]
        self.spend_on_array(shape, dtype.itemsize, nesting)
        data = np.frombuffer(raw[header.end() :], dtype).reshape(shape)
        # A byte other than 0 or 1 is not a valid bool.
        return data.view(np.uint8).astype(bool) if dtype.kind == "b" else data


def _tagged_scalar(tree: list[Any]) -> Scalar:
    match tree:
        case ["..."]:
            return Scalar(...)
        case ["float", str(text)]:
            return Scalar(float(text))
        case ["int", str(text)]:
            return Scalar(int(text, 16))
        case ["complex", str(real), str(imaginary)]:
            return Scalar(complex(float(real), float(imaginary)))
        case ["bytes", str(text)]:
            return Scalar(base64.b64decode(text, validate=True))
    raise ValueError


def _is_shape(shape: list[Any]) -> bool:
    return all(type(size) is int and 0 <= size < 2**63 for size in shape)


def _formula(text: str, symbols: list[Any], *arrays: Cells) -> inert.Formula:
    points, values, allowed = arrays
    _expect(
        set(map(type, symbols)) <= {str} and [a.dtype for a in arrays] == [float, complex, bool]
    )
    _expect(allowed.shape == values.shape == (values.size,))
    _expect(points.shape == (len(symbols), values.size))
    return inert.Formula(text, tuple(symbols), *arrays)


def _sparse(shape: list[Any], positions: Cells, data: Cells) -> inert.Sparse:
    _expect(_is_shape(shape) and 0 < len(shape) <= inert.MAX_AXES)
    _expect(positions.dtype == np.int64 and data.dtype.kind in "biufc")
    _expect(positions.ndim == 1 and positions.shape == data.shape)
    cells = math.prod(shape)
    _expect(0 < cells < 2**63 and bool(np.all((positions >= 0) & (positions < cells))))
    _expect(bool(np.all(np.diff(positions) > 0)))
    return inert.Sparse(tuple(shape), positions, data)
