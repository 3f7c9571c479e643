"""How two scikit-learn estimators differ, and whether that is sure to matter.

Without the data, nobody can tell which columns a selector picks, or what a student's code does.
"""

from collections import defaultdict
from dataclasses import replace

from grader.values.inert import Items, Model, Scalar, Value, is_just, parts
from grader.values.models.settings import (
    Finding,
    Step,
    agree,
    arrangement,
    is_own_code,
    layers_difference,
    mapping_of,
    named,
    other_outputs,
    plain_setting,
    setting_difference,
    tally,
)
from grader.values.wording import clip, code, preview, why_unreadable

# These change the result only if the fit had not converged, or only in some uses of it.
_MAY_NOT_MATTER = {
    *("max_iter", "stops_early", "tol", "solver", "svd_solver", "eigen_solver", "algorithm"),
    *("dual", "n_init", "warm_start", "oob_score", "probability", "decision_function_shape"),
    *("include_bias", "inverse_func", "other_output", "split_of_grid", "order_of_columns"),
}
# In classes whose names start so, it is part of the model.
_MATTERS_IN = {"solver": "MLP", "max_iter": "HistGradient", "inverse_func": "TransformedTarget"}
# A `SimpleImputer` fills with one of these if it is given None, by the type of the data.
_DEFAULT_FILLS = (0, "missing_value")
# While a default is being changed, scikit-learn has one of these words in its place.
_UNKNOWN_DEFAULTS = ("deprecated", "warn")
_PLACE = ("within", "columns")


def difference(got: Model, expected: Model) -> Finding | None:
    """It names a sure fault before any other difference."""
    if why := why_unreadable(got):
        return Finding(f"is a {got.noun} that its library refuses: {why}")
    if _is_written_alike(got, expected) or not (found := layers_difference(got, expected)):
        return None
    fault = _fault(got, expected)
    words = f"is a {got.noun} {fault or found}"
    if skipped := plain_setting(got.settings, "skipped"):
        words += f" Candidates that scikit-learn refuses are left out: {clip(str(skipped), 200)}"
    return Finding(words, bool(fault))


def _fault(got: Model, expected: Model) -> str | None:
    """Completes "Your result is an estimator …", if it cannot do what the expected one does."""
    mine, theirs = got.layers, expected.layers
    picks_alike = agree(*(named(model.settings).get("picks") for model in (got, expected)))
    # With no code of their own, and columns picked in the same way, steps must pair up in order.
    if picks_alike and not any(map(_has_own_code, (*mine, *theirs))):
        return arrangement(got, expected) or layers_difference(
            *_with_sure_differences(got, expected)
        )
    extra, missing = _unmatched(mine, theirs), _unmatched(theirs, mine)
    for step in extra:
        if other := next((each for each in missing if _is_same_class(step, each)), None):
            return _setting_fault(step, other)
    # Code that only one side has may stand for any steps, but it does not excuse a swap of two.
    new, gone = _new_code(mine, theirs), _new_code(theirs, mine)
    added, dropped = [s for s in extra if s not in new], [s for s in missing if s not in gone]
    if (added and (dropped or not gone)) or (missing and not (new or (added and not dropped))):
        return _step_fault(got, expected, added, dropped or missing)
    unsure = {kind for kind, _ in (*extra, *missing, *new, *gone)}
    return _route_fault(got, expected, unsure) if picks_alike else None


def _is_written_alike(got: Model, expected: Model) -> bool:
    """One may be fitted, and so know its columns, and the other not."""
    written = [named(model.settings).get("as_written") for model in (got, expected)]
    return None not in written and agree(*written)


def _has_own_code(step: Step) -> bool:
    return is_own_code(step[1]) or is_own_code(named(step[1]).get("func"))


def _is_same_class(step: Step, other: Step) -> bool:
    return step[0] == other[0] and agree(*(named(s[1]).get("own_code") for s in (step, other)))


def _new_code(steps: tuple[Step, ...], others: tuple[Step, ...]) -> list[Step]:
    """Those that hold code of the notebook's own, which none of the others holds."""

    def text(step: Step) -> object:
        return plain_setting(step[1], "own_code"), plain_setting(step[1], "func")

    known = set(map(text, others))
    return [step for step in steps if _has_own_code(step) and text(step) not in known]


def _unmatched(steps: tuple[Step, ...], others: tuple[Step, ...]) -> list[Step]:
    """Those that none of the others can be, wherever it stands."""
    sure = (step for step in steps if not _may_do_nothing(step))
    return [step for step in sure if not any(_may_be(step, each) for each in others)]


