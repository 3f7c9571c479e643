"""Moodle's submissions zip, in every layout, and the names that its feedback zip needs."""

import re

from grader.gradebook import Standing
from grader.interop.lms.columns import PARTICIPANT
from grader.interop.lms.download import Download, HandIn
from grader.interop.lms.people import Person, words

# The number is a participant's or a group's, and the default group has none.
_ENTRY = re.compile(
    r"(?P<prefix>(?P<name>[^/]*?)(_(?P<number>\d+))?)_assignsubmission_[a-z0-9]+(_?/|_)(?P<file>.+)"
)
# Moodle escapes a group's name as HTML, and then takes these signs out of it.
_ESCAPED = re.compile(r"(amp|lt|gt|quot|#0?39);")
_DROPPED = re.compile(r"""[&<>"'`|:\\/]""")

UNRELEASED = (
    "Marking workflow is on, so students see nothing until you release it. On the submissions "
    "page, select them, and set their marking state to Released."
)
UNREVEALED = "Marking is blind, so students see no grade until you reveal their identities."


def read(download: Download) -> None:
    found: dict[str, HandIn] = {}
    for path in list(download.files):
        if not (entry := _ENTRY.fullmatch(path)):
            continue
        prefix, number = entry["prefix"], entry["number"]
        if prefix not in found:
            blind = PARTICIPANT.fullmatch(entry["name"].rpartition("-")[2])
            name = "" if blind else _ESCAPED.sub("", entry["name"])
            person = Person(name, {"participant": number} if number else {})
            found[prefix] = download.add(prefix, person, {"feedback": prefix} if number else {})
        download.take(path, found[prefix], entry["file"])


def is_folder_of(group: str, folder: str) -> bool:
    return words(_DROPPED.sub("", group)) == words(folder)


def feedback_name(standing: Standing) -> str | None:
    lms = standing.lms
    prefix = lms.get("feedback") if lms.get("system") == "Moodle" else None
    # In a group assignment, Moodle would take a participant's number for a group's.
    if not prefix and "participant" in lms and "group" not in lms:
        prefix = f"Participant_{lms['participant']}"
    if not prefix:
        return None
    name, _, number = prefix.rpartition("_")
    return f"{name.replace('_', ' ').lstrip('.~')}_{number}_assignsubmission_file_/feedback.html"
