"""Reads one assignment: its notebooks, and the files that go with them."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from grader.assignment import code, markers
from grader.assignment.notebook_file import FileCell, read_cells
from grader.errors import GraderError
from grader.grading.leaks import holds_marker
from grader.interop.importing.model import Draft, OldAssignment, OldCell, tree
from grader.interop.importing.reading import autotest, nbgrader, otter, otter_code
from grader.interop.importing.reading.answers import harmless
from grader.interop.importing.reading.modules import adopt_modules, lone_module
from grader.interop.importing.reading.settings import read_nbgrader_config
from grader.interop.importing.steps import steps_of
from grader.litter import is_litter

_CONFIG = "nbgrader_config.py"
_COPY = re.compile(r"(?:Copy of )?(.+?)(?:-Copy\d+| ?\(\d+\)| -? ?[Cc]opy(?: \d+)?)*\.ipynb")
_KERNEL = re.compile(rb'"language":\s*"(?!python)([\w+#-]+)"', re.IGNORECASE)
_QUOTED = re.compile(r"""["'(](?:\./)?([\w][\w ./-]{0,200})["')]""")
_HIDDEN_INPUTS = "hidden/inputs"


def read_source(path: Path) -> OldAssignment:
    if path.is_dir():
        return _read_nbgrader(path, None)
    if is_module(path):
        return lone_module(path, nbgrader.Config().module_lines)
    return (
        _read_otter(path) if otter.is_master(cells_of(path)) else _read_nbgrader(path.parent, path)
    )


def is_module(path: Path) -> bool:
    return path.suffix == ".py" and path.is_file()


def entries(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if path.name != "feedback")  # nbgrader's reports
    return sorted(path for path in paths if not is_litter(path.name))


def cells_of(path: Path) -> list[FileCell]:
    return read_cells(path.read_bytes(), path)


def notebooks_in(folder: Path) -> dict[Path, list[FileCell]]:
    """A file that is no notebook has no cells."""
    notebooks: dict[Path, list[FileCell]] = {}
    for path in entries(folder):
        if path.suffix == ".ipynb" and path.is_file():
            try:
                notebooks[path] = cells_of(path)
            except GraderError:
                notebooks[path] = []
    return notebooks


def is_copy(path: Path) -> bool:
    """Such as `hw-Copy1.ipynb` beside `hw.ipynb`."""
    original = _COPY.sub(r"\1.ipynb", path.name)
    return original != path.name and path.with_name(original).exists()


def _require_python(path: Path) -> None:
    if kernel := _KERNEL.search(path.read_bytes().rpartition(b'"kernelspec"')[2][:300]):
        raise GraderError(f"{path} is in {kernel[1].decode()}. Only Python can be imported.")


def _read_nbgrader(folder: Path, only: Path | None) -> OldAssignment:
    """`only` is the one notebook to take, if not all."""
    homes = [folder, *folder.parents[:2]]
    config_file = next((home / _CONFIG for home in homes if (home / _CONFIG).is_file()), None)
    settings = read_nbgrader_config(config_file) if config_file else {}
    config = nbgrader.Config(settings, autotest.read_templates(homes))
    source, notebooks = OldAssignment(), notebooks_in(folder)
    header, footer = (_frame(config_file, settings.get(k), source) for k in ("header", "footer"))
    for path, cells in notebooks.items():
        if only not in (None, path):
            continue
        if not cells:
            source.notes.append(f"{path.name} was left out: it is not a readable notebook.")
        elif is_copy(path) and not only:
            source.notes.append(f"{path.name} was left out: it seems to be a stray copy.")
        elif nbgrader.is_student_version(cells):
            raise GraderError(
                f"{path} is a students' version, with no solutions. Import the one under source/."
            )
        elif nbgrader.is_graded(cells):
            _require_python(path)
            source.drafts.append(draft := nbgrader.read(path, cells, config))
            draft.items = [*header, *draft.items, *footer]
        elif any(cell.source.strip() for cell in cells):
            home = "hidden" if any(map(nbgrader.is_answer, cells)) else "ungraded"
            place = _add_file(source, f"{home}/{path.name}", path)
            source.notes.append(f"{path.name} has no graded cells. It is now {place}.")
    if only and folder.parent.name != "source":  # whatever else lies here may not be for students
        files = dict(_mentioned(folder, "\n".join(cell.source for cell in cells_of(only))))
        source.notes.append(f"Only the files that {only.name} names were copied.")
    else:
        files = dict(_files(folder, folder, source))
    adopt_modules(source, files, config.module_lines)
    for name, path in files.items():
        if path not in notebooks and name not in (autotest.FILE, _CONFIG):
            _add_file(source, name, path)
            if name.startswith("hidden/"):
                source.notes.append(f"{name}: students and their code no longer get hidden/.")
    return source


def _frame(config: Path | None, name: str | None, source: OldAssignment) -> list[OldCell]:
    """The text of the header or footer that nbgrader put in every stub."""
    if not config or not name:
        return []
    cells = cells_of(config.parent / name) if (config.parent / name).is_file() else None
    if cells is None or any(cell.kind == "code" for cell in cells):
        source.notes.append(f"{name}: new stubs get none of the code in it.")
    texts = (cell for cell in cells or () if cell.kind != "code" and cell.source.strip())
    return [OldCell(1, replace(cell, source=harmless(cell.source))) for cell in texts]


def _read_otter(path: Path) -> OldAssignment:
    _require_python(path)
    draft, settings = otter.read(path, cells_of(path))
    source, folder = OldAssignment([draft]), path.parent
    secret = dict(_listed(folder, settings, "autograder_files", source))
    for name, file in secret.items():
        source.files[f"{_HIDDEN_INPUTS}/{name}"] = file
        source.notes.append(f"{name} is now in {_HIDDEN_INPUTS}/, for hidden tests only.")
    _point_to_hidden(draft, set(secret))
    keys = ("files", "student_files")
    listed = dict(pair for key in keys for pair in _listed(folder, settings, key, source))
    stubs = "\n".join(markers.stub_of(c.content.source, c.content.kind) for c in draft.cells)
    files = listed | dict(_mentioned(folder, stubs))
    files = {name: file for name, file in files.items() if name not in secret}
    adopt_modules(source, files, otter_code.lines_of)
    for name, file in files.items():
        _add_file(source, name, file)
        if name not in listed:
            source.notes.append(f"{name} is not under `files`, but was copied: a cell names it.")
    return source


def _listed(
    folder: Path, settings: dict[str, Any], key: str, source: OldAssignment
) -> Iterator[tuple[str, Path]]:
    names = settings.get(key) or []
    for name in map(str, names if isinstance(names, list) else [names]):
        path = Path(os.path.normpath(folder / name))
        if not path.is_relative_to(folder) or path == folder or not path.exists():
            source.notes.append(f"`{key}` lists {name}, which is not in the master's folder.")
        elif path.is_dir():
            yield from _files(path, folder, source)
        else:
            yield path.relative_to(folder).as_posix(), path


def _mentioned(folder: Path, text: str) -> Iterator[tuple[str, Path]]:
    """The files that this text names or imports."""
    modules = re.findall(r"(?m)^(?:import|from) ([\w.]+)", text)
    for name in sorted({*_QUOTED.findall(text), *(f"{m.replace('.', '/')}.py" for m in modules)}):
        if ".." not in name and not name.endswith(".ipynb") and (folder / name).is_file():
            yield name, folder / name


def _point_to_hidden(draft: Draft, names: set[str]) -> None:
    """Makes hidden tests open or import these files in their new place."""
    for test, name in product((test for test in draft.tests if test.hidden), names):
        quoted, path = rf"""(["'])(?:\./)?{re.escape(name)}\1""", repr(f"{_HIDDEN_INPUTS}/{name}")
        test.steps = [replace(step, text=re.sub(quoted, path, step.text)) for step in test.steps]
        if name.removesuffix(".py") in code.imports(tree(test.steps)):
            test.steps[:0] = steps_of(f"import sys\nsys.path.append({_HIDDEN_INPUTS!r})")


def _files(folder: Path, root: Path, source: OldAssignment) -> Iterator[tuple[str, Path]]:
    for path in entries(folder):
        name = path.relative_to(root).as_posix()
        if path.is_file():
            yield name, path
        elif path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
            yield from _files(path, root, source)
        else:
            source.notes.append(f"{name} was left out: it is a link that leads to no file.")


def _add_file(source: OldAssignment, name: str, path: Path) -> str:
    """Returns where it goes, which is out of students' reach if it holds solutions."""
    if name in source.modules:
        return name
    if path.suffix == ".ipynb" and "/" not in name:
        name = f"ungraded/{name}"
    if not name.startswith("hidden/") and holds_marker(path):
        source.notes.append(f"{path.name} holds a solution marker, so students do not get it.")
        name = f"hidden/{name.removeprefix('ungraded/')}"
    source.files[name] = path
    return name
