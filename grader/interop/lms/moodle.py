"""Moodle's submissions zip, in every layout, and the names that its feedback zip needs."""

import re

from grader.gradebook import Standing
from grader.interop.lms.columns import PARTICIPANT
from grader.interop.lms.download import Download, HandIn
from grader.interop.lms.people import Person

# The number is a participant's or a group's, and the default group has none.
_ENTRY = re.compile(
    r"(?P<prefix>(?P<name>[^/]*?)(_(?P<number>\d+))?)_assignsubmission_[a-z0-9]+(_?/|_)(?P<file>.+)"
)

GRADE_STEPS = (
    "In Moodle, open the assignment's submissions, choose Upload grading worksheet, and give it "
    "{grades}. Tick “Allow updating records that have been modified more recently”, check the "
    "changes, and confirm."
)
FEEDBACK_STEPS = "Then choose Upload multiple feedback files in a zip, and give it {feedback}."


def read(download: Download) -> None:
    found: dict[str, HandIn] = {}
    for path in list(download.files):
        if not (entry := _ENTRY.fullmatch(path)):
            continue
        prefix, number = entry["prefix"], entry["number"]
        if prefix not in found:
            blind = PARTICIPANT.fullmatch(entry["name"].rpartition("-")[2])
            person = Person(
                "" if blind else entry["name"], {"participant": number} if number else {}
            )
            found[prefix] = download.add(prefix, person, {"feedback": prefix} if number else {})
        download.take(path, found[prefix], entry["file"])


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
