import re
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks.diagnosis import KINDS, false_rate
from grader.values import Rule, diagnose, picture
from tests.values.helpers import sent

RNG = np.random.default_rng(0)
V, M = RNG.uniform(1, 9, 8), RNG.normal(size=(3, 4))
MISTAKES = [
    ([-31 / 3], [31 / 3], "sign is flipped"),
    ([62.0], [31 / 3], "6 times too large: a sum where a mean belongs?"),
    ([31 / 6], [31 / 3], "2 times too small"),
    ([-2 * V], [V], "wrong sign"),
    ([V * 100], [V], "percentage"),
    ([V * 0.37], [V], "0.37 times"),
    (V * np.arange(3, 11), V, "depends on the input"),
    (V + 0.7, V, "too large by 0.7"),
    ([55 / 6], [(55 / 6) ** 0.5], "is the square of"),
    ([V**0.5], [V], "is the square root"),
    ([M.T], [M], "transposed"),
    ([M[:, :3].T], [M[:, :3]], "transposed"),
    ([2 * V[:, None] - V], [V], "broadcasting"),
    ([V[:, None]], [V], "extra axis"),
    ([np.sort(V)], [V], "wrong order"),
    ([V[::-1]], [V], "reverse"),
    ([V[:-1]], [V], "too many or too few"),
    ([V[1:]], [V[:-1]], "neighbour's place"),
    ([4, 8, 13, 6], [3, 7, 12, 5], "exactly 1"),
    ([V], [V.mean()], "mean of your values"),
    ([V], [V.sum()], "sum of your values"),
    ([{"Name": "Ann"}], [{"name": "ann"}], "capital and small letters."),
    ([["a ", "B"]], [["a", "b"]], "and its spaces"),
    ([10.33], [31 / 3], "rounded to 2 decimal places"),
    ([[1.0, np.nan]], [[1.0, 2.0]], "NaN"),
    ([1e40], [0.5], "blown up"),
    ([2.5] * 8, V, "same for every input"),
    ([(m, -2 * m) for m in V], [(m, 2 * m) for m in V], "`[1]`. The sign"),
]


def diagnosis(got, expected, **rule):
    return diagnose(list(map(sent, got)), list(map(sent, expected)), Rule(**rule), sizes=[6])


@pytest.mark.parametrize(("got", "expected", "words"), MISTAKES)
def test_mistakes_are_named(got, expected, words):
    found = diagnosis(got, expected)
    assert words in found.specific
    assert not re.search(r"\d", found.general)


def test_no_guess_without_evidence():
    assert diagnosis(V, V) is None
    assert diagnosis([2], [1]) is None
    assert diagnosis([1 / 3], [31 / 3]) is None  # no mean of six numbers divides by 31
    assert diagnosis([[V, V]], [[V**2, V]]) is None  # as `[row] * 2` gives: a copy, not a shift
    assert diagnosis(["walk"], ["run"]) is None
    assert diagnosis([-V[0], 2 * V[1]], V[:2]) is None
    assert diagnosis([2 * V], [V], at_most=9) is None


def test_unrelated_answers_are_rarely_diagnosed():
    rng = np.random.default_rng(1)
    rates = [false_rate(draw, cases, 30, rng) for draw in KINDS.values() for cases in (1, 3)]
    assert np.mean(rates) < 0.01


LONG = RNG.normal(size=100_000)
LABELS = ["<script>", 'a"&\0', "c"]


@pytest.mark.parametrize(
    ("got", "expected", "words"),
    [
        (V * 2, V, "against"),
        (np.where(LONG > 3, np.inf, LONG), LONG, "against"),
        (M + np.eye(3, 4), M, "3 of 12"),
        (-LONG.reshape(500, -1), LONG.reshape(500, -1), "Map"),
        (LABELS[::-1] * 4, LABELS * 4, "Confusion matrix: 4 of your 12"),
    ],
)
def test_pictures_are_small_and_inert(got, expected, words):
    svg = picture(sent(got), sent(expected))
    root = ElementTree.fromstring(svg)
    assert root.get("role") == "img" and words in root.get("aria-label")
    assert len(svg) < 80_000
    assert {node.tag.split("}")[1] for node in root} <= {"rect", "text", "path", "circle"}


def test_no_picture_where_words_do():
    for got, expected in [(1, 2), ([1, 2], [1, 3]), (V, V), (M, V)]:
        assert picture(sent(got), sent(expected)) == ""