def _may_do_nothing(step: Step) -> bool:
    """There may be no columns left for a `remainder`."""
    is_rest = plain_setting(step[1], "columns") == ("the rest",)
    return step[0] == "drop" or (step[0] == "passthrough" and is_rest)


def _may_not_matter(kind: object) -> set[str]:
    return _MAY_NOT_MATTER - {
        name for name, start in _MATTERS_IN.items() if str(kind).startswith(start)
    }


def _may_be(step: Step, other: Step) -> bool:
    return _is_same_class(step, other) and not _sure_differences(step, other).keys() - _PLACE


def _sure_differences(step: Step, other: Step) -> dict[str, Value]:
    """The settings in which it surely differs."""
    own, wanted = named(step[1]), named(other[1])
    unsure = _may_not_matter(step[0])
    if "other_library" in own:  # in XGBoost, None stands for a default that may also be written out
        given = [{n for n in side if not is_just(side[n], None)} for side in (own, wanted)]
        unsure |= own.keys() - (given[0] & given[1])
    fills = [plain_setting(each[1], "fill_value") for each in (step, other)]
    if None in fills and any(fill in _DEFAULT_FILLS for fill in fills):
        unsure |= {"fill_value"}
    return {n: v for n, v in own.items() if n not in unsure and not _may_agree(v, wanted.get(n))}


def _may_agree(one: Value, other: Value | None) -> bool:
    if other is None or agree(one, other):
        return other is not None
    if any(isinstance(side, Scalar) and side.value in _UNKNOWN_DEFAULTS for side in (one, other)):
        return True
    own, its = named(one), named(other)
    if not agree(own.get("own_code"), its.get("own_code")):
        return not (is_just(one, None) or is_just(other, None) or other_outputs(one, other))
    unsure = _may_not_matter(plain_setting(one, "kind"))
    if own and own.keys() - unsure == its.keys() - unsure:
        return all(name in unsure or _may_agree(own[name], its[name]) for name in own)
    if isinstance(one, Items) and isinstance(other, Items) and len(one.items) == len(other.items):
        return all(map(_may_agree, one.items, other.items))
    return False


def _with_sure_differences(got: Model, expected: Model) -> tuple[Model, Model]:
    pairs = list(zip(got.layers, expected.layers, strict=True))
    mine = tuple((a[0], mapping_of(_sure_differences(a, b))) for a, b in pairs)
    theirs = tuple((b[0], mapping_of(_sure_differences(b, a))) for a, b in pairs)
    return replace(got, layers=mine), replace(expected, layers=theirs)


def _setting_fault(step: Step, other: Step) -> str | None:
    wanted = {name: v for name, v in _sure_differences(other, step).items() if name not in _PLACE}
    found = setting_difference(named(step[1]), wanted)
    return found and f"whose {code(step[0])} has {found}"


def _step_fault(got: Model, expected: Model, extra: list[Step], missing: list[Step]) -> str | None:
    pairs = [(step, other) for step in extra for other in expected.layers]
    pairs += [(step, other) for other in missing for step in got.layers]
    if pair := next((pair for pair in pairs if _is_same_class(*pair)), None):
        return _setting_fault(*pair)
    kinds = ([*dict.fromkeys(kind for kind, _ in steps)][:2] for steps in (missing, extra))
    return tally(got, expected, [kind for some in kinds for kind in some])


def _route_fault(got: Model, expected: Model, unsure: set[str]) -> str | None:
    """Each column must go through the same steps, in whichever branch."""
    mine, theirs = (_routes(model, unsure) for model in (got, expected))
    for column in sorted({*mine, *theirs}):
        own, its = mine[column], theirs[column]
        what = f"the column {code(column)}" if column else "the data"
        if [kind for kind, _ in own] != [kind for kind, _ in its]:
            one, other = (code(", ".join(kind for kind, _ in route)) for route in (own, its))
            if not (own and its):
                verb, steps = ("takes", one) if own else ("does not take", other)
                return f"that {verb} {what} through {steps}."
            return f"that takes {what} through {one}, but should take it through {other}."
        if found := next(filter(None, map(_setting_fault, own, its)), None):
            return found
    return None


def _routes(model: Model, unsure: set[str]) -> defaultdict[str, list[Step]]:
    routes = defaultdict[str, list[Step]](list)
    for step in model.layers:
        columns = named(step[1]).get("columns")
        for column in map(preview, parts(columns)) if columns else [""]:
            routes[column] += [step] * (step[0] not in unsure)
    return routes
