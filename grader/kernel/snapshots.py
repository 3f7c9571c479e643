"""Lets hidden checks, which run last, see the notebook as it stood at their question."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.kernel.figures import gallery
from grader.kernel.frozen import Frozen
from grader.kernel.program import Snapshot
from grader.kernel.randomness import all_streams, restore, states_of
from grader.libraries.matplotlib import Drawing


@dataclass(eq=False)
class _Moment:
    step: Snapshot
    drawn: list[Drawing]
    names: dict[str, Any]
    originals: dict[str, Any]  # `names` as it first was
    random: dict[str, str]
    frozen: Frozen
    folder: Path


class Snapshots:
    def __init__(self, live: dict[str, Any], constants: Collection[str]) -> None:
        self._live, self._constants, self._home = live, constants, Path.cwd()
        self._moments: dict[int, _Moment] = {}

    def take(self, number: int, step: Snapshot) -> None:
        self._keep(number, step, gallery.take(step.question, step.plots))

    def drawn(self, number: int) -> list[Drawing]:
        return self._moments[number].drawn

    def retake(self, number: int) -> None:
        """After a public assertion, whose names the hidden ones may use."""
        self._keep(number, self._moments[number].step, self.drawn(number))

    @contextmanager
    def at(self, number: int, is_assertion: bool) -> Iterator[None]:
        moment, live = self._moments[number], self._live
        for name, earlier in moment.frozen.take_changed().items():
            if moment.names.get(name) is moment.originals[name]:
                moment.names[name] = earlier
        entered = dict(moment.names)
        live.clear()
        live.update(entered)
        restore(all_streams(live), moment.random)
        with suppress(OSError):
            os.chdir(moment.folder)
        yield
        if is_assertion:
            self._pass_on(moment, entered)

    def _keep(self, number: int, step: Snapshot, drawn: list[Drawing]) -> None:
        live, folder = self._live, self._home
        with suppress(OSError):
            folder = Path.cwd()
        frozen = Frozen(live, step.frozen, self._constants)
        random = states_of(all_streams(live))
        self._moments[number] = _Moment(step, drawn, dict(live), dict(live), random, frozen, folder)

    def _pass_on(self, own: _Moment, entered: dict[str, Any]) -> None:
        """Lets later tests see what an assertion defined, as if all had run in their places."""
        made = {k: v for k, v in self._live.items() if k not in entered or entered[k] is not v}
        moments = list(self._moments.values())
        undrawn, drawn = own.random, states_of(all_streams(self._live))
        for later in moments[moments.index(own) :]:
            if later.random == undrawn:
                later.random = drawn
            for name, value in made.items():
                if later.originals.get(name) is own.originals.get(name):  # not rebound between
                    later.names[name] = value
