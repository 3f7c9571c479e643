"""Takes a program through one kernel after another, leaving out the steps that stopped each."""

import errno
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from grader.kernel.program import (
    CRASHED,
    Observation,
    Observations,
    Program,
    Request,
    RunCell,
    RunCheck,
    Snapshot,
)
from grader.limits import MB
from grader.results.observation import Outcome
from grader.sandbox import exhausted
from grader.sandbox.watchdog import STARVED

MOST_REPLAYS = 40
# The machine or another run can cause these, so they count only when they happen again.
_MAY_BE_THE_MACHINE = (
    CRASHED,
    *(str(exhausted(OSError(n, ""))) for n in (errno.EAGAIN, errno.ENOSPC)),
)


class Kernel(Protocol):
    async def execute(self, request: Request) -> Observation: ...


class Replay:
    """The state of one program's run, over all the kernels that it takes."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._seen: dict[int, Observation] = {}
        self._stopped: dict[object, Observation] = {}
        self._excused: set[int] = set()
        # Once a hidden check has run, nothing that a student will see may be collected again.
        self._sealed = False

    async def run_in(self, kernel: Kernel, reveal_hidden: Callable[[], None]) -> bool:
        """Runs the program in this kernel. False if a step stopped it."""
        snapshots: dict[int, Snapshot] = {}
        revealed = False
        for number, step in enumerate(self._program.steps):
            if isinstance(step, Snapshot):
                snapshots[number] = step
                continue
            is_stopped = self._key(number) in self._stopped and number not in self._seen
            if is_stopped or (_is_hidden(step) and number in self._seen):
                continue
            if _is_hidden(step) and not revealed:
                self._sealed = revealed = True
                reveal_hidden()
            observation = await kernel.execute(Request(number, step, snapshots))
            snapshots = {}
            if observation.outcome.over_limit:
                self._stop(number, observation)
                return False
            if _is_hidden(step) or not self._sealed:
                self._seen[number] = (
                    observation if isinstance(step, RunCell) else _bare(observation)
                )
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
            observation = self._result(number) or unseen
            room -= sum(len(output.data) for output in observation.outputs)
            steps.append(observation if room >= 0 else replace(observation, outputs=()))
        return Observations(tuple(steps))

    def _stop(self, number: int, observation: Observation) -> None:
        if observation.outcome.over_limit in _MAY_BE_THE_MACHINE and number not in self._excused:
            self._excused.add(number)
        else:
            self._seen.pop(number, None)
            self._stopped[self._key(number)] = _bare(observation)

    def _key(self, number: int) -> object:
        """A check that was stopped once is not waited for again where the student repeats it."""
        step = self._program.steps[number]
        return step.call if isinstance(step, RunCheck) else number

    def _result(self, number: int) -> Observation | None:
        return self._seen.get(number) or self._stopped.get(self._key(number))


def is_repeatable(observations: Observations) -> bool:
    """Whether another run would end alike. An endless loop would, but a crash might not."""
    causes = (step.outcome.over_limit for step in observations.steps)
    return not observations.fault and not any(
        cause.startswith((*_MAY_BE_THE_MACHINE, STARVED)) for cause in causes
    )


def _is_hidden(step: object) -> bool:
    return isinstance(step, RunCheck) and step.hidden


def _bare(observation: Observation) -> Observation:
    """Without anything that a report would show."""
    return replace(observation, outputs=(), skipped=(), wanted_gpu=False)
