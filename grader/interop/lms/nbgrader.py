"""nbgrader's tree of submitted/STUDENT/ASSIGNMENT/ folders."""

from collections import defaultdict
from contextlib import suppress

from grader.errors import GraderError
from grader.interop.lms.cells import decode
from grader.interop.lms.download import Download
from grader.interop.lms.people import Person, squash

_TIMESTAMP = "timestamp.txt"


def read(download: Download) -> None:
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
    signs = max(len(stamped), len(own) if download.folder == "submitted" else 0)
    if signs <= len(tree) / 2:  # most students' folders must look like nbgrader's
        return None
    if own or len(names) == 1:
        return download.assignment if download.assignment in own else (own or names)[0]
    raise GraderError(
        f"This nbgrader tree has no folder `{download.assignment}`, only {', '.join(names)}. "
        "Give the assignment in solutions/ the name that it has there."
    )
