"""Writes an assignment as a Gradescope autograder."""

import os
import stat
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter

from grader.assignment.folder import reference_files
from grader.assignment.model import Assignment
from grader.course import Course
from grader.errors import GraderError, VerificationError
from grader.grading import downloads
from grader.grading.build import verified
from grader.grading.reference import Reference
from grader.grading.runs import open_runs
from grader.grading.wheel import wheel_bytes, wheel_name
from grader.interop.gradescope import requirements, results
from grader.interop.gradescope.container import COURSE, MANIFEST, Container, Manifest
from grader.results.short_forms import titled

_SCRIPTS = Path(__file__).parent / "scripts"
_CPU_SHARE = 0.5  # of the smallest container
# A reference that takes more of the time than this leaves too little for a slower answer.
_COMFORTABLE = 0.25


@dataclass(frozen=True)
class Exported:
    points: float  # what to enter as the autograder's points
    by_hand: list[tuple[str, float]]  # each manual question's title and points
    bonus: float  # not among those points
    warnings: list[str]


def export_autograder(course: Course, name: str, output: Path, container: Container) -> Exported:
    _refuse_public_place(course, output)
    manifest = Manifest(name, container, container.fit(course.settings.limits_of(name)))
    store = downloads.store_of(course, name)
    with open_runs(course) as runs:
        assignment = verified(course, name, runs).assignment
        try:
            references = [
                Reference(assignment, notebook, manifest.limits, runs, store)
                for notebook in assignment.notebooks
            ]
        except VerificationError as error:
            raise VerificationError(
                f"{str(error).splitlines()[0]}\nThat happens only within {container.memory_mb} MB. "
                "Choose a larger container on Gradescope, and give its size with --memory-mb."
            ) from None
    own = _own_files(assignment)
    copied = {assignment.folder / path: file for path, file in own.items()}
    copied |= {store / path: file for path, file in downloads.kept(store).items()}
    written = {
        script: (_SCRIPTS / script).read_text(encoding="utf-8").encode()
        for script in ("setup.sh", "run_autograder", "fetch_python")
    } | {
        wheel_name(): wheel_bytes(),
        MANIFEST: TypeAdapter(Manifest).dump_json(manifest, indent=1),
        "python-version": b"%d.%d\n" % sys.version_info[:2],
        "requirements.txt": _lines(requirements.requirements(assignment, own)),
        "constraints.txt": _lines(requirements.constraints()),
        "not-graded.json": results.not_graded().encode(),
    }
    _write(
        output,
        written,
        {f"{COURSE}/{p.relative_to(course.root).as_posix()}": file for p, file in copied.items()},
    )
    questions = list(assignment.questions)
    return Exported(
        points=sum(q.points for q in questions if not q.manual and not q.bonus),
        by_hand=[
            (titled(q.title, q.bonus), 0 if q.bonus else q.points) for q in questions if q.manual
        ],
        bonus=sum(q.points for q in questions if q.bonus),
        warnings=_about_time(references, container),
    )


def _refuse_public_place(course: Course, output: Path) -> None:
    for folder in ("exercises", "solutions"):
        if output.resolve().is_relative_to((course.root / folder).resolve()):
            raise GraderError(
                f"The zip holds the solutions, and students get the files in {folder}/. "
                "Give --output a path elsewhere."
            )


def _own_files(assignment: Assignment) -> dict[str, Path]:
    folder = assignment.folder
    hidden = [
        Path(parent, name).relative_to(folder).as_posix()
        for parent, _, names in os.walk(folder / "hidden", followlinks=True)
        for name in names
        if Path(parent, name).is_file()
    ]
    notebooks = [notebook.source.name for notebook in assignment.notebooks]
    paths = [*notebooks, *assignment.files, *reference_files(assignment), *hidden]
    return {path: folder / path for path in sorted(paths)}


def _about_time(references: list[Reference], container: Container) -> list[str]:
    seconds = sum(step.seconds for each in references for step in each.observations.steps)
    promised = sum(q.seconds or 0 for each in references for q in each.notebook.questions)
    if seconds / _CPU_SHARE > _COMFORTABLE * container.run_seconds:
        cause = f"The reference takes {seconds:.0f} s of CPU time here"
    elif promised / _CPU_SHARE > container.run_seconds / 2:  # a cell gets half of the time left
        cause = f"The questions' `seconds=` allow {promised:g} s of CPU time"
    else:
        return []
    return [
        f"{cause}, so on half a CPU a right answer may run out of time. Choose a longer time-out "
        "on Gradescope and give it with --minutes, or choose a container with more CPU."
    ]


def _lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _write(output: Path, written: dict[str, bytes], copied: dict[str, Path]) -> None:
    with TemporaryDirectory(dir=output.parent) as folder:
        draft = Path(folder, "draft")
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as file:
            for name, data in written.items():
                entry = zipfile.ZipInfo(name)
                entry.create_system = 3  # Unix, or the mode would be ignored
                mode = 0o755 if data.startswith(b"#!") else 0o644
                entry.external_attr = (stat.S_IFREG | mode) << 16
                file.writestr(entry, data, zipfile.ZIP_DEFLATED)
            for name, path in copied.items():
                file.write(path, name)
        draft.replace(output)
