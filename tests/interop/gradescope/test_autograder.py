"""Runs the zip's scripts on submissions."""

import json
import os
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests import support

pytestmark = pytest.mark.xdist_group("gradescope")

RIGHT = support.RIGHT | {"def quadruple": "def quadruple(x):\n    return double(double(x))"}


def marks(results):
    return {
        test["name"]: (test.get("score"), test.get("max_score"), test["visibility"])
        for test in results["tests"]
    }


@contextmanager
def container(site, **settings):
    """As if the zip had been exported with these."""
    path = site.root / "source" / "mlgrader.json"
    original = path.read_text()
    manifest = json.loads(original)
    path.write_text(json.dumps(manifest | {"container": manifest["container"] | settings}))
    try:
        yield
    finally:
        path.write_text(original)


def seen_at_once(results):
    return [results["output"], *(t for t in results["tests"] if t["visibility"] == "visible")]


def test_a_hidden_failure_shows_nowhere_until_grades_are_published(site):
    def with_hidden(line):
        """Only the hidden check reaches that line. A missing module would get a note of its own."""
        double = f"def double(x):\n    if len(x) < 3: {line}\n    return x + x"
        failing = "def quadruple(x):\n    return absent.f(x)\n    import absent"
        return site.grade(RIGHT | {"def double": double, "def quadruple": failing})

    right = with_hidden("import math")
    assert marks(right) == {
        "Double": (2, 2, "visible"),
        "Double: hidden checks": (2, 2, "after_published"),
        "Quadruple": (0, 2, "visible"),
        "Total": (6, 6, "visible"),
        "Why: marked by hand": (None, None, "visible"),
    }
    wrong = with_hidden("import absent; absent.f(x)")
    assert seen_at_once(wrong) == seen_at_once(right)
    assert wrong["score"] == 8
    assert "ModuleNotFoundError" in wrong["tests"][1]["output"]
    assert "31337" not in json.dumps(wrong)


def test_follow_through_waits_too_and_an_essay_in_a_file_holds_nothing_up(site):
    site.upload(RIGHT | {"def double": "def double(x):\n    return 2 * xs"})
    (site.root / "submission" / "why.pdf").write_bytes(b"%PDF-1.7")
    results = site.finish(site.start())
    assert not results["extra_data"]["needs_staff"]
    assert marks(results)["Quadruple"] == (0, 2, "visible")
    assert marks(results)["Quadruple: follow-through"] == (2, 0, "after_published")
    assert results["score"] == 10
    assert "Expected:" in results["tests"][3]["output"]
    assert "62674" not in json.dumps(results)


@pytest.mark.parametrize("landlock", [True, False])
def test_code_reaches_nothing_of_the_graders(site, landlock):
    course = site.root / "source" / "course"
    private = [
        site.root / "submission_metadata.json",
        site.root / "results" / "results.json",
        course / "solutions" / "hw" / "hw.ipynb",
        course / "solutions" / "hw" / "hidden" / "labels.txt",
        course / ".grader" / "runs.db",
    ]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        probe = f"""
        import os, socket, subprocess
        def works(action, *arguments, **options):
            try:
                action(*arguments, **options)
            except (OSError, MemoryError):
                return False
            return True
        reached = [p for p in {list(map(str, private))} for m in "ra" if works(open, p, m)]
        reached += ["package"] * works(open, grader.__file__, "a")
        reached += ["network"] * works(socket.create_connection, {listener.getsockname()})
        reached += ["session"] * works(subprocess.run, "true", start_new_session=True)
        reached += ["memory"] * works(bytes, 800 << 20)
        assert works(open, "mine", "w") and "autograder-python" in grader.__file__
        assert open("/proc/self/oom_score_adj").read() == "1000\\n"
        TOTAL = reached or 7
        """
        results = site.grade(RIGHT | {"TOTAL =": probe}, landlock)
    assert all(path.exists() for path in private)
    if landlock or os.geteuid() == 0:
        assert ("in the sandbox" if landlock else "as another user, without the") in site.log
        assert "Runs: 2 of the submission, 0 of the reference." in site.log
        assert results["score"] == 12, results
    else:
        assert "Only root" in site.log
        assert results["extra_data"]["needs_staff"]


def test_an_unreadable_upload_is_explained(site):
    results = site.grade(b"%PDF-1.7 \x00\xff")
    assert "my work.ipynb" in results["output"]
    assert "Held: `my work.ipynb`" in site.log
    assert results["score"] == 0
    assert results["extra_data"]["needs_staff"]


def test_an_open_network_stops_grading_unless_it_was_allowed(site):
    results = site.grade(RIGHT, landlock=False, seccomp=False)
    assert "export again with --allow-open-network" in site.log
    assert "Runs:" not in site.log
    assert "score" not in results
    assert results["extra_data"]["needs_staff"]

    with container(site, allows_open_network=True):
        results = site.grade(RIGHT, landlock=False, seccomp=False)
    assert "with the network open" in site.log
    assert results.get("score") == (12 if os.geteuid() == 0 else None)


def test_endless_loops_end_in_time_and_cost_only_their_own_points(site):
    with container(site, minutes=12 / 60):  # too short for even one loop to reach its CPU limit
        results = site.grade(RIGHT | {"TOTAL =": "while True: pass\nTOTAL = 7"})
    assert results["score"] == 6
    assert "its share of Gradescope's time" in results["output"]


def test_a_killed_grader_leaves_a_result_that_is_no_score(site):
    site.upload(RIGHT)
    script = site.start()
    grader = None
    while grader is None:
        time.sleep(0.02)
        assert script.poll() is None
        children = psutil.Process(script.pid).children()
        grader = next((child for child in children if "python" in name_of(child)), None)
    grader.kill()
    results = site.finish(script)
    assert "status 137" in site.log
    assert "could not finish" in results["output"]
    assert marks(results) == {"Needs staff": (None, None, "hidden")}
    assert "score" not in results


def name_of(process):
    try:
        return Path(process.exe()).name
    except psutil.Error:
        return ""
