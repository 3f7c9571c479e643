"""Canvas's submissions.zip, and the names that its re-upload needs."""

import re

from grader.gradebook import Standing
from grader.interop.lms.download import Download, HandIn
from grader.interop.lms.people import Person

_FILE = r"(?:(?P<upload>[1-9]\d*)_(?P<file>[^/]+)|(?P<page>(?:text|link)\.html))"
_NAME = re.compile(r"[^/A-Z\s]*")
_NAMED = re.compile(rf"(?P<late>LATE_|late_)?(?P<user>[1-9]\d*)_{_FILE}")  # after the name and _
_GROUP_NUMBER = re.compile(r"\d{1,3}|20\d\d")
_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?anon_(?P<user>[A-Za-z0-9]{{5}})_{_FILE}")


def read(download: Download) -> None:
    entries = [m for p in download.files if (m := _ANONYMOUS.fullmatch(p) or _named(p, download))]
    names = {(entry["user"], entry.string[: entry.pos]) for entry in entries}
    uploads = [entry["upload"] for entry in entries if entry["upload"]]
    if len(names) != len(dict(names)) or len(uploads) != len(set(uploads)):
        return  # other numbers, such as the date in ann_2027_11_knn.ipynb
    found: dict[str, HandIn] = {}
    # Feedback goes back under one of the files' names, and a notebook suits best.
    for entry in sorted(entries, key=lambda entry: not entry[0].lower().endswith(".ipynb")):
        path, name = entry.string, entry.string[: entry.pos].removesuffix("_")
        if (user := entry["user"]) not in found:
            keys, lms = {"anonymous" if entry.re is _ANONYMOUS else "canvas": user}, {}
            if entry["upload"]:
                keys["upload"] = entry["upload"]  # all that an anonymous and a named download share
                # Re-upload takes the first two numbers for the ids, so the name must have none.
                lms["feedback"] = re.sub(r"(?<![^_])(?=\d)", "n", path[: entry.pos]) + entry[0]
            lms["late"] = "yes" if entry["late"] else "no"
            found[user] = download.add(path, Person(name, keys), lms)
        download.take(path, found[user], entry["file"] or entry["page"])


def _named(path: str, download: Download) -> re.Match[str] | None:
    """Finds the ids of the user and the upload: 5001 and 900 in `team_1_5001_900_hw_2.ipynb`."""
    starts = (sign.end() for sign in re.finditer("_", path[:300]))
    readings = [
        m for at in starts if _NAME.fullmatch(path, 0, at) and (m := _NAMED.fullmatch(path, at))
    ]

    def unlikeliness(reading: re.Match[str]) -> tuple[int, ...]:
        user, upload = reading["user"], reading["upload"]
        may_be_groups = bool(_GROUP_NUMBER.fullmatch(user))
        return (
            not reading["late"],  # LATE_ stands right before the ids
            user not in download.known_ids,
            bool(upload) and int(upload) < int(user),  # Canvas has more files than users
            may_be_groups,
            -reading.pos if may_be_groups else reading.pos,
        )

    return min(readings, key=unlikeliness, default=None)


def feedback_name(standing: Standing) -> str | None:
    name = standing.lms.get("feedback") if standing.lms.get("system") == "Canvas" else None
    return name and re.sub(r"_(?=link[^_]*$)", "_a-", name)  # or Canvas would skip it as a link
