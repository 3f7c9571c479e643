"""The SQLite file: opening, migrating, transactions, and what its failures mean."""

import os
import random
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

from grader.errors import GraderError
from grader.gradebook.schema import APPLICATION_ID, MIGRATIONS

LOCK_WAIT_SECONDS = 30.0
T = TypeVar("T")

_NOT_A_GRADEBOOK = "is not a gradebook. Move it away, or restore the gradebook from a backup."
_NO_ACCESS = "cannot be opened or written. Check its permissions, and its folder's."
_FAILURES = {
    sqlite3.SQLITE_BUSY: "is locked by another program. Close that, and try again.",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Free some space, and try again.",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check that the disk works and is not "
    "full or over quota, and try again.",
    sqlite3.SQLITE_NOTADB: _NOT_A_GRADEBOOK,
    sqlite3.SQLITE_CORRUPT: "is damaged. Restore it from a backup.",
    sqlite3.SQLITE_CANTOPEN: _NO_ACCESS,
    sqlite3.SQLITE_READONLY: _NO_ACCESS,
}


class Database:
    """One connection, which threads take turns on. A missing file reads as an empty gradebook."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._on_disk = False
        self._rest_until = 0.0
        self._remembered: dict[Hashable, Any] = {}
        self._remembered_at = (0, 0)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection, self._on_disk = None, False
            self._remembered = {}

    def remembered(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Works a thing out once, until anyone writes to the gradebook."""
        with self.transaction() as db:
            now = (db.execute("PRAGMA data_version").fetchone()[0], db.total_changes)
            if now != self._remembered_at:
                self._remembered, self._remembered_at = {}, now
            if key not in self._remembered:
                self._remembered[key] = work_out()
            return cast(T, self._remembered[key])

    @contextmanager
    def transaction(
        self, *, write: bool = False, create: bool = False
    ) -> Iterator[sqlite3.Connection]:
        """All or nothing, on one snapshot. A read nested in a transaction joins it.

        Other commands cannot save while it lasts, even if it only reads, so keep it short.
        """
        with self._lock:
            if self._connection and self._connection.in_transaction:
                yield self._connection
                return
            try:
                db = self._connect(create)
                if write:
                    time.sleep(max(0, self._rest_until - time.monotonic()))
                with db:
                    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    began = time.monotonic()
                    yield db
                if write:
                    # SQLite keeps no queue, so writes with no gap would shut other commands out.
                    now = time.monotonic()
                    self._rest_until = now + min((now - began) / 3, 0.1)
            except sqlite3.Error as error:
                if failure := _FAILURES.get(_code(error)):
                    raise GraderError(f"{self.path} {failure}") from error
                raise
            finally:
                if write:  # a rollback changes neither of the counts that `remembered` goes by
                    self._remembered = {}

    def _connect(self, create: bool) -> sqlite3.Connection:
        if self._connection and self._on_disk:
            return self._connection
        self.close()
        on_disk = create or self.path.exists()
        if os.access(self.path, os.W_OK):
            self._leave_write_ahead_log()
        db = sqlite3.connect(
            self.path if on_disk else ":memory:",
            timeout=LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        with ExitStack() as on_failure:
            on_failure.callback(db.close)
            db.row_factory = sqlite3.Row
            # Readers wait once a write overflows into the file, so a class's hand-ins get room.
            db.execute("PRAGMA cache_spill = 50000")  # pages of 4 kB
            if self._version(db) < len(MIGRATIONS):
                self._migrate(db)
            on_failure.pop_all()
        self._connection, self._on_disk = db, on_disk
        return db

    def _leave_write_ahead_log(self) -> None:
        """Release 0.1.0 used one. It needs shared memory, which network folders cannot give."""
        give_up = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            # Two commands that each waited, holding their locks, would wait for each other.
            with closing(sqlite3.connect(self.path, timeout=0)) as db:
                try:
                    db.execute("PRAGMA locking_mode = EXCLUSIVE")  # reads it without shared memory
                    self._version(db)
                    db.execute("PRAGMA journal_mode = DELETE")
                    return
                except sqlite3.OperationalError as error:
                    if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                        raise
            time.sleep(random.uniform(0, 0.02))

    def _version(self, db: sqlite3.Connection) -> int:
        owner, version, tables = db.execute(
            """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version"""
        ).fetchone()
        if owner != APPLICATION_ID and (owner or version or tables):
            raise GraderError(f"{self.path} {_NOT_A_GRADEBOOK}")
        if version > len(MIGRATIONS):
            raise GraderError(
                f"{self.path} has format {version}, and this mlgrader reads up to "
                f"{len(MIGRATIONS)}. It was left untouched. Upgrade mlgrader."
            )
        return int(version)

    def _migrate(self, db: sqlite3.Connection) -> None:
        with db:
            db.execute("BEGIN IMMEDIATE")
            # Read again under the lock: another process may have migrated meanwhile.
            for migration in MIGRATIONS[self._version(db) :]:
                for statement in migration:
                    db.execute(statement)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
