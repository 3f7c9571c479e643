"""Asks scikit-learn whether it would fit an estimator, as far as that needs no data.

A refused setting may look just like a right one: `max_depth=3.0`, or a set in place of a list.
"""

import re
import sys
import warnings
from typing import Any

from grader.libraries.adapter import is_a
from grader.libraries.own_code import is_installed

# What `fit` calls first, in the classes that have them.
_CHECKS = ("_validate_params", "_validate_steps", "_validate_transformers", "_validate_estimators")
_CANDIDATES_TRIED = 30


def refusal(estimator: Any, skipped: list[str]) -> str | None:
    """A search fits unless all its candidates are refused. `skipped` gets the reasons for those."""
    try:
        with warnings.catch_warnings(action="ignore"):
            _check(estimator, skipped)
    except Exception as error:  # a search also calls the code of the notebook's own classes
        return re.sub(r" at 0x\w+", "", " ".join(str(error).split())) or type(error).__name__
    return None


def accepts(estimator: Any, setting: str, value: Any) -> bool:
    """Whether a search can fit the estimator with this candidate for one of its own settings."""
    validation = sys.modules["sklearn.utils._param_validation"]
    rules = (
        getattr(estimator, "_parameter_constraints", {}) if is_installed(type(estimator)) else {}
    )
    try:
        validation.validate_parameter_constraints(rules, {setting: value}, "")
    except validation.InvalidParameterError:
        return False
    return not refusal(value, [])


def _check(part: Any, skipped: list[str]) -> None:
    if isinstance(part, list | tuple):
        for each in part:
            _check(each, skipped)
    elif isinstance(part, type) and issubclass(part, sys.modules["sklearn.base"].BaseEstimator):
        raise TypeError(f"{part.__name__} is a class. Did you mean {part.__name__}()?")
    elif is_a(part, "sklearn.base", "BaseEstimator") and is_installed(type(part)):
        _check_estimator(part, skipped)


def _check_estimator(estimator: Any, skipped: list[str]) -> None:
    for check in _CHECKS if hasattr(estimator, "_parameter_constraints") else ():
        getattr(estimator, check, bool)()
    branches = (
        estimator.transformers if is_a(estimator, "sklearn.compose", "ColumnTransformer") else ()
    )
    if any(isinstance(columns, set) for _, _, columns in branches):
        raise TypeError("Columns must be in a list, not a set.")
    votes = is_a(estimator, "sklearn.ensemble", "VotingClassifier", "VotingRegressor")
    if (
        votes
        and estimator.weights is not None
        and len(estimator.weights) != len(estimator.estimators)
    ):
        raise ValueError("There must be one weight for each estimator.")
    settings = estimator.get_params(deep=False)
    if is_a(estimator, "sklearn.model_selection._search", "BaseSearchCV"):
        del settings["estimator"]
        reasons = [refusal(each, skipped) for each in _some_candidates(estimator)]
        if reasons and all(reasons):
            raise ValueError(reasons[0])
        skipped += filter(None, reasons)
    _check([*settings.values()], skipped)


def _some_candidates(search: Any) -> list[Any]:
    """Copies of its estimator, each with settings that the search may try."""
    selection, clone = sys.modules["sklearn.model_selection"], sys.modules["sklearn.base"].clone
    if hasattr(search, "param_grid"):
        grids = selection.ParameterGrid(search.param_grid).param_grid
    else:
        grids = getattr(search, "param_distributions", {})
    tried = selection.ParameterSampler(grids, _CANDIDATES_TRIED, random_state=0)
    return [clone(search.estimator).set_params(**clone(each, safe=False)) for each in tried]
