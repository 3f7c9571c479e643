"""Which given cells can run once for the whole class."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from grader.kernel.program import Observation, RunCell, Step

_WORTHWHILE_SECONDS = 0.3
_MOST_OF_THE_TIME = 0.9
_NEEDS_ITS_LOOP = re.compile(r"asyncio|\bawait\b")
_HARMLESS_SKIPS = ("install", "colab", "dependent", "magic")  # as likely outside the sandbox


def slow_start(steps: Sequence[Step], seen: Sequence[Observation]) -> tuple[str, ...]:
    """Of the reference's run. It leaves out quick last cells, among which students add theirs."""
    sources, seconds = [], []
    for step, observation in zip(steps, seen, strict=True):
        if not (isinstance(step, RunCell) and _is_as_given(step)) or observation.outcome.failed:
            break
        is_plain = all(skipped.kind in _HARMLESS_SKIPS for skipped in observation.skipped)
        if not is_plain or _NEEDS_ITS_LOOP.search(step.source):
            break
        sources.append(step.source)
        seconds.append(observation.seconds)
    if sum(seconds) < _WORTHWHILE_SECONDS:
        return ()
    too_few = sum(so_far < _MOST_OF_THE_TIME * sum(seconds) for so_far in accumulate(seconds))
    return tuple(sources[: too_few + 1])


def shared_start(steps: Sequence[Step], set_up: Sequence[str]) -> list[Step]:
    """The leading steps, if they are that set-up. A second try's then equal the first run's."""
    cells = [s for s in steps[: len(set_up)] if isinstance(s, RunCell) and _is_as_given(s)]
    if [cell.source for cell in cells] != [*set_up]:
        return []
    return [replace(cell, states={}, missing=()) for cell in cells]


def _is_as_given(cell: RunCell) -> bool:
    return cell.role == "given" and cell.quiet and not cell.unfinished
