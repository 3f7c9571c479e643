"""Drives one kernel, and holds each step to its limits."""

import asyncio
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import psutil

from grader.kernel import messages
from grader.kernel.launch import Launch
from grader.kernel.program import CRASHED, Observation, Request, RunCell
from grader.limits import MB, Limits
from grader.results.observation import Outcome, Raised
from grader.runner.executor import Cancelled
from grader.runner.replay import Replay
from grader.runner.starters import StartError
from grader.sandbox import Watchdog

_POLL_SECONDS = 0.2
_WORTH_A_LOOK_SECONDS = 0.03  # a quicker step cannot have used much of anything
_START_SECONDS = 300
_LONGEST_TEXT, _MOST_ITEMS = 1000, 50

Channel = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Connection:
    def __init__(
        self,
        launch: Launch,
        pid: int,
        channel: Channel,
        stopping: threading.Event,
        done: Sequence[Observation],
    ) -> None:
        self._done = done
        (self._reader, self._writer), self._stopping = channel, stopping
        self._watchdog = Watchdog(pid, launch.folder.scratch, launch.settings.limits)
        self._pid, self._reference = pid, launch.settings.reference

    async def execute(self, request: Request) -> Observation:
        """What the step did. After one that is over a limit, the kernel is not to be used."""
        if request.number < len(self._done):
            return _bounded(self._done[request.number])
        step = request.step
        self._watchdog.start_step(
            step.seconds, step.shares_time if isinstance(step, RunCell) else ""
        )
        started = time.monotonic()
        self._writer.write(messages.REQUEST.dump_json(request) + b"\n")
        try:
            while (reply := await self._reply()) is None:
                if not is_running(self._pid):  # though a child of its may still hold the socket
                    return Observation(Outcome(over_limit=CRASHED))
                if breach := self._watchdog.breach():
                    return Observation(Outcome(over_limit=breach))
            observation = messages.OBSERVATION.validate_json(reply)
        except asyncio.LimitOverrunError:
            return Observation(Outcome(over_limit="It sent back more data than is allowed."))
        except (EOFError, OSError, ValueError):  # whatever came back, it was not a reply
            return Observation(Outcome(over_limit=CRASHED))
        # What a step leaves behind must be charged to it, not to the next slow one.
        if time.monotonic() - started > _WORTH_A_LOOK_SECONDS and (left := self._watchdog.breach()):
            return Observation(Outcome(over_limit=left))
        return observation if self._reference else _bounded(observation)

    async def _reply(self) -> bytes | None:
        """None if it is time to look at the limits. Half a reply stays in the reader."""
        reply = None
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                reply = await self._reader.readuntil()
        if self._stopping.is_set():
            raise Cancelled
        return reply


def _most_bytes(limits: Limits) -> int:
    """In one step's reply, with room for its encoding."""
    return (2 * max(limits.value_mb, limits.output_mb) + 1) * MB


def _bounded(seen: Observation) -> Observation:
    """No more text or items than an honest kernel sends."""
    raised = seen.outcome.raised
    if raised:
        texts = (raised.type, raised.message, raised.missing, raised.lookalike)
        kind, message, missing, lookalike = (text[:_LONGEST_TEXT] for text in texts)
        raised = Raised(kind, message, raised.frames[-_MOST_ITEMS:], missing, lookalike)
    if slip := seen.outcome.slip:
        slip = replace(slip, text=slip.text[:_LONGEST_TEXT], culprit=slip.culprit[:_LONGEST_TEXT])
    limit, sizes = seen.outcome.over_limit[:_LONGEST_TEXT], seen.outcome.sizes[:_MOST_ITEMS]
    altered = tuple(a for a in seen.outcome.altered[:_MOST_ITEMS] if len(str(a)) < _LONGEST_TEXT)
    outcome = Outcome(seen.outcome.values, raised, limit, slip, sizes, altered)
    states, paths = (
        {key[:_LONGEST_TEXT]: text[:_LONGEST_TEXT] for key, text in islice(d.items(), _MOST_ITEMS)}
        for d in (seen.states, seen.paths)
    )
    outputs, skipped = seen.outputs[:_MOST_ITEMS], seen.skipped[:_MOST_ITEMS]
    seen = replace(seen, changed=seen.changed[:_MOST_ITEMS], made=())
    return replace(
        seen, outcome=outcome, outputs=outputs, skipped=skipped, states=states, paths=paths
    )


async def drive(
    replay: Replay,
    launch: Launch,
    pid: int,
    reveal_hidden: Callable[[], None],
    stopping: threading.Event,
    done: Sequence[Observation] = (),
) -> bool:
    """Connects to a new kernel and takes the program as far as it will go there.

    `done` are of the leading steps, if they ran before the kernel was forked.
    """
    limit = _most_bytes(launch.settings.limits)
    reader, writer = await asyncio.open_connection(sock=connect(launch, pid, stopping), limit=limit)
    try:
        writer.write(f"{launch.key}\n".encode())
        return await replay.run_in(
            Connection(launch, pid, (reader, writer), stopping, done), reveal_hidden
        )
    finally:
        writer.transport.abort()


def connect(launch: Launch, pid: int, stopping: threading.Event) -> socket.socket:
    """Waits until the kernel listens. It accepts one connection, before any student code runs."""
    started = time.monotonic()
    while (kernel := socket.socket(launch.family)).connect_ex(launch.address):
        kernel.close()
        waited = time.monotonic() - started
        if waited > _START_SECONDS or (waited > _POLL_SECONDS and not is_running(pid)):
            cause = "it did not answer"
            with suppress(OSError, IndexError):
                cause = launch.folder.error.read_text().strip().splitlines()[-1]
            raise StartError(cause)
        if stopping.wait(0.003):
            raise Cancelled
    return kernel


def is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
