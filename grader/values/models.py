"""How two models, estimators, losses or optimizers differ."""

from dataclasses import replace

from grader.values import estimators, networks
from grader.values.inert import Mapping, Model, Opaque, Value
from grader.values.layers import layers_difference, mapping_of, named, same, setting_difference
from grader.values.python_objects import identity
from grader.values.wording import why_unreadable

_FAMILIES = {family.NOUN: family for family in (estimators, networks)}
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
    if got.noun == expected.noun and (family := _FAMILIES.get(got.noun)):
        found = None if family.fault(got, expected) else family.difference(got, expected)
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
    if family := _FAMILIES.get(expected.noun):
        found: str | None = family.difference(got, expected)
        return found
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
