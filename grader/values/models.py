"""How two models, estimators, losses or optimizers differ."""

import math
from collections import Counter
from typing import Any

from grader.values.inert import Mapping, Model, Opaque, Value
from grader.values.python_objects import identity
from grader.values.wording import clip, code, count, layer_text, preview, why_unreadable

# A lazy layer does not know these yet, and `Flatten` has no width, unlike `x.view(-1, 400)`.
_INFERRED = ("in_features", "in_channels", "num_features", "width")
# For settings that are not the library's own, and so need saying in words.
_PHRASES = {
    "registered": "weights that are not among the model's `parameters()`. Create layers in "
    "`__init__`, and keep several in an `nn.ModuleList`, not a list.",
    "flattens_input": "no `Flatten` at its start, but should flatten its input.",
    "weights_of": "the weights of `{got}`, but should have those of `{wanted}`.",
    "inputs": "the inputs `{got}`, but should have `{wanted}`.",
    "outputs": "the outputs `{got}`, but should have `{wanted}`.",
    "within": "the place `{got}`, but `{wanted}` was expected.",
    "trained_weights": "{got} weights to train, but should have {wanted}.",
    "after_eval": "a forward pass that, after `eval()`, {got}. The expected one {wanted}.",
}
_PLAIN_FAULTS = ("NotImplementedError", "NameError", "SyntaxError", "ShapeError")
_UNDECIDED = "It may still do the same as the expected one, so a person will mark it."


def doubt(got: Value, expected: Model) -> str | None:
    """Completes "Your result …", if it differs only where the comparison cannot know."""
    if isinstance(got, Opaque) and "loss" in expected.noun:
        is_function = got.type_name in ("function", "method", "partial")
        return f"is a function of your own. {_UNDECIDED}" if is_function else None
    if not isinstance(got, Model):
        return None
    if why := why_unreadable(got):
        is_open = are_comparable(got, expected) and not why.startswith(_PLAIN_FAULTS)
        return difference(got, expected) if is_open else None
    (firm, loose), (wanted_firm, wanted_loose) = _doubt_parts(got), _doubt_parts(expected)
    is_known = firm is not None and wanted_firm is not None
    if _same(loose, wanted_loose) or (is_known and not _same(firm, wanted_firm)):
        return None
    found = are_comparable(got, expected) and difference(got, expected)
    return f"{found} {_UNDECIDED}" if found else None


def _doubt_parts(model: Model) -> tuple[object, object]:
    given = _named(model.settings).get("doubt")
    parts = _named(given) if isinstance(given, Mapping) else {}
    firm, loose = (identity(parts[name]) if name in parts else () for name in ("firm", "loose"))
    return firm, loose


def are_comparable(got: Model, expected: Model) -> bool:
    """A module with no matrix of weights may have been meant as a loss."""
    if {got.noun, expected.noun} == {"PyTorch model", "PyTorch loss"}:
        return not any(_doubt_parts(model)[0] for model in (got, expected))
    return got.noun == expected.noun


def difference(got: Model, expected: Model) -> str | None:
    """Completes "Your result …"."""
    mine, theirs = (_named(model.settings) for model in (got, expected))
    theirs.pop("doubt", None)
    if why := why_unreadable(got):
        return f"is a {got.noun} whose forward pass could not be followed ({why})."
    if expected.noun == "Keras model":
        return _keras_difference(got, expected)
    if "as_fitted" in mine.keys() & theirs.keys():
        if _same(identity(mine["as_fitted"]), identity(theirs["as_fitted"])):
            return None
        theirs = {}
    if arranged := _arrangement(got, expected):
        return f"is a {got.noun} {arranged}"
    for label, (_, options), (_, wanted) in zip(
        _labels(got), got.layers, expected.layers, strict=True
    ):
        options_, wanted_ = _named(options), _named(wanted)
        for name in options_.keys() ^ wanted_.keys():
            if name in _INFERRED:
                wanted_.pop(name, None)
            elif name in options_:
                return f"is a {got.noun} whose {label} has the unexpected {code(name)}."
        if found := _setting_difference(options_, wanted_):
            return f"is a {got.noun} whose {label} has {found}"
    found = _setting_difference(mine, theirs)
    return found and f"is a {got.noun} with {found}"


