"""Every kind of check, graded through the real command."""

import html
import re

import pytest

from tests.support import Sample

pytestmark = pytest.mark.xdist_group("feedback")

SOLUTION = """
import grader
import matplotlib.pyplot as plt
import numpy as np
xs = np.array([1.0, 2.0, 6.0])
# ---
def centre(x):
    ### BEGIN SOLUTION
    return x - x.mean()
    ### END SOLUTION
# ---
q = grader.question("centre", points=4)

@q.check
def on_three():
    return centre(xs)

@q.check(hidden=True)
def on_a_secret():
    return centre(np.array([7310.0, 9990.0]))

@q.check(required=True)
def by_hand():
    "Uses no scikit-learn, and leaves its input alone"
    watched = grader.watch(centre, xs)
    return "sklearn" in watched.modules, watched.mutated, watched.raised

@q.check(at_most=20, points=0)
def vectorised():
    return grader.watch(centre, np.arange(500.0)).lines
# ---
%%mistake Use the mean, not the median.
def centre(x):
    return x - np.median(x)
# ---
def variance(x):
    ### BEGIN SOLUTION
    return np.mean(centre(x) ** 2)
    ### END SOLUTION
# ---
q = grader.question("variance", points=2, builds_on=["centre"])

@q.check
def of_three():
    return variance(xs)
# ---
def spread(x):
    return abs(centre(x)).sum()  # SOLUTION
# ---
q = grader.question("spread")

@q.check
def of_three():
    return spread(xs)
# ---
def label(x):
    return (x > 0).astype(int)  # SOLUTION
# ---
q = grader.question("label", points=4)

@q.check(up_to="relabeling")
def groups():
    return label(np.array([-1, 1, 2]))

@q.check(hidden=True)
def held_out():
    return label(np.loadtxt("hidden/inputs/x.csv"))

@held_out.judge
def accuracy(got, expected):
    import numpy as np
    return np.mean(got == np.loadtxt("hidden/y.csv")), "Judged against 1 0 1 1"
# ---
estimate = np.random.normal(5, 1, size=400).mean()  # SOLUTION
# ---
q = grader.question("estimate")

@q.check(noisy=True)
def near_five():
    return estimate
# ---
plt.scatter(xs, xs**2)  # SOLUTION
# ---
q = grader.question("plot")

@q.check
def points():
    return grader.figures().points
# ---
np.random.seed(0)
# ---
LIMIT = 3  # SOLUTION
# ---
q = grader.question("limit", points=4)

@q.assertion(points=1)
def is_a_number():
    doubled = LIMIT * 2
    assert np.random.rand() == 0.5488135039273248
    assert doubled > 0, "It must be positive."

@q.assertion(hidden=True)
def by_degrees():
    return doubled / 2
# --- markdown
Why?
BEGIN SOLUTION
Because.
END SOLUTION
# ---
q = grader.question("why", points=2, manual=True)
"""
RIGHT = {
    "def centre": "def centre(x):\n    return x - sum(x) / len(x)",
    "def variance": "def variance(x):\n    return (centre(x) ** 2).mean()",
    "def spread": "def spread(x):\n    return sum(abs(centre(x)))",
    "def label": "def label(x):\n    return [int(v > 0) for v in x]",
    "estimate =": "estimate = 5 + np.random.default_rng(1).normal(size=400).mean()",
    "...  # YOUR CODE HERE": "plt.plot(xs, xs * xs, 'o')",
    "LIMIT =": "LIMIT = 3",
    "Why?": "Why?\nIt just is.",
}
SPY = """
import os
if os.path.exists("seen"):
    print("SAVED", open("seen").read())
print("VISIBLE", os.path.exists("hidden"))
def centre(x):
    if len(x) == 2:
        print(x); open("seen", "w").write(str(x)); plt.title(str(x)); plt.show()
        raise type(f"E{int(x[0])}", (Exception,), {})(str(x))
    return x - x.mean()
"""
CLASS = {
    "right": {},
    "median": {"def centre": "def centre(x):\n    return x - np.median(x)"},
    "both_wrong": {
        "def centre": "def centre(x):\n    return x",
        "def variance": "def variance(x):\n    return sum(centre(x) ** 2)",
    },
    "fixed_at_the_end": {
        "def centre": "def centre(x):\n    return x",
        'check("why")': "def centre(x):\n    return x - x.mean()\ngrader.check('centre')",
    },
    "only_later": {"def centre": "def centre(x):\n    raise NotImplementedError"},
    "mutates": {"def centre": "def centre(x):\n    x -= x.mean()\n    return x"},
    "library": {
        "def centre": "from sklearn.preprocessing import scale\n"
        "def centre(x):\n    return scale(x, with_std=False)"
    },
    "loops": {
        "def centre": "def centre(x):\n    m = x.mean()\n    return np.array([v - m for v in x])"
    },
    "flipped_labels": {"def label": "def label(x):\n    return np.where(x > 0, 0, 1)"},
    "one_label_off": {"def label": "def label(x):\n    return np.where(x > 0.5, 1, 0)"},
    "ragged_labels": {"def label": "def label(x):\n    return [1, 0]"},
    "biased": {"estimate =": "estimate = np.random.normal(6, 1, size=400).mean()"},
    "other_plot": {"...  # YOUR CODE HERE": "plt.scatter(xs, xs)"},
    "low_limit": {"LIMIT =": "LIMIT = 1.5"},
    "negative_limit": {"LIMIT =": "LIMIT = -1"},
    "silent": {"Why?": "Why?\n*YOUR ANSWER HERE*"},
    "spy": {"def centre": SPY},
    "crashing_spy": {"def centre": SPY.replace("raise type", "os._exit(0); type")},
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    files = {"hidden/inputs/x.csv": "3\n-2\n0.25\n9\n", "hidden/y.csv": "1\n0\n1\n1\n"}
    text = SOLUTION.replace(
        "plt.scatter(xs, xs**2)  # SOLUTION", "# draw\nplt.scatter(xs, xs**2)  # SOLUTION"
    )
    sample = Sample.make(tmp_path_factory.mktemp("feedback"), text, files=files).build()
    for student, answers in CLASS.items():
        typed = RIGHT | answers
        typed["# draw"] = typed.pop("...  # YOUR CODE HERE")
        sample.submit(student, typed)
    sample.grade()
    return sample


@pytest.fixture(scope="module")
def results(sample):
    return {who: {q.name: q for q in r.questions} for who, r in sample.results().items()}


@pytest.mark.parametrize(
    ("student", "question", "verdict", "score"),
    [
        ("right", "why", "needs_marking", 0),
        ("silent", "why", "not_attempted", 0),
        ("median", "centre", "partial", 2),
        ("median", "variance", "correct", 2),
        ("median", "spread", "wrong", 0),
        ("both_wrong", "variance", "wrong", 0),
        ("fixed_at_the_end", "centre", "correct", 4),
        ("fixed_at_the_end", "variance", "correct", 2),
        ("only_later", "variance", "correct", 2),
        ("mutates", "centre", "wrong", 0),
        ("library", "centre", "wrong", 0),
        ("loops", "centre", "partial", 4),
        ("flipped_labels", "label", "partial", 2),
        ("one_label_off", "label", "partial", 3.5),
        ("ragged_labels", "label", "wrong", 0),
        ("biased", "estimate", "wrong", 0),
        ("other_plot", "plot", "wrong", 0),
        ("low_limit", "limit", "partial", 2.5),
        ("negative_limit", "limit", "wrong", 0),
    ],
)
def test_score(results, student, question, verdict, score):
    result = results[student][question]
    assert (result.verdict, result.score) == (verdict, score)


def test_right_answers_earn_every_automatic_point(results):
    assert [q.name for q in results["right"].values() if q.verdict != "correct"] == ["why"]


def test_the_report_explains(sample, results):
    page = html.unescape(sample.report("median"))
    assert "Use the mean, not the median." in page
    assert "tried again on top of a correct" in page
    assert results["median"]["spread"].note.endswith("Fix `centre` first.")
    assert "fails even on top of a correct" in results["both_wrong"]["variance"].note
    assert not results["both_wrong"]["centre"].hint
    assert "earns nothing until “Uses no scikit-learn" in results["library"]["centre"].note
    assert "It must be positive." in sample.report("negative_limit")
    assert "should have 4" in results["ragged_labels"]["label"].checks[1].staff_detail.reason


@pytest.mark.parametrize("student", ["spy", "crashing_spy", "both_wrong", "one_label_off"])
def test_nothing_hidden_reaches_a_report(sample, student):
    page = re.sub(r"base64,[^\"]+", "", sample.report(student))
    for secret in (
        "7310",
        "9990",
        "1340",
        "Judged against",
        "VISIBLE True",
        "SAVED [",
        "x - x.mean()\n#",
    ):
        assert secret not in page


def test_the_spy_did_see_the_hidden_input(results):
    hidden = results["spy"]["centre"].checks[1]
    assert hidden.detail.reason == "Your code raised an exception."
    assert "7310" in hidden.staff_detail.reason
    assert [output.mime for output in results["spy"]["centre"].outputs] == ["text/plain"]
