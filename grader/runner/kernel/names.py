"""Keeps what given cells made, and what each question saw, safe from later cells."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from grader.checks.copies import copy_data, fingerprint
from grader.checks.randomness import random_state, set_random_state
from grader.limits import MB

_COPIED_BYTES = 4 * MB  # larger data is guarded against rebinding only


@dataclass(eq=False)
class _Snapshot:
    live: dict[str, Any]
    given: dict[str, Any]
    originals: dict[str, Any]  # what `live` holds copies of
    random: Any


class Names:
    def __init__(self, live: dict[str, Any], changeable: Iterable[str]) -> None:
        self.live = live
        self.given: dict[str, Any] = {}
        self._changeable = set(changeable)
        self._pristine: dict[str, Any] = {}  # copies of given data that nothing should change
        self._snapshots: dict[str, _Snapshot] = {}
        self._entered: dict[str, Any] | None = None  # the names on entering `at`

    @contextmanager
    def for_given_cell(
        self, uses: Iterable[str], provides: Iterable[str], restore_data: bool
    ) -> Iterator[None]:
        """Lends a given cell the given names, and hands the student's back afterwards."""
        lent = {name: self.given[name] for name in uses if name in self.given}
        if restore_data:
            lent |= {name: copy_data(self._pristine[name]) for name in lent.keys() & self._pristine}
        theirs = {name: self.live[name] for name in lent if name in self.live}
        self.live.update(lent)
        try:
            yield
        finally:
            made = {name: self.live[name] for name in provides if name in self.live}
            self.live.update({name: theirs[name] for name in theirs.keys() - made.keys()})
            self.given |= made
            for name, value in made.items():
                self._pristine.pop(name, None)
                if name not in self._changeable:
                    copied = copy_data(value, _COPIED_BYTES)
                    self._pristine |= {name: copied} if copied is not value else {}

    def changed(self) -> tuple[str, ...]:
        """Given data that now differs from its copy. From here on it counts as changeable."""
        names = [
            n for n, v in self._pristine.items() if fingerprint(v) != fingerprint(self.given[n])
        ]
        for name in names:
            self._changeable.add(name)
            del self._pristine[name]
        return tuple(names)

    def snapshot(self, question: str) -> None:
        live = {
            name: value if str(name).startswith("_") else copy_data(value, _COPIED_BYTES)
            for name, value in self.live.items()
        }
        changeable = self.given.keys() & self._changeable
        given = self.given | self._pristine
        given |= {name: copy_data(given[name], _COPIED_BYTES) for name in changeable}
        self._snapshots[question] = _Snapshot(live, given, dict(self.live), random_state())

    def seen_by_check(self, question: str) -> dict[str, Any]:
        return self.live | self._snapshots[question].given

    @contextmanager
    def at(self, question: str) -> Iterator[None]:
        """Binds the names as they were at the question, and keeps those defined since."""
        snapshot, final = self._snapshots[question], dict(self.live)
        self.live.update(snapshot.live)
        self._entered = dict(self.live)
        set_random_state(snapshot.random)
        try:
            yield
        finally:
            self.live.update(final)
            self._entered = None

    def update_snapshots(self, question: str) -> None:
        """Lets later tests see what an assertion defined, as if all had run in their places."""
        if (entered := self._entered) is None:
            self.snapshot(question)
            return
        made = {k: v for k, v in self.live.items() if k not in entered or entered[k] is not v}
        snapshots, own = list(self._snapshots.values()), self._snapshots[question]
        undrawn, drawn = repr(own.random), random_state()
        for later in snapshots[snapshots.index(own) :]:
            if repr(later.random) == undrawn:
                later.random = drawn
            for name, value in made.items():
                if later.originals.get(name) is own.originals.get(name):  # not rebound between
                    later.live[name] = value
