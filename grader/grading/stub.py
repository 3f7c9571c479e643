"""Writes what students get."""

import hashlib
import json
import shutil
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from grader.assignment import code, setup_cell
from grader.assignment.folder import file_digest, read_source, reference_files
from grader.assignment.handout import FORMAT, Handout
from grader.assignment.model import Assignment, Notebook, Role
from grader.assignment.notebook_file import FileCell, read_cells, write_cells
from grader.course import Course
from grader.errors import GraderError
from grader.grading.answer_key import AnswerKey
from grader.grading.wheel import put_wheel
from grader.limits import MB, Limits
from grader.planning.baseline import Baseline
from grader.results.key import Key

_CARRIED_BYTES = 2 * MB
_FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}  # in JupyterLab, in Colab


@dataclass(frozen=True)
class Layout:
    """The assignment without anything that is the reference's or hidden."""

    notebook: Notebook
    baseline: Baseline
    limits: Limits


LAYOUT = TypeAdapter(Layout)


def source_digest(course: Course, assignment: Assignment) -> str:
    """Changes whenever the stubs should be built again."""
    digest = hashlib.sha256(f"{FORMAT} {course.settings.package}".encode())
    for notebook in assignment.notebooks:
        for cell in read_source(assignment.folder, notebook.source.name)[0]:
            digest.update(json.dumps([notebook.name, cell.id, cell.kind, cell.source]).encode())
    for name in assignment.files:
        digest.update(f"{name} {file_digest(assignment.folder / name)}".encode())
    for name, data in reference_files(assignment).items():
        digest.update(f"{name} {hashlib.sha256(data).hexdigest()}".encode())
    return digest.hexdigest()[:32]


def is_current(course: Course, assignment: Assignment) -> bool:
    """Whether exercises/NAME/ is what `build` would write from the solutions as they are now."""
    folder, digest = course.exercise(assignment.name), source_digest(course, assignment)
    try:
        for notebook in assignment.notebooks:
            cells = read_cells((folder / notebook.name).read_bytes())
            if handout_of(cells).source_digest != digest:
                return False
            setup = _setup(
                course, assignment, notebook, setup_cell.handout_in(cells[0].source) or ""
            )
            expected = [(setup, {}), *((c.stub, c.attached_to(c.stub)) for c in notebook.cells)]
            if [(cell.source, cell.attachments) for cell in cells] != expected:
                return False
        return all(
            file_digest(folder / n) == file_digest(assignment.folder / n) for n in assignment.files
        ) and all((folder / m.id).read_bytes() == m.stub.encode() for m in assignment.modules)
    except (OSError, GraderError):
        return False


def handout_of(cells: list[FileCell]) -> Handout:
    for cell in cells:
        if packed := setup_cell.handout_in(cell.source):
            return Handout.unpack(packed)
    raise GraderError(
        "This notebook has no set-up cell, which holds the checks. Copy the first cell of the "
        "notebook that you were given into it. For a solution notebook, use `grader build`."
    )


@lru_cache(maxsize=8)  # a class has one release or a few
def given_cells_in(packed: str) -> tuple[str, ...]:
    """Those of the stub that carried this handout. A student can change it, so it earns nothing."""
    with suppress(GraderError, ValueError):
        notebook = LAYOUT.validate_json(Handout.unpack(packed).layout).notebook
        return tuple(cell.stub for cell in notebook.code_cells(Role.GIVEN))
    return ()


def write_exercise(course: Course, assignment: Assignment, keys: list[AnswerKey]) -> list[str]:
    """Returns the files that are too large to travel in the stub."""
    folder = course.exercise(assignment.name)
    write_files(folder, assignment, {module.id: module.stub for module in assignment.modules})
    carried = _small_files(assignment)
    large = tuple(name for name in assignment.files if name not in carried)
    digest = source_digest(course, assignment)
    for key in keys:
        layout = LAYOUT.dump_json(_layout(key, course.settings.limits_of(assignment.name))).decode()
        handout = Handout(public_keys(key), carried, large, layout, digest)
        setup = _setup(course, assignment, key.notebook, handout.pack())
        cells = [
            FileCell(c.kind, c.stub, c.id, {}, c.attached_to(c.stub)) for c in key.notebook.cells
        ]
        first = FileCell("code", setup, setup_cell.CELL_ID, _FOLDED)
        write_cells(folder / key.notebook.name, [first, *cells])
    return list(large)


