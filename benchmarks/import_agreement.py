"""Grades the same submissions with nbgrader or Otter and, after `grader import`, with us.

The old tools make the stubs. Exits with status 1 on a difference that docs/switching.md does not
list. Run: python -m benchmarks.import_agreement
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import peers
from tests.interop.importing import edge_cases, nbgrader_course, otter_course
from tests.interop.importing.old_notebooks import Student, filled, notebook, save
from tests.support import run_grader

Scores = dict[tuple[str, str], float]  # by student and question
Listed = dict[tuple[str, str], float]  # the old tool's scores that we mean to differ from

_NBGRADER_SCORES = """
SELECT student_id, base_cell.name, auto_score FROM grade
JOIN base_cell ON base_cell.id = grade.cell_id
JOIN grade_cells ON grade_cells.id = grade.cell_id
JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
WHERE base_cell.name NOT IN (
    SELECT name FROM base_cell JOIN solution_cells ON solution_cells.id = base_cell.id
)
"""


def ours(root: Path, source: Path, submissions: Path) -> Scores:
    (root / "ours/solutions").mkdir(parents=True)
    print(
        "  " + run_grader("import", source, "--name", "hw", cwd=root / "ours").stdout.split("\n")[0]
    )
    run_grader("grade", "hw", submissions, cwd=root / "ours")
    export = json.loads(run_grader("export", "hw", "--to", "json", cwd=root / "ours").stdout)
    return {
        (student["id"], question["name"]): question["score"]
        for student in export["students"]
        for question in student["questions"]
    }


def by_nbgrader(root: Path) -> tuple[Scores, Scores]:
    peers.run("nbgrader", "autograde", "hw", cwd=root / "old")
    with closing(sqlite3.connect(root / "old/gradebook.db")) as database:
        theirs = {(who, name): score for who, name, score in database.execute(_NBGRADER_SCORES)}
    return theirs, ours(root, root / "old/source/hw", root / "old/submitted")


def nbgrader_fixture(root: Path) -> tuple[Scores, Scores, Listed]:
    old, course = root / "old", nbgrader_course
    course.write_source(old / "source/hw")
    peers.run("nbgrader", "generate_assignment", "hw", cwd=old)
    for who, student in course.STUDENTS.items():
        for name in course.NOTEBOOKS:
            stub = json.loads((old / "release/hw" / name).read_text())
            save(
                old / "submitted" / who / "hw" / name, filled(stub, course.RIGHT | student.answers)
            )
    shutil.copytree(old / "release/hw", old / "submitted/blank/hw")
    return *by_nbgrader(root), _listed(course.STUDENTS)


def nbgrader_edge_cases(root: Path) -> tuple[Scores, Scores, Listed]:
    old = root / "old"
    save(old / "source/hw/hw.ipynb", notebook(edge_cases.NOTEBOOK))
    save(old / "autotests.yml", nbgrader_course.AUTOTESTS)
    peers.run("nbgrader", "generate_assignment", "hw", cwd=old)
    stub = json.loads((old / "release/hw/hw.ipynb").read_text())
    save(old / "submitted/ann/hw/hw.ipynb", filled(stub, edge_cases.ANSWERS))
    return *by_nbgrader(root), {}


def nbgrader_example(root: Path) -> tuple[Scores, Scores, Listed]:
    """The `ps1` that comes with nbgrader."""
    [guide] = peers.ENVIRONMENT.glob("lib/*/site-packages/nbgrader/docs/source/user_guide")
    shutil.copytree(guide / "source/ps1", root / "old/source/hw")
    peers.run("nbgrader", "generate_assignment", "hw", cwd=root / "old")
    for folder in guide.glob("submitted/*/ps1"):
        shutil.copytree(folder, root / "old/submitted" / folder.parent.name / "hw")
    return *by_nbgrader(root), {}


def by_otter(
    root: Path, master: str, right: dict[str, str], students: dict[str, Student]
) -> tuple[Scores, Scores, Listed]:
    old = root / "old"
    save(old / "hw.ipynb", notebook(master))
    for name, text in otter_course.FILES.items():
        save(old / name, text)
    peers.run("otter", "assign", "hw.ipynb", "dist", "--no-pdfs", "--no-run-tests", cwd=old)
    [autograder] = old.glob("dist/autograder/*.zip")
    stub = json.loads((old / "dist/student/hw.ipynb").read_text())
    answers = {who: right | student.answers for who, student in students.items()} | {"blank": {}}
    theirs = {}
    (root / "zips").mkdir()
    for who, typed in answers.items():
        path = save(root / who / "hw.ipynb", filled(stub, typed))
        peers.run("otter", "run", "-a", autograder, "--no-logo", path, cwd=path.parent)
        tests = json.loads((path.parent / "results.json").read_text())["tests"]
        theirs |= {(who, test["name"]): test["score"] for test in tests if "score" in test}
        with zipfile.ZipFile(root / "zips" / f"{who}.zip", "w") as archive:
            archive.write(path, path.name)
    return theirs, ours(root, old / "hw.ipynb", root / "zips"), _listed(students)


def otter_doctests(root: Path) -> tuple[Scores, Scores, Listed]:
    course = otter_course
    return by_otter(root, course.DOCTESTS, course.DOCTESTS_RIGHT, course.DOCTESTS_STUDENTS)


def otter_functions(root: Path) -> tuple[Scores, Scores, Listed]:
    course = otter_course
    return by_otter(root, course.FUNCTIONS, course.FUNCTIONS_RIGHT, course.FUNCTIONS_STUDENTS)


def _listed(students: dict[str, Student]) -> Listed:
    return {
        (who, name): score
        for who, student in students.items()
        for name, score in student.old_scores.items()
    }


def surprises(theirs: Scores, mine: Scores, listed: Listed) -> Iterator[str]:
    for key, old in theirs.items():
        if key not in mine or abs(old - listed.get(key, mine[key])) > 1e-6:
            yield f"{'/'.join(key)}: {old} there, {mine.get(key)} here"


def main() -> int:
    peers.install()
    python = str(peers.ENVIRONMENT / "bin/python")
    subprocess.run(
        [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", python, "pytest"],
        check=True,
    )
    failed = False
    nbgraders = (nbgrader_example, nbgrader_fixture, nbgrader_edge_cases)
    for workload in (*nbgraders, otter_doctests, otter_functions):
        print(workload.__name__, flush=True)
        with TemporaryDirectory() as folder:
            theirs, mine, listed = workload(Path(folder))
        equal = sum(abs(score - mine.get(key, -1)) < 1e-6 for key, score in theirs.items())
        found = list(surprises(theirs, mine, listed))
        print(f"  {equal} of {len(theirs)} scores are equal; {len(listed)} are meant to differ.")
        print(*(f"  UNEXPECTED {line}\n" for line in found), sep="", end="", flush=True)
        failed |= bool(found) or not theirs
    return failed


if __name__ == "__main__":
    sys.exit(main())
