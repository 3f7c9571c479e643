"""How two PyTorch models, losses or optimizers differ, and whether that is sure to matter."""

from dataclasses import replace

from grader.values.inert import Mapping, Model, Opaque, Value
from grader.values.models.settings import (
    Finding,
    agree,
    layers_difference,
    mapping_of,
    named,
    plain_setting,
    setting_difference,
)
from grader.values.wording import why_unreadable, wrong_type

# A real input would meet these errors too. Any other may come from the stand-ins for tensors.
_REAL_ERRORS = ("NotImplementedError", "NameError", "SyntaxError")


def difference(got: Value, expected: Model) -> Finding | None:
    is_function = isinstance(got, Opaque) and got.type_name in ("function", "method", "partial")
    if is_function and expected.noun == "PyTorch loss":
        return Finding("is a function of your own.", is_sure=False)
    if not isinstance(got, Model) or not _are_comparable(got, expected):
        return Finding(wrong_type(got, expected))
    if why := why_unreadable(got):
        if why.startswith("WouldFail: "):
            return Finding(f"would fail on any input: {why.removeprefix('WouldFail: ')}.")
        words = f"is a {got.noun} whose forward pass could not be followed ({why})."
        return Finding(words, why.startswith(_REAL_ERRORS))
    mine, theirs = named(got.settings), named(expected.settings)
    # Arithmetic can be written in endless ways, but none changes how many weights there are.
    same_arithmetic = agree(mine.get("by_hand"), theirs.pop("by_hand", None))
    sizes = _matrix_weights(got), _matrix_weights(expected)
    is_sure = same_arithmetic or (None not in sizes and sizes[0] != sizes[1])
    theirs.pop("matrix_weights", None)
    if found := layers_difference(_respelled(got, expected), _respelled(expected, expected)):
        return Finding(f"is a {got.noun} {found}", is_sure)
    if found := setting_difference(mine, theirs):
        return Finding(f"is a {got.noun} with {found}", is_sure)
    return None


def _matrix_weights(model: Model) -> object:
    return plain_setting(model.settings, "matrix_weights")


def _are_comparable(got: Model, expected: Model) -> bool:
    """A module with no matrix of weights may have been meant as a loss."""
    if {got.noun, expected.noun} == {"PyTorch model", "PyTorch loss"}:
        return not (_matrix_weights(got) or _matrix_weights(expected))
    return got.noun == expected.noun


def _respelled(model: Model, expected: Model) -> Model:
    """With `LeakyReLU(0)`, say, as `ReLU()`, if that is how the expected model has it."""

    def effect(options: Mapping) -> object:
        return plain_setting(options, "computes")

    known = {effect(options): (kind, options) for kind, options in expected.layers}
    layers = []
    for kind, options in model.layers:
        other, its = known.get(effect(options) or "", (kind, options))
        if other != kind:
            own = {name: v for name, v in named(options).items() if name == "inputs"}
            kind, options = other, mapping_of(named(its) | own)
        layers.append((kind, options))
    return replace(model, layers=tuple(layers))
