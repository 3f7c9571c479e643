"""Turns one check's outcome into points and an explanation."""

import builtins
import threading
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from grader import values
from grader.limits import Limits
from grader.results.judges import JudgeCall, Ruling, judge
from grader.results.key import Expected
from grader.results.observation import Frame, Outcome, Raised
from grader.results.record import CheckResult, Detail, TraceLine, Verdict
from grader.results.spec import Check
from grader.results.tiers import Tiers, as_metric
from grader.values import Value

_TRACE_LINES = 6
_JUDGES_PATIENCE = 3  # times the check's allowance, since it is measured on the clock
_HIDDEN_REASONS = {
    Verdict.WRONG: "The result is not the expected one.",
    Verdict.PARTIAL: "The result is partly right.",
    Verdict.OVER_LIMIT: "Your code went over a limit on time, memory or size, or it crashed.",
    Verdict.NOT_ATTEMPTED: "Your code reached a part that is still blank.",
    Verdict.NEEDS_MARKING: "The result could not be compared, so a person will mark it.",
    Verdict.GRADER_FAULT: "The check's judge gave no verdict.",
}
# One comparison at a time: explaining a value takes 15 times its memory, and threads gain no speed.
_COMPARING = threading.Lock()


@dataclass(frozen=True)
class Context:
    """What scoring needs to know about where the notebook ran."""

    locate: Callable[[Frame], TraceLine | None]  # finds a frame in the student's own text
    limits: Limits = field(default_factory=Limits)
    folder: Path = Path()  # where judges run
    stub_names: Container[str] = ()  # the stub's own, so `D_m` is not taken for a misspelt `D_c`
    imported: bool = False  # judges are old tests, which a student failed by making them raise


@dataclass(frozen=True)
class _Finding:
    verdict: Verdict
    detail: Detail | None = None
    fraction: float = 0.0
    diagnosis: values.Diagnosis | None = None
    metric: float | None = None
    public_reason: str = ""  # in place of a hidden check's usual one


def score_check(
    check: Check, expected: Expected, outcome: Outcome, context: Context
) -> CheckResult:
    finding = _examine(check, expected, outcome, context)
    if outcome.slip and finding.detail and not (outcome.failed or finding.verdict.pending):
        finding = replace(finding, detail=Detail(outcome.slip.text), diagnosis=None)
    for function, name in expected.spoilt(outcome)[:1] if finding.verdict.falls_short else ():
        finding = replace(finding, diagnosis=_changed_in_place(function, name))
    result = CheckResult(
        name=check.name,
        title=check.title,
        verdict=finding.verdict,
        score=check.points * finding.fraction,
        max_score=check.points,
        hidden=check.hidden,
        required=check.required,
        metric=finding.metric,
    )
    if finding.detail is None:
        return result
    if not check.hidden:
        hint = finding.diagnosis.specific if finding.diagnosis else ""
        return replace(result, detail=finding.detail, hint=hint)
    reason = finding.public_reason or _HIDDEN_REASONS.get(finding.verdict)
    reason = reason or f"{_culprit(outcome.raised)} raised {_safe_type(outcome)}."
    hint = finding.diagnosis.general if finding.diagnosis else ""
    return replace(result, detail=Detail(reason), staff_detail=finding.detail, hint=hint)


def _changed_in_place(function: str, name: str) -> values.Diagnosis:
    advice = "which the check also uses elsewhere. Work on a copy."
    return values.Diagnosis(
        f"The call to `{function}` changed `{name}`, {advice}",
        f"Your code changed data that it was given, {advice}",
    )


def returned_values(outcome: Outcome, cases: int, limits: Limits) -> list[Value]:
    if len(outcome.values) != cases:
        raise values.BadValue("it holds the wrong number of cases")
    return [values.decode(text, limits) for text in outcome.values]


def explain_failure(outcome: Outcome, context: Context) -> Detail:
    """Why a cell or a check gave no value."""
    raised = outcome.raised
    if raised is None:
        return Detail(f"Your code was stopped. {outcome.over_limit}")
    # A comprehension has a frame of its own, often on its function's line.
    lines = groupby(raised.frames, lambda frame: (frame.file, frame.line))
    located = (context.locate(next(frames)) for _, frames in lines)
    trace = tuple(dict.fromkeys(line for line in located if line))[-_TRACE_LINES:]
    # A missing answer, such as `gradient`, is not a slip for a library's function of that name.
    slip = outcome.slip
    is_told = slip and (slip.culprit or raised.missing not in context.stub_names)
    reason = slip.text if slip and is_told else _explain_raised(raised, context)
    return Detail(reason, trace=trace)


