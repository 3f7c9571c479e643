"""Chooses which of a student's other files lie beside their notebook when it runs."""

import posixpath
import re
from collections.abc import Mapping, Sequence, Set

from grader.errors import GraderError
from grader.limits import MB, Limits
from grader.planning.planner import OwnFiles
from grader.submissions.files import is_checkpoint, without_litter

_MOST_FILES, _LONGEST_NAME, _LONGEST_PATH = 20_000, 255, 1000
_RUNS_NOTEBOOKS = re.compile(r"%run\b|import_?(ipy)?nb|nbimporter|\bipynb\.fs|\.ipynb[\"']")
_LOOKS_UP = re.compile(r"""["']\.\.["'/\\]|\.parents?\b|pardir|dirname""")


def own_files(
    files: Mapping[str, bytes], notebook: str, text: str, given: Sequence[str], limits: Limits
) -> tuple[OwnFiles, list[str]]:
    """Also says why any were left out. `notebook` is among `files`, and `text` is its code.

    Files that the code cannot mean are passed over, so that equal work is still one program.
    """
    folder = posixpath.dirname(notebook)
    inside = f"{folder}/" if folder else ""
    names = [name for name in without_litter(files) if name != notebook and not is_checkpoint(name)]
    if not _RUNS_NOTEBOOKS.search(text):
        names = [name for name in names if not name.lower().endswith(".ipynb")]
    keeps_layout = bool(_LOOKS_UP.search(text)) and not all(n.startswith(inside) for n in names)
    taken = set(map(str.lower, given))
    folders = {above for path in taken for above in _folders_of(path)}
    kept: dict[str, bytes] = {}
    causes, room = [], limits.disk_mb * MB
    # Modules first, so that a data set cannot crowd them out.
    for name in sorted(names, key=lambda name: (not name.endswith(".py"), name.count("/"))):
        is_inside = name.startswith(inside)
        if not (_is_free(name.removeprefix(inside), taken, folders) if is_inside else keeps_layout):
            continue
        try:
            data = files[name]
        except GraderError as error:
            causes.append(str(error))
            continue
        if len(data) > room or len(kept) >= _MOST_FILES:
            causes.append(f"`{name}` is past the limit on a notebook's files (`disk_mb`).")
            continue
        kept[name if keeps_layout else name.removeprefix(inside)] = data
        room -= len(data)
    return OwnFiles(kept, folder if keeps_layout else ""), causes


def _is_free(name: str, given: Set[str], folders: Set[str]) -> bool:
    """Whether a file can be written here without replacing or shadowing a given one."""
    if len(name) > _LONGEST_PATH or any(len(p.encode()) > _LONGEST_NAME for p in name.split("/")):
        return False
    name = name.lower()
    module = name.replace("/__init__.py", ".py")
    return name not in folders and given.isdisjoint([name, module, *_folders_of(name)])


def _folders_of(path: str) -> list[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"]
