"""Tells what the reference downloads from what it makes, in its one run with the network.

A download is a file written by something that received data from the network and is not the
reference's own code: a whole given cell above the answers, or else one call of a library.
"""

import json
import os
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

RECORD = ".fetched.json"  # in the home folder: each download's `identity`


def identity(path: Path) -> str:
    """Stays the same when the file is moved, and not when it is changed."""
    with suppress(OSError):
        status = path.stat()
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
    return ""


class Fetches:
    def __init__(self, home: Path, public: Collection[int]) -> None:
        """`public` are the steps above the answers."""
        self._home, self._public = home, public
        self._fetched: set[str] = set()
        self._before: set[str] | None = None  # the files when the cell or the call began
        self._is_public = self._received = False
        for kind in (socket.socket, ssl.SSLSocket):
            for method in ("recv", "recv_into"):
                setattr(kind, method, self._noting(getattr(kind, method)))
        sys.addaudithook(self._on_audit)

    @contextmanager
    def step(self, number: int) -> Iterator[None]:
        self._is_public, self._received = number in self._public, False
        self._before = self._files() if self._is_public else None
        try:
            yield
        finally:
            self._end(keep=self._is_public)
            (self._home / RECORD).write_text(json.dumps(sorted(self._fetched)))

    def _noting(self, receive: Callable[..., Any]) -> Callable[..., Any]:
        def noted(connection: socket.socket, *args: Any, **kwargs: Any) -> Any:
            if connection.family in (socket.AF_INET, socket.AF_INET6):
                self._begin_call()
                self._received = self._before is not None
            return receive(connection, *args, **kwargs)

        return noted

    def _on_audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event.startswith("_thread.start_"):  # it may download while the call waits for it
            self._begin_call()
        elif event in ("subprocess.Popen", "os.system"):  # `wget`, for all that we can see
            self._received |= self._is_public

    def _begin_call(self) -> None:
        if self._before is None and threading.current_thread() is threading.main_thread():
            self._before = self._files()
            threading.setprofile(self._on_event)
            sys.setprofile(self._on_event)

    def _on_event(self, frame: FrameType, event: str, arg: object) -> None:
        """A library that calls the notebook back, as `joblib.Memory` does, has seen its code."""
        if _is_notebooks(frame):
            self._end(keep=event != "call")
        elif event == "return" and frame.f_back and _is_notebooks(frame.f_back):
            self._end(keep=True)

    def _end(self, keep: bool) -> None:
        sys.setprofile(None)
        threading.setprofile(None)
        if keep and self._received and self._before is not None:
            self._fetched |= self._files() - self._before
        self._before, self._received = None, False

    def _files(self) -> set[str]:
        walk = os.walk(self._home)
        return {identity(Path(parent, name)) for parent, _, names in walk for name in names}


def _is_notebooks(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "__main__"
