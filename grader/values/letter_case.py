"""Text in one letter case and spacing, for `up_to="case"` and for a hint."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from grader.values import inert
from grader.values.inert import Array, Column, Items, Scalar, Value
from grader.values.python_objects import identities
from grader.values.tolerance import Rule

# A space counts only where it keeps two words or numbers apart: "1 2" is not "12".
_SPARE_SPACE = re.compile(r"(?<!\w) | (?!\w)")


Change = Callable[[str], str]


def folded(value: Value, rule: Rule) -> Value:
    return rewritten(value, _plain) if rule.allows("case") else value


def _spaced(text: str) -> str:
    return _SPARE_SPACE.sub("", " ".join(text.split()))


def _plain(text: str) -> str:
    return _spaced(text.casefold())


# What undoes each difference, and its name in a hint.
DIFFERENCES: list[tuple[Change, str]] = [
    (str.casefold, "its capital and small letters"),
    (_spaced, "its spaces or line breaks"),
    (_plain, "its capital and small letters, and its spaces"),
]


def has_text(value: Value) -> bool:
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    rewritten(value, note)
    return bool(found)


def rewritten(value: Value, change: Change) -> Value:
    """With every text in it changed, labels too."""
    match value:
        case Scalar(str(text)):
            return Scalar(change(text))
        case Array() | Items():
            return _column(value, change)
        case inert.Set(members):
            return inert.Set(_column(members, change))
        case inert.Mapping(keys, values):
            return inert.Mapping(_keys(keys, change), _column(values, change))
        case inert.Series(values, index):
            index = index and _column(index, change)
            return replace(value, values=_column(values, change), index=index)
        case inert.DataFrame(rows, columns, index, names):
            labels = index and _column(index, change), names and _keys(names, change)
            return inert.DataFrame(rows, tuple(_column(c, change) for c in columns), *labels)
    return value


def _column(column: Column, change: Change) -> Column:
    if isinstance(column, Items):
        return Items(column.kind, tuple(rewritten(item, change) for item in column.items))
    if column.data.dtype != object:
        return column
    cells = np.array(list(map(change, column.data.ravel())), object)
    return Array(cells.reshape(column.data.shape), column.nesting)


def _keys(keys: Column, change: Change) -> Column:
    """Left alone where case alone tells two apart, as in `{"a": 1, "A": 2}`."""
    plain = _column(keys, change)
    return plain if len(set(identities(plain))) == len(set(identities(keys))) else keys
