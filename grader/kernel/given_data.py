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
from grader.libraries.own_code import is_installed

# Only so much is compared, so that large data costs no more than small.
_MOST_VALUES = 20_000
_MOST_ROWS, _MOST_ITEMS = 2_000, 200  # of a table; of a list, set or dict
_PRIME = 2_147_483_647  # steps of this size visit every column of an array


class GivenData:
    def __init__(self, live: dict[str, Any], names: Collection[str]) -> None:
        self._live, self._names = live, names
        self._last: dict[str, tuple[int, object]] = {}  # each object's id, and its latest sample

    @contextmanager
    def watching(self, source: str, undone: Collection[str], is_check: bool) -> Iterator[list[str]]:
        """When the block ends, the list has the names whose data it changed.

        Those that are also `undone` then get a copy of their earlier data. The changed object stays
        as it is, since the step's result may be that very object.

        For a check, the globals of the functions that it calls are watched too, such as the list in
        `losses.append(loss)`: grading runs a check that the student may never have run.
        """
        live, last = self._live, self._last
        words = re.findall(r"\w+", source)
        reached = {*reachable(live, words)}
        names = {*self._names, *(reached.difference(words) if is_check else ())}
        ids = {name: id(live[name]) for name in names if source and name in live}
        used = ids.keys() & {*reached, *undone}
        for name in ids:
            if name in used or name not in last or last[name][0] != ids[name]:
                last[name] = ids[name], _sample(live[name])
        copies = {}
        for name in used.intersection(undone):
            with suppress(Exception):  # such as a tensor inside a computation graph
                if last[name][1] is not None:
                    copies[name] = copy.deepcopy(live[name])
        changed: list[str] = []
        yield changed
        if found := self._changed(used):
            # The rest may share data with these, as `X` does after `X_train = X[:700]`.
            changed += sorted(found + self._changed(ids.keys() - used))
        live.update((name, copies[name]) for name in changed if name in copies)

    def _changed(self, names: Collection[str]) -> list[str]:
        found = []
        for name in names:
            value, (identity, before) = self._live.get(name), self._last[name]
            if id(value) == identity and (now := _sample(value)) != before:
                self._last[name] = identity, now
                found.append(name)
        return found


@contextmanager
def watching_names(live: dict[str, Any], undone: Collection[str]) -> Iterator[list[str]]:
    """The same for names that get a new value, as by an answer that says `global mean`."""
    before, rebound = dict(live), list[str]()
    yield rebound
    rebound += sorted(name for name, value in before.items() if live.get(name, value) is not value)
    live.update((name, before[name]) for name in rebound if name in undone)


def _sample(value: Any, room: int = _MOST_VALUES) -> object:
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
            # Only ever compared. A copy has one layout, however pandas has rearranged the table.
            return len(value), pickle.dumps(rows.copy())
        if isinstance(value, list | tuple | set | dict) and room:
            step = len(value) // min(room, _MOST_ITEMS) + 1
            items = [*islice(value.items() if isinstance(value, dict) else value, 0, None, step)]
            return len(value), [_sample(item, room // (len(items) + 1)) for item in items]
        if not is_installed(type(value)):  # of a class that the assignment or the student wrote
            return _sample(vars(value), room)
    return None


def _spread(count: int, size: int) -> np.ndarray:
    return np.arange(count, dtype=np.int64) * _PRIME % size
