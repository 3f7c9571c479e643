# ruff: noqa: E501
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, randint
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.compose import TransformedTargetRegressor as OnTarget
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, VotingClassifier
from sklearn.feature_extraction.text import (
    ENGLISH_STOP_WORDS,
    CountVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.gaussian_process import GaussianProcessRegressor as Process
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LassoCV,
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    RidgeCV,
)
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    RepeatedKFold,
    StratifiedKFold,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier as Tree

from grader.values import may_be_right, to_python, unusable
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


def each(*branches, **options):
    return make_column_transformer(*branches, **options)


def scaled(*steps):
    return make_pipeline(
        *(s if hasattr(s, "fit") else FunctionTransformer(s) for s in steps), SVC()
    )


def clipper(at_zero=False):
    class Clip(TransformerMixin, BaseEstimator):
        def __init__(self, most=5):
            self.most = most

        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return X.clip(0 if at_zero else None, self.most)

    return Clip


class Boosted(BaseEstimator):
    __module__ = "pandas"  # as if from an installed package
    fit = None

    def __init__(self, rounds=None):
        self.rounds = rounds


class Careless(BaseEstimator):
    fit = None

    def __init__(self, most):
        self.limit = most


def ratio(X):
    """Of the first two columns."""
    return X[:, [0]] / X[:, [1]]


def texts(*steps, **grid):
    return GridSearchCV(make_pipeline(*steps, SVC()), grid)


def last(step, grid):
    return GridSearchCV(Pipeline([("scale", StandardScaler()), ("m", step)]), grid)


def union(doubled, other):
    return FeatureUnion([("a", doubled), ("b", other)], transformer_weights={"a": 2})


def filling(value):
    return SimpleImputer(strategy="constant", fill_value=value)


def polynomial(ones, intercept):
    terms = PolynomialFeatures(include_bias=ones)
    return make_pipeline(terms, LinearRegression(fit_intercept=intercept))


def then_first_column(*branches):
    return make_pipeline(each(*branches), each((OneHotEncoder(), [0])))


