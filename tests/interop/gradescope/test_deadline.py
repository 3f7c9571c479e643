import asyncio
import time

from grader.interop.gradescope.deadline import Clock, TimedReplay
from grader.kernel.program import KernelSettings, Observation, Program, RunCell
from grader.limits import Limits


class Kernel:
    """Runs each cell as the name of one of its methods."""

    def __init__(self, clock):
        self.clock = clock

    async def execute(self, request):
        await getattr(self, request.step.source)()
        return Observation()

    async def fine(self):
        pass

    async def loop(self):
        await asyncio.sleep(5)

    async def take_the_rest(self):
        self.clock.end = time.monotonic() - 1


def causes(sources, seconds):
    clock = Clock(time.monotonic() + seconds)
    program = Program(tuple(RunCell(source, 10) for source in sources), KernelSettings(Limits()))
    replay, finished = TimedReplay(program, clock), False
    while not finished and not replay.exhausted:
        finished = asyncio.run(replay.run_in(Kernel(clock), lambda: None))
    return [step.outcome.over_limit or "" for step in replay.observations().steps]


def test_loops_leave_time_for_what_follows():
    first, *loops, last = causes(["fine", "loop", "loop", "loop", "fine"], seconds=1)
    assert first == last == ""
    assert all("its share" in cause for cause in loops)


def test_what_finished_before_the_deadline_is_kept():
    first, _, _, last = causes(["fine", "take_the_rest", "loop", "fine"], seconds=60)
    assert first == ""
    assert last == "The time for this submission had run out."
