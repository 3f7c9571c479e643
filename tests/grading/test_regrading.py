"""Each distinct program runs once, and no shortcut changes a score."""

import os
import re
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from grader.course import Course
from grader.grading.batch import AssignmentGrader
from grader.grading.build import prepare
from grader.grading.cache import Cache
from grader.grading.runs import Runs
from grader.kernel.program import KernelSettings, Observations, Program
from grader.limits import Limits
from grader.runner.local import LocalExecutor
from tests.support import RIGHT, TINY, Sample, answered

BROKEN = "def double(x):\n    return x.twice('a')"
BROKEN_RETYPED = '# mine\n\ndef double( x ):\n\n    return (x\n        .twice( "a" ))  # hm'


def ran(done):
    return int(re.search(r"(\d+) notebooks? had to run", done.stdout)[1])


@pytest.fixture
def sample(tmp_path):
    sample = Sample.make(tmp_path, files={"helper.py": "N = 1", "data.csv": "1"}).build()
    sample.submit("ann", RIGHT)
    sample.submit("bo", RIGHT | {"TOTAL =": "TOTAL = 7.01"})
    sample.submit("cy", RIGHT | {"def double": BROKEN})
    sample.submit("di", RIGHT | {"def double": BROKEN_RETYPED})
    return sample


def test_retyped_code_runs_once_and_keeps_its_own_lines(sample):
    assert ran(sample.grade()) == 3
    traces = {who: r.questions[0].checks[0].detail for who, r in sample.results().items()}
    assert traces["cy"].trace[0].place == "cell 3, line 2, in double"
    assert traces["di"].trace[0].place == "cell 3, line 5, in double"
    assert traces["di"].trace[0].code == "return (x"


def test_a_tidy_notebook_runs_once_right_or_wrong(sample):
    wrong = "def double(x):\n    return 3 * x\nunused = double(xs)\nprint(unused.mean())"
    sample.submit("ed", {"def double": wrong, "TOTAL =": "TOTAL = double(xs).sum()"})
    sample.submit("flo", {"TOTAL =": "TOTAL = double(xs).sum() / 2"})
    assert ran(sample.grade()) == 5


def test_a_given_line_that_was_withdrawn_after_release_costs_nothing(tmp_path):
    sample = Sample.make(tmp_path, TINY.replace("4.0])", "4.0])\nxs = xs * 9")).build()
    sample.submit("ann", RIGHT | {"TOTAL =": "TOTAL = xs.sum()"})
    sample.write(TINY)
    sample.grade()
    assert sample.export()["ann"]["score"] == 10


def test_what_runs_again(sample, tmp_path):
    sample.grade()
    assert ran(sample.grade(fresh=True)) == 0

    sample.write(
        TINY.replace("@q.check\ndef value", "@q.check(rtol=0.01)\ndef value").replace("=4", "=5")
    )
    assert "grader grade hw\n" in sample.run("status").stdout
    regrade = sample.run("grade", "hw")
    assert ran(regrade) == 0
    assert "bo, total: 0 to 6 (+6)" in regrade.stdout
    assert "ann, double: 4 to 5 (+1)" in regrade.stdout

    late = sample.submit("ed", RIGHT | {"TOTAL =": "TOTAL = 8"})
    assert ran(sample.run("grade", "hw", late)) == 1

    for file in ("helper.py", "data.csv"):
        (sample.solution / file).write_text("2")
        assert ran(sample.grade()) == 4

    assert ran(sample.grade(env=os.environ | {"KERAS_BACKEND": "torch"})) == 4

    (tmp_path / "site/extra-2.0.dist-info").mkdir(parents=True)
    assert ran(sample.grade(env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})) == 4


def graded(sample):
    """Who a grade does not pass over."""
    log = sample.run("--verbose", "grade", "hw", sample.submissions, fresh=True).stderr
    return sorted(re.findall(r"Graded (\w+): ", log))


def test_only_what_changed_is_graded_again(sample):
    sample.submit("ed", {}, {"notes.csv": ""})
    sample.submit("flo", RIGHT | {"TOTAL =": "import os\nos._exit(1)"})
    assert len(graded(sample)) == 6
    assert graded(sample) == ["flo"]  # the machine may have caused that
    sample.submit("bo", RIGHT)
    sample.submit("ed", {}, {".ipynb_checkpoints/hw-checkpoint.ipynb": ""})
    assert graded(sample) == ["bo", "ed", "flo"]
    sample.write(TINY.replace("=4", "=5"))
    assert len(graded(sample)) == 6


def test_deleting_the_cache_has_everything_run_again(sample):
    sample.grade()
    shutil.rmtree(sample.root / ".grader")
    assert ran(sample.grade()) == 3


