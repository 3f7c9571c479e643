"""One form for each PyTorch function or method, however it was spelled."""

import sys
from dataclasses import replace
from typing import Any

from grader.libraries.adapter import Options, proportions
from grader.libraries.torch_layers import (
    BATCH,
    CELL_BY_CELL,
    INCREASING,
    NOT_STRUCTURE,
    Layer,
    Size,
    WouldFail,
    is_zero,
    make_layer,
    of_module,
)

# The parameters, after the input, of functions whose signatures Python cannot read.
_CONVOLUTION = {"weight": None, "bias": None, "stride": 1, "padding": 0}
_POOL = {"kernel_size": None, "stride": None, "padding": 0}
_SIGNATURES: dict[str, Options] = {
    "linear": {"weight": None, "bias": None},
    "conv": {**_CONVOLUTION, "dilation": 1, "groups": 1},
    "conv_transpose": {**_CONVOLUTION, "output_padding": 0, "groups": 1, "dilation": 1},
    "max_pool": {**_POOL, "dilation": 1, "ceil_mode": False},
    "avg_pool": {**_POOL, "ceil_mode": False, "count_include_pad": True, "divisor_override": None},
    "adaptive_avg_pool adaptive_max_pool": {"output_size": None},
    "flatten": {"start_dim": 0, "end_dim": -1},
    "unflatten": {"dim": None, "sizes": None},
    "softmax log_softmax squeeze unsqueeze": {"dim": None},
    "cat stack": {"dim": 0},
    "mean sum max amax amin argmax argmin logsumexp": {"dim": None, "keepdim": False},
    "transpose": {"dim0": None, "dim1": None},
    "index_select": {"dim": None, "index": None},
    "chunk": {"chunks": None, "dim": 0},
    "clamp": {"min": None, "max": None},
    "dropout": {"p": 0.5, "training": True},
    "gelu": {"approximate": "none"},
    "leaky_relu": {"negative_slope": 0.01},
    "softplus": {"beta": 1, "threshold": 20},
}
_PARAMETERS = {name: each for names, each in _SIGNATURES.items() for name in names.split()}
_SYNONYMS = {
    **{"view": "reshape", "concat": "cat", "concatenate": "cat", "clip": "clamp", "t": "T"},
    **{"mm": "matmul", "bmm": "matmul", "truediv": "div", "divide": "div", "multiply": "mul"},
    **{"subtract": "sub", "clamp_min": "clamp", "special_expit": "sigmoid", "data": "detach"},
    **{"axis": "dim", "keepdims": "keepdim", "train": "training", "getitem": "index"},
}
_NO_EFFECT = {"contiguous", "clone", "to", "cpu", "cuda", "float", "double", "type", "type_as"}
_SPELLINGS = {"relu": "ReLU", "silu": "SiLU"} | {
    word: word.upper() for word in ("elu", "selu", "gelu", "glu", "mse", "nll", "kl")
}
_LOSSES = {
    "cross_entropy": "CrossEntropyLoss",
    "binary_cross_entropy": "BCELoss",
    "binary_cross_entropy_with_logits": "BCEWithLogitsLoss",
    "kl_div": "KLDivLoss",
}


