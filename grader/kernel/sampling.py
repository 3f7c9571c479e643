"""Enough of some data to tell later whether it has changed."""

import pickle
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from grader.libraries import is_a
from grader.libraries.own_code import is_installed

# Only so much is compared, so that large data costs no more than small.
_MOST_VALUES = 20_000
_MOST_ROWS, _MOST_ITEMS = 2_000, 200  # of a table; of a list, set or dict
_PRIME = 2_147_483_647  # steps of this size visit every column of an array


def sample(value: Any, room: int = _MOST_VALUES, own_objects: bool = True) -> object:
    """Its size, and a spread of what it holds. None for what is not data."""
    with suppress(Exception):
        if isinstance(value, str | int | float | np.generic):
            return (value,)  # in a tuple, a NaN equals itself
        if hasattr(type(value), "__dlpack__"):  # an array or a tensor
            array = np.asarray(value.detach() if is_a(value, "torch", "Tensor") else value)
            part = array if array.size <= room else array.flat[_spread(room, array.size)]
            return array.shape, part.tobytes()
        if is_a(value, "pandas", "DataFrame", "Series"):
            rows = value.iloc[:: max(value.size // max(1, room), len(value) // _MOST_ROWS) + 1]
            if getattr(rows.index, "freq", None):  # which fills a cache of its own when it is read
                rows = rows.set_axis(rows.index.to_numpy())
            # Only ever compared. A copy has one layout, however pandas has rearranged the table.
            return len(value), pickle.dumps(rows.copy())
        if isinstance(value, list | tuple | set | dict) and room:
            step = len(value) // min(room, _MOST_ITEMS) + 1
            items = [*islice(value.items() if isinstance(value, dict) else value, 0, None, step)]
            room //= len(items) + 1
            return len(value), [sample(item, room, own_objects) for item in items]
        if own_objects and not is_installed(type(value)):  # of the assignment's or student's class
            return sample(vars(value), room)
    return None


def _spread(count: int, size: int) -> np.ndarray:
    return np.arange(count, dtype=np.int64) * _PRIME % size
