"""Lists a folder or a zip. Files are read on demand, within limits, and never unpacked to disk."""

import os
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from grader.errors import GraderError
from grader.limits import MB, Limits
from grader.litter import CHECKPOINTS, is_litter

_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_ENVIRONMENT_PARTS = {"bin", "etc", "include", "lib", "lib64", "library", "scripts", "share"}
_LONGEST_FOLDER = 500
_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_LINK = "is a link, and links are not followed: put the file itself there"


Entry = Callable[[], bytes]  # reads one file, or raises GraderError, whose text names the file


class Listing(dict[str, Entry]):
    """Files by relative POSIX name, without litter.

    Checkpoints are listed, but cannot be read. Opening a notebook makes one, and that must not
    turn a known hand-in into a new attempt.
    """

    archive: str | None = None  # the zip's name, if they are in one
    folders: frozenset[str] = frozenset()  # so that an empty hand-in is noticed


class Contents(Mapping[str, bytes]):
    """Reads a file each time it is looked up, so an unused data set costs nothing."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = entries

    def __getitem__(self, name: str) -> bytes:
        return self._entries[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


@contextmanager
def open_files(path: Path, limits: Limits) -> Iterator[Listing]:
    """The files of a folder or a zip, or one file alone. They can be read until the block ends."""
    if path.is_dir():
        yield _list_folder(path, limits)
    elif not path.is_file():
        raise GraderError(f"There is no folder or zip at {path}. Check the path.")
    elif path.suffix.lower() == ".zip" or zipfile.is_zipfile(path):
        with open_zip(path, path.name, limits) as listing:
            yield listing
    else:
        yield Listing({path.name: partial(_read_file, path.resolve(), path.name, limits)})


@contextmanager
def open_zip(source: Path | IO[bytes], name: str, limits: Limits) -> Iterator[Listing]:
    try:
        archive = zipfile.ZipFile(source)
    except _ZIP_ERRORS:
        raise GraderError(f"`{name}` is cut short, damaged or not a zip.") from None
    with archive:
        members = {_member_name(member): member for member in archive.infolist()}
        kept = without_litter(members)
        listing = Listing(
            (path, _entry(path, partial(_read_member, archive, member, path, limits)))
            for path in kept
            if not (member := members[path]).filename.endswith(("/", "\\"))
        )
        listing.archive = name
        listing.folders = frozenset(kept) - listing.keys()
        if len(listing) > limits.archive_files:
            raise over_limit(name, f"holds over {limits.archive_files} files", "archive_files")
        # A member is never read past its declared size, so this bounds the real bytes too.
        if sum(members[path].file_size for path in listing) > limits.archive_mb * MB:
            raise over_limit(name, f"unpacks to over {limits.archive_mb} MB", "archive_mb")
        yield listing


def list_beside(file: Path, wanted: Callable[[str], bool], limits: Limits) -> Listing:
    """The files in its folder, and in the folders there, whose top name is `wanted`."""
    listing = Listing()
    for path in file.parent.iterdir():
        if wanted(path.name) and not is_litter(path.name):
            with suppress(GraderError):
                inside = _list_folder(path, limits) if path.is_dir() else {}
                listing |= {f"{path.name}/{name}": entry for name, entry in inside.items()}
                if path.is_file():
                    listing[path.name] = partial(_read_file, path.resolve(), path.name, limits)
    return listing


def is_checkpoint(path: str) -> bool:
    return CHECKPOINTS in path.split("/")


def without_litter(names: Iterable[str]) -> list[str]:
    """Leaves out what editors, operating systems and virtual environments put in a folder."""
    paths = sorted(name for name in names if name)
    environments = {
        path.partition(mark)[0] for path in paths for mark in _ENVIRONMENT_MARKS if mark in path
    }
    return [path for path in paths if not _in_litter(path, environments)]


def over_limit(name: str, what: str, setting: str) -> GraderError:
    return GraderError(f"`{name}` {what}, the limit set by `{setting}` in course.toml.")


def too_large(name: str, limits: Limits) -> GraderError:
    return over_limit(name, f"is larger than {limits.file_mb} MB", "file_mb")


def _in_litter(path: str, environments: set[str]) -> bool:
    start = 0
    for part in path.split("/"):
        if part != CHECKPOINTS and (
            is_litter(part, keep_backups=True) or part in _ENVIRONMENT_MARKS
        ):
            return True
        # Only its own folders: `python -m venv .` puts them beside the student's work.
        could_be = part.lower() in _ENVIRONMENT_PARTS and start < _LONGEST_FOLDER
        if could_be and path[:start] in environments:
            return True
        start += len(part) + 1
    return False


def _entry(name: str, read: Entry) -> Entry:
    def refuse() -> bytes:
        raise GraderError(f"`{name}` is an editor's checkpoint.")

    return refuse if is_checkpoint(name) else read


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_FLAG:  # macOS writes UTF-8 without saying so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    parts = _clean(name).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _clean(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _read_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, limits: Limits
) -> bytes:
    if stat.S_ISLNK(member.external_attr >> 16):
        raise GraderError(f"`{name}` {_LINK}.")
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise GraderError(f"`{name}` needs a password: zip it again without one.")
    # zipfile cannot bound the memory that its other methods take.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise GraderError(f"`{name}` is compressed in an unusual way: zip it again with Deflate.")
    if member.file_size > limits.file_mb * MB:
        raise too_large(name, limits)
    try:
        with archive.open(member) as stream:
            return stream.read(member.file_size + 1)
    except _ZIP_ERRORS:
        raise GraderError(f"`{name}` is damaged inside its zip.") from None


def _list_folder(root: Path, limits: Limits) -> Listing:
    paths: dict[str, Path] = {}
    folders: set[str] = set()

    def unreadable(error: OSError) -> None:
        if Path(error.filename) == root:
            raise GraderError(f"Cannot read the folder {root}: {error.strerror}.")
        # Listed as a file that cannot be read, so that the rest of the class is still graded.
        folders.discard(_clean(Path(error.filename).relative_to(root).as_posix()))

    for folder, subfolders, files in os.walk(root, onerror=unreadable):
        for child in (*subfolders, *files):
            path = Path(folder, child)
            paths[name := _clean(path.relative_to(root).as_posix())] = path
            if path.is_dir() and not path.is_symlink():
                folders.add(name)
        subfolders[:] = without_litter(subfolders)
    kept = without_litter(paths)
    listing = Listing(
        (name, _entry(name, partial(_read_file, paths[name], name, limits)))
        for name in kept
        if name not in folders
    )
    listing.folders = frozenset(kept) - listing.keys()
    return listing


def _read_file(path: Path, name: str, limits: Limits) -> bytes:
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            raise GraderError(f"`{name}` {_LINK}.")
        if stat.S_ISDIR(status.st_mode):
            raise GraderError(f"`{name}` is a folder that cannot be opened: check its permissions.")
        if not stat.S_ISREG(status.st_mode):
            raise GraderError(f"`{name}` is not an ordinary file.")
        if status.st_size > limits.file_mb * MB:
            raise too_large(name, limits)
        with path.open("rb") as stream:
            return stream.read(status.st_size)
    except OSError as error:
        raise GraderError(f"`{name}` cannot be read: {error.strerror}.") from None
