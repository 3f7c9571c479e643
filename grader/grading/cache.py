"""Remembers what each program did, so that none runs twice."""

import hashlib
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from grader.kernel.program import Observations, Program
from grader.runner.versions import installed

_PROGRAM = TypeAdapter(Program)
_OBSERVATIONS = TypeAdapter(Observations)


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
        with suppress(sqlite3.Error, ValueError):
            with self._lock:
                row = self._db.execute("SELECT seen FROM runs WHERE key = ?", [key]).fetchone()
            if row:
                return _OBSERVATIONS.validate_json(row[0])
        return None

    def put(self, key: str, observations: Observations) -> None:
        seen = _OBSERVATIONS.dump_json(observations)  # mostly figures and arrays, which pack badly
        with self._lock, suppress(sqlite3.Error):
            self._db.execute("REPLACE INTO runs VALUES (?, ?)", [key, seen])

    def close(self) -> None:
        self._db.close()
