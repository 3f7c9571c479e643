"""An imported test gives nbgrader's score even to an odd answer, and the teacher's message."""

import pytest

from tests.interop.importing.edge_cases import ANSWERS, CASES, NOTEBOOK
from tests.interop.importing.old_notebooks import filled, nbgrader_stub, notebook, save
from tests.support import Sample

pytestmark = pytest.mark.xdist_group("import-scores")

WITH_MESSAGES = """
# --- answer double
def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION
# --- test one 1
assert double(3) == 6, "Multiply by two."
# --- test several 1
import math
assert double(0) == 0, "Nothing stays nothing."
assert math.isclose(double(0.5), 1, rel_tol=1e-9), "Mind fractions."
assert math.isclose(double(100.0), 200, rel_tol=0.1), "Mind large numbers."
assert double(-1) == -2, "Mind the sign."
# --- test guarded 1
assert double(1) is not None
assert double(4) == 8, "Not the guard's."
# --- test secret 1
### BEGIN HIDDEN TESTS
assert double([1]) == [1, 1], "Lists repeat."
assert double(77) == 154, "double(77) is 154"
### END HIDDEN TESTS
# --- test helper 1
def expect_positive(x):
    assert double(x) > 0
expect_positive(1)
# --- test borrower 1
first = 1
second = 2
expect_positive(first + second)
# --- test library 1
import library
library.need(double(2) > 0)
"""
DOUBLES = {"sign": "abs(2 * x) + (x == 100)", "none": "0 * x if x != 1 else None"}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    sample = Sample(tmp_path_factory.mktemp("scores"))
    (sample.root / "solutions").mkdir()
    old = sample.root / "source/hw"
    save(old / "library.py", "def need(condition):\n    assert condition")
    for name, text in {"edges.ipynb": NOTEBOOK, "messages.ipynb": WITH_MESSAGES}.items():
        save(old / name, notebook(text))
        for who, body in DOUBLES.items():
            answers = ANSWERS | {"double": f"def double(x):\n    return {body}"}
            save(sample.submissions / who / name, filled(nbgrader_stub(notebook(text)), answers))
    sample.said = sample.run("import", old).stdout
    sample.grade()
    return sample, sample.results()


@pytest.mark.parametrize("name", CASES)
def test_the_score_is_nbgraders(graded, name):
    _, results = graded
    assert {q.name: q.score for q in results["sign"].questions}[name] == CASES[name][-1]


def test_a_message_reaches_those_who_fail_that_very_comparison(graded):
    sample, results = graded
    assert "cell 5: “double(77) is 154” may give a hidden test away" in sample.said
    sign, none = sample.report("sign"), sample.report("none")
    assert "Mind the sign." in sign
    for passed in ("Multiply by", "Nothing stays", "Mind fractions", "Mind large", "Lists repeat"):
        assert passed not in sign
    assert all(hint in none for hint in ("Multiply by two.", "Mind fractions.", "Lists repeat."))
    assert not any(text in none for text in ("Mind the sign", "Not the guard", "is 154"))
    assert [q.checks[0].detail.reason for q in results["none"].questions[-2:]] == [
        "An assertion failed: `assert double(x) > 0`",
        "An assertion failed: `library.need(double(2) > 0)`",
    ]
