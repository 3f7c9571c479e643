"""Which of a caller's objects a function is seen to change."""

import ast
from collections import namedtuple

import numpy as np
import pytest

from grader.kernel.causes.history import History, lines_of
from grader.kernel.plain_data import copy_data
from grader.kernel.progress import _digest

HELPER = "def centre(rows):\n    rows -= rows.mean()\n"


@pytest.mark.parametrize(
    ("body", "change"),
    [
        ("x.drop(0, inplace=True)", "x.drop(0, inplace=True)"),
        ("rest = x.drop(0, inplace=True)", "rest = x.drop(0, inplace=True)"),
        ("return x.drop(0, inplace=True)", "return x.drop(0, inplace=True)"),
        ("x.drop(0, inplace=False)", None),
        ("np.random.shuffle(x)", "np.random.shuffle(x)"),
        ("data.sort()", "data.sort()"),
        ("new = x; new[0] = 1", "new[0] = 1"),
        ("x[0] = 1; x = x.copy()", "x[0] = 1"),
        ("x = centre(x)", "rows -= rows.mean()"),
        ("x = x.copy(); x[0] = 1", None),
        ("new = x; new = new[:]; new.sort()", None),
        ("centre(x + 1)", None),
        ("x -= 1", None),
        ("del x", None),
        ("x.head()", None),
        ("data = []; data.append(x)", None),
        ("for x in [[]]: x.append(1)", None),
        ("return f(x)", None),
    ],
)
@pytest.mark.parametrize("call", ["f(1, data)", "print(f(n=1, x=data))"])
def test_a_change_is_followed_to_the_caller_s_name(body, change, call):
    *_, ran = History().add(lines_of(f"data = load()\n{HELPER}def f(n, x):\n    {body}\n{call}"))
    effect = ran.side_effects.get("data")
    assert (ast.unparse(effect.statement) if effect and effect.is_sure else None) == change


def test_what_the_reference_may_update_in_place_is_no_constant():
    *_, ran = History().add(lines_of("w = load()\ndef learn(v):\n    v += 1\nlearn(w)"))
    assert ran.alters == {"w"}


def test_a_named_tuple_is_watched_and_copied_for_a_check():
    world = namedtuple("World", ["reward"])(np.zeros(2))
    before = _digest(world)
    copy_data(world).reward[0] = 1
    assert _digest(world) == before
    world.reward[0] = 1
    assert _digest(world) != before
