"""Answers the runner's requests, a line of JSON each, with a line of what the step did."""

import asyncio
import os
import socket
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NoReturn

from grader.kernel import messages
from grader.kernel.launch import Launch
from grader.kernel.set_up import SetUp
from grader.kernel.shell import Shell
from grader.kernel.steps import Steps
from grader.sandbox import Confinement


def serve(
    shell: Shell, launch: Launch, sandbox: Confinement | None, set_up: SetUp | None = None
) -> NoReturn:
    """Turns this process into the kernel for one run. The runner ends it."""
    try:
        if not set_up:
            enter_folder(launch)
        resumed = set_up and set_up.resume()
        if sandbox:
            writable = [launch.folder.scratch, launch.folder.sockets]
            sandbox.confine([launch.folder.hidden, *map(Path, launch.readable)], writable)
        asyncio.run(_listen(resumed or Steps(shell, launch.settings, launch.folder), launch))
    except BaseException:
        launch.folder.error.write_text(traceback.format_exc())
    finally:
        os._exit(1)


def enter_folder(launch: Launch) -> None:
    """Makes this process look like a Jupyter kernel that was started in the run's folder."""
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


def accept_runner(launch: Launch) -> socket.socket:
    with socket.socket(launch.family) as listener:
        listener.bind(launch.address)
        listener.listen(1)
        return listener.accept()[0]


async def _listen(steps: Steps, launch: Launch) -> None:
    """It runs in an event loop, as Jupyter's kernel does, for the sake of `await` in a cell."""
    pid, channel = os.getpid(), accept_runner(launch).makefile("rwb")
    if channel.readline().strip() != launch.key.encode():  # anyone can reach a loopback port
        return
    try:
        for line in channel:
            reply = messages.OBSERVATION.dump_json(
                await steps.carry_out(messages.REQUEST.validate_json(line))
            )
            if os.getpid() != pid:  # the step forked, and this is the child
                os._exit(0)
            channel.write(reply + b"\n")
            channel.flush()
    finally:  # the runner has gone, or the student's code has broken this process
        os._exit(1)
