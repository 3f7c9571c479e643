"""Reads what a file holds, whatever it is called: through archives, PDFs and stubs."""

import bz2
import gzip
import io
import logging
import lzma
import re
import shutil
import tarfile
import zipfile
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from grader.assignment.handout import Handout
from grader.errors import GraderError
from grader.limits import MB, Limits

MOST_BYTES = 32 * MB  # of one file
_MOST_PAGES = 100
_DEEPEST = 8
_PER_MEMBER = 8192  # counted as bytes, so that empty members are bounded too
_COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b\x08": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
_OTHER_ARCHIVE = re.compile(rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd")
_HANDOUT = re.compile(rb'grader\.load\([\\"]+(\d+:[\w+/=\\\s",]+)')

Part = tuple[str, bytes | None]  # a path that may lead into archives; None if it cannot be read


def parts_of(path: Path, name: str, limits: Limits) -> Iterator[Part]:
    """`name` is what to call the file."""
    return _Unpacker(name, limits).parts(name, partial(path.open, "rb"), 0)


class _Unpacker:
    def __init__(self, name: str, limits: Limits) -> None:
        self._name, self._most_mb, self._spent = name, limits.archive_mb, 0

    def parts(self, name: str, opener: Callable[[], Any], depth: int) -> Iterator[Part]:
        if depth > _DEEPEST:
            raise GraderError(
                f"{self._name} nests archives over {_DEEPEST} deep, so it cannot be searched for "
                "solutions. Pack it less deeply."
            )
        self._spend(_PER_MEMBER)
        try:
            with opener() as file:
                stream = io.BufferedReader(_Metered(file, self._spend)) if depth else file
                yield from self._by_content(name, stream, depth + 1)
        except GraderError:
            raise
        except Exception:  # each format has its own ways of being damaged or locked
            yield name, None

    def _by_content(self, name: str, stream: io.BufferedReader, depth: int) -> Iterator[Part]:
        start = stream.peek(512)[:512]
        if codec := next((c for magic, c in _COMPRESSED.items() if re.match(magic, start)), None):
            yield from self.parts(name, partial(codec.open, stream), depth)
        elif start.startswith(b"PK\x03\x04") and stream.seekable():
            yield from self._in_zip(name, stream, depth)
        elif start.startswith(b"PK\x03\x04"):
            with TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                yield from self._in_zip(name, copy, depth)
        elif start[257:263] in (b"ustar\0", b"ustar "):
            with tarfile.open(fileobj=stream, mode="r|") as tar:
                for member in filter(tarfile.TarInfo.isfile, tar):
                    opener = partial(tar.extractfile, member)
                    yield from self.parts(f"{name}/{member.name}", opener, depth)
        elif _OTHER_ARCHIVE.match(start):
            yield name, None
        else:
            yield name, (data := stream.read(MOST_BYTES))
            if start.startswith(b"%PDF"):
                yield name, _pdf_text(data)
            for path, text in _carried(data).items():
                yield from self.parts(f"{name}/{path}", partial(io.BytesIO, b64decode(text)), depth)

    def _in_zip(self, name: str, stream: IO[bytes], depth: int) -> Iterator[Part]:
        with zipfile.ZipFile(stream) as archive:
            for member in archive.infolist():
                path = f"{name}/{member.filename}"
                # zipfile cannot bound the memory that its other methods take.
                if member.compress_type > zipfile.ZIP_DEFLATED and member.file_size > MOST_BYTES:
                    yield path, None
                elif not member.is_dir():
                    yield from self.parts(path, partial(archive.open, member), depth)

    def _spend(self, size: int) -> None:
        self._spent += size
        if self._spent > self._most_mb * MB:
            raise GraderError(
                f"{self._name} unpacks to over {self._most_mb} MB, so it cannot be searched for "
                "solutions. Raise `archive_mb` under [limits] in course.toml."
            )


class _Metered(io.RawIOBase):
    def __init__(self, stream: IO[bytes], spend: Callable[[int], None]) -> None:
        self._stream, self._spend = stream, spend

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._spend(len(data))
        buffer[: len(data)] = data
        return len(data)


def _pdf_text(data: bytes) -> bytes:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it remarks on every oddity
    pages = islice(PdfReader(io.BytesIO(data)).pages, _MOST_PAGES)
    return "\n".join(page.extract_text() for page in pages).encode(errors="replace")


def _carried(data: bytes) -> dict[str, str]:
    """The files that travel in a stub."""
    if packed := _HANDOUT.search(data):
        with suppress(GraderError):
            lines = re.sub(rb'\\[nr]|[\\",]', b" ", packed[1])  # without a notebook's JSON
            return Handout.unpack(lines.decode()).files
    return {}
