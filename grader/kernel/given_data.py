"""Notices when a step changes given data in place, as `table.drop(..., inplace=True)` does."""

import copy
import pickle
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np

from grader.kernel.frozen import reachable
from grader.libraries import is_a

# Only so much is compared, so that large data costs no more than small.
_MOST_ROWS, _MOST_NUMBERS = 200, 4000
_PRIME = 2_147_483_647  # steps of this size visit every column of an array


@contextmanager
def watching(
    live: dict[str, Any], source: str, given: Collection[str], undone: Collection[str]
) -> Iterator[list[str]]:
    """When the block ends, the list has the `given` names whose data it changed.

    Those that are also `undone` then get a copy of their earlier data. The changed object stays as
    it is, since the step's result may be that very object.
    """
    used = reachable(live, re.findall(r"\w+", source)) if given else []
    samples = {name: _sample(live[name]) for name in used if name in given}
    objects = {name: live[name] for name, sample in samples.items() if sample is not None}
    copies = {}
    for name in objects.keys() & undone:
        with suppress(Exception):  # such as a tensor inside a computation graph
            copies[name] = copy.deepcopy(objects[name])
    changed: list[str] = []
    yield changed
    same = (name for name, value in objects.items() if live.get(name) is value)
    changed += sorted(name for name in same if _sample(objects[name]) != samples[name])
    live.update((name, copies[name]) for name in changed if name in copies)


def _sample(value: Any, room: int = _MOST_NUMBERS) -> object:
    """Its size, and a spread of what it holds. None for what is not plain data."""
    kind = type(value)
    with suppress(Exception):
        if kind in (str, int, float, bool):
            return value
        if hasattr(kind, "__dlpack__"):  # an array or a tensor
            array = np.asarray(value)
            places = np.arange(min(room, array.size), dtype=np.int64) * _PRIME % max(1, array.size)
            return array.shape, array.flat[places].tobytes()
        if kind in (list, tuple, set, dict) and room:
            step = len(value) // min(room, _MOST_ROWS) + 1
            rows = [*islice(value.items() if kind is dict else value, 0, None, step)]
            return len(value), [_sample(row, room // (len(rows) + 1)) for row in rows]
        if is_a(value, "pandas", "DataFrame", "Series"):
            rows = value.iloc[:: len(value) // _MOST_ROWS + 1]
            # Only ever compared. A copy has one layout, however pandas has rearranged the table.
            return len(value), pickle.dumps(rows.copy())
    return None
