"""What the author asked for: questions and their checks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from grader.results.record import Metric
from grader.results.tiers import Tiers
from grader.values import Rule

EARNED = "__earned__"  # where an assertion leaves the points that it returns, if any


@dataclass(frozen=True)
class Check:
    name: str  # of the function that `source` defines
    title: str
    source: str  # the function and the private helpers it needs, without decorators
    points: float
    hidden: bool = False
    cases: int = 1
    rule: Rule = field(default_factory=Rule)
    noisy: bool = False
    required: bool = False
    timeout: float | None = None
    judge: str | None = None  # source of one function
    # `source` is then plain statements that run among the notebook's names and must finish.
    assertion: bool = False
    streams: tuple[str, ...] = ()  # the given random generators, which it finds freshly seeded
    # In a stub of format 1, later values follow on from the check's draws from other streams.
    leaves_draws: bool = False
    tiers: Tiers | None = None  # for the judge's number, or else the check's value
    # Each for one key of the dict that it returns, or with None for any wrong result.
    hints: tuple[tuple[str | None, str], ...] = ()
    success: str = ""  # shown once its whole question is right


@dataclass(frozen=True)
class Named:
    """What `answer=` names."""

    home: str  # the path of a module, or the id of a cell
    name: str  # such as `Network.predict`; empty for a whole module


@dataclass(frozen=True)
class Question:
    name: str
    title: str
    points: float
    checks: tuple[Check, ...] = ()
    manual: bool = False
    builds_on: tuple[str, ...] = ()
    all_or_nothing: bool = False
    imported: bool = False  # from another tool: it scores as there, and `build` only warns
    names: tuple[str, ...] = ()  # what its answer cells define for checks and later cells
    answer: tuple[Named, ...] = ()
    files: tuple[str, ...] = ()  # that the student hands in
    whole_notebook: bool = False  # a person marks all the work, so it needs no answer cell
    bonus: bool = False  # its points are not part of the maximum
    seconds: float | None = None  # of CPU time, for all its answer cells together

    @property
    def modules(self) -> tuple[str, ...]:
        return tuple(named.home for named in self.answer if named.home.endswith(".py"))

    @property
    def reads_figures(self) -> bool:
        return any("figures(" in check.source for check in self.checks)

    @property
    def metrics(self) -> list[Metric]:
        return [Metric(self.name, c.name, c.title, c.tiers) for c in self.checks if c.tiers]

    def names_in(self, check: Check) -> set[str]:
        """Those of the answer's names that the check mentions."""
        return {*self.names} & {*re.findall(r"\w+", check.source)}

    def public(self) -> "Question":
        """Without its hidden checks."""
        return replace(self, checks=tuple(check for check in self.checks if not check.hidden))


def bases_of(question: Question, questions: Sequence[Question]) -> list[Question]:
    """Those that it builds on, directly or not, in order."""
    names = set(question.builds_on)
    for earlier in reversed(questions):
        if earlier.name in names:
            names.update(earlier.builds_on)
    return [earlier for earlier in questions if earlier.name in names]
