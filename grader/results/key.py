"""The answer key: what the reference and the known mistakes returned."""

from dataclasses import dataclass, replace
from functools import cached_property

from grader.limits import Limits
from grader.results.observation import Argument, Outcome
from grader.results.spec import Question
from grader.values import Value, decode

# The reference's values passed the course's own limits when they were observed.
_TRUSTED = Limits(value_mb=2**20, value_depth=200)


@dataclass(frozen=True)
class Expected:
    encoded: tuple[str, ...]  # one value for each case
    encoded_margins: tuple[str, ...] = ()  # how far a noisy check may stray, likewise
    needs_seeds: bool = False  # depends on draws that only the grader seeds, so not for live use
    intact: tuple[Argument, ...] = ()  # those that the check uses again, and that were not changed

    @cached_property
    def values(self) -> list[Value]:
        return [decode(text, _TRUSTED) for text in self.encoded]

    @cached_property
    def margins(self) -> list[Value] | None:
        return [decode(text, _TRUSTED) for text in self.encoded_margins] or None

    def margin(self, case: int) -> Value | None:
        return self.margins[case] if self.margins else None

    def spoilt(self, outcome: Outcome) -> list[Argument]:
        """What the student's code changed, and the reference's did not."""
        return [argument for argument in self.intact if argument in outcome.altered]


@dataclass(frozen=True)
class Mistake:
    hint: str
    returned: dict[str, Expected]  # by check
    raised: dict[str, str]  # by check: the exception's type and message
    fails: tuple[str, ...]  # the checks that catch it

    @classmethod
    def of(cls, hint: str, outcomes: dict[str, Outcome], fails: tuple[str, ...]) -> "Mistake":
        returned = {name: Expected(o.values) for name, o in outcomes.items() if not o.failed}
        raised = {name: str(o.raised) for name, o in outcomes.items() if o.raised}
        return cls(hint, returned, raised, fails)

    def restricted_to(self, checks: set[str]) -> "Mistake":
        return Mistake(
            self.hint,
            {name: values for name, values in self.returned.items() if name in checks},
            {name: error for name, error in self.raised.items() if name in checks},
            tuple(name for name in self.fails if name in checks),
        )


@dataclass(frozen=True)
class Key:
    question: Question
    expected: dict[str, Expected]  # by check
    mistakes: tuple[Mistake, ...] = ()

    def public(self) -> "Key":
        return self.restricted_to({check.name for check in self.question.public().checks})

    def restricted_to(self, checks: set[str]) -> "Key":
        """This key with no trace of any other check."""
        kept = tuple(check for check in self.question.checks if check.name in checks)
        mistakes = (mistake.restricted_to(checks) for mistake in self.mistakes)
        return Key(
            replace(self.question, checks=kept),
            {name: values for name, values in self.expected.items() if name in checks},
            tuple(mistake for mistake in mistakes if mistake.fails),
        )
