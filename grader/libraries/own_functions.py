"""A function that a model is given, as what it returns for a trial input and as its code."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from grader.libraries.adapter import Options
from grader.libraries.own_code import fingerprint

_TRIAL = np.array([[0.3, 2.0, 7.0], [1.5, 0.8, 40.0]])
_WIDER_TRIAL = np.array([[-40.0, -0.7, 0.0], [1e-3, 300.0, 1e5]])
_SMOOTH = {
    *("add", "subtract", "multiply", "divide", "negative", "positive", "reciprocal", "power"),
    *("square", "sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsinh", "arctan", "expit", "logit"),
}


class _Formula(NDArrayOperatorsMixin):
    """An array that allows only smooth arithmetic, of which a few values tell all the others."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        are_numbers = all(isinstance(each, _Formula | int | float | np.number) for each in inputs)
        is_smooth = ufunc.__name__ in _SMOOTH and method == "__call__" and are_numbers
        return self if is_smooth else NotImplemented


def describe_function(function: Any, convert: Callable[[Any], Any] = np.copy) -> Options:
    """A formula is its values, so `np.log1p` is `lambda x: np.log(1 + x)`. All else is its code.

    `convert` makes of an array what the function takes.
    """
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        if isinstance(function(_Formula()), _Formula) and (found := _sample(function, np.copy)):
            return found | {"other_output": function(_WIDER_TRIAL.copy()).tolist()}
    return _sample(function, convert) | {"own_code": fingerprint(function)}


def _sample(function: Any, convert: Callable[[Any], Any]) -> Options:
    result = trial(lambda: function(convert(_TRIAL)))
    if result is None or result.shape != _TRIAL.shape:  # it may pick columns that ours lacks
        return {}
    return {"sample_output": dict(zip(map(str, _TRIAL.flat), result.flat, strict=True))}


def trial(call: Callable[[], Any]) -> Any:
    """Its numbers, or None if it fails or they are random."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        first, second = (np.asarray(call(), float) for _ in range(2))
        return first if np.array_equal(first, second, equal_nan=True) else None
    return None
