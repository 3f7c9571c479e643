"""A pipeline that holds the notebook's own code, live and in grading."""

from tests.course.bundled import run_live, verdicts
from tests.support import Sample, answered

TEXT = """
import grader
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

LEAST = 0

class Clip(TransformerMixin, BaseEstimator):
    '''It keeps values within bounds.'''

    def __init__(self, most=5):
        self.most = most

    def fit(self, X, y=None):
        return self

    def transform(self, X):  # of any shape
        return X.clip(LEAST,
                      self.most)
# ---
model = make_pipeline(Clip(9), FunctionTransformer(lambda X: X[:, :2]), SVC())  # SOLUTION
# ---
q = grader.question("model")

@q.check
def steps():
    return model
"""
RIGHT = """
def first_two(rows):
    return rows[:, :2]
model = make_pipeline(Clip(most=9), FunctionTransformer(first_two), SVC())
"""


def test_own_code_is_known_by_how_it_is_written(tmp_path):
    sample = Sample.make(tmp_path, TEXT).build()
    answers = {
        "right": RIGHT,
        "setting": RIGHT.replace("most=9", "most=8"),
        "function": RIGHT.replace(":2", "1:"),
        "namesake": "class Clip(Clip):\n    def transform(self, X):\n        return X\n" + RIGHT,
    }
    for student, answer in answers.items():
        sample.submit(student, {"model =": answer})
    sample.grade()
    assert {name: r.questions[0].verdict.value for name, r in sample.results().items()} == {
        "right": "correct",
        "setting": "wrong",
        "function": "needs_marking",
        "namesake": "needs_marking",
    }
    [live] = verdicts(run_live(answered(sample.stub(), {"model =": RIGHT}), {}))
    assert live.startswith("✓")
