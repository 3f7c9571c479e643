"""Runs a notebook as typed, and gives what fails a second try. A repair can only add marks."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.errors import GraderError
from grader.grading.repairs import Repairs
from grader.grading.run_result import RunResult
from grader.kernel.program import Observations, Program
from grader.planning.as_typed import as_typed
from grader.planning.match import Match
from grader.planning.named_answers import Work, lost, repaired, with_references
from grader.planning.piece import Piece
from grader.planning.planner import OwnFiles, Planner
from grader.planning.second_try import WAYS, Rebuilder, Rebuilt, Way, used_by
from grader.planning.side_effects import SideEffects, side_effects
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
    public: bool = False  # no run may hold a hidden check or the reference's code


@dataclass(frozen=True)
class HandedIn:
    work: Work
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
    def __init__(
        self,
        examiner: Examiner,
        handed_in: HandedIn,
        only: Collection[str] = (),
        mended: Work | None = None,
    ) -> None:
        """Grades every question, or `only` these. `mended` runs in place of what was typed."""
        self.examiner, self._handed_in = examiner, handed_in
        self.match = match = self._match(mended or handed_in.work)
        names = [name for name in examiner.keys if not only or name in only]
        self._changes: list[tuple[Piece, frozenset[str]]] = []  # to data, in any run so far
        self.first = self._run(as_typed(match, only), match, only or None)
        self.best = {name: self._as_typed(name) for name in names}
        self._second_try(self._unsettled())
        if not mended:
            self._try_mended()

    def on_reference(self, names: Sequence[str], replaced: Sequence[str]) -> dict[str, Try]:
        """Follow-through: the second try, with the reference's answers to `replaced`."""
        planner, match = self.examiner.planner, self.match
        if named := [match.template.questions[name] for name in replaced if name in match.named]:
            work = repaired(planner.notebook, match.work, self._raised())[0]
            work = with_references(planner.notebook, work, planner.materials.reference, named)
            match = self._match(work)
        best: dict[str, Try] = {}
        tried: set[tuple[object, ...]] = set()
        rebuilder = self._rebuilder(match)
        for way in WAYS:
            waiting = []
            unsettled = [n for n in names if n not in best or not best[n].is_settled]
            for rebuilt in self._rebuilt(rebuilder, unsettled, way, replaced):
                if rebuilt.signature not in tried:
                    tried.add(rebuilt.signature)
                    waiting.append(rebuilt)
            for rebuilt, new in self._try(waiting, match):
                name = rebuilt.question
                best[name] = max(best.get(name, new), new, key=lambda each: each.merit)
        return best

    def _match(self, work: Work) -> Match:
        return Match(self.examiner.planner.template, work.cells, work.files)

    def _raised(self) -> bool:
        return any(seen.outcome.failed or seen.skipped for seen in self.first.seen)

    def _unsettled(self) -> list[str]:
        attempted = self.match.attempted
        return [
            name for name, best in self.best.items() if name in attempted and not best.is_settled
        ]

    def _try_mended(self) -> None:
        """Both runs again, with a fault in a module or a shared cell kept to its own answer."""
        notebook, typed = self.examiner.planner.notebook, self.match.work
        tried = [typed]
        for as_given in (False, True) if self._unsettled() else ():
            work, repairs = repaired(notebook, typed, self._raised(), as_given)
            if work in tried or not (names := self._unsettled()):
                continue
            tried.append(work)
            for name, new in Tries(self.examiner, self._handed_in, names, work).best.items():
                is_there = not any(lost(notebook, typed, self.examiner.keys[name].question))
                if new.merit > self.best[name].merit:
                    self.best[name] = replace(new, repairs=(*repairs, *(new.repairs or ())))
                elif new.merit == self.best[name].merit and is_there and not as_given:
                    self.best[name] = new  # it shows the answer's own error, not a failed import

    def _as_typed(self, name: str) -> Try:
        key, match = self.examiner.keys[name], self.match
        result = self.first.score(key, name in match.attempted)
        if name in self.examiner.planner.baseline.afresh and match.is_left_over(name):
            result = unanswered(result)
        used = used_by(match.template, self.first.statements(name), name)
        return Try(result, self.first, used[:-1])

    def _second_try(self, names: list[str]) -> None:
        if not names:
            return
        repairs, rebuilder = {}, self._rebuilder(self.match)
        for name in names:
            failed = [c for c in self.best[name].result.checks if c.verdict is not Verdict.CORRECT]
            only_hidden = bool(failed) and all(check.hidden for check in failed)
            repairs[name] = Repairs(self.match, self.first, name, only_hidden)
        for way in WAYS:
            waiting = {}
            unsettled = [name for name in names if not self.best[name].is_settled]
            for rebuilt in self._rebuilt(rebuilder, unsettled, way):
                if made := repairs[rebuilt.question].of(rebuilt):
                    waiting[rebuilt.question] = (rebuilt, made)
            for rebuilt, new in self._try([each for each, _ in waiting.values()], self.match):
                if new.merit > self.best[name := rebuilt.question].merit:
                    told = tuple(repairs[name].told(waiting[name][1], rebuilt, new.run))
                    self.best[name] = Try(new.result, new.run, new.used, told)

    def _rebuilt(
        self, rebuilder: Rebuilder, names: Sequence[str], way: Way, replaced: Sequence[str] = ()
    ) -> Iterator[Rebuilt]:
        wrong = [name for name, best in self.best.items() if not passed(best.result)]
        for name in names:
            effects = SideEffects()
            if way.undoes and self._changes:
                effects = side_effects(self.match.template, name, wrong, self._changes)
            if effects.names or not way.undoes:
                yield rebuilder.rebuild(name, way, effects, replaced)

    def _rebuilder(self, match: Match) -> Rebuilder:
        baseline = self.examiner.planner.baseline
        return Rebuilder(match, baseline, self._handed_in.released(), self.first.missing)

    def _try(self, waiting: list[Rebuilt], match: Match) -> Iterator[tuple[Rebuilt, Try]]:
        """Notebooks that one run begins with share that run."""
        waiting = sorted(waiting, key=lambda rebuilt: len(rebuilt.pieces))
        while waiting:
            longest = waiting.pop()
            shared = [rebuilt for rebuilt in waiting if _is_start_of(rebuilt, longest)]
            waiting = [rebuilt for rebuilt in waiting if not any(rebuilt is s for s in shared)]
            run = self._run(longest.pieces, match, [each.question for each in (*shared, longest)])
            for rebuilt in (*shared, longest):
                result = run.score(self.examiner.keys[rebuilt.question])
                yield rebuilt, Try(result, run, rebuilt.used)

    def _run(
        self, pieces: Sequence[Piece], match: Match, only: Collection[str] | None
    ) -> RunResult:
        only = () if self.examiner.public else only
        plan = self.examiner.planner.plan(pieces, match.work.files, self._handed_in.own, only)
        observations = self.examiner.run(plan.program)
        if observations.fault:
            raise GraderFault(observations.fault)
        result = RunResult(plan, observations, self.examiner.folder, self._handed_in.work)
        # The stub's other names, such as a model that a check trains, are meant to change.
        meant = match.template.provided.difference(self.examiner.planner.baseline.watched)
        self._changes += ((piece, names - meant) for piece, names in result.changes())
        return result


def _is_start_of(shorter: Rebuilt, longer: Rebuilt) -> bool:
    """And the rest changes nothing that its hidden checks, which run last, could see."""
    pairs = zip(shorter.pieces, longer.pieces, strict=False)
    rest = (s for piece in longer.pieces[len(shorter.pieces) :] for s in piece.statements)
    return all(
        (a.source, a.cell, a.slot, a.step.states, a.step.undoes)
        == (b.source, b.cell, b.slot, b.step.states, b.step.undoes)
        for a, b in pairs
    ) and not any(statement.changes & shorter.names for statement in rest)
