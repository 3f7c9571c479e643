"""Every program here is bounded: it stops by itself if the watchdog misses it."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from grader.limits import MB, Limits
from grader.sandbox import (
    Sandbox,
    Watchdog,
    exhausted,
    libc,
    privileges,
    resources,
    usage,
    watchdog,
)
from grader.sandbox.trials import LIMITS, attempt, in_child

SMALL = Limits(memory_mb=100, processes=6, disk_mb=2)
PRELUDE = """
import mmap, os, sys, threading, time
MB = 1024 * 1024
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def child(work):
    if not (pid := os.fork()):
        work()
        os._exit(0)
    return pid
def step():
    print(flush=True)
    sys.stdin.readline()
step()
"""


class Run:
    def __init__(self, process, folder):
        self.process = process
        process.stdout.readline()
        self.watchdog = Watchdog(process.pid, folder, SMALL)

    def begin(self, cpu_seconds):
        self.watchdog.start_step(cpu_seconds)
        self.process.stdin.write(b"\n")

    def step(self, cpu_seconds=60):
        """Polls until there is a breach or the program reaches its next `step()`."""
        self.begin(cpu_seconds)
        while not select.select([self.process.stdout], [], [], 0.02)[0]:
            if breach := self.watchdog.breach():
                return breach
        assert self.process.stdout.readline()
        return self.watchdog.breach()


@pytest.fixture
def start(tmp_path):
    @contextmanager
    def started(code):
        with subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", f"{PRELUDE}{code}\nstep()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            cwd=tmp_path,
            start_new_session=True,
        ) as process:
            try:
                yield Run(process, tmp_path)
            finally:
                os.killpg(process.pid, signal.SIGKILL)

    return started


@pytest.mark.parametrize(
    "code",
    [
        "spin(5)",
        "os.waitpid(child(lambda: spin(5)), 0)",
        "for _ in range(1000): os.waitpid(child(lambda: spin(0.005)), 0)",
        "os.waitpid(child(lambda: child(lambda: spin(5))), 0); time.sleep(30)",
    ],
    ids=["itself", "child", "dead children", "orphan"],
)
def test_cpu_time(start, code):
    with start(code) as run:
        assert run.step(0.2) == "It used more than 0.2 s of CPU time."


def test_a_step_is_not_charged_for_earlier_ones(start):
    code = """
