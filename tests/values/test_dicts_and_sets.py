"""Large dicts and sets travel as arrays, and are judged just as small ones are."""

import json

import numpy as np
import pytest

from grader import values
from grader.limits import Limits
from grader.values import Rule, aligning, calibrate, compare, decode, encode, to_python
from tests.values.helpers import LIMITS, reason, sent

COUNTS = {f"w{n}": n for n in range(1000)}
LARGE = [
    COUNTS,
    {(word, "a"): n / 7 for word, n in COUNTS.items()},
    {n: [n, 0.5] for n in range(200)},
    {n / 2: n if n % 2 else None for n in range(200)},
    set(range(1000)),
    set(COUNTS),
    {(n, -n) for n in range(200)},
    {(word, word) for word in COUNTS},
]


@pytest.mark.parametrize("obj", LARGE, ids=range(len(LARGE)))
def test_they_arrive_whole(obj):
    assert to_python(sent(obj)) == obj
    assert values.unusable(sent(obj)) is None
    assert values.preview(sent(obj)).endswith(", …}")
    turned = dict(reversed(obj.items())) if isinstance(obj, dict) else {*sorted(obj)[::-1]}
    assert reason(turned, obj) is None
    assert isinstance(obj, dict) or encode(sent(turned)) == encode(sent(obj))


def test_they_take_the_room_and_the_steps_of_a_list():
    for obj in (set(range(100_000)), dict.fromkeys(range(50_000), 0.5)):
        value = decode(encode(values.observe(obj, Limits(value_mb=1))), Limits(value_mb=1))
        assert len(list(aligning.align(value, value))) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"w7": 8}, "In your result, `['w7']` is `8`, but `7` was expected."),
        ({"w7": "7"}, "`['w7']` is the string `'7'`"),
        ({"w7": [7, 7]}, "`['w7']` is a list of 2 items"),
        ({"x": 1}, "has the unexpected key `'x'`"),
    ],
)
def test_the_wrong_entry_is_named(change, words):
    assert words in reason(COUNTS | change, COUNTS)


def test_a_mistake_in_every_entry_is_diagnosed():
    doubled = {word: 2 * n for word, n in COUNTS.items()}
    assert "2 times too large" in values.diagnose([sent(doubled)], [sent(COUNTS)]).specific
    assert values.is_placeholder(sent(COUNTS | {"w7": ...}))


@pytest.mark.parametrize("rule", [{}, {"rtol": 1e-3}, *({"up_to": u} for u in ("order", "sign"))])
def test_each_entry_is_judged_as_it_would_be_alone(rule):
    rng = np.random.default_rng(0)
    for _ in range(60):
        kind = [float, np.float32, round][rng.integers(3)]
        expected = {n: kind(n + 1.0) for n in range(150)}
        expected[0] = kind(rng.choice([0, 1e-7, 1e-3, 5]))
        got = expected | {0: rng.choice([1, -1]) * expected[0] + 10.0 ** rng.integers(-9, -2)}
        assert reason(got, expected, **rule) == reason({0: got[0]}, {0: expected[0]}, **rule)
    assert reason(dict(zip(COUNTS, reversed(COUNTS.values()), strict=True)), COUNTS, **rule)


def test_values_and_margins_as_the_first_release_stored_them():
    stored = decode(json.dumps(["dict", *(x for pair in COUNTS.items() for x in pair)]), LIMITS)
    assert compare(sent(COUNTS), stored) is None
    rooms = [np.full((2, 1), n % 2 * 1.5) for n in range(1000)]
    margin = sent(rooms)
    assert compare(sent(COUNTS | {"w7": 8}), stored, Rule(), margin) is None
    assert "`['w8']`" in compare(sent(COUNTS | {"w8": 9}), stored, Rule(), margin)
    members = decode(json.dumps(["set", *sorted(range(1000), key=str)]), LIMITS)
    assert compare(sent(set(range(1000))), members) is None
    assert "lacks 1 of" in compare(sent(set(range(1, 1001))), members)


def test_a_noisy_dict_keeps_its_margins_however_the_answer_holds_its_numbers():
    rng = np.random.default_rng(0)
    draws = rng.normal(np.arange(120), 0.01, (21, 120))
    centre, margin = calibrate([sent(dict(enumerate(draw))) for draw in draws[1:]])
    for answer in (draws[0], draws[0][:, None]):
        assert compare(sent(dict(enumerate(answer))), centre, Rule(), margin) is None
        assert compare(sent(dict(enumerate(answer + 0.5))), centre, Rule(), margin)
