"""Turns cells in running order into a program."""

import ast
import builtins
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from grader.assignment import code
from grader.assignment.model import Cell, Notebook, Role
from grader.checks.calling import Call
from grader.checks.randomness import USUAL_SEEDS, Seeds
from grader.grading.baseline import Baseline, allowance, dependent_cells, static_baseline
from grader.grading.normal_form import normal_form
from grader.grading.preloading import preload_for
from grader.limits import Limits
from grader.results.spec import Check, Question
from grader.runner.program import (
    Draws,
    Observations,
    Program,
    RunCell,
    RunCheck,
    Settings,
    Snapshot,
    Step,
)
from grader.submissions import Checkpoint, Piece

Order = Sequence[Piece | Checkpoint]

_REFERENCE_PATIENCE = 60  # times `limits.seconds`, for each of the reference's own steps


@dataclass(frozen=True)
class Plan:
    program: Program
    pieces: dict[int, Piece]  # by step
    checks: dict[tuple[str, str], int]  # the step, by question and check
    shown: dict[str | None, list[int]]  # the cells whose output goes with each question, or none
    regions: dict[str, range]  # the steps between the previous question and each
    contested: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Materials:
    """The digests of the files that runs are given, by path."""

    files: dict[str, str] = field(default_factory=dict)
    hidden: dict[str, str] = field(default_factory=dict)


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
        self.preload = preload_for(notebook)
        self._is_reference = baseline is None
        self.baseline = baseline or static_baseline(notebook)
        self._questions = {question.name: question for question in notebook.questions}
        self._dependent = dependent_cells(notebook)
        self._epilogues = _epilogues(notebook)
        self._snapshots = {question.name: _snapshot(question) for question in notebook.questions}
        self._given = {c.id: self._given_step(c) for c in notebook.code_cells(Role.GIVEN)}

    def order(self, answers: Mapping[str, str] | None = None) -> list[Piece | Checkpoint]:
        """The reference in its own order, with any of its answer cells replaced."""
        return [
            Checkpoint(cell.question or "")
            if cell.role is Role.QUESTION
            else Piece((answers or {}).get(cell.id, cell.solution), cell.id, cell.number - 1)
            for cell in self.notebook.cells
            if cell.kind == "code"
        ]

    def plan(
        self,
        order: Order,
        *,
        only: Collection[str] | None = None,
        modules: Mapping[str, str] | None = None,
        seeds: Seeds = USUAL_SEEDS,
        rolled: Collection[str] = (),
    ) -> Plan:
        """`only` limits the hidden checks to these questions'. Public ones may change things.

        `rolled` cells get fresh draws, whatever the author has seeded.
        """
        regions: dict[str, range] = {}
        steps: list[Step] = []
        hidden: list[RunCheck] = []
        pieces: dict[int, Piece] = {}
        shown: dict[str | None, list[int]] = {name: [] for name in (*self._questions, None)}
        stretch: list[int] = []
        starts = self._answer_starts(order)
        for place, item in enumerate(order):
            if isinstance(item, Checkpoint):
                owner = item.question
                shown[owner] += stretch
                stretch = []
                steps.append(self._snapshots[item.question])
                start = max((region.stop for region in regions.values()), default=0)
                regions[owner] = range(start, len(steps))
                checks_here = [self._check(owner, c) for c in self._questions[owner].checks]
                steps += (check for check in checks_here if check.phase == "public")
                if only is None or owner in only:
                    hidden += (check for check in checks_here if check.phase == "hidden")
            elif (step := self._cell(item, first=place in starts)).source:
                if item.anchor in rolled:
                    step = replace(step, draws=Draws(item.anchor, item.anchor, generators=True))
                pieces[len(steps)] = item
                if not step.quiet:
                    follows = self._epilogues.get(item.anchor or "")
                    (shown[follows] if follows else stretch).append(len(steps))
                steps.append(step)
        shown[None] = stretch
        steps += hidden
        settings = Settings(
            self.limits, seeds, self._is_reference, self.baseline.changeable, self.baseline.builtins
        )
        files, hidden_files = self.materials.files, self.materials.hidden
        program = Program(
            tuple(steps), settings, self.preload, files, hidden_files, dict(modules or {})
        )
        checks = {
            (step.call.question, step.call.name): number
            for number, step in enumerate(steps)
            if isinstance(step, RunCheck)
        }
        return Plan(program, pieces, checks, shown, regions, self.baseline.contested)

    def students_cells(self) -> set[str]:
        """The cells whose draws a student's code can change."""
        return self._dependent | {cell.id for cell in self.notebook.code_cells(Role.ANSWER)}

    def calibrated(self, plan: Plan, observations: Observations) -> "Planner":
        """The planner for everyone else, given the reference's run."""
        seen = observations.steps
        cells = {piece.anchor or "": seen[step] for step, piece in plan.pieces.items()}
        timed = cells | {"/".join(names): seen[step] for names, step in plan.checks.items()}
        changed = {name for step in timed.values() for name in step.changed}
        # A student may make a new object where the reference changes the given one.
        by_answers = {
            n for key, cell in cells.items() if key not in self._given for n in cell.changed
        }
        baseline = replace(
            self.baseline,
            protected=tuple(name for name in self.baseline.protected if name not in by_answers),
            changeable=tuple(sorted(changed.union(self.baseline.changeable))),
            seconds={
                key: s
                for key, o in timed.items()
                if (s := allowance(o.seconds)) > self.limits.seconds
            },
            states={key: o.states for key, o in timed.items() if o.states},
        )
        return Planner(self.notebook, self.limits, self.materials, baseline)

    def _answer_starts(self, order: Order) -> set[int]:
        """Where each answer begins: at the first of its pieces that its names depend on."""
        starts: dict[str, int] = {}
        needed = {cell.id: set(cell.names) for cell in self.notebook.code_cells(Role.ANSWER)}
        for place, item in reversed(list(enumerate(order))):
            if isinstance(item, Piece) and item.anchor in needed:
                tree, names = code.parse(item.source), needed[item.anchor]
                if item.anchor not in starts or not names:
                    starts[item.anchor] = place
                if names & code.binds(tree):
                    starts[item.anchor] = place
                    names |= code.reads(tree)
        return set(starts.values())

    def _cell(self, piece: Piece, first: bool) -> RunCell:
        if piece.anchor in self._given:
            return self._given[piece.anchor]
        draws = self._draws(piece.anchor) if first and piece.anchor else Draws()
        # A student may train in any cell, so each of theirs gets the slowest step's time.
        seconds = self._seconds(max(self.baseline.seconds.values(), default=0))
        return RunCell(
            normal_form(piece.source), seconds, draws, "answer" if piece.anchor else "added"
        )

    def _given_step(self, cell: Cell) -> RunCell:
        tree, protected = code.parse(cell.stub), set(self.baseline.protected)
        return RunCell(
            normal_form(cell.stub),
            self._seconds(self.baseline.seconds.get(cell.id, 0)),
            self._draws(cell.id),
            role="given",
            quiet=cell.id not in self._dependent,
            provides=tuple(
                sorted((code.binds(tree) | code.changes(tree, surely=True)) & protected)
            ),
            uses=tuple(sorted(code.reads(tree) & protected)),
            changing=_changing_parts(tree, protected - code.binds(tree)),
            fallback=_independent_part(tree, protected),
        )

    def _check(self, question: str, check: Check) -> RunCheck:
        identity = f"{question}/{check.name}"
        return RunCheck(
            Call.of(question, check),
            check.timeout or self._seconds(self.baseline.seconds.get(identity, 0)),
            "hidden" if check.hidden else "public",
            self._draws(identity) if check.assertion else Draws(),
        )

    def _seconds(self, scaled: float) -> float:
        if self._is_reference:
            return _REFERENCE_PATIENCE * self.limits.seconds
        return max(self.limits.seconds, scaled)

    def _draws(self, cell: str) -> Draws:
        """The reference draws as it would in Jupyter. Others start each cell where it did."""
        framework = None if cell in self.baseline.frameworks_run_on else cell
        if self._is_reference or cell in self.baseline.runs_on:
            return Draws(None, framework)
        return Draws(cell, framework, self.baseline.states.get(cell, {}))


