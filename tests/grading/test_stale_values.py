"""A value that another cell left behind earns nothing."""

import pytest

from tests.support import Sample

pytestmark = pytest.mark.xdist_group("stale")

SOLUTION = """
import grader, numpy as np
np.random.seed(0)
xs = np.arange(4.0)
out = 14.0
# ---
def fmean(x):
    return sum(x) / len(x)  # SOLUTION
# ---
q = grader.question("fmean")
@q.check
def shown(): return fmean(xs)
@q.check(hidden=True)
def other(): return fmean(2 * xs)
# ---
def centre(x):
    return x - fmean(x)  # SOLUTION
# ---
q = grader.question("centre", builds_on="fmean")
@q.check
def shown(): return centre(xs)
# ---
from statistics import fmean
n = size = 4
# ---
### BEGIN SOLUTION
n = len(xs)
result = sum(xs[i] ** 2 for i in range(n))
### END SOLUTION
# loop
# ---
q = grader.question("loop")
@q.check
def shown(): return result
# ---
### BEGIN SOLUTION
result, size = xs[:n] @ xs, 4
### END SOLUTION
# vector
# ---
q = grader.question("vector")
@q.check
def shown(): return result, size
# ---
def fast(x):
    return x @ x  # SOLUTION
# ---
out = fast(xs)
# ---
q = grader.question("fast")
@q.check
def shown(): return out
# ---
history = []
history.append(fast(xs))
# ---
q = grader.question("history")
@q.check
def shown(): return history
# ---
MISSING = object()
def get(d, key, default=MISSING):
    return d.get(key, 5 if default is MISSING else default)  # SOLUTION
# ---
q = grader.question("get")
@q.check(hidden=True)
def other(): return get({}, 1) == 5, get({1: 2}, 1)
# ---
estimate = np.mean(np.random.rand(2000) ** 2)  # SOLUTION
# ---
q = grader.question("estimate")
@q.check(noisy=True)
def shown(): return estimate
"""
WRONG_MEAN = "def fmean(x):\n    return 7"
RIGHT = {
    "def fmean": "def fmean(x):\n    return np.mean(x)",
    "def centre": "def centre(x):\n    return x - fmean(x)",
    "# loop": "result = 0\nfor x in xs:\n    result += x**2\n# loop",
    "# vector": "result = xs.dot(xs)\n# vector",
    "def fast": "def fast(x):\n    return x.dot(x)",
    "def get": "MISSING = object()\ndef get(d, key, default=MISSING):\n"
    "    return d.get(key, 5) if default is MISSING else d.get(key, default)",
    "estimate =": "estimate = np.mean(np.random.default_rng(1).random(2000) ** 2)",
}
CLASS = {
    "right": ({}, {}),
    "no_idea": ({"def fmean": "# no idea"}, {"fmean": "not_attempted"}),
    "broken_def": ({"def fmean": "def fmean(x)\n    return 1"}, {"fmean": "error"}),
    "pastes_a_wrong_def": (
        {"def fmean": WRONG_MEAN, "def centre": f"{WRONG_MEAN}\n{RIGHT['def centre']}"},
        {"fmean": "wrong"},
    ),
    "second_untouched": (
        {"# vector": "...  # YOUR CODE HERE\n# vector"},
        {"vector": "not_attempted"},
    ),
    "second_raises": ({"# vector": "result = xs.dott(xs)\n# vector"}, {"vector": "error"}),
    "raises_in_given_cell": (
        {"def fast": "def fast(x):\n    return x.foo"},
        {"fast": "error", "history": "error"},
    ),
    "loops_in_given_cell": (
        {"def fast": "def fast(x):\n    return sum(range(10**10))"},
        {"fast": "over_limit", "history": "over_limit"},
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    sample = Sample.make(
        tmp_path_factory.mktemp("stale"), SOLUTION, "[limits]\nseconds = 1"
    ).build()
    for student, (answers, _) in CLASS.items():
        sample.submit(student, RIGHT | answers)
    sample.grade()
    return sample.results()


@pytest.mark.parametrize("student", CLASS)
def test_verdicts(results, student):
    lost = {q.name: q.verdict for q in results[student].questions if q.verdict != "correct"}
    assert lost == CLASS[student][1]
