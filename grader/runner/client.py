"""Drives one kernel with nbclient, and holds each step to its limits."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

import psutil
import zmq
import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.session import Session
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionComplete
from nbformat import NotebookNode
from pydantic import TypeAdapter

from grader.kernel.launch import Launch
from grader.kernel.program import CRASHED, Observation, Request
from grader.limits import MB, Limits
from grader.results.observation import Outcome, Raised
from grader.runner.executor import Cancelled
from grader.runner.relay import Address, Relay, channel_addresses, endpoint
from grader.runner.replay import Replay
from grader.runner.starters import StartError
from grader.sandbox import Watchdog

_POLL_SECONDS = 0.2
_WORTH_A_LOOK_SECONDS = 0.03  # a quicker step cannot have used much of anything
_START_SECONDS = 300
_LONGEST_TEXT, _MOST_ITEMS = 1000, 50
_REQUEST = TypeAdapter(Request)
_OBSERVATION = TypeAdapter(Observation)
_SILENT = logging.Logger("runner", logging.CRITICAL)


class _Channels(AsyncKernelClient):
    """Connects a channel on first use, so only shell and IOPub ever are."""

    allow_stdin = False

    async def is_alive(self) -> bool:
        return True  # `Connection` watches the process itself


class _Client(NotebookClient):
    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> None:
        """Outputs arrive in the reply, so nothing that is broadcast is kept."""
        if msg["content"].get("execution_state") == "idle":
            raise CellExecutionComplete


class Connection:
    def __init__(
        self, launch: Launch, pid: int, relays: list[Relay], stopping: threading.Event
    ) -> None:
        limits = launch.settings.limits
        self._relays, self._stopping = relays, stopping
        self._carriers = [asyncio.create_task(relay.carry()) for relay in relays]
        self._watchdog = Watchdog(pid, launch.folder.scratch, limits)
        self._pid, self._reference = pid, launch.settings.reference
        self._most_bytes = _most_bytes(limits)
        self._reply: dict[str, Any] = {}
        self.client = _Client(
            NotebookNode(cells=[None]),
            log=_SILENT,
            allow_errors=True,
            record_timing=False,
            iopub_timeout=_START_SECONDS,
            on_cell_executed=lambda execute_reply, **_: self._reply.update(execute_reply),
        )

    async def execute(self, request: Request) -> Observation:
        """What the step did. After one that is over a limit, the kernel is not to be used."""
        source = _REQUEST.dump_json(request).decode()
        self._relays[0].room, self._relays[1].room = self._most_bytes, 2 * len(source) + MB
        self._watchdog.start_step(request.step.seconds)
        started = time.monotonic()
        cell = NotebookNode(cell_type="code", source=source, metadata=NotebookNode())
        running = asyncio.create_task(self.client.async_execute_cell(cell, 0))
        try:
            if breach := await self._supervise(running):
                return Observation(Outcome(over_limit=breach))
        finally:
            running.cancel()
        try:
            running.result()
            observation = _OBSERVATION.validate_json(self._reply.pop("content")["observation"])
        except Exception:  # whatever came back, it was not a reply
            return Observation(Outcome(over_limit=CRASHED))
        # What a step leaves behind must be charged to it, not to the next slow one.
        if time.monotonic() - started > _WORTH_A_LOOK_SECONDS and (left := self._watchdog.breach()):
            return Observation(Outcome(over_limit=left))
        return observation if self._reference else _bounded(observation)

    async def _supervise(self, running: "asyncio.Task[Any]") -> str | None:
        while True:
            await asyncio.wait(
                [running, *self._carriers], timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED"
            )
            if self._stopping.is_set():
                raise Cancelled
            if running.done():
                return None
            if any(relay.room < 0 for relay in self._relays):
                return "It sent back more data than is allowed."
            if any(carrier.done() for carrier in self._carriers) or not _is_running(self._pid):
                return CRASHED
            if breach := self._watchdog.breach():
                return breach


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
    outcome = Outcome(seen.outcome.values, raised, seen.outcome.over_limit[:_LONGEST_TEXT])
    states, paths = (
        {key[:_LONGEST_TEXT]: text[:_LONGEST_TEXT] for key, text in islice(d.items(), _MOST_ITEMS)}
        for d in (seen.states, seen.paths)
    )
    outputs, skipped = seen.outputs[:_MOST_ITEMS], seen.skipped[:_MOST_ITEMS]
    return Observation(outcome, outputs, skipped, states=states, plots=seen.plots, paths=paths)


async def drive(
    replay: Replay,
    launch: Launch,
    addresses: list[Address],
    pid: int,
    reveal_hidden: Callable[[], None],
    stopping: threading.Event,
) -> bool:
    """Connects to a new kernel and takes the program as far as it will go there."""
    near = channel_addresses(launch.folder.root)
    relays = [Relay(*pair) for pair in zip(near, addresses, strict=True)]
    context = zmq.asyncio.Context()
    context.setsockopt(zmq.RECONNECT_IVL, -1)
    context.setsockopt(zmq.MAXMSGSIZE, _most_bytes(launch.settings.limits))
    channels = _Channels(
        session=Session(key=launch.key.encode(), username="grader"),
        context=context,
        log=_SILENT,
        transport=endpoint(near[0]).partition(":")[0],
        ip=near[0][0],
        shell_port=near[0][1],
        iopub_port=near[1][1],
    )
    try:
        for relay in relays:
            await _reach(relay, launch, pid)
        connection = Connection(launch, pid, relays, stopping)
        connection.client.kc = channels
        return await replay.run_in(connection, reveal_hidden)
    finally:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        context.destroy(linger=0)
        for relay in relays:
            relay.close()


async def _reach(relay: Relay, launch: Launch, pid: int) -> None:
    started = time.monotonic()
    while not relay.reach_kernel():
        waited = time.monotonic() - started
        if waited > _START_SECONDS or (waited > _POLL_SECONDS and not _is_running(pid)):
            cause = "it did not answer"
            with suppress(OSError, IndexError):
                cause = launch.folder.error.read_text().strip().splitlines()[-1]
            raise StartError(cause)
        await asyncio.sleep(0.003)


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
