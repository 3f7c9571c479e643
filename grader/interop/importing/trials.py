"""Runs the reference of a draft as it stands."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from grader.assignment.model import Assignment, Notebook
from grader.assignment.solution import read_solution
from grader.course import Course
from grader.errors import GraderError, VerificationError
from grader.grading import downloads
from grader.grading.reference import Reference, materials_of
from grader.grading.runs import Runs
from grader.interop.importing.model import Cell, Draft
from grader.interop.importing.parts import Part
from grader.interop.importing.writing import Written, write
from grader.kernel.program import Observation
from grader.planning.planner import Planner


@dataclass(frozen=True)
class Trial:
    cells: dict[Cell, Observation]
    parts: dict[Part, Observation]
    again: dict[Part, Observation]  # in a second run, if one was asked for


class Trials:
    def __init__(self, course: Course, runs: Runs, folder: Path, files: list[str]) -> None:
        """`folder` holds the assignment's `files`."""
        given = tuple(name for name in files if not name.startswith("hidden/"))
        inputs = tuple(name for name in files if name.startswith("hidden/inputs/"))
        self._assignment = Assignment(folder.name, folder.name, folder, (), given, inputs)
        self._limits = course.settings.limits
        self._store = course.cache / "downloads" / folder.name
        self._runs = Runs(runs.executor, None)  # a second run must really be one

    def run(self, draft: Draft, twice: bool = False) -> Trial:
        written = write(draft, probing=True)
        notebook = _read_back(draft, written)
        materials = materials_of(self._assignment, self._store, self._runs.executor)
        plan = Planner(notebook, self._limits, materials).plan_reference()
        observed = self._runs.in_order([partial(self._runs.run, plan.program)] * (1 + twice))
        for observations in observed:
            if observations.fault:
                raise GraderError(observations.fault)
        first, second = observed[0].steps, observed[-1].steps
        items = {draft.items[piece.cell or 0]: first[n] for n, piece in plan.pieces.items()}
        steps = {part: plan.places[q][0].checks[c] for (q, c), part in written.parts.items()}
        return Trial(
            cells={item: seen for item, seen in items.items() if isinstance(item, Cell)},
            parts={part: first[step] for part, step in steps.items()},
            again={part: second[step] for part, step in steps.items()},
        )

    def fetch(self, draft: Draft) -> bool:
        """Keeps what the reference downloads, as `build` does. Says whether there was any."""
        before = downloads.kept(self._store)
        notebook = _read_back(draft, write(draft, probing=True))
        assignment = replace(self._assignment, notebooks=(notebook,))
        with suppress(VerificationError):
            Reference(assignment, notebook, self._limits, self._runs, self._store)
        return downloads.kept(self._store) != before


def _read_back(draft: Draft, written: Written) -> Notebook:
    return read_solution(draft.path.name, f"{draft.path.name}, once converted", written.cells)
