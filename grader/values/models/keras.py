"""How two Keras models differ, and whether that is sure to matter.

Only what the expected value holds is compared. One that a stub from 0.1.0 stores has no `code`,
`arithmetic`, `call` or `uniform`.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap

from grader.text import count
from grader.values.inert import Items, Mapping, Model, Scalar, Value, parts
from grader.values.models.settings import (
    Finding,
    Step,
    agree,
    named,
    other_outputs,
    plain_setting,
    setting_difference,
)
from grader.values.python_objects import identity
from grader.values.wording import code, layer_text, preview

_ACTIVATIONS: dict[object, str] = {"softmax_v2": "softmax", "log_softmax_v2": "log_softmax"}
# A layer has these only where they are set.
_UNSET = {
    "activity_regularizer": Scalar(None),
    "training": Scalar(False),
    "weights_of": Scalar("itself"),
}


def difference(got: Model, expected: Model) -> Finding | None:
    """It names a sure fault before any other difference."""
    return max(_findings(got, expected), key=lambda each: each.is_sure, default=None)


def _findings(got: Model, expected: Model) -> Iterator[Finding]:
    own, wanted = named(got.settings), named(expected.settings)
    uniform = named(own.pop("uniform", None)), named(wanted.pop("uniform", None))
    forms = [(got, expected)]
    if has_uniform := all("layers" in side for side in uniform):
        own, wanted = own | uniform[0], wanted | uniform[1]
        models = _with_layers(got, own.pop("layers")), _with_layers(expected, wanted.pop("layers"))
        forms.append(models)
        if not _arrangement(*models):  # or else the layers are counted as they were written
            got, expected = models
    arithmetic = own.pop("arithmetic", None), wanted.pop("arithmetic", None)
    knows_code = arithmetic[1] is not None
    other_arithmetic = knows_code and not agree(*arithmetic)
    calls = own.pop("call", None), wanted.pop("call", None)
    if plain_setting(calls[0], "is_own"):  # it takes any input
        wanted.pop("input_shape", None)
    if knows_code and not agree(*(named(call).get("unfollowed") for call in calls)):
        words = "is a model whose own methods, or their settings, are not the expected one's."
        yield Finding(words, is_sure=False)
    elif arranged := _arrangement(got, expected):
        is_open = other_arithmetic or (knows_code and any(starmap(_code_may_explain, forms)))
        yield Finding(arranged, not is_open)
    else:
        as_written = 0
        for number, (mine, its) in enumerate(zip(got.layers, expected.layers, strict=True), 1):
            as_written += not plain_setting(mine[1], "is_inside")
            options, its_options = _usual(mine[1], its[1])
            unset = _UNSET | {"input_layers": Items("list", (Scalar(number - 1),))}
            its_options = unset | its_options if knows_code else its_options
            for words, is_sure in _settings(unset | options, its_options, "code"):
                is_sure &= not (other_arithmetic and "activation=" in words)
                layer = f"layer {as_written} ({code(its[0])})"
                yield Finding(f"is a model whose {layer} has {words}", is_sure)
    for words, is_sure in _settings(own, wanted, "a loss"):
        yield Finding(f"is a model with {words}", is_sure)
    extra = own.keys() - wanted.keys() - {"input_shape", "loss"}
    if extra and has_uniform and "optimizer" in wanted:
        setting = code(f"{min(extra)}={preview(own[min(extra)])}")
        words = f"is a model with {setting}, which the expected one leaves at its default."
        yield Finding(words, is_sure=False)
    if other_arithmetic:
        words = "is a model with other arithmetic between its layers than the expected one."
        yield Finding(words, is_sure=False)


def _with_layers(model: Model, layers: Value) -> Model:
    found = []
    for layer in parts(layers) if isinstance(layers, Items) else ():
        match layer:
            case Items(_, (Scalar(str(kind)), Mapping() as settings)):
                found.append((kind, settings))
    return replace(model, layers=tuple(found))


def _usual(*layers: Mapping) -> list[dict[str, Value]]:
    """The settings of each, with the last axis as -1 and with `tf.nn.softmax` as "softmax"."""
    last_axes = {plain_setting(each, "last_axis") for each in layers} - {None}
    found = [named(each) for each in layers]
    for layer, settings in zip(layers, found, strict=True):
        settings.pop("last_axis", None)
        settings.pop("is_inside", None)
        axis = plain_setting(layer, "axis")
        if any(axis in (last, (last,)) for last in (-1, *last_axes)):
            settings["axis"] = Scalar(-1)
        if name := _ACTIVATIONS.get(plain_setting(layer, "activation")):
            settings["activation"] = Scalar(name)
    return found


def _arrangement(got: Model, expected: Model) -> str | None:
    if len(got.layers) != len(expected.layers):
        kinds = code(", ".join(kind for kind, _ in expected.layers))
        return (
            f"is a model with {count(len(got.layers), 'layer')}, but should have "
            f"{len(expected.layers)}: {kinds}. An input is not counted, nor is a plain "
            "activation straight after a dense or convolutional layer."
        )
    for number, (mine, wanted) in enumerate(zip(got.layers, expected.layers, strict=True), 1):
        if mine[0] != wanted[0]:
            return (
                f"is a model whose layer {number} is {code(layer_text(mine))}, but "
                f"{code(layer_text(wanted))} was expected."
            )
    return None


def _code_may_explain(got: Model, expected: Model) -> bool:
    """Code that only one side has may stand for any layers, but not for none."""
    (mine, own), (theirs, its) = _split(got), _split(expected)
    new, gone = own - its, its - own
    given, wanted = (Counter(kind for kind, _ in side) for side in (mine, theirs))
    if (given - wanted and not gone) or (wanted - given and not new):
        return False
    is_left_out = len(mine) == len(theirs) and all(
        agree(one[1], other[1]) for one, other in zip(mine, theirs, strict=True)
    )
    return bool(new or (gone and not is_left_out))


def _split(model: Model) -> tuple[list[Step], Counter[object]]:
    """Its layers that are the library's throughout, and the others."""
    plain, own = [], Counter[object]()
    for kind, options in model.layers:
        if named(written := named(options).get("code")):
            own[kind, written and identity(written)] += 1
        else:
            plain.append((kind, options))
    return plain, own


def _settings(own: dict[str, Value], wanted: dict[str, Value], what: str) -> Iterator[Finding]:
    mine, its = own.pop("code", None), wanted.pop("code", None)
    written = [named(side) for side in (mine, its) if "replaces" in named(side)]
    if mine is None or its is None:  # one is not compiled, or the expected one is from 0.1.0
        written = []
    replaced = {identity(name) for side in written for name in parts(side["replaces"])}
    if found := setting_difference(own, {n: v for n, v in wanted.items() if n not in replaced}):
        yield Finding(found)
    if not written or _is_same_code(mine, its):
        return
    if found := other_outputs(mine, its):
        yield Finding(f"{what} that {found}")
    yield Finding(f"{what} that is not written as the expected one is.", is_sure=False)


def _is_same_code(one: Value | None, other: Value | None) -> bool:
    """What the same code gave on trial may differ in its last digits, between two machines."""
    codes = [named(side).get("own_code") for side in (one, other)]
    return agree(*codes) if all(codes) else agree(one, other)
