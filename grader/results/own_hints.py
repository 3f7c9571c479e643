"""What an author wrote for a check to say: its `hint=` and `success=`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from grader import values
from grader.results.check_scoring import Context, returned_values, score_check
from grader.results.key import Expected, Key
from grader.results.observation import Outcome
from grader.results.record import CheckResult, Verdict
from grader.results.spec import Check
from grader.values import Value, inert

_WRONG = (Verdict.WRONG, Verdict.PARTIAL)  # an error is its own explanation


def with_own_hints(
    key: Key, checks: Sequence[CheckResult], outcomes: Mapping[str, Outcome], context: Context
) -> tuple[CheckResult, ...]:
    hinted = []
    for check, result in zip(key.question.checks, checks, strict=True):
        if check.hints and result.verdict in _WRONG:
            hints, expected = dict(check.hints), key.expected[check.name]
            own = hints.get(None) or hints.get(
                _first_wrong(check, expected, outcomes[check.name], context), ""
            )
            result = replace(result, hint=f"{own} {result.hint}".strip())
        hinted.append(result)
    return tuple(hinted)


def entries(value: Value) -> dict[object, Value]:
    """Those of a dict, and none of any other value."""
    pairs = value.pairs if isinstance(value, inert.Mapping) else ()
    return {name.value: entry for name, entry in pairs if isinstance(name, inert.Scalar)}


def _first_wrong(check: Check, expected: Expected, outcome: Outcome, context: Context) -> str:
    """The first key of the returned dict that is wrong.

    Each entry is put in the reference's dict in turn, and that is scored, so a judge can say too.
    """
    with suppress(values.BadValue, values.ValueTooLarge, KeyError):
        got = list(map(entries, returned_values(outcome, check.cases, context.limits)))
        right = list(map(entries, expected.values))
        for name in right[0]:
            mixed = (whole | {name: own[name]} for whole, own in zip(right, got, strict=True))
            trial = Outcome(tuple(map(_encoded, mixed)))
            if score_check(check, expected, trial, context).verdict in _WRONG:
                return str(name)
    return ""


def _encoded(mapping: dict[object, Value]) -> str:
    names = inert.Items("list", tuple(map(inert.Scalar, mapping)))  # type: ignore[arg-type]
    return values.encode(inert.Mapping(names, inert.Items("list", tuple(mapping.values()))))
