"""A PyTorch model, loss or optimizer as plain data, the same however it was spelled."""

import hashlib
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter
from itertools import combinations
from typing import Any

from grader.libraries.adapter import Options, Step, Structure
from grader.libraries.torch_effects import effect_of
from grader.libraries.torch_functions import is_plain_input
from grader.libraries.torch_layers import CELL_BY_CELL, Layer, WouldFail
from grader.libraries.torch_tracing import Path, paths_through

_ONLY_SPEED = {"foreach", "fused", "capturable", "differentiable"}
# Layers without weights that have one form here, however they were spelled.
_STANDARD = re.compile(
    "|".join(CELL_BY_CELL) + r"|(Log)?Softmax|Dropout.d|(Max|Avg)Pool.d|Flatten|Add|.*Loss"
    r"|Hard(tanh|sigmoid|swish)|LogSigmoid|Softsign|Celu"
)


def describe_model(model: Any) -> Structure:
    """`model` may also be a loss function."""
    try:
        (layers, settings), (evaluating, _) = (_forward(model, mode) for mode in (True, False))
    except Exception as error:
        return Structure("PyTorch model", [], {"unreadable": f"{type(error).__name__}: {error}"})
    kinds = [kind for kind, _ in layers]
    usual = Counter(kind for kind in kinds if "Dropout" not in kind)
    found = Counter(kind for kind, _ in evaluating)
    changes = {"also runs": found - usual, "skips": usual - found}
    told = [f"{verb} {', '.join(sorted(extra))}" for verb, extra in changes.items() if extra]
    settings["after_eval"] = " and ".join(told) or "runs the same layers, without dropout"
    is_loss = bool(kinds) and kinds[-1].endswith("Loss")
    return Structure("PyTorch loss" if is_loss else "PyTorch model", layers, settings)


def _forward(model: Any, training: bool) -> tuple[list[Step], Options]:
    paths = paths_through(model, training)
    own = {id(weight) for weight in getattr(model, "parameters", tuple)()}
    ways = [_describe(path, own) for path in paths]
    pairs = combinations(zip(paths, ways, strict=True), 2)
    if any(one.has_shapes_of(other) and a != b for (one, a), (other, b) in pairs):
        raise ValueError("which layers run depends on the numbers in a tensor")
    # An `if` about a shape either adds a layer with weights, or makes an odd input a usual one.
    layers, settings = min(ways, key=lambda way: (-str(way).count("'trainable'"), len(way[0])))
    if any("flattens_input" in other for _, other in ways):
        settings["flattens_input"] = True
    return layers, settings


def _describe(path: Path, own: set[int]) -> tuple[list[Step], Options]:
    layers: list[Step] = []
    settings: Options = {}
    names: dict[Layer, str] = {}
    counts: Counter[str] = Counter()
    first_use: dict[int, str] = {}
    by_hand: list[Step] = []
    ordered = _in_order(path.outputs)
    # A batch normalisation takes away any bias of the layer before it.
    shown = {*path.outputs}
    shown.update(s for each, inputs in ordered if "BatchNorm" not in each.kind for s in inputs)
    for layer, inputs in ordered:
        options = dict(layer.settings)
        if layer not in shown and (layer.kind.startswith("Conv") or layer.rank == 2):
            options.pop("bias", None)
        if layer.kind == "input":
            names[layer] = f"input {options['number']}"
            continue
        for source in inputs:
            width = source.settings.get("width") if source.kind == "Flatten" else None
            if width and options.get("in_features", width) != width:
                if path.asked_size:
                    raise ValueError("only a real input would tell how many features it flattens")
                takes = options["in_features"]
                raise WouldFail(f"it gives {width} features to a layer that takes {takes}")
        if layer.kind == "Flatten" and is_plain_input(inputs[0]):
            # Not a layer, since it does no harm where the reference has none.
            names[layer], settings["flattens_input"] = names[inputs[0]], True
            continue
        word = layer.kind
        if effect := effect_of(layer):  # what it feeds must not depend on its spelling
            word, options["computes"] = "loss" if "Loss" in word else "activation", effect
        counts[word] += 1
        names[layer] = name = f"{word} {counts[word]}"
        if layer.weights:
            options["registered"] = all(id(weight) in own for weight in layer.weights)
            options["trainable"] = layer.learns and any(w.requires_grad for w in layer.weights)
            options["weights_of"] = first_use.setdefault(id(layer.weights[0]), name)
        layers.append((layer.kind, options | {"inputs": [names[source] for source in inputs]}))
        if _is_by_hand(layer):
            by_hand.append(layers[-1])
    settings["outputs"] = [names[layer] for layer in path.outputs]
    return layers, settings | _summary([layer for layer, _ in ordered], by_hand)


