"""A function changes its argument, and the same check uses that data again."""

import ast
from pathlib import Path

import pandas as pd
import pytest

import grader
from grader.kernel.arguments import WATCHER, Watcher, reused, watched
from grader.kernel.calling import Call, call_check
from grader.limits import Limits
from grader.values import decode, to_python
from tests.support import Sample

pytestmark = pytest.mark.xdist_group("changed arguments")

SOLUTION = """
import grader
import numpy as np
import pandas as pd
X = np.array([1.0, 2.0, 6.0])
# ---
class Scaler:
    def fit(self, X):
        self.mean = X.mean()  # SOLUTION
        return self
    def transform(self, X):
        return X - self.mean  # SOLUTION
# ---
q = grader.question("fit", answer="Scaler.fit")
@q.check
def mean(): return Scaler().fit(X).mean
# ---
q = grader.question("transform", answer="Scaler.transform", builds_on=["fit"])
@q.check
def given(): return Scaler().fit(X).transform(X)
@q.check(hidden=True)
def own_data(rng):
    secret = rng.normal(5, 1, 4)
    return Scaler().fit(secret).transform(secret)
# ---
def labels(table):
    return table["y"]  # SOLUTION
# ---
q = grader.question("labels")
@q.check
def twice():
    table = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
    return labels(table) + labels(table)
# ---
def nudge(w):
    w += 1  # SOLUTION
# ---
q = grader.question("nudge")
@q.check
def in_place():
    w = np.zeros(2)
    nudge(w)
    return w
# ---
def gap(a, b):
    return abs(a - b).sum()  # SOLUTION
# ---
q = grader.question("gap")
@q.check
def of_two(): return gap(np.array([1.0, 5]), 2)
# ---
def gaps(a):
    return [gap(a, 1), gap(a, 2)]  # SOLUTION
# ---
q = grader.question("gaps", builds_on=["gap"])
@q.check
def from_each(): return gaps(X)
"""
IN_PLACE = {"def gap(": "def gap(a, b):\n    a -= b\n    return abs(a).sum()"}


def scaler(fit="self.mean = X.mean()", transform="return X - self.mean"):
    first = f"    def fit(self, X):\n        {fit}\n        return self"
    second = f"    def transform(self, X):\n        {transform}"
    return {"class Scaler": f"class Scaler:\n{first}\n{second}"}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    sample = Sample.make(tmp_path_factory.mktemp("arguments"), SOLUTION).build()
    sample.submit("centres", scaler(fit="self.mean = X.mean(); np.asarray(X)[:] -= self.mean"))
    sample.submit("adds", scaler(transform="X += self.mean; return X"))
    sample.submit("pops", {"def labels": "def labels(table):\n    return table.pop('y')"})
    sample.submit("overshoots", {"def nudge": "def nudge(w):\n    w += 2"})
    for name, first in ("within", 1), ("both", 4):
        gaps = f"def gaps(a):\n    return [gap(a, b) for b in ({first}, 2)]"
        sample.submit(name, IN_PLACE | {"def gaps": gaps})
    sample.grade()
    return sample


def question(sample, student, name):
    return next(q for q in sample.results()[student].questions if q.name == name)


def test_a_right_answer_that_another_right_one_spoilt_goes_to_a_ta(sample):
    assert question(sample, "centres", "fit").verdict == "correct"
    spoilt = question(sample, "centres", "transform")
    assert spoilt.verdict == "needs_marking"
    assert spoilt.note.startswith("Your answer to `Scaler.fit` changes the data that it is given")
    public, hidden = spoilt.checks
    assert public.hint.startswith("The call to `fit` changed `X`, which the check also uses")
    assert hidden.hint.startswith("Your code changed data that it was given")
    assert "secret" not in sample.report("centres")


def test_so_does_one_that_calls_the_other_twice(sample):
    assert question(sample, "within", "gap").verdict == "correct"
    spoilt = question(sample, "within", "gaps")
    assert spoilt.verdict == "needs_marking"
    assert "`gap` passes its checks, but `a -= b` can change the data" in spoilt.note
    assert question(sample, "both", "gaps").verdict == "wrong"


