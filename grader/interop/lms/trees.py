"""Downloads that only come in: Gradescope's export and nbgrader's submitted/ tree."""

from collections import defaultdict
from contextlib import suppress

import yaml
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from grader.errors import GraderError
from grader.interop.lms.cells import decode
from grader.interop.lms.download import Download
from grader.interop.lms.people import Person, squash

_METADATA = "submission_metadata.yml"
_TIMESTAMP = "timestamp.txt"
# It leaves every value as text, so an id keeps its zeros and Ruby's tags do nothing.
_TEXT_ONLY = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _Submitter(BaseModel):
    name: str = Field("", alias=":name")
    number: str = Field("", alias=":sid")
    email: str = Field("", alias=":email")


class _Submission(BaseModel):
    submitters: list[_Submitter] = Field([], alias=":submitters")
    created_at: str = Field("", alias=":created_at")


def read_gradescope(download: Download) -> None:
    if _METADATA not in download.files:
        return
    try:
        tree = yaml.load(download.files.pop(_METADATA)(), _TEXT_ONLY)
        records = TypeAdapter(dict[str, _Submission]).validate_python(tree)
    except (yaml.YAMLError, ValidationError):
        raise GraderError(f"`{_METADATA}` is damaged. Export from Gradescope again.") from None
    folders = defaultdict(list)
    for path, top, rest in download.tops():
        folders[top].append((path, rest or top))
    for folder, record in records.items():
        if not record.submitters:
            continue
        if folder not in folders:
            download.notes.append(f"`{_METADATA}` lists `{folder}`, which has no files.")
            continue
        files = {name: download.files.pop(path) for path, name in folders[folder]}
        time = download.time(record.created_at, folder)
        for who in record.submitters:
            keys = {"number": who.number.strip(), "email": who.email.strip().lower()}
            known = {kind: key for kind, key in keys.items() if key not in ("", "~", "null")}
            hand_in = download.add(folder, Person(who.name, known))
            hand_in.files, hand_in.time = files, time
            hand_in.shared_by = folder if record.submitters[1:] else ""


def read_nbgrader(download: Download) -> None:
    tree: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path, student, rest in download.tops():
        if "/" in rest:
            tree[student][rest.partition("/")[0]].append(path)
    if not (chosen := _assignment_folder(download, tree)):
        return
    for student, assignments in tree.items():
        person, prefix = Person(keys={"label": student}), f"{student}/{chosen}/"
        if chosen in assignments:
            hand_in = download.add(student, person)
            for path in assignments.pop(chosen):
                download.take(path, hand_in, path.removeprefix(prefix))
            with suppress(KeyError, GraderError):
                hand_in.time = download.time(decode(hand_in.files.pop(_TIMESTAMP)()), student)
        else:
            download.absent.append(person)
        for paths in assignments.values():
            for path in paths:
                del download.files[path]


def _assignment_folder(download: Download, tree: dict[str, dict[str, list[str]]]) -> str | None:
    """This assignment's folder, if the tree is nbgrader's and not students' own subfolders."""
    folders = [(student, name) for student in tree for name in tree[student]]
    names = sorted({name for _, name in folders})
    stamped = {who for who, name in folders if f"{who}/{name}/{_TIMESTAMP}" in download.files}
    own = [name for _, name in folders if squash(name) == squash(download.assignment)]
    if 2 * max(len(stamped), len(own) * (download.folder == "submitted")) <= len(tree):
        return None
    if own or len(names) == 1:
        return download.assignment if download.assignment in own else (own or names)[0]
    raise GraderError(
        f"This nbgrader tree has no folder `{download.assignment}`, only {', '.join(names)}. "
        "Give the assignment in solutions/ the name that it has there."
    )
