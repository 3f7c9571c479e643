"""Reads, from the order of the notebook, which comparisons can be lifted out of their tests."""

import ast
import builtins
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from grader.assignment import code
from grader.assignment.options import constant
from grader.errors import GraderError
from grader.interop.importing.comparisons import Recogniser, aliases_in, is_literal
from grader.interop.importing.model import Cell, Draft, Step, Test
from grader.interop.importing.steps import is_assert, is_import, needs

# What these return may be the student's doing, though no name says so.
_OUTSIDE_STATE = re.compile(r"open|read.*|load.*|gc[af]|get_fig.*|globals|vars|eval|listdir")
_BY_NAME = {"globals", "locals", "vars", "dir", "eval", "exec", "get_ipython"}
_MODULES = {"np", "numpy", "pd", "math", "random"}  # calling into these does not change them

Unit = Cell | Test


def nodes_of(unit: Unit) -> list[ast.stmt]:
    if isinstance(unit, Test):
        return [step.node for step in unit.steps]
    return code.body(unit.content.source)


def propose(draft: Draft, passing: Sequence[Test]) -> None:
    """Marks the comparisons in these tests that a value check might replace."""
    units = list(draft.code())
    aliases = aliases_in(node for unit in units for node in nodes_of(unit))
    students: set[str] = set()  # the names whose values depend on an answer
    constants: dict[str, Any] = {}
    for number, unit in enumerate(units):
        if isinstance(unit, Cell):
            _follow_cell(unit, students, constants)
            continue
        own = (set(students), dict(constants)) if unit.private else (students, constants)
        before = units[:number]
        _follow_test(unit, *own, Recogniser(aliases, own[1]))
        if unit not in passing or unit.gives_points or _passes_stream_on(unit, units):
            keep_as_written(unit.steps)
        elif unit.draws and _is_seeded(before) and not _called([unit]) & code.SEEDING_CALLS:
            keep_as_written(s for s in unit.compared if _wants_literal(s))
        if _called([unit]) & _BY_NAME and unit.private:
            keep_as_written(unit.steps)
    for test in draft.tests:
        test.in_place = not test.private and _is_needed_in_place(test, units)
        if test.in_place:
            keep_as_written(_inspected_afterwards(test))
            keep_as_written(step for step in test.steps if step.binds)


def keep_as_written(steps: Iterable[Step]) -> bool:
    """Says whether that changed anything. A step with nothing to compare with must be a check."""
    changed = [step for step in steps if step.comparison and step.comparison.want is not None]
    for step in changed:
        step.comparison = step.match = None
    return bool(changed)


def borrowed(steps: Sequence[Step]) -> set[str]:
    """The names that these steps read before they bind them."""
    return _read_first([step.node for step in steps])


def _read_first(nodes: Iterable[ast.stmt]) -> set[str]:
    read: set[str] = set()
    bound: set[str] = set()
    for node in nodes:
        read |= needs(node) - bound
        bound |= code.binds(node)
    return read


def _follow_cell(cell: Cell, students: set[str], constants: dict[str, Any]) -> None:
    changes = code.changes(code.parse(cell.content.source))
    for node in nodes_of(cell):
        depends = cell.is_answer or bool(code.reads(node) & students)
        _follow(node, changes & code.reads(node), depends, students, constants)


def _follow_test(
    test: Test, students: set[str], constants: dict[str, Any], recogniser: Recogniser
) -> None:
    has_called = False  # the student's code, which may have drawn random numbers
    for step in test.steps:
        depends = partial(_depends, students=students, shifted=test.draws and has_called)
        if isinstance(step.node, ast.For) and not depends(step.node.iter):
            students -= code.binds(step.node.target)
        step.comparison = step.comparison or recogniser.comparison(step.node, depends)
        if not step.comparison and not is_assert(step.node):
            _follow(step.node, step.changes, depends(step.node), students, constants)
        has_called |= bool(code.reads(step.node) & students and code.calls(step.node))


def _depends(node: ast.AST, students: set[str], shifted: bool) -> bool:
    called = code.calls(node)
    outside = any(map(_OUTSIDE_STATE.fullmatch, called))
    return bool(
        code.reads(node) & students or outside or (shifted and not is_literal(node) and called)
    )


