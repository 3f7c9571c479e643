"""Records as JSON, and big things stored once by digest."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from io import BytesIO
from itertools import pairwise
from sqlite3 import Connection
from typing import Any, TypeVar, cast
from zipfile import BadZipFile, ZipFile

from pydantic import TypeAdapter

from grader.results.record import Output, Result

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
# The lines of a stub's data, as a script or a notebook's JSON holds them.
_CARRIED = re.compile(rb"""(grader\.load\([^:]{1,40}:[\w+/=\\\s",]{1000,}+)""")
# Editors lay those lines out in different ways, but leave alone the long one that holds a file.
_LONG_LINE = re.compile(rb"((?<![\w+/=])[\w+/=]{10000,}+)")
_LARGE_FILE = 50_000  # bytes, in a zip


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else vars(value)


def dump(value: object) -> str:
    # The standard encoder escapes lone surrogates, which students' text can hold.
    return json.dumps(value, default=_plain)


def load(kind: type[T], text: str | bytes) -> T:
    return cast(T, _adapter(kind).validate_python(json.loads(text)))


def read_blob(db: Connection, digest: bytes) -> bytes:
    data, parts = db.execute("SELECT data, parts FROM blobs WHERE digest = ?", [digest]).fetchone()
    if parts is None:
        return cast(bytes, data)
    return b"".join(read_blob(db, part) for part in _digests_in(parts))


def _digests_in(parts: bytes) -> list[bytes]:
    size = hashlib.sha256().digest_size
    return [parts[start : start + size] for start in range(0, len(parts), size)]


def read_result(db: Connection, digest: bytes) -> Result:
    @cache  # many cells may show one picture
    def data_of(blob: str) -> object:
        return json.loads(read_blob(db, bytes.fromhex(blob)))

    def with_data(fields: dict[str, Any]) -> dict[str, Any]:
        if "blob" in fields:
            fields["data"] = data_of(fields.pop("blob"))
        return fields

    fields = json.loads(read_blob(db, digest), object_hook=with_data)
    return cast(Result, _adapter(Result).validate_python(fields))


def _notebook_pieces(data: bytes) -> list[bytes]:
    pieces = _CARRIED.split(data, maxsplit=1)
    return [pieces[0], *_LONG_LINE.split(pieces[1]), pieces[2]] if pieces[1:] else pieces


def _zip_pieces(data: bytes) -> list[bytes]:
    """Cuts out each large file, without its header, which has the student's own path and time."""
    cuts = {0, len(data)}
    with suppress(BadZipFile, ValueError, NotImplementedError), ZipFile(BytesIO(data)) as archive:
        for member in archive.infolist():
            if member.compress_size > _LARGE_FILE and member.header_offset >= 0:
                # The header has 30 bytes, and ends with the lengths of the two fields after it.
                start = member.header_offset + 30
                start += sum(
                    int.from_bytes(data[at : at + 2], "little") for at in (start - 4, start - 2)
                )
                cuts |= {start, start + member.compress_size}
    return [data[start:end] for start, end in pairwise(sorted(cuts))]


class Blobs:
    """All that one attempt keeps, hashed before the write lock is taken."""

    def __init__(self) -> None:
        self._data: dict[bytes, tuple[bytes | None, bytes | None]] = {}  # data, or parts
        self._pieces: dict[bytes, bytes] = {}  # those that `parts` name

    def add(self, data: bytes) -> bytes:
        digest = hashlib.sha256(data).digest()
        self._data[digest] = data, None
        return digest

    def add_file(self, data: bytes) -> bytes:
        """What many students' files hold, such as the given data, gets a blob of its own."""
        pieces = _zip_pieces(data) if data.startswith(b"PK") else _notebook_pieces(data)
        if len(data) in map(len, pieces):  # a blob must not be a part of itself
            return self.add(data)
        digest, parts = hashlib.sha256(data).digest(), [hashlib.sha256(p).digest() for p in pieces]
        self._pieces.update(zip(parts, pieces, strict=True))
        self._data[digest] = None, b"".join(parts)
        return digest

    def add_result(self, result: Result) -> bytes:
        @cache  # many cells may show one picture
        def blob_of(data: str) -> str:
            return self.add(dump(data).encode()).hex()

        def without_data(value: object) -> object:
            if isinstance(value, Output) and len(value.data) > 500:
                return vars(value) | {"data": "", "blob": blob_of(value.data)}
            return vars(value)

        return self.add(json.dumps(result, default=without_data).encode())

    def save(self, db: Connection, attempt: int) -> None:
        """Replaces what the attempt kept before, and frees what nobody else uses."""
        kept = {
            row[0] for row in db.execute("SELECT digest FROM uses WHERE attempt = ?", [attempt])
        }
        needed = {each for digest in self._data for each in self._store(db, digest)}
        db.executemany("INSERT INTO uses VALUES (?, ?)", [(attempt, d) for d in needed - kept])
        for digest in kept - needed:
            db.execute("DELETE FROM uses WHERE attempt = ? AND digest = ?", [attempt, digest])
            if not db.execute("SELECT 1 FROM uses WHERE digest = ?", [digest]).fetchone():
                db.execute("DELETE FROM blobs WHERE digest = ?", [digest])

    def _store(self, db: Connection, digest: bytes) -> Iterator[bytes]:
        """Yields it and its parts. One that is stored already may have been cut another way."""
        if found := db.execute("SELECT parts FROM blobs WHERE digest = ?", [digest]).fetchone():
            parts = found[0]
        else:
            data, parts = self._data.get(digest) or (self._pieces[digest], None)
            db.execute("INSERT INTO blobs VALUES (?, ?, ?)", [digest, data, parts])
        yield digest
        for part in _digests_in(parts or b""):
            yield from self._store(db, part)
