"""A Jupyter kernel whose execute requests are a program's steps."""

import asyncio
import logging
import os
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, NoReturn

import zmq
from ipykernel.kernelbase import Kernel
from jupyter_client.session import Session
from pydantic import TypeAdapter
from zmq.eventloop.zmqstream import ZMQStream

from grader.kernel.launch import Launch
from grader.kernel.program import Observation, Request
from grader.kernel.shell import Shell
from grader.kernel.steps import Steps
from grader.sandbox import Confinement

_REQUEST = TypeAdapter(Request)
_OBSERVATION = TypeAdapter(Observation)


class StepKernel(Kernel):
    steps: Steps

    async def do_execute(self, code: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
        pid = os.getpid()
        try:
            observation = await self.steps.carry_out(_REQUEST.validate_json(code))
            reply = _OBSERVATION.dump_json(observation).decode()
        except BaseException:  # the student's code has broken this process
            os._exit(1)
        if os.getpid() != pid:  # it forked, and this is the child
            os._exit(0)
        return {"status": "ok", "execution_count": 0, "observation": reply}


def serve(shell: Shell, launch: Launch, sandbox: Confinement | None) -> NoReturn:
    """Turns this process into the kernel for one run. The runner ends it."""
    try:
        _move_in(launch)
        if sandbox:
            writable = [launch.folder.scratch, launch.folder.sockets]
            sandbox.confine([launch.folder.hidden, *map(Path, launch.readable)], writable)
        asyncio.run(_listen(shell, launch))
    except BaseException:
        launch.folder.error.write_text(traceback.format_exc())
    finally:
        os._exit(1)


def _move_in(launch: Launch) -> None:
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


async def _listen(shell: Shell, launch: Launch) -> None:
    # IPKernelApp would add three more channels and four threads, none of which grading uses.
    context = zmq.Context()
    requests, status = context.socket(zmq.ROUTER), context.socket(zmq.XPUB)
    requests.bind(launch.shell)
    status.bind(launch.iopub)
    kernel = StepKernel(
        session=Session(key=launch.key.encode(), username="kernel"),
        shell_stream=ZMQStream(requests),
        control_stream=ZMQStream(context.socket(zmq.ROUTER)),
        iopub_socket=status,
        log=logging.Logger("kernel", logging.CRITICAL),
    )
    kernel.steps = Steps(shell, launch.settings, launch.folder)
    status.recv()  # the runner's subscription: from here on it misses no message
    kernel.start()
    await asyncio.Event().wait()