def of_function(name: str, args: tuple[Any, ...], options: Options) -> Any:
    name = _SYNONYMS.get(name, name)
    options = {_SYNONYMS.get(option, option): value for option, value in options.items()}
    x, *rest = args or [options.pop(next(iter(options)))]
    if name in _NO_EFFECT:
        return x
    axes = int(name[-2]) if name.endswith(("1d", "2d", "3d")) else 0
    family = name[:-2] if axes else name
    if parameters := _PARAMETERS.get(family):
        options = parameters | dict(zip(parameters, rest, strict=False)) | options
        rest = rest[len(parameters) :]
    if "dropout" in name and not (options["training"] and options["p"]):
        return x
    options = {n: v for n, v in options.items() if n not in NOT_STRUCTURE}
    if "kernel_size" in options:
        options["stride"] = options.get("stride") or options["kernel_size"]
    if name == "pad":
        options["value"] = options["value"] or 0
    if name in ("cross_entropy", "nll_loss"):
        options = _with_class_weights(options)
    if name.endswith("softmax") and options["dim"] is None:  # PyTorch's own guess
        options["dim"] = 0 if x.rank == 3 else 1
    if name in ("reshape", "permute", "expand", "repeat"):
        sizes = (*rest, *options.values())
        rest, options = [], {"shape": sizes[0] if isinstance(sizes[0], tuple) else sizes}
    if isinstance(x, Layer):
        if x.rank and options.get("dim") is not None and x.settings.get("out_features") != 1:
            options["dim"] = _from_start(options["dim"], x.rank + (name == "unsqueeze"))
        if same := _same_as(family, axes, x, rest, options):
            return same
    elif name == "cat" and (rank := next(p.rank for p in x if isinstance(p, Layer))):
        options["dim"] = _from_start(options["dim"], rank)
    elif name in ("add", "mul") and rest and isinstance(rest[0], Layer):
        return of_function(name, (rest[0], x), options)
    elif name == "addmm" and len(rest) == 2 and not options:
        return of_function("add", (of_function("matmul", tuple(rest), {}), x), {})
    elif name == "index" and isinstance(rest[0], Layer) and _is_table(x):
        return _looked_up(x, rest[0], {})
    elif name == "index_select" and options["dim"] == 0 and _is_table(x):
        return _looked_up(x, options["index"], {})
    layer = make_layer(_kind(name), (x, *rest), options)
    if name == "chunk":
        return tuple(make_layer("Index", (layer, n), {}) for n in range(options["chunks"]))
    return _in_usual_order(layer)


def _same_as(name: str, axes: int, x: Layer, rest: list[Any], options: Options) -> Layer | None:
    """The usual way to write an operation, where it has been written in another."""
    torch = sys.modules["torch"]
    other = rest[0] if len(rest) == 1 else None
    match name, options:
        case "linear" | "conv" | "conv_transpose", {"weight": torch.Tensor()}:
            return _with_weights(name, axes, x, dict(options))
        case "layer_norm", {"normalized_shape": shape, "weight": weight, "bias": bias, "eps": eps}:
            shape = shape if weight is None else weight.shape
            if all(type(size) is int for size in shape):
                module = torch.nn.LayerNorm(shape, eps, weight is not None, bias is not None)
                return _holding(module, x, weight, bias)
        case "matmul", _ if isinstance(other, torch.Tensor) and other.ndim == 2:
            return _with_weights("linear", 0, x, {"weight": other.T, "bias": None})
        case "embedding", {"weight": table, **settings} if _is_table(table):
            return _looked_up(table, x, settings)
        case "add", _ if not options and (bias := _as_bias(other, x)) is not None:
            return replace(x, settings=x.settings | {"bias": True}, weights=(*x.weights, bias))
        case "mul", _ if isinstance(other, Layer):
            for plain, gate in ((x, other), (other, x)):
                if gate.kind == "Sigmoid" and gate.inputs == (plain,):
                    return _in_usual_order(make_layer("SiLU", (plain,), {}))
        case "clamp", {"min": int() | float() as least, "max": None} if not least:
            return _in_usual_order(make_layer("ReLU", (x,), {}))
        case "maximum" | "max", _ if _is_constant_zero(options.get("dim", other)):
            return _in_usual_order(make_layer("ReLU", (x,), {}))
        case "randn_like" | "rand_like" | "zeros_like" | "ones_like", _:
            return Layer(_kind(name), rank=x.rank)  # whichever tensor lent its shape
        case "relu", _ if x.kind == "ReLU":
            return x
        case "relu6", _:
            return make_layer("Hardtanh", (x,), {"min_val": 0, "max_val": 6})
        case "values", _ if x.kind == "Max":
            return replace(x, kind="Amax")
        case "div", _ if type(other) in (int, float) and other and not options:
            return make_layer("Mul", (x, 1 / other), {})
        case "add", _ if isinstance(other, Layer) and not options:
            return make_layer("Add", (*_terms(x), *_terms(other)), {})
        case "log", _ if x.kind == "Softmax":
            return replace(x, kind="LogSoftmax")
        case "mean", {"dim": (2, 3) | (3, 2), "keepdim": keeps} if x.rank == 4:
            pooled = make_layer("AdaptiveAvgPool2d", (x,), {"output_size": 1})
            return pooled if keeps else _flatten(pooled)
        case "transpose", {"dim0": int(first), "dim1": int(second)} if (x.rank or 0) > 2:
            order = list(range(x.rank or 0))
            if max(first, second) < len(order):
                order[first], order[second] = order[second], order[first]
                return make_layer("Permute", (x,), {"shape": tuple(order)})
        case "unflatten", {"dim": 1, "sizes": sizes} if x.rank == 2:
            return make_layer("Reshape", (x,), {"shape": (-1, *sizes)})
        case "index", _:
            return _index(x, other if isinstance(other, tuple) else (other,))
        case "squeeze", {"dim": 0} if x.kind == "HiddenState" and _depth(x) == 1:
            return _index(x, (0,))
        case "flatten" | "squeeze" | "reshape", _:
            return _reshaped(name, x, options)
    return None


