"""Keeps what given cells made, and what each question saw, safe from later cells."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from grader.checks.copies import copy_data, fingerprint
from grader.limits import MB

_COPIED_BYTES = 4 * MB  # larger data is guarded against rebinding only


class Names:
    def __init__(self, live: dict[str, Any], changeable: Iterable[str]) -> None:
        self.live = live
        self.given: dict[str, Any] = {}
        self._changeable = set(changeable)
        self._pristine: dict[str, Any] = {}  # copies of given data that nothing should change
        self._snapshots: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}

    def as_given(self) -> dict[str, Any]:
        return self.given | self._pristine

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
        given = {
            name: copy_data(value, _COPIED_BYTES)
            for name, value in self.given.items()
            if name in self._changeable
        }
        self._snapshots[question] = (live, self.as_given() | given)

    @contextmanager
    def at(self, question: str) -> Iterator[dict[str, Any]]:
        """Binds the names as at the question, keeping later ones. Yields what a check sees."""
        live, given = self._snapshots[question]
        final = dict(self.live)
        self.live.update(live)
        try:
            yield self.live | given
        finally:
            self.live.update(final)
