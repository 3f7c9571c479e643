"""The files of a run. Large ones are kept once and linked, however many students read them."""

import errno
import hashlib
import os
import shutil
import stat
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

from grader import libraries
from grader.kernel.launch import RunFolder
from grader.kernel.program import Program
from grader.limits import MB

_COPIED_BYTES = MB  # smaller files are each run's own, so that code may write to them
_WHOLE = [cache for each in libraries.ALL if each.shares_whole_cache for cache in each.caches]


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
            for home in (library.home for library in libraries.ALL if library.home):
                (folder.scratch / home).mkdir()
            files, trees = dict(program.files), dict[Path, Path]()
            # The run that downloads must be able to add to a cache.
            for cache in _WHOLE if program.settings.fetching is None and os.name != "nt" else ():
                if inside := {p: files.pop(p) for p in [*files] if p.startswith(f"{cache}/")}:
                    trees[folder.scratch / cache] = self._shared_tree(inside) / cache
            linked = [self._place(digest, folder.scratch / path) for path, digest in files.items()]
            for path, data in program.own_files.items():
                _write_own(folder.scratch, path, data)
            for link, tree in trees.items():  # last, or a student's file could land in the tree
                remove(link)
                link.unlink(missing_ok=True)
                link.symlink_to(tree)
            yield folder, tuple(str(shared) for shared in (*linked, *trees.values()) if shared)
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

    def _shared_tree(self, files: dict[str, str]) -> Path:
        tree = self._root / hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()
        with self._lock:
            if not tree.exists():
                partial = Path(mkdtemp(dir=self._root))
                for path, digest in files.items():
                    (partial / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(self._sources[digest], partial / path)
                for part in (partial, *partial.rglob("*")):
                    part.chmod(0o755 if part.is_dir() else 0o444)
                partial.rename(tree)
        return tree


def link_own_caches(folder: RunFolder) -> None:
    """So that a run outside the sandbox does not download again what this user already has."""
    for cache in (cache for library in libraries.ALL for cache in library.caches):
        if (own := Path.home() / cache).is_dir():
            with suppress(OSError):  # the assignment has its own, or Windows allows no link
                (folder.scratch / cache).parent.mkdir(exist_ok=True)
                (folder.scratch / cache).symlink_to(own)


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