def _with_class_weights(options: Options) -> Options:
    """A weighted mean is divided by the sum of its weights, so their scale has no effect."""
    options = {"reduction": options["reduction"]} | options  # if it differs, it is named first
    torch, weight = sys.modules["torch"], options["weight"]
    is_tensor = isinstance(weight, torch.Tensor)
    if not (weight.is_floating_point() if is_tensor else isinstance(weight, Layer | None)):
        raise WouldFail("its class weights must be a tensor of floats")
    if is_tensor and weight.element_size() > torch.get_default_dtype().itemsize:  # as from NumPy
        raise WouldFail("its class weights are float64, but a model's outputs are float32")
    if options["reduction"] != "mean" or isinstance(weight, Layer):
        return options
    shares = proportions([] if weight is None else weight.tolist())
    return options | {"weight": None, "proportions": shares}


def _is_constant_zero(value: Any) -> bool:
    if isinstance(value, Layer):
        return value.kind == "ZerosLike"
    return isinstance(value, sys.modules["torch"].Tensor) and is_zero(value)


def _terms(x: Layer) -> tuple[Layer, ...]:
    """So that (a + b) + c is a + (b + c)."""
    return x.inputs if x.kind == "Add" and x.settings == {"arguments": ()} else (x,)


def _with_weights(name: str, axes: int, x: Layer, options: Options) -> Layer:
    nn = sys.modules["torch"].nn
    weight, bias = options.pop("weight"), options.pop("bias")
    outputs, inputs, *kernel = weight.shape
    sizes: tuple[Any, ...] = inputs, outputs
    if name == "conv":
        sizes = inputs * options["groups"], outputs, kernel
    elif name == "conv_transpose":
        sizes = outputs, inputs * options["groups"], kernel
    kind = getattr(nn, _kind(f"{name}{axes}d" if axes else name))
    return _holding(kind(*sizes, **options, bias=bias is not None, device="meta"), x, weight, bias)


def _as_bias(term: Any, x: Layer) -> Any:
    """The parameter, if the term is all of one and lies along the last axis, as `b[None]` does."""
    torch = sys.modules["torch"]
    if x.kind != "Linear" or x.settings["bias"] or not isinstance(term, torch.Tensor):
        return None
    whole = term if term._base is None else term._base
    is_row = whole.numel() == term.numel() == term.shape[-1:].numel() == x.settings["out_features"]
    return whole if is_row and isinstance(whole, torch.nn.Parameter) else None


def _is_table(value: Any) -> bool:
    """Not a constant, whose numbers are compared."""
    return isinstance(value, sys.modules["torch"].nn.Parameter) and value.ndim == 2


def _looked_up(table: Any, ids: Layer, options: Options) -> Layer:
    module = sys.modules["torch"].nn.Embedding(*table.shape, **options, device="meta")
    return _holding(module, ids, table)


def _holding(module: Any, x: Layer, *given: Any) -> Layer:
    """As if the module had been called, with these weights for its own."""
    layer: Layer = of_module(module, (x,), {})
    weights = tuple(w if w._base is None else w._base for w in given if hasattr(w, "_base"))
    return replace(layer, weights=weights)


