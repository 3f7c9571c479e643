"""Recognises which system a folder or zip came from."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.interop.lms import blackboard, brightspace, canvas, gradescope, moodle, nbgrader
from grader.interop.lms.download import Download, HandIn
from grader.interop.lms.people import Person
from grader.litter import CHECKPOINTS
from grader.submissions import Entry, Listing, by_folder

FOLDER = "folder"
_READERS: dict[str, Callable[[Download], None]] = {
    "Moodle": moodle.read,
    "Blackboard": blackboard.read,
    "Brightspace": brightspace.read,
    "Gradescope": gradescope.read,
    "nbgrader": nbgrader.read,
    "Canvas": canvas.read,  # last, since its names are the least distinctive
}
_TABLE = re.compile(r"(?i)[^/]*\.(csv|tsv|xlsx?)")


def recognise(
    listing: Listing,
    path: Path,
    assignment: str,
    zone: ZoneInfo | None,
    known_ids: Container[str],
    own_files: Iterable[str],
) -> Download:
    """Files beside an LMS's own are read as in a plain folder."""
    path = path.resolve()
    holder = path.parent if path.is_file() and not listing.archive else path
    # The path may be one student's own folder, out of a download.
    within: Mapping[str, Entry] = {
        f"{holder.name}/{name}": entry for name, entry in listing.items()
    }
    tries = [(system, "", within) for system in ("Moodle", "Brightspace")]
    levels = _levels(listing, holder.name)
    tries += [(system, folder, files) for folder, files in levels for system in _READERS]
    for system, folder, files in tries:
        download = Download(system, assignment, folder, dict(files), zone, known_ids)
        _READERS[system](download)
        if download.hand_ins:
            rest = _plain(Listing(download.files))
            if len(rest) <= len(download.hand_ins):  # or a few names only look like an LMS's
                download.hand_ins += rest
                return download
    if holder == path and _is_one_students(listing, own_files):
        student = path.stem if listing.archive else path.name
        listing = Listing({f"{student}/{name}": entry for name, entry in listing.items()})
    return Download(FOLDER, assignment, holder.name, {}, zone, hand_ins=_plain(listing))


def _is_one_students(listing: Listing, own_files: Iterable[str]) -> bool:
    """`ann/` with `knn.ipynb` and `model.py` is not a class of the students `knn` and `model`."""
    ours = {Path(part).stem for file in own_files for part in Path(file).parts}
    students = by_folder(listing)
    others = [files for label, files in students.items() if label not in ours]
    has_work = any(name.endswith((".ipynb", ".zip")) for files in others for name in files)
    return not has_work and 0 < len(students) >= 2 * len(others)


def _levels(files: Mapping[str, Entry], folder: str) -> Iterator[tuple[str, Mapping[str, Entry]]]:
    """The files as they are, and then from inside each folder that wraps them all."""
    while True:
        files = {path: entry for path, entry in files.items() if not path.startswith(CHECKPOINTS)}
        yield folder, files
        tops = {"".join(path.partition("/")[:2]) for path in files if not _TABLE.fullmatch(path)}
        top = "submitted/" if {"submitted/", "source/"} <= tops else "".join(tops)
        if top not in tops or not top.endswith("/"):
            return
        folder = top[:-1]
        files = {p.removeprefix(top): entry for p, entry in files.items() if p.startswith(top)}


def _plain(listing: Listing) -> list[HandIn]:
    return [
        HandIn(label, Person(keys={"label": label}), files)
        for label, files in by_folder(listing).items()
    ]
