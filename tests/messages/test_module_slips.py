"""Beginners' slips in a module, and in the notebook beside it."""

from dataclasses import replace

import pytest

from grader.assignment.notebook_file import FileCell
from tests.course.bundled import run_live
from tests.support import Sample

pytestmark = pytest.mark.xdist_group("module slips")

MODULE = """import numpy as np

def sigmoid(z):
    return 1 / (1 + np.exp(-z))  # SOLUTION

class Ridge:
    def scores(self, values):
        return sigmoid(np.array(values))

    def total(self, values):
        return self.scores(values).sum()  # SOLUTION
"""
SOLUTION = """
import grader
import numpy as np
from model import Ridge, sigmoid
# ---
q = grader.question("sigmoid", answer="model.py::sigmoid")
@q.check
def far(): return sigmoid(np.array([-1000.0, 1]))
# ---
q = grader.question("total", answer="model.py::Ridge.total", builds_on="sigmoid")
@q.check
def of_two(): return Ridge().total([1.0, 2])
"""
RIGHT = MODULE.replace("  # SOLUTION", "")
TOTAL = "return self.scores(values).sum()"
DRAFT = "def sigmoid(z):\n    return 1 / (1 + np.exp(-z))"
# The module, a cell above the checks, and the scores.
CLASS = {
    "no_self": (RIGHT.replace("self.scores", "scores"), "", [1, 0]),
    "misspelt": (RIGHT.replace("scores(values).sum", "scores(valeus).sum"), "", [1, 0]),
    "early": (RIGHT.replace(TOTAL, "for v in values:\n            return v"), "", [1, 0]),
    "dedented": (RIGHT.replace("    def total", "def total"), "", [1, 0]),
    "renamed": (RIGHT.replace("def total", "def totals"), "", [1, 0]),
    "deleted": (RIGHT.partition("    def total")[0], "", [1, 0]),
    "library": (RIGHT, "from sklearn.linear_model import Ridge", [1, 1]),
    "in_a_cell": (RIGHT.replace("1 / (1 + np.exp(-z))", "z"), DRAFT, [1, 1]),
}
SAID = {
    "no_self": "`scores` is not defined, but `self.scores` is.",
    "misspelt": "`valeus` is not defined. Did you mean `values`?",
    "early": "In `Ridge.total`, a `return` inside a loop",
    "dedented": "`total` is not a method of `Ridge`. Put its `def` inside the class",
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    root = tmp_path_factory.mktemp("module_slips")
    return Sample.make(root, SOLUTION, files={"model.py": MODULE}).build()


def notebook(sample, name):
    *above, first, second = sample.stub()
    return [*above, FileCell("code", CLASS[name][1], "own"), first, second]


@pytest.fixture(scope="module")
def results(sample):
    for name, (module, _, _) in CLASS.items():
        sample.submit(name, notebook(sample, name), {"model.py": module})
    sample.grade()
    return sample.results()


@pytest.mark.parametrize("name", CLASS)
def test_the_score(results, name):
    assert [question.score for question in results[name].questions] == CLASS[name][2]


@pytest.mark.parametrize("name", SAID)
def test_the_slip_is_named(results, name):
    total = results[name].questions[1]
    assert SAID[name] in f"{total.note} {total.checks[0].detail.reason}"


@pytest.mark.parametrize(
    ("name", "verdict"), [("dedented", "error"), ("renamed", "error"), ("deleted", "not_attempted")]
)
def test_an_answer_that_lost_its_name_or_place_is_named(results, name, verdict):
    total = results[name].questions[1]
    assert total.verdict == verdict
    assert "Your code has no `Ridge.total`" in total.note
    assert any(TOTAL in text.source for text in total.answer) == (verdict == "error")


def test_a_caller_of_a_deleted_answer_hears_of_no_placeholder(tmp_path):
    alone = SOLUTION.replace(', builds_on="sigmoid"', "")
    sample = Sample.make(tmp_path, alone, files={"model.py": MODULE}).build()
    sample.submit("ada", sample.stub(), {"model.py": RIGHT.replace(DRAFT, "")})
    sample.grade()
    assert "model.py has no sigmoid" in sample.results()["ada"].questions[1].checks[0].detail.reason


def test_a_live_check_says_that_it_sees_the_notebook_s_own(sample):
    *above, own, first, second = notebook(sample, "library")
    own = replace(own, source=f"{own.source}\n{DRAFT}")
    ran = run_live([*above, own, first, second], {"model.py": RIGHT})
    passing, failing = (cell.outputs[-1].data["text/plain"] for cell in ran[-2:])
    assert passing.startswith("✓")
    assert "sees the `sigmoid` of `def sigmoid(z):`, and not the one in `model.py`" in passing
    assert "sees the `Ridge` of `from sklearn.linear_model import Ridge`" in failing


def test_a_live_check_shows_no_warning_from_an_earlier_one(sample):
    *above, _, second = notebook(sample, "no_self")
    *_, ran = run_live([*above, second], {"model.py": CLASS["no_self"][0]})
    assert [output.output_type for output in ran.outputs] == ["display_data"]
