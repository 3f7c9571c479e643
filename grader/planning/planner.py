"""Turns pieces in running order into a program."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace

from grader import libraries
from grader.assignment import code, markers
from grader.assignment.model import Notebook, Role
from grader.assignment.notebook_file import FileCell
from grader.kernel.calling import Call
from grader.kernel.program import (
    KernelSettings,
    Observations,
    Preload,
    Program,
    RunCell,
    RunCheck,
    Snapshot,
    Step,
)
from grader.kernel.randomness import USUAL_SEEDS, Seeds
from grader.limits import Limits
from grader.planning.allowance import timed_step
from grader.planning.as_typed import as_typed
from grader.planning.baseline import Baseline, baseline_of
from grader.planning.match import Match
from grader.planning.named_answers import Work
from grader.planning.normal_form import normal_form
from grader.planning.piece import Piece
from grader.planning.set_up import shared_start
from grader.planning.template import Template
from grader.results.spec import Check

_REFERENCE_PATIENCE = 60  # times `limits.seconds`, for each of the reference's own steps
_READS_ITSELF = re.compile(r"getsource|\b(In|Out)\[|\b_\d+\b")


@dataclass(frozen=True)
class Place:
    """Where a question is checked. A student may do that more than once."""

    snapshot: int
    checks: dict[str, int]  # the step of each


@dataclass(frozen=True)
class Plan:
    program: Program
    pieces: dict[int, Piece]  # by step
    places: dict[str, list[Place]]  # by question


@dataclass(frozen=True)
class Materials:
    """By path."""

    files: dict[str, str] = field(default_factory=dict)  # the digests of those that runs are given
    hidden: dict[str, str] = field(default_factory=dict)
    reference: dict[str, bytes] = field(default_factory=dict)  # its modules and handed-in files


@dataclass(frozen=True)
class OwnFiles:
    """What a student handed in with a notebook."""

    files: dict[str, bytes] = field(default_factory=dict)
    folder: str = ""  # the notebook's, where some of the files lie outside it


class Planner:
    def __init__(
        self,
        notebook: Notebook,
        limits: Limits,
        materials: Materials,
        baseline: Baseline | None = None,
    ) -> None:
        """Without a baseline it plans the reference, whose run yields one."""
        self.notebook, self.limits, self.materials = notebook, limits, materials
        self.template = Template(notebook)
        self.preload = _preload_for(notebook)
        self._is_reference = baseline is None
        self.baseline = baseline or Baseline(watched=tuple(sorted(self.template.given_data)))
        self._set_up: Sequence[str] = ()

    def faster(self, shortcuts: bool, set_up: Sequence[str] = ()) -> "Planner":
        """`set_up` are the leading given cells, to be run once for everyone."""
        planner = copy(self)
        planner.baseline, planner._set_up = replace(self.baseline, shortcuts=shortcuts), set_up
        return planner

    def solved(
        self, answers: Mapping[str, str | None] | None = None, up_to: str = "", alone: bool = False
    ) -> Work:
        """The stub with the reference's answers or, by id or path, these. None is for no file.

        `up_to` ends it at that question. `alone` leaves out the earlier ones' checks, so that an
        edit of one changes no other program. Assertions stay, since they may set names.
        """
        answers, cells, files = answers or {}, list[FileCell](), {**self.materials.reference}
        for path in files.keys() & answers.keys():
            if (text := answers[path]) is None:
                del files[path]
            else:
                files[path] = text.encode()
        for cell in self.notebook.cells:
            cells += [FileCell("code", "")] * (cell.number - 1 - len(cells))  # to keep its number
            source = cell.stub
            if cell.role is Role.ANSWER and cell.kind == "code":
                source = answers.get(cell.id, cell.solution) or ""
            elif cell.role is Role.ANSWER:
                source = markers.without_markers(cell.solution, cell.kind)
            elif alone and cell.role is Role.QUESTION and cell.question != up_to:
                checks = self.template.questions[cell.question or ""].checks
                source = source if any(check.assertion for check in checks) else ""
            cells.append(FileCell(cell.kind, source, cell.id))
            if cell.role is Role.QUESTION and cell.question == up_to:
                break
        return Work(cells, files)

    def plan_reference(
        self, only: Sequence[str] = (), seeds: Seeds = USUAL_SEEDS, reseeds: bool = False
    ) -> Plan:
        """`reseeds` gives fresh draws wherever a student's could differ, whatever was seeded."""
        work = self.solved(up_to=only[-1] if only else "")
        slots = {slot.cell.number - 1: slot for slot in self.template.slots}
        pieces = [
            replace(piece, slot=slots[piece.cell])
            for piece in as_typed(Match(self.template, work.cells))
            if piece.cell is not None and (not piece.checked or piece.slot is slots[piece.cell])
        ]
        return self.plan(pieces, work.files, only=only or None, seeds=seeds, reseeds=reseeds)

    def plan(
        self,
        pieces: Sequence[Piece],
        answer_files: Mapping[str, bytes],
        own: OwnFiles | None = None,
        only: Collection[str] | None = None,
        seeds: Seeds = USUAL_SEEDS,
        reseeds: bool = False,
    ) -> Plan:
        """`only` limits the hidden checks to these questions'. Public ones may change things."""
        own = own or OwnFiles()
        steps: list[Step] = []
        if own.folder:
            steps.append(RunCell(f"__import__('os').chdir({own.folder!r})", self._seconds(0)))
        hidden: list[tuple[Place, RunCheck]] = []
        plan = Plan(Program((), KernelSettings(self.limits)), {}, {})
        verbatim = any(_READS_ITSELF.search(piece.source) for piece in pieces)
        for piece in pieces:
            plan.pieces[len(steps)] = piece
            if (name := piece.checked) is None:
                steps.append(self._cell(piece, verbatim, reseeds))
                continue
            question, place = self.template.questions[name], Place(len(steps), {})
            plan.places.setdefault(name, []).append(place)
            steps.append(self._snapshot(name))
            for check in question.checks:
                step = self._check(name, check, place, piece)
                if not check.hidden:
                    place.checks[check.name] = len(steps)
                    steps.append(step)
                elif only is None or name in only:
                    hidden.append((place, step))
        for place, step in hidden:
            place.checks[step.call.name] = len(steps)
            steps.append(step)
        files = self.materials.files
        if own.folder:  # downloads are looked for in the home folder, too
            files = files | {f"{own.folder}/{path}": digest for path, digest in files.items()}
        stubs = {module.id: module.stub.encode() for module in self.notebook.modules}
        answers = {
            posixpath.join(own.folder, p): data for p, data in {**stubs, **answer_files}.items()
        }
        asked = {path for question in self.notebook.questions for path in question.files}
        settings = KernelSettings(
            self.limits,
            seeds,
            self._is_reference,
            self.baseline.constants,
            self.baseline.watched,
            modules=tuple(stubs),
            shortcuts=self.baseline.shortcuts,
            handed_in=tuple(posixpath.join(own.folder, p) for p in sorted(asked & {*answer_files})),
        )
        theirs = own.files | answers  # which a given cell might read or import
        shared = [] if theirs else shared_start(steps, self._set_up)
        steps[: len(shared)] = shared
        program = Program(
            tuple(steps), settings, self.preload, files, self.materials.hidden, theirs, len(shared)
        )
        return replace(plan, program=program)

    def calibrated(self, plan: Plan, observations: Observations) -> "Planner":
        """The planner for everyone else, given the reference's run."""
        seen = observations.steps
        cells = {p.slot: seen[n] for n, p in plan.pieces.items() if p.slot and not p.checked}
        checks = {
            f"{question}/{check}": seen[step]
            for question, [place] in plan.places.items()
            for check, step in place.checks.items()
        }
        baseline = baseline_of(cells, checks, self.template.given_data, self.limits.seconds)
        return Planner(self.notebook, self.limits, self.materials, baseline)

    def _cell(self, piece: Piece, verbatim: bool, reseeds: bool) -> RunCell:
        seconds, slot = self.baseline.seconds, piece.slot
        # A student may train in any cell, so each of theirs gets the slowest step's time.
        is_given = slot and slot.is_given_code and all(s.key in slot.keys for s in piece.statements)
        allowed = seconds.get(slot.cell.id, 0) if slot and is_given else max([0, *seconds.values()])
        return replace(
            timed_step(piece, self.template.questions, self._seconds(allowed)),
            source=piece.source if verbatim else normal_form(piece.source),
            count=piece.step.count if verbatim else 0,
            reseed=slot.cell.id if reseeds and slot and not piece.step.quiet else "",
        )

    def _snapshot(self, name: str) -> Snapshot:
        checks = (check for check in self.template.questions[name].checks if check.hidden)
        frozen = set[str]().union(*(code.names_read(check.source) for check in checks))
        plots = 1_000 if self._is_reference else self.baseline.plots.get(name, 1)
        return Snapshot(name, tuple(sorted(frozen)), plots)

    def _check(self, question: str, check: Check, place: Place, piece: Piece) -> RunCheck:
        identity = f"{question}/{check.name}"
        usual = self._seconds(self.baseline.seconds.get(identity, 0))
        return RunCheck(
            Call.of(question, check),
            check.timeout or max(usual, self.template.questions[question].seconds or 0),
            place.snapshot,
            check.hidden,
            self.baseline.states.get(identity, {}) if piece.cell is None else {},
            piece.step.undoes,
        )

    def _seconds(self, scaled: float) -> float:
        if self._is_reference:
            return _REFERENCE_PATIENCE * self.limits.seconds
        return max(self.limits.seconds, scaled)


def _preload_for(notebook: Notebook) -> Preload:
    """Libraries that are slow to import, and known to be safe to fork afterwards."""
    sources = [cell.solution or cell.stub for cell in notebook.code_cells(Role.GIVEN, Role.ANSWER)]
    sources += [check.source for question in notebook.questions for check in question.checks]
    sources += [module.solution or module.stub for module in notebook.modules]
    text = "\n".join(sources)
    imported = set[str]().union(*(code.imports(code.parse(source)) for source in sources))
    if any(question.reads_figures for question in notebook.questions):
        imported.add("matplotlib.pyplot")
    modules: set[str] = set()
    for library in libraries.ALL:
        if own := {name for name in imported if name.partition(".")[0] == library.name}:
            modules |= library.preload(own, text)
    small = any(library.has_small_models(modules, text) for library in libraries.ALL)
    return Preload(tuple(sorted(modules)), small)
