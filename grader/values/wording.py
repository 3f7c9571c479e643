"""Short descriptions of a value, for people."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

from grader.text import count
from grader.values import inert
from grader.values.grid import shape_of
from grader.values.inert import Array, Cells, Items, Mapping, Scalar, Value

PREVIEW_CHARS = 400
_CORNER = 4  # rows and columns of a DataFrame
_SHOWN = 8  # items of each container
_NOT_SHOWN = ("'code'", "'arithmetic'", "'call'", "'uniform'")  # of a Keras model's settings
_MAIN_SETTINGS = {
    *("units", "filters", "kernel_size", "pool_size", "output_dim", "rate", "activation", "lr"),
    *("in_features", "out_features", "in_channels", "out_channels", "input_size", "hidden_size"),
}


def clip(text: str, limit: int) -> str:
    """At most `limit` printable characters."""
    if not (text := text[: limit + 1]).isprintable():
        text = "".join(char if char.isprintable() else "?" for char in text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def code(text: str) -> str:
    return "`" + clip(text, 80).replace("`", "'") + "`"


def cell_text(cell: object, digits: int = 6) -> str:
    match cell:
        case int() if cell.bit_length() > 200:
            return f"<an integer of about {math.ceil(cell.bit_length() * math.log10(2)):,} digits>"
        case float() | complex():
            return f"{cell:.{digits}g}"
        case str() | bytes():
            return repr(cell[:PREVIEW_CHARS])
    return "..." if cell is ... else repr(cell)


def describe(value: Value) -> str:
    """What kind of thing the value is, such as "a list of 3 items"."""
    match value:
        case Scalar(scalar):
            kinds: dict[type, str] = {str: "a string", bytes: "a `bytes` object"}
            if scalar is None or scalar is ... or isinstance(scalar, bool):
                return code(cell_text(scalar))
            return kinds.get(type(scalar), "a single number")
        case Array(data) if not data.ndim:
            return "a time" if data.dtype.kind in "mM" else describe(Scalar(data.item()))
        case Array(data, ()):
            return f"an array of shape {data.shape}"
        case Array(data, (kind, *_)) | Items(kind, data):
            article = "an" if kind == "array" else "a"
            return f"{article} {kind} of {count(len(data), 'item')}"
        case inert.Set(members):
            return f"a set of {count(inert.length(members), 'item')}"
        case Mapping():
            return "a dictionary"
        case inert.Series(values):
            return f"a Series of {count(inert.length(values), 'value')}"
        case inert.DataFrame(rows, columns):
            return f"a DataFrame of {count(rows, 'row')} and {count(len(columns), 'column')}"
        case inert.Sparse(shape):
            return f"a sparse matrix of shape {shape}"
        case inert.Opaque("type"):
            return "a class that has not been called"
        case inert.Opaque(type_name):
            return f"an object of type {code(type_name)}"
        case inert.Formula(text):
            return f"the formula {code(text)}"
    return f"a {value.noun}" if isinstance(value, inert.Model) else "a value"


def wrong_type(got: Value, expected: Value) -> str:
    return f"is {describe(got)}, but {describe(expected)} was expected."


def preview(value: Value) -> str:
    if isinstance(value, Scalar):
        return clip(cell_text(value.value, 8), PREVIEW_CHARS)
    if isinstance(value, inert.DataFrame) and value.rows and value.columns:
        return _table(value)
    text = ""
    for piece in _pieces(value):
        text += piece
        if len(text) > PREVIEW_CHARS:
            break
    shape = shape_of(value) if isinstance(value, Array | Items) else None
    cut = shape and (len(text) > PREVIEW_CHARS or max(shape) > _SHOWN or 0 in shape[:-1])
    suffix = clip(f" (shape {shape})", 60) if cut else ""
    return clip(text, PREVIEW_CHARS - len(suffix)) + suffix


def _table(frame: inert.DataFrame) -> str:
    """The top left corner, with a line for each row."""
    names = _head(frame.names) if frame.names else map(Scalar, range(len(frame.columns)))
    labels = _head(frame.index) if frame.index else map(Scalar, range(_CORNER))
    columns = [["", *map(_entry, islice(labels, min(_CORNER, frame.rows)))]]
    for name, column in islice(zip(names, frame.columns, strict=False), _CORNER):
        columns.append([_entry(name), *map(_entry, _head(column)[:_CORNER])])
    widths = [max(map(len, column)) for column in columns]
    rows = ("  ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=False))
    return "\n".join([f"DataFrame ({frame.rows} × {len(frame.columns)})", *rows])


def _entry(value: Value) -> str:
    if isinstance(value, Scalar):
        return clip(value.value if isinstance(value.value, str) else cell_text(value.value, 5), 11)
    return clip("".join(islice(_pieces(value), 12)), 11)


def _pieces(value: Value) -> Iterator[str]:
    """The rendering a little at a time, so that no more is worked out than is shown."""
    match value:
        case Scalar(scalar):
            yield cell_text(scalar, 8)
        case Array(data, nesting):
            yield from _array_pieces(data, nesting)
        case inert.Set(members):
            yield from _listed("set", map(_pieces, _head(members))) if _head(members) else ["set()"]
        case Items(kind, items):
            yield from _listed(kind, map(_pieces, items))
        case Mapping(keys, values):
            yield from _listed("set", map(_labelled, _head(keys), _head(values)))
        case inert.Series(values, index):
            yield "Series "
            if index is None:
                yield from _pieces(values)
            else:
                yield from _listed("set", map(_labelled, _head(index), _head(values)))
        case inert.DataFrame(rows, columns, _, names):
            yield f"DataFrame ({rows} × {len(columns)}) "
            labels = _head(names) if names else map(Scalar, range(len(columns)))
            yield from _listed("set", map(_labelled, labels, columns))
        case inert.Formula(text):
            yield text
        case inert.Model(layers, settings, noun):
            yield f"{noun} "
            yield from _listed("list", ([layer_text(layer)] for layer in layers))
            shown = [pair for pair in settings.pairs if preview(pair[0]) not in _NOT_SHOWN]
            if shown and noun == "Keras model":
                yield " "
                yield from _listed("set", (_labelled(*pair) for pair in shown))
        case inert.Sparse(shape, _, data):
            yield f"sparse matrix of shape {shape} holding "
            yield from _array_pieces(data, ())
        case inert.Opaque(type_name):
            yield f"<{type_name[:100]} object>"


def _head(column: inert.Column) -> tuple[Value, ...]:
    if isinstance(column, Array):
        return inert.parts(Array(column.data[: _SHOWN + 1], column.nesting))
    return column.items


def _labelled(label: Value, item: Value) -> Iterator[str]:
    yield from _pieces(label)
    yield ": "
    yield from _pieces(item)


def _array_pieces(data: Cells, nesting: tuple[str, ...]) -> Iterator[str]:
    if data.ndim:
        rows = (_array_pieces(data[row, ...], nesting[1:]) for row in range(len(data)))
        yield from _listed(nesting[0] if nesting else "list", rows)
    else:
        yield str(data) if data.dtype.kind in "mM" else cell_text(data.item())


def _listed(kind: str, members: Iterable[Iterable[str]]) -> Iterator[str]:
    opening, closing = {"tuple": ("(", ")"), "set": ("{", "}")}.get(kind, ("[", "]"))
    yield opening
    place = -1
    for place, member in enumerate(members):
        yield ", " if place else ""
        if place == _SHOWN:
            yield "…"
            break
        yield from member
    yield ",)" if kind == "tuple" and place == 0 else closing


def layer_text(layer: tuple[str, Mapping]) -> str:
    kind, settings = layer
    shown = [
        preview(setting)
        for key, setting in settings.pairs[:100]
        if isinstance(key, Scalar) and isinstance(key.value, str) and key.value in _MAIN_SETTINGS
    ]
    # Not `SVC()`, which would say that all of its settings are the defaults.
    return kind[:100] + f"({', '.join(shown)})" * bool(shown)


def is_placeholder(value: Value) -> bool:
    """Whether the value is, or directly holds, the stub's `...`."""
    return any(inert.is_just(part, ...) for part in (value, *inert.children(value)))


