"""Notices when a step changes given data in place, as `table.drop(..., inplace=True)` does."""

import copy
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from grader.kernel.frozen import reachable
from grader.kernel.sampling import sample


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
                last[name] = ids[name], sample(live[name])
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
            if id(value) == identity and (now := sample(value)) != before:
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
