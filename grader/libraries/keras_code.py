"""What a Keras model's configuration only names: its loss, and the notebook's own code."""

import math
import sys
from functools import partial
from typing import Any

import numpy as np

from grader.libraries.adapter import Options
from grader.libraries.own_code import fingerprint, is_installed
from grader.libraries.own_functions import describe_function, trial

_MOST_CELLS = 1_000_000  # of an output that a loss is tried on


def code_of_layer(layer: Any) -> Options | None:
    """`replaces` are the settings that only name the code, or are part of it."""
    keras = sys.modules["keras"]
    if not is_installed(type(layer)):
        return {"own_code": fingerprint(type(layer)), "replaces": []}
    if type(layer).__name__ == "TimeDistributed" and type(layer.layer).__name__ == "Lambda":
        return {**(code_of_layer(layer.layer) or {}), "replaces": ["layer"]}
    if type(layer).__name__ == "Lambda":
        function = partial(layer.function, **layer.arguments)
        return describe_function(function, _tensor) | {"replaces": ["arguments", "output_shape"]}
    activation = getattr(layer, "activation", None)
    if isinstance(activation, keras.layers.Layer):
        return code_of_layer(activation)
    if callable(activation) and not is_installed(activation):
        return describe_function(activation, _tensor) | {"replaces": ["activation"]}
    return None


def code_of_loss(model: Any, losses: list[Any]) -> Options:
    """A built-in loss is tried too, since it may be compared with one written by hand."""
    found: Options = {}
    mean = trial(lambda: _mean_loss(model, *losses))
    if mean is not None and abs(mean) < 1e4:  # or it has divided by a target of 0
        found["sample_output"] = {"a trial batch": float(mean)}
    if all(is_installed(loss) and not isinstance(loss, partial) for loss in losses):
        return found
    return found | {"own_code": fingerprint([*map(_unnamed, losses)]), "replaces": ["loss"]}


def _unnamed(loss: Any) -> Any:
    if not isinstance(loss, sys.modules["keras"].losses.Loss):
        return loss
    return type(loss), {n: v for n, v in vars(loss).items() if n != "name" and "dtype" not in n}


def _mean_loss(model: Any, loss: Any) -> Any:
    """For targets and predictions that suit a regression and a classifier alike."""
    shape = (4, *(size or 3 for size in model.outputs[0].shape[1:]))
    if (cells := math.prod(shape)) > _MOST_CELLS or len(shape) < 2:
        raise ValueError(shape)
    guesses = np.linspace(0.1, 0.8, cells).reshape(shape)
    if shape[-1] > 1:
        guesses /= guesses.sum(-1, keepdims=True)
    targets = np.zeros(shape)
    targets[..., 0] = 1
    function = sys.modules["keras"].losses.get(loss)
    return np.mean(np.asarray(function(_tensor(targets), _tensor(guesses))))


def _tensor(array: Any) -> Any:
    return sys.modules["keras"].ops.convert_to_tensor(array, "float32")
