"""Being stopped at any moment, run twice at once, or short of room loses nothing."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from tests.support import RIGHT, Sample

STUDENTS = 36


@pytest.fixture
def sample(tmp_path):
    sample = Sample.make(tmp_path / "course").build()
    for n in range(STUDENTS):
        slow = f"import subprocess\nsubprocess.Popen(['sleep', '30'])\nsum(range({10**6 + n}))"
        sample.submit(f"s{n:02}", RIGHT | {"TOTAL =": f"{slow}\nTOTAL = {7 + n % 2}"})
    return sample


@pytest.fixture
def temporary(tmp_path_factory):
    return tmp_path_factory.mktemp("t")


def start(sample, temporary, **options):
    command = [sys.executable, "-m", "grader", "grade", "hw", sample.submissions]
    environment = os.environ | {"TMPDIR": str(temporary)}
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=sample.root, env=environment, **streams, **options)


def strays(temporary):
    """Processes that still work in the temporary folder, once they have had time to end."""
    for _ in range(300):
        left = [p for p in psutil.process_iter(["cwd"]) if str(temporary) in (p.info["cwd"] or "")]
        if not left:
            break
        time.sleep(0.1)
    return left


def assert_complete(sample):
    scores = {who: student["score"] for who, student in sample.export().items()}
    assert scores == {f"s{n:02}": 4 if n % 2 else 10 for n in range(STUDENTS)}
    assert len(list(sample.root.glob("reports/hw/*"))) == STUDENTS + 1


def test_kills_at_random_moments(sample, temporary):
    rng = random.Random(0)
    for _ in range(12):
        (sample.solution / "changed.txt").write_text(str(rng.random() < 0.8))
        with start(sample, temporary) as process:
            time.sleep(rng.uniform(0.2, 2))
            process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
            process.communicate(timeout=120)
        if (gradebook := sample.root / "gradebook.db").exists():
            with closing(sqlite3.connect(gradebook)) as db:
                assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for report in sample.root.glob("reports/hw/[!.]*.html"):
            assert report.read_text().rstrip().endswith("</html>")
    assert strays(temporary) == []
    sample.grade()
    assert_complete(sample)


def test_ctrl_c_ends_a_long_run_quietly(tmp_path, temporary):
    sample = Sample.make(tmp_path, settings="[limits]\nseconds = 600").build()
    sample.submit("ann", {"TOTAL =": "import time\nopen('started', 'w')\ntime.sleep(200)"})
    with start(sample, temporary) as process:
        while process.poll() is None and not any(temporary.glob("*/*/work/started")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        error = process.communicate(timeout=100)[1]
    assert process.returncode == 130
    assert "Traceback" not in error
    assert strays(temporary) == []
    assert list(temporary.iterdir()) == []


def test_a_stopped_run_holds_the_rest_and_finishes_without_the_download(tmp_path, temporary):
    sample = Sample.make(tmp_path, settings="[limits]\nfile_mb = 1").build()
    sample.submit("bo", RIGHT)
    sample.submit("cy", {}, files={"mine.ipynb": " " * 2_000_000})
    sample.grade()
    sample.run("override", "hw", "bo", "double", "--score", "3", "--why", "style")
    slow = "import time\nopen('started', 'w')\ntime.sleep(2)\nTOTAL = 7"
    for student in ("ann", "bo"):
        sample.submit(student, RIGHT | {"TOTAL =": slow})
    with start(sample, temporary) as process:
        while process.poll() is None and not any(temporary.glob("*/*/work/started")):
            time.sleep(0.02)
        process.kill()
    shutil.rmtree(sample.submissions)

    assert "grader grade hw\n" in sample.run("status").stdout
    assert "not graded yet" in sample.export()["ann"]["held"]
    sample.run("report", "hw")
    assert "not been graded yet" in sample.report("ann")
    assert "Received, and not graded yet" in sample.report("index")

    sample.run("grade", "hw")
    students = sample.export()
    assert [(s["score"], s["held"]) for s in map(students.get, ("ann", "bo"))] == [
        (10, ""),
        (9, ""),
    ]
    assert "`file_mb`" in students["cy"]["held"]


def test_two_commands_at_once(sample, temporary):
    with start(sample, temporary) as first, start(sample, temporary) as second:
        assert [process.communicate()[1] for process in (first, second)] == ["", ""]
    assert_complete(sample)


def test_no_room_to_write(sample, temporary):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    with start(sample, temporary, preexec_fn=small_files) as process:
        error = process.communicate()[1]
    assert process.returncode == 2
    assert "disk" in error
    assert "Traceback" not in error
    sample.grade()
    assert_complete(sample)


def test_a_busy_machine_changes_no_score(tmp_path):
    sample = Sample.make(tmp_path, settings="[limits]\nseconds = 0.5").build()
    burn = "import time\nend = time.process_time() + 0.25\nwhile time.process_time() < end: pass"
    for n in range(8):
        sample.submit(f"s{n}", RIGHT | {"TOTAL =": f"{burn}\nTOTAL = 7 + 0 * {n}"})
    one_core = {min(os.sched_getaffinity(0))}
    sample.grade("--jobs", "8", preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert {student["score"] for student in sample.export().values()} == {10}
