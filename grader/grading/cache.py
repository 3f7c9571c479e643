"""Remembers what each program did, so that none runs twice."""

import hashlib
import os
import sqlite3
import sys
import threading
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

import grader
from grader.runner.program import Observations, Program

_PROGRAM = TypeAdapter(Program)
_OBSERVATIONS = TypeAdapter(Observations)
_KERNEL_SIDE = ("checks", "runner", "values", "sandbox", "assignment")


@cache
def installed() -> tuple[str, ...]:
    """Python and every package with its version, and the part of our code that shapes a run."""
    names = {f"python-{sys.version}"}
    for folder in filter(os.path.isdir, sys.path):
        names.update(path.name for path in Path(folder).glob("*-*.*-info"))
    own = hashlib.sha256()
    package = Path(grader.__file__).parent
    for path in sorted(p for part in _KERNEL_SIDE for p in (package / part).rglob("*.py")):
        own.update(path.read_bytes())
    return (*sorted(names), f"mlgrader-code-{own.hexdigest()[:16]}")


def program_key(program: Program, confined: bool) -> str:
    digest = hashlib.sha256(f"{confined}{''.join(installed())}".encode())
    digest.update(_PROGRAM.dump_json(program))
    return digest.hexdigest()


class Cache:
    """Trouble with the file only ever costs time: a program is then run again."""

    def __init__(self, folder: Path | None) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        with suppress(sqlite3.Error, OSError):
            if folder:
                folder.mkdir(exist_ok=True, mode=0o700)
                (folder / ".gitignore").write_text("*\n")
                self._db = sqlite3.connect(
                    folder / "runs.db", timeout=30, check_same_thread=False, isolation_level=None
                )
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, seen BLOB)")

    def get(self, key: str) -> Observations | None:
        with suppress(sqlite3.Error, ValueError, zlib.error):
            with self._lock:
                row = self._db.execute("SELECT seen FROM runs WHERE key = ?", [key]).fetchone()
            if row:
                return _OBSERVATIONS.validate_json(zlib.decompress(row[0]))
        return None

    def put(self, key: str, observations: Observations) -> None:
        seen = zlib.compress(_OBSERVATIONS.dump_json(observations), 1)
        with self._lock, suppress(sqlite3.Error):
            self._db.execute("REPLACE INTO runs VALUES (?, ?)", [key, seen])

    def close(self) -> None:
        self._db.close()
