"""`up_to="order"` and sets: the verdict is that of trying every pairing, at any size."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from grader.values import Rule, compare, pairing
from tests.values.helpers import reason, sent

# Each makes a collection from rows of three numbers.
FORMS = {
    "rows": lambda rows: rows,
    "tuples": lambda rows: [(*row, "ab"[int(row[0] > 1e3)]) for row in rows.tolist()],
    "dicts": lambda rows: [{"x": x, "y": y, "z": z} for x, y, z in rows.tolist()],
    "nested": lambda rows: [{"at": (x, [y]), "near": {z, -1.0}} for x, y, z in rows.tolist()],
    "ragged": lambda rows: [[x, [y, z]] for x, y, z in rows.tolist()],
    "frame": lambda rows: pd.DataFrame(rows, columns=list("xyz")).assign(word="a"),
    "labelled": lambda rows: pd.DataFrame(rows, index=["a"] * len(rows)),
    "wide": lambda rows: np.tile(rows, 7),
    "sparse": lambda rows: sparse.hstack([rows, sparse.csr_array((len(rows), 100_000))]),
    "in a dict": lambda rows: {"rows": rows, "count": len(rows)},
}
DRAWS = {
    "spread": lambda rng, count: rng.uniform(1, 2, (count, 3)),
    "near ties": lambda rng, count: 1 + rng.uniform(0, 2e-4, (count, 3)),
    "repeats": lambda rng, count: rng.integers(1, 4, (count, 3)) / 3,
    "rounding edges": lambda rng, count: 1.000005 + rng.integers(0, 30, (count, 3)) * 1e-5,
}


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("form", FORMS)
def test_what_matches_in_order_matches_in_any_order(form, draw):
    rng, make = np.random.default_rng(0), FORMS[form]
    for count in (2, 101, 1200) if draw == "near ties" else (2, 101):
        rows = DRAWS[draw](rng, count)
        close = rows * rng.uniform(1 - 9e-6, 1 + 9e-6, rows.shape)
        expected = make(rows)
        assert reason(make(close), expected) is None
        shuffled = rng.permutation(close)
        assert reason(make(shuffled), expected, up_to="order") is None
        shuffled[0, 1] += 0.01
        assert re.search(r"lacks (at least )?1 of", reason(make(shuffled), expected, up_to="order"))


def unmatched(fits):
    return int(np.sum(maximum_bipartite_matching(sparse.csr_array(fits)) < 0))


@pytest.mark.parametrize("width", [1, 2, 3, 9])
def test_rows_get_the_verdict_and_count_of_the_best_pairing(width):
    rng, verdicts = np.random.default_rng(width), set()
    for _ in range(25):
        count, atol = rng.integers(2, 120), rng.choice([0.03, 0.2, 1.1])
        rows = rng.uniform(0, 3, (count, width)).round(rng.integers(0, 3))
        got = rng.permutation(rows + rng.uniform(-atol, atol, rows.shape))
        got[: rng.integers(3)] = got[-1]
        lacking = unmatched((np.abs(got[None] - rows[:, None]) <= atol).all(axis=2))
        for make in (np.array, lambda rows: [dict(enumerate(row)) for row in rows.tolist()]):
            found = reason(make(got), make(rows), up_to="order", atol=atol)
            assert f"lacks {lacking} of" in found if lacking else found is None
        verdicts.add(bool(lacking))
    assert verdicts == {True, False}


CELLS = [0, 1, 1.0, 1 + 8e-6, 1 - 8e-6, 1e-7, 0.0, True, "a", None, np.nan, np.inf, 1e308, 1j]
CELLS += [2**60, 2**60 + 1, 2.0**60, np.float32(1.00005), 10**400, 1e-300]


def any_value(rng, depth=2):
    kind = rng.integers(9) if depth else 0
    if kind < 2:
        return CELLS[rng.integers(len(CELLS))]
    cells = [any_value(rng, 0) for _ in range(rng.integers(3))]
    inner = [any_value(rng, depth - 1) for _ in range(rng.integers(3))]
    return [
        inner,
        set(cells),
        dict(zip(rng.permutation(["a", "b"]), inner, strict=False)),
        np.array([rng.choice([1, 1 + 8e-6, 2])]),
        pd.Series(cells, ["a", "b"][: len(cells)], object),
        pd.DataFrame({"a": [1.0], "b": [2.0]})[list(rng.permutation(["a", "b"]))],
        [[1.0, 2.0]],
    ][kind - 2]


@pytest.mark.parametrize("options", [{}, {"atol": 0.5}, {"rtol": 0}, {"at_most": 1.5}])
def test_any_members_get_the_verdict_of_trying_every_pair(options):
    rng = np.random.default_rng(1)
    pool = [{"member": any_value(rng)} for _ in range(50)]
    observed = list(map(sent, pool))
    fits = np.array([[not compare(a, b, Rule(**options)) for a in observed] for b in observed])
    usable = np.flatnonzero(fits.diagonal())
    for _ in range(15):
        expected = rng.choice(usable, rng.integers(2, 150))
        got = rng.permutation([rng.choice(np.flatnonzero(fits[each])) for each in expected])
        got[: rng.integers(2)] = rng.integers(len(pool))
        lacking = unmatched(fits[np.ix_(expected, got)])
        sides = ([pool[each] for each in side] for side in (got, expected))
        found = reason(*sides, up_to="order", **options)
        assert f"lacks {lacking} of" in found if lacking else found is None


def test_counting_stops_once_it_is_costly_and_says_so(monkeypatch):
    monkeypatch.setattr(pairing, "_COUNTING", 100)
    found = reason([{"a": [[1], [2]]}] * 40, [{"a": [1, 2]}] * 40, up_to="order")
    assert re.search(r"lacks at least \d+ of the 40", found)


def test_a_row_keeps_its_label():
    expected = pd.Series(np.arange(2000.0), [f"row {n}" for n in range(2000)])
    assert reason(expected[::-1], expected, up_to="order") is None
    got = expected[::-1].replace({7.0: 7.5})
    assert "One is `7`, labelled `'row 7'`" in reason(got, expected, up_to="order")
    ragged = pd.Series([[1], [2, 3]], ["a", "b"])
    assert reason(ragged[::-1], ragged, up_to="order") is None
    assert "lacks 2" in reason(ragged.set_axis(["b", "a"]), ragged, up_to="order")


def test_long_integers():
    ids = pd.Series(2**62 + np.arange(3000), [f"row {n}" for n in range(3000)])
    assert reason(ids.to_numpy()[::-1], ids.to_numpy(), up_to="order") is None
    assert "lacks 1 of" in reason(ids.to_numpy() + 1, ids.to_numpy(), up_to="order")
    assert reason(ids.astype(float), ids) is None
    assert reason(ids.astype(float)[::-1], ids, up_to="order") is None


def test_sparse_rows_may_differ_in_what_they_store():
    expected = sparse.eye_array(400, 500, format="lil")
    got = expected[::-1].copy()
    got[3, 499] = 1e-9
    assert reason(got, expected, up_to="order") is None
    assert reason([got, 1], [1, got.toarray()], up_to="order") is None
    got[3, 499] = 1
    assert "lacks 1 of the 400 expected items, in any order. One is row 396" in reason(
        got, expected, up_to="order"
    )
