"""Starts kernels: forked from a server where that is safe, otherwise one process each."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from grader import libraries
from grader.kernel import messages
from grader.kernel.launch import Launch, ServerSettings
from grader.sandbox import environment


class StartError(Exception):
    """No kernel could be started. It is never the student's doing."""


class _Server:
    def __init__(self, mode: str, root: Path, font_cache: Path) -> None:
        self._home = Path(tempfile.mkdtemp(dir=root))
        variables = environment(self._home) | {
            "PYTHONHASHSEED": "0",
            "MPLCONFIGDIR": str(font_cache),
            "CUDA_VISIBLE_DEVICES": "-1",
            "PIP_NO_INDEX": "1",
        }
        for library in libraries.ALL:  # the server imports NumPy before it reads its settings
            variables |= library.environment(small_models=False)
        with (self._home / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "grader.runner", mode, root],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._home,
                env=variables,
                start_new_session=True,  # Ctrl-C is for the grader, which then ends the kernels
            )

    def tell(self, line: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # it has ended, as `launch` will find
            self.process.stdin.write(line + b"\n")
            self.process.stdin.flush()

    def launch(self, launch: Launch) -> int:
        assert self.process.stdout
        self.tell(messages.LAUNCH.dump_json(launch))
        with suppress(OSError, ValueError):
            return int(self.process.stdout.readline())
        self.process.wait()
        cause = f"it ended with status {self.process.returncode}"
        with suppress(OSError, IndexError):
            cause = (self._home / "log").read_text(errors="replace").strip().splitlines()[-1]
        raise StartError(cause)

    def close(self) -> None:
        with suppress(OSError):
            self.process.__exit__(None, None, None)


class ForkStarter:
    def __init__(self, root: Path, font_cache: Path) -> None:
        self._server = _Server("fork", root, font_cache)
        self._lock = threading.Lock()
        self._is_configured = False

    def configure(self, settings: ServerSettings) -> None:
        self._is_configured = True
        self._server.tell(messages.SETTINGS.dump_json(settings))

    @property
    def alive(self) -> bool:
        return self._server.process.poll() is None

    def start(self, launch: Launch) -> int:
        with self._lock:
            return self._server.launch(launch)

    @contextmanager
    def kernel(self, launch: Launch) -> Iterator[int]:
        pid = self.start(launch)
        try:
            yield pid
        finally:
            with self._lock:
                self._server.tell(b"%d" % pid)
            if not self.alive:
                end_group(pid)

    def close(self) -> None:
        with self._lock:
            if not self._is_configured:  # it has nothing to clear up, and may still be starting
                self._server.process.kill()
            self._server.close()


class ColdStarter:
    alive = True

    def __init__(self, root: Path, font_cache: Path) -> None:
        self._root, self._font_cache = root, font_cache

    def configure(self, settings: ServerSettings) -> None:
        self._settings = settings

    @contextmanager
    def kernel(self, launch: Launch) -> Iterator[int]:
        server = _Server("single", self._root, self._font_cache)
        try:
            server.tell(messages.SETTINGS.dump_json(self._settings))
            yield server.launch(launch)
        finally:
            if server.process.returncode is None:
                end_group(server.process.pid)
            server.close()

    def close(self) -> None:
        """Each kernel has ended with its run."""


def end_group(pid: int) -> None:
    with suppress(OSError, psutil.Error):
        if hasattr(os, "killpg"):
            os.killpg(pid, signal.SIGKILL)
        else:
            for process in [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]:
                process.kill()
