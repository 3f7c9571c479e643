"""Blackboard's assignment download: each attempt's files, and a text file that describes it."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import PureWindowsPath

from grader.errors import GraderError
from grader.interop.lms.cells import decode
from grader.interop.lms.download import Download, HandIn
from grader.interop.lms.people import Person

_ENTRY = re.compile(
    r"(?P<attempt>(?P<who>[^/]+?)_attempt_(?P<day>\d{4}-\d\d-\d\d)-(?P<clock>\d\d-\d\d-\d\d))"
    r"(\.txt|_(?P<file>.+))"
)
_NAME = re.compile(r"[^:\n]+: *(?P<name>.*?) *\((?P<username>[^()\n]+)\)")
_PAIR = re.compile(r"Original filename: *(.+)\n\s*Filename: *(.+)")
_ZONE = re.compile(
    r"^Date Submitted:.*\d:\d\d.* (?![AP]M$)([A-Z]{3,5}([+-][\d:]+)?)$", re.MULTILINE
)


def read(download: Download) -> None:
    attempts: dict[str, list[re.Match[str]]] = defaultdict(list)
    for path in download.files:
        if entry := _ENTRY.fullmatch(path):
            attempts[entry["attempt"]].append(entry)
    sidecars = {attempt: _sidecar(download, attempt) for attempt in attempts}
    people = {e[0]["who"]: m for a, e in attempts.items() if (m := _NAME.match(sidecars[a]))}
    # Titles and usernames may both hold underscores, so the sidecars show where a title ends.
    titles = {who.removesuffix(f"_{named['username']}") for who, named in people.items()}
    for attempt, entries in attempts.items():
        who, sidecar = entries[0]["who"], sidecars[attempt]
        title = next((t for t in titles if who.startswith(f"{t}_")), who.rpartition("_")[0])
        person = Person(keys={"username": who.removeprefix(f"{title}_")})
        if named := people.get(who):
            person = Person(named["name"], {"username": named["username"]})
        hand_in = download.add(attempt, person, {"title": title})
        zone = _ZONE.search("\n".join(sidecar.splitlines()[:3]))  # above the student's own text
        clock = entries[0]["clock"].replace("-", ":")
        hand_in.order = f"{entries[0]['day']} {clock}"
        hand_in.time = download.time(f"{hand_in.order} {zone[1] if zone else ''}", attempt)
        _take_files(download, hand_in, entries, sidecar)


def _sidecar(download: Download, attempt: str) -> str:
    with suppress(KeyError, GraderError):
        read = download.files.pop(f"{attempt}.txt")
        return "\n".join(map(str.rstrip, decode(read()).splitlines()))
    return ""


def _take_files(
    download: Download, hand_in: HandIn, entries: list[re.Match[str]], sidecar: str
) -> None:
    names = {entry[0]: entry["file"] for entry in entries if entry["file"]}
    for original, path in _PAIR.findall(sidecar.rpartition("\nFiles:")[2]):
        if path in names or (path in download.files and not _ENTRY.fullmatch(path)):
            names[path] = PureWindowsPath(original).name or path
    for path, name in names.items():
        download.take(path, hand_in, name)
