"""A subclassed Keras model: the layers that its `call` uses, and whatever else its class does."""

import inspect
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from types import FunctionType, MethodType
from typing import Any

from grader.libraries.adapter import is_a
from grader.libraries.keras_config import plain_config
from grader.libraries.own_code import fingerprint, is_installed

_ONLY_IN_TRAINING = re.compile("Dropout|^GaussianNoise|^Random(?!Crop)")
# A class may replace these of Keras's methods, and still be no more than its layers.
_HARMLESS = {
    *("__init__", "call", "build", "compute_output_shape", "get_config", "from_config"),
    *("summary", "metrics", "compute_metrics", "reset_metrics", "__repr__", "__str__"),
}
_NOT_SETTINGS = {"name", "built", "history", "optimizer", "loss"}  # ignored, or compared elsewhere


def is_subclassed(model: Any) -> bool:
    return not is_installed(type(model).call)


def layers_of(model: Any) -> list[Any]:
    """In the order of their use, if that can be followed, and otherwise of their making."""
    return _followed(model) or list(model.layers)


def unfollowed(model: Any) -> list[str]:
    """Digests of the classes, its own or its parts', that do more than pass data through layers."""
    parts = (part for part in model.layers if isinstance(part, sys.modules["keras"].Model))
    does_more = _replaces_methods(model) or (is_subclassed(model) and not _followed(model))
    own = [_digest(model)] if does_more else []
    return own + [digest for part in parts for digest in unfollowed(part)]


def _own_methods(model: Any) -> list[tuple[str, FunctionType]]:
    classes = (cls for cls in type(model).__mro__ if not is_installed(cls))
    members = ((name, inspect.unwrap(each)) for cls in classes for name, each in vars(cls).items())
    return [
        (n, each)
        for n, each in members
        if isinstance(each, FunctionType) and not is_installed(each)
    ]


def _replaces_methods(model: Any) -> bool:
    """Such as `train_step` or `predict`."""
    names = {name for name, _ in _own_methods(model)} - _HARMLESS
    return any(hasattr(sys.modules["keras"].Model, name) for name in names)


def _digest(model: Any) -> str:
    """Of its class, and of the settings that the class's methods name, such as `self.scale`."""
    names = {name for _, method in _own_methods(model) for name in method.__code__.co_names}
    kept = sorted(names & vars(model).keys() - _NOT_SETTINGS)
    return fingerprint([type(model), {name: _setting(vars(model)[name]) for name in kept}])


def _setting(value: Any) -> Any:
    """Layers are compared one by one elsewhere, and what training changes is no setting."""
    keras = sys.modules["keras"]
    changing = keras.Layer | keras.Variable | keras.Metric | keras.random.SeedGenerator
    if isinstance(value, changing) or is_a(value, "tensorflow", "Variable"):
        return None
    if isinstance(value, list | tuple):
        return [*map(_setting, value)]
    if isinstance(value, Mapping):
        return {name: _setting(value[name]) for name in sorted(value, key=repr)}
    if isinstance(value, Real):
        return float(value)
    if hasattr(value, "get_config") and not isinstance(value, type):  # a loss or an optimizer
        return type(value), plain_config(value.get_config())
    return value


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
            if is_installed(method):  # `add_loss`, say
                raise ValueError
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
