"""Text in one letter case and spacing, for `up_to="case"`."""

import re
from dataclasses import replace

import numpy as np

from grader.values import inert
from grader.values.inert import Array, Column, Items, Scalar, Value
from grader.values.python_objects import identities
from grader.values.tolerance import Rule

# A space counts only where it keeps two words or numbers apart: "1 2" is not "12".
_SPARE_SPACE = re.compile(r"(?<!\w) | (?!\w)")


def folded(value: Value, rule: Rule) -> Value:
    return _fold(value) if rule.allows("case") else value


def _text(text: str) -> str:
    return _SPARE_SPACE.sub("", " ".join(text.casefold().split()))


def _fold(value: Value) -> Value:
    match value:
        case Scalar(str(text)):
            return Scalar(_text(text))
        case Array() | Items():
            return _column(value)
        case inert.Set(members):
            return inert.Set(_column(members))
        case inert.Mapping(keys, values):
            return inert.Mapping(_keys(keys), _column(values))
        case inert.Series(values, index):
            return replace(value, values=_column(values), index=index and _column(index))
        case inert.DataFrame(rows, columns, index, names):
            labels = index and _column(index), names and _keys(names)
            return inert.DataFrame(rows, tuple(map(_column, columns)), *labels)
    return value


def _column(column: Column) -> Column:
    if isinstance(column, Items):
        return Items(column.kind, tuple(map(_fold, column.items)))
    if column.data.dtype != object:
        return column
    cells = np.array(list(map(_text, column.data.ravel())), object)
    return Array(cells.reshape(column.data.shape), column.nesting)


def _keys(keys: Column) -> Column:
    """Left alone where case alone tells two apart, as in `{"a": 1, "A": 2}`."""
    plain = _column(keys)
    return plain if len(set(identities(plain))) == len(set(identities(keys))) else keys
