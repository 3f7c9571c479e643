"""A step of a PyTorch forward pass as plain data, and PyTorch's own modules as such steps."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any

from grader.libraries.adapter import Options

BATCH = 37  # stands for the size of the first axis


class WouldFail(Exception):
    """The forward pass would fail on any input."""


class Size(int):
    """A size that only a real input would tell."""

    text: str


@dataclass(frozen=True, eq=False)
class Layer:
    kind: str
    settings: Options = field(default_factory=dict)
    inputs: tuple["Layer", ...] = field(default=(), repr=False)
    rank: int | None = None  # how many axes its output has
    weights: tuple[Any, ...] = ()  # the tensors that it holds
    is_builtin: bool = False  # one of PyTorch's own layers with weights
    learns: bool = field(default_factory=lambda: sys.modules["torch"].is_grad_enabled())


NOT_STRUCTURE = {"training", "inplace", "_stacklevel", "dtype", "device", "return_indices"}
NOT_STRUCTURE |= {"enable_nested_tensor", "use_nested_tensor", "mask_check", "sparse"}
INCREASING = {"ReLU", "LeakyReLU", "ELU", "SELU", "Sigmoid", "Tanh", "Softplus"}
CELL_BY_CELL = {*INCREASING, "GELU", "SiLU", "Mish", "Dropout"}
_KEEP_RANK = {*CELL_BY_CELL, "Linear", "Softmax", "LogSoftmax", "LayerNorm", "GroupNorm", "PReLU"}
_KEEP_RANK |= {"BatchNorm1d", "Add", "Sub", "Mul", "Div", "Cat", "Transpose", "Permute"}


def input_layer(number: int) -> Layer:
    """Taken to be a batch of vectors, until a layer such as a convolution says otherwise."""
    return Layer("input", {"number": number + 1}, rank=2)


def is_builtin(module: Any) -> bool:
    """PyTorch's own layers with weights are not looked into. The rest call one function."""
    nn = sys.modules["torch"].nn
    if not type(module).forward.__module__.startswith("torch.nn.modules."):
        return False
    has_none = type(module).forward is nn.Module.forward
    if has_none or isinstance(module, nn.Sequential | nn.modules.loss._Loss):
        return False
    return bool(module._parameters or module._modules)


def of_module(module: Any, args: tuple[Any, ...], options: Options) -> Any:
    nn = sys.modules["torch"].nn
    own = next(c for c in type(module).__mro__ if c.__module__.startswith("torch.nn.modules."))
    kind, settings = own.__name__.removeprefix("Lazy"), _module_settings(module)
    if isinstance(module, nn.RNNBase):  # a first state of zeros is the default
        args = (args[0], *(s for s in (*args[1:], *options.values()) if not is_zero(s)))
        options = {}
    if kind == "Embedding" and args and getattr(args[0], "kind", "") == "Long":
        args = args[0].inputs
    options = {n: o for n, o in options.items() if o is not None and n != "need_weights"}
    layer = make_layer(kind, (*args, *([options] if options else [])), settings)
    layer = replace(layer, weights=tuple(module.parameters()), is_builtin=True)

    def part(name: str) -> Layer:
        return Layer(name, {}, (layer,), layer.rank)

    if isinstance(module, nn.LSTM):
        return layer, (part("HiddenState"), part("CellState"))
    if isinstance(module, nn.RNNBase):
        return layer, part("HiddenState")
    if isinstance(module, nn.LSTMCell):
        return layer, part("CellState")
    return (layer, part("AttentionWeights")) if kind == "MultiheadAttention" else layer