spin(0.3)
worker = child(lambda: spin(0.3))
os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
step()
time.sleep(0.1); os.waitpid(worker, 0); time.sleep(0.1)
"""
    with start(code) as run:
        assert run.step() is None
        assert run.step(0.2) is None


@pytest.mark.parametrize("code", ["time.sleep(30)", "threading.Event().wait(30)"])
def test_waiting(start, code, monkeypatch):
    monkeypatch.setattr(watchdog, "LEAST_IDLE_SECONDS", 0.2)
    with start(code) as run:
        assert run.step(0.1) == "It slept or waited for more than 0.2 s."


def test_a_working_thread_is_not_waiting(start, monkeypatch):
    monkeypatch.setattr(watchdog, "LEAST_IDLE_SECONDS", 0.3)
    monkeypatch.setattr(watchdog, "IDLE_FACTOR", 0)
    with start("t = threading.Thread(target=spin, args=[0.6]); t.start(); t.join()") as run:
        assert run.step() is None


def test_waiting_for_a_cpu_does_not_count(start, monkeypatch):
    monkeypatch.setattr(watchdog, "LEAST_IDLE_SECONDS", 0.2)
    monkeypatch.setattr(watchdog, "IDLE_FACTOR", 0)
    code = """
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
hog = child(lambda: spin(0.6))
os.setpgid(hog, hog)
os.nice(19)
while not os.waitid(os.P_PID, hog, os.WEXITED | os.WNOHANG | os.WNOWAIT): pass
"""
    with start(code) as run:
        assert run.step(0.3) is None


def test_the_last_backstop(start, monkeypatch):
    monkeypatch.setattr(watchdog, "WALL_FACTOR", 0.01)
    with start("spin(10)") as run:
        assert run.step(60) == "It was still running after 1 s."


@pytest.mark.parametrize(
    ("code", "breach"),
    [
        ("x = b'x' * (150 * MB)", "It used more than 100 MB of memory."),
        (
            "m = mmap.mmap(-1, 150 * MB)\nfor _ in range(150): m.write(b'x' * MB)",
            "It used more than 100 MB of memory.",
        ),
        ("x = b'x' * (50 * MB)\nfor _ in range(4): child(lambda: time.sleep(30))", None),
        ("for _ in range(8): child(lambda: time.sleep(30))", "It started more than 6 processes."),
        (
            f"for _ in range({resources.thread_limit(SMALL)}):"
            " threading.Thread(target=time.sleep, args=[30]).start()",
            f"It started more than {resources.thread_limit(SMALL)} threads.",
        ),
        (
            "os.mkdir('d')\nfor n in 'abc': open('d/' + n, 'wb').write(b'x' * MB)",
            "It wrote more than 2 MB to disk.",
        ),
        (
            "f = open('f', 'wb'); os.unlink('f'); f.write(b'x' * (3 * MB))",
            "It wrote more than 2 MB to disk.",
        ),
        ("for n in range(60): open(str(n), 'w')", "It made more than 50 files."),
        (
            "for _ in range(20): os.mkdir('d' * 250); os.chdir('d' * 250)",
            "It made a folder whose size cannot be measured.",
        ),
        ("os.symlink(os.path.dirname(os.__file__), 'link')", None),
    ],
)
def test_other_limits(start, code, breach, monkeypatch):
    monkeypatch.setattr(watchdog, "MOST_FILES", 50)
    with start(code) as run:
        assert run.step() == breach


def test_given_files_are_not_charged(start, tmp_path):
    (tmp_path / "data").write_bytes(b"x" * 3 * MB)
    with start("") as run:
        assert run.step() is None


def test_a_finished_run_breaches_nothing(tmp_path):
    with subprocess.Popen(["true"], start_new_session=True) as process:
        dog = Watchdog(process.pid, tmp_path, SMALL)
    dog.start_step(1)
    assert dog.breach() is None


def test_a_confined_run_is_measured_without_the_power_to_trace(tmp_path):
    """As root in Docker is."""

    def measure():
        sets = list(privileges.CAPABILITY_SETS.unpack(privileges._capabilities()))
        sets[:2] = [powers & ~(1 << privileges.CAP_SYS_PTRACE) for powers in sets[:2]]
        privileges._set_capabilities(privileges.CAPABILITY_SETS.pack(*sets))
        sandbox = Sandbox(SMALL, [])
        ready, tell = os.pipe()
        if not (child := os.fork()):
            try:
                os.setsid()
                sandbox.confine([], [tmp_path])
                os.write(libc.call("memfd_create", b"hidden", 0), b"x" * MB)
                os.write(tell, b".")
                time.sleep(30)
            finally:
                os._exit(0)
        os.close(tell)
        os.read(ready, 1)
        reading = usage.read(child)
        shared = usage.memory_share(reading) < reading.resident
        seen = usage.disk(tmp_path, [reading], 10).size >= MB
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return f"{shared} {seen}"

    assert in_child(measure) == "True True"


def many_threads():
    threading.stack_size(64 * 1024)
    for _ in range(resources.thread_limit(LIMITS) + 2000):
        threading.Thread(target=time.sleep, args=[30], daemon=True).start()


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: bytes(4 * LIMITS.memory_mb * MB), "more memory"),
        (lambda: Path("large").write_bytes(bytes(2 * MB)), "larger file"),
        (lambda: [os.pipe() for _ in range(resources.OPEN_FILES)], "more files at once"),
        (many_threads, "more processes or threads"),
    ],
)
def test_an_exhausted_limit_is_named(tmp_path, action, words, monkeypatch):
    monkeypatch.setattr(resources, "ROOM_FOR_OTHER_RUNS", 0)

    def named():
        with pytest.raises(Exception) as caught:
            action()
        raise ValueError(exhausted(caught.value))

    assert words in attempt(named, Sandbox(LIMITS, []), tmp_path)


def test_other_errors_are_not_limits():
    errors = [ValueError(), FileNotFoundError(2, "x"), RuntimeError("x"), KeyboardInterrupt()]
    assert not any(map(exhausted, errors))