def _follow(
    node: ast.stmt,
    changes: Iterable[str],
    depends: bool,
    students: set[str],
    constants: dict[str, Any],
) -> None:
    bound = code.binds(node)
    for name in bound:
        constants.pop(name, None)
    if depends and not is_import(node):
        calls_for_effect = isinstance(node, ast.Expr) and not code.calls(node) & {"print", "plot"}
        touched = {*changes, *(_handed_over(node) if calls_for_effect else ())}
        students |= bound | (touched - _MODULES)
    elif isinstance(node, ast.Assign | ast.FunctionDef | ast.Import | ast.ImportFrom):
        students -= bound
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            with suppress(GraderError):
                constants |= dict.fromkeys(bound, constant(node.value, constants))


def _handed_over(node: ast.AST) -> set[str]:
    """The names that are passed to a call, which may change them."""
    calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
    arguments = (a for call in calls for a in (*call.args, *(k.value for k in call.keywords)))
    return {argument.id for argument in arguments if isinstance(argument, ast.Name)}


def _inspected(steps: Iterable[Step]) -> set[str]:
    """What the assertions that stay read, other than to pass it on."""
    kept = (step.node for step in steps if is_assert(step.node) and not step.comparison)
    return {name for node in kept if not is_literal(node) for name in code.reads(node)}


def _inspected_afterwards(test: Test) -> list[Step]:
    """A check works on copies, which would hide that an answer changed its argument."""
    return [
        step
        for number, step in enumerate(test.steps)
        if step.comparison
        and _handed_over(ast.parse(step.comparison.got)) & _inspected(test.steps[number + 1 :])
    ]


def _is_needed_in_place(test: Test, units: list[Unit]) -> bool:
    cells = [node for unit in units if isinstance(unit, Cell) for node in nodes_of(unit)]
    nodes = nodes_of(test)
    if _called([test]) & _BY_NAME or any(
        isinstance(part, ast.Global | ast.Delete) for node in nodes for part in ast.walk(node)
    ):
        return True
    imported = {name for step in test.steps if is_import(step.node) for name in step.binds}
    bound = {name for step in test.steps for name in step.binds} - imported
    notebook_names = set[str]().union(*map(code.binds, cells))
    defined = {n.name for n in cells if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    read_by_functions = set[str]().union(
        *(code.reads(node) for node in cells if isinstance(node, ast.FunctionDef | ast.ClassDef))
    )
    read_by_cells = set[str]().union(*map(code.reads, cells))
    if bound & (defined | read_by_functions | {"input", "open", "print"}):
        return True  # it stands something in for what the student's code uses
    if (imported - notebook_names - set(dir(builtins))) & read_by_cells:
        return True
    modules = set[str]().union(*(code.imported_names(n) for u in units for n in nodes_of(u)))
    changed = {name for step in test.steps for name in step.changes} - modules - bound
    later = units[units.index(test) + 1 :]
    if later and isinstance(half := later[0], Test) and half.cell == test.cell and not changed:
        left = bound - set[str]().union(*(step.binds for step in half.steps))
        rest = _read_first(node for unit in later[1:] for node in nodes_of(unit))
        if half.compared and not _is_needed_in_place(half, units):
            return bool(left & rest)  # the hidden half can set up its own copy
    return bool((bound | changed) & _read_first(n for unit in later for n in nodes_of(unit)))


def _passes_stream_on(test: Test, units: list[Unit]) -> bool:
    """Whether a later cell's seeded numbers depend on the draws that this test makes."""
    place = units.index(test) + 1
    if not test.draws or not _is_seeded(units[:place]):
        return False
    for unit in units[place:]:
        if _called([unit]) & code.SEEDING_CALLS:
            return False
        if unit.draws:
            return True
    return False


def _is_seeded(units: Iterable[Unit]) -> bool:
    return bool(_called(units) & (code.SEEDING_CALLS | code.GENERATOR_CALLS))


def _called(units: Iterable[Unit]) -> set[str]:
    return set[str]().union(*(code.calls(node) for unit in units for node in nodes_of(unit)))


def _wants_literal(step: Step) -> bool:
    return bool(step.comparison and is_literal(ast.parse(step.comparison.want or "")))
