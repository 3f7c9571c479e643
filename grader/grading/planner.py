"""Turns cells in running order into a program."""

import ast
import builtins
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from grader.assignment import code
from grader.assignment.model import Cell, Notebook, Role
from grader.checks.calling import Call
from grader.grading.baseline import Baseline, allowance
from grader.grading.normal_form import normal_form
from grader.limits import Limits
from grader.results.spec import Check, Question
from grader.runner.program import (
    Draws,
    Observations,
    Preload,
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
# Libraries that are slow to import, and known to be safe to fork afterwards.
_PRELOADED = {"numpy", "pandas", "matplotlib", "scipy", "sklearn", "seaborn", "PIL", "torch"}
_FRAMEWORKS = {"tensorflow", "keras"}
_FRAMEWORK_SWITCHES = ("KERAS_BACKEND", "TF_USE_LEGACY_KERAS", "TF_DETERMINISTIC_OPS")
_HEAVY_LAYERS = ("Conv", "LSTM", "GRU", "RNN", "Attention", "conv2d", "applications")
_FRAMEWORK_SEEDS = {"set_random_seed", "set_seed", "manual_seed"}


@dataclass(frozen=True)
class Plan:
    program: Program
    pieces: dict[int, Piece]  # by step
    checks: dict[tuple[str, str], int]  # the step, by question and check
    stretches: dict[str | None, list[int]]  # the cells before each question; None for the rest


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
        self.preload = _preload(notebook)
        self._is_reference = baseline is None
        self.baseline = baseline or _static_baseline(notebook)
        self._questions = {question.name: question for question in notebook.questions}
        self._snapshots = {question.name: _snapshot(question) for question in notebook.questions}
        self._given = {c.id: self._given_step(c) for c in _code(notebook, Role.GIVEN)}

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
        seeds: tuple[int, int] = (0, 0),
    ) -> Plan:
        """`only` names the questions whose checks are to run; by default all."""
        steps: list[Step] = []
        hidden: list[RunCheck] = []
        pieces: dict[int, Piece] = {}
        stretches: dict[str | None, list[int]] = {}
        stretch: list[int] = []
        starts = self._answer_starts(order)
        for place, item in enumerate(order):
            if isinstance(item, Checkpoint):
                stretches[item.question], stretch = stretch, []
                steps.append(self._snapshots[item.question])
                if only is None or item.question in only:
                    for check in self._questions[item.question].checks:
                        (hidden if check.hidden else steps).append(
                            self._check(item.question, check)
                        )
            elif (step := self._cell(item, first=place in starts)).source:
                pieces[len(steps)] = item
                stretch.append(len(steps))
                steps.append(step)
        stretches[None] = stretch
        steps += hidden
        settings = Settings(self.limits, *seeds, self._is_reference, self.baseline.changeable)
        files, hidden_files = self.materials.files, self.materials.hidden
        program = Program(
            tuple(steps), settings, self.preload, files, hidden_files, dict(modules or {})
        )
        checks = {
            (step.call.question, step.call.name): number
            for number, step in enumerate(steps)
            if isinstance(step, RunCheck)
        }
        return Plan(program, pieces, checks, stretches)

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
                key: s for key, o in timed.items() if (s := allowance(o.seconds)) > allowance(0)
            },
            states={key: o.states for key, o in timed.items() if o.states},
        )
        return Planner(self.notebook, self.limits, self.materials, baseline)

    def _answer_starts(self, order: Order) -> set[int]:
        """Where each answer begins: at the first of its pieces that its names depend on."""
        starts: dict[str, int] = {}
        needed = {cell.id: set(cell.names) for cell in _code(self.notebook, Role.ANSWER)}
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
        return RunCell(normal_form(piece.source), seconds, draws)

    def _given_step(self, cell: Cell) -> RunCell:
        tree, protected = code.parse(cell.stub), set(self.baseline.protected)
        return RunCell(
            normal_form(cell.stub),
            self._seconds(self.baseline.seconds.get(cell.id, 0)),
            self._draws(cell.id),
            given=True,
            provides=tuple(sorted(code.binds(tree) & protected)),
            uses=tuple(sorted(code.reads(tree) & protected)),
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


def _snapshot(question: Question) -> Snapshot:
    used = (code.reads(code.parse(check.source)) for check in question.checks if check.hidden)
    return Snapshot(question.name, tuple(sorted(set[str]().union(*used))))


def _code(notebook: Notebook, *roles: Role) -> list[Cell]:
    return [cell for cell in notebook.cells if cell.kind == "code" and cell.role in roles]


def _static_baseline(notebook: Notebook) -> Baseline:
    bound: dict[Role, set[str]] = {Role.GIVEN: set(), Role.ANSWER: set()}
    runs_on, frameworks_run_on, changeable = [], list[str](), set[str]()
    for cell in _code(notebook, Role.GIVEN, Role.ANSWER):
        tree = code.parse(cell.solution)
        bound[cell.role] |= {*code.binds(tree), *cell.names}
        changeable |= code.changes(tree, surely=True)
        if cell.role is Role.ANSWER:
            bound[cell.role] -= code.imported_names(tree)
        bound[Role.ANSWER] |= _globals_assigned(tree)
        top_level = [s for s in (tree.body if tree else ()) if not isinstance(s, ast.FunctionDef)]
        called = set[str]().union(*map(code.calls, top_level))
        if cell.role is Role.ANSWER and called & {"seed", *_FRAMEWORK_SEEDS}:
            runs_on.append(cell.id)
        if frameworks_run_on or called & _FRAMEWORK_SEEDS:
            frameworks_run_on.append(cell.id)
    for check in (c for question in notebook.questions for c in question.checks if c.assertion):
        bound[Role.ANSWER] |= code.binds(code.parse(check.source))
    return Baseline(
        protected=tuple(sorted(bound[Role.GIVEN] - bound[Role.ANSWER])),
        changeable=tuple(sorted(changeable & bound[Role.GIVEN])),
        runs_on=tuple(runs_on),
        frameworks_run_on=tuple(frameworks_run_on),
    )


def _globals_assigned(tree: ast.Module | None) -> set[str]:
    nodes = ast.walk(tree) if tree else ()
    return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def _independent_part(tree: ast.Module | None, protected: set[str]) -> str:
    """The statements of a given cell that use nothing of the student's."""
    safe, kept = protected | set(dir(builtins)), []
    for statement in tree.body if tree else ():
        if isinstance(statement, ast.FunctionDef | ast.ClassDef) or code.reads(statement) <= safe:
            kept.append(statement)
    return "\n".join(map(ast.unparse, kept)) if tree and len(kept) < len(tree.body) else ""


def _preload(notebook: Notebook) -> Preload:
    sources = [cell.solution or cell.stub for cell in _code(notebook, Role.GIVEN, Role.ANSWER)]
    sources += [check.source for question in notebook.questions for check in question.checks]
    text = "\n".join(sources)
    # A switch that the notebook sets before its import would come too late.
    allowed = _PRELOADED | (set() if any(s in text for s in _FRAMEWORK_SWITCHES) else _FRAMEWORKS)
    imported = set[str]().union(*(code.imports(code.parse(source)) for source in sources))
    modules = {name for name in imported if name.partition(".")[0] in allowed}
    if uses_framework := bool({name.partition(".")[0] for name in modules} & _FRAMEWORKS):
        modules.add("keras")
    small_models = uses_framework and not any(layer in text for layer in _HEAVY_LAYERS)
    return Preload(tuple(sorted(modules)), small_models)
