"""A live tick after "Run all" never loses its public marks, unless there was no attempt."""

import json
import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from grader.assignment.notebook_file import FileCell
from tests.support import Sample

NOTEBOOKS = int(os.environ.get("LIVE_TICK_NOTEBOOKS", "60"))
DATA = "train = np.array([1.0, 2.0, 4.0, 9.0])\ntest = np.array([0.5, 8.0])"
SOLUTION = f"""
import grader
import matplotlib.pyplot as plt
import numpy as np

np.random.seed(0)
rng = np.random.default_rng(1)
# ---
{DATA}
# --- markdown
Write `is_high(x)`.
# ---
def is_high(x):
    return x > train.mean()  # SOLUTION
# ---
q = grader.question("high")
@q.check
def shown(): return is_high(test)
@q.check(hidden=True)
def unseen(): return is_high(train)
# --- markdown
Keep the high values.
# ---
kept = train[is_high(train)]  # SOLUTION
# ---
q = grader.question("kept")
@q.check
def shown(): return len(kept)
# --- markdown
Draw from both streams.
# ---
noise = np.random.rand(2) + rng.normal(size=2)  # SOLUTION
# ---
q = grader.question("noise")
@q.check
def shown(): return noise
# --- markdown
Plot the squares.
# ---
# squares
plt.plot(np.arange(4) ** 2)  # SOLUTION
# ---
q = grader.question("plot")
@q.check
def shown(): return grader.figures().lines[0]
# --- markdown
Keep only the low values instead.
# ---
# low
kept = train[~is_high(train)]  # SOLUTION
# ---
q = grader.question("low")
@q.check
def shown(): return len(kept)
"""
SQUARES = "plt.plot([0, 1, 4, 9])"
ANSWERS = {  # by a word of the stub, right and wrong
    "def is_high": [f"def is_high(x):\n    return x > {cut}" for cut in ("train.mean()", "0")],
    "# low": ["kept = train[~is_high(train)]", "kept = train"],
    "kept =": ["kept = train[is_high(train)]", "kept = train[:2]"],
    "noise =": ["noise = np.random.rand(2) + rng.normal(size=2)", "noise = np.random.rand(2)"],
    "# squares": [SQUARES, "plt.plot([0, 2, 4, 6])"],
}
MOVES = {
    "experiment": ["print(train.sum())", "train[0] = 3", "train.sort()", "_ = [*test]", "test"],
    "rebind": ["test = np.array([1.0, 20.0])", "kept = train[:1]", "sum = len = 0", "noise = 0"],
    "reload": [DATA, DATA.partition("\n")[0]],
    "rescale": [
        "test = test - train.mean()\ntrain = train - train.mean()",
        "train /= 2; test /= 2",
    ],
    "redefine": [*ANSWERS["def is_high"], "is_high = lambda v: v > 4"],
    "draw": ["np.random.rand(3)", "rng.normal()", "np.random.seed(0)"],
    "plot": [SQUARES, "plt.hist(train);", f"{SQUARES}\nplt.savefig('a.png')\nplt.close()"],
    "check": ["grader.check()", *(f"grader.check('{name}')" for name in ("kept", "plot", "noise"))],
}


def notebook(stub, rng):
    cells = []
    for cell in stub[1:]:
        key = next((key for key in ANSWERS if key in cell.source), None)
        if key and rng.random() < 0.9:
            marker = "# YOUR CODE HERE\n" * (rng.random() < 0.6)
            cell = replace(cell, source=marker + ANSWERS[key][rng.random() < 0.25])
        cells.append(cell)
    for _ in range(rng.randint(1, 6)):
        at, move = rng.randint(2, len(cells)), rng.choice([*MOVES, "paste"])
        earlier = [cell.source for cell in cells[:at] if cell.kind == "code"]
        source = rng.choice(earlier if move == "paste" else MOVES[move])
        if rng.random() < 0.25 and (above := cells[at - 1]).kind == "code":
            cells[at - 1] = replace(above, source=f"{above.source}\n{source}")
        else:
            cells.insert(at, FileCell("code", source, f"own-{len(cells)}"))
    return [stub[0], *cells]


def test_no_tick_is_lost(tmp_path):
    sample = Sample.make(tmp_path, SOLUTION).build()
    paths = [
        sample.submit(f"s{seed}", notebook(sample.stub(), random.Random(seed)))
        for seed in range(NOTEBOOKS)
    ]
    # Half of them run as on Colab, which tells the kernel no cell ids and saves none of ours.
    for path in paths[::2]:
        saved = json.loads(path.read_text())
        path.write_text(json.dumps(saved | {"cells": [c | {"id": None} for c in saved["cells"]]}))
    command = [sys.executable, Path(__file__).with_name("plain_ipython.py"), *paths]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    ticks = dict(json.loads(line) for line in lines if line.startswith('["s'))
    sample.grade()

    assert len(ticks) == NOTEBOOKS
    assert 2 * NOTEBOOKS < sum(map(len, ticks.values())) < 4 * NOTEBOOKS
    lost = [
        (student, question.name)
        for student, result in sample.results().items()
        for question in result.questions
        if question.name in ticks[student] and question.checks[0].verdict != "correct"
        if question.verdict != "not_attempted" or not is_blank(sample, student, question.name)
    ]
    assert lost == []


def is_blank(sample, student, question):
    stub = sample.stub()
    answer = stub[[cell.source for cell in stub].index(f'grader.check("{question}")') - 1]
    cells = json.loads((sample.submissions / f"{student}.ipynb").read_text())["cells"]
    return any("".join(cell["source"]).startswith(answer.source) for cell in cells)
