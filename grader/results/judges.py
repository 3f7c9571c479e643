"""Calls an author's judge, in a process that has a time limit and a working folder of its own."""

import atexit
import hashlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from grader.values import Value


@dataclass(frozen=True)
class JudgeCall:
    source: str
    got: Value
    expected: Value
    folder: Path  # absolute
    seconds: float
    wants_metric: bool = False  # and not a fraction


@dataclass(frozen=True)
class Ruling:
    fraction: float = 0.0
    message: str = ""
    failure: str = ""  # what the judge did in place of giving a fraction
    undecided: bool = False  # the failure lies with the judge, so the value may be right
    metric: float | None = None


_noted: ContextVar[list[tuple[JudgeCall, Ruling]]] = ContextVar("noted")


class _Judge:
    """One process for all judges, started when first needed, so that each imports only once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._too_slow: set[bytes] = set()  # second tries and twins bring the same value again

    def __call__(self, request: JudgeCall) -> Ruling:
        ruling = self._ruling(request)
        _noted.get([]).append((request, ruling))
        return ruling

    @contextmanager
    def noting(self) -> Iterator[list[tuple[JudgeCall, Ruling]]]:
        """Collects what this thread asks, with each ruling."""
        token = _noted.set(noted := list[tuple[JudgeCall, Ruling]]())
        try:
            yield noted
        finally:
            _noted.reset(token)

    def _ruling(self, request: JudgeCall) -> Ruling:
        data = pickle.dumps(request)
        digest = hashlib.sha256(data).digest()
        with self._lock:
            if digest not in self._too_slow:
                started = time.monotonic()
                with suppress(EOFError, OSError, pickle.UnpicklingError):
                    return self._ask(data)
                if time.monotonic() - started < request.seconds:
                    return Ruling(failure="crashed, or could not be started", undecided=True)
                self._too_slow.add(digest)
        return Ruling(failure=f"was stopped after {request.seconds:g} s", undecided=True)

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()

    def _ask(self, data: bytes) -> Ruling:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "grader.results.judge_process"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(data)
            self._process.stdin.flush()
            ruling: Ruling = pickle.load(self._process.stdout)  # no student's code runs there
        except BaseException:  # after an interrupt too, or the next request would get this reply
            self.close()
            raise
        return ruling


judge = _Judge()
atexit.register(judge.close)
