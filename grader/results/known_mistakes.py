"""Recognises the author's `%%mistake` answers in a student's, by what the checks returned."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from grader import values
from grader.limits import Limits
from grader.results.check_scoring import returned_values
from grader.results.key import Key, Mistake
from grader.results.observation import Outcome
from grader.results.spec import Check


def mistake_hints(
    key: Key, outcomes: Mapping[str, Outcome], failed: Collection[str], limits: Limits
) -> tuple[str, dict[str, str]]:
    """One hint, if known mistakes explain every failed check. Otherwise, hints for some checks."""
    question = key.question
    # A noisy check's values say little about the cause, so they count only when nothing else does.
    steady = [check for check in question.checks if not check.noisy]
    if not any(check.name in failed for check in steady):
        steady = list(question.checks)
    wrong = {check for check in steady if check.name in failed}
    caught = [(m, {c for c in steady if c.name in m.fails}) for m in key.mistakes]
    made, left = [], set(wrong)
    for mistake, checks in sorted(caught, key=lambda pair: -len(pair[1])):
        matches = (_alike(check, key, mistake, outcomes[check.name], limits) for check in checks)
        if checks and checks <= left and all(matches):
            made.append((mistake, checks))
            left -= checks
    if not left:
        return " ".join(dict.fromkeys(mistake.hint for mistake, _ in made)), {}
    # An unknown fault may give the same values by chance, unless it lies in another of the names.
    unexplained = set[str]().union(*map(question.names_in, left))
    return "", {
        check.name: mistake.hint
        for mistake, checks in made
        for check in checks
        if unexplained and (names := question.names_in(check)) and not names & unexplained
    }


def agree(check: Check, key: Key, outcome: Outcome, other: Outcome, limits: Limits) -> bool:
    """Whether two runs gave this check the same result, within its tolerance."""
    if outcome.values and outcome.values == other.values:
        return True
    try:
        if not other.failed:
            returned_values(other, check.cases, limits)
        mistake = Mistake.of("", {check.name: other}, ())
        return _alike(check, key, mistake, outcome, limits)
    except values.BadValue:  # neither run is trusted
        return False


def _alike(check: Check, key: Key, mistake: Mistake, outcome: Outcome, limits: Limits) -> bool:
    """Whether the check raised or returned what it does for this mistake."""
    if outcome.failed or check.name not in mistake.returned:
        return outcome.raised is not None and str(outcome.raised) == mistake.raised.get(check.name)
    try:
        got = returned_values(outcome, check.cases, limits)
    except values.BadValue:
        return False
    rule = replace(check.rule, at_most=None, at_least=None)
    right, wrong = key.expected[check.name], mistake.returned[check.name].values
    return not any(
        values.compare(value, wrong[case], rule, right.margin(case))
        for case, value in enumerate(got)
    )
