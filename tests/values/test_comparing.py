# ruff: noqa: E501
import datetime as dt
from collections import Counter, namedtuple
from dataclasses import make_dataclass
from decimal import Decimal
from fractions import Fraction
from math import inf, nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.values.helpers import reason

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 50))
X32 = X.astype("f4")
Q = np.linalg.qr(X32)[0]
FRAME = pd.DataFrame({"kg": [63.0, 85.5], "job": ["dancer", None]})
NAMED = pd.Series([1, 2], index=["a", "b"])
BIG = sparse.eye_array(100_000, format="csr")
WIDE = sparse.eye_array(400, format="csr")


class EqualToAll:
    def __eq__(self, other):
        raise AssertionError("__eq__ was called")


MATCHES = [
    (3.0, 3), (True, 1), (25.000000000000004, 25), (Fraction(1, 3), 1 / 3), (Decimal("0.1"), 0.1),
    (10**5000, 10**5000), (2.0**70, 2**70), (1 + 1e-9j, 1 + 0j), (b"a", b"a"), (np.str_("a"), "a"),
    ((1,), [1]), (np.array([[2.0]]), 2.0), (2.0, [2.0]), (range(20), np.arange(20)),
    ((np.array([1.0]), np.array([2.0])), (1.0, 2.0)), (map(abs, [-1, 2]), [1, 2]),
    (zip("ab", [1, 2], strict=True), [["a", 1], ["b", 2]]), ({1: 2}.values(), [2]),
    (Counter("aab"), {"b": 1, "a": 2}), ({(1, 2): 3}, {(1.0, 2): 3.0}), ({0.1 + 0.2, 1}, {1, 0.3}),
    ({0.1 * 3: 1, (np.float32(0.1), "a"): 2}, {(0.1, "a"): 2, 0.3: 1}), ({1.0000001: 1, 1.0000002: 2}, {1.0000002: 2, 1.0000001: 1}),
    (namedtuple("P", "m c")(1, 2), (1, 2)), (make_dataclass("P", ["m"])(1), {"m": 1}),
    ([nan, inf], [nan, inf]), (np.ma.array([1, 2], mask=[0, 1]), [1, nan]),
    (np.array(["a", "b"]), ["a", "b"]), (np.array([1, "b"], object), [1, "b"]),
    (np.array(["2020-01-01"], "M8[D]"), [dt.date(2020, 1, 1)]),
    (pd.Series(pd.date_range("2020", periods=1, tz="CET")), [pd.Timestamp("2019-12-31 23:00")]),
    (pd.Series([1, None], dtype="Int64"), [1, nan]), (pd.Categorical(["a"]), ["a"]),
    (pd.Series(["a", None], dtype="string"), ["a", nan]), (pd.Index([3, 4]), [3, 4]),
    (pd.MultiIndex.from_tuples([("a", 1)]), [("a", 1)]), ([1, 2], NAMED), (NAMED, pd.Series([1, 2])),
    (pd.Series([1, 2]), pd.Series([1, 2], index=[7, 3])), (FRAME[["job", "kg"]], FRAME),
    (pd.cut(pd.Series([1]), [0, 2]), ["(0, 2]"]),
    (X, pd.DataFrame(X)), (sparse.csr_array(X), X), (BIG.tocoo(), BIG), (WIDE, np.eye(400)),
    (1e-16, 0.0), (0.0, 2e-16), (1e-17, 0), (np.float32(3e-8), 0.0), (X32.T @ X32, X.T @ X),
    (X32.sum(0), X.sum(0)), (Q.T @ Q, np.eye(50)), (np.eye(50), Q.T @ Q), (sum(X32[::-1]), X32.sum(0)),
]  # fmt: skip