def test_an_answer_that_spoils_itself_is_settled(sample):
    assert question(sample, "adds", "transform").verdict == "wrong"


def test_the_change_is_named_where_it_ends_in_an_error(sample):
    result = question(sample, "pops", "labels")
    assert result.verdict == "error"
    assert result.checks[0].hint.startswith("The call to `labels` changed `table`")


def test_a_change_that_the_solution_makes_too_is_not_blamed(sample):
    result = question(sample, "overshoots", "nudge")
    assert result.verdict == "wrong"
    assert "changed" not in result.checks[0].hint


def test_the_student_s_own_check_says_so(sample):
    notebook = next(sample.submissions.rglob("centres*"))
    assert "The call to `fit` changed `X`" in sample.run("check", notebook, status=1).stdout


@pytest.mark.parametrize(
    ("source", "altered"),
    [
        ("grow(xs); found = len(xs)", [("grow", "xs")]),
        ("found = size(grow(xs), xs)", [("grow", "xs")]),
        ("found = [grow(items=xs) for _ in 'ab'][0] and 2", [("grow", "xs")]),
        ("found = len(grow(xs))", []),
        ("found = size(ys := [*xs, 1], ys)", []),
    ],
)
def test_only_the_call_that_made_the_change_is_named(source, altered):
    def grow(items):
        items.append(0)
        return items

    scope = {"xs": [5], "grow": grow, "size": lambda a, b: len(a), WATCHER: Watcher()}
    exec(compile(watched(ast.parse(source)), "check", "exec"), scope)
    assert (scope["found"], scope[WATCHER].altered) == (2, altered)
    assert {*altered} <= {*reused(source)}


HELPER = "def fitted(data): return fit(data)\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def c():\n X = make()\n y = X @ w\n return fit(X, y)", []),
        ("def c():\n X = fit(X0)\n X = fit(X)\n return X", []),
        ("def c(): return model(len(X)).fit(X)", [("len", "X")]),
        ("def c(): return [fit(part) for part in parts]", []),
        ("def c():\n for n in (1, 2):\n  X = make()\n  fit(X)", []),
        (f"{HELPER}def c():\n data = make()\n return fitted(data)", []),
        ("def c():\n for n in (1, 2):\n  fit(X)", [("fit", "X")]),
        ("def c(): return X - fit(X)", [("fit", "X")]),
        ("def c(): return fit(X, X[:3])", [("fit", "X")]),
        (f"{HELPER}def c(): return fitted(X).predict(X)", [("fit", "data"), ("fitted", "X")]),
        ("def fitted(): return fit(X)\ndef c(): return fitted().predict(X)", [("fit", "X")]),
    ],
)
def test_data_is_reused_only_if_it_is_read_after_the_call(source, expected):
    assert reused(source) == expected


def checked(body, answer, **names):
    names |= {"__name__": "__main__", "grader": grader}
    exec(answer, names)
    return call_check(Call("q", "check", f"def check(): return {body}", 1), names, Limits())


def test_reading_a_dated_table_does_not_change_it():
    days = pd.DataFrame({"rain": [1, 2]}, index=pd.date_range("2020", periods=2))
    outcome = checked("first(days), len(days)", "def first(t): return t.loc['2020']", days=days)
    assert outcome.altered == ()


def test_the_student_s_own_objects_may_keep_what_they_like():
    answer = "class Layer: pass\nlayers = [Layer()]\ndef run(layers): layers[0].last = 1"
    assert checked("run(layers), len(layers)", answer).altered == ()


def test_watching_does_not_hide_the_size_of_the_data():
    answer = "def total(xs): return sum(xs)\nother = [1, 2, 3]"
    assert checked("total(xs) + len(xs)", answer, xs=[*range(150)]).sizes == (150,)


def test_watching_is_not_taken_for_the_student_s_work(monkeypatch):
    monkeypatch.chdir(Path(grader.__file__).parents[1])
    outcome = checked("grader.watch(lambda: len(xs) + len(xs)).lines", "xs = [1]")
    assert to_python(decode(outcome.values[0], Limits())) == 1
