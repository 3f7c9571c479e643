"""Words for how two lists of layers or steps, or two sets of settings, differ."""

import math
from collections import Counter
from typing import Any, NamedTuple

from grader.text import count
from grader.values.inert import Items, Mapping, Model, Scalar, Value, is_just
from grader.values.python_objects import identity
from grader.values.wording import clip, code, preview

Step = tuple[str, Mapping]  # the kind and the settings of a layer, or of a pipeline's step

_PARTS = {"scikit-learn estimator": "step", "PyTorch optimizer": "group"}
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
    "own_code": "code that is not written as the expected one is.",
    "split_of_grid": "a grid that is split into other parts than the expected one.",
    "proportions": "weights in the proportions `{got}`, but `{wanted}` was expected.",
    "order_of_columns": "its columns in another order, and a later step may take them by position.",
    "stops_early": "another `max_iter` than the expected one.",
    "trained_weights": "{got} weights to train, but should have {wanted}.",
    "after_eval": "a forward pass that, after `eval()`, {got}. The expected one {wanted}.",
}


class Finding(NamedTuple):
    words: str  # they complete "Your result …"
    is_sure: bool = True  # if not, the two may yet do the same, and a marker decides


def layers_difference(got: Model, expected: Model) -> str | None:
    """Completes "Your result is a model …"."""
    if arranged := arrangement(got, expected):
        return arranged
    for label, (_, own), (_, its) in zip(_labels(got), got.layers, expected.layers, strict=True):
        options, wanted = named(own), named(its)
        for side in (options, wanted):
            side.pop("computes", None)
        for name in (options.keys() ^ wanted.keys()) & {*_INFERRED}:
            for side in (options, wanted):
                side.pop(name, None)
        if found := setting_difference(options, wanted):
            return f"whose {label} has {found}"
        if unexpected := options.keys() - wanted.keys() - {"max_iter"}:  # see `stops_early`
            return f"whose {label} has the unexpected {code(min(unexpected))}."
    return None


def arrangement(got: Model, expected: Model) -> str | None:
    mine, theirs = ([kind for kind, _ in model.layers] for model in (got, expected))
    if mine == theirs:
        return None
    if len(mine) == len(theirs) == 1:
        return f"of the kind {code(mine[0])}, but {code(theirs[0])} was expected."
    given, wanted = Counter(mine), Counter(theirs)
    if odd := [*(wanted - given)][:2] + [*(given - wanted)][:2]:
        return tally(got, expected, odd)
    part = _PARTS.get(got.noun, "layer")
    pairs = zip(mine, theirs, _labels(got), strict=True)
    label, kind = next((label, code(kind)) for own, kind, label in pairs if own != kind)
    return f"with its {part}s in another arrangement: {label} is where {kind} should be."


def tally(got: Model, expected: Model, kinds: list[str]) -> str:
    given, wanted = (Counter(kind for kind, _ in model.layers) for model in (got, expected))
    part = _PARTS.get(got.noun, "layer")
    tallies = (
        f"{count(given[kind], f'{code(kind)} {part}')} (the expected one has {wanted[kind]})"
        for kind in kinds
    )
    return f"with {' and '.join(tallies)}."


def _labels(model: Model) -> list[str]:
    """Such as "`Linear` 2", for the second of that kind."""
    totals, seen = Counter(kind for kind, _ in model.layers), Counter[str]()
    labels = []
    for kind, _ in model.layers:
        seen[kind] += 1
        labels.append(code(f"{kind} {seen[kind]}" if totals[kind] > 1 else kind))
    return labels


def is_own_code(setting: Value | None) -> bool:
    return "own_code" in named(setting)


def agree(one: Value | None, other: Value | None) -> bool:
    return _same(one and identity(one), other and identity(other))


def named(settings: Value | None) -> dict[str, Value]:
    """Nothing, if it is no mapping."""
    if not isinstance(settings, Mapping):
        return {}
    pairs = ((identity(key), key, setting) for key, setting in settings.pairs)
    return {name if isinstance(name, str) else preview(key): each for name, key, each in pairs}


def plain_setting(settings: Value | None, name: str) -> object:
    """As a Python object, and None if it is absent."""
    return identity(named(settings).get(name, Scalar(None)))


def mapping_of(settings: dict[str, Value]) -> Mapping:
    return Mapping(
        Items("list", tuple(map(Scalar, settings))), Items("list", (*settings.values(),))
    )


def setting_difference(got: dict[str, Value], expected: dict[str, Value]) -> str | None:
    """What the reference lacks is not compared."""
    for name, wanted in expected.items():
        if name in got and agree(got[name], wanted):
            continue
        if name in _PHRASES and identity(wanted) is not False:
            mine = _words(got[name]) if name in got else "none"
            return _PHRASES[name].format(got=mine, wanted=_words(wanted))
        if name in got and (found := _function_difference(name, got[name], wanted)):
            return found
        if isinstance(inner := got.get(name), Mapping) and isinstance(wanted, Mapping):
            sides = [{f"{name}.{n}": v for n, v in named(each).items()} for each in (inner, wanted)]
            if found := setting_difference(*sides):
                return found
            if unexpected := sides[0].keys() - sides[1].keys():
                return f"the unexpected {code(min(unexpected))}."
        if name not in got:
            remedy = " Did you call `compile`?" if name in ("loss", "optimizer") else ""
            return f"no {code(name)}, but {code(preview(wanted))} was expected.{remedy}"
        return f"{code(f'{name}={preview(got[name])}')}, but {code(preview(wanted))} was expected."
    return None


def other_outputs(got: Value | None, expected: Value | None) -> str | None:
    """Of two functions: how they differed on trial, by more than float32 arithmetic does."""
    mine, theirs = (named(named(each).get("sample_output")) for each in (got, expected))
    for at in (at for at in theirs if at in mine):
        one, other = identity(mine[at]), identity(theirs[at])
        if not (isinstance(one, float) and isinstance(other, float)) or one is other:  # NaN
            continue
        if not math.isclose(one, other, rel_tol=1e-4, abs_tol=1e-6):
            given, wanted = (code(preview(side[at])) for side in (mine, theirs))
            return f"gives {given} for {at}, but should give {wanted}."
    return None


def _function_difference(name: str, got: Value, expected: Value) -> str | None:
    function = f"{'an' if name.startswith(tuple('aeiou')) else 'a'} {code(name)}"
    if found := other_outputs(got, expected):
        return f"{function} that {found}"
    if not {"sample_output", "own_code"} & {*named(got), *named(expected)}:
        return None
    if is_just(got, None):
        return f"no {code(name)}, but should have one."
    if is_just(expected, None):
        return f"its {code(name)} set, but the expected one has none."
    return f"{function} that is not written as the expected one is."


def _words(setting: Value) -> str:
    plain = identity(setting)
    parts = plain if isinstance(plain, tuple) else (plain,)
    are_words = all(isinstance(part, str) for part in parts)
    text = ", ".join(map(str, parts)) if are_words else preview(setting)
    return clip(text, 120).replace("`", "'")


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
