"""Picks, from the notebook's text, the comparisons that a value check could make.

A check differs from an old test in three ways, and each gives a rule:

- It is compared with the reference's result. So just one side may depend on the student.
- It works on copies, and its variables are its own. So what other code reads must run in place.
- It gets fresh random numbers. So it must not be part of a seeded sequence.
"""

import ast
import builtins
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from copy import copy
from typing import Any

from grader.assignment import code
from grader.assignment.named import imported_answers
from grader.assignment.options import constant
from grader.errors import GraderError
from grader.interop.importing.converting.comparisons import Recogniser, aliases_in, is_literal
from grader.interop.importing.model import Draft, OldCell, Step, Test, Unit, steps_in, tree
from grader.interop.importing.steps import borrowed, can_fail, is_assert, is_import
from grader.planning.dependencies import Dependencies
from grader.planning.effects import invocations
from grader.planning.statements import statements_of

# These reach the notebook's variables without naming them.
_BY_NAME = {"globals", "locals", "vars", "dir", "eval", "exec", "get_ipython"}
_FIGURE_CALLS = re.compile(r"gc[af]|get_fig.*")
_LIBRARIES = {"np", "numpy", "pd", "math", "random"}  # calling into these does not change them


def propose(draft: Draft, drawing: Collection[Unit]) -> None:
    """Gives those steps a `comparison`. The units in `drawing` use random numbers."""
    units, changes = draft.units, _changes(draft)
    names = _StudentsNames(draft, changes)
    for unit in units:
        if isinstance(unit, OldCell):
            for step in unit.steps:
                names.follow(step, unit.is_answer or bool(code.reads(step.node) & names.now))
        else:
            (names.copy() if unit.private else names).find_comparisons(unit, unit in drawing)
    for place, test in enumerate(units):
        if not isinstance(test, Test):
            continue
        before, after = units[:place], units[place + 1 :]
        if test.gives_points or (test.private and code.calls(tree(test.steps)) & _BY_NAME):
            keep_as_written(test.steps)
        if test in drawing:
            keep_as_written(_in_seeded_sequence(test, before, after, drawing))
        watched = _watched_calls(test, after, names.ever)
        if test.private:
            keep_as_written(test.steps if watched else ())
        elif watched or _is_used_outside(test, units, changes):
            # Each comparison then becomes a check of its own, between the other steps.
            test.in_place = True
            keep_as_written(_watched_calls(test, after, names.ever, within=True))
            keep_as_written(step for step in test.steps if code.binds(step.node))


def keep_as_written(steps: Iterable[Step]) -> bool:
    """Takes back their comparisons, and says whether there were any."""
    changed = [step for step in steps if step.comparison and not step.is_bare]
    for step in changed:
        step.comparison = None
    return bool(changed)


def _changes(draft: Draft) -> dict[Step, set[str]]:
    """What each step, other than an assertion, changes in place, even through a call."""
    statements = {step: copy(statements_of(step.text)[0]) for step in steps_in(draft.units)}
    through_calls = Dependencies(list(statements.values())).changes
    return {
        step: code.changes(step.node) | through_calls[statement]
        for step, statement in statements.items()
        if not is_assert(step.node) and not step.is_bare
    }


