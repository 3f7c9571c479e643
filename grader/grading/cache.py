"""Remembers what each program did, so that none runs twice."""

import gzip
import hashlib
import secrets
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter

from grader.kernel.program import Observations, Program
from grader.limits import MB
from grader.runner.versions import installed

KEPT_DAYS = 120  # since a run was last used
KEPT_BYTES = 1024 * MB  # or what one command used, if that is more

_PROGRAM = TypeAdapter(Program)
_OBSERVATIONS = TypeAdapter(Observations)
# No write-ahead log, which fails on network folders. No flushing, since damage is healed.
# Uses have a table of their own, or noting one would write its whole run again.
_SET_UP = """
PRAGMA auto_vacuum = FULL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, packed BLOB);
CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, bytes INTEGER, last REAL);
SELECT packed, bytes, last FROM runs, uses LIMIT 0;
"""
_STALE = """
SELECT key FROM (SELECT key, last, sum(bytes) OVER (ORDER BY last DESC, key) AS so_far FROM uses)
WHERE last < :opened AND (last < :oldest OR so_far > :room)
"""
_NO_DAMAGE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL)


def program_key(program: Program, confined: bool) -> str:
    digest = hashlib.sha256(f"{confined}{''.join(installed())}".encode())
    digest.update(_PROGRAM.dump_json(program))
    return digest.hexdigest()


class Cache:
    """Trouble with the file only ever costs time: a program is then run again."""

    def __init__(self, folder: Path | None) -> None:
        self._lock = threading.Lock()
        self._opened = time.time()
        self._used: set[str] = set()
        self._path = folder and folder / "runs.db"
        self._replaced = False
        self.origin = 0  # differs once the file has been deleted, to have everything run again
        self._db = _connect("")
        with suppress(OSError):
            if folder:
                folder.mkdir(exist_ok=True, mode=0o700)
                (folder / ".gitignore").write_text("*\n")
        with self._healing():
            self._open()

    def get(self, key: str) -> Observations | None:
        with suppress(ValueError):
            return _OBSERVATIONS.validate_json(self.read(key))
        return None

    def put(self, key: str, observations: Observations) -> None:
        self.write(key, _OBSERVATIONS.dump_json(observations))

    def read(self, key: str) -> bytes:
        """Empty if nothing is kept under that key, or it is damaged."""
        row = None
        with self._healing():
            row = self._db.execute("SELECT packed FROM runs WHERE key = ?", [key]).fetchone()
            self._used.add(key)
        with suppress(TypeError, ValueError, EOFError, OSError, zlib.error):
            return gzip.decompress(row[0]) if row else b""
        return b""

    def write(self, key: str, data: bytes) -> None:
        # For the checksum alone: it is mostly figures and arrays, which pack badly.
        packed = gzip.compress(data, compresslevel=0)
        with self._healing(), self._db:
            self._db.execute("REPLACE INTO runs VALUES (?, ?)", [key, packed])
            self._db.execute("REPLACE INTO uses VALUES (?, ?, ?)", [key, len(packed), time.time()])

    def close(self) -> None:
        """Notes what was used, and drops what has not been used for longest."""
        now = time.time()
        limits = {"opened": self._opened, "oldest": now - KEPT_DAYS * 86400, "room": KEPT_BYTES}
        with self._healing(), self._db as db:
            db.executemany("UPDATE uses SET last = ? WHERE key = ?", ((now, k) for k in self._used))
            for table in ("runs", "uses"):
                db.execute(f"DELETE FROM {table} WHERE key IN ({_STALE})", limits)
        self._db.close()

    def _open(self) -> None:
        self._db.close()
        self._db = _connect(self._path or "")
        self._db.executescript(_SET_UP)
        [self.origin] = self._db.execute("PRAGMA user_version").fetchone()
        if not self.origin:
            self.origin = 1 + secrets.randbits(30)
            self._db.execute(f"PRAGMA user_version = {self.origin}")

    @contextmanager
    def _healing(self) -> Iterator[None]:
        """After damage it starts a new file, once. After other trouble it uses a temporary one."""
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                self._db.close()
                is_damage = getattr(error, "sqlite_errorcode", 0) & 0xFF not in _NO_DAMAGE
                with suppress(sqlite3.Error, OSError):
                    if self._path and is_damage and not self._replaced:
                        self._replaced = True
                        for ending in ("-journal", "-wal", "-shm", ""):
                            Path(f"{self._path}{ending}").unlink(missing_ok=True)
                        self._open()
                        return
                self._path = None
                with suppress(sqlite3.Error):
                    self._open()


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=30, check_same_thread=False)