def test_a_regrade_sees_any_file_that_a_judge_reads(tmp_path):
    judge = """
@value.judge
def near(got, expected):
    return abs(got - expected) <= float(open("../../slack.txt").read())"""
    sample = Sample.make(tmp_path, TINY + judge)
    (tmp_path / "slack.txt").write_text("0")
    sample.build().submit("ann", RIGHT | {"TOTAL =": "TOTAL = 8"})
    sample.submit("bo", RIGHT)
    assert graded(sample) == ["ann", "bo"]
    assert graded(sample) == []
    (tmp_path / "slack.txt").write_text("1")
    assert graded(sample) == ["ann"]
    assert sample.results()["ann"].score == 10
    # A copy of the course has its own files.
    copy = Sample(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-copy")))
    (copy.root / "slack.txt").write_text("0")
    assert "ann, total: 6 to 0" in copy.grade().stdout


def test_a_fault_in_any_of_a_students_runs_is_noted():
    """As in converting a picture, or in trying a second notebook, where no verdict shows it."""
    runs = Runs(
        SimpleNamespace(run=lambda program: Observations(fault="No kernel."), confined=True),
        Cache(None),
    )
    with runs.noting_unrepeatable() as noted:
        runs.run(Program((), KernelSettings(Limits())))
    assert noted == [Observations(fault="No kernel.")]


def test_an_endless_loop_is_waited_for_once(tmp_path):
    sample = Sample.make(tmp_path, settings="[limits]\nseconds = 0.5").build()
    sample.submit("ann", RIGHT | {"TOTAL =": "TOTAL = 0\nwhile TOTAL < 7:\n    TOTAL *= 2"})
    assert ran(sample.grade()) > 0
    assert graded(sample) == []
    sample.write(TINY.replace("=4", "=5"))
    assert ran(sample.grade()) == 0
    assert [q["verdict"] for q in sample.export()["ann"]["questions"]] == ["correct", "over_limit"]


def test_a_late_file_does_not_leave_the_others_on_old_checks(sample):
    sample.grade()
    sample.write(TINY.replace("points=6", "points=8"))
    sample.run("grade", "hw", sample.submit("ed", RIGHT))
    assert {who: s["score"] for who, s in sample.export().items() if s["score"] > 4} == {
        "ann": 12,
        "cy": 8,
        "di": 8,
        "ed": 12,
    }


def test_an_old_download_does_not_displace_a_correction(sample, tmp_path):
    sample.grade()
    emailed = Sample(tmp_path / "email").submit("bo", answered(sample.stub(), RIGHT))
    assert "bo, total: 0 to 6" in sample.run("grade", "hw", emailed).stdout
    opened = sample.submissions / ".ipynb_checkpoints"  # as Jupyter leaves it
    opened.mkdir()
    (opened / "bo-checkpoint.ipynb").write_bytes((sample.submissions / "bo.ipynb").read_bytes())
    assert "counts, unless you add --replace:\n  bo\n" in sample.grade().stdout
    assert list(sample.export()) == ["ann", "bo", "cy", "di"]
    assert sample.export()["bo"]["score"] == 10
    assert "bo, total: 6 to 0" in sample.grade("--replace").stdout
    assert "--replace goes with" in sample.run("grade", "hw", "--replace", status=2).stderr


def test_a_damaged_cache_only_costs_time(sample):
    (sample.root / ".grader/runs.db").write_bytes(b"nonsense" * 999)
    sample.grade()
    assert sample.export()["ann"]["score"] == 10


def test_changes_after_release_blame_nobody(sample):
    added = '# ---\nMEAN = xs.mean()  # SOLUTION\n# ---\nq = grader.question("mean")\n'
    added += "@q.check\ndef value():\n    return MEAN\n"
    fixed = TINY.replace("[1.0, 2.0, 4.0]", "[1.0, 3.0, 3.0]")
    sample.write(fixed + "@q.check(hidden=True)\ndef again():\n    return -TOTAL\n" + added)
    sample.grade()
    ann = sample.export()["ann"]
    assert [q["verdict"] for q in ann["questions"]] == ["correct", "correct", "needs_marking"]
    assert "added after you got your copy" in sample.report("ann")


def test_cold_kernels_without_a_cache_give_the_same_results(sample):
    sample.submit("ed", RIGHT | {"TOTAL =": "import random\nTOTAL = random.random(), hash('a')"})
    sample.submit("flo", {})
    sample.grade()
    course = Course.find(sample.root)
    with closing(LocalExecutor(confined=True, fork=False)) as executor:
        runs = Runs(executor, cache=None)
        grader = AssignmentGrader(prepare(course, "hw", runs), course.settings.limits, runs)
        cold = {
            path.stem: grader.grade({path.name: path.read_bytes()})
            for path in sample.submissions.iterdir()
        }
    assert cold == sample.results()


def test_a_late_resubmission_is_reported_by_its_final_score(tmp_path):
    late = '[late]\npercent_per_day = 25\n[assignments.hw]\ndue = "2027-03-01 12:00"'
    sample = Sample.make(tmp_path, settings=f'timezone = "UTC"\n{late}').build()

    def hand_in(answers, day):
        path = sample.submit("ann", answers, {"notes.txt": ""})
        (path.parents[1] / "timestamp.txt").write_text(f"2027-03-0{day} 11:00:00 UTC")
        path.parent.rename(path.parents[1] / "hw")
        (path.parents[1] / "timestamp.txt").rename(path.parents[1] / "hw/timestamp.txt")
        printed = sample.grade().stdout
        shutil.rmtree(sample.submissions)
        return printed

    hand_in({"TOTAL =": "TOTAL = 7"}, 1)
    assert (
        "  ann: 6 to 2.5 (-3.5) in all\n"
        "  ann, double: 0 to 4 (+4)\n"
        "  ann, late penalty: 0 to -7.5 (-7.5)\n"
    ) in hand_in(RIGHT, 4)

    sample.run("override", "hw", "ann", "total", "--score", "6", "--why", "Seen")
    sample.write(TINY.replace("TOTAL = xs.sum()", "TOTAL = xs.max()"))
    assert "Scores that moved" not in sample.run("grade", "hw").stdout
