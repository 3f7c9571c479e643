"""Keeps what the reference fetched into a library's cache, to offer it to every run."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from grader import libraries

_CACHES = (".cache", *(cache for library in libraries.ALL for cache in library.caches))
_NOT_DATA = {"matplotlib", "fontconfig", "pip"}


def kept(store: Path) -> dict[str, Path]:
    """By path below the home folder."""
    return {path.relative_to(store).as_posix(): path for path in sorted(_downloads(store))}


def collect(store: Path, home: Path) -> None:
    for path in _downloads(home):
        target = store / path.relative_to(home)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = store / f"partial-{os.getpid()}"
            shutil.copyfile(path, partial)
            partial.replace(target)


def _downloads(home: Path) -> Iterator[Path]:
    for cache in _CACHES:
        for parent, folders, files in os.walk(home / cache):
            folders[:] = [name for name in folders if not _is_derived(name, files)]
            yield from (Path(parent, name) for name in files if not name.endswith(".lock"))


def _is_derived(folder: str, siblings: list[str]) -> bool:
    """Keras unpacks an archive again on every load, which it could not do over read-only files."""
    stem = folder.removesuffix("_extracted")
    return folder in _NOT_DATA or any(
        name.startswith((f"{stem}.", f"{stem}_archive")) for name in siblings
    )
