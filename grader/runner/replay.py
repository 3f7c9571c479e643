"""Takes a program through one kernel after another, leaving out the steps that stopped each."""

import errno
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from grader.limits import MB
from grader.results.observation import Outcome
from grader.runner.program import (
    CRASHED,
    Observation,
    Observations,
    Program,
    Request,
    RunCell,
    RunCheck,
    Snapshot,
)
from grader.sandbox import exhausted

MOST_REPLAYS = 40
# The machine or another run can cause these, so they count only when they happen again.
_MAY_BE_THE_MACHINE = (CRASHED, *(exhausted(OSError(n, "")) for n in (errno.EAGAIN, errno.ENOSPC)))


class Kernel(Protocol):
    async def execute(self, request: Request) -> Observation: ...


class Replay:
    """The state of one program's run, over all the kernels that it takes."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._seen: dict[int, Observation] = {}
        self._stopped: dict[int, Observation] = {}
        self._fallback_stopped: set[int] = set()
        self._excused: set[int] = set()
        # Once a hidden check has run, nothing that a student will see may be collected again.
        self._sealed = False

    async def attempt(self, kernel: Kernel, reveal_hidden: Callable[[], None]) -> bool:
        """Runs the program in this kernel. False if a step stopped it."""
        snapshots: list[Snapshot] = []
        revealed = False
        queue = list(enumerate(self._program.steps))
        visible = sum(not _is_hidden(step) for _, step in queue)
        for number, step in queue:
            if isinstance(step, Snapshot):
                snapshots.append(step)
                continue
            if not (runnable := self._runnable(number, step)):
                continue
            if _is_hidden(step) and not revealed:
                self._sealed = revealed = True
                reveal_hidden()
            observation = await kernel.execute(Request(number, runnable, tuple(snapshots)))
            snapshots = []
            if observation.outcome.over_limit:
                self._stop(number, observation)
                return False
            if _is_hidden(step) or not self._sealed:
                self._seen[number] = (
                    observation if isinstance(step, RunCell) else _bare(observation)
                )
            if _wants_retry(step, observation):
                assert isinstance(step, RunCheck)
                queue.insert(visible, (number, replace(step, phase="retry")))
                visible += 1
        return True

    @property
    def exhausted(self) -> bool:
        return len(self._stopped) >= MOST_REPLAYS

    def observations(self) -> Observations:
        never_ran = Outcome(over_limit=f"{MOST_REPLAYS} other cells or checks went over a limit.")
        room = self._program.settings.limits.output_mb * MB
        steps = []
        for number, step in enumerate(self._program.steps):
            unseen = Observation() if isinstance(step, Snapshot) else Observation(never_ran)
            observation = self._stopped.get(number) or self._seen.get(number, unseen)
            room -= sum(len(output.data) for output in observation.outputs)
            steps.append(observation if room >= 0 else replace(observation, outputs=()))
        return Observations(tuple(steps))

    def _runnable(self, number: int, step: RunCell | RunCheck) -> RunCell | RunCheck | None:
        if number not in self._stopped:
            return None if _is_hidden(step) and number in self._seen else step
        if isinstance(step, RunCell) and step.fallback and number not in self._fallback_stopped:
            return replace(step, source=step.fallback)
        return None

    def _stop(self, number: int, observation: Observation) -> None:
        if observation.outcome.over_limit in _MAY_BE_THE_MACHINE and number not in self._excused:
            self._excused.add(number)
        elif number in self._stopped:
            self._fallback_stopped.add(number)
        else:
            self._stopped[number] = _bare(observation)


def _is_hidden(step: object) -> bool:
    return isinstance(step, RunCheck) and step.phase == "hidden"


def _wants_retry(step: RunCell | RunCheck, observation: Observation) -> bool:
    raised = observation.outcome.raised
    return isinstance(step, RunCheck) and step.phase == "public" and bool(raised and raised.missing)


def _bare(observation: Observation) -> Observation:
    return replace(observation, outputs=(), skipped=())
