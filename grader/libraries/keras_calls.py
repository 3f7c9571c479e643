"""Follows a subclassed Keras model's `call`, where that only passes its input through layers."""

import inspect
import re
import sys
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any

from grader.libraries.own_code import fingerprint, is_installed

_ONLY_IN_TRAINING = re.compile("Dropout|^GaussianNoise|^Random(?!Crop)")


def is_subclassed(model: Any) -> bool:
    return not is_installed(type(model).call)


def _has_own_steps(model: Any) -> bool:
    steps = ("train_step", "test_step", "predict_step", "compute_loss")
    return not all(is_installed(getattr(type(model), step)) for step in steps)


def layers_of(model: Any) -> list[Any]:
    """In the order of their use, if that can be followed, and otherwise of their making."""
    return _followed(model) or list(model.layers)


def unfollowed(model: Any) -> list[str]:
    """Digests of the classes, its own or its parts', that do more than pass data through layers."""
    parts = (part for part in model.layers if isinstance(part, sys.modules["keras"].Model))
    does_more = _has_own_steps(model) or (is_subclassed(model) and not _followed(model))
    own = [_digest(model)] if does_more else []
    return own + [digest for part in parts for digest in unfollowed(part)]


def _digest(model: Any) -> str:
    """Of its class, and of the settings that the class's methods name, such as `self.scale`."""
    classes = (cls for cls in type(model).__mro__ if not is_installed(cls))
    methods = (inspect.unwrap(each) for cls in classes for each in vars(cls).values())
    names = {
        n for each in methods if isinstance(each, FunctionType) for n in each.__code__.co_names
    }
    settings = {name: _setting(vars(model).get(name)) for name in sorted(names - {"name", "built"})}
    return fingerprint([type(model), settings])


def _setting(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [*map(_setting, value)]
    if isinstance(value, int | float):
        return float(value)
    return value if isinstance(value, str | FunctionType) else None


def _followed(model: Any) -> list[Any]:
    if not is_subclassed(model):
        return []
    if "training" not in inspect.signature(type(model).call).parameters:
        return _used(model)
    fitting, predicting = _used(model, training=True), _used(model, training=False)
    always = [
        [layer for layer in used if not _ONLY_IN_TRAINING.search(type(layer).__name__)]
        for used in (fitting, predicting)
    ]
    return fitting if always[0] == always[1] else []


def _used(model: Any, **mode: bool) -> list[Any]:
    stand_in = _StandIn(model, mode.get("training"))
    with suppress(Exception):  # anything else that is done to the stand-in for a tensor raises
        if type(model).call(stand_in, stand_in._last, **mode) is stand_in._last:
            return stand_in._used
    return []


class _StandIn:
    """For `self`, with layers that only note that they were called on the last result."""

    def __init__(self, model: Any, training: bool | None) -> None:
        self._model, self._last, self._used = model, object(), list[Any]()
        self._mode = training

    def __getattr__(self, name: str) -> Any:
        if isinstance(method := getattr(type(self._model), name, None), FunctionType):
            return MethodType(method, self)
        return self._noting(getattr(self._model, name))

    def _noting(self, part: Any) -> Any:
        if isinstance(part, list | tuple):
            return [*map(self._noting, part)]
        if not isinstance(part, sys.modules["keras"].layers.Layer):
            return part

        def use(tensor: object, training: bool | None = None) -> object:
            shares_weights = part in self._used and (part.weights or not part.built)
            if tensor is not self._last or training not in (None, self._mode) or shares_weights:
                raise ValueError
            self._used.append(part)
            self._last = object()
            return self._last

        return use