def _explain_raised(raised: Raised, context: Context) -> str:
    if missing := raised.missing:
        is_asked_for = not raised.frames or missing in context.stub_names
        if not raised.lookalike or (is_asked_for and raised.lookalike in context.stub_names):
            return f"`{missing}` is not defined: no code that has run gives it a value."
        if is_asked_for:
            found = f"`{missing}` is not defined, but `{raised.lookalike}` is."
            return f"{found} Did you mean `{missing}`?"
        return f"`{missing}` is not defined. Did you mean `{raised.lookalike}`?"
    return f"{_culprit(raised)} raised {raised}"


def _culprit(raised: Raised | None) -> str:
    return "Your code" if raised and raised.frames else "Checking your answer"


def _safe_type(outcome: Outcome) -> str:
    """Only built-in names are shown, since a class can be named after a hidden input."""
    name = outcome.raised.type if outcome.raised else ""
    known = getattr(builtins, name, None)
    is_builtin = isinstance(known, type) and issubclass(known, BaseException)
    return f"`{name}`" if is_builtin else "an exception"


def _examine(check: Check, expected: Expected, outcome: Outcome, context: Context) -> _Finding:
    if outcome.failed:
        verdict = Verdict.ERROR if outcome.raised else Verdict.OVER_LIMIT
        if outcome.slip and outcome.slip.is_blank:
            verdict = Verdict.NOT_ATTEMPTED
        if outcome.raised and outcome.raised.type == "AssertionError" and not outcome.raised.frames:
            return _Finding(Verdict.WRONG, Detail(f"An assertion failed: {outcome.raised.message}"))
        return _Finding(verdict, explain_failure(outcome, context))
    try:
        got = returned_values(outcome, check.cases, context.limits)
    except values.ValueTooLarge as error:
        return _Finding(Verdict.OVER_LIMIT, Detail(f"The result is too large: {error}"))
    except values.BadValue as error:
        return _Finding(Verdict.WRONG, Detail(f"The result could not be read: {error}"))
    if any(map(values.is_placeholder, got)):
        reason = "The answer is still `...`. Replace that with your code."
        return _Finding(Verdict.NOT_ATTEMPTED, Detail(reason))
    if check.assertion:
        return _asserted(values.to_python(got[0]), check.points)
    if check.judge:
        return _judged(check, got, expected, context)
    if check.tiers:
        return _measured(check.tiers, got, list(map(_own_metric, got)))
    with _COMPARING:
        return _compared(check, got, expected, outcome.sizes)


def _asserted(earned: object, points: float) -> _Finding:
    if earned is True or (isinstance(earned, float) and earned >= points):
        return _Finding(Verdict.CORRECT, fraction=1.0)
    fraction = earned / points if isinstance(earned, float) and earned > 0 else 0.0
    reason = f"The test gave {fraction * points:g} of its {points:g} points."
    return _Finding(Verdict.of_score(fraction, 1), Detail(reason), fraction)


def _compared(
    check: Check, got: list[Value], expected: Expected, sizes: tuple[int, ...] = ()
) -> _Finding:
    mismatches = [
        values.compare(value, expected.values[case], check.rule, expected.margin(case))
        for case, value in enumerate(got)
    ]
    failures = [(case, mismatch) for case, mismatch in enumerate(mismatches) if mismatch]
    if not failures:
        return _Finding(Verdict.CORRECT, fraction=1.0)
    case, mismatch = failures[0]
    reason = _in_case(mismatch, case, len(failures), len(got))
    if all(values.may_be_right(got[failed], expected.values[failed]) for failed, _ in failures):
        return _Finding(Verdict.NEEDS_MARKING, Detail(reason))
    if expected.margins:
        reason += " Results vary by chance here, so the expected one is only that of a typical run."
    detail = Detail(reason, got=values.preview(got[case]))
    if not check.rule.is_bound:  # the reference's value would then be beside the point
        picture = "" if check.rule.up_to else values.picture(got[case], expected.values[case])
        detail = replace(detail, expected=values.preview(expected.values[case]), picture=picture)
        if detail.got == detail.expected:  # they differ in a part that is left out
            detail = replace(detail, got="", expected="")
    diagnosis = values.diagnose(got, expected.values, check.rule, expected.margins, sizes)
    return _Finding(Verdict.WRONG, detail, diagnosis=diagnosis)


