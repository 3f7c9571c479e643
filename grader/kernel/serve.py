"""Answers the runner's requests, a line of JSON each, with a line of what the step did."""

import asyncio
import os
import socket
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NoReturn

from pydantic import TypeAdapter

from grader.kernel.launch import Launch
from grader.kernel.program import Observation, Request
from grader.kernel.set_up import SetUp
from grader.kernel.shell import Shell
from grader.kernel.steps import Steps
from grader.sandbox import Confinement

_REQUEST = TypeAdapter(Request)
_OBSERVATION = TypeAdapter(Observation)


def serve(
    shell: Shell, launch: Launch, sandbox: Confinement | None, set_up: SetUp | None = None
) -> NoReturn:
    """Turns this process into the kernel for one run. The runner ends it."""
    try:
        if not set_up:
            move_in(launch)
        resumed = set_up and set_up.resume()
        if sandbox:
            writable = [launch.folder.scratch, launch.folder.sockets]
            sandbox.confine([launch.folder.hidden, *map(Path, launch.readable)], writable)
        asyncio.run(_listen(resumed or Steps(shell, launch.settings, launch.folder), launch))
    except BaseException:
        launch.folder.error.write_text(traceback.format_exc())
    finally:
        os._exit(1)


def move_in(launch: Launch) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)
    os.close(nothing)
    os.chdir(launch.folder.scratch)
    os.environ.update(launch.environment)
    tempfile.tempdir = None
    sys.path.insert(0, "")
    sys.dont_write_bytecode = True  # it would hide a module that is rewritten within the second
    sys.argv = ["ipykernel_launcher.py"]


def answer_door(launch: Launch) -> socket.socket:
    with socket.socket(launch.family) as door:
        door.bind(launch.address)
        door.listen(1)
        return door.accept()[0]


async def _listen(steps: Steps, launch: Launch) -> None:
    """It runs in an event loop, as Jupyter's kernel does, for the sake of `await` in a cell."""
    pid, channel = os.getpid(), answer_door(launch).makefile("rwb")
    if channel.readline().strip() != launch.key.encode():  # anyone can reach a loopback port
        return
    try:
        for line in channel:
            reply = _OBSERVATION.dump_json(await steps.carry_out(_REQUEST.validate_json(line)))
            if os.getpid() != pid:  # the step forked, and this is the child
                os._exit(0)
            channel.write(reply + b"\n")
            channel.flush()
    finally:  # the runner has gone, or the student's code has broken this process
        os._exit(1)