class _StudentsNames:
    """Follows the notebook from the top, to know which names depend on an answer."""

    def __init__(self, draft: Draft, changes: dict[Step, set[str]]) -> None:
        everything = tree(steps_in(draft.units))
        self._changes, self._modules = changes, draft.modules
        self._answers = code.binds(tree(steps_in(c for c in draft.cells if c.is_answer)))
        self._answers -= code.imported_names(everything)
        self._answers |= imported_answers(self._modules, everything)
        self._aliases = aliases_in(everything)
        self._constants: dict[str, Any] = {}
        self.now: set[str] = set()
        self.ever = set(self._answers)

    def copy(self) -> "_StudentsNames":
        own = copy(self)
        own.now, own._constants = set(self.now), dict(self._constants)
        return own

    def find_comparisons(self, test: Test, draws: bool) -> None:
        student_drew = False  # if so, the test's next random numbers depend on the student

        def depends(node: ast.AST) -> bool:
            called = code.calls(node)
            drawn = student_drew and called and not is_literal(node)
            return bool(code.reads(node) & self.now or any(map(_reads_unnamed, called)) or drawn)

        recogniser = Recogniser(self._aliases, self._constants, depends)
        for step in test.steps:
            if isinstance(step.node, ast.For) and not depends(step.node.iter):
                self.now -= code.binds(step.node.target)
            step.comparison = step.with_reference() or recogniser.comparison(step.node)
            if not step.comparison:
                self.follow(step, depends(step.node))
            if draws and code.reads(step.node) & self.now and code.calls(step.node):
                student_drew = True

    def follow(self, step: Step, depends: bool) -> None:
        node, bound = step.node, code.binds(step.node)
        for name in bound:
            self._constants.pop(name, None)
        # A function may call an answer that is only defined further down.
        depends |= isinstance(node, code.DEFINITIONS) and bool(code.reads(node) & self._answers)
        if depends and step in self._changes and not is_import(node):
            for_effect = isinstance(node, ast.Expr) and not code.calls(node) & {"print", "plot"}
            touched = self._changes[step] | (_arguments(node) if for_effect else set())
            self.now |= bound | (touched - _LIBRARIES)
        elif isinstance(node, ast.Assign | ast.FunctionDef | ast.Import | ast.ImportFrom):
            self.now -= bound
            self.now |= imported_answers(self._modules, node)
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                with suppress(GraderError):
                    self._constants |= dict.fromkeys(bound, constant(node.value, self._constants))
        self.ever |= self.now


def _reads_unnamed(call: str) -> bool:
    """Whether it gives what the student's code may have made: a file, a figure, any variable."""
    return bool(
        code.READING_CALLS.fullmatch(call) or _FIGURE_CALLS.fullmatch(call) or call in _BY_NAME
    )


def _arguments(node: ast.AST, of: set[str] | None = None) -> set[str]:
    """The names that are passed to any call, or to one of these functions or objects."""
    calls = (call for call in invocations(node) if of is None or of & {call.name, call.receiver})
    return {name for call in calls for name in call.arguments}


def _watched_calls(
    test: Test, after: list[Unit], students: set[str], within: bool = False
) -> list[Step]:
    """The steps that pass the student's code an argument which a later test looks at.

    After `least(xs)`, `assert xs == [3, 1]` is there to catch a change, which a copy would hide.
    `within` counts the test's own later steps too.
    """
    found, watched = list[Step](), set[str]()
    for unit in reversed([test, *after]):
        for step in reversed(unit.steps):
            passed, read = _arguments(step.node, students), code.reads(step.node) - _LIBRARIES
            watched -= code.binds(step.node)
            if unit is test and passed & watched:
                found.append(step)
            is_test = isinstance(unit, Test) and (can_fail(step) or step.is_bare)
            if is_test and (within or unit is not test):
                # One that reads another name of the student's is a test of that one.
                watched |= {name for name in read - passed if read & students <= {name}}
    return found


def _is_used_outside(test: Test, units: list[Unit], changes: dict[Step, set[str]]) -> bool:
    """Whether any other code could notice what this test defines or changes."""
    own, cells = tree(test.steps), steps_in(unit for unit in units if isinstance(unit, OldCell))
    if code.calls(own) & _BY_NAME or {ast.Global, ast.Delete} & set(map(type, ast.walk(own))):
        return True
    imported = code.binds(tree(step for step in test.steps if is_import(step.node)))
    if (imported - code.binds(tree(cells))) & code.reads(tree(cells)):
        return True
    bound = code.binds(own) - imported
    changed = {name for step in test.steps for name in changes.get(step, ())}
    touched = bound | (changed - code.imported_names(tree(steps_in(units))))
    # As in `sorted = None`, a test may replace something that the student's functions use.
    place = units.index(test)
    above = tree(steps_in(unit for unit in units[:place] if isinstance(unit, OldCell)))
    functions = tree(step for step in cells if isinstance(step.node, code.DEFINITIONS))
    replaced = bound & (code.binds(above) | vars(builtins).keys() | borrowed(test.steps)) - {"_"}
    read = code.reads(functions) | borrowed(steps_in(units[place + 1 :]))
    return bool(replaced or touched & read)


def _in_seeded_sequence(
    test: Test, before: list[Unit], after: list[Unit], drawing: Collection[Unit]
) -> list[Step]:
    """The steps that need the next numbers after a seed, or whose draws a later cell counts on."""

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