def up_to(order: Order, questions: Collection[str]) -> Order:
    """The order without whatever follows the last of these questions."""
    places = (
        n
        for n, item in enumerate(order)
        if isinstance(item, Checkpoint) and item.question in questions
    )
    return order[: max(places) + 1]


def _epilogues(notebook: Notebook) -> dict[str, str]:
    """The given cells that follow a question's check under the same heading, with that question."""
    epilogues, question = {}, None
    for cell in notebook.cells:
        heading = cell.kind == "markdown" and re.search(r"^#", cell.stub, re.MULTILINE)
        if heading or cell.role is not Role.GIVEN:
            question = cell.question if cell.role is Role.QUESTION else None
        elif question:
            epilogues[cell.id] = question
    return epilogues


def _snapshot(question: Question) -> Snapshot:
    used = (code.reads(code.parse(check.source)) for check in question.checks if check.hidden)
    return Snapshot(question.name, tuple(sorted(set[str]().union(*used))))


def _changing_parts(tree: ast.Module | None, names: set[str]) -> dict[str, str]:
    """For each name, a given cell's statements that alter its object, if all can be run again."""
    parts: dict[str, str] = {}
    unrepeatable: set[str] = set()
    for statement in tree.body if tree else ():
        changed = code.changes(statement, surely=True)
        if len(changed) > 1 or code.binds(statement):
            unrepeatable |= changed
        for name in changed & names:
            parts[name] = f"{parts.get(name, '')}{ast.unparse(statement)}\n"
    return {name: parts[name] for name in sorted(parts.keys() - unrepeatable)}


def _independent_part(tree: ast.Module | None, protected: set[str]) -> str:
    """A given cell without its statements that use the student's code, nor what they would set."""
    safe, lines, whole = protected | set(dir(builtins)), [], True
    for statement in tree.body if tree else ():
        if isinstance(statement, ast.FunctionDef | ast.ClassDef) or code.reads(statement) <= safe:
            lines.append(ast.unparse(statement))
        else:
            whole = False
            lines += (f"globals().pop({name!r}, None)" for name in sorted(code.binds(statement)))
            safe -= code.binds(statement)
    return "" if whole else "\n".join(lines)
