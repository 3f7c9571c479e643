"""The files of a run. Large ones are kept once and linked, however many students read them."""

import errno
import os
import shutil
import stat
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

from grader.kernel.launch import RunFolder
from grader.kernel.program import Program
from grader.limits import MB

_COPIED_BYTES = MB  # smaller files are each run's own, so that code may write to them


class Workspace:
    def __init__(self, root: Path, sources: Mapping[str, Path]) -> None:
        """`sources` says where the file with each digest can be read, and may grow later."""
        self._root = root
        self._sources = sources
        self._lock = threading.Lock()

    @contextmanager
    def folder(self, program: Program) -> Iterator[tuple[RunFolder, tuple[str, ...]]]:
        """A fresh folder that holds the program's files, and the shared files that it links to."""
        folder = RunFolder(Path(mkdtemp(prefix="", dir=self._root)))
        try:
            for part in (folder.scratch, folder.sockets, folder.hidden):
                part.mkdir()
            (folder.scratch / ".keras").mkdir()  # without it, Keras downloads to /tmp
            linked = [self._place(d, folder.scratch / path) for path, d in program.files.items()]
            for path, data in program.own_files.items():
                _write_own(folder.scratch, path, data)
            yield folder, tuple(str(shared) for shared in linked if shared)
        finally:
            remove(folder.root)

    def reveal_hidden(self, program: Program, folder: RunFolder) -> None:
        for path, digest in program.hidden_files.items():
            (folder.hidden / path).parent.mkdir(parents=True, exist_ok=True)
            (folder.hidden / path).hardlink_to(self._shared(digest))

    def _place(self, digest: str, target: Path) -> Path | None:
        shared = self._shared(digest)
        target.parent.mkdir(parents=True, exist_ok=True)
        if shared.stat().st_size <= _COPIED_BYTES or os.name == "nt":
            shutil.copyfile(shared, target)
            return None
        target.symlink_to(shared)
        return shared

    def _shared(self, digest: str) -> Path:
        shared = self._root / digest
        with self._lock:
            if not shared.exists():
                partial = Path(shutil.copyfile(self._sources[digest], self._root / "partial"))
                partial.chmod(stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH)
                partial.rename(shared)
        return shared


def _write_own(scratch: Path, path: str, data: bytes) -> None:
    relative = PurePosixPath(path)
    if (
        relative.is_absolute()
        or ".." in relative.parts
        or "\\" in path
        or "\0" in path
        or (os.name == "nt" and ":" in path)
    ):
        return
    # A name that this file system refuses is the student's loss, not a fault.
    try:
        (scratch / relative).parent.mkdir(parents=True, exist_ok=True)
        with (scratch / relative).open("xb") as file:
            file.write(data)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise


def remove(folder: Path) -> None:
    with suppress(RecursionError):  # folders nested beyond reason stay until the batch ends
        shutil.rmtree(folder, ignore_errors=True)
