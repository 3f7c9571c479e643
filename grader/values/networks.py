"""How two Keras models differ, and whether that is sure to matter.

An expected value from 0.1.0 has no `code`, `arithmetic` or `call`, and knows code only by name.
"""

from collections import Counter
from collections.abc import Iterator

from grader.values.inert import Mapping, Model, Scalar, Value, parts
from grader.values.layers import agree, named, other_outputs, setting_difference
from grader.values.python_objects import identity
from grader.values.wording import code, count, layer_text

NOUN = "Keras model"
Layer = tuple[str, Mapping]
_Finding = tuple[bool, str]  # whether it is sure to matter, and words for it


def difference(got: Model, expected: Model) -> str | None:
    """Completes "Your result …". It names a sure fault before any other difference."""
    return fault(got, expected) or next((words for _, words in _findings(got, expected)), None)


def fault(got: Model, expected: Model) -> str | None:
    return next((words for is_sure, words in _findings(got, expected) if is_sure), None)


def _findings(got: Model, expected: Model) -> Iterator[_Finding]:
    own, wanted = named(got.settings), named(expected.settings)
    sums = own.pop("arithmetic", None), wanted.pop("arithmetic", None)
    other_sums = sums[1] is not None and not agree(*sums)
    call, wanted_call = named(own.pop("call", None)), named(wanted.pop("call", None))
    if identity(call.get("is_own", Scalar(False))):  # it takes any input
        wanted.pop("input_shape", None)
    if wanted_call and not agree(call.get("unfollowed"), wanted_call["unfollowed"]):
        yield False, "is a model whose `call` is not written as the expected one is."
    elif arranged := _arrangement(got, expected):
        yield sums[1] is None or not (other_sums or _code_may_explain(got, expected)), arranged
    else:
        for number, (mine, its) in enumerate(zip(got.layers, expected.layers, strict=True), 1):
            for is_sure, words in _settings(named(mine[1]), named(its[1]), "code"):
                is_sure &= not other_sums or "activation=" not in words
                yield is_sure, f"is a model whose layer {number} ({code(its[0])}) has {words}"
    for is_sure, words in _settings(own, wanted, "a loss"):
        yield is_sure, f"is a model with {words}"
    if other_sums:
        yield False, "is a model with other arithmetic between its layers than the expected one."


def _arrangement(got: Model, expected: Model) -> str | None:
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


def _split(model: Model) -> tuple[list[Layer], Counter[object]]:
    """Its layers that are the library's throughout, and the others."""
    plain, own = [], Counter[object]()
    for kind, options in model.layers:
        if named(written := named(options).get("code")):
            own[kind, written and identity(written)] += 1
        else:
            plain.append((kind, options))
    return plain, own


def _settings(own: dict[str, Value], wanted: dict[str, Value], what: str) -> Iterator[_Finding]:
    mine, its = own.pop("code", None), wanted.pop("code", None)
    written = [named(side) for side in (mine, its) if "replaces" in named(side)]
    if mine is None or its is None:  # one is not compiled, or the expected one is from 0.1.0
        written = []
    replaced = {identity(name) for side in written for name in parts(side["replaces"])}
    if found := setting_difference(own, {n: v for n, v in wanted.items() if n not in replaced}):
        yield True, found
    if not written or _is_same_code(mine, its):
        return
    if found := other_outputs(mine, its):
        yield True, f"{what} that {found}"
    yield False, f"{what} that is not written as the expected one is."


def _is_same_code(one: Value | None, other: Value | None) -> bool:
    """What the same code gave on trial may differ in its last digits, between two machines."""
    codes = [named(side).get("own_code") for side in (one, other)]
    return agree(*codes) if all(codes) else agree(one, other)
