"""Turns the outcomes of a question's checks into its verdict. Live checks and grading share it."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from grader.results.check_scoring import Context, score_check
from grader.results.key import Key
from grader.results.known_mistakes import mistake_hints
from grader.results.observation import Outcome
from grader.results.own_hints import with_own_hints
from grader.results.record import CheckResult, Detail, QuestionResult, Verdict
from grader.results.spec import Question

_WORST_FIRST = (Verdict.OVER_LIMIT, Verdict.ERROR, Verdict.WRONG, Verdict.NOT_ATTEMPTED)


def score_question(
    key: Key, outcomes: Mapping[str, Outcome], context: Context, attempted: bool | None = None
) -> QuestionResult:
    """`attempted` says whether the answer differs from the stub; None when it cannot be seen."""
    question, context = key.question, replace(context, imported=key.question.imported)
    checks = tuple(
        score_check(check, key.expected[check.name], outcomes[check.name], context)
        for check in question.checks
    )
    failed = [check for check in checks if check.verdict is not Verdict.CORRECT]
    broken_rules = [check for check in failed if check.required or question.all_or_nothing]
    score = 0.0 if broken_rules else _total(question, checks)
    verdict = _verdict(question, checks, score, attempted)
    if verdict is Verdict.ERROR and not any(outcome.raised for outcome in outcomes.values()):
        verdict = Verdict.WRONG  # it returned a `...`
    explain = bool(failed) and verdict not in (Verdict.NOT_ATTEMPTED, Verdict.GRADER_FAULT)
    names = {check.name for check in failed if explain}
    hint, by_check = mistake_hints(key, outcomes, names, context.limits)
    checks = tuple(  # the author knows better than a diagnosis
        replace(check, hint="" if hint else by_check.get(check.name, check.hint))
        for check in _without_lone_guesses(question, checks)
    )
    note = ""
    if explain and broken_rules and any(check.score for check in checks):
        note = f"This question earns nothing until “{broken_rules[0].title}” passes."
    if unjudged := [f"“{c.title}”" for c in checks if c.verdict is Verdict.GRADER_FAULT]:
        note = f"The judge of {listed(unjudged)} gave no verdict."
    return QuestionResult(
        name=question.name,
        title=question.title,
        verdict=verdict,
        score=score,
        max_score=question.points,
        manual=question.manual,
        checks=with_own_hints(key, checks, outcomes, context) if explain else checks,
        hint=hint,
        note=note if failed else " ".join(c.success for c in question.checks if c.success),
        values_digest=_digest(outcomes),
        bonus=question.bonus,
    )


def passed(result: QuestionResult) -> bool:
    """Whether every check passed, whatever a person has yet to say."""
    return all(check.verdict is Verdict.CORRECT for check in result.checks)


def worth(result: QuestionResult) -> float:
    """For choosing among tries. An undecided one may be right, so only full marks beat it."""
    if not any(check.verdict.pending for check in result.checks):
        return result.score
    return sum(check.max_score for check in result.checks) - 1e-5


def unanswered(result: QuestionResult) -> QuestionResult:
    """For a question with no attempt, whose checks saw values that other cells left behind."""
    detail = Detail("There is no answer to check yet.")
    checks = tuple(
        replace(
            check,
            verdict=Verdict.NOT_ATTEMPTED,
            score=0.0,
            hint="",
            detail=detail,
            staff_detail=None,
            metric=None,
        )
        for check in result.checks
    )
    return replace(
        result, verdict=Verdict.NOT_ATTEMPTED, score=0.0, checks=checks, hint="", note=""
    )


def naming(questions: Sequence[Question]) -> str:
    """How a message to a student refers to their answers."""
    names = [tuple(named.name for named in q.answer) or q.names for q in questions]
    return listed(
        f"`{own[0]}`" if len(own) == names.count(own) == 1 and own[0] else f"“{q.title}”"
        for q, own in zip(questions, names, strict=True)
    )


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def _total(question: Question, checks: Sequence[CheckResult]) -> float:
    return round(min(sum(check.score for check in checks), question.points), 6)


def _verdict(
    question: Question, checks: Sequence[CheckResult], score: float, attempted: bool | None
) -> Verdict:
    verdicts = {check.verdict for check in checks}
    if Verdict.GRADER_FAULT in verdicts:
        return Verdict.GRADER_FAULT
    if Verdict.NEEDS_MARKING in verdicts:
        return Verdict.NEEDS_MARKING
    if question.manual and not question.points:
        return Verdict.NOT_ATTEMPTED if attempted is False else Verdict.CORRECT
    if question.manual:
        blank = attempted is False and score == 0
        return Verdict.NOT_ATTEMPTED if blank else Verdict.NEEDS_MARKING
    if verdicts <= {Verdict.CORRECT}:
        return Verdict.CORRECT
    if score > 0:
        return Verdict.PARTIAL
    if attempted is False or (attempted is None and Verdict.NOT_ATTEMPTED in verdicts):
        return Verdict.NOT_ATTEMPTED
    worst = next((verdict for verdict in _WORST_FIRST if verdict in verdicts), Verdict.WRONG)
    # Something was written, though a placeholder is still in its way.
    return Verdict.ERROR if worst is Verdict.NOT_ATTEMPTED else worst


def _without_lone_guesses(question: Question, checks: Sequence[CheckResult]) -> list[CheckResult]:
    """Drops a hint such as "twice too large" that rests on a single number.

    It is likely to be chance, if another check of the same function fails and fits no pattern.
    """
    pairs = list(zip(question.checks, checks, strict=True))
    undiagnosed = [
        question.names_in(check)
        for check, result in pairs
        if result.verdict is Verdict.WRONG
        and not (result.hint or check.judge or check.rule.is_bound)
    ]
    return [
        replace(result, hint="")
        if result.detail and result.detail.is_of_numbers and question.names_in(check) in undiagnosed
        else result
        for check, result in pairs
    ]


def _digest(outcomes: Mapping[str, Outcome]) -> str:
    if not outcomes:
        return ""
    digest = hashlib.sha256()
    for name, outcome in sorted(outcomes.items()):
        digest.update(f"{name}\0{outcome.raised}\0{outcome.over_limit}\0".encode())
        for text in outcome.values:
            digest.update(text.encode())
    return digest.hexdigest()[:32]
