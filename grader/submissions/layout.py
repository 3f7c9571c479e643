"""Shares out a listing's files among students."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from grader.litter import CHECKPOINTS
from grader.submissions.files import Entry, Listing, is_checkpoint

_EXTENSION = re.compile(r"(?<=.)(-checkpoint\.ipynb|(\.ipynb|\.tar)?\.[^.]+)$", re.IGNORECASE)
_STAFF_FILE = re.compile(r"readme(\..*)?|.*\.(csv|tsv|xlsx?|toml|ya?ml)~?", re.IGNORECASE)


def by_folder(entries: Listing) -> dict[str, dict[str, Entry]]:
    """The files of each `STUDENT.ext` or `STUDENT/`, in order of id."""
    wrapper = _wrapper(entries)
    students: dict[str, dict[str, Entry]] = defaultdict(dict)
    for folder in entries.folders:
        if folder.startswith(wrapper):
            students.setdefault(folder.removeprefix(wrapper).partition("/")[0], {})
    for path, entry in entries.items():
        top, _, rest = path.removeprefix(wrapper).partition("/")
        if rest:
            _add(students[top], rest, entry)
        elif not _STAFF_FILE.fullmatch(top):
            _add(students[_EXTENSION.sub("", top)], top, entry)
    for name, entry in students.pop(CHECKPOINTS, {}).items():
        students.get(_EXTENSION.sub("", name), {})[f"{CHECKPOINTS}/{name}"] = entry
    return dict(sorted(students.items()))


def _add(files: dict[str, Entry], name: str, entry: Entry) -> None:
    # `ann.ipynb` and `ann/ann.ipynb` are both candidates.
    files[f"copy/{name}" if name in files else name] = entry


def _wrapper(entries: Listing) -> str:
    """The folder that a whole class was zipped in, with its slash, as against a lone student's."""
    paths = [path for path in entries if not is_checkpoint(path)]
    tops = {"".join(path.partition("/")[:2]) for path in paths}
    if entries.archive is None or len(tops) != 1 or not (top := tops.pop()).endswith("/"):
        return ""
    work = [path for path in paths if path.lower().endswith((".ipynb", ".zip"))] or paths
    hand_ins = {path.split("/")[1] for path in work}
    named_alike = PurePosixPath(entries.archive).stem == top[:-1]
    return top if len(hand_ins) > 1 or named_alike else ""