def unusable(value: Value) -> str | None:
    """Why the value cannot be an answer key, to complete "The check returns …"."""
    if inert.is_just(value, None):
        return "`None`"
    if _is_empty(value) and not why_unreadable(value):
        return f"an empty value ({describe(value)})"
    waiting = [value]
    while waiting:
        part = waiting.pop()
        holding = "" if part is value else "a value that holds "
        if isinstance(part, inert.Opaque):
            return f"{holding}{describe(part)}, which cannot be compared"
        if why := why_unreadable(part):
            is_estimator = isinstance(part, inert.Model) and part.noun.startswith("scikit")
            trouble = (
                "that its library refuses"
                if is_estimator
                else "whose forward pass cannot be followed"
            )
            return f"{holding}{describe(part)} {trouble} ({why})"
        if isinstance(part, inert.Formula) and not part.allowed.any():
            return f"{holding}{describe(part)}, which has no real value at any point that was tried"
        if inert.is_just(part, ...):
            return f"{holding}the placeholder `...`"
        waiting += inert.children(part)
        if isinstance(part, inert.Series | inert.DataFrame) and part.index:
            waiting.append(part.index)
        if isinstance(part, inert.DataFrame) and part.names:
            waiting.append(part.names)
    if isinstance(value, Items) and all(unusable(item) for item in value.items):
        return "nothing but `None` and empty values"
    return None


def why_unreadable(value: Value) -> str | None:
    """The error that a model's library raised, when its steps were asked for."""
    for name, why in value.settings.pairs if isinstance(value, inert.Model) else ():
        if isinstance(name, Scalar) and name.value == "unreadable" and isinstance(why, Scalar):
            return clip(str(why.value), 200)
    return None


def _is_empty(value: Value) -> bool:
    match value:
        case Scalar(str() | bytes() as held) | Items(_, held) | inert.Model(held):
            return not held
        case inert.Set(column) | Mapping(column):
            return not inert.length(column)
    return 0 in (shape_of(value) or ())
