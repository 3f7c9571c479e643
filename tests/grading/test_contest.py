"""Metrics, a bonus, `async` answers and printed text, through the commands."""

import csv
import json
import re
import subprocess
import sys

import pytest

from grader.assignment.notebook_file import write_cells
from tests.course.bundled import run_live, verdicts
from tests.reports.samples import reading
from tests.support import Sample, answered

pytestmark = pytest.mark.xdist_group("contest")

CONTEST = """
import asyncio
import grader
import numpy as np
# ---
CUT = 0  # SOLUTION
# ---
q = grader.question("cut", points=1)

@q.check
def value():
    return CUT
# ---
def classify(x):
    return x > CUT  # SOLUTION
# ---
q = grader.question("contest", points=4, builds_on=["cut"])

@q.check(tiers={4: 0.5, 1: 1}, title="Errors")
def errors():
    return np.sum(classify(np.arange(-4.5, 5)) != (np.arange(10) > 4))

@q.check(hidden=True, tiers={0.7: 0.5, 0.85: 1}, title="Held-out accuracy")
def held_out():
    return classify(np.loadtxt("hidden/inputs/x.csv"))

@held_out.judge
def accuracy(got, expected):
    import numpy as np
    return np.mean(got == np.loadtxt("hidden/labels.csv")), "For staff"
# ---
%%mistake The cut is too high.
def classify(x):
    return x > 3
# ---
async def squares(xs):
    ### BEGIN SOLUTION
    print("asking for", len(xs))
    return [await asyncio.sleep(0, x * x) for x in xs]
    ### END SOLUTION
# ---
q = grader.question("squares", points=3, bonus=True)

@q.check
async def awaited():
    return await squares([1, 2, 3])

@q.check(cases=2)
def returned(rng):
    return squares(rng.normal(size=3))

@q.check
def says_how_many():
    return grader.watch(squares, [1, 2, 3]).printed
"""
HIDDEN = {
    "hidden/inputs/x.csv": "\n".join(str(n - 4.5) for n in range(10)),
    "hidden/labels.csv": "1\n" + "0\n" * 4 + "1\n" * 5,
}
# Waiting on the semaphore ties it to the notebook's loop.
SQUARES = """
turn = asyncio.Semaphore(1)
async def square(x):
    async with turn:
        return await asyncio.sleep(0.001, x**2)
async def squares(xs):
    print(f"asking for {len(xs)}")
    return await asyncio.gather(*map(square, xs))
await squares([1, 2])
"""


def answers(cut=0, body="x > CUT"):
    return {"CUT =": f"CUT = {cut}", "def classify": f"def classify(x):\n    return {body}"}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    sample = Sample.make(tmp_path_factory.mktemp("contest"), CONTEST, files=HIDDEN)
    assert "5 points and 3 bonus points; 1 mistake caught" in sample.run("build").stdout
    sample.submit("ann", answers() | {"def squares": SQUARES})
    sample.submit("bob", answers(body="x > 2"))
    sample.submit("cyd", answers(cut=4))
    sample.submit("dee", answers(body="x > 3") | {"def squares": "async def squares(xs): 1 / 0"})
    assert "Scores out of 5" in sample.grade().stdout
    return sample


def test_scores_and_metrics_are_exported(sample):
    rows = csv.DictReader(sample.run("export", "hw", "--to", "csv").stdout.splitlines())
    columns = ("score", "max_score", "contest/errors", "contest/held_out")
    assert {row["id"]: [row[column] for column in columns] for row in rows} == {
        "ann": ["8", "5", "0", "0.9"],
        "bob": ["3", "5", "2", "0.7"],
        "cyd": ["4", "5", "", ""],  # the run that earned these marks held the reference's code
        "dee": ["2", "5", "3", "0.6"],
    }
    ann = sample.export()["ann"]
    assert ann["metrics"] == {"contest/errors": 0, "contest/held_out": 0.9}
    assert [question["bonus"] for question in ann["questions"]] == [False, False, True]
    assert json.loads(sample.run("export", "--to", "json").stdout)["students"][0]["percent"] == 160


def test_the_reports(sample):
    ann, bob, dee, staff = (reading(sample.report(who)) for who in ("ann", "bob", "dee", "index"))
    assert "8 out of 5 You earned 3 bonus points" in ann
    assert "Held-out accuracy: 0.7" in bob
    assert "It takes 0.85 or more to earn all of this check's points." in bob
    assert "For staff" not in bob
    assert "3 points lost" not in bob
    assert "Squares bonus Not attempted 0 / 3" in bob
    assert "The cut is too high." in dee
    assert "ZeroDivisionError" in dee
    assert "Errors contest/errors 1 or less 3 0 2 3" in staff


def test_students_find_their_own_rows_on_the_leaderboard(sample):
    assert "own report" in sample.run("export", "hw", "--to", "leaderboard").stdout
    page = (sample.root / "hw-leaderboard.html").read_text()
    ann, bob, dee = (
        re.search(r"your alias on it is (\S+)\.", reading(sample.report(who)))[1]
        for who in ("ann", "bob", "dee")
    )
    assert f"Result 1 {ann} 0 2 {bob} 2 3 {dee} 3" in reading(page)
    assert f"Result 1 {ann} 0.9 2 {bob} 0.7 3 {dee} 0.6" in reading(page)
    assert not re.search(r"\b(ann|bob|cyd|dee)\b", page)
    assert ann not in sample.report("bob")


def test_live(sample):
    stub = answered(sample.stub(), answers(body="x > 1") | {"def squares": SQUARES})
    _, contest, squares = verdicts(run_live(stub))
    assert contest == "✓ Contest: 1 of 1 public check passed. Grading runs more.\n  ✓ Errors: 1"
    assert squares == "✓ Squares (bonus): 3 of 3 public checks passed."


def test_a_self_check_passes_with_the_bonus_left_blank(sample, tmp_path):
    write_cells(path := tmp_path / "hw.ipynb", answered(sample.stub(), answers()))
    assert "○ Squares (bonus): not attempted" in sample.run("check", path).stdout
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", path], cwd=tmp_path, capture_output=True, text=True
    )
    assert "2 passed, 3 skipped" in done.stdout
