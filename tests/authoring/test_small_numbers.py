"""A tiny expected number may be rounding noise or the answer, and `build` asks which."""

import re

import numpy as np
import pandas as pd
import pytest

from grader.values import Rule, doubtful_zero
from tests.support import Sample
from tests.values.helpers import reason, sent

NOTEBOOK = """
import grader
# ---
p = 0.5**100  # SOLUTION
# ---
q = grader.question("coins", points=2{question})

@q.check({check})
def likelihood():
    return p
"""


def notebook(check="", question=""):
    return NOTEBOOK.format(check=check, question=question)


def scores(sample):
    return {name: result.questions[0].score for name, result in sample.results().items()}


def test_build_asks_and_grade_changes_no_score_until_the_author_answers(tmp_path):
    sample = Sample.make(tmp_path, notebook())
    error = " ".join(sample.run("build", status=1).stderr.split())
    assert "cell 3: the check `likelihood` returns 7.9e-31, which could be rounding noise" in error
    assert not sample.stub_path.exists()
    noise, real = re.findall(r"give the check `(.*?)`", error)

    sample.write(notebook(noise))
    sample.build()
    sample.submit("right", {"p =": "p = 1 / 2**100"})
    sample.submit("zero", {"p =": "p = 0"})
    sample.write(notebook())
    assert "7.9e-31" in sample.grade().stderr
    assert scores(sample) == {"right": 2, "zero": 2}

    sample.write(notebook(real))
    assert "7.9e-31" not in sample.grade().stderr
    assert scores(sample) == {"right": 2, "zero": 0}


def test_an_imported_question_only_warns_and_a_judge_decides_for_itself(tmp_path):
    judged = """
@q.check
def judged():
    return p

@judged.judge
def same(got, expected):
    return got == expected"""
    warnings = (
        Sample.make(tmp_path, notebook(question=", imported=True") + judged).run("build").stderr
    )
    assert "`likelihood` returns 7.9e-31" in warnings
    assert "`judged`" not in warnings


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda p: p, "7.9e-31, which"),
        (lambda p: (-69.3, p), "7.9e-31 at `[1]`, which"),
        (lambda p: np.append(np.ones(5000), p), "at `[5000]`"),
        (lambda p: np.float32([0.9, 0.1, p * 1e23]), "7.9e-08 at `[2]`"),
        (lambda p: {"n": 3, "p": [1.0, p]}, "at `[1]` in `['p']`"),
        (lambda p: dict.fromkeys(range(200), 0.5) | {7: p}, "in `[7]`"),
        (lambda p: pd.DataFrame({"word": ["a"], "p": [p]}), "at row 0, column `'p'`"),
        (lambda p: {("a", p), "b"}, "in a set"),
    ],
)
def test_each_option_does_what_it_says(make, words):
    expected, zero = make(0.5**100), make(0.0)
    question = doubtful_zero([sent(expected)], Rule())
    assert words in question
    noise, real = (eval(f"dict({text})") for text in re.findall(r"check `(.*?)`", question))
    assert reason(zero, expected, **noise) is None
    assert reason(zero, expected, **real)
    assert reason(make(0.5**100 * (1 + 1e-7)), expected, **real) is None
    assert not any(doubtful_zero([sent(expected)], Rule(**rule)) for rule in (noise, real))


def test_rtol_alone_does_not_say_which():
    question = doubtful_zero([sent(1.0), sent(1e-20)], Rule(rtol=1e-3))
    assert "1e-20 in case 2" in question and "`rtol=0.001, atol=0`" in question


def test_what_leaves_no_doubt():
    by_chance = np.float32([*range(1, 500), 1e-8])
    for value in (0.0, 1e-9, np.eye(3), [1.0, 1e-9], "a", by_chance, [np.nan, np.inf]):
        assert doubtful_zero([sent(value)], Rule()) is None
    for rule in (Rule(rtol=0), Rule(at_most=1e-6)):
        assert doubtful_zero([sent(1e-20)], rule) is None
