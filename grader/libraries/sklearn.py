"""scikit-learn: an estimator or pipeline as its steps and their settings, without their names."""

import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from grader.libraries.adapter import Library, Options, Structure, is_a

Step = tuple[str, Options]

# These say how fast, how loudly, in what container or from which seed, and not what is computed.
_NOT_STRUCTURE = {
    *("n_jobs", "pre_dispatch", "memory", "cache_size", "copy", "copy_X", "copy_x", "verbose"),
    *("verbosity", "random_state", "sparse_output", "sparse_threshold", "feature_names_out"),
    *("verbose_feature_names_out", "force_int_remainder_cols", "return_train_score"),
}
# These change the result only if the fit had not converged, or add a figure to it.
_LOOSE = {"max_iter", "tol", "oob_score"}
_SHARES = ("max_features", "max_samples", "max_df", "min_df")  # 1.0 is all, and 1 is one
_POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}
_PENALTIES: dict[str | None, Options] = {
    "l2": {"l1_ratio": 0},
    "l1": {"l1_ratio": 1},
    None: {"C": np.inf},
}
_SEARCHED = ("param_grid", "param_distributions")
_TRIAL_INPUT = ((0.3, 2.0, 7.0), (1.5, 0.8, 40.0))


class ScikitLearn(Library):
    def structure(self, obj: Any) -> Structure | None:
        if not is_a(obj, "sklearn.base", "BaseEstimator"):
            return None
        written, fitted = (list(_steps(obj, "", by_name)) for by_name in (False, True))
        settings = {"as_fitted": fitted, "doubt": _doubt(fitted)}
        return Structure("scikit-learn estimator", written, settings)


def _doubt(steps: list[Step]) -> Options:
    """The name and settings of a student's own class do not tell what it does."""
    firm, loose = [], []
    for kind, settings in steps:
        is_own = settings.get("own_class")
        held = {n: v for n, v in settings.items() if n == "within" or not (is_own or n in _LOOSE)}
        firm.append(("" if is_own else kind, held))
        loose.append((kind, {name: settings[name] for name in settings if name not in held}))
    return {"firm": firm, "loose": loose}


def _steps(estimator: Any, within: str, by_name: bool) -> Iterator[Step]:
    """With `by_name`, a fitted `ColumnTransformer` gives the columns that it has picked."""
    if is_a(estimator, "sklearn.pipeline", "Pipeline"):
        for _, step in estimator.steps:
            yield from _steps(step, within, by_name)
    elif is_a(estimator, "sklearn.compose", "ColumnTransformer"):
        yield from _column_steps(estimator, within, by_name)
    elif _is_estimator(estimator) and not _does_nothing(estimator):
        kind, settings, inner = type(estimator).__name__, dict[str, Any](), list[Step]()
        for name, value in _usual_spelling(estimator).items():
            place = f"{within} > {kind}.{name}".removeprefix(" > ")
            if _is_estimator(value):
                inner += _steps(value, place, by_name)
            elif name in ("estimators", "transformer_list"):
                parts = [part for _, part in value if part != "drop"]
                if getattr(estimator, "weights", None) is None:
                    parts.sort(key=lambda part: repr(list(_steps(part, "", by_name))))
                for number, part in enumerate(parts, 1):
                    inner += _branch(part, f"{place} {number}", by_name)
            elif name in _SEARCHED:
                grids = [value] if isinstance(value, dict) else value
                found = [_grid(grid, estimator.estimator) for grid in grids]
                settings[name] = found[0] if len(found) == 1 else sorted(found, key=repr)
            elif name == "transformer_weights" and value:
                settings[name] = [value.get(part, 1) for part, _ in estimator.transformer_list]
            else:
                settings[name] = _plain(value)
        if not type(estimator).__module__.startswith("sklearn."):
            settings["own_class"] = True
        yield kind, settings | {"within": within or "main steps"}
        yield from inner


def _column_steps(estimator: Any, within: str, by_name: bool) -> Iterator[Step]:
    branches = [*estimator.transformers, ("remainder", estimator.remainder, "the rest")]
    weights = estimator.transformer_weights or {}
    picked = getattr(estimator, "_transformer_to_input_indices", {}) if by_name else {}
    labels = getattr(estimator, "feature_names_in_", None)
    passes_rest = estimator.remainder != "drop"
    found: list[list[Step]] = []
    for name, transformer, columns in branches:
        if name in picked:
            columns = picked[name] if labels is None else labels[picked[name]]
        if not isinstance(columns, str | int | slice) and not callable(columns):
            columns = list(np.asarray(columns).tolist())
            if all(type(column) is bool for column in columns):
                columns = np.flatnonzero(columns).tolist()
            if not (columns := sorted(columns)):
                continue
        place = f"{within} > columns {_plain(columns)}".removeprefix(" > ")
        if name in weights:
            place += f" × {weights[name]:g}"
        if transformer != "drop" or (passes_rest and name not in picked):
            found.append(_branch(transformer, place, by_name))
    for branch in sorted(found, key=lambda steps: ([kind for kind, _ in steps], repr(steps))):
        yield from branch


def _branch(estimator: Any, within: str, by_name: bool) -> list[Step]:
    word = "drop" if estimator == "drop" else "passthrough"
    return list(_steps(estimator, within, by_name)) or [(word, {"within": within})]


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


