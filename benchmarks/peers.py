"""Installs nbgrader and Otter beside us, and grades a workload with each."""

import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from nbformat.v4 import new_code_cell

from benchmarks.workloads import Task, Workload
from grader.assignment.notebook_file import FileCell, write_cells
from grader.runner.local import cores

ENVIRONMENT = Path(__file__).parents[1] / ".venv-peers"
_SHARED = "numpy pandas matplotlib scipy scikit-learn tensorflow keras ipykernel ipython nbclient"
_NBCLIENT = """
import os, sys, nbclient, nbformat, traitlets.config
for folder in sys.argv[1:]:
    # Over TCP, kernels that start together may choose the same port.
    sockets = {"transport": "ipc", "ip": os.path.abspath(f"{folder}/socket")}
    config = traitlets.config.Config(KernelManager=sockets)
    notebook, place = nbformat.read(f"{folder}/hw.ipynb", 4), {"metadata": {"path": folder}}
    nbclient.NotebookClient(notebook, allow_errors=True, resources=place, config=config).execute()
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    scores: dict[str, float]
    fixed: float = 0  # the part of `seconds` that does not grow with the class


def install() -> None:
    """The same library versions as ours, with compiled bytecode."""
    if not ENVIRONMENT.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    pins = [f"{name}=={version(name)}" for name in _SHARED.split()]
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
    python = ["--python", str(ENVIRONMENT / "bin/python")]
    subprocess.run([*command, *python, "nbgrader", "otter-grader", *pins], check=True)
    # By pip, which honours a machine's own choice of build.
    torch = f"torch=={version('torch').partition('+')[0]}"
    subprocess.run([python[1], "-m", "pip", "install", "--quiet", torch], check=True)


def run(tool: str, *arguments: object, cwd: Path, check: bool = True) -> str:
    variables = os.environ | {"PATH": f"{ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    command = [str(ENVIRONMENT / "bin" / tool), *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout


def expected_values(root: Path, workload: Workload) -> dict[str, float]:
    """What an author would type into the peers' tests."""
    lines = ["import json, matplotlib; matplotlib.use('agg'); found = {}"]
    for cell in workload.cells:
        lines.append(cell.marked() if isinstance(cell, Task) else cell)
        for expression, _ in cell.tests if isinstance(cell, Task) else ():
            lines.append(f"found[{expression!r}] = float({expression})")
    workload.write_data(root)
    workload.write_modules(root)
    printed = run("python", "-c", "\n".join([*lines, "print(json.dumps(found))"]), cwd=root)
    return dict(json.loads(printed.splitlines()[-1]))


def nbgrader(root: Path, workload: Workload, students: int, expected: dict[str, float]) -> Timed:
    def cell(source: str, name: str, **flags: object) -> FileCell:
        usual = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
        return FileCell("code", source, name, {"nbgrader": usual | {"grade_id": name} | flags})

    cells = []
    for part in workload.cells:
        if isinstance(part, Task):
            cells.append(cell(part.marked(), part.name, solution=True))
            for n, test in enumerate(_assertions(part, expected)):
                cells.append(cell(test, f"{part.name}-{n}", grade=True, locked=True, points=1))
        else:
            cells.append(FileCell("code", part))
    (root / "source/hw").mkdir(parents=True)
    write_cells(root / "source/hw/hw.ipynb", cells)
    (root / "nbgrader_config.py").write_text(
        "c.CourseDirectory.course_id = 'c'\nc.Execute.timeout = 900"
    )
    run("nbgrader", "generate_assignment", "hw", cwd=root)

    def grade(check: bool) -> None:
        run("nbgrader", "autograde", "hw", cwd=root, check=check)
        run("nbgrader", "generate_feedback", "hw", cwd=root, check=check)

    fixed = _seconds(lambda: grade(check=False))
    for n in range(students):
        _submit(root / "release/hw/hw.ipynb", root / f"submitted/s{n}/hw/hw.ipynb", workload, n)
    seconds = _seconds(lambda: grade(check=True))
    run("nbgrader", "export", cwd=root)
    with (root / "grades.csv").open() as file:
        scores = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    return Timed(seconds, scores, fixed)


