"""How two models, estimators, losses or optimizers differ."""

from dataclasses import replace

from grader.values import estimators
from grader.values.inert import Mapping, Model, Opaque, Value
from grader.values.layers import layers_difference, mapping_of, named, same, setting_difference
from grader.values.python_objects import identity
from grader.values.wording import code, count, layer_text, why_unreadable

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
    if got.noun == expected.noun == estimators.NOUN:
        found = None if estimators.fault(got, expected) else estimators.difference(got, expected)
        return found and f"{found} {_UNDECIDED}"
    (firm, loose), (wanted_firm, wanted_loose) = _doubt_parts(got), _doubt_parts(expected)
    is_known = firm is not None and wanted_firm is not None
    if same(loose, wanted_loose) or (is_known and not same(firm, wanted_firm)):
        return None
    found = difference(got, expected) if are_comparable(got, expected) else None
    return f"{found} {_UNDECIDED}" if found else None


def _doubt_parts(model: Model) -> tuple[object, object]:
    given = named(model.settings).get("doubt")
    parts = named(given) if isinstance(given, Mapping) else {}
    firm, loose = (identity(parts[name]) if name in parts else () for name in ("firm", "loose"))
    return firm, loose


def are_comparable(got: Model, expected: Model) -> bool:
    """A module with no matrix of weights may have been meant as a loss."""
    if {got.noun, expected.noun} == {"PyTorch model", "PyTorch loss"}:
        return not any(_doubt_parts(model)[0] for model in (got, expected))
    return got.noun == expected.noun


def difference(got: Model, expected: Model) -> str | None:
    """Completes "Your result …"."""
    mine, theirs = (named(model.settings) for model in (got, expected))
    theirs.pop("doubt", None)
    if why := why_unreadable(got):
        return f"is a {got.noun} whose forward pass could not be followed ({why})."
    if expected.noun == "Keras model":
        return _keras_difference(got, expected)
    if expected.noun == estimators.NOUN:
        return estimators.difference(got, expected)
    got, expected = (_respelled(model, expected) for model in (got, expected))
    if found := layers_difference(got, expected):
        return f"is a {got.noun} {found}"
    found = setting_difference(mine, theirs)
    return found and f"is a {got.noun} with {found}"


def _respelled(model: Model, expected: Model) -> Model:
    """A loss or activation that computes what an expected one does is put as that one is."""

    def effect(options: Mapping) -> object:
        found = named(options).get("computes")
        return found and identity(found)

    known = {effect(options): (kind, options) for kind, options in expected.layers}
    layers = []
    for kind, options in model.layers:
        other, its = known.get(effect(options) or "", (kind, options))
        if other != kind:
            own = {name: v for name, v in named(options).items() if name == "inputs"}
            kind, options = other, mapping_of(named(its) | own)
        layers.append((kind, options))
    return replace(model, layers=tuple(layers))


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
        if found := setting_difference(named(mine[1]), named(wanted[1])):
            return f"is a model whose layer {number} ({code(wanted[0])}) has {found}"
    found = setting_difference(named(got.settings), named(expected.settings))
    return found and f"is a model with {found}"