def _arrangement(got: Model, expected: Model) -> str | None:
    mine, theirs = ([kind for kind, _ in model.layers] for model in (got, expected))
    if mine == theirs:
        return None
    if len(mine) == len(theirs) == 1:
        return f"of the kind {code(mine[0])}, but {code(theirs[0])} was expected."
    part = {"scikit-learn estimator": "step", "PyTorch optimizer": "group"}.get(got.noun, "layer")
    given, wanted = Counter(mine), Counter(theirs)
    if odd := [*(wanted - given)][:2] + [*(given - wanted)][:2]:
        tallies = (
            f"{count(given[kind], f'{code(kind)} {part}')} (it should have {wanted[kind]})"
            for kind in odd
        )
        return f"with {' and '.join(tallies)}."
    pairs = zip(mine, theirs, _labels(got), strict=True)
    label, kind = next((label, code(kind)) for own, kind, label in pairs if own != kind)
    return f"with its {part}s in another arrangement: {label} is where {kind} should be."


def _labels(model: Model) -> list[str]:
    """Such as "`Linear` 2", for the second of that kind."""
    totals, seen = Counter(kind for kind, _ in model.layers), Counter[str]()
    labels = []
    for kind, _ in model.layers:
        seen[kind] += 1
        labels.append(code(f"{kind} {seen[kind]}" if totals[kind] > 1 else kind))
    return labels


def _keras_difference(got: Model, expected: Model) -> str | None:
    if len(got.layers) != len(expected.layers):
        kinds = code(", ".join(kind for kind, _ in expected.layers))
        return (
            f"is a model with {count(len(got.layers), 'layer')}, but should have "
            f"{len(expected.layers)}: {kinds}. Inputs and activations are not counted as layers."
        )
    for number, (mine, wanted) in enumerate(zip(got.layers, expected.layers, strict=True), 1):
        if mine[0] != wanted[0]:
            return (
                f"is a model whose layer {number} is {code(layer_text(mine))}, but "
                f"{code(layer_text(wanted))} was expected."
            )
        if found := _setting_difference(_named(mine[1]), _named(wanted[1])):
            return f"is a model whose layer {number} ({code(wanted[0])}) has {found}"
    found = _setting_difference(_named(got.settings), _named(expected.settings))
    return found and f"is a model with {found}"


def _named(settings: Mapping) -> dict[str, Value]:
    pairs = ((identity(key), key, setting) for key, setting in settings.pairs)
    return {name if isinstance(name, str) else preview(key): each for name, key, each in pairs}


def _setting_difference(got: dict[str, Value], expected: dict[str, Value]) -> str | None:
    """What the reference lacks is not compared."""
    for name, wanted in expected.items():
        if name in got and _same(identity(got[name]), identity(wanted)):
            continue
        if name in _PHRASES and (name != "registered" or identity(wanted)):
            mine = _words(got[name]) if name in got else "none"
            return _PHRASES[name].format(got=mine, wanted=_words(wanted))
        if isinstance(inner := got.get(name), Mapping) and isinstance(wanted, Mapping):
            sides = [
                {f"{name}.{n}": v for n, v in _named(each).items()} for each in (inner, wanted)
            ]
            if found := _setting_difference(*sides):
                return found
        if name not in got:
            remedy = " Did you call `compile`?" if name in ("loss", "optimizer") else ""
            return f"no {code(name)}, but {code(preview(wanted))} was expected.{remedy}"
        return f"{code(f'{name}={preview(got[name])}')}, but {code(preview(wanted))} was expected."
    return None


def _words(setting: Value) -> str:
    plain = identity(setting)
    parts = plain if isinstance(plain, tuple) else (plain,)
    are_words = all(isinstance(part, str) for part in parts)
    return clip(", ".join(map(str, parts)) if are_words else preview(setting), 120).replace(
        "`", "'"
    )


def _same(got: Any, expected: Any) -> bool:
    """Of two identities. A number may have passed through a float32."""
    if got is expected or got == expected:  # NaN is one object
        return True
    if isinstance(got, frozenset) and isinstance(expected, frozenset):  # dicts, or sets
        got, expected = (tuple(sorted(side, key=repr)) for side in (got, expected))
    if isinstance(got, tuple) and isinstance(expected, tuple):
        return len(got) == len(expected) and all(map(_same, got, expected))
    are_floats = isinstance(got, float) and isinstance(expected, float)
    return are_floats and math.isclose(got, expected, rel_tol=5e-7)