def otter(root: Path, workload: Workload, students: int, expected: dict[str, float]) -> Timed:
    def raw(text: str) -> FileCell:
        return FileCell("raw", text)

    cells = [raw("# ASSIGNMENT CONFIG\ngenerate: true\nrun_tests: false\nexport_cell: false")]
    for part in workload.cells:
        if isinstance(part, Task):
            cells += [
                raw(f"# BEGIN QUESTION\nname: {part.name}\npoints: {len(part.tests)}"),
                raw("# BEGIN SOLUTION"),
                FileCell("code", part.marked().replace("###", "#"), part.name),
                raw("# END SOLUTION"),
                raw("# BEGIN TESTS"),
                *(FileCell("code", test) for test in _assertions(part, expected)),
                raw("# END TESTS"),
                raw("# END QUESTION"),
            ]
        else:
            cells.append(FileCell("code", part))
    root.mkdir()
    write_cells(root / "hw.ipynb", cells)
    run("otter", "assign", "hw.ipynb", "dist", cwd=root)
    [autograder] = root.glob("dist/autograder/*.zip")
    for n in range(students):
        _submit(root / "dist/student/hw.ipynb", root / f"s{n}/hw.ipynb", workload, n)
    seconds = _on_all_cores(
        lambda n: run("otter", "run", "-a", autograder, "hw.ipynb", cwd=root / f"s{n}"), students
    )
    results = {
        f"s{n}": json.loads((root / f"s{n}/results.json").read_text()) for n in range(students)
    }
    return Timed(
        seconds, {k: sum(t.get("score", 0) for t in r["tests"]) for k, r in results.items()}
    )


def nbclient(root: Path, workload: Workload, students: int, expected: dict[str, float]) -> Timed:
    """No scoring. One process for each core drives its share of the notebooks."""
    root.mkdir()
    for n in range(students):
        (theirs := root / f"s{n}").mkdir()
        write_cells(theirs / "hw.ipynb", [FileCell("code", each) for each in workload.notebook(n)])
        workload.write_modules(theirs, n)
        workload.write_data(theirs)
    shares = [[f"s{n}" for n in range(core, students, cores())] for core in range(cores())]
    # With a kernel on each core, their thread pools would only fight.
    script = "import os; os.environ['OMP_NUM_THREADS'] = '1'" * workload.has_threads + _NBCLIENT
    seconds = _on_all_cores(lambda c: run("python", "-c", script, *shares[c], cwd=root), cores())
    return Timed(seconds, {}, _seconds(lambda: run("python", "-c", _NBCLIENT, cwd=root)))


def _assertions(task: Task, expected: dict[str, float]) -> list[str]:
    return [f"assert abs({code} - {expected[code]!r}) <= {margin}" for code, margin in task.tests]


def _submit(stub: Path, path: Path, workload: Workload, student: int) -> None:
    notebook = json.loads(stub.read_text())
    tasks, typed, cells = iter(workload.tasks), workload.typed(student), []
    for cell in notebook["cells"]:
        metadata, part = cell["metadata"], "".join(cell["source"])
        is_otters = "otter_answer_cell" in metadata.get("tags", ())
        if metadata.get("nbgrader", {}).get("solution") or is_otters:
            part = next(tasks)
            cell["source"] = typed[part.name]
        cells += [cell, *map(new_code_cell, workload.added(student, part))]
    notebook["cells"] = cells
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(notebook))


def _on_all_cores(work: Callable[[int], object], items: int) -> float:
    with ThreadPoolExecutor(cores()) as pool:
        return _seconds(lambda: list(pool.map(work, range(items))))


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
