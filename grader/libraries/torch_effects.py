"""What an activation or a regression loss computes, since several go by more than one name."""

import hashlib
import sys
import warnings
from contextlib import suppress
from functools import cache

from grader.libraries.torch_layers import Layer

_ACTIVATIONS = """
    relu leaky_relu elu celu selu gelu silu mish softplus softsign softshrink sigmoid logsigmoid
    tanh hardtanh hardsigmoid hardswish threshold clamp
"""
_LOSSES = "mse_loss l1_loss smooth_l1_loss huber_loss"  # each is of the size of a difference
_FUNCTIONS = {name.replace("_", ""): name for name in (_ACTIVATIONS + _LOSSES).split()}


def effect_of(layer: Layer) -> str:
    """Equal for `LeakyReLU(0)` and `ReLU()`. Empty for any other sort of layer."""
    name, options = _FUNCTIONS.get(layer.kind.lower()), dict(layer.settings)
    if name and not layer.weights and len(layer.inputs) == 1 + name.endswith("_loss"):
        options.pop("target", None)
        with suppress(Exception):  # a setting may be a tensor, or wrong
            return _effect(name, options.pop("arguments", ()), *options.items())
    return ""


@cache
def _effect(name: str, arguments: tuple[object, ...], *options: tuple[str, object]) -> str:
    torch = sys.modules["torch"]
    function = getattr(torch.nn.functional, name, None) or getattr(torch, name)
    sizes = torch.linspace(-14, 21, 150, dtype=torch.float64).exp()
    rows = sizes[:, None, None] * sizes.new_tensor([[1, -1.1, 0.3], [0.7, -0.2, -1]])
    with warnings.catch_warnings(action="ignore"):
        if name.endswith("_loss"):  # a row at a time, or the largest would drown the others
            results = torch.stack([function(x, x * 0, *arguments, **dict(options)) for x in rows])
        else:
            results = function(rows, *arguments, **dict(options))
    digits = [f"{round(number, 12) + 0.0:.7g}" for number in results.flatten().tolist()]
    return hashlib.sha256(" ".join(digits).encode()).hexdigest()[:12]
