# ruff: noqa: E501
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier as Tree

from grader.values import may_be_right, to_python
from tests.values.helpers import reason, sent

TABLE = pd.DataFrame({"age": [1.0, 2], "fare": [3.0, 5], "port": ["a", "b"]})
NUMBERS = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())


def columns(numbers=("age", "fare"), steps=NUMBERS, **options):
    picked = list(numbers) if isinstance(numbers, tuple) else numbers
    return make_column_transformer((steps, picked), (OneHotEncoder(), ["port"]), **options)


def search(name="svc", grid=(0.1, 1, 10), **options):
    steps = Pipeline([("scale", StandardScaler()), (name, SVC())])
    return GridSearchCV(steps, {f"{name}__C": grid}, **options)


def vote(*parts, **options):
    return VotingClassifier([(f"m{n}", part) for n, part in enumerate(parts)], **options)


MODEL = make_pipeline(columns(), SVC(C=2))
SWAPPED = [("c", OneHotEncoder(sparse_output=False), ("port",)), ("n", NUMBERS, ["fare", "age"])]
BY_TYPE = make_column_selector(dtype_include=np.number)

# fmt: off
SAME = [
    (MODEL, Pipeline([("a", ColumnTransformer(SWAPPED, n_jobs=2)), ("b", "passthrough"), ("c", SVC(C=2.0, random_state=1))])),
    (MODEL, make_pipeline(make_pipeline(columns(TABLE.columns[:2])), SVC(C=2, kernel="rbf")).fit(TABLE, [0, 1])),
    (columns().fit(TABLE), columns(BY_TYPE).fit(TABLE)), (columns().fit(TABLE), columns([0, 1]).fit(TABLE)),
    (columns(BY_TYPE), columns(make_column_selector(dtype_include=["number"])).fit(TABLE)),
    (columns(steps="passthrough").fit(TABLE), ColumnTransformer(SWAPPED[:1], remainder="passthrough").fit(TABLE)),
    (columns(), ColumnTransformer([*SWAPPED, ("d", "drop", ["name"])])),
    (SVC(), make_pipeline(SVC())), (search(), search("clf", np.logspace(1, -1, 3), cv=5)),
    (search(), search(cv=StratifiedKFold(5), scoring="accuracy")), (MLPClassifier((9,)), MLPClassifier(9)),
    (KNeighborsClassifier(p=1), KNeighborsClassifier(metric="manhattan", algorithm="brute")),
    (LogisticRegression(), LogisticRegression(penalty="l2")), (SVC(kernel="linear"), SVC(kernel="linear", gamma=1)),
    (vote(SVC(), Tree()), vote(Tree(), SVC())),
    (FunctionTransformer(np.log1p), FunctionTransformer(lambda x: np.log(1 + x))),
]
DIFFERENT = [
    (MODEL, make_pipeline(columns(), SVC()), "whose `SVC` has `C=1`, but `2` was expected"),
    (MODEL, make_pipeline(columns(steps=NUMBERS[1]), SVC(C=2)), "0 `SimpleImputer` steps (it should have 1)"),
    (MODEL, SVC(), "scikit-learn estimator with 0"),
    (columns(), columns(("age",)), "the place `columns ['age']`, but `columns ['age', 'fare']`"),
    (columns().fit(TABLE), columns([0]).fit(TABLE), "the place"),
    (columns(), columns(remainder="passthrough"), "1 `passthrough` step"),
    (columns(), columns(steps=make_pipeline(NUMBERS[1], NUMBERS[0])), "another arrangement"),
    (columns(), columns(steps=make_pipeline(SimpleImputer(), StandardScaler())), "`strategy='mean'`"),
    (StandardScaler(), MinMaxScaler(), "of the kind `MinMaxScaler`"),
    (search(), search(grid=[1, 10]), "`param_grid.SVC.C=[1, 10]`"), (search(), search(cv=3), "`cv=3`"),
    (search(cv=KFold(3)), search(cv=KFold(3, shuffle=True)), "`cv.shuffle=True`"),
    (BaggingClassifier(Tree(max_depth=2)), BaggingClassifier(Tree()), "`max_depth=None`"),
    (vote(SVC(), Tree(), weights=[1, 2]), vote(Tree(), SVC(), weights=[1, 2]), "arrangement"),
    (FunctionTransformer(lambda x: np.log(1 + x)), FunctionTransformer(lambda x: np.log(x)), "`func.sample_output="),
    (Tree(max_features=1.0), Tree(max_features=1), "`max_features=1`"),
    (SVC(), SVC, "a scikit-learn estimator was expected"),
]
# fmt: on


@pytest.mark.parametrize(("expected", "got"), SAME)
def test_other_spellings_match(expected, got):
    assert reason(got, expected) is None
    assert reason(expected, got) is None


@pytest.mark.parametrize(("expected", "got", "words"), DIFFERENT)
def test_differences_are_named(expected, got, words):
    assert words in reason(got, expected)


def test_a_marker_decides_what_may_not_change_the_result():
    one, other = (type(name, (BaseEstimator,), {"fit": None})() for name in "AB")
    assert may_be_right(sent(one), sent(other))
    assert may_be_right(sent(SVC(max_iter=1000)), sent(SVC()))
    assert not may_be_right(sent(SVC(max_iter=1000, C=2)), sent(SVC()))


def test_an_estimator_that_is_a_dataclass_is_still_its_fields():
    @dataclass
    class Neighbours(BaseEstimator):
        k: int

    assert to_python(sent(Neighbours(3))) == {"k": 3}
