"""Writes an old assignment into solutions/, and verifies it."""

import re
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from grader.assignment.folder import read_assignment
from grader.assignment.notebook_file import write_cells
from grader.course import Course
from grader.errors import GraderError, VerificationError
from grader.grading.build import prepare
from grader.grading.runs import Runs
from grader.interop.importing.converting.confirming import convert
from grader.interop.importing.converting.trials import Trials
from grader.interop.importing.converting.writing import write
from grader.interop.importing.model import Draft
from grader.interop.importing.reading.folders import read_source
from grader.results.spec import Question


@dataclass
class Imported:
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what could not be carried over as it was
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # `build` will refuse these


def import_assignment(course: Course, name: str, path: Path, runs: Runs) -> Imported:
    target = course.root / "solutions" / name
    if not re.fullmatch(r"[^./\\\0][^/\\\0]*", name):
        raise GraderError(f"`{name}` cannot name a folder in solutions/. Choose another --name.")
    if target.exists():
        raise GraderError(
            f"solutions/{name}/ already exists, and was left as it is. "
            "Delete it first, or choose another --name."
        )
    source, imported = read_source(path), Imported()
    _name_questions(source.drafts)
    target.parent.mkdir(exist_ok=True)
    # Made beside its place, so that an import that stops leaves no half of an assignment.
    with tempfile.TemporaryDirectory(prefix=".import-", dir=target.parent) as temporary:
        folder = Path(temporary, name)
        folder.mkdir()
        for place, original in source.files.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, folder / place)
        for place, module in source.modules.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            (folder / place).write_bytes(module.solution.encode())
        trials = Trials(course, runs, folder, [*source.files, *source.modules])
        for draft in source.drafts:
            convert(draft, trials)
            imported.notes += draft.notes
            write_cells(folder / draft.path.with_suffix(".ipynb").name, write(draft))
        imported.questions = list(read_assignment(folder).questions)
        folder.rename(target)
    imported.notes += source.notes
    _verify(course, name, runs, imported)
    return imported


def _name_questions(drafts: list[Draft]) -> None:
    """Names must be plain, and differ across all of an assignment's notebooks."""
    taken: set[str] = set()
    for draft in drafts:
        for question in draft.questions:
            name = _plain(question.name)
            if name in taken:
                name = _plain(f"{draft.path.stem}.{name}")
            while name in taken:
                name += "_"
            taken.add(name)
            if name != question.name:
                draft.note(question.cell, f"the question `{question.name}` is now `{name}`.")
                question.name = name


def _plain(name: str) -> str:
    return re.sub(r"^\W|[^\w.-]", "_", name) or "_"


def _verify(course: Course, name: str, runs: Runs, imported: Imported) -> None:
    try:
        findings = prepare(course, name, runs).findings
    except VerificationError as error:
        imported.problems.append(str(error))
        return
    imported.problems += findings.problems
    # The import counts the assertions, and `build` names each.
    imported.warnings += [text for text in findings.warnings if "could forge" not in text]
