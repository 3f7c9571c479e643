"""Measuring what a run's processes use, on any system."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from grader.sandbox import privileges

GONE = (psutil.Error, OSError)  # a process can end at any point while it is being read
BLOCK_BYTES = 512


@dataclass(frozen=True)
class ProcessUsage:
    process: psutil.Process
    cpu: float
    reaped_cpu: float  # of the children that it has waited for
    resident: int
    threads: int


@dataclass(frozen=True)
class Disk:
    size: int
    files: int


def members(leader: int) -> list[int]:
    """The leader's process group, orphans included. Windows has none, so there its descendants."""
    if sys.platform == "win32":
        with suppress(*GONE):
            return [leader, *(child.pid for child in psutil.Process(leader).children(True))]
        return []
    group = []
    for pid in psutil.pids():
        with suppress(OSError):
            if pid == leader or os.getpgid(pid) == leader:
                group.append(pid)
    return group


def read(pid: int) -> ProcessUsage | None:
    with suppress(*GONE):
        process = psutil.Process(pid)
        with process.oneshot():
            times = process.cpu_times()
            return ProcessUsage(
                process,
                cpu=times.user + times.system,
                reaped_cpu=times.children_user + times.children_system,
                resident=process.memory_info().rss,
                threads=process.num_threads(),
            )
    return None


def wants_cpu(process: psutil.Process) -> bool:
    """Whether any of its threads is running, or would be on a quieter machine."""
    with suppress(*GONE):
        threads = [process]
        if sys.platform == "linux":
            threads = [psutil.Process(thread.id) for thread in process.threads()]
        elif sys.platform == "win32":  # which calls every process "running"
            return psutil.cpu_percent() > 90
        return any(t.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for t in threads)
    return False


def memory_share(reading: ProcessUsage) -> int:
    """Its memory, with each shared page divided among the processes that share it."""
    try:
        with _inspecting(reading.process):
            memory = reading.process.memory_full_info()
    except psutil.AccessDenied:
        return reading.resident
    except GONE:
        return 0
    return int(getattr(memory, "pss", memory.uss) + getattr(memory, "swap", 0))


def disk(folder: Path, readings: list[ProcessUsage], most_files: int) -> Disk:
    """Stops counting past `most_files`. Raises OSError if part of the folder cannot be read."""
    sizes = {}
    files = 0
    for status in _files_under(folder):
        sizes[status.st_dev, status.st_ino or files] = _size(status)
        files += 1
        if files > most_files:
            break
    for reading in readings:
        for status in _deleted_but_open(reading.process):
            sizes[status.st_dev, status.st_ino] = _size(status)
    return Disk(sum(sizes.values()), files)


def _size(status: os.stat_result) -> int:
    return status.st_size if sys.platform == "win32" else status.st_blocks * BLOCK_BYTES


def _files_under(folder: Path) -> Iterator[os.stat_result]:
    pending = [str(folder)]
    while pending:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    yield entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)


def _deleted_but_open(process: psutil.Process) -> list[os.stat_result]:
    found = []
    if sys.platform == "linux":
        with suppress(*GONE), _inspecting(process), os.scandir(f"/proc/{process.pid}/fd") as links:
            for link in links:
                with suppress(OSError):
                    found.append(link.stat())
    return [status for status in found if status.st_nlink == 0]


def _inspecting(process: psutil.Process) -> AbstractContextManager[None]:
    return privileges.inspecting(process.uids().real) if sys.platform == "linux" else nullcontext()
