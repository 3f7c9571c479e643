"""Notices which of the assignment's files the reference makes, as against those that it reads."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any


class Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._times = {
            path: path.lstat().st_mtime_ns for path in folder.rglob("*") if path.is_file()
        }
        self._read: set[Path] = set()
        sys.addaudithook(self._note_reading)

    def made(self) -> tuple[str, ...]:
        """Those that have been written since the last call, without having been read first."""
        made = []
        for path, time in list(self._times.items()):
            with suppress(OSError):
                if path.lstat().st_mtime_ns != time:
                    del self._times[path]
                    made += [path.relative_to(self._folder).as_posix()] * (path not in self._read)
        return tuple(made)

    def _note_reading(self, event: str, args: tuple[Any, ...]) -> None:
        reads = event == "sqlite3.connect" or (event == "open" and not args[2] & os.O_TRUNC)
        if reads and isinstance(args[0], str | Path):
            with suppress(OSError, ValueError):
                path = Path(os.path.abspath(args[0]))  # noqa: PTH100
                if path in self._times and path.lstat().st_mtime_ns == self._times[path]:
                    self._read.add(path)