def _does_nothing(step: Any) -> bool:
    return is_a(step, "sklearn.preprocessing", "FunctionTransformer") and step.func is None


def _parameters(obj: Any) -> Options:
    if hasattr(obj, "get_params"):
        found = obj.get_params(deep=False)
    else:  # a splitter, such as `KFold`
        names = inspect.signature(type(obj)).parameters
        found = {name: getattr(obj, name) for name in names if hasattr(obj, name)}
    return {name: found[name] for name in sorted(found.keys() - _NOT_STRUCTURE)}


def _usual_spelling(estimator: Any) -> Options:
    """Its parameters, in one form where scikit-learn takes several."""
    found = _parameters(estimator)
    if "leaf_size" in found and "p" in found:  # a search for neighbours, which is exact
        found |= {"algorithm": "auto", "leaf_size": 30}
        if power := _POWERS.get(str(found["metric"])):
            found |= {"metric": "minkowski", "p": power}
    if type(estimator).__name__ == "LogisticRegression" and "penalty" in found:
        found |= _PENALTIES.get(found.pop("penalty"), {})
    if "hidden_layer_sizes" in found:
        found["hidden_layer_sizes"] = np.ravel(found["hidden_layer_sizes"])
    if "gamma" in found and isinstance(kernel := found.get("kernel"), str) and kernel == "linear":
        found["gamma"] = "scale"
    for name in _SHARES:
        if isinstance(found.get(name), float) and found[name] == 1:
            found[name] = "100%"
    if "cv" in found and found["cv"] is None:
        found["cv"] = 5
    if any(name in found for name in _SEARCHED):
        classifies = sys.modules["sklearn.base"].is_classifier(estimator)
        folds, score = ("StratifiedKFold", "accuracy") if classifies else ("KFold", "r2")
        if type(found["cv"]).__name__ == folds and not found["cv"].shuffle:
            found["cv"] = found["cv"].n_splits
        found["scoring"] = found["scoring"] or score
    return found


def _grid(grid: Options, estimator: Any) -> Options:
    """`clf__C` becomes `SVC.C`, and the candidates are sorted."""
    parts, found = estimator.get_params(), dict[str, Any]()
    for key in sorted(grid, key=lambda key: _step_and_setting(key, parts)):
        name, tried = _step_and_setting(key, parts)[0], _plain(grid[key])
        if isinstance(tried, list):
            tried.sort(key=lambda v: (0, v, "") if isinstance(v, int | float) else (1, 0, repr(v)))
        while name in found:  # two steps of one kind
            name += "'"
        found[name] = tried
    return found


def _step_and_setting(key: str, parts: Options) -> tuple[str, str]:
    """Also says which step it is, to tell two of a kind apart."""
    if _is_estimator(parts.get(key)):
        return type(parts[key]).__name__, ""
    owner, _, setting = key.rpartition("__")
    step = parts.get(owner)
    if step is None:
        return key, ""
    return f"{type(step).__name__}.{setting}", repr(_plain(step))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) or is_a(value, "pandas", "Index", "Series"):
        return _plain(value.tolist())
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, dict):
        return {key: _plain(value[key]) for key in sorted(value, key=repr)}
    if isinstance(value, list | tuple | range):
        return [_plain(part) for part in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=repr)
    if isinstance(value, type | np.dtype):
        is_number = getattr(value, "__name__", "") in ("number", "integer", "floating")
        return value.__name__ if is_number else str(_dtype_or_class(value))  # type: ignore[union-attr]
    if isinstance(value, partial):
        return [_plain(value.func), *_plain(value.args), _plain(value.keywords)]
    if inspect.isroutine(value) or isinstance(value, np.ufunc):
        return _function(value)
    if _is_estimator(value):
        return [{"kind": kind, **settings} for kind, settings in _steps(value, "", False)]
    if hasattr(value, "dist"):  # one of SciPy's distributions
        return {"kind": value.dist.name, "quartiles": value.ppf([0.25, 0.5, 0.75]).tolist()}
    if isinstance(value, slice) or not hasattr(value, "__dict__"):
        return str(value)
    if is_a(value, "sklearn.compose", "make_column_selector"):
        chosen = {name: given for name, given in vars(value).items() if given is not None}
        return {n: sorted(map(_plain, np.ravel(np.array(v, object)))) for n, v in chosen.items()}
    if hasattr(value, "_score_func"):  # from `make_scorer`
        return _plain([value._score_func, value._sign, value._kwargs])
    with suppress(ValueError):  # a class with no signature
        return {"kind": type(value).__name__, **_plain(_parameters(value))}
    return type(value).__name__


def _dtype_or_class(value: Any) -> Any:
    is_dtype = isinstance(value, np.dtype) or value in (int, float, bool, object)
    return np.dtype(value) if is_dtype else value.__name__


def _function(function: Any) -> Any:
    """What it gives for some numbers, so that `np.log1p` is `lambda x: np.log(1 + x)`."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        result = np.asarray(function(np.array(_TRIAL_INPUT)), float)
        return {"sample_output": result.tolist()}
    home = getattr(function, "__module__", None) or ""
    return function.__name__ if home.startswith(("sklearn.", "numpy", "scipy.")) else "a function"
