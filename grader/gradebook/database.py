"""The SQLite file: opening, migrating, transactions, and what its failures mean."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.schema import APPLICATION_ID, MIGRATIONS

LOCK_WAIT_SECONDS = 30.0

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

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection, self._on_disk = None, False

    @contextmanager
    def transaction(
        self, *, write: bool = False, create: bool = False, flush: bool = True
    ) -> Iterator[sqlite3.Connection]:
        """All or nothing, on one snapshot. A read nested in a transaction joins it.

        Without `flush`, a power cut may lose the last writes, though it cannot damage the file.
        """
        with self._lock:
            if self._connection and self._connection.in_transaction:
                yield self._connection
                return
            try:
                db = self._connect(create)
                if write:
                    db.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
                with db:
                    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield db
            except sqlite3.Error as error:
                if failure := _FAILURES.get(_code(error)):
                    raise GraderError(f"{self.path} {failure}") from error
                raise

    def _connect(self, create: bool) -> sqlite3.Connection:
        if self._connection and self._on_disk:
            return self._connection
        self.close()
        on_disk = create or self.path.exists()
        db = sqlite3.connect(
            self.path if on_disk else ":memory:",
            timeout=LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        with ExitStack() as on_failure:
            on_failure.callback(db.close)
            db.row_factory = sqlite3.Row
            if self._version(db) < len(MIGRATIONS):
                _use_write_ahead_log(db)
                self._migrate(db)
            on_failure.pop_all()
        self._connection, self._on_disk = db, on_disk
        return db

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


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """SQLite does not wait for this lock, and two commands may create a gradebook at once."""
    give_up = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
