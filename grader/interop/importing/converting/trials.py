"""Runs the reference of a draft as it stands."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from grader import values
from grader.assignment.model import Assignment, Notebook
from grader.assignment.solution import read_solution
from grader.assignment.source import Source
from grader.course import Course
from grader.errors import GraderError, VerificationError
from grader.grading import downloads
from grader.grading.reference import Reference, materials_of
from grader.grading.runs import Runs
from grader.interop.importing.converting.parts import parts_of
from grader.interop.importing.converting.writing import write
from grader.interop.importing.model import Draft, OldCell, Step, Unit
from grader.kernel.program import Observation
from grader.limits import Limits
from grader.planning.planner import Planner
from grader.values import Value, inert


@dataclass(frozen=True)
class Trial:
    """One run of the reference."""

    # For a test, this is its first assertion that failed, or else its last.
    seen: dict[Unit, Observation] = field(default_factory=lambda: defaultdict(Observation))
    sides: dict[Step, list[Value]] = field(
        default_factory=dict
    )  # got and want, if its check finished

    @property
    def failed(self) -> list[Unit]:
        return [unit for unit, seen in self.seen.items() if seen.outcome.failed]

    def error(self, unit: Unit) -> str:
        outcome = self.seen[unit].outcome
        return outcome.raised.type if outcome.raised else outcome.over_limit


class Trials:
    def __init__(self, course: Course, runs: Runs, folder: Path, files: list[str]) -> None:
        """`folder` holds the assignment's `files`."""
        given = tuple(name for name in files if not name.startswith("hidden/"))
        inputs = tuple(name for name in files if name.startswith("hidden/inputs/"))
        self._assignment = Assignment(folder.name, folder.name, folder, (), given, inputs)
        self._limits = course.settings.limits_of(folder.name)
        self._store = downloads.store_of(course, folder.name)
        self._runs = Runs(runs.executor, None)  # no cache, or a second run would repeat the first

    def run(self, draft: Draft, times: int = 1) -> list[Trial]:
        notebook = _read_back(draft)
        materials = materials_of(self._assignment, self._store, self._runs.executor)
        plan = Planner(notebook, self._limits, materials).plan_reference()
        checks = [
            plan.places[q.name][0].checks[c.name] for q in notebook.questions for c in q.checks
        ]
        parts = [(test, part) for test, parts in parts_of(draft).items() for part in parts]
        trials = []
        for observed in self._runs.in_order([partial(self._runs.run, plan.program)] * times):
            if observed.fault:
                raise GraderError(observed.fault)
            trials.append(trial := Trial())
            for number, piece in plan.pieces.items():
                if isinstance(cell := draft.items[piece.cell or 0], OldCell):
                    trial.seen[cell] = observed.steps[number]
            for (test, part), number in zip(parts, checks, strict=True):
                seen = observed.steps[number]
                if not part.compared and not trial.seen[test].outcome.failed:
                    trial.seen[test] = seen
                elif part.compared and not seen.outcome.failed:
                    pairs = _entries(values.decode(seen.outcome.values[0], Limits()))
                    trial.sides.update(zip(part.compared, map(_entries, pairs), strict=True))
        return trials

    def fetch(self, draft: Draft) -> None:
        """Keeps what the reference downloads, as `build` does."""
        with suppress(VerificationError):
            Reference(self._assignment, _read_back(draft), self._limits, self._runs, self._store)


@dataclass(frozen=True)
class _Original(Source):
    """Names a converted cell by the one that it came from."""

    numbers: tuple[int, ...] = ()

    def within(self, cell: int, line: int = 1) -> str:
        return f"cell {self.numbers[cell - 1]}"


def _read_back(draft: Draft) -> Notebook:
    origin = _Original(str(draft.path), numbers=tuple(item.cell for item in draft.items))
    return read_solution(draft.path.name, origin, write(draft, probing=True))


def _entries(mapping: Value) -> list[Value]:
    assert isinstance(mapping, inert.Mapping)
    return list(inert.parts(mapping.values))
