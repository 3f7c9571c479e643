"""What a metric earns, and what `build` says of tiers that cannot be right."""

import ast
import math
import re

import numpy as np
import pytest

from grader import values
from grader.assignment.question_cell import read_question
from grader.course import Course
from grader.errors import GraderError, VerificationError
from grader.grading.build import verified
from grader.grading.runs import open_runs
from grader.limits import Limits
from grader.results.check_scoring import Context, score_check
from grader.results.key import Expected
from grader.results.observation import Outcome
from grader.results.record import Verdict
from tests.support import Sample

RISING, FALLING = "{0.7: 0.5, 0.85: 1}", "{0.5: 0.5, 0.2: 1}"


def question(options, judge=""):
    source = f'q = grader.question("q")\n@q.check({options})\ndef c():\n    return x\n'
    return source + (judge and f"@c.judge\ndef j(got, expected):\n    return {judge}\n")


def scored(tiers, *got, judge="", hidden=False):
    def encoded(cases):
        return tuple(values.encode(values.observe(case, Limits())) for case in cases)

    source = question(f"tiers={tiers}, cases={len(got)}, hidden={hidden}", judge)
    [check] = read_question(ast.parse(source)).checks
    expected = Expected(encoded([123] * len(got)))
    return score_check(check, expected, Outcome(encoded(got)), Context(lambda frame: None))


@pytest.mark.parametrize("judge", ["", "got"])
@pytest.mark.parametrize(
    ("tiers", "got", "score", "metric"),
    [
        (RISING, [0.699], 0, 0.699),
        (RISING, [np.float32(0.7)], 0.5, 0.7),
        (RISING, [np.array(42)], 1, 42),
        ("{0.85: 1, 0.7: 0.5}", [0.9], 1, 0.9),
        ("{0.85: 1}", [0.8], 0, 0.8),
        ("{0: 0.5, 2 / 3: 1}", [2 / 3], 1, 0.666667),
        (FALLING, [0.51], 0, 0.51),
        (FALLING, [0.1 + 0.4], 0.5, 0.5),
        (FALLING, [-3], 1, -3),
        ("{9e9: 0, 1234567: 1}", [1234568], 0, 1234568),
        (RISING, [0.9, 0.75, 0.8], 0.5, 0.75),
        (FALLING, [0.1, 0.3, 0.2], 0.5, 0.3),
    ],
)
def test_a_metric_earns_the_best_tier_that_it_reaches(tiers, got, score, metric, judge):
    result = scored(tiers, *got, judge=judge)
    assert (result.score, result.metric) == (score, metric)


@pytest.mark.parametrize("judge", ["", "got"])
@pytest.mark.parametrize("tiers", [RISING, FALLING])
@pytest.mark.parametrize(
    "got",
    [math.nan, math.inf, -math.inf, 10**400, False, None, "1", [0, 1], 1j],
    ids=lambda got: f"{got!r:.9}",
)
def test_what_is_no_finite_number_earns_nothing(got, tiers, judge):
    result = scored(tiers, 0.9, got, 0.1, judge=judge)
    assert (result.verdict, result.score, result.metric) == (Verdict.WRONG, 0, None)
    assert re.match(
        "1 of 3 cases failed. Case 2: .*(finite number|not accepted)", result.detail.reason
    )


def test_what_is_said():
    assert scored(FALLING, 0.9, 0.1).detail.reason == (
        "It takes 0.5 or less to earn 50% of this check's points. The worst of 2 cases counts."
    )
    rejected = scored(FALLING, 1, judge="False, 'Too few.'", hidden=True)
    assert rejected.detail.reason == "The result could not be measured."
    assert rejected.staff_detail.reason == "Too few."
    assert scored(RISING, 1, judge="True").verdict is Verdict.GRADER_FAULT


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("tiers={}", "best one must earn 1"),
        ("tiers={0.7: 2, 0.85: 4}", "best one must earn 1"),
        ("tiers={0.7: -1, 0.85: 1}", "from 0 to 1"),
        ("tiers={0.7: 1, 0.85: 1}", "more than the last"),
        ("tiers={0.7: 0.2, 0.9: 0.5, 0.8: 1}", "all rise"),
        ("tiers=[0.7, 0.85]", "is not valid"),
        ("tiers={'a': 1}", "is not valid"),
        ("tiers={1: 1}, at_least=0", "Remove `at_least`"),
        ("tiers={1: 1}, required=True", "Remove `required`"),
    ],
)
def test_bad_tiers_are_refused(options, told):
    with pytest.raises(GraderError, match=told):
        read_question(ast.parse(question(options)))


@pytest.mark.parametrize(
    ("cell", "told"),
    [
        (question(f"tiers={RISING}"), "gets 0.8 on `c`, short of the top tier"),
        (question("tiers={0.8: 1}"), "unclear whether lower or higher is better"),
        (question("", judge="got"), "earns 0.8 out of 1 on `c`.*`tiers=`"),
    ],
    ids=["short", "no direction", "no tiers"],
)
def test_the_reference_is_told_what_it_got(tmp_path, cell, told):
    Sample.make(tmp_path, f"import grader\n# ---\nx = 0.8  # SOLUTION\n# ---\n{cell}")
    with (
        open_runs(course := Course.find(tmp_path)) as runs,
        pytest.raises(VerificationError, match=told),
    ):
        verified(course, "hw", runs)
