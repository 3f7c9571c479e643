"""Shares out a submission's time on the clock, so that endless loops still leave a result."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from grader.kernel.program import Observation, Observations, Program, Request
from grader.results.observation import Outcome
from grader.runner.replay import Kernel, Replay

_OUT_OF_TIME = Observation(Outcome(over_limit="The time for this submission had run out."))


@dataclass
class Clock:
    """One for all the runs of a submission."""

    end: float  # by `time.monotonic`
    stops: int = 0  # steps that have gone over a limit

    @property
    def left(self) -> float:
        return self.end - time.monotonic()

    @property
    def share(self) -> float:
        """Half of what is left, then a third, and so on, so that many loops still leave time."""
        return self.left / (self.stops + 2)


class TimedReplay(Replay):
    def __init__(self, program: Program, clock: Clock) -> None:
        super().__init__(program)
        self._clock = clock
        self._finished: list[Request] = []

    async def run_in(self, kernel: Kernel, reveal_hidden: Callable[[], None]) -> bool:
        try:
            async with asyncio.timeout(self._clock.left):
                timed = _TimedKernel(kernel, self._clock, self._finished)
                return await super().run_in(timed, reveal_hidden)
        except TimeoutError:
            return False

    @property
    def exhausted(self) -> bool:
        return super().exhausted or self._clock.left <= 0

    def observations(self) -> Observations:
        observations = super().observations()
        if super().exhausted:
            return observations
        steps = (
            _OUT_OF_TIME if seen.outcome.over_limit and not self._result(number) else seen
            for number, seen in enumerate(observations.steps)
        )
        return replace(observations, steps=tuple(steps))


@dataclass(frozen=True)
class _TimedKernel:
    kernel: Kernel
    clock: Clock
    finished: list[Request]  # in this kernel or an earlier one

    async def execute(self, request: Request) -> Observation:
        # A step that has finished once is no loop, and must not lose what it earned.
        step, share = replace(request, snapshots={}), self.clock.share
        try:
            async with asyncio.timeout(None if step in self.finished else share):
                observation = await self.kernel.execute(request)
        except TimeoutError:
            cause = f"It was still running after {share:.1f} s, its share of Gradescope's time."
            observation = Observation(Outcome(over_limit=cause))
        if observation.outcome.over_limit:
            self.clock.stops += 1
        else:
            self.finished.append(step)
        return observation
