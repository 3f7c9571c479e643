"""Reads, from the order of the notebook, which comparisons can be lifted out of their tests."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from typing import Any

from grader.assignment import code
from grader.assignment.named import imported_answers
from grader.assignment.options import constant
from grader.errors import GraderError
from grader.interop.importing.comparisons import Recogniser, aliases_in, is_literal
from grader.interop.importing.model import (
    Draft,
    OldCell,
    Step,
    Test,
    Unit,
    steps_in,
    tree,
    units_of,
)
from grader.interop.importing.steps import borrowed, is_assert, is_import
from grader.planning.dependencies import Dependencies
from grader.planning.effects import invocations
from grader.planning.statements import statements_of

# What these return may be the student's doing, though no name says so.
_OUTSIDE_STATE = re.compile(r"open|read.*|load.*|gc[af]|get_fig.*|globals|vars|eval|listdir")
_BY_NAME = {"globals", "locals", "vars", "dir", "eval", "exec", "get_ipython"}
_MODULES = {"np", "numpy", "pd", "math", "random"}  # calling into these does not change them
_DEFINITIONS = ast.FunctionDef | ast.ClassDef


def propose(draft: Draft, drawing: Collection[Unit]) -> None:
    """Marks the comparisons that a value check might replace. `drawing` use random numbers."""
    units = units_of(draft.items)
    flow = _Flow(draft)
    for unit in units:
        if isinstance(unit, OldCell):
            for step in unit.steps:
                flow.follow(step, unit.is_answer or bool(code.reads(step.node) & flow.students))
        else:
            (flow.apart() if unit.private else flow).find_comparisons(unit, unit in drawing)
    for place, test in enumerate(units):
        if isinstance(test, Test):
            by_name = code.calls(tree(test.steps)) & _BY_NAME
            if test.gives_points or (by_name and test.private):
                keep_as_written(test.steps)
            if test in drawing:
                keep_as_written(_in_seeded_stream(test, units[:place], units[place + 1 :], drawing))
    students = flow.students | flow.answers
    # From the end, since a visible half must know whether its hidden half stays in place.
    for test in (test for test in reversed(draft.tests) if not test.private):
        is_watched = any(_inspected_afterwards(test, draft, students))
        test.in_place = is_watched or _is_needed_in_place(test, units, flow.changes)
        if test.in_place:
            keep_as_written(_inspected_afterwards(test, draft, students))
            keep_as_written(step for step in test.steps if code.binds(step.node))


def keep_as_written(steps: Iterable[Step]) -> bool:
    """Says whether that changed anything. A step with nothing to compare with must be a check."""
    changed = [step for step in steps if step.comparison and not step.is_open]
    for step in changed:
        step.comparison = None
    return bool(changed)


class _Flow:
    """Follows the notebook from the top, to know which names depend on an answer."""

    def __init__(self, draft: Draft) -> None:
        steps = steps_in(units_of(draft.items))
        self.students: set[str] = set()
        self.answers = code.binds(tree(steps_in(c for c in draft.cells if c.is_answer)))
        self.answers -= code.imported_names(tree(steps))
        self._modules = draft.modules
        self.answers |= imported_answers(self._modules, tree(steps))
        self._constants: dict[str, Any] = {}
        self._aliases = aliases_in(tree(steps))
        statements = {step: copy(statements_of(step.text)[0]) for step in steps}
        through_calls = Dependencies(list(statements.values())).changes
        self.changes = {
            step: code.changes(step.node) | through_calls[statement]
            for step, statement in statements.items()
            if not is_assert(step.node) and not step.is_open
        }

    def apart(self) -> "_Flow":
        own = copy(self)
        own.students, own._constants = set(self.students), dict(self._constants)
        return own

    def find_comparisons(self, test: Test, draws: bool) -> None:
        shifted = False  # the student's code has run, and may have drawn random numbers

        def depends(node: ast.AST) -> bool:
            called = code.calls(node)
            outside = any(map(_OUTSIDE_STATE.fullmatch, called))
            drawn = shifted and called and not is_literal(node)
            return bool(code.reads(node) & self.students or outside or drawn)

        recogniser = Recogniser(self._aliases, self._constants, depends)
        for step in test.steps:
            if isinstance(step.node, ast.For) and not depends(step.node.iter):
                self.students -= code.binds(step.node.target)
            step.comparison = step.to_reference() or recogniser.comparison(step.node)
            if not step.comparison:
                self.follow(step, depends(step.node))
            if draws and code.reads(step.node) & self.students and code.calls(step.node):
                shifted = True

    def follow(self, step: Step, depends: bool) -> None:
        node, bound = step.node, code.binds(step.node)
        for name in bound:
            self._constants.pop(name, None)
        # A function may call an answer that is only defined further down.
        depends |= isinstance(node, _DEFINITIONS) and bool(code.reads(node) & self.answers)
        if depends and step in self.changes and not is_import(node):
            for_effect = isinstance(node, ast.Expr) and not code.calls(node) & {"print", "plot"}
            touched = self.changes[step] | (_handed_over(node) if for_effect else set())
            self.students |= bound | (touched - _MODULES)
        elif isinstance(node, ast.Assign | ast.FunctionDef | ast.Import | ast.ImportFrom):
            self.students -= bound
            self.students |= imported_answers(self._modules, node)
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                with suppress(GraderError):
                    self._constants |= dict.fromkeys(bound, constant(node.value, self._constants))


def _handed_over(node: ast.AST, to: set[str] | None = None) -> set[str]:
    """The names that are passed to a call, or to one of these functions, which may change them."""
    calls = (call for call in invocations(node) if to is None or to & {call.name, call.receiver})
    return {name for call in calls for name in call.arguments}


def _inspected_afterwards(test: Test, draft: Draft, students: set[str]) -> Iterator[Step]:
    """A check works on copies, which hides from the rest of its cell that an argument changed."""
    inspected: set[str] = set()
    for step in reversed(steps_in(each for each in draft.tests if each.cell == test.cell)):
        handed, is_own = _handed_over(step.node, students), step in test.steps
        if is_own and step.comparison and handed & inspected:
            yield step
        if is_assert(step.node) and (not is_own or (test.in_place and not step.comparison)):
            inspected |= code.reads(step.node) - handed - _MODULES


def _is_needed_in_place(test: Test, units: list[Unit], changes: Mapping[Step, set[str]]) -> bool:
    own, cells = tree(test.steps), steps_in(unit for unit in units if isinstance(unit, OldCell))
    if code.calls(own) & _BY_NAME or {ast.Global, ast.Delete} & set(map(type, ast.walk(own))):
        return True
    imported = code.binds(tree(step for step in test.steps if is_import(step.node)))
    bound = code.binds(own) - imported
    changed = {name for step in test.steps for name in changes.get(step, ())}
    changed -= bound | code.imported_names(tree(steps_in(units)))
    functions = tree(step for step in cells if isinstance(step.node, _DEFINITIONS))
    used = code.binds(functions) | code.reads(functions) | {"input", "open", "print"}
    if (bound | changed) & used or bound & borrowed(test.steps):
        return True  # it stands something in for what the student's code uses
    if (imported - code.binds(tree(cells))) & code.reads(tree(cells)):
        return True
    later = units[units.index(test) + 1 :]
    match later:
        case [Test(in_place=False) as half, *rest] if half.cell == test.cell and half.compared:
            if not changed:  # the hidden half can set up its own copy
                bound, later = bound - code.binds(tree(half.steps)), rest
    return bool((bound | changed) & borrowed(steps_in(later)))


def _in_seeded_stream(
    test: Test, before: list[Unit], after: list[Unit], drawing: Collection[Unit]
) -> list[Step]:
    """The steps that need the numbers of a seeded stream, or leave it as a later cell needs it."""

    def seeds(unit: Unit, calls: set[str] = code.SEEDING_CALLS) -> bool:
        return bool(code.calls(tree(unit.steps)) & calls)

    starting = code.SEEDING_CALLS | code.GENERATOR_CALLS
    if not any(seeds(unit, starting) for unit in (*before, test)):
        return []
    following = next((unit for unit in after if seeds(unit) or unit in drawing), None)
    if following and not seeds(following):
        return test.steps
    fixed = [step for step, c in test.compared.items() if is_literal(ast.parse(c.want or ""))]
    return fixed if any(seeds(unit, starting) for unit in before) and not seeds(test) else []