def _judged(check: Check, got: list[Value], expected: Expected, context: Context) -> _Finding:
    seconds = _JUDGES_PATIENCE * max(context.limits.seconds, check.timeout or 0)
    rulings = []
    folder = context.folder.absolute()
    for value, reference in zip(got, expected.values, strict=True):
        request = JudgeCall(check.judge or "", value, reference, folder, seconds, bool(check.tiers))
        rulings.append(ruling := judge(request))
        # A judge that raises has met a value of the wrong form, which earns nothing. But if the
        # value matches the reference's, the fault is the judge's.
        may_be_judges = ruling.failure and not context.imported
        if ruling.undecided or (may_be_judges and not values.compare(value, reference, check.rule)):
            reason = f"The check's judge gave no verdict: it {ruling.failure}."
            return _Finding(Verdict.GRADER_FAULT, Detail(reason, got=values.preview(value)))
    if check.tiers:
        return _measured(check.tiers, got, rulings)
    case, worst = min(enumerate(rulings), key=lambda ruling: ruling[1].fraction)
    if worst.fraction == 1:
        return _Finding(Verdict.CORRECT, fraction=1.0)
    verdict = Verdict.of_score(worst.fraction, 1)
    remark = _unusable(worst)
    # Where the judge gives no reason, the difference from the reference is the best there is.
    if not worst.message and (plain := _compared(check, got, expected)).detail:
        detail = replace(plain.detail, reason=f"{plain.detail.reason} {remark}".strip())
        return _Finding(verdict, detail, worst.fraction, plain.diagnosis)
    failures = sum(ruling.fraction < 1 for ruling in rulings)
    reason = _in_case(worst.message or "The result is not accepted.", case, failures, len(got))
    return _Finding(verdict, Detail(reason, got=values.preview(got[case])), worst.fraction)


def _unusable(ruling: Ruling) -> str:
    return ruling.failure and f"The check could not use this result: it {ruling.failure}."


def _own_metric(value: Value) -> Ruling:
    metric = as_metric(values.to_python(value))
    return Ruling(metric=metric, message="The result must be one finite number." * (metric is None))


def _measured(tiers: Tiers, got: list[Value], rulings: list[Ruling]) -> _Finding:
    """The worst case counts."""
    metrics = [ruling.metric for ruling in rulings if ruling.metric is not None]
    if len(metrics) < len(rulings):
        case = [ruling.metric for ruling in rulings].index(None)
        reason = rulings[case].message or _unusable(rulings[case]) or "The result is not accepted."
        reason = _in_case(reason, case, len(got) - len(metrics), len(got))
        detail = Detail(reason, got=values.preview(got[case]))
        return _Finding(Verdict.WRONG, detail, public_reason="The result could not be measured.")
    metric = min(metrics, key=tiers.merit)
    if (fraction := tiers.earned(metric)) == 1:
        return _Finding(Verdict.CORRECT, fraction=1.0, metric=metric)
    # Without the metric itself, so that the staff page counts a tier's students together.
    threshold, share = tiers.next_after(fraction)
    part = "all" if share == 1 else f"{100 * share:.3g}%"
    reason = f"It takes {tiers.reaching(threshold)} to earn {part} of this check's points."
    if len(got) > 1:
        reason += f" The worst of {len(got)} cases counts."
    detail = Detail(f"{reason} {rulings[metrics.index(metric)].message}".strip())
    return _Finding(
        Verdict.of_score(fraction, 1), detail, fraction, metric=metric, public_reason=reason
    )


def _in_case(reason: str, case: int, failures: int, cases: int) -> str:
    if cases == 1:
        return reason
    return f"{failures} of {cases} cases failed. Case {case + 1}: {reason}"
