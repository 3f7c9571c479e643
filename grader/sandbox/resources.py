"""The limits that the kernel itself enforces, and the errors by which they show."""

import errno
import os
from contextlib import suppress
from pathlib import Path

import psutil

from grader import libraries
from grader.limits import MB, Limits

OPEN_FILES = 1024
CORES = os.cpu_count() or 1
ROOM_FOR_OTHER_RUNS = max(1024, 64 * CORES)  # in threads


def thread_limit(limits: Limits) -> int:
    """Numeric libraries start several pools, each with a thread for every core."""
    return 4 * limits.processes + 8 * CORES


def set_rlimits(limits: Limits, own_user: bool, unreaped: int = 0) -> None:
    import resource

    # When the machine runs out of memory, this is then the process to go, and not the grader.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    tasks = thread_limit(limits) + unreaped
    if not own_user:
        # The count covers all that this user runs, of which the machine's total is a bound.
        running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        tasks += running + ROOM_FOR_OTHER_RUNS
    preloaded = psutil.Process().memory_info().data
    for kind, most in (
        (resource.RLIMIT_DATA, preloaded + limits.memory_mb * MB),
        (resource.RLIMIT_FSIZE, limits.disk_mb * MB),
        (resource.RLIMIT_NPROC, tasks),
        (resource.RLIMIT_NOFILE, OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ):
        ceiling = resource.getrlimit(kind)[1]
        allowed = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
        resource.setrlimit(kind, (allowed, allowed))


def exhausted(error: BaseException) -> str | None:
    """A sentence for the student, if `error` means that their code reached a limit."""
    number = error.errno if isinstance(error, OSError) else None
    in_library = any(library.ran_out_of_memory(error) for library in libraries.ALL)
    if isinstance(error, MemoryError) or number == errno.ENOMEM or in_library:
        return "It asked for more memory than is allowed."
    if number == errno.EFBIG:
        return "It wrote a larger file than is allowed."
    if number == errno.ENOSPC:
        return "It filled the disk."
    if number == errno.EMFILE:
        return "It opened more files at once than is allowed."
    no_thread = isinstance(error, RuntimeError) and error.args == ("can't start new thread",)
    if number == errno.EAGAIN or no_thread:
        return "It started more processes or threads than are allowed."
    return None
