"""Runs a notebook as typed, and gives what fails a second try. A repair can only add marks."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from grader.assignment.notebook_file import FileCell
from grader.errors import GraderError
from grader.grading.repairs import Repairs
from grader.grading.run_result import RunResult
from grader.kernel.program import Observations, Program
from grader.planning.as_typed import as_typed
from grader.planning.match import Match
from grader.planning.piece import Piece
from grader.planning.planner import OwnFiles, Planner
from grader.planning.second_try import WAYS, Rebuilder, Rebuilt, used_by
from grader.planning.statements import Statement
from grader.results.key import Key
from grader.results.record import QuestionResult, Verdict
from grader.results.scoring import passed, unanswered, worth


class GraderFault(GraderError):
    """The grader could not run the notebook, through no doing of the student's."""


@dataclass(frozen=True)
class Examiner:
    """All that it takes to grade any copy of one notebook."""

    planner: Planner
    keys: Mapping[str, Key]
    run: Callable[[Program], Observations]
    folder: Path  # where judges run


@dataclass(frozen=True)
class HandedIn:
    cells: Sequence[FileCell]
    own: OwnFiles = field(default_factory=OwnFiles)
    released: Callable[[], Collection[str]] = tuple  # the given cells of the stub that it came from


@dataclass(frozen=True)
class Try:
    """How one run did on one question."""

    result: QuestionResult
    run: RunResult
    used: Sequence[Statement]  # what its checks depended on
    repairs: tuple[str, ...] | None = None  # of a second try

    @property
    def is_settled(self) -> bool:
        """A marker needs to see the answer's output, so there it must also have run."""
        result = self.result
        return passed(result) and not (result.manual and self.run.failure(result.name))

    @property
    def is_repaired(self) -> bool:
        """Whether later answers may have run on another version of it than the one scored."""
        place = self.run.place(self.result.name)
        return self.repairs is not None or not self.run.plan.pieces[place.snapshot].is_own_place

    @property
    def merit(self) -> tuple[float, bool, int, bool]:
        """Between equal scores, the run that best shows the student's own mistake."""
        checks = self.result.checks
        judged = sum(c.verdict in (Verdict.CORRECT, Verdict.PARTIAL, Verdict.WRONG) for c in checks)
        return worth(self.result), self.is_settled, judged, bool(self.result.hint)


class Tries:
    def __init__(self, examiner: Examiner, work: HandedIn, only: Collection[str] = ()) -> None:
        """Grades every question, or `only` these."""
        self.examiner, self._work = examiner, work
        self.match = match = Match(examiner.planner.template, work.cells)
        names = [name for name in examiner.keys if not only or name in only]
        self.first = self._run(as_typed(match, only), only or None)
        self.best = {name: self._as_typed(name) for name in names}
        failed = [n for n in names if n in match.attempted and not self.best[n].is_settled]
        self._second_try(failed)

    def on_reference(self, names: Sequence[str], replaced: Sequence[str]) -> dict[str, Try]:
        """Follow-through: the second try, with the reference's answers to `replaced`."""
        best: dict[str, Try] = {}
        tried: set[tuple[object, ...]] = set()
        for way in WAYS:
            waiting = []
            for name in (n for n in names if n not in best or not best[n].is_settled):
                rebuilt = self._rebuilder.rebuild(name, way, replaced)
                if rebuilt.signature not in tried:
                    tried.add(rebuilt.signature)
                    waiting.append(rebuilt)
            for rebuilt, new in self._try(waiting):
                name = rebuilt.question
                best[name] = max(best.get(name, new), new, key=lambda each: each.merit)
        return best

    def _as_typed(self, name: str) -> Try:
        key, match = self.examiner.keys[name], self.match
        result = self.first.score(key, name in match.attempted)
        if name in self.examiner.planner.baseline.afresh and match.is_left_over(name):
            result = unanswered(result)
        used = used_by(match.template, self.first.statements(name), name)
        return Try(result, self.first, used[:-1])

    def _second_try(self, names: list[str]) -> None:
        repairs = {}
        for name in names:
            failed = [c for c in self.best[name].result.checks if c.verdict is not Verdict.CORRECT]
            only_hidden = bool(failed) and all(check.hidden for check in failed)
            repairs[name] = Repairs(self.match, self.first, name, only_hidden)
        for way in WAYS:
            waiting = {}
            for name in (name for name in names if not self.best[name].is_settled):
                rebuilt = self._rebuilder.rebuild(name, way)
                if made := repairs[name].of(rebuilt):
                    waiting[name] = (rebuilt, made)
            for rebuilt, new in self._try([rebuilt for rebuilt, _ in waiting.values()]):
                if new.merit > self.best[name := rebuilt.question].merit:
                    told = tuple(repairs[name].told(waiting[name][1], rebuilt, new.run))
                    self.best[name] = Try(new.result, new.run, new.used, told)

    @cached_property
    def _rebuilder(self) -> Rebuilder:
        baseline = self.examiner.planner.baseline
        return Rebuilder(self.match, baseline, self._work.released(), self.first.missing)

    def _try(self, waiting: list[Rebuilt]) -> Iterator[tuple[Rebuilt, Try]]:
        """Notebooks that one run begins with share that run."""
        waiting = sorted(waiting, key=lambda rebuilt: len(rebuilt.pieces))
        while waiting:
            longest = waiting.pop()
            shared = [rebuilt for rebuilt in waiting if _is_start_of(rebuilt, longest)]
            waiting = [rebuilt for rebuilt in waiting if not any(rebuilt is s for s in shared)]
            run = self._run(longest.pieces, [rebuilt.question for rebuilt in (*shared, longest)])
            for rebuilt in (*shared, longest):
                result = run.score(self.examiner.keys[rebuilt.question])
                yield rebuilt, Try(result, run, rebuilt.used)

    def _run(self, pieces: Sequence[Piece], only: Collection[str] | None) -> RunResult:
        plan = self.examiner.planner.plan(pieces, self._work.own, only)
        observations = self.examiner.run(plan.program)
        if observations.fault:
            raise GraderFault(observations.fault)
        return RunResult(plan, observations, self.examiner.folder)


def _is_start_of(shorter: Rebuilt, longer: Rebuilt) -> bool:
    """And the rest changes nothing that its hidden checks, which run last, could see."""
    pairs = zip(shorter.pieces, longer.pieces, strict=False)
    rest = (s for piece in longer.pieces[len(shorter.pieces) :] for s in piece.statements)
    return all(
        (a.source, a.cell, a.slot, a.step.states) == (b.source, b.cell, b.slot, b.step.states)
        for a, b in pairs
    ) and not any(statement.changes & shorter.names for statement in rest)
