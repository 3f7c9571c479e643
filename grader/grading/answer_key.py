"""Works out the answer key of one notebook: expected values, tolerances and known mistakes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from grader import values
from grader.assignment import code
from grader.assignment.model import Variant
from grader.errors import VerificationError
from grader.grading.reference import Reference
from grader.grading.run_result import RunResult
from grader.grading.tries import Examiner, HandedIn, Tries, Try
from grader.kernel.arguments import reused
from grader.kernel.randomness import Seeds
from grader.planning.planner import Plan
from grader.results.key import Expected, Key, Mistake
from grader.results.record import CheckResult, QuestionResult, Verdict
from grader.results.short_forms import check_text
from grader.results.spec import Check, Question
from grader.results.tiers import metric_text

NOISY_SEEDS = 20


class AnswerKey:
    """Raises VerificationError unless the reference earns full marks when run as a student."""

    def __init__(self, reference: Reference) -> None:
        self.reference, self.notebook = reference, reference.notebook
        self.planner = reference.students
        self.mistakes = [variant for variant in self.notebook.variants if variant.hint is not None]
        self._samples = [reference.result, *self.run(self._noisy_plans())]
        for sample in self._samples[1:]:
            for fault in reference.faults_in(sample):
                raise VerificationError(f"With another random seed, {fault}")
        self.keys = {q.name: self._key(q) for q in self.notebook.questions}
        self._verify_first_run()
        jobs = [
            partial(self.submit, {}),
            *(partial(self.submit, v.answers, v.question) for v in self.mistakes),
        ]
        again, *mistaken = reference.runs.in_order(jobs)
        self._verify_as_submitted(again)
        pairs = zip(self.mistakes, mistaken, strict=True)
        self.mistake_tries = [tries.best[variant.question] for variant, tries in pairs]
        for variant, best in zip(self.mistakes, self.mistake_tries, strict=True):
            self._learn(variant, best)

    @property
    def examiner(self) -> Examiner:
        reference = self.reference
        return Examiner(self.planner, self.keys, reference.runs.run, reference.assignment.folder)

    def submit(self, answers: Mapping[str, str | None] | None = None, question: str = "") -> Tries:
        """Grades the reference as a student's notebook, with these answers in it, by id or path.

        Given a `question`, it grades only that one.
        """
        work = self.planner.solved(answers, up_to=question, alone=bool(question))
        return Tries(self.examiner, HandedIn(work), [question] if question else ())

    def run(self, plans: Sequence[Plan]) -> list[RunResult]:
        runs = self.reference.runs
        observed = runs.in_order([partial(runs.run, plan.program) for plan in plans])
        return [self.reference.read(*pair) for pair in zip(plans, observed, strict=True)]

    def doubtful_zeros(self) -> Iterator[tuple[Question, str]]:
        """Only the author knows whether a tiny number is rounding noise or the answer."""
        for name, key in self.keys.items():
            for check in key.question.checks:
                if check.judge or check.assertion or check.tiers:
                    continue
                if doubt := values.doubtful_zero(key.expected[check.name].values, check.rule):
                    where = self.reference.at_question(name)
                    yield key.question, f"{where}: the check `{check.name}` returns {doubt}"

    def _noisy_plans(self) -> list[Plan]:
        noisy = [q.name for q in self.notebook.questions if any(check.noisy for check in q.checks)]
        return [
            self.reference.planner.plan_reference(noisy, Seeds(seed, seed), reseeds=True)
            for seed in range(1, NOISY_SEEDS if noisy else 0)
        ]

    def _key(self, question: Question) -> Key:
        outcomes, expected = self.reference.result.outcomes(question.name), {}
        for check in question.checks:
            altered = {name for _, name in outcomes[check.name].altered}
            used = () if check.assertion else reused(check.source)
            intact = tuple((function, name) for function, name in used if name not in altered)
            expected[check.name] = replace(self._expected(question.name, check), intact=intact)
        return Key(question, expected)

    def _expected(self, question: str, check: Check) -> Expected:
        first = Expected(self.reference.result.outcomes(question)[check.name].values)
        if not check.noisy or check.rule.is_bound or check.judge or check.tiers:
            return first
        encoded = [run.outcomes(question)[check.name].values for run in self._samples]
        if len(set(encoded)) == 1 and check.rule.atol is None and check.rule.rtol is None:
            raise VerificationError(
                f"{self.reference.at_question(question)}: the noisy check `{check.name}` gives the "
                f"same value with {NOISY_SEEDS} seeds, so it would get no tolerance. Remove "
                "`noisy=True`, or any fixed seed in the code that it checks; or give it `atol=`. "
                "A check's `rng` is such a seed: for fresh draws, use "
                "`np.random.default_rng(np.random.randint(2**31))`."
            )
        samples = [Expected(texts).values for texts in encoded]
        try:
            bands = [values.calibrate(case, check.rule) for case in zip(*samples, strict=True)]
        except values.BadValue as error:
            raise VerificationError(
                f"{self.reference.at_question(question)}: the noisy check `{check.name}` cannot be "
                f"given a tolerance: {error}. Return numbers of a fixed shape, or write a judge."
            ) from None
        centres, margins = (tuple(map(values.encode, part)) for part in zip(*bands, strict=True))
        return Expected(centres, margins)

    def _verify_first_run(self) -> None:
        for name, key in self.keys.items():
            noisy = key.restricted_to({check.name for check in key.question.checks if check.noisy})
            result = self.reference.result.score(key)
            if check := first_failure(result):
                cause = _shortfall(check)
            elif check := _without_direction(key.question, result):
                cause = (
                    "the reference lies exactly on the only tier, so it is unclear whether lower "
                    "or higher is better. Add a worse threshold, even one that earns 0"
                )
            elif noisy.expected and (check := self._unlucky_sample(noisy)):
                cause = (
                    "the reference fails with some random seeds. Loosen the bound, tiers or judge"
                )
            else:
                continue
            self._refuse(name, cause, check)

    def _verify_as_submitted(self, again: Tries) -> None:
        for name, key in self.keys.items():
            if check := first_failure(again.first.score(key)):
                cause = (
                    "Seed what is random (as in `np.random.default_rng(0)`), or give the check "
                    "`noisy=True`"
                )
                used = [statement.text for statement in again.best[name].used]
                used += [each.source for each in key.question.checks if each.name == check.name]
                if any(code.reads_clock(code.parse(source)) for source in used):
                    cause = "The value depends on the clock. Check something that does not"
                cause = f"a second run of the reference disagrees with the first. {cause}"
            elif check := first_failure(again.best[name].result):
                cause = (
                    "handed in by a student, the reference's answer would count as no attempt. "
                    "Make the solution more than a placeholder"
                )
            else:
                continue
            self._refuse(name, cause, check)

    def _refuse(self, question: str, cause: str, check: CheckResult) -> None:
        where = self.reference.at_question(question)
        text = self.notebook.source.with_lines(staff_text(check))
        raise VerificationError(f"{where}: {cause}.\n{text}")

    def _unlucky_sample(self, noisy: Key) -> CheckResult | None:
        failures = (first_failure(run.score(noisy)) for run in self._samples[1:])
        return next(filter(None, failures), None)

    def _learn(self, variant: Variant, best: Try) -> None:
        key, result = self.keys[variant.question], best.result
        fails = tuple(c.name for c in result.checks if c.verdict is not Verdict.CORRECT)
        if fails:
            mistake = Mistake.of(variant.hint or "", best.run.causes(key), fails)
            self.keys[variant.question] = replace(key, mistakes=(*key.mistakes, mistake))


def _shortfall(check: CheckResult) -> str:
    if check.verdict is Verdict.GRADER_FAULT:
        return f"the judge of `{check.name}` fails on the reference's own value. Correct the judge"
    if check.metric is not None:
        return (
            f"the reference gets {metric_text(check.metric)} on `{check.name}`, short of the top "
            "tier. Ease that or improve the solution. If lower is better, give two or more "
            "falling thresholds, as in `tiers={0.5: 0.5, 0.2: 1}`"
        )
    if check.score:
        return (
            f"the reference earns {check.score:g} out of {check.max_score:g} on "
            f"`{check.name}`, and must earn all. If the judge returns a metric, such as accuracy, "
            "give the check `tiers=`; if not, correct the judge or the solution"
        )
    return "the reference fails its own check. Correct the bound, judge or solution"


def _without_direction(question: Question, result: QuestionResult) -> CheckResult | None:
    """`tiers={0: 1}` on a count of errors would give everyone full marks."""
    pairs = zip(question.checks, result.checks, strict=True)
    return next((got for c, got in pairs if c.tiers and c.tiers.steps == ((got.metric, 1),)), None)


def first_failure(result: QuestionResult) -> CheckResult | None:
    return next((check for check in result.checks if check.verdict is not Verdict.CORRECT), None)


def staff_text(check: CheckResult) -> str:
    return check_text(replace(check, detail=check.staff_detail or check.detail))
