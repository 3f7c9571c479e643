"""Canvas's submissions.zip, and the names that its re-upload needs."""

import re

from grader.gradebook import Standing
from grader.interop.lms.download import Download, HandIn
from grader.interop.lms.people import Person

_FILE = r"(?:(?P<upload>[1-9]\d*)_(?P<file>[^/]+)|(?P<page>(?:text|link)\.html))"
_NAMED = re.compile(rf"(?P<name>[^/A-Z\s]*?)_(?P<late>LATE_|late_)?(?P<user>[1-9]\d*)_{_FILE}")
_ANONYMOUS = re.compile(rf"(?P<name>)(?P<late>LATE_)?anon_(?P<user>[A-Za-z0-9]{{5}})_{_FILE}")

GRADE_STEPS = (
    "In Canvas, open Grades, choose Import, and give it {grades}. Check the changes, and save."
)
FEEDBACK_STEPS = "Then open the assignment, choose Re-Upload Submissions, and give it {feedback}."


def read(download: Download) -> None:
    entries = [m for p in download.files if (m := _ANONYMOUS.fullmatch(p) or _NAMED.fullmatch(p))]
    names = {(entry["user"], entry["name"]) for entry in entries}
    uploads = [entry["upload"] for entry in entries if entry["upload"]]
    if len(names) != len(dict(names)) or len(uploads) != len(set(uploads)):
        return  # other numbers, such as the date in ann_2027_11_knn.ipynb
    found: dict[str, HandIn] = {}
    # Feedback goes back under one of the files' names, and a notebook suits best.
    for entry in sorted(entries, key=lambda entry: not entry[0].lower().endswith(".ipynb")):
        if (user := entry["user"]) not in found:
            keys, lms = {"anonymous" if entry.re is _ANONYMOUS else "canvas": user}, {}
            if entry["upload"]:
                keys["upload"] = entry["upload"]  # all that an anonymous and a named download share
                lms["feedback"] = entry[0]
            lms["late"] = "yes" if entry["late"] else "no"
            found[user] = download.add(entry[0], Person(entry["name"], keys), lms)
        download.take(entry[0], found[user], entry["file"] or entry["page"])


def feedback_name(standing: Standing) -> str | None:
    lms = standing.lms
    return lms.get("feedback") if lms.get("system") == "Canvas" and "canvas" in lms else None
