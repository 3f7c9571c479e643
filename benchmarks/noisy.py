"""How often the bundled Keras assignment's noisy checks fail a right answer, or pass a wrong one.

Run with `python -m benchmarks.noisy`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import sqrt
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from grader.assignment.notebook_file import FileCell
from grader.grading.answer_key import NOISY_SEEDS, AnswerKey
from grader.grading.build import verified
from grader.grading.run_result import RunResult
from grader.grading.runs import open_runs
from grader.kernel.randomness import Seeds
from grader.planning.as_typed import as_typed
from grader.planning.match import Match
from grader.results.key import Expected
from grader.results.scoring import passed
from grader.values import to_python
from tests.course.bundled import copy_of_course, run_live, solved, verdicts

NAME, QUESTION = "first_network", "training"
RUNS, RUNS_OF_A_MISTAKE = 200, 20
LARGEST_START = sqrt(3)  # Keras draws this unit's weight uniformly from ±√3, and its bias is 0


def on_fresh_seeds(key: AnswerKey, runs: int, answers: dict[str, str]) -> list[RunResult]:
    """Runs on seeds that calibration never saw."""
    planner = key.reference.planner
    seeds = (Seeds(seed, seed) for seed in range(NOISY_SEEDS, NOISY_SEEDS + runs))
    match = Match(planner.template, planner.solved(answers, up_to=QUESTION).cells)
    pieces = as_typed(match, [QUESTION])
    return key.run([planner.plan(pieces, {}, only=[QUESTION], seeds=each) for each in seeds])


def graded(key: AnswerKey) -> Iterator[str]:
    def failures(readings: Sequence[RunResult]) -> str:
        count = sum(not passed(reading.score(key.keys[QUESTION])) for reading in readings)
        return f"{count} of {len(readings)} fail"

    readings = on_fresh_seeds(key, RUNS, {})
    yield f"The reference, in the runner: {failures(readings)}"
    for check in (check for check in key.keys[QUESTION].question.checks if check.noisy):
        seen = [
            number(Expected(reading.outcomes(QUESTION)[check.name].values)) for reading in readings
        ]
        yield f"  {check.title}: {min(seen):.4g} to {max(seen):.4g}, {len(set(seen))} distinct"
        expected = key.keys[QUESTION].expected[check.name]
        if expected.margins:
            below, above = np.ravel(to_python(expected.margins[0]))
            yield f"    accepted: {number(expected) - below:.4g} to {number(expected) + above:.4g}"
    for mistake in (variant for variant in key.mistakes if variant.question == QUESTION):
        readings = on_fresh_seeds(key, RUNS_OF_A_MISTAKE, {mistake.replaces: mistake.source})
        yield f"The mistake in cell {mistake.number}: {failures(readings)}"


def number(expected: Expected) -> float:
    return float(np.ravel(to_python(expected.values[0]))[0])


def live() -> Iterator[str]:
    """The committed stub in one plain kernel, with a new model for each run."""
    cells = {cell.id: replace(cell, id=None) for cell in solved(NAME)}
    first = next(iter(cells.values()))
    model, train, *check = (
        cells[name] for name in ("model", "training", "results-answer", "results-question")
    )
    forget = FileCell("code", "keras.backend.clear_session()")
    notebook = [first, cells["setup"], cells["settings-answer"]]
    notebook += [forget, model, train, *check] * RUNS
    # The prediction is linear in the starting weight and the loss convex, so these bound all runs.
    for weight in (-LARGEST_START, LARGEST_START):
        start = FileCell("code", f"model.set_weights([np.array([[{weight}]]), np.zeros(1)])")
        notebook += [model, start, train, *check]
    *drawn, lowest, highest = (not text.startswith("✓") for text in verdicts(run_live(notebook)))
    yield f"Live and unseeded: {sum(drawn)} of {len(drawn)} fail"
    yield f"Live, from the two most extreme starting weights: {lowest + highest} of 2 fail"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        course = copy_of_course(Path(folder))
        with open_runs(course) as runs:
            [answer_key] = verified(course, NAME, runs).keys
            for line in graded(answer_key):
                print(line, flush=True)
    for line in live():
        print(line, flush=True)
