"""A Keras model's structure as plain data.

Its layers and loss are given as they were written, which is how students are shown them. The
setting `uniform` gives them again, the same however they were spelled.
"""

import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from grader.libraries.adapter import Options, Step, Structure
from grader.libraries.keras_calls import is_subclassed, layers_of, unfollowed
from grader.libraries.keras_code import code_of_layer, code_of_loss
from grader.libraries.keras_config import changed_settings, plain_config
from grader.libraries.own_code import fingerprint, is_installed

_ACTIVATION_LAYERS: dict[str, tuple[str, Options]] = {
    "ReLU": ("relu", {"max_value": None, "negative_slope": 0, "threshold": 0}),
    "Softmax": ("softmax", {"axis": -1}),
    "ELU": ("elu", {"alpha": 1}),
}
# In a recurrent layer the activation acts inside the loop, so one after it is not the same.
_ENDS_IN_ACTIVATION = ("Dense", "EinsumDense", "Conv1D", "Conv2D", "Conv3D", "Separable", "Depth")
_SHOWN_OF_A_LOSS = ("from_logits", "label_smoothing", "delta", "reduction")
_SUMMING = {"sum": "sum", "none": "none", None: "none"}


def describe_model(model: Any) -> Structure:
    """The model's layers, and its own settings. Those it has not been given are left out."""
    settings: Options = {}
    uniform: Options = {"layers": _layers_with_code(model, uniform=True)}
    if shapes := [tuple(tensor.shape[1:]) for tensor in getattr(model, "inputs", None) or []]:
        settings["input_shape"] = shapes[0] if len(shapes) == 1 else shapes
    if (loss := getattr(model, "loss", None)) is not None:
        settings["loss"] = _written_loss(loss)
        losses = _by_output(model, loss)
        names = [_uniform_loss(model, each) for each in losses]
        uniform["loss"] = names[0] if len(set(names)) == 1 else names
        settings["code"] = code_of_loss(model, losses)
        compiled = getattr(model, "_compile_loss", None)  # it has no public name
        weights = getattr(compiled, "_user_loss_weights", None)
        if weights is not None and set(weights := _by_output(model, weights, 1)) != {1}:
            settings["loss_weights"] = weights
    if (optimizer := getattr(model, "optimizer", None)) is not None:
        optimizer = getattr(optimizer, "inner_optimizer", optimizer)
        config = plain_config(optimizer.get_config())
        settings["optimizer"] = type(optimizer).__name__
        settings |= {n: config[n] for n in ("learning_rate", "momentum", "nesterov") if n in config}
        settings |= changed_settings(optimizer)
        if settings.get("weight_decay") == 0 and settings["optimizer"] != "AdamW":
            del settings["weight_decay"]  # the default is None
    settings["arithmetic"] = _arithmetic(model)
    settings["call"] = {"is_own": is_subclassed(model), "unfollowed": unfollowed(model)}
    layers = _layers_with_code(model, uniform=False)
    return Structure("Keras model", layers, settings | {"uniform": uniform})


def _layers_with_code(model: Any, uniform: bool) -> list[Step]:
    return [(kind, {**of, "code": of.get("code")}) for kind, of in _layers(model, uniform)]


def _by_output(model: Any, given: Any, default: Any = None) -> list[Any]:
    """Losses or their weights, in the order of the model's outputs."""
    if not isinstance(given, Mapping):
        return list(given) if isinstance(given, list | tuple) else [given]
    names = getattr(model, "output_names", ())
    return [given.get(name, default) for name in (names if {*given} <= {*names} else sorted(given))]


def _arithmetic(model: Any) -> list[str]:
    """What is done to a tensor between layers, such as `x / 255`."""
    keras = sys.modules["keras"]
    found = [
        each for part in model.layers if isinstance(part, keras.Model) for each in _arithmetic(part)
    ]
    if isinstance(model, keras.Function) and len(model.operations) > len(model.layers):
        layers = [layer.name for layer in model.layers]
        for entry in model.get_config()["layers"]:
            if entry["name"] not in layers and len(_sources(entry["inbound_nodes"])) == 1:
                layer = plain_config(entry["config"]), _constants(entry["inbound_nodes"])
                found.append(fingerprint([entry["class_name"], layer]))
    return found


