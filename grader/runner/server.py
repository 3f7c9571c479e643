"""The process that starts kernels. In the mode `single` it becomes one, instead of forking.

It reads its settings, then one request a line: a launch, or the pid of a kernel to end. When its
input closes, because the grader has finished or was killed, it ends every kernel that it started.
A fork server then removes the temporary folder, which holds the runs' own.
"""

import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, NoReturn

import psutil

from grader.kernel import messages
from grader.kernel.launch import Launch, ServerSettings
from grader.kernel.preload import prepare
from grader.kernel.serve import accept_runner, enter_folder, serve
from grader.kernel.set_up import SetUp
from grader.kernel.shell import Shell
from grader.sandbox import Confinement, OtherUser, Sandbox


def main(mode: str, temporary: Path) -> None:
    grader = psutil.Process().parent()
    # Libraries print as they load, so replies get a descriptor of their own.
    replies = os.dup(1)
    os.dup2(2, 1)
    shell = Shell.create()  # first, since the grader may still be reading the assignment
    if not (line := sys.stdin.readline()):
        shutil.rmtree(temporary, ignore_errors=True)
        return
    settings = messages.SETTINGS.validate_json(line)
    prepare(shell, settings.preload)
    sandbox = _confinement(settings, temporary) if settings.confined else None
    if mode == "fork":
        try:
            _fork_kernels(shell, sandbox, sys.stdin, replies)
        finally:
            shutil.rmtree(temporary, ignore_errors=True)
        os._exit(0)
    launch = messages.LAUNCH.validate_json(sys.stdin.readline())
    os.write(replies, b"%d\n" % os.getpid())
    os.close(replies)
    if not launch.confined:  # only a single thread can be confined
        threading.Thread(target=_exit_with, args=[grader], daemon=True).start()
    serve(shell, launch, sandbox if launch.confined else None)


def _confinement(settings: ServerSettings, temporary: Path) -> Confinement:
    if settings.as_other_user:
        return OtherUser(settings.limits, settings.protected, temporary)
    return Sandbox(settings.limits, settings.protected)


def _fork_kernels(
    shell: Shell,
    sandbox: Confinement | None,
    requests: IO[str],
    replies: int,
    set_up: SetUp | None = None,
) -> None:
    running: set[int] = set()
    ended: set[int] = set()
    try:
        for line in requests:
            if line.strip().isdecimal():
                running.remove(pid := int(line))
                _end(pid)
                ended.add(pid)
                continue
            ended = {pid for pid in ended if not os.waitpid(pid, os.WNOHANG)[0]}
            launch = messages.LAUNCH.validate_json(line)
            if (pid := _fork()) == 0:
                os.setsid()
                os.close(replies)
                if launch.set_up:
                    _fork_after_set_up(shell, sandbox, launch)
                serve(shell, launch, sandbox if launch.confined else None, set_up)
            running.add(pid)
            os.write(replies, b"%d\n" % pid)
    finally:
        for pid in running:
            with suppress(OSError, psutil.Error):  # a set-up's kernels lead groups of their own
                os.kill(pid, signal.SIGSTOP)
                for child in psutil.Process(pid).children():
                    _end(child.pid)
            _end(pid)
        if running or sys.exception():
            time.sleep(0.1)  # for the kernels to stop writing


def _fork_after_set_up(shell: Shell, sandbox: Confinement | None, launch: Launch) -> NoReturn:
    try:
        enter_folder(launch)
        line = accept_runner(launch).detach()  # one descriptor both ways, which each kernel closes
        if isinstance(sandbox, Sandbox):
            sandbox.enclose(launch.folder.scratch, launch.folder.root.parent)
        set_up = SetUp(shell, launch)
        with open(line, "wb", closefd=False) as reply:
            reply.write(messages.SET_UP_STEPS.dump_json(set_up.seen) + b"\n")
        if set_up.seen:
            with open(line, encoding="utf-8", closefd=False) as requests:
                _fork_kernels(shell, sandbox, requests, line, set_up)
    finally:
        os.killpg(0, signal.SIGKILL)  # with whatever the given cells have started
        os._exit(0)


def _fork() -> int:
    """Another run may be at this user's ceiling of processes, until its watchdog ends it."""
    for _ in range(100):
        with suppress(BlockingIOError):
            return os.fork()
        time.sleep(0.1)
    return os.fork()


def _end(pid: int) -> None:
    # A kernel is reaped only after this, so its pid cannot have passed to a stranger.
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)  # in case it has yet to lead a group
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def _exit_with(grader: psutil.Process | None) -> None:
    while grader and grader.is_running():
        time.sleep(1)
    os._exit(1)
