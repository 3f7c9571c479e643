"""Writes small courses and runs the real commands on them.

A notebook is written as text: `# ---` starts a code cell, and `# --- markdown` a Markdown one.
Either may end in `id=NAME`.
"""

import atexit
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import dedent

from grader.assignment.notebook_file import FileCell, read_cells, write_cells
from tests import forked

ROOT = Path(__file__).parents[1]

TINY = """
import grader
import numpy as np
xs = np.array([1.0, 2.0, 4.0])
# ---
def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION
# ---
q = grader.question("double", points=4)

@q.check
def on_three():
    return double(xs)

@q.check(hidden=True, cases=3)
def on_random(rng):
    return double(rng.normal(size=5))
# ---
TOTAL = xs.sum()  # SOLUTION
# ---
q = grader.question("total", points=6)

@q.check
def value():
    return TOTAL
"""
RIGHT = {"def double": "def double(x):\n    return x + x", "TOTAL =": "TOTAL = 7"}
_built = {}


def cells(text):
    boundary = r"^# ---(?: (markdown|raw))?(?: id=(\S+))?\n"
    parts = re.split(boundary, dedent(text).strip("\n") + "\n", flags=re.M)
    triples = zip([None, *parts[1::3]], [None, *parts[2::3]], parts[::3], strict=True)
    return [
        FileCell(kind or "code", source.strip("\n"), cell_id)
        for kind, cell_id, source in triples
        if source.strip()
    ]


def answered(stub, answers):
    """The cells, with the one that contains each key replaced by its value."""
    result = list(stub)
    for marker, source in answers.items():
        [index] = [n for n, cell in enumerate(stub) if n and marker in cell.source]
        result[index] = replace(stub[index], source=dedent(source).strip("\n"))
    return result


def run_grader(*args, cwd, status=0, env=None, fresh=False, **options):
    """`fresh` starts a new Python, with its own imports and hash seed. So does any of `options`."""
    args, env = [*map(str, args)], os.environ if env is None else env
    if fresh or options or not forked.can_run(env):
        command = [sys.executable, "-m", "grader", *args]
        done = subprocess.run(
            command, cwd=cwd, env=env, capture_output=True, text=True, check=False, **options
        )
    else:
        done = forked.run(args, cwd, env)
    assert not re.search("Traceback|a fault in mlgrader", done.stderr), done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


@dataclass
class Sample:
    """A course in `root` with one assignment."""

    root: Path
    name: str = "hw"

    @classmethod
    def make(cls, root, text=TINY, settings="", files=None, name="hw"):
        sample = cls(root, name)
        sample.write(text)
        (root / "course.toml").write_text(dedent(settings))
        for path, content in (files or {}).items():
            (sample.solution / path).parent.mkdir(parents=True, exist_ok=True)
            (sample.solution / path).write_text(content)
        return sample

    @property
    def solution(self):
        return self.root / "solutions" / self.name

    @property
    def stub_path(self):
        return self.root / "exercises" / self.name / f"{self.name}.ipynb"

    @property
    def submissions(self):
        return self.root / "submissions"

    def write(self, text):
        self.solution.mkdir(parents=True, exist_ok=True)
        write_cells(self.solution / f"{self.name}.ipynb", cells(text))

    def run(self, *args, **options):
        return run_grader(*args, cwd=self.root, **options)

    def build(self):
        """A new course that an earlier test has built is copied from there."""
        is_new = {path.name for path in self.root.iterdir()} == {"solutions", "course.toml"}
        files = sorted(path for path in self.root.rglob("*") if is_new and path.is_file())
        key = (self.name, *((path.relative_to(self.root), path.read_bytes()) for path in files))
        if is_new and key in _built:
            shutil.copytree(_built[key], self.root, dirs_exist_ok=True)
            return self
        self.run("build", self.name)
        if is_new and not (self.root / ".grader/fetched").exists():
            atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(), ignore_errors=True)
            _built[key] = shutil.copytree(self.root, Path(folder, "course"))
        return self

    def stub(self):
        return read_cells(self.stub_path.read_bytes())

    def submit(self, student, answers, files=None):
        """`answers` is as for `answered`, or a list of cells. `files` go beside the notebook."""
        path = self.submissions / (f"{student}/work/hw.ipynb" if files else f"{student}.ipynb")
        path.parent.mkdir(parents=True, exist_ok=True)
        for name, text in (files or {}).items():
            (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
            (path.parent / name).write_text(text)
        write_cells(path, answered(self.stub(), answers) if isinstance(answers, dict) else answers)
        return path

    def grade(self, *args, **options):
        return self.run("grade", self.name, self.submissions, *args, **options)

    def export(self):
        students = json.loads(self.run("export", self.name, "--to", "json").stdout)["students"]
        return {student["id"]: student for student in students}

    def gradebook(self):
        from grader.course import Course
        from grader.gradebook import Gradebook

        return Gradebook.open(Course.find(self.root))

    def results(self):
        """The grader's own records, by student."""
        with self.gradebook() as book:
            ids = [s.student.id for s in book.standings(self.name) if not s.missing]
            return {student: book.result(self.name, student) for student in ids}

    def report(self, student):
        return (self.root / "reports" / self.name / f"{student}.html").read_text()
