import numpy as np
import pandas as pd
import pytest

from grader.values import Rule, calibrate, compare
from tests.values.helpers import reason, sent

ROWS = np.array([[1.0, 2, 3], [4, -5, 6]])
PAIRS = [(1.0, ROWS[0]), (2.0, ROWS[1])]


@pytest.mark.parametrize(
    ("got", "expected", "up_to", "matches"),
    [
        (" Naive\tBAYES\n", "naive bayes", "case", True),
        ("f( a,b )", "F(a, b)", "case", True),
        ("STRASSE", "Straße", "case", True),
        ("12", "1 2", "case", False),
        ("Naive", "naive", None, False),
        ({"K": ["A"] * 9, "n": {"B"}}, {"k": ["a"] * 9, "n": {"b"}}, "case", True),
        ({"A": 2, "a": 1}, {"a": 1, "A": 2}, "case", True),
        ({"A": 1, "a": 1}, {"a": 1}, "case", False),
        (pd.DataFrame({"X": ["A"]}, ["R"]), pd.DataFrame({"x": ["a"]}, ["r"]), "case", True),
        (["B", "a"], ["A", "b"], ("case", "order"), True),
        (["B", "a"], ["A", "b"], ("case",), False),
        (["B", "b"], ["A", "b"], ("case", "order"), False),
        (["x", "X", "y"], [0, 0, 1], ("case", "relabeling"), True),
        (ROWS[::-1] * [[-1], [1]], ROWS, ("order", "sign"), True),
        (abs(ROWS[::-1]), ROWS, ("order", "sign"), False),
        ([ROWS[0], -ROWS[0]], ROWS, ("order", "sign"), False),
        (-ROWS[1, ::-1], ROWS[1], ("order", "sign"), True),
        (abs(ROWS[1]), ROWS[1], ("order", "sign"), False),
        ([(2, -ROWS[1]), (1, ROWS[0])], PAIRS, ("order", "sign"), True),
        ([(-2, ROWS[1]), (1, ROWS[0])], PAIRS, ("order", "sign"), False),
    ],
)
def test_allowed_differences(got, expected, up_to, matches):
    assert (reason(got, expected, up_to=up_to) is None) == matches


def test_case_is_not_taken_for_noise():
    rule = Rule(up_to="case")
    centre, margin = calibrate([sent(["Loss", 1.0]), sent(["loss", 1.1])], rule)
    assert compare(sent(["LOSS", 1.2]), centre, rule, margin) is None


def test_text_that_is_quoted_in_another_case_says_so():
    assert "in small letters" in reason("Loss: 1", "Loss: 2", up_to="case")
    assert "in small letters" not in reason(1, 2, up_to="case") + reason("A", "B")
