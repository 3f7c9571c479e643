"""A loop that leaves a model untrained looks like one known mistake, whatever the real cause."""

from dataclasses import replace

import pytest

from tests.course.bundled import run_live, verdicts
from tests.support import Sample

pytestmark = pytest.mark.xdist_group("idle loops")

SOLUTION = """
import grader
# ---
model = [0]  # SOLUTION
def nudge(weights): weights[0] += 1
# ---
q = grader.question("model")
@q.check
def size(): return len(model)
# ---
### BEGIN SOLUTION
for _ in range(3):
    nudge(model)
### END SOLUTION
# ---
q = grader.question("loop", builds_on=["model"])
@q.check
def trained(): return model[0]
# ---
%%mistake Take a step.
for _ in range(3):
    model[0] + 1
"""
FORGETS = "for _ in range(3):\n    print(model)"
RAISES = "for _ in range(3):\n    1 / 0\n    nudge(model)"
METER = "from absent_metrics import meter\nfor _ in range(3):\n    meter(model)\n    nudge(model)"
# The model's line, the loop, and the loop's verdict and hint.
STUDENTS = {
    "forgets": ("model = [0]", FORGETS, "wrong", "Take a step."),
    "forgets too": ("model = [0, 0]", FORGETS, "wrong", "Take a step."),
    "raises": ("model = [0]", RAISES, "error", ""),
    "raises too": ("model = [0, 0]", RAISES, "error", ""),
    "lacks a package": ("model = [0]", METER, "needs_marking", ""),
    "misnames": ("net = [0]", "for _ in range(3):\n    nudge(net)", "needs_marking", ""),
}


def notebook(sample, student):
    line, loop, *_ = STUDENTS[student]
    stub = sample.stub()
    stub[2] = replace(stub[2], source=f"{line}\ndef nudge(weights): weights[0] += 1")
    stub[4] = replace(stub[4], source=loop, metadata={"tags": ["raises-exception"]})
    return stub


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    sample = Sample.make(tmp_path_factory.mktemp("loops"), SOLUTION).build()
    for student in STUDENTS:
        sample.submit(student, notebook(sample, student))
    sample.grade()
    return sample


@pytest.mark.parametrize("student", STUDENTS)
def test_only_the_mistake_itself_gets_its_hint(sample, student):
    loop = sample.results()[student].questions[1]
    assert (loop.verdict, loop.hint) == STUDENTS[student][2:]


@pytest.mark.parametrize("student", ["forgets", "raises"])
def test_likewise_in_a_live_check(sample, student):
    said = verdicts(run_live(notebook(sample, student)))[-1]
    assert said.startswith("✗")
    assert ("Take a step." in said) == (student == "forgets")


def test_a_loop_that_is_not_written_yet_gets_no_hint(sample):
    stub = notebook(sample, "forgets")
    said = verdicts(run_live([*stub[:4], *stub[5:]]))[-1]
    assert said.startswith("○")
    assert "Take a step." not in said