def _constants(call: Any) -> Any:
    match call:
        case {"class_name": "__keras_tensor__"}:
            return "tensor"
        case dict() | list() | tuple():
            return [*map(_constants, call.values() if isinstance(call, dict) else call)]
    return float(call) if isinstance(call, int) else call


def _layers(model: Any, uniform: bool) -> list[Step]:
    keras = sys.modules["keras"]
    if (graph := _branching_graph(model, uniform)) is not None:
        return graph
    chain: list[Step] = []
    for layer in layers_of(model):
        if isinstance(layer, keras.Model):
            chain += _layers(layer, uniform)
        elif not isinstance(layer, keras.layers.InputLayer):
            for kind, settings in _steps(layer, uniform):
                if is_subclassed(model):  # its `call` decides, whatever an earlier call was given
                    settings.pop("training", None)
                if kind != "Activation" or not _absorb(chain[-1] if chain else None, settings):
                    chain.append((kind, settings))
    return chain


def _absorb(previous: Step | None, activation: Options) -> bool:
    """Fold an activation layer into the layer before it, where that computes the same."""
    if activation["activation"] == "linear":
        return True
    if previous is None:
        return False
    kind, settings = previous
    if not kind.startswith(_ENDS_IN_ACTIVATION) or settings.get("activation") != "linear":
        return False
    settings |= activation
    return True


def _branching_graph(model: Any, uniform: bool) -> list[Step] | None:
    """The layers of a functional model that is not a plain chain, each with what feeds it."""
    keras = sys.modules["keras"]
    if isinstance(model, keras.Sequential) or not isinstance(model, keras.Function):
        return None
    config = model.get_config()
    calls = {
        entry["name"]: [_sources(node) for node in entry["inbound_nodes"]]
        for entry in config["layers"]
    }
    outputs = _sources(config["output_layers"])
    if len(outputs) == 1 and all(sum(map(len, nodes)) <= 1 for nodes in calls.values()):
        return None
    operations = {operation.name: operation for operation in model.operations}
    used = [name for nodes in calls.values() for node in nodes for name, _ in node]
    used += [name for name, _ in outputs]
    places: dict[tuple[str, int], int] = {
        source: -number for number, source in enumerate(_sources(config["input_layers"]))
    }
    layers: list[Step] = []
    first_use: dict[str, int] = {}

    def place(source: tuple[str, int]) -> int:
        """Number layers from the outputs back, so that the order of writing does not count."""
        if source not in places:
            name, call = source
            feeds = calls[name][min(call, len(calls[name]) - 1)]
            inputs = [place(feed) for feed in feeds]
            alone = len(inputs) == 1 and inputs[0] > 0 and used.count(feeds[0][0]) == 1
            steps = _steps(operations[name], uniform)
            if getattr(operations[name], "weights", None):
                if name in first_use:
                    steps[0][1]["weights_of"] = f"layer {first_use[name]}"
                first_use.setdefault(name, len(layers) + 1)
            for kind, settings in steps:
                if kind in ("Add", "Multiply", "Average", "Maximum", "Minimum"):
                    inputs.sort()
                if not (
                    kind == "Activation" and alone and _absorb(layers[inputs[0] - 1], settings)
                ):
                    layers.append((kind, {**settings, "input_layers": inputs}))
                    inputs = [len(layers)]
                alone = True
            [places[source]] = inputs
        return places[source]

    for source in outputs:
        place(source)
    return layers


def _sources(config: Any) -> list[tuple[str, int]]:
    """The (layer name, call number) of each tensor that a piece of configuration mentions."""
    match config:
        case [str(name), int(call), int()]:
            return [(name, call)]
        case dict():
            return _sources(list(config.values()))
        case list() | tuple():
            return [source for part in config for source in _sources(part)]
    return []