def write_files(
    folder: Path, assignment: Assignment, modules: dict[str, str], ending: str = ".ipynb"
) -> None:
    """All but the notebooks, in place of what an earlier build wrote."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in replaced_in(folder, assignment, ending):
        (folder / name).unlink(missing_ok=True)  # writing over a link would change its target
    for name in assignment.files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(assignment.folder / name, folder / name)
    for name, source in modules.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source.encode())
    put_wheel(folder)


def _setup(course: Course, assignment: Assignment, notebook: Notebook, handout: str) -> str:
    questions = tuple(question.name for question in notebook.questions)
    label = setup_cell.Label(assignment.name, notebook.name, questions)
    return setup_cell.write(label, handout, course.settings.package)


def replaced_in(folder: Path, assignment: Assignment, ending: str = ".ipynb") -> set[str]:
    """What a build writes there, and what earlier ones did: a file may since have been hidden."""
    names = {*assignment.files, *(Path(each.name).stem + ending for each in assignment.notebooks)}
    names.update(assignment.handed_in, (module.id for module in assignment.modules))
    for stub in folder.glob("*.ipynb"):
        with suppress(GraderError, OSError, ValueError):
            cells = read_cells(stub.read_bytes())
            handout, label = handout_of(cells), setup_cell.label_in(cells[0].source)
            if label and Path(label.notebook).stem + ending == stub.name:  # not somebody's copy
                names.update([stub.name], handout.files, handout.large_files)
                names.update(m.id for m in LAYOUT.validate_json(handout.layout).notebook.modules)
    root = folder.resolve()
    inside = (name for name in names if (folder / name).parent.resolve().is_relative_to(root))
    return {name for name in inside if not (folder / name).is_dir()}


def _small_files(assignment: Assignment) -> dict[str, str]:
    sizes = {name: (assignment.folder / name).stat().st_size for name in assignment.files}
    carried, room = {}, _CARRIED_BYTES
    for name in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[name]) >= 0:
            carried[name] = b64encode((assignment.folder / name).read_bytes()).decode()
    return carried


def public_keys(key: AnswerKey) -> tuple[Key, ...]:
    questions = _public_notebook(key).questions
    return tuple(replace(key.keys[q.name].public(), question=q) for q in questions)


def _public_notebook(key: AnswerKey) -> Notebook:
    questions = [question.public() for question in key.notebook.questions]
    sources = [cell.stub for cell in key.notebook.cells if cell.kind == "code"]
    sources += [check.source for question in questions for check in question.checks]
    trees = list(map(code.parse, sources))
    shown = set[str]().union(*map(code.reads, trees), *map(code.binds, trees))

    def public(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if name in shown)

    cells = (
        replace(c, solution="", names=public(c.names), attachments={}, number=0)
        for c in key.notebook.cells
    )
    named = (replace(question, names=public(question.names)) for question in questions)
    modules = tuple(replace(module, solution="") for module in key.notebook.modules)
    return Notebook(key.notebook.name, tuple(cells), tuple(named), modules=modules)


def _layout(key: AnswerKey, limits: Limits) -> Layout:
    baseline = key.planner.baseline
    hidden = {f"{q.name}/{c.name}" for q in key.notebook.questions for c in q.checks if c.hidden}
    seconds = {name: time for name, time in baseline.seconds.items() if name not in hidden}
    states = {name: state for name, state in baseline.states.items() if name not in hidden}
    baseline = replace(baseline, seconds=seconds, states=states)
    return Layout(_public_notebook(key), baseline, limits)