def _reshaped(name: str, x: Layer, options: Options) -> Layer | None:
    shape = tuple(map(int, options.get("shape", ())))
    to_vector = shape in ((-1,), (BATCH,)) or options == _PARAMETERS["flatten"]
    squeezes = name == "squeeze" and options["dim"] in (None, 1, -1)
    if (to_vector or squeezes) and _last_with_weights(x).settings.get("out_features") == 1:
        return _in_usual_order(Layer("Squeeze", {}, (x,), 1))
    if name == "flatten" and options["start_dim"] == 1:
        return _flatten(x) if options["end_dim"] in (-1, (x.rank or 0) - 1) else None
    if to_vector:
        return Layer("FlattenAll", {}, (x,), 1)
    if name == "squeeze" and options["dim"] is None and x.kind.startswith("Adaptive"):
        return _flatten(x)
    if len(shape) == 2 and shape[0] in (-1, BATCH):
        fixed = shape[1] > 0 and not isinstance(options["shape"][1], Size)
        before = _last_with_weights(x).settings
        # After a recurrent layer, `view(-1, size)` gives a row for each step.
        regroups = "hidden_size" in before or before.get("out_features", shape[1]) != shape[1]
        if x.kind == "Embedding" and [ids.kind for ids in x.inputs] == ["FlattenAll"]:
            if shape[0] == -1 and shape[1] == x.settings["embedding_dim"]:
                return None
            x = replace(x, inputs=x.inputs[0].inputs)  # each example's ids are together again
        if not (fixed and regroups and shape[0] == -1):
            return _flatten(x, shape[1] if fixed else None)
    if len(shape) > 2 and shape[0] == BATCH and -1 not in shape:
        return make_layer("Reshape", (x,), {"shape": (-1, *options["shape"][1:])})
    return None


def _flatten(x: Layer, width: int | None = None) -> Layer:
    """`width` is that of `x.view(-1, 784)`, which flattens only if the next layer takes 784."""
    if x.rank == 2 and _last_with_weights(x).kind in ("Linear", "Flatten"):
        return x
    return _in_usual_order(Layer("Flatten", {"width": width} if width else {}, (x,), 2))


def is_plain_input(x: Layer) -> bool:
    """Whether it is an input, with nothing done but to each cell alone."""
    while x.kind in (*CELL_BY_CELL, "Add", "Sub", "Mul") and len(x.inputs) == 1 and not x.weights:
        x = x.inputs[0]
    return x.kind == "input"


def _last_with_weights(x: Layer) -> Layer:
    while x.kind in CELL_BY_CELL and x.inputs:
        x = x.inputs[0]
    return x


def _depth(state: Layer) -> int:
    """How many layers the recurrent network has; 0 if it also runs backwards."""
    settings = state.inputs[0].settings
    return int(0 if settings["bidirectional"] else settings["num_layers"])


def _index(x: Layer, index: tuple[Any, ...]) -> Layer:
    while index and (index[-1] is ... or _is_all(index[-1])) and ... not in index[:-1]:
        index = index[:-1]
    if x.kind == "HiddenState" and _depth(x) and index in ((-1,), (_depth(x) - 1,)):
        x = x.inputs[0]  # the top layer's last state is the last output
        index = (slice(None), -1) if x.settings["batch_first"] else (-1,)
    if x.kind == "Max" and index == (0,) and x.settings["dim"] is not None:
        return replace(x, kind="Amax")
    if not index:
        return x
    dropped = sum(type(part) is int for part in index) - sum(part is None for part in index)
    return replace(make_layer("Index", (x, *index), {}), rank=x.rank and x.rank - dropped)


def _is_all(part: Any) -> bool:
    return isinstance(part, slice) and part.start is part.stop is part.step is None


def _in_usual_order(layer: Layer) -> Layer:
    """Of two layers that can swap with no effect, the activation comes first and `Flatten` last."""
    if len(layer.inputs) != 1:
        return layer
    [before] = layer.inputs
    if (
        (layer.kind in CELL_BY_CELL and before.kind in ("Flatten", "Squeeze"))
        or (layer.kind in INCREASING and before.kind.startswith(("MaxPool", "AdaptiveMaxPool")))
        or (layer.kind in ("ReLU", "LeakyReLU") and before.kind.startswith("Dropout"))
        or (layer.kind == "Dropout2d" and before.kind.endswith("Pool2d"))
    ):
        moved = replace(layer, inputs=before.inputs, rank=before.inputs[0].rank)
        return replace(before, inputs=(_in_usual_order(moved),))
    return layer


def _from_start(dim: Any, rank: int) -> Any:
    if isinstance(dim, tuple):
        return tuple(_from_start(each, rank) for each in dim)
    return dim + rank if isinstance(dim, int) and -rank <= dim < 0 else dim


def _kind(function: str) -> str:
    words = (_SPELLINGS.get(word) or word.capitalize() for word in function.split("_"))
    return _LOSSES.get(function) or "".join(words)
