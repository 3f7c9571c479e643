"""Sets up a workload as an mlgrader course, and measures its commands."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from benchmarks.workloads import Task, Workload
from grader.assignment.notebook_file import FileCell, read_cells, write_cells

GRADER = str(Path(sys.executable).with_name("grader"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float  # of the command and everything that it started
    own_cpu: float  # of its own process
    peak_mb: float  # likewise
    output: str


def measure(*command: object, cwd: Path, status: int = 0) -> Cost:
    before, started = os.times(), time.perf_counter()
    log = cwd / "output.txt"
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=file, stderr=file)
    peak = own_cpu = 0.0
    with suppress(psutil.Error):
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            peak, own_cpu = max(peak, watched.memory_info().rss), sum(watched.cpu_times()[:2])
            time.sleep(0.002 if time.perf_counter() - started < 1 else 0.02)
    assert process.wait() == status, log.read_text()
    seconds, after = time.perf_counter() - started, os.times()
    return Cost(seconds, sum(after[2:4]) - sum(before[2:4]), own_cpu, peak / 2**20, log.read_text())


class Ours:
    def __init__(
        self,
        root: Path,
        workload: Workload,
        points: int = 1,
        name: str = "hw",
        judged: bool = False,
    ) -> None:
        self.root, self.workload, self.name = root, workload, name
        self.solution = root / "solutions" / name
        self.solution.mkdir(parents=True, exist_ok=True)
        cells = [FileCell("code", "import grader")]
        for cell in workload.cells:
            if isinstance(cell, Task):
                cells += [FileCell("code", cell.marked(), cell.name)] * (not cell.module)
                cells.append(_question(cell, points, judged))
                known = (f"%%mistake Look again.\n{cell.typed(each)}" for each in cell.known)
                cells += (FileCell("code", source) for source in known)
            else:
                cells.append(FileCell("code", cell))
        write_cells(self.solution / "hw.ipynb", cells)
        workload.write_modules(self.solution)
        workload.write_data(self.solution)

    def run(self, *arguments: object, status: int = 0) -> Cost:
        return measure(GRADER, *arguments, cwd=self.root, status=status)

    def submit(self, students: range, folder: str = "submissions") -> Path:
        stub = read_cells((self.root / "exercises" / self.name / "hw.ipynb").read_bytes())
        (self.root / folder).mkdir(exist_ok=True)
        for n in students:
            typed, cells = self.workload.typed(n), []
            tasks = {task.name: task for task in self.workload.tasks}
            for cell in stub:
                cells.append(replace(cell, source=typed.get(cell.id or "", cell.source)))
                added = self.workload.added(n, tasks.get(cell.id or "", cell.source))
                cells += (FileCell("code", source) for source in added)
            (theirs := self.root / folder / f"s{n}").mkdir(exist_ok=True)
            write_cells(theirs / "hw.ipynb", cells)
            self.workload.write_modules(theirs, n)
        return self.root / folder

    def grade(self, students: int, *options: str) -> Cost:
        """The whole command, on a built assignment with no submission cached."""
        self.run("build", self.name)
        return self.run("grade", self.name, self.submit(range(students)), *options)

    def scores(self) -> dict[str, float]:
        self.run("export", self.name, "--to", "json", "--output", "scores.json")
        students = json.loads((self.root / "scores.json").read_text())["students"]
        return {student["id"]: student["score"] for student in students}


def _question(task: Task, points: int, judged: bool) -> FileCell:
    answer = f', answer="{task.module}::{task.name}"' * bool(task.module)
    lines = [f'q = grader.question("{task.name}", points={points * len(task.tests)}{answer})']
    for n, (expression, tolerance) in enumerate(task.tests):
        hidden = 0 < n == len(task.tests) - 1
        rule = "" if judged else f", rtol=0, atol={tolerance}"
        lines += [f"@q.check(hidden={hidden}{rule})", f"def test_{n}():"]
        lines.append(f"    return {expression}")
        if judged:
            lines += [f"@test_{n}.judge", f"def near_{n}(got, expected):"]
            lines.append(f"    return abs(got - expected) <= {tolerance}")
    return FileCell("code", "\n".join(lines))
