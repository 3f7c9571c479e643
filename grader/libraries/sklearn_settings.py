"""A scikit-learn estimator's settings as plain data, in one form where it takes several."""

import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from grader.libraries.adapter import Options, is_a
from grader.libraries.own_code import fingerprint, is_installed
from grader.libraries.own_functions import describe_function

# These say how fast, how loudly, in what container or from which seed, and not what is computed.
_NOT_STRUCTURE = {
    *("n_jobs", "pre_dispatch", "memory", "cache_size", "copy", "copy_X", "copy_x", "verbose"),
    *("verbosity", "random_state", "sparse_output", "sparse_threshold", "feature_names_out"),
    *("verbose_feature_names_out", "force_int_remainder_cols", "return_train_score"),
    *("validate", "accept_sparse", "check_inverse", "error_score"),
    *("store_cv_results", "store_cv_values", "compute_distances"),
}
_SYNONYMS = {
    "metric": {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"},
    "criterion": {"log_loss": "entropy"},
}
_POWERS = {"euclidean": 2, "manhattan": 1}
# These stop when they have converged, so more iterations only silence a warning.
_CONVERGING = ("Logistic", "LinearSV", "Lasso", "ElasticNet", "KMeans")
_KERNELS_IGNORE = {"linear": "gamma degree coef0", "rbf": "degree coef0", "sigmoid": "degree"}
# What an estimator holds if it is given None.
_INSIDE: dict[str, tuple[str, str, str, Options]] = {
    "AdaBoostClassifier": ("estimator", "tree", "DecisionTreeClassifier", {"max_depth": 1}),
    "AdaBoostRegressor": ("estimator", "tree", "DecisionTreeRegressor", {"max_depth": 3}),
    "BaggingClassifier": ("estimator", "tree", "DecisionTreeClassifier", {}),
    "BaggingRegressor": ("estimator", "tree", "DecisionTreeRegressor", {}),
    "StackingClassifier": ("final_estimator", "linear_model", "LogisticRegression", {}),
    "StackingRegressor": ("final_estimator", "linear_model", "RidgeCV", {}),
    "TransformedTargetRegressor": ("regressor", "linear_model", "LinearRegression", {}),
}
SEARCHED = ("param_grid", "param_distributions")


@dataclass(frozen=True, eq=False)
class Candidates:
    """Stands in an estimator for a setting, or a step, that a search varies."""

    values: list[Any]


def settings_of(estimator: Any) -> Options:
    found, kind = parameters(estimator), type(estimator).__name__
    if not is_installed(type(estimator)):
        return found
    found = {name: _usual(kind, name, value) for name, value in found.items()}
    _merge_spellings(kind, found)
    _clear_unused(kind, found)
    if "cv" in found:
        _merge_validation(estimator, found)
    if kind.startswith(_CONVERGING) and isinstance(most := found.get("max_iter"), int):
        usual = inspect.signature(type(estimator)).parameters["max_iter"].default
        found["stops_early"] = isinstance(usual, int) and most < usual
        if most == usual:
            del found["max_iter"]
    # Those that decide which others count are named first.
    deciding = ("kernel", "strategy", "metric", "tokenizer")
    return {name: found[name] for name in deciding if name in found} | found


def _usual(kind: str, name: str, value: Any) -> Any:
    """One spelling for each value of a single setting."""
    match name, value:
        case _, Candidates():
            return Candidates([_usual(kind, name, each) for each in value.values])
        case _, str() if name in _SYNONYMS:
            return _SYNONYMS[name].get(value, value)
        case "stop_words", list():
            english = sys.modules["sklearn.feature_extraction.text"].ENGLISH_STOP_WORDS
            return "english" if set(value) == english else set(value) or None
        case "alphas" | "Cs", list() | tuple() | np.ndarray():
            return set(np.ravel(value).tolist())
        case "hidden_layer_sizes", int() | np.integer():
            return [value]
        case "probability", "deprecated":
            return False
        case "weights", None if "Neighbors" in kind:
            return "uniform"
        case "class_weight", dict():
            return {label: weight for label, weight in value.items() if weight != 1} or None
        case "cv", None if not kind.startswith("Ridge"):  # which leaves one out at a time
            return 5
        case "max_features" | "max_samples" | "max_df" | "min_df", float(1):
            return "100%"  # whereas 1 is one
        case "max_features" | "max_samples", None if "Tree" in kind or "Forest" in kind:
            return "100%"
    return value


def _merge_spellings(kind: str, found: Options) -> None:
    """Where one thing can be said through different settings."""
    if "leaf_size" in found and "p" in found:  # a search for neighbours, which is exact
        found |= {"algorithm": "auto", "leaf_size": 30}
        if power := _translated(found["metric"], _POWERS):
            found |= {"metric": "minkowski", "p": power}
    if kind == "LogisticRegression":
        penalty = found.pop("penalty", "")
        if (ratio := _translated(penalty, {"l2": 0, "l1": 1})) is not None:
            found["l1_ratio"] = ratio
        elif penalty is None:
            found["C"] = np.inf
        elif isinstance(penalty, Candidates):
            found["penalty"] = penalty
    if kind in _INSIDE and found.get(name := _INSIDE[kind][0], ...) is None:
        _, module, inner, options = _INSIDE[kind]
        found[name] = getattr(sys.modules[f"sklearn.{module}"], inner)(**options)
    if kind == "FunctionTransformer":
        for function, bound in (("func", "kw_args"), ("inverse_func", "inv_kw_args")):
            if callable(found[function]) and isinstance(found[bound], dict):
                found |= {function: partial(found[function], **found[bound]), bound: None}
    wraps_functions = is_a(found.get("transformer"), "sklearn.preprocessing", "FunctionTransformer")
    if kind == "TransformedTargetRegressor" and wraps_functions and not found["func"]:
        its = settings_of(found["transformer"])
        found |= {"transformer": None, "func": its["func"], "inverse_func": its["inverse_func"]}


def _clear_unused(kind: str, found: Options) -> None:
    if found.get("tokenizer"):
        found["token_pattern"] = None
    if isinstance(kernel := found.get("kernel"), str):
        found |= {name: None for name in _KERNELS_IGNORE.get(kernel, "").split() if name in found}
    if kind == "SimpleImputer" and str(found["strategy"]) in ("mean", "median", "most_frequent"):
        found["fill_value"] = None
    if kind.endswith(("Encoder", "Vectorizer")):
        found.pop("dtype", None)


def _merge_validation(estimator: Any, found: Options) -> None:
    """The default folds and score, which depend on whether it classifies."""
    grids = [grid for name in SEARCHED if name in found for grid in np.ravel(found[name])]
    tried = [
        each for grid in grids for given in grid.values() if np.iterable(given) for each in given
    ]
    models = [
        m for m in (estimator, found.get("estimator"), *tried) if hasattr(m, "__sklearn_tags__")
    ]
    classifies = any(map(sys.modules["sklearn.base"].is_classifier, models))
    folds, score = ("StratifiedKFold", "accuracy") if classifies else ("KFold", "r2")
    if type(found["cv"]).__name__ == folds and not found["cv"].shuffle:
        found["cv"] = found["cv"].n_splits
    if grids:
        found["scoring"] = found["scoring"] or score
        if isinstance(found["refit"], str) and isinstance(found["scoring"], str):
            found["refit"] = True


def _translated(setting: Any, table: Options) -> Any:
    """None, unless the table has the setting, or all that a search tries for it."""
    if not isinstance(setting, Candidates):
        return table.get(str(setting))
    found = [table.get(str(each)) for each in setting.values]
    return None if None in found else Candidates(found)


def parameters(obj: Any) -> Options:
    if hasattr(obj, "get_params") and is_installed(type(obj)):
        found = obj.get_params(deep=False)
    else:  # a splitter, such as `KFold`, or a class that may not keep scikit-learn's rules
        names = inspect.signature(type(obj)).parameters
        found = {name: getattr(obj, name) for name in names if hasattr(obj, name)}
        if len(found) < len(names):  # it keeps some under other names, among what it has learned
            rest = {n: v for n, v in vars(obj).items() if not (n in found or n.endswith("_"))}
            found |= rest if is_installed(type(obj)) else {"state": {"own_code": fingerprint(rest)}}
    return {name: found[name] for name in sorted(found.keys() - _NOT_STRUCTURE)}


def is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


def plain(value: Any, describe: Callable[[Any], Any] = repr) -> Any:
    """`describe` is for an estimator inside the value."""
    inner = partial(plain, describe=describe)
    if isinstance(value, np.ndarray | np.generic) or is_a(value, "pandas", "Index", "Series"):
        return inner(value.tolist())
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, dict):
        return {key: inner(value[key]) for key in sorted(value, key=repr)}
    if isinstance(value, list | tuple | range):
        return [inner(part) for part in value]
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=_rank)
    if isinstance(value, Candidates):
        distinct = {_rank(each): each for each in map(inner, value.values)}
        return {"candidates": [distinct[rank] for rank in sorted(distinct)]}
    if isinstance(value, type | np.dtype):
        is_number = getattr(value, "__name__", "") in ("number", "integer", "floating")
        return value.__name__ if is_number else str(_dtype_or_class(value))  # type: ignore[union-attr]
    if is_estimator(value):
        return describe(value)
    if hasattr(value, "_score_func"):  # from `make_scorer`
        return _scorer(value)
    if inspect.isroutine(value) or isinstance(value, np.ufunc | partial):
        found = describe_function(value)
        is_named = len(found) == 1 and is_installed(value) and hasattr(value, "__name__")
        return getattr(value, "__name__", "") if is_named else found
    if not is_installed(type(value)):
        return {"own_code": fingerprint(value)}
    if is_a(value, "sklearn.gaussian_process.kernels", "Sum", "Product"):
        terms = sorted(map(inner, _terms(value, type(value))), key=_rank)
        return {"kind": type(value).__name__} | {f"k{n}": term for n, term in enumerate(terms, 1)}
    if hasattr(value, "dist"):  # one of SciPy's distributions
        kind = value.dist.name.replace("reciprocal", "loguniform")
        return {"kind": kind, "quantiles": value.ppf([0.001, 0.25, 0.5, 0.999]).tolist()}
    if isinstance(value, slice) or not hasattr(value, "__dict__"):
        return str(value)
    if is_a(value, "sklearn.compose", "make_column_selector"):
        chosen = {name: given for name, given in vars(value).items() if given is not None}
        return {n: sorted(map(inner, np.ravel(np.array(v, object)))) for n, v in chosen.items()}
    with suppress(ValueError):  # a class with no signature
        return {"kind": type(value).__name__, **inner(parameters(value))}
    return type(value).__name__