MISMATCHES = [
    (None, 1.0, "Is a `return` missing?"), (..., 1, "placeholder"),
    (EqualToAll(), 1.0, "`EqualToAll`"), ([EqualToAll()], [EqualToAll()], "`EqualToAll`"),
    (1.0, [1.0, 1.0], "is a single number, but a list of 2 items"), ([1, 1], 1, "a list of 2"),
    (np.ones((3, 1)), np.ones(3), "shape (3, 1), but shape (3,)"), ([[1], [2]], [1, 2], "shape"),
    ([1, 2], [1, 2, 3], "has 2 items, but should have 3"), ([1, [2, 3]], [1, 2], "`[1]` is a list"),
    ("1", 1, "the string `'1'`, but the number `1`"), ({1}, [1], "a set"), ([], {}, "dictionary"),
    ({"a": 1}, {"b": 1}, "missing the key `'b'` and has the unexpected key `'a'`"),
    ({0.3001: 1}, {0.3: 1}, "missing the key"), ({1234568.0: 1}, {1234567.0: 1}, "missing the key"),
    ({"w": [1.0, 2.5]}, {"w": [1.0, 2.0]}, "`['w']` is wrong in 1 of 2 values. At `[1]`"),
    (2.5, 2.0, "off by 0.5, where the tolerance is 2e-05"), (nan, 1.0, "nan"), (1.0, nan, "nan"),
    (-inf, inf, "inf"), (1e308, inf, "inf"), (0.0, 1e-7, "1e-07"), (0, np.float32(1e-7), "1e-07"),
    ([1.0, 0.0], [1.0, 1e-7], "1e-07"), ([1e6, 0.501], [1e6, 0.5], "0.501"), (1e-4, 0.0, "0.0001"),
    (np.float16(1.001), 1.0, "1.00098"), (3.0000001, 3, "3.0000001"), (2**60 + 1, 2**60, "977"),
    ((10**6 + 1, 0.5), (10**6, 0.5), "1000001"), (10**5000 + 1, 10**5000, "digits"),
    (NAMED.rename({"a": "z"}), NAMED, "row 0 is labelled `'z'`"), (pd.Series([1, 2]), NAMED, "no row"),
    ((NAMED.rename({"a": "z"}), NAMED), (NAMED, NAMED), "labelled"),
    (FRAME[["kg"]], FRAME, "missing the column `'job'`"), (FRAME[:1], FRAME, "1 row, but"),
    (FRAME.assign(kg=[63, 80]), FRAME, "row 1, column `'kg'`"), (BIG * 2, BIG, "At `[0, 0]`"),
    (pd.Series([[1], [2, 3]], ["a", "z"]), pd.Series([[1], [2, 3]], ["a", "b"]), "row labels"),
    (WIDE, BIG, "has shape (400, 400)"), ({1, 3}, {1, 2}, "lacks 1 of the 2"),
]  # fmt: skip