def _module_settings(module: Any) -> Options:
    found = {n: v for n, v in vars(module).items() if n in _declared(module) - NOT_STRUCTURE}
    if "bias" in module._parameters or hasattr(module, "in_features"):
        found["bias"] = module.bias is not None
    if getattr(module, "has_uninitialized_params", bool)():
        for name in ("in_features", "in_channels", "num_features"):
            found.pop(name, None)
    if "dilation" in found and module.padding in ("same", "valid"):
        spans = [d * (k - 1) for d, k in zip(module.dilation, module.kernel_size, strict=True)]
        if module.padding == "valid" or not any(span % 2 for span in spans):
            found["padding"] = tuple(span // 2 * (module.padding == "same") for span in spans)
    if found.get("num_layers") == 1 and "dropout" in found:  # it acts only between layers
        found["dropout"] = 0
    found["weight_norm"] = _weight_norms(module)
    for name, child in module.named_children():
        if name != "parametrizations":
            found |= {f"{name}.{n}": value for n, value in _module_settings(child).items()}
    if hasattr(module, "activation"):
        found = {name: value for name, value in found.items() if "activation." not in name}
        activation = module.activation
        found["activation"] = getattr(activation, "__name__", type(activation).__name__).lower()
    return found


def _weight_norms(module: Any) -> list[str]:
    """Such as `spectral_norm`, by hook or by parametrization."""
    chains = getattr(module, "parametrizations", {}).values()
    parts = [*module._forward_pre_hooks.values(), *(part for chain in chains for part in chain)]
    return [name for part in parts if (name := type(part).__name__.lstrip("_")).endswith("Norm")]


def _declared(module: Any) -> set[str]:
    """Not all attributes, since a student may hang anything on a layer."""
    extra = ("embed_dim", "num_heads", "dropout", "nonlinearity", "kdim", "vdim", "num_layers")
    return {*getattr(module, "__constants__", ()), *extra}


def is_zero(state: Any) -> bool:
    if isinstance(state, tuple):
        return all(map(is_zero, state))
    if isinstance(state, Layer):
        return state.kind == "NewZeros"
    return state is None or not (state.requires_grad or state.any())


def make_layer(kind: str, args: tuple[Any, ...], options: Options) -> Layer:
    inputs: list[Layer] = []
    weights: list[Any] = []

    def plain(value: Any) -> Any:
        if isinstance(value, Layer):
            inputs.append(value)
            return "tensor"
        if isinstance(value, sys.modules["torch"].Tensor):
            if not (value.requires_grad or isinstance(value, sys.modules["torch"].nn.Parameter)):
                return _constant(value)
            weights.append(value if value._base is None else value._base)
            return f"weights of shape {tuple(value.shape)}"
        if isinstance(value, dict):
            return {name: plain(value[name]) for name in sorted(value)}
        if isinstance(value, slice):
            ends = (value.start, value.stop, *([value.step] if value.step else []))
            return ":".join("" if end is None else str(plain(end)) for end in ends)
        if isinstance(value, list | tuple):
            return tuple(map(plain, value))
        if isinstance(value, Size):
            return value.text
        if hasattr(value, "tolist"):
            return value.tolist()
        return value if isinstance(value, bool | int | float | str | None) else str(value)

    arguments = plain(args)
    settings = {name: plain(value) for name, value in options.items()}
    axes = int(kind[-2]) if kind.endswith(("1d", "2d", "3d")) else 0
    for name, value in settings.items():  # (3, 3) is 3
        if axes and isinstance(value, tuple) and len(set(value)) == 1:
            settings[name] = value[0]
    given = arguments[0] if kind in ("Cat", "Stack") else arguments
    rest = given[1:] if given[0] == "tensor" else given
    settings["arguments"] = () if set(map(str, given)) == {"tensor"} else rest
    first = inputs[0].rank if inputs else None
    rank = first if kind in _KEEP_RANK else axes and axes + 2
    if kind in ("Embedding", "RNN", "LSTM", "GRU") or "Attention" in kind or "Transformer" in kind:
        rank = 3
    elif kind in ("Reshape", "Permute"):
        rank = len(settings["shape"])
    elif kind in ("Mean", "Sum", "Max", "Amax") and isinstance(settings["dim"], int) and first:
        rank = first - (not settings["keepdim"])
    return Layer(kind, settings, tuple(inputs), rank or None, tuple(weights))


def _constant(tensor: Any) -> Any:
    if tensor.numel() <= 1000:
        return tensor.squeeze().tolist()
    cells = tensor.double().flatten().nan_to_num(0, 1e6, -1e6)
    places = sys.modules["torch"].linspace(1, 2, len(cells), device=cells.device)
    return {"cells": len(cells), "weighted size": float(((cells + 1).abs() * places).mean())}