def _terms(kernel: Any, operation: Any) -> list[Any]:
    """So that (a + b) + c is a + (b + c)."""
    if type(kernel) is not operation:
        return [kernel]
    return _terms(kernel.k1, operation) + _terms(kernel.k2, operation)


def _rank(candidate: Any) -> tuple[float, str]:
    """An order for any plain data, in which 2 and 2.0 have one place."""
    if isinstance(candidate, int | float):
        return candidate, ""
    return np.inf, re.sub(r"(?<=\d)\.0\b(?!')", "", repr(candidate))


def _dtype_or_class(value: Any) -> Any:
    is_dtype = isinstance(value, np.dtype) or value in (int, float, bool, object)
    return np.dtype(value) if is_dtype else value.__name__


def _scorer(scorer: Any) -> Any:
    """Its name, if it has one: `make_scorer(f1_score)` is "f1"."""

    def parts(each: Any) -> tuple[Any, ...]:
        taken = inspect.signature(each._score_func).parameters.values()
        usual = {p.name: p.default for p in taken if p.default is not p.empty}
        options = {n: v for n, v in each._kwargs.items() if plain(v) != plain(usual.get(n, ...))}
        if "average" in options:
            options.pop("pos_label", None)
        method = np.ravel(getattr(each, "_response_method", "predict")).tolist()
        return each._score_func, each._sign, plain(options), method == ["predict"]

    metrics, own = sys.modules["sklearn.metrics"], parts(scorer)
    named = (name for name in metrics.get_scorer_names() if parts(metrics.get_scorer(name)) == own)
    if is_installed(scorer._score_func):
        fields = ("score_func", "sign", "options", "scores_predictions")
        return next(named, None) or dict(zip(fields, plain(own), strict=True))
    return {"own_code": fingerprint(own)}
