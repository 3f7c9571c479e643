import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks.noise import SPREADS, measure
from grader.values import BadValue, Rule, calibrate, compare, decode, encode
from tests.values.helpers import LIMITS, sent


def calibrated(samples, **options):
    rule = Rule(**options)
    band = calibrate(list(map(sent, samples)), rule)
    centre, margin = (decode(encode(value), LIMITS) for value in band)
    return lambda got: compare(sent(got), centre, rule, margin) is None


@pytest.mark.parametrize("name", ["normal", "chi-square, 1 d.f."])
def test_correct_answers_are_rarely_rejected(name):
    rate, reach = measure(SPREADS[name], 1, 100)
    assert rate < 1e-3 and reach < 16
    assert measure(SPREADS[name], 300, 5)[0] < 1e-3


def test_each_part_has_its_own_margin():
    def run(loss=1e-4, prediction=19.0, epochs=300):
        return {"loss": loss, "at_10": [prediction], "epochs": epochs, "optimizer": "sgd"}

    noise = np.random.default_rng(0).normal(size=20)
    passes = calibrated([run(1e-4 * z**2, 19 + 0.01 * z) for z in noise])
    assert passes(run(7e-4, 19.03)) and passes(run(0.0))
    assert not any(map(passes, [run(loss=0.01), run(prediction=19.2), run(epochs=301)]))


def test_an_allowed_difference_is_not_noise():
    rng = np.random.default_rng(0)
    samples = [rng.choice([-1, 1]) * rng.normal([3, 4], 0.01) for _ in range(20)]
    passes = calibrated(samples, up_to="sign")
    assert passes([-3, -4]) and not passes([4, 3])


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (["a", "b"], "not a number"),
        ([[1], [1, 2]], "structure changes"),
        ([1.0, np.nan], "NaN"),
        ([pd.Series([1], ["a"]), pd.Series([1], ["b"])], "row labels"),
        ([{(1,), (2, 3)}, {(1,), (2, 4)}], "no order"),
        ([1.0], "two seeds"),
    ],
)
def test_what_cannot_be_calibrated(samples, cause):
    with pytest.raises(BadValue, match=cause):
        calibrated(samples)


def test_noisy_rows_in_any_order():
    rng = np.random.default_rng(0)
    centres = np.array([[0.0, 0], [0, 5], [5, 0]])
    samples = [rng.permutation(rng.normal(centres, 0.01)) for _ in range(20)]
    passes = calibrated(samples, up_to="order")
    assert passes(centres[::-1]) and not passes(centres * 1.1)


@pytest.mark.parametrize("count", [30, 1200])
def test_noisy_rows_in_any_order_get_a_narrow_margin_at_any_size(count):
    rng = np.random.default_rng(0)
    rows = np.column_stack(np.divmod(np.arange(count), 10)) * [1.0, 1000.0]

    def run():
        return rng.permutation(rng.normal(rows, [0.01, 10]))

    passes = calibrated([run() for _ in range(20)], up_to="order")
    assert passes(run())
    assert not passes(run() + np.array([0, 400])) and not passes(run() + np.array([0.4, 0]))


def test_noisy_rows_in_any_order_keep_their_steady_column():
    rng = np.random.default_rng(0)
    scores = rng.uniform(size=200)

    def run(ids):
        return rng.permutation(np.column_stack([ids, rng.normal(scores, 0.01)]))

    passes = calibrated([run(np.arange(200)) for _ in range(20)], up_to="order")
    assert passes(run(np.arange(200))) and not passes(run(np.arange(200) ^ 1))


def test_a_noisy_number_keeps_its_margin_beside_a_large_sparse_matrix():
    matrix, rng = sparse.eye_array(400), np.random.default_rng(0)
    passes = calibrated([(matrix, rng.normal(1, 0.01)) for _ in range(20)])
    assert passes((matrix, 1.02)) and passes((matrix.toarray(), 1.02))
    assert not passes((matrix, 2))


def test_noisy_rows_in_any_order_keep_their_text():
    rng = np.random.default_rng(0)

    def run(centre=0):
        table = pd.DataFrame(rng.normal(centre, 0.1, (4, 2))).assign(name=list("abcd"), gap=np.nan)
        return table.sample(frac=1, random_state=rng, ignore_index=True)

    passes = calibrated([run() for _ in range(20)], up_to="order")
    assert passes(run()) and not passes(run(3))
