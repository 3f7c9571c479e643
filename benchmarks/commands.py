"""Our own commands, on small and large inputs."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.homework import NOTHING, ORDINARY
from benchmarks.ours import Cost, Ours, measure
from benchmarks.workloads import Task, Workload

_IMPORT = """
import time, numpy
started = time.perf_counter()
import grader
grader.check, grader.question
print(time.perf_counter() - started)
"""
_LIVE = """
import json, time
for cell in json.load(open("submissions/s0/hw.ipynb"))["cells"]:
    source, started = "".join(cell["source"]), time.perf_counter()
    exec(source.replace("plt.show()", ""))
    if source.startswith("grader.check"):
        eval(source)._repr_html_()
        print((time.perf_counter() - started) / 2)
"""


def _ran(cost: Cost) -> str:
    ran = re.search(r"\d+ notebooks? had to run", cost.output)
    return f"{cost.seconds:.1f} s ({ran[0] if ran else ''})"


def regrade(root: Path) -> Iterator[str]:
    def endless(student: int) -> dict[str, str]:
        loop = f"n = {student}\nwhile n >= 0:\n    n += 1"
        return {"mse": loop} if student in (100, 200) else {}

    looping = replace(ORDINARY, answers=endless)
    yield f"300 ordinary notebooks: {_ran(Ours(root, ORDINARY).grade(300))}"
    ours = Ours(root, looping)
    yield f"  two of them again, with an endless loop: {_ran(ours.grade(300))}"
    yield f"  regrade, nothing changed: {_ran(ours.run('grade', 'hw', 'submissions'))}"
    ours = Ours(root, looping, judged=True)
    yield f"  regrade, with a new judge for each check: {_ran(ours.grade(300))}"
    yield f"  the same, nothing changed: {_ran(ours.run('grade', 'hw', 'submissions'))}"
    ours = Ours(root, looping, points=2)
    yield f"  regrade, points changed: {_ran(ours.run('grade', 'hw', 'submissions'))}"
    ours.submit(range(300, 301))
    yield f"  one late submission in the folder: {_ran(ours.run('grade', 'hw', 'submissions'))}"
    for command in ("status", "export hw --to csv", "export hw --to xlsx --output a.xlsx"):
        yield f"  grader {command}: {ours.run(*command.split()).seconds:.2f} s"
    override = ours.run("override", "hw", "s1", "mse", "--score", "1", "--why", "appeal")
    yield f"  grader override: {override.seconds:.2f} s"
    ours.run("grade", "hw", ours.submit(range(301, 1000), "more"))
    yield f"grader report, 1,000 students: {ours.run('report', 'hw').seconds:.1f} s"


def scale(root: Path) -> Iterator[str]:
    small, large = (Ours(root / str(size), NOTHING).grade(size) for size in (300, 3000))
    yield f"Our CPU time per submission that does nothing: {(large.cpu - small.cpu) / 2.7:.0f} ms"
    yield (
        f"3,000 against 300: {large.seconds:.1f} s against {small.seconds:.1f} s "
        f"({large.seconds / small.seconds:.1f} times); {large.peak_mb:.0f} MB against "
        f"{small.peak_mb:.0f} MB ({large.peak_mb / small.peak_mb:.2f} times)"
    )


def start_up(root: Path) -> Iterator[str]:
    ours = Ours(root, ORDINARY)
    yield f"grader build, ordinary: {ours.run('build').seconds:.1f} s"
    yield f"  again: {ours.run('build').seconds:.1f} s"
    ours.submit(range(2))
    yield f"grader check: {ours.run('check', 'submissions/s0/hw.ipynb').seconds:.1f} s"
    helps = (ours.run("--help").seconds for _ in range(9))
    yield f"grader --help: {1000 * median(helps):.0f} ms"
    imports = (float(measure(sys.executable, "-c", _IMPORT, cwd=root).output) for _ in range(9))
    yield f"import grader after NumPy, with `check` loaded: {1000 * median(imports):.0f} ms"
    checks = map(float, measure(sys.executable, "-c", _LIVE, cwd=root).output.split())
    yield f"a live grader.check, slowest of four: {1000 * max(checks):.0f} ms"


def questions(count: int, edited: int = -1) -> Workload:
    def task(n: int) -> Task:
        tests = ((f"f{n}(xs).sum() + {int(n == edited)}", 1e-6), (f"f{n}(2 * xs).max()", 1e-6))
        return Task(f"f{n}", f"return x ** 2 + {n}", tests, f"def f{n}(x):", known=("return x",))

    return Workload(("import numpy as np\nxs = np.arange(5.0)", *map(task, range(count))))


def build(root: Path) -> Iterator[str]:
    for count in (6, 20, 60):
        first = Ours(root / str(count), questions(count)).run("build").seconds
        edited = Ours(root / str(count), questions(count, edited=count // 2)).run("build").seconds
        yield f"Build of {count} questions: {first:.1f} s; with a check edited, {edited:.1f} s"


def large(root: Path) -> Iterator[str]:
    def one(*given: str, solution: str, test: str) -> Workload:
        task = Task("x", f"x = {solution}", ((test, 1e-6),))
        cells = ("import numpy as np", *given, task)
        return Workload(cells, answers=lambda n: {"x": f"n = {n}\nx = {solution} + n % 2"})

    cells = (f"v{n} = np.arange({n + 1}).sum()\nprint(v{n})" for n in range(200))
    ours = Ours(root / "cells", one(*cells, solution="v199", test="x"))
    yield f"30 notebooks of 200 cells: {ours.grade(30).seconds:.1f} s"

    data = "data = np.memmap('data.bin', dtype='u1', mode='r')"
    ours = Ours(root / "data", one(data, solution="int(data[-1000:].sum())", test="x"))
    (ours.solution / "data.bin").write_bytes(b"\1" * 100 * 2**20)
    yield f"300 students sharing a 100 MB file: {ours.grade(300).seconds:.1f} s"

    ours = Ours(root / "value", one(solution="np.linspace(0, 1, 10**6)", test="x"))
    cost = ours.grade(30)
    yield f"30 million-element answers, half wrong: {cost.seconds:.1f} s, {cost.peak_mb:.0f} MB"


def cluster(root: Path) -> Iterator[str]:
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as dask:
        few, many = (
            Ours(root / str(size), ORDINARY).grade(size, "--cluster", dask.scheduler_address)
            for size in (20, 220)
        )
    each = (many.own_cpu - few.own_cpu) / 200
    yield f"The coordinator's CPU time per ordinary submission: {1000 * each:.0f} ms"


def lms(root: Path) -> Iterator[str]:
    """Against the test suite's Moodle, which answers at once from this process."""
    from tests.interop.lms.web.moodle_site import MoodleSite
    from tests.interop.lms.web.stand_in import TOKEN, Pupil

    def timed(what: str, command: str) -> str:
        site.requests.clear()
        cost = ours.run(*command.split())
        return (
            f"{what}: {cost.seconds:.1f} s, {cost.own_cpu:.1f} s of our own CPU time, "
            f"{cost.peak_mb:.0f} MB, {len(site.requests):,} requests"
        )

    os.environ["GRADER_LMS_TOKEN"] = TOKEN
    ours = Ours(root, ORDINARY)
    ours.run("build")
    folder = ours.submit(range(1000))
    with closing(MoodleSite()) as site:
        site.pupils = [Pupil(5001 + n, f"s{n}", f"Student {n}") for n in range(1000)]
        for n, pupil in enumerate(site.pupils):
            site.hand_in(pupil, (folder / pupil.login / "hw.ipynb").read_bytes(), n % 100 - 90)
        (root / "course.toml").write_text(
            f'[late]\npercent_per_day = 10\n[lms]\nkind = "moodle"\nurl = "{site.url}"\ncourse = 42'
        )
        yield timed("grader pull, 1,000 ordinary notebooks", "pull hw")
        yield timed("  again", "pull hw")
        yield timed("grader push", "push hw --yes")
        yield f"  grades that arrived: {len(site.grades()):,}"
        yield timed("  again", "push hw --yes")
        site.settings["markingworkflow"] = 1
        yield timed("  again, under a marking workflow", "push hw --yes")
