"""Right answers that treat the notebook's objects differently from the reference."""

import pytest

from grader.assignment.notebook_file import FileCell, read_cells, write_cells
from tests.support import Sample

pytestmark = pytest.mark.xdist_group("objects")

SOLUTION = """
import grader, numpy as np, pandas as pd, matplotlib.pyplot as plt
from collections import Counter
from sklearn.linear_model import Ridge
rng = np.random.default_rng(0)
df = pd.DataFrame({"a": [1.0, None, 3, 4], "s": list("xyxy")})
kinds = pd.DataFrame({"s": list("xyx")})
losses, cut = [], 2
X, y = np.arange(8.0)[:, None], np.arange(8.0) ** 2
def fill(values): values.append(1)
# ---
kinds["s"] = kinds["s"].astype("category")
# ---
# clean
### BEGIN SOLUTION
df.dropna(inplace=True)
fill(losses)
codes = kinds["s"].cat.codes
### END SOLUTION
# ---
q = grader.question("clean")
@q.check
def frame(): return df.query("a > @cut"), len(df), losses, codes
@q.check(hidden=True)
def again(): return frame()
# ---
# fit
### BEGIN SOLUTION
model = Ridge().fit(X, y)
counts = dict(Counter("aab"))
def init(n): return rng.normal(size=n)
### END SOLUTION
# ---
q = grader.question("fit")
@q.check
def drawn(): return init(2), rng.normal()
@q.check(hidden=True)
def later(): return model.predict(X), counts, init(3)
# ---
mean = y.mean()  # SOLUTION
# ---
q = grader.question("mean")
@q.check
def value(): return mean
# ---
var = ((y - mean) ** 2).mean() + 0 * rng.normal()  # SOLUTION
# ---
q = grader.question("var", builds_on=["mean"])
@q.check
def value(): return var
# ---
kinds["n"] = max(1, 2)
plt.plot([9, 9])
# ---
plt.plot(kinds["n"])  # SOLUTION
# draw
# ---
q = grader.question("plot")
@q.check
def line(): return grader.figures().lines[-1], len(grader.figures().lines), sum([1])
# ---
print("Your mean is", mean)
"""
RIGHT = {
    "# clean": "df = df.dropna()\nlosses = [1]\ncodes = kinds['s'].cat.codes",
    "# fit": "model = Ridge().fit(X, y)\ncounts = Counter('aab')\n"
    "def init(n): return rng.normal(size=n)",
    "mean = ": "mean = sum(y) / 8",
    "var = ": "var = y.var()",
    "# draw": "plt.plot(kinds['n'])",
}
CLASS = {
    "rebinds": ({}, []),
    "changes_them_later": (
        {"var = ": "var = y.var()\nmodel.fit(X[:3], y[:3])\ndel counts['a']\nrng.normal(size=9)"},
        [],
    ),
    "uses_their_own_variable": (
        {
            "mean = ": "n = len(y)\nmean = y.sum() / (n - 1)",
            "var = ": "var = sum((y - mean) ** 2) / n",
        },
        ["mean"],
    ),
    "counts_in_their_own_loop": (
        {
            "mean = ": "mean = n = 0\nfor v in y:\n    mean += v; n += 1\nmean /= n - 1",
            "var = ": "var = sum((y - mean) ** 2) / n",
        },
        ["mean"],
    ),
    "shadows_builtins": ({"mean = ": "sum = y.sum(); max = 8; mean = sum / max"}, []),
    "copies_a_given_frame": ({"mean = ": "kinds = kinds.copy()\nmean = y.mean()"}, []),
    "adds_their_own_column": (
        {
            "mean = ": "kinds = kinds.assign(one=1)\nmean = y.mean()",
            "# draw": "plt.plot(kinds.n * kinds.one)",
        },
        [],
    ),
    "fills_their_own_container": (
        {
            "mean = ": "d = pd.DataFrame()\nd['y'] = y\nmean = d.y.sum() / 2",
            "var = ": "var = ((d.y - mean) ** 2).mean()",
        },
        ["mean"],
    ),
    "spoils_the_data_by_an_alias": ({"mean = ": "mean = y\nmean /= 2"}, ["mean"]),
    "holds_a_lambda": (
        {
            "# fit": RIGHT["# fit"] + "\nfrom collections import defaultdict as d\n"
            "counts = d(lambda: 0, counts)",
            "var = ": "var = y.var() + counts['z']",
        },
        [],
    ),
    "plots_out_of_curiosity": ({'check("var")': "plt.plot([1, 2, 3]); plt.show()"}, []),
    "does_nothing_to_the_frame": ({"# clean": "losses = [1]\ncodes = [0, 1, 0]"}, ["clean"]),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    sample = Sample.make(tmp_path_factory.mktemp("objects"), SOLUTION).build()
    for student, (answers, _) in CLASS.items():
        sample.submit(student, RIGHT | answers)
    sample.grade()
    return sample.results()


@pytest.mark.parametrize("student", CLASS)
def test_only_wrong_answers_lose_marks(results, student):
    lost = [
        question.name for question in results[student].questions if question.verdict != "correct"
    ]
    assert lost == CLASS[student][1]


def test_a_report_holds_only_output_that_depends_on_the_student(results):
    outputs = results["rebinds"].questions[-1].outputs
    assert [output.mime for output in outputs] == ["image/png", "text/plain"]
    assert outputs[1].data == "Your mean is 17.5\n"


def test_training_a_keras_model_further_costs_no_earlier_marks(tmp_path):
    text = """
    import grader, keras, numpy as np
    from keras.layers import Dense
    x = np.ones((4, 1))
    # ---
    model = keras.Sequential([keras.Input([1]), Dense(1, None, True, "ones")])  # SOLUTION
    # ---
    q = grader.question("model")
    @q.check(hidden=True)
    def output(): return model(x), model
    # ---
    model.compile("adam", "mae")
    """
    sample = Sample.make(tmp_path, text).build()
    answer = "model = keras.Sequential([keras.Input([1]), Dense(1, None, True, 'ones')])"
    path = sample.submit("ann", {"model =": answer})
    more = FileCell("code", "model.compile('sgd', 'mse')\nmodel.fit(x, 5 * x, verbose=0)")
    write_cells(path, [*read_cells(path.read_bytes()), more])
    sample.submit("bo", {"model =": answer.replace("Dense(1,", "Dense(2,")})
    sample.grade()
    assert sample.results()["ann"].score == 1
    assert "adam" not in sample.results()["bo"].questions[0].checks[0].staff_detail.expected


def test_a_given_change_is_made_once(tmp_path):
    text = """
    import grader, numpy as np
    X, losses, w = np.ones(4), [], 8.0
    # ---
    def step(w):
        return w / 2  # SOLUTION
    # ---
    X[:] /= 10
    for _ in range(3):
        w = step(w)
        losses.append(w)
    # ---
    last = X.sum(), losses[-1]  # SOLUTION
    # ---
    q = grader.question("last")
    @q.check
    def value(): return last
    """
    sample = Sample.make(tmp_path, text).build()
    step = "losses = []\nX = X.reshape(2, 2)\ndef step(w): return 0.5 * w"
    sample.submit("ann", {"def step": step, "last =": "last = X.sum(), losses[-1]"})
    sample.grade()
    assert sample.results()["ann"].score == 1