SIZES, GRADES, GRAMS = ["S", "M"], ["C", "B", "A"], [(1, 1), (1, 2)]
RATIO = FunctionTransformer(ratio)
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
    (columns(), each((NUMBERS, ["fare"]), (OneHotEncoder(dtype=int), ["port"]), (NUMBERS, ["age"]))),
    (columns().fit(TABLE), each((NUMBERS, [1]), (OneHotEncoder(), [2]), remainder=NUMBERS).fit(TABLE)),
    (columns([0, 1]), columns(slice(2))), (columns(BY_TYPE).fit(TABLE), columns()),
    (each((OrdinalEncoder(categories=[SIZES, GRADES]), ["s", "g"])), each((OrdinalEncoder(categories=[GRADES]), ["g"]), (OrdinalEncoder(categories=[SIZES]), ["s"]))),
    (TfidfVectorizer(min_df=2, norm="l1"), make_pipeline(CountVectorizer(min_df=2), TfidfTransformer(norm="l1"))),
    (CountVectorizer(), TfidfVectorizer(use_idf=False, norm=None)),
    (texts(TfidfVectorizer(), tfidfvectorizer__ngram_range=GRAMS), texts(CountVectorizer(), TfidfTransformer(), countvectorizer__ngram_range=GRAMS)),
    (GridSearchCV(SVC(kernel="linear"), {"C": [1, 2]}), GridSearchCV(make_pipeline(SVC(C=7)), {"svc__C": [2, 1], "svc__kernel": ["linear"]})),
    (last(SVC(), {"m__C": [1, 2]}), last("passthrough", {"m": [SVC()], "m__C": [1, 2]})),
    (last(SVC(), {"m": [SVC(), Tree()]}), last(Tree(), {"m": [Tree(), SVC()]})),
    (RandomizedSearchCV(SVC(), {"C": loguniform(1, 9)}), RandomizedSearchCV(SVC(), {"C": loguniform(a=1, b=9), "gamma": ["scale"]})),
    (search(scoring="f1_macro"), search(scoring=make_scorer(f1_score, average="macro"))), (search(scoring="f1"), search(scoring=make_scorer(f1_score))),
    (AdaBoostClassifier(), AdaBoostClassifier(Tree(max_depth=1))), (Tree(), Tree(max_features=1.0)),
    (Process(2 * RBF(2) + WhiteKernel() + DotProduct()), Process(DotProduct() + (WhiteKernel() + RBF(2.0) * 2.0))),
    (OnTarget(func=np.log1p, inverse_func=np.expm1), OnTarget(LinearRegression(), transformer=FunctionTransformer(np.log1p, np.expm1))),
    (TfidfVectorizer(stop_words="english"), TfidfVectorizer(stop_words=list(ENGLISH_STOP_WORDS))),
    (LassoCV(), LassoCV(cv=KFold(5))), (vote(SVC(), Tree(), weights=[1, 3]), vote(Tree(), SVC(), weights=[0.3, 0.1])),
    (AgglomerativeClustering(metric="l1"), AgglomerativeClustering(metric="manhattan")),
    (RandomizedSearchCV(Tree(), {"max_depth": randint(1, 4)}), RandomizedSearchCV(Tree(), {"max_depth": [3, 2, 1]})),
    (Tree(criterion="entropy"), Tree(criterion="log_loss")), (SVC(), SVC(degree=2)),
    (RATIO, FunctionTransformer(lambda a: a[:, [0]] / a[:, [1]], validate=True)), (clipper()(), clipper()(5)),
    (FunctionTransformer(np.square), FunctionTransformer(lambda x, p: x**p, kw_args={"p": 2})),
    (vote(SVC(), Tree(), weights=[1, 2]), vote(Tree(), SVC(), weights=[2, 1])), (vote(SVC(), Tree()), vote(SVC(), Tree(), weights=[1, 1])),
    (polynomial(True, True), polynomial(False, True)), (polynomial(True, False), polynomial(False, True)),
    (RidgeCV([1, 2]), RidgeCV(np.array([2.0, 1]))), (CountVectorizer(stop_words=["a", "b"]), CountVectorizer(stop_words=["b", "a"])),
    (GridSearchCV(LogisticRegression(), {"penalty": ["l1", "l2"]}), GridSearchCV(LogisticRegression(), {"l1_ratio": [0, 1]})),
    (search(), search(error_score="raise", refit="accuracy")), (Tree(class_weight={0: 1, 1: 5}), Tree(class_weight={1: 5})),
    (CountVectorizer(tokenizer=str.split), CountVectorizer(tokenizer=str.split, token_pattern=None)),
]
DIFFERENT = [
    (Boosted(50), Boosted(100), "`rounds=100`"), (search(cv=RepeatedKFold(n_splits=2)), search(cv=RepeatedKFold()), "n_splits=5"),
    (MODEL, make_pipeline(columns(), SVC()), "whose `SVC` has `C=1`, but `2` was expected"),
    (MODEL, make_pipeline(columns(steps=NUMBERS[1]), SVC(C=2)), "0 `SimpleImputer` steps (the expected one has 1)"),
    (MODEL, SVC(C=2), "scikit-learn estimator with 0"),
    (columns(), columns(("age",)), "the place `columns ['age']`, but `columns ['age', 'fare']`"),
    (columns().fit(TABLE), columns([0]).fit(TABLE), "the place"),
    (columns(("age",)).fit(TABLE), columns(("age",), remainder="passthrough").fit(TABLE), "1 `passthrough` step"),
    (each((NUMBERS, ["a"])), each((NUMBERS[0], ["a"]), (NUMBERS[1], ["a"])), "the place"),
    (union(PCA(), SelectKBest()), union(SelectKBest(), PCA()), "`transformer_weights="),
    (filling(0), filling("missing_value"), "`fill_value='missing_value'`, but `0`"), (filling(-1), filling(None), "`fill_value=None`"),
    (RidgeCV(cv=5), RidgeCV(), "`cv=None`"), (LinearRegression(), Ridge(alpha=0), "of the kind `Ridge`, but `LinearRegression`"),
    (Process(2 * RBF() + WhiteKernel()), Process(2 * (RBF() + WhiteKernel())), "`kernel.kind='Product'`"),
    (Process(DotProduct() + RBF()), Process(DotProduct() + RBF() + WhiteKernel()), "the unexpected `kernel.k3`"),
    (OnTarget(func=np.log1p, inverse_func=np.expm1), OnTarget(transformer=FunctionTransformer(np.log1p, np.exp)), "an `inverse_func` that gives"),
    (search(scoring="f1"), search(scoring=make_scorer(f1_score, greater_is_better=False)), "'sign': -1"),
    (MLPClassifier(), MLPClassifier(solver="sgd"), "`solver='sgd'`"),
    (polynomial(True, True), polynomial(False, False), "`fit_intercept=False`"),
    (columns(), columns(steps=make_pipeline(NUMBERS[1], NUMBERS[0])), "another arrangement"),
    (columns(), columns(steps=make_pipeline(SimpleImputer(), StandardScaler())), "`strategy='mean'`"),
    (StandardScaler(), MinMaxScaler(), "of the kind `MinMaxScaler`"),
    (search(), search(grid=[1, 10]), "`SVC` has `C.candidates=[1, 10]`"), (search(), search(cv=3), "`cv=3`"),
    (search(cv=KFold(3)), search(cv=KFold(3, shuffle=True)), "`cv.shuffle=True`"),
    (BaggingClassifier(Tree(max_depth=2)), BaggingClassifier(Tree()), "`max_depth=None`"),
    (vote(SVC(), Tree(), weights=[1, 2]), vote(Tree(), SVC(), weights=[1, 2]), "weights in the proportions `[1, 2]`, but `[2, 1]`"),
    (FunctionTransformer(lambda x: np.log(1 + x)), FunctionTransformer(lambda x: np.log(x)), "a `func` that gives `-1.2039728` for 0.3, but should give `0.26"),
    (Tree(max_features=1.0), Tree(max_features=1), "`max_features=1`"),
    (SVC(), SVC, "a scikit-learn estimator was expected"),
    (MODEL, make_pipeline(columns(BY_TYPE), SVC()), "whose `SVC` has `C=1`, but `2` was expected"),
    (columns(), columns(BY_TYPE, MinMaxScaler()), "0 `SimpleImputer` steps"),
    (SVC(), SVC(max_iter=1000, C=2), "`C=2`"), (SelectKBest(chi2), SelectKBest(), "`score_func='f_classif'`"),
    (each((PCA(1), ["a", "b"])), each((PCA(1), ["a"]), (PCA(1), ["b"])), "2 `PCA` steps"),
    (each((OrdinalEncoder(categories=[SIZES, GRADES]), ["s", "g"])), each((OrdinalEncoder(categories=[SIZES, GRADES]), ["g", "s"])), "categories"),
    (TfidfVectorizer(), CountVectorizer(), "of the kind `CountVectorizer`"),
    (GridSearchCV(SVC(), {"C": [1, 2]}), GridSearchCV(SVC(), {"C": [1, 2], "kernel": ["poly"]}), "`kernel='poly'`"),
    (GridSearchCV(LogisticRegression(), {"penalty": ["l1", "l2"]}), GridSearchCV(LogisticRegression(), {"penalty": ["l1", None]}), "l1_ratio"),
    (search(scoring="f1_macro"), search(scoring=make_scorer(f1_score)), "`scoring='f1'`"),
    (SVC(kernel="linear"), SVC(), "`kernel='rbf'`"),
    (RandomizedSearchCV(Tree(), {"max_depth": randint(1, 4)}), RandomizedSearchCV(Tree(), {"max_depth": randint(1, 5)}), "[1, 2, 3, 4]"),
    (each((CountVectorizer(), "title")), each((CountVectorizer(), "body")), "the place `columns body`"),
    (CountVectorizer(), CountVectorizer(tokenizer=lambda text: [text]), "its `tokenizer` set, but the expected one has none"),
    (clipper()(), clipper()(6), "`most=6`"), (scaled(ratio), scaled(), "0 `FunctionTransformer` steps"),
    (scaled(clipper()(), PCA(2)), scaled(clipper(True)(), PCA(3)), "`n_components=3`"),
    (scaled(clipper()(), StandardScaler()), scaled(clipper(True)(), MinMaxScaler()), "`MinMaxScaler`"),
    (scaled(ratio, PCA()), scaled(PCA(), ratio), "takes the data through `PCA, FunctionTransformer, SVC`, but"),
    (each((RATIO, ["a", "b"])), each((RATIO, ["a", "c"])), "does not take the column `'b'` through"),
    (scaled(np.log1p), scaled(np.abs), "`func` that gives"), (scaled(np.log1p), scaled(StandardScaler()), "`StandardScaler`"),
    (CountVectorizer(tokenizer=lambda text: text.split()), CountVectorizer(), "no `tokenizer`, but should have one"),
]
REFUSED = [
    (search(grid={0.1, 1, 10}), "needs to be a list"), (RandomizedSearchCV(SVC(), {"C": {1, 2}}), "needs to be a list"),
    (GridSearchCV(Tree(), {"max_depth": randint(1, 3)}), "needs to be a list"), (GridSearchCV(SVC, {}), "instead of a class"),
    (GridSearchCV(Tree(), {"max_depth": np.linspace(1, 2, 2)}), "'max_depth' parameter"), (last(SVC(), {"C": [1]}), "Invalid parameter 'C'"),
    (Pipeline([("log", np.log), ("m", SVC())]), "should be transformers"), (Pipeline([("a", PCA()), ("a", SVC())]), "not unique"),
    (scaled(MinMaxScaler([0, 1])), "'feature_range'"), (TfidfVectorizer(stop_words=ENGLISH_STOP_WORDS), "'stop_words'"),
    (each((PCA(), {"a", "b"})), "not a set"), (BaggingClassifier(Tree), "Did you mean DecisionTreeClassifier()?"),
    (vote(SVC(), Tree(), weights=[1]), "one weight for each"), (VotingClassifier([SVC(), Tree()]), "(string, estimator)"),
]
FOR_A_MARKER = [
    (filling(None), filling(0)), (filling(None), filling("missing_value")),
    (columns(), columns(remainder="passthrough")), (KMeans(3), KMeans(3, n_init=10)), (SVC(), SVC(probability=True)),
    (LogisticRegression(), LogisticRegression(solver="newton-cg")), (LogisticRegression(), LogisticRegression(max_iter=5)),
    (then_first_column((NUMBERS, ["a"]), ("passthrough", ["b"])), then_first_column(("passthrough", ["b"]), (NUMBERS, ["a"]))),
    (GridSearchCV(SVC(), {"kernel": ["linear", "rbf"], "C": [1, 2]}), GridSearchCV(SVC(), [{"kernel": ["linear"], "C": [1, 2]}, {"C": [1, 2]}])),
    (Boosted(), Boosted(100)), (Careless(1), Careless(2)),
    (columns(), columns(BY_TYPE)), (columns(), columns([0, 1])), (SVC(), SVC(max_iter=1000)),
    (columns(), each((OneHotEncoder(), ["port"]), remainder=NUMBERS)),
    (scaled(lambda x: x.clip(0, 100)), scaled(lambda x: x.clip(0, 200))),
    (scaled(lambda t: t[["age"]]), scaled(lambda t: t[["fare"]])),
    (scaled(np.log1p), scaled(lambda x: np.log1p(abs(x)))), (scaled(np.log1p), scaled(lambda t: t.apply(np.log1p))),
    (scaled(lambda x: x), scaled(lambda x: np.sqrt(x**2))),
    (clipper()(), clipper(at_zero=True)()), (scaled(StandardScaler()), scaled(clipper()())),
    (each((RATIO, ["a", "b"])), each((RATIO, ["b", "a"]))),
    (each((clipper()(), ["a", "b"])), each((clipper()(), ["a"]), (clipper()(), ["b"]))),
    (CountVectorizer(tokenizer=str.split), CountVectorizer(tokenizer=lambda text: text.split(","))),
    (GridSearchCV(SVC(), {"C": [1, 2], "gamma": [1, 2]}), GridSearchCV(SVC(), [{"C": [1], "gamma": [1, 2]}, {"C": [2], "gamma": [1]}])),
]
# fmt: on


