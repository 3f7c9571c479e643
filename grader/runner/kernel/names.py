"""Keeps what given cells made, and what each question saw, safe from later cells."""

import builtins
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from grader.checks.copies import copy_data, fingerprint
from grader.checks.randomness import is_stream
from grader.limits import MB
from grader.runner.kernel import streams
from grader.runner.kernel.frozen import Frozen
from grader.runner.program import Settings

_COPIED_BYTES = 4 * MB  # larger data is guarded against rebinding only


@dataclass(eq=False)
class _Snapshot:
    live: dict[str, Any]
    given: dict[str, Any]
    pristine: dict[str, Any]
    originals: dict[str, Any]  # `live` as it first was
    random: dict[str, str]
    wanted: tuple[str, ...]
    frozen: Frozen


class Names:
    def __init__(self, live: dict[str, Any], settings: Settings) -> None:
        self.live = live
        self.given = {name: getattr(builtins, name) for name in settings.builtins}
        self._changeable = set(settings.changeable)
        self._pristine: dict[str, Any] = {}  # copies of given data that nothing should change
        self._snapshots: dict[str, _Snapshot] = {}
        self._entered: tuple[dict[str, Any], _Snapshot] | None = None  # inside `at`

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
            self.live.update({name: theirs[name] for name in theirs.keys() - {*provides}})
            for name in provides:
                self.given.pop(name, None)
                self._pristine.pop(name, None)
            self.given |= made
            for name, value in made.items():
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

    @property
    def for_checks(self) -> dict[str, Any]:
        """The given names, as a check that runs now is to see them."""
        if self._entered:
            return self._entered[1].given | self._entered[1].pristine
        return self.given | self._pristine

    def snapshot(self, question: str, wanted: tuple[str, ...]) -> None:
        # Random generators are set anew for each check, and large given data is not worth a copy.
        shared = [
            value
            for name, value in self.given.items()
            if is_stream(value)
            or (
                name not in self._changeable
                and name not in self._pristine
                and hasattr(value, "shape")
            )
        ]
        self._snapshots[question] = _Snapshot(
            live=dict(self.live),
            given=dict(self.given),
            pristine=dict(self._pristine),
            originals=dict(self.live),
            random=streams.states({}),
            wanted=wanted,
            frozen=Frozen(self.live, wanted, shared),
        )

    @contextmanager
    def at(self, question: str) -> Iterator[None]:
        """Binds the names as they were at the question, and keeps those defined since."""
        snapshot, final = self._snapshots[question], dict(self.live)
        for name, earlier in snapshot.frozen.take_changed().items():
            for names in (snapshot.live, snapshot.given):
                if names.get(name) is snapshot.originals[name]:
                    names[name] = earlier
        self.live.update(snapshot.live)
        self._entered = (dict(self.live), snapshot)
        streams.restore(snapshot.random, {})
        try:
            yield
        finally:
            self.live.update(final)
            self._entered = None

    def update_snapshots(self, question: str) -> None:
        """Lets later tests see what an assertion defined, as if all had run in their places."""
        if self._entered is None:
            self.snapshot(question, self._snapshots[question].wanted)
            return
        entered, own = self._entered
        made = {k: v for k, v in self.live.items() if k not in entered or entered[k] is not v}
        snapshots = list(self._snapshots.values())
        undrawn, drawn = own.random, streams.states({})
        for later in snapshots[snapshots.index(own) :]:
            if later.random == undrawn:
                later.random = drawn
            for name, value in made.items():
                if later.originals.get(name) is own.originals.get(name):  # not rebound between
                    later.live[name] = value