def _is_by_hand(layer: Layer) -> bool:
    """Arithmetic, indexing and reshaping, which can be written in endless ways."""
    if layer.is_builtin:
        return False
    settings, sources = layer.settings, [source.kind for source in layer.inputs]
    return bool(
        not _STANDARD.fullmatch(layer.kind)
        or settings.get("arguments")
        or "start_dim" in settings
        or (layer.kind.endswith("Softmax") and settings["dim"] not in range(layer.rank or 0))
        or (layer.kind.endswith("Loss") and set(sources) != {"input"})
    )


def _summary(layers: list[Layer], by_hand: list[Step]) -> Options:
    """What tells whether two models that differ may yet do the same."""
    is_lazy = sys.modules["torch"].nn.parameter.is_lazy
    matrices: dict[int, Any] = {}
    holders: list[str] = []
    for layer in layers:
        held = {id(w): w for w in layer.weights if is_lazy(w) or w.squeeze().ndim > 1}
        matrices |= held
        holders += [layer.kind] * bool(held)  # two `LSTM`s may be one with two layers
    is_known = not any(map(is_lazy, matrices.values()))
    cells = sum(matrix.numel() for matrix in matrices.values()) if is_known else None
    digest = hashlib.sha256(repr((by_hand, holders)).encode()).hexdigest()
    return {"matrix_weights": cells, "by_hand": digest}


def _in_order(outputs: list[Layer]) -> list[tuple[Layer, tuple[Layer, ...]]]:
    """What the outputs need, each after its inputs. The order of writing does not count."""
    inputs: dict[Layer, tuple[Layer, ...]] = {}
    waiting = list(outputs)
    while waiting:
        if (layer := waiting.pop()) not in inputs:
            inputs[layer] = layer.inputs
            waiting += layer.inputs
    keys: dict[Layer, tuple[int, str, bytes]] = {}
    for layer in TopologicalSorter(inputs).static_order():
        effect = effect_of(layer)
        if layer.kind in ("Add", "Mul") or effect:
            inputs[layer] = tuple(sorted(layer.inputs, key=keys.__getitem__, reverse=True))
        before = [keys[source] for source in inputs[layer]]
        sizes = sorted((n, v) for n, v in layer.settings.items() if type(v) is int and n != "width")
        digest = hashlib.sha256(repr((effect or (layer.kind, sizes), before)).encode()).digest()
        keys[layer] = (1 + max((key[0] for key in before), default=0), effect or layer.kind, digest)
    done: dict[Layer, tuple[Layer, ...]] = {}
    waiting = outputs[::-1]
    while waiting:
        if missing := [source for source in inputs[waiting[-1]] if source not in done]:
            waiting += reversed(missing)
        else:
            done.setdefault(waiting[-1], inputs[waiting.pop()])
    return list(done.items())


def describe_optimizer(optimizer: Any) -> Structure:
    """Groups with the same settings count as one."""
    groups: list[Options] = []
    sizes: list[int] = []
    compared = optimizer.defaults.keys() - _ONLY_SPEED
    for group in optimizer.param_groups:
        options = {name: value for name, value in group.items() if name in compared}
        options["lr"] = group.get("initial_lr", group.get("lr"))  # before a scheduler moved it
        if "decoupled_weight_decay" in options:
            options["decoupled_weight_decay"] &= bool(options["weight_decay"])
        if options not in groups:
            groups.append(options)
            sizes.append(0)
        is_lazy = sys.modules["torch"].nn.parameter.is_lazy
        trained = (p for p in group["params"] if p.requires_grad and not is_lazy(p))
        sizes[groups.index(options)] += sum(weight.numel() for weight in trained)
    layers: list[Step] = []
    for size, options in sorted(zip(sizes, groups, strict=True), key=lambda g: (g[0], g[1]["lr"])):
        kind = type(optimizer).__name__
        if kind in ("Adam", "AdamW") and "decoupled_weight_decay" in options:
            kind = "AdamW" if options.pop("decoupled_weight_decay") else "Adam"
        layers.append((kind, options | {"trained_weights": size}))
    return Structure("PyTorch optimizer", layers, {})
