"""Follows a subclassed Keras model's `call`, where that only passes its input through layers."""

import inspect
import sys
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any

from grader.libraries.own_code import fingerprint, is_installed


def is_subclassed(model: Any) -> bool:
    return not is_installed(type(model).call)


def layers_of(model: Any) -> list[Any]:
    """In the order of their use, if that can be followed, and otherwise of their making."""
    return _followed(model) or list(model.layers)


def unfollowed(model: Any) -> list[str]:
    """Digests of the classes, its own or its parts', whose `call` does something more."""
    parts = (part for part in model.layers if isinstance(part, sys.modules["keras"].Model))
    own = [fingerprint(type(model))] if is_subclassed(model) and not _followed(model) else []
    return own + [digest for part in parts for digest in unfollowed(part)]


def _followed(model: Any) -> list[Any]:
    if is_subclassed(model):
        call, stand_in = type(model).call, _StandIn(model)
        training = {"training": True} if "training" in inspect.signature(call).parameters else {}
        with suppress(Exception):  # anything else that is done to the stand-in for a tensor raises
            if call(stand_in, stand_in._last, **training) is stand_in._last:
                return stand_in._used
    return []


class _StandIn:
    """For `self`, with layers that only note that they were called on the last result."""

    def __init__(self, model: Any) -> None:
        self._model, self._last, self._used = model, object(), list[Any]()

    def __getattr__(self, name: str) -> Any:
        if isinstance(method := getattr(type(self._model), name, None), FunctionType):
            return MethodType(method, self)
        return self._noting(getattr(self._model, name))

    def _noting(self, part: Any) -> Any:
        if isinstance(part, list | tuple):
            return [*map(self._noting, part)]
        if not isinstance(part, sys.modules["keras"].layers.Layer):
            return part

        def use(tensor: object, training: bool | None = True) -> object:
            if tensor is not self._last or training is False:
                raise ValueError
            self._used.append(part)
            self._last = object()
            return self._last

        return use
