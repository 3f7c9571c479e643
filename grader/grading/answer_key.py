"""Works out the answer key of one notebook: expected values, tolerances and known mistakes."""

from collections.abc import Sequence
from dataclasses import replace

from grader import values
from grader.assignment.model import Variant
from grader.checks.randomness import Seeds
from grader.errors import VerificationError
from grader.grading.planner import Plan, up_to
from grader.grading.reading import Reading
from grader.grading.reference import Reference
from grader.results.key import Expected, Key, Mistake
from grader.results.record import CheckResult, QuestionResult, Verdict
from grader.results.short_forms import check_text
from grader.results.spec import Check, Question

NOISY_SEEDS = 20


class AnswerKey:
    """Raises VerificationError unless the reference earns full marks when run as a student."""

    def __init__(self, reference: Reference) -> None:
        self.reference, self.notebook, self.planner = (
            reference,
            reference.notebook,
            reference.students,
        )
        self.mistakes = [variant for variant in self.notebook.variants if variant.hint is not None]
        samples = self._noisy_plans()
        again = self.planner.plan(self.planner.order())
        readings = self.run([again, *samples, *map(self._mistake_plan, self.mistakes)])
        self._samples = [reference.reading, *readings[1 : 1 + len(samples)]]
        for reading in self._samples[1:]:
            for fault in reference.faults_in(reading):
                raise VerificationError(f"With another random seed, {fault}")
        self.keys = {q.name: self._key(q) for q in self.notebook.questions}
        self._verify_reference(readings[0])
        self.mistake_results = [
            self._learn(variant, reading)
            for variant, reading in zip(self.mistakes, readings[1 + len(samples) :], strict=True)
        ]

    def run(self, plans: Sequence[Plan]) -> list[Reading]:
        observed = self.reference.runs.all([plan.program for plan in plans])
        return [self.reference.read(*pair) for pair in zip(plans, observed, strict=True)]

    def _noisy_plans(self) -> list[Plan]:
        noisy = [q.name for q in self.notebook.questions if any(check.noisy for check in q.checks)]
        if not noisy:
            return []
        planner = self.reference.planner
        order, rolled = up_to(planner.order(), noisy), planner.students_cells()
        return [
            planner.plan(order, only=noisy, seeds=Seeds(seed, seed), rolled=rolled)
            for seed in range(1, NOISY_SEEDS)
        ]

    def _mistake_plan(self, variant: Variant) -> Plan:
        order = self.planner.order({variant.replaces: variant.source})
        return self.planner.plan(up_to(order, [variant.question]), only=[variant.question])

    def _key(self, question: Question) -> Key:
        return Key(question, {c.name: self._expected(question.name, c) for c in question.checks})

    def _expected(self, question: str, check: Check) -> Expected:
        first = Expected(self.reference.reading.outcomes(question)[check.name].values)
        if not check.noisy or check.rule.is_bound or check.judge:
            return first
        encoded = [reading.outcomes(question)[check.name].values for reading in self._samples]
        if len(set(encoded)) == 1 and check.rule.atol is None and check.rule.rtol is None:
            raise VerificationError(
                f"{self.reference.at_question(question)}: the noisy check `{check.name}` gives the "
                f"same value with {NOISY_SEEDS} seeds, so it would get no tolerance. Remove "
                "`noisy=True`, or any fixed seed in the code that it checks; or give it `atol=`."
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

    def _verify_reference(self, again: Reading) -> None:
        for name, key in self.keys.items():
            noisy = key.restricted_to({check.name for check in key.question.checks if check.noisy})
            if check := first_failure(self.reference.reading.score(key)):
                cause = "the reference fails its own check. Correct the bound, judge or solution"
            elif check := first_failure(again.score(key)):
                cause = (
                    "a second run of the reference disagrees with the first. Seed what is random "
                    "(as in `np.random.default_rng(0)`), or give the check `noisy=True`"
                )
            elif noisy.expected and (check := self._unlucky_sample(noisy)):
                cause = "the reference fails with some random seeds. Loosen the bound or the judge"
            else:
                continue
            raise VerificationError(
                f"{self.reference.at_question(name)}: {cause}.\n{staff_text(check)}"
            )

    def _unlucky_sample(self, noisy: Key) -> CheckResult | None:
        failures = (first_failure(reading.score(noisy)) for reading in self._samples[1:])
        return next(filter(None, failures), None)

    def _learn(self, variant: Variant, reading: Reading) -> QuestionResult:
        key = self.keys[variant.question]
        result = reading.score(replace(key, mistakes=()))
        fails = tuple(c.name for c in result.checks if c.verdict is not Verdict.CORRECT)
        if fails:
            mistake = Mistake.of(variant.hint or "", reading.causes(variant.question), fails)
            self.keys[variant.question] = replace(key, mistakes=(*key.mistakes, mistake))
        return result


def first_failure(result: QuestionResult) -> CheckResult | None:
    return next((check for check in result.checks if check.verdict is not Verdict.CORRECT), None)


def staff_text(check: CheckResult) -> str:
    return check_text(replace(check, detail=check.staff_detail or check.detail))
