"""What a student is told of a follow-through run.

That run held the reference's code, so none of its text or values is kept. The student's own run
is quoted only where it went the same way.
"""

from collections.abc import Sequence
from dataclasses import replace

from grader.grading.tries import Try
from grader.results.key import Key
from grader.results.known_mistakes import agree
from grader.results.record import CheckResult, Detail, QuestionResult, Verdict
from grader.results.scoring import naming, passed, worth
from grader.results.spec import Question

_REASONS = {
    Verdict.ERROR: "This ends in an error even on top of correct earlier answers.",
    Verdict.NOT_ATTEMPTED: "Your code reaches a part that is still blank.",
    Verdict.NEEDS_MARKING: "The check could not be decided.",
    Verdict.GRADER_FAULT: "The check could not be decided.",
}
_STILL_WRONG = "This fails even on top of correct earlier answers."


def with_follow_through(
    result: QuestionResult,
    key: Key,
    own: Try,
    retried: Try,
    bases: Sequence[Question],
    are_wrong: bool,
) -> QuestionResult:
    """`result` is of their `own` run. The reference's answers stood in for the `bases`."""
    new, limits = retried.result, own.run.context.limits
    mine, theirs = own.run.causes(key), retried.run.causes(key)
    pairs = list(zip(result.checks, new.checks, strict=True))
    same = {
        check.name
        for check, (before, after) in zip(key.question.checks, pairs, strict=True)
        if (before.verdict, before.score) == (after.verdict, after.score)
        and agree(check, key, mine[check.name], theirs[check.name], limits)
    }
    # A check that is worth no points can make the one pass and the other fail, at equal scores.
    is_better = (worth(new), passed(new)) > (worth(result), passed(result))
    if is_better:
        why = ", so that one mistake costs marks once" * are_wrong
        note = f"This was tried again on top of a correct answer to {naming(bases)}{why}."
        if new.verdict is Verdict.GRADER_FAULT:
            note = f"{new.note} {note}"
    elif all(check.name in same for check in result.checks if check.detail):
        return result  # the earlier answers made no difference
    else:
        note = f"This fails even on top of a correct answer to {naming(bases)}."
    # At equal scores, show the follow-through's verdicts, which no earlier mistake has caused.
    is_level = new.score == result.score and all(
        after.score >= before.score and not (before.verdict.pending or after.verdict.pending)
        for before, after in pairs
    )
    if is_better or (is_level and new.verdict.falls_short):
        checks = tuple(
            replace(
                before if before.name in same else _unquoted(after, after),
                metric=None if is_better else before.metric,
            )
            for before, after in pairs
        )
        return replace(
            result, verdict=new.verdict, score=new.score, checks=checks, hint=new.hint, note=note
        )
    fails_alike = all(bool(before.detail) == bool(after.detail) for before, after in pairs)
    checks = tuple(
        before
        if before.name in same
        else _unquoted(before, after)
        if after.detail
        else replace(before, hint="")
        for before, after in pairs
    )
    return replace(result, checks=checks, hint=new.hint * fails_alike, note=note)


def _unquoted(check: CheckResult, retried: CheckResult) -> CheckResult:
    """With a general reason in place of its values and hint."""
    detail = check.detail and Detail(_REASONS.get(retried.verdict, _STILL_WRONG))
    staff_detail = None if check is retried else check.staff_detail
    return replace(check, detail=detail, hint="", staff_detail=staff_detail)
