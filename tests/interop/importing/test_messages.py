"""A teacher's messages reach the students who fail that very test."""

import pytest

from grader.interop.importing.converting.hints import message_of
from grader.interop.importing.model import Test as OldTest
from grader.interop.importing.steps import steps_of
from tests.interop.importing.old_notebooks import filled, nbgrader_stub, notebook, otter_stub, save
from tests.support import Sample

SOURCE = """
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
MASTER = '''
# --- raw
# BEGIN QUESTION
name: q1
# --- code answer
x = 3 # SOLUTION
# --- raw
# BEGIN TESTS
# --- code
""" # BEGIN TEST CONFIG
success_message: Well counted.
failure_message: Count again.
""" # END TEST CONFIG
x
#= 3
# --- code
""" # BEGIN TEST CONFIG
hidden: true
failure_message: It is odd.
""" # END TEST CONFIG
x % 2 > 0
#= True
# --- raw
# END TESTS
# --- raw
# END QUESTION
'''


def graded(root, source, stub_of, cell, answers):
    (root / "solutions").mkdir()
    sample, source = Sample(root), notebook(source)
    printed = sample.run("import", save(root / "source/hw/hw.ipynb", source)).stdout
    for student, answer in answers.items():
        save(sample.submissions / f"{student}.ipynb", filled(stub_of(source), {cell: answer}))
    sample.grade()
    return sample, printed


def test_nbgrader_messages(tmp_path):
    bodies = {"sign": "abs(2 * x) + (x == 100)", "none": "0 * x if x != 1 else None"}
    answers = {name: f"def double(x):\n    return {body}" for name, body in bodies.items()}
    save(tmp_path / "source/hw/library.py", "def need(condition):\n    assert condition")
    sample, printed = graded(tmp_path, SOURCE, nbgrader_stub, "double", answers)
    assert "cell 5: “double(77) is 154” may give a hidden test away" in printed
    sign, none = sample.report("sign"), sample.report("none")
    assert "Mind the sign." in sign
    for passed in ("Multiply by", "Nothing stays", "Mind fractions", "Mind large", "Lists repeat"):
        assert passed not in sign
    assert all(hint in none for hint in ("Multiply by two.", "Mind fractions.", "Lists repeat."))
    assert not any(text in none for text in ("Mind the sign", "Not the guard", "is 154"))
    assert [q.checks[0].detail.reason for q in sample.results()["none"].questions[-2:]] == [
        "An assertion failed: `assert double(x) > 0`",
        "An assertion failed: `library.need(double(2) > 0)`",
    ]


def test_otter_messages(tmp_path):
    sample, _ = graded(tmp_path, MASTER, otter_stub, "answer", {"ann": "x = 3", "bo": "x = 4"})
    messages = ("Well counted.", "Count again.", "It is odd.")
    assert [text in sample.report("ann") for text in messages] == [True, False, False]
    assert [text in sample.report("bo") for text in messages] == [False, True, True]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("assert_equal(f(1), 2, 'Add.')", "Add."),
        ("case.assertAlmostEqual(f(1), 2, 3, 'Add.')", "Add."),
        ("case.assertTrue(f(1) == 2, msg='Add.')", "Add."),
        ("assert_allclose(f(1), 2, 1e-3, err_msg='Add.')", "Add."),
        ("if f(1) != 2:\n    raise ValueError('Add.')", "Add."),
        ("for x in [1]:\n    assert f(x) == 2, f'For {x}, add.'", "For …, add."),
        ("assert f(1) == 2, 'Not %.2f: add.' % f(1)", "Not …: add."),
        ("assert f(1) == 2, 'Not {}: '.format(1) + 'add.'", "Not …: add."),
        ("why = 'Add.'\nassert f(1) == 2, why", "Add."),
        ("assert f(1) == 2, f'Expected {2}, but got {f(1)}'", ""),
        ("assert_equal(f(1), 'two')", ""),
        ("assert f(1) == 2, f'Mind the sign: got {f(1)}, expected {2}.'", "Mind the sign"),
        ("assert f(1) == 2, f'Your sum is {f(1)}'", "Your sum is …"),
    ],
)
def test_each_way_to_write_a_message(test, message):
    steps = steps_of(test)
    assert message_of(OldTest(1, steps), steps[-1]) == message
