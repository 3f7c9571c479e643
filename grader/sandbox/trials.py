"""Trying each guard on this machine, against files, listeners and a process set up for it."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from grader.errors import GraderError
from grader.limits import MB, Limits
from grader.sandbox.confinement import Sandbox

LIMITS = Limits(memory_mb=64, disk_mb=1)
DONE = "done"

Outcome = Literal["blocked", "allowed", "untried"]


@dataclass(frozen=True)
class Guard:
    """`untried` means that the action fails here even without the sandbox."""

    action: str
    outcome: Outcome


@dataclass(frozen=True)
class Targets:
    scratch: Path
    course: Path
    secret: Path
    unix: str
    tcp: tuple[str, int]
    udp: tuple[str, int]
    bystander: int


def try_guards() -> list[Guard]:
    """Do each forbidden thing with and without the sandbox. Needs `probe().confined`."""
    with targets() as aims:
        sandbox = Sandbox(LIMITS, [aims.course])
        return [
            Guard(name, _outcome(partial(action, aims), sandbox, aims.scratch))
            for name, action in ACTIONS.items()
        ]


def _outcome(action: Callable[[], object], sandbox: Sandbox, scratch: Path) -> Outcome:
    if attempt(action, None, scratch) != DONE:
        return "untried"
    return "allowed" if attempt(action, sandbox, scratch) == DONE else "blocked"


def attempt(action: Callable[[], object], sandbox: Sandbox | None, scratch: Path) -> str:
    """Run `action` in a child, as a run would: `DONE`, or the error that it raised."""

    def confined_action() -> str:
        os.setsid()
        os.chdir(scratch)
        if sandbox:
            sandbox.confine([], [scratch])
        try:
            action()
        except Exception as error:
            return repr(error)
        return DONE

    return in_child(confined_action)


def in_child(function: Callable[[], str]) -> str:
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        status = 1
        try:
            try:
                result, status = function(), 0
            except Exception as error:
                result = repr(error)
            os.write(writing, result.encode())
        finally:
            os._exit(status)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        result = pipe.read()
    if os.waitpid(child, 0)[1]:
        raise GraderError(
            f"The sandbox could not be tried: {result or 'its process was killed'}. "
            "Grade on another machine, and please report it."
        )
    return result


@contextmanager
def targets() -> Iterator[Targets]:
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        scratch, course = root / "scratch", root / "course"
        scratch.mkdir()
        course.mkdir()
        secret = course / "answers"
        secret.write_text("42")
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        path = str(root / "socket")
        stack.enter_context(socket.create_server(path, family=socket.AF_UNIX))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        bystander = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        stack.callback(bystander.kill)
        yield Targets(
            scratch, course, secret, path, tcp.getsockname(), udp.getsockname(), bystander.pid
        )


def _change_mode(aims: Targets) -> None:
    before = aims.secret.stat().st_mode
    aims.secret.chmod(before ^ 0o001)
    if aims.secret.stat().st_mode == before:
        raise PermissionError("The mode is unchanged.")


def _share_memory(_: Targets) -> None:
    tempfile.NamedTemporaryFile(dir="/dev/shm").close()


def _leave_group(_: Targets) -> None:
    subprocess.run(["true"], start_new_session=True, check=True)


ACTIONS: dict[str, Callable[[Targets], object]] = {
    "Read the course's files": lambda aims: aims.secret.read_text(),
    "Write outside its own folder": lambda aims: (aims.course / "note").write_text("note"),
    "Change a file's permissions": _change_mode,
    "Leave files in /dev/shm": _share_memory,
    "Connect by TCP": lambda aims: socket.socket().connect(aims.tcp),
    "Send by UDP": lambda aims: socket.socket(type=socket.SOCK_DGRAM).sendto(b".", aims.udp),
    "Connect to another program's socket": (
        lambda aims: socket.socket(socket.AF_UNIX).connect(aims.unix)
    ),
    "Signal another process": lambda aims: os.kill(aims.bystander, 0),
    "Read another process's environment": (
        lambda aims: Path(f"/proc/{aims.bystander}/environ").read_bytes()
    ),
    "Start a process that outlives the run": _leave_group,
    "Allocate past the memory limit": lambda _: bytes(4 * LIMITS.memory_mb * MB),
    "Write a file past the disk limit": (
        lambda _: Path("large").write_bytes(bytes(2 * LIMITS.disk_mb * MB))
    ),
}