def _steps(layer: Any, uniform: bool) -> list[Step]:
    """With `uniform`, `Dense(8, activation=LeakyReLU())` is `Dense(8)` and `LeakyReLU()`."""
    keras, (kind, settings) = sys.modules["keras"], _layer(layer, uniform)
    if not uniform:
        return [(kind, settings)]
    if kind == "Softmax" and settings["axis"] == settings.get("last_axis"):
        return [("Activation", {"activation": "softmax"})]
    activation = getattr(layer, "activation", None)
    if settings.get("activation") == "leaky_relu":
        activation = keras.layers.LeakyReLU(0.2, name="leaky_relu")  # the function's slope
    if not (isinstance(activation, keras.Layer) and is_installed(type(activation))):
        return [(kind, settings)]
    if kind != "Activation" and not kind.startswith(_ENDS_IN_ACTIVATION):
        return [(kind, settings)]
    after, its = _layer(activation, uniform)
    inside = {"is_inside": True} if kind != "Activation" != after else {}
    return [(kind, settings | {"activation": "linear"}), (after, its | inside)]


def _layer(layer: Any, uniform: bool) -> Step:
    if isinstance(layer, sys.modules["keras"].Model):
        layers = _layers(layer, uniform)
        codes = [each for _, options in layers if (each := options.pop("code", None))]
        for _, options in layers:  # these are compared whole, with no room for another spelling
            options.pop("last_axis", None)
            options.pop("is_inside", None)
        own = {"own_code": fingerprint(codes), "replaces": []} if codes else None
        kind, settings = "Model", {"layers": layers}
    else:
        own, (kind, settings) = code_of_layer(layer), _configured(layer)
    return kind, settings | ({"code": own} if own else {})


def _configured(layer: Any) -> Step:
    kind = type(layer).__name__
    try:
        settings = plain_config(layer.get_config())
    except NotImplementedError:  # a custom layer need not describe itself
        settings = {}
    if kind in _ACTIVATION_LAYERS:
        activation, defaults = _ACTIVATION_LAYERS[kind]
        if all(settings.get(name) in (usual, [usual]) for name, usual in defaults.items()):
            return "Activation", {"activation": activation}
    if kind == "Activation":
        return kind, {"activation": settings["activation"]}
    if kind == "Lambda":
        settings.pop("function", None)  # bytecode
    settings.setdefault("trainable", True)  # `a + b` has no such setting, and `Add()` has
    for call in layer._inbound_nodes:  # it has no public name
        if call.arguments.kwargs.get("training"):
            settings["training"] = True
        if "axis" in settings:
            settings["last_axis"] = len(call.input_tensors[0].shape) - 1
    return kind, settings


def _written_loss(loss: Any) -> Any:
    if isinstance(loss, Mapping | list | tuple):
        names = [*map(_written_loss, loss.values() if isinstance(loss, Mapping) else loss)]
        return names[0] if len(names) == 1 else names
    name, settings = (loss.__name__, {}) if isinstance(loss, type) else _loss(loss)
    return _call_text(name, {n: settings[n] for n in _SHOWN_OF_A_LOSS if n in settings})


def _uniform_loss(model: Any, loss: Any) -> str:
    name, settings = _loss(loss)
    last_axes = {len(output.shape) - 1 for output in getattr(model, "outputs", None) or []}
    if {settings.get("axis")} == (last_axes or {1}):  # until it is built, taken to give vectors
        del settings["axis"]
    return _call_text(name, {n: f"{v:g}" if type(v) is float else v for n, v in settings.items()})


def _call_text(name: str, settings: Options) -> str:
    return f"{name}({', '.join(f'{n}={v}' for n, v in settings.items())})" if settings else name


def _loss(loss: Any) -> Step:
    """Its name, and the settings that are not at their default."""
    losses = sys.modules["keras"].losses
    with suppress(ValueError, TypeError):
        loss = losses.get(loss)  # as `compile` reads a name or a class
    if isinstance(loss, str):
        return loss, {}
    if not (isinstance(loss, losses.Loss) and type(loss).__module__.startswith("keras.")):
        return getattr(loss, "__name__", type(loss).__name__), {}
    config = loss.get_config()
    settings = {name: config[name] for name in changed_settings(loss) if name != "reduction"}
    if reduction := _SUMMING.get(loss.reduction):
        settings["reduction"] = reduction
    # A built-in loss class's default name is that of the matching function.
    return type(loss)().name.removesuffix("_loss"), settings
