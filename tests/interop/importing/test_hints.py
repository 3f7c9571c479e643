"""Finding the teacher's message in a test. test_scores.py follows it into a report."""

import pytest

from grader.interop.importing.converting.hints import message_of
from grader.interop.importing.model import Test as OldTest
from grader.interop.importing.steps import steps_of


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
