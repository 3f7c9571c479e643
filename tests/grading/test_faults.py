"""A fault that one student's work brings out touches nobody else, and leaves a trace."""

import subprocess
import sys

import pytest

from tests.support import RIGHT, Sample

# Runs the command with one of our functions failing on whatever mentions "poison".
FAULTY = """
import pkgutil, sys
from collections.abc import Mapping
from grader.cli import main

owner, _, name = sys.argv.pop(1).rpartition(".")
owner = pkgutil.resolve_name(owner)
real = getattr(owner, name)

def faulty(*args, **named):
    seen = [dict(a) if isinstance(a, Mapping) else a for a in (*args, *named.values())]
    if "poison" in repr(seen):
        raise KeyError("planted")
    return real(*args, **named)

setattr(owner, name, faulty)
main()
"""
# Runs it on a temporary disk that seems to have 40 MB.
SMALL_DISK = """
import os, shutil, tempfile, types
from contextlib import suppress
from grader.cli import main

def disk_usage(path):
    used = 0
    for folder, _, names in os.walk(tempfile.gettempdir()):
        with suppress(OSError):
            used += sum(os.lstat(f"{folder}/{name}").st_size for name in names)
    return types.SimpleNamespace(free=40 * 2**20 - used)

shutil.disk_usage = disk_usage
main()
"""


@pytest.fixture
def sample(tmp_path):
    sample = Sample.make(tmp_path / "course").build()
    for name in ("ann", "cy"):
        sample.submit(name, RIGHT)
    sample.submit("bo", RIGHT | {"TOTAL =": "TOTAL = 7  # poison"})
    return sample


def grade(sample, script, *args):
    command = [sys.executable, "-c", script, *args, "grade", "hw", sample.submissions]
    return subprocess.run(command, cwd=sample.root, capture_output=True, text=True, check=False)


def log(sample):
    return (sample.root / ".grader" / "faults.log").read_text()


@pytest.mark.parametrize(
    "function",
    [
        "grader.submissions.finder:Finder.find",
        "grader.grading.batch.grade_notebook",
        "grader.gradebook.attempts.likeness",
    ],
)
def test_a_fault_in_grading_holds_one_student(sample, function):
    done = grade(sample, FAULTY, function)
    assert done.returncode == 0
    assert "The work of bo could not be graded. This is a fault in mlgrader." in done.stderr
    assert "faults.log" in done.stderr
    assert "Traceback" not in done.stderr
    assert "  bo: The grader failed, with KeyError." in done.stdout
    assert "KeyError: 'planted'" in log(sample)
    assert [bool(s["held"]) for s in sample.export().values()] == [False, True, False]
    sample.run("grade", "hw")
    assert {student["score"] for student in sample.export().values()} == {10}


def test_a_fault_in_one_report_leaves_its_scores(sample):
    done = grade(sample, FAULTY, "grader.reports.student.render")
    assert "The report of bo has only the scores." in done.stderr
    assert "kept the details out" in sample.report("bo")
    assert "6 / 6" in sample.report("bo")
    assert "Your answer" in sample.report("cy")


def test_any_other_fault_is_logged_and_verbose_shows_it(sample):
    sample.submit("poison", RIGHT)
    done = grade(sample, FAULTY, "grader.grading.batch.to_grade")
    assert done.returncode == 2
    assert "The command stopped with KeyError." in done.stderr
    assert "Traceback" in log(sample)
    assert "Traceback" in grade(sample, FAULTY, "grader.grading.batch.to_grade", "--verbose").stderr
    assert "Graded ann: 10 of 10." in sample.grade("--verbose").stderr


def test_filling_the_disk_holds_only_the_student_who_did(sample, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path_factory.mktemp("t")))
    filling = "import time\nopen('big', 'wb').write(bytes(30 * 2**20))\ntime.sleep(1)\nTOTAL = 7"
    sample.submit("bo", RIGHT | {"TOTAL =": filling})
    for n in range(6):
        sample.submit(f"s{n}", RIGHT | {"TOTAL =": f"TOTAL = 7 + 0 * {n}"})
    done = grade(sample, SMALL_DISK)
    assert "  bo: This notebook filled the temporary disk" in done.stdout
    students = sample.export()
    assert "the grader failed" in students.pop("bo")["held"]
    assert {(s["score"], s["held"]) for s in students.values()} == {(10, "")}

    (temporary / "other").write_bytes(bytes(30 * 2**20))
    done = grade(sample, SMALL_DISK)
    assert done.returncode == 2
    assert "The disk that holds the temporary folder is full" in done.stderr


def test_a_temporary_folder_too_deep_for_a_socket(sample, tmp_path, monkeypatch):
    (deep := tmp_path / ("deep" * 25)).mkdir()
    monkeypatch.setenv("TMPDIR", str(deep))
    assert "Set TMPDIR to a short one" in sample.grade(status=2).stderr
