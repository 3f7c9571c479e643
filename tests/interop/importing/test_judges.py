"""A converted comparison accepts what the old one did. No kernel is needed to show that."""

import ast
import math
from unittest import TestCase

import numpy as np
import pandas as pd
import pytest

from grader import values
from grader.assignment.question_cell import read_question
from grader.interop.importing.converting.comparisons import Recogniser
from grader.interop.importing.converting.judges import fitted, judge_body
from grader.interop.importing.converting.writing import write
from grader.interop.importing.model import Draft, OldQuestion
from grader.interop.importing.model import Test as OldTest
from grader.interop.importing.steps import steps_of
from grader.limits import Limits
from grader.results.check_scoring import Context, score_check
from grader.results.key import Expected
from grader.results.observation import Outcome

NAMES = {"np": np, "math": math, "pytest": pytest, "case": TestCase(), "WANT": np.array([1, 2])}
OFFSETS = [0, *(sign * 1.3 * 2.0**power for sign in (1, -1) for power in range(-50, 3))]
NUMBERS = [
    ("assert x == 0.25", 0.25),
    ("assert 3 == x", 3),
    ("assert np.isclose(x, 0.33333)", 0.333333),
    ("assert np.isclose(x, 0)", 1e-17),
    ("assert np.isclose(100, x, rtol=0.2)", 100),
    ("assert np.allclose(x, 2, 1e-3, 1e-2)", 2.0),
    ("assert math.isclose(x, 50, rel_tol=1e-3, abs_tol=0.04)", 50.0),
    ("assert math.isclose(x, 2)", 2.0),
    ("assert x == pytest.approx(0.1)", 0.1),
    ("assert x == pytest.approx(0)", 0.0),
    ("assert x == pytest.approx(10, rel=0.1)", 10.5),
    ("assert pytest.approx(1, abs=0.05) == x", 1.0),
    ("assert abs(x - 10) < 1", 10),
    ("assert abs(0.9 - x) <= 1e-6", 0.9),
    ("np.testing.assert_allclose(x, 7, err_msg='no')", 7.0),
    ("np.testing.assert_almost_equal(x, 3.14, decimal=2)", math.pi),
    ("case.assertAlmostEqual(x, 0.5, places=3)", 0.5),
    ("case.assertEqual(x, 4)", 4),
    ("case.assertTrue(np.isclose(x, 4))", 4),
    ("if not np.isclose(x, 5, atol=0.1): raise ValueError", 5.01),
]
SERIES = pd.Series([1.0, 2.0], index=["a", "b"])
FORMS = [
    [1, 2],
    (1, 2),
    np.array([1, 2]),
    [[1, 2]],
    np.array([[1], [2]]),
    [1, 2, 3],
    [1, 2.1],
    None,
    1,
    {1, 2},
    np.array([1]),
    np.array([[1, 2]]),
]
CONTAINERS = [
    ("assert x == [1, 2]", [1, 2]),
    ("assert x == (1, 2)", (1, 2)),
    ("assert x == [1]", [1]),
    ("assert np.allclose(x, [1, 2])", np.array([1.0, 2.0])),
    ("assert np.allclose(x, [1, 2])", SERIES),
    ("assert np.array_equal(x, [1, 2])", np.array([1, 2])),
    ("assert (np.asarray(x) == [1, 2]).all()", np.array([1, 2])),
    ("np.testing.assert_allclose(x, [1, 2])", SERIES),
    ("np.testing.assert_allclose(x, [1, 1])", np.ones(2)),
    ("assert np.all(x == [1, 2])", np.array([1, 2])),
    ("assert all(x == [1, 2])", np.array([1, 2])),
    ("assert x == {1, 2}", {1, 2}),
    ("assert np.allclose(x, WANT)", [1, 2]),
    ("assert (x == WANT).all()", [1, 2]),
    ("assert np.allclose(x, WANT, atol=0.2)", [1, 2.1]),
    ("np.testing.assert_array_almost_equal(x, [1, 2])", [1, 2]),
]


def recognised(test):
    def is_students(node):
        return any(getattr(part, "id", "") == "x" for part in ast.walk(node))

    [step] = steps_of(test)
    step.comparison = Recogniser({"np": "numpy"}, {}, is_students).comparison(step.node)
    return step


def new_test(test, reference, tmp_path):
    step = recognised(test)

    def seen(expression, x):
        return values.observe(eval(expression, NAMES | {"x": x}), Limits())

    got, want = step.comparison.got, step.comparison.want
    step.fit = fitted(step.comparison, seen(got, reference), seen(want, None), is_random=False)
    draft = Draft(tmp_path, [OldQuestion(1, "q1", 1, [OldTest(1, [step])])])
    [check] = read_question(ast.parse(write(draft)[0].source)).checks
    expected = Expected((values.encode(seen(got, reference)),))

    def passes(x):
        outcome = Outcome((values.encode(seen(got, x)),))
        result = score_check(check, expected, outcome, Context(lambda frame: None))
        assert not result.verdict.pending
        return result.score == 1

    return passes


def passed(test, x):
    try:
        exec(test, NAMES | {"x": x})
    except (AssertionError, ValueError, TypeError):
        return False
    return True


@pytest.mark.parametrize(("test", "reference"), NUMBERS)
def test_tolerances_are_kept(test, reference, tmp_path):
    answers = [reference + offset for offset in (*OFFSETS, 1, -1, 19, -19, 22, 26, math.nan)]
    answers.append(np.array([reference, reference]))
    passes = new_test(test, reference, tmp_path)
    assert [x for x in answers if passes(x) != passed(test, x)] == []


@pytest.mark.parametrize(("test", "reference"), CONTAINERS)
def test_containers_count_as_they_did(test, reference, tmp_path):
    passes = new_test(test, reference, tmp_path)
    answers = [*FORMS, *[SERIES.reset_index(drop=True)] * (reference is SERIES)]
    assert [passes(x) for x in answers] == [passed(test, x) for x in answers]


@pytest.mark.parametrize(
    "test", ["assert x == 2", "assert np.isclose(x, 2)", "assert abs(x - 2) < 1e-6"]
)
def test_a_plain_check_is_enough_for_one_number(test):
    step, two = recognised(test), values.observe(2.0, Limits())
    assert not fitted(step.comparison, two, two, is_random=False).needs_judge


@pytest.mark.parametrize(
    "test",
    [
        "assert x in (1, 2)",
        "assert x == 1 or x == 2",
        "assert x > 0.9",
        "assert 1 == x == 1",
        "assert x == x.T",
        "assert np.allclose(x, 1, atol=tolerance())",
        "assert np.allclose(x, 1, equal_nan=True)",
        "assert_equal(x, 1)",
    ],
)
def test_anything_else_is_no_comparison(test):
    assert recognised(test).comparison is None


def test_a_large_column_is_refused_before_it_is_spread_over_a_row():
    step, row = recognised("assert np.allclose(x, np.zeros(6000))"), np.zeros(6000)
    seen = values.observe(row, Limits())
    names = {}
    body = judge_body([fitted(step.comparison, seen, seen, is_random=False)], [""])
    exec("\n".join(["def judge(got, expected):", *body]).replace("\n", "\n    "), names)
    assert names["judge"](row, row)
    assert names["judge"](row[None], row)
    assert not names["judge"](row[:, None], row)