@pytest.mark.parametrize(("expected", "got"), SAME)
def test_other_spellings_match(expected, got):
    assert reason(got, expected) is None
    assert reason(expected, got) is None


@pytest.mark.parametrize(("expected", "got", "words"), DIFFERENT)
def test_differences_are_named(expected, got, words):
    assert words in reason(got, expected)
    assert not may_be_right(sent(got), sent(expected))


@pytest.mark.parametrize(("one", "other"), FOR_A_MARKER)
def test_a_marker_decides_what_only_the_data_could_tell(one, other):
    for got, expected in ((one, other), (other, one)):
        assert "a person will mark it" in reason(got, expected)
        assert may_be_right(sent(got), sent(expected))


@pytest.mark.parametrize(("estimator", "words"), REFUSED, ids=range(len(REFUSED)))
def test_what_scikit_learn_refuses_is_no_answer_and_no_reference(estimator, words):
    assert "that its library refuses: " in (found := reason(estimator, search())) and words in found
    assert not may_be_right(sent(estimator), sent(search()))
    assert "that its library refuses (" in unusable(sent(estimator))


def test_a_search_fits_if_only_some_candidates_are_refused():
    def trying(*splits):
        return GridSearchCV(Tree(), {"min_samples_split": splits})

    assert unusable(sent(trying(1, 2, 3))) is None
    assert reason(trying(3, 2), trying(1, 2, 3)) is None
    assert "refuses are left out: The 'min" in reason(trying(1, 2, 3.0), trying(1, 2, 3))
    assert reason(last(SVC(), {"m__C": [0, 1, 2]}), last(SVC(), {"m__C": [1, 2]})) is None


def test_a_default_that_is_being_changed_is_not_taken_for_a_value():
    assert reason(SVC(probability=False), SVC()) is None
    assert "`False` was expected" in reason(SVC(probability=True), SVC())
    assert may_be_right(
        sent(LogisticRegressionCV(scoring="accuracy")), sent(LogisticRegressionCV())
    )


def test_more_iterations_are_needed_only_if_the_reference_has_them():
    usual, patient = LogisticRegression(), LogisticRegression(max_iter=1000)
    assert reason(patient, usual) is None
    assert "no `max_iter`, but `1000` was expected. It may still" in reason(usual, patient)


def test_an_estimator_that_is_a_dataclass_is_still_its_fields():
    @dataclass
    class Neighbours(BaseEstimator):
        k: int

    assert to_python(sent(Neighbours(3))) == {"k": 3}
