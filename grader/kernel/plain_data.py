"""Copies of plain data, so that one piece of code cannot change what another sees."""

import sys
from typing import Any

import numpy as np

from grader import values
from grader.libraries import is_a
from grader.limits import Limits


def copy_data(value: Any) -> Any:
    """Copies arrays, frames and built-in containers. Other objects are shared."""
    pandas = sys.modules.get("pandas")
    frames = (pandas.DataFrame, pandas.Series) if pandas else ()
    copies: dict[int, Any] = {}

    def copy(item: Any) -> Any:
        kind = type(item)
        if id(item) in copies:
            return copies[id(item)]
        if kind is np.ndarray:
            made = item.copy(order="K")
        elif kind in frames:
            made = item.copy()
        elif kind in (list, tuple, set, dict):
            made = {k: copy(v) for k, v in item.items()} if kind is dict else kind(map(copy, item))
        elif _is_named_tuple(item):
            made = item._make(map(copy, item))
        else:
            return item
        copies[id(item)] = made
        return made

    try:
        return copy(value)
    except RecursionError:
        return value


def is_plain(value: Any, depth: int = 10) -> bool:
    """Whether it is data all through, so that looking at it runs no code and uses nothing up."""
    kind = type(value)
    if kind in (list, tuple, set, dict) or _is_named_tuple(value):
        items = value.values() if kind is dict else value
        return depth > 0 and all(is_plain(item, depth - 1) for item in items)
    if kind is np.ndarray:
        return not value.dtype.hasobject
    is_frame = kind.__module__.startswith("pandas") and kind.__name__ in ("DataFrame", "Series")
    return is_frame or value is None or isinstance(value, str | int | float | np.generic)


def _is_named_tuple(value: Any) -> bool:
    return type(value).__base__ is tuple and hasattr(value, "_make")


def fingerprint(value: Any, limits: Limits | None = None) -> str | None:
    """Text that is equal for equal data, or None for data too large to tell."""
    try:
        text = values.encode(values.observe(value, limits or Limits()))
    except values.BadValue:
        return None
    if is_a(value, "pandas", "DataFrame"):  # not the dtypes' own text, which is slow and abridged
        return f"{text} {[*map(str, value.dtypes)]}"
    return f"{text} {value.dtype}" if is_a(value, "pandas", "Series") else text
