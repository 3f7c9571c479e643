"""Holding a run to its limits from outside, with or without confinement."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from grader.limits import MB, Limits
from grader.sandbox import usage
from grader.sandbox.resources import thread_limit
from grader.sandbox.usage import ProcessUsage

MOST_FILES = 20_000
# Both are multiples of the step's CPU time. Only the second includes waiting for a CPU or a disk.
IDLE_FACTOR = 2
WALL_FACTOR = 100
LEAST_IDLE_SECONDS = 5.0
LONGEST_GAP_SECONDS = 1.0  # between polls; beyond it, the grader or the machine was paused
STARVED = "It was still running after"


class Watchdog:
    """Watches the process group that `pid` leads. What `folder` holds already is not charged."""

    def __init__(self, pid: int, folder: Path, limits: Limits) -> None:
        self._pid = pid
        self._folder = folder
        self._limits = limits
        self._given = usage.disk(folder, [], limits.archive_files)
        self._leader: psutil.Process | None = None
        with suppress(*usage.GONE):
            self._leader = psutil.Process(pid)
        self._sharing: dict[str, _Step] = {}  # the latest step of each group
        self.start_step(limits.seconds)

    def start_step(self, cpu_seconds: float, group: str = "") -> None:
        """The steps of one group have that time between them."""
        leader_cpu = {}
        with suppress(*usage.GONE):
            if self._leader:
                times = self._leader.cpu_times()
                leader_cpu[self._pid] = times.user + times.system
        earlier = self._sharing[group].spent if group and group in self._sharing else 0
        self._step = self._sharing[group] = _Step(cpu_seconds, leader_cpu, earlier)

    def breach(self) -> str | None:
        """A sentence for the student if the run is over a limit. Call a few times a second."""
        pids = usage.members(self._pid)
        if len(pids) > self._limits.processes:
            return f"It started more than {self._limits.processes} processes."
        readings = [reading for pid in pids if (reading := usage.read(pid))]
        if sum(reading.threads for reading in readings) > thread_limit(self._limits):
            return f"It started more than {thread_limit(self._limits)} threads."
        return (
            self._memory_breach(readings)
            or self._disk_breach(readings)
            or self._step.cpu_breach(readings, complete=len(readings) == len(pids))
            or self._step.wall_breach(readings)
        )

    def _memory_breach(self, readings: list[ProcessUsage]) -> str | None:
        most = self._limits.memory_mb * MB
        # The first sum is quick, and never too low.
        if sum(r.resident for r in readings) > most < sum(map(usage.memory_share, readings)):
            return f"It used more than {self._limits.memory_mb} MB of memory."
        return None

    def _disk_breach(self, readings: list[ProcessUsage]) -> str | None:
        most_files = self._given.files + MOST_FILES
        try:
            disk = usage.disk(self._folder, readings, most_files)
        except OSError:
            return "It made a folder whose size cannot be measured."
        if disk.files > most_files:
            return f"It made more than {MOST_FILES:,} files."
        if disk.size - self._given.size > self._limits.disk_mb * MB:
            return f"It wrote more than {self._limits.disk_mb} MB to disk."
        return None


class _Step:
    """The time taken by one cell or check. Where it must estimate, it errs on the low side."""

    def __init__(self, cpu_seconds: float, cpu_at_start: dict[int, float], earlier: float) -> None:
        self._allowed = cpu_seconds
        self.spent = self._earlier = earlier
        self._first_cpu = cpu_at_start
        self._cpu_by_process: dict[int, float] = {}
        self._first_total: float | None = None
        self._last_poll = time.monotonic()
        self._wall = self._idle = 0.0

    def cpu_breach(self, readings: list[ProcessUsage], complete: bool) -> str | None:
        # Two counts: by process, which misses children that live between two polls, and with
        # reaped children, which misses those that nobody in the group waited for.
        for reading in readings:
            first = self._first_cpu.setdefault(reading.process.pid, reading.cpu)
            self._cpu_by_process[reading.process.pid] = reading.cpu - first
        used = sum(self._cpu_by_process.values())
        total = sum(reading.cpu + reading.reaped_cpu for reading in readings)
        if self._first_total is not None:
            used = max(used, total - self._first_total)
        elif complete:  # otherwise a child's time may be on its way to its parent's count
            self._first_total = total - used
        self.spent = self._earlier + used
        if self.spent > self._allowed:
            who = "With the question's earlier cells, it" if self._earlier else "It"
            return f"{who} used more than {round(self._allowed, 1):g} s of CPU time."
        return None

    def wall_breach(self, readings: list[ProcessUsage]) -> str | None:
        now = time.monotonic()
        gap = min(now - self._last_poll, LONGEST_GAP_SECONDS)
        self._last_poll = now
        self._wall += gap
        if not any(usage.wants_cpu(reading.process) for reading in readings):
            self._idle += gap
        most_idle = max(LEAST_IDLE_SECONDS, IDLE_FACTOR * self._allowed)
        if self._idle > most_idle:
            return f"It slept or waited for more than {round(most_idle, 1):g} s."
        most_wall = WALL_FACTOR * max(LEAST_IDLE_SECONDS, self._allowed)
        if self._wall > most_wall:
            return f"{STARVED} {most_wall:.0f} s."
        return None
