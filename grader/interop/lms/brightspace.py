"""Brightspace's assignment download, whose folder names its feedback zip reuses."""

import re

from grader.gradebook import Standing
from grader.interop.lms.download import Download, HandIn
from grader.interop.lms.people import Person

_ENTRY = re.compile(
    r"(?P<folder>(?P<user>\d+)-\d+ - (?P<name>[^/]+?)"
    r" ?- (?P<time>((?! - )[^/])*\d{4},? +\d\d?[:_]?\d\d((?! - )[^/])*))(/| - )(?P<file>.+)"
)
_CLOCK = re.compile(r"(?<=\d{4}),? +(\d\d?)[:_]?(\d\d)\b")


def read(download: Download) -> None:
    found: dict[str, HandIn] = {}
    for path in list(download.files):
        if not (entry := _ENTRY.fullmatch(path)):
            continue
        if (folder := entry["folder"]) not in found:
            username, _, name = entry["name"].rpartition(" - ")
            keys = {"brightspace": entry["user"]} | ({"username": username} if username else {})
            found[folder] = download.add(folder, Person(name.strip(), keys), {"feedback": folder})
            found[folder].time = download.time(_CLOCK.sub(r" \1:\2", entry["time"]), folder)
        download.take(path, found[folder], entry["file"])
    download.files.pop("index.html", None)


def feedback_name(standing: Standing) -> str | None:
    lms = standing.lms
    return f"{lms['feedback']}/feedback.html" if lms.get("system") == "Brightspace" else None