ROWS = np.array([[1.0, 2, 3], [4, 5, 6]])
GRID = np.indices((60, 60)).reshape(2, -1).T / 10
RULED = [
    (1.05, 1.0, {"rtol": 0.1}, None), (1 + 1e-7, 1.0, {"rtol": 1e-9}, "tolerance is 1e-09"),
    (1e-16, 0.0, {"rtol": 1e-6}, None), (0.31, 0.3, {"atol": 0.01}, None),
    (1e6 + 1, 1e6, {"atol": 0.01}, "off by 1"), (0.0, 1e-30, {"rtol": 1e-6, "atol": 0}, "1e-30"),
    (11, 10, {"atol": 1}, None), (1.0, inf, {"rtol": 0.5}, "inf"),
    (0.0, 0.4, {"at_most": 0.5}, None), (0.6, 0.4, {"at_most": 0.5}, "should be at most 0.5"),
    (nan, 0.4, {"at_most": 0.5}, "nan"), ("a", 0.4, {"at_most": 0.5}, "string"),
    ([], [0.4], {"at_most": 0.5}, "0 items"), (np.float32(0.9), 1.0, {"at_least": 0.9}, None),
    ({1, 9}, {1, 2}, {"at_most": 5}, "One is `9`"),
    ({"b", "a"}, ["a", "b"], {"up_to": "order"}, None), (ROWS[::-1], ROWS, {"up_to": "order"}, None),
    (ROWS[:, ::-1], ROWS, {"up_to": "order"}, "lacks 2"), ([1, 1, 2], [1, 2, 2], {"up_to": "order"}, "lacks 1"),
    (RNG.permutation(GRID) * RNG.normal(1, 1e-9, GRID.shape), GRID, {"up_to": "order"}, None),
    ([[1.2, 0], [1.0, 0.3]], [[1.1, 0.2], [1.3, 0]], {"up_to": "order", "atol": 0.15}, None),
    ([[3], [1, 2]], [[1, 2], [3]], {"up_to": "order"}, None),
    ([[4], [1, 2]], [[1, 2], [3]], {"up_to": "order"}, "One is `[3]`"),
    ([{"a": i} for i in range(150)][::-1], [{"a": i} for i in range(150)], {"up_to": "order"}, None),
    ([{0.5: 1}, {0.1 * 3: 1}], [{0.3: 1}, {0.5: 1}], {"up_to": "order"}, None),
    (NAMED[::-1], NAMED, {"up_to": "order"}, None), (FRAME[::-1], FRAME, {"up_to": "order"}, None),
    (pd.Series([2, 1], ["a", "b"]), NAMED, {"up_to": "order"}, "Your result"),
    (list("bbac"), [0, 0, 1, 2], {"up_to": "relabeling"}, None),
    ([0, 0, 0, 0], [0, 0, 1, 1], {"up_to": "relabeling"}, "groups the items differently"),
    ([0, 1, 2, 3], [0, 0, 1, 1], {"up_to": "relabeling"}, "2 of 4"),
    ((9, [1, 1, 0]), (7, [0, 0, 1]), {"up_to": "relabeling"}, "`9`"),
    ((2, 3), (0, 1), {"up_to": "relabeling"}, None),
    (-ROWS[0], ROWS[0], {"up_to": "sign"}, None), (ROWS * [[-1], [1]], ROWS, {"up_to": "sign"}, None),
    ([-1.0, 2], [1.0, 2], {"up_to": "sign"}, "either sign"), ([[-1.0, 2]], [[1.0, 2]], {"up_to": "sign"}, "sign"),
]  # fmt: skip


@pytest.mark.parametrize(("got", "expected"), MATCHES, ids=range(len(MATCHES)))
def test_matches(got, expected):
    assert reason(got, expected) is None


@pytest.mark.parametrize(("got", "expected", "words"), MISMATCHES, ids=range(len(MISMATCHES)))
def test_mismatches(got, expected, words):
    assert words in reason(got, expected)


@pytest.mark.parametrize(("got", "expected", "rule", "words"), RULED)
def test_rules(got, expected, rule, words):
    found = reason(got, expected, **rule)
    assert words in found if words else found is None


@given(st.lists(st.floats(1e-3, 1e6) | st.floats(-1e6, -1e-3), min_size=1, max_size=20), st.data())
def test_near_values_pass_and_wrong_ones_fail(numbers, data):
    assert reason(np.float32(numbers), numbers) is None
    wrong = list(numbers)
    wrong[data.draw(st.integers(0, len(numbers) - 1))] *= 1.06
    assert reason(wrong, numbers)


@pytest.mark.parametrize("shape", [(300, 400), (400, 300), (350, 350)])
@pytest.mark.parametrize("rule", [{"up_to": "sign"}, {"up_to": "relabeling"}, {"at_least": 1}, {}])
def test_a_large_sparse_matrix_is_told_what_its_dense_form_is_told(shape, rule):
    rng = np.random.default_rng(0)
    right = rng.integers(1, 4, shape) * (rng.uniform(size=shape) < 0.01)
    rows, columns = rng.choice([-1, 1], (shape[0], 1)), rng.choice([-1, 1], shape[1])
    renamed = (np.array(names)[right] for names in ([0, 3, 1, 2], [0, 0, 2, 3], [1, 0, 2, 3]))
    for got in (right, -right, right * rows, right * columns, right * rows * columns, *renamed):
        found = reason(sparse.csr_array(got), sparse.csr_array(right), **rule)
        assert found == reason(got, right, **rule)
