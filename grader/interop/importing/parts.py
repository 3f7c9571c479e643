"""Shares out a question's tests among the functions of its question cell."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from grader.assignment import code
from grader.interop.importing.comparisons import is_literal
from grader.interop.importing.flow import borrowed, nodes_of
from grader.interop.importing.model import Cell, Draft, Question, Step, Test
from grader.interop.importing.steps import is_assert, is_import, is_remark


@dataclass(frozen=True, eq=False)
class Part:
    """A value check if it has comparisons, and otherwise an assertion."""

    test: Test
    steps: list[Step]
    setup: list[Step]  # from earlier tests, which no longer leave it behind

    @property
    def compared(self) -> list[Step]:
        return [step for step in self.steps if step.comparison]

    @property
    def asserts(self) -> bool:
        nodes = (node for step in self.steps for node in code.same_scope(step.node))
        return any(is_assert(node) or isinstance(node, ast.Raise) for node in nodes)


def parts_of(draft: Draft) -> dict[Question, list[Part]]:
    cells = (unit for unit in draft.code() if isinstance(unit, Cell))
    notebook_names = {name for cell in cells for n in nodes_of(cell) for name in code.binds(n)}
    imports: dict[str, Step] = {}
    parts: dict[Question, list[Part]] = {}
    for question in draft.questions:
        parts[question] = []
        lent: list[Step] = []
        for test in question.tests:
            own = [step for step in test.steps if is_import(step.node) and not test.private]
            for run in _runs(test):
                setup = _needed(lent, run)
                known = imports | {name: step for step in own for name in step.binds}
                missing = sorted((borrowed([*setup, *run]) & known.keys()) - notebook_names)
                setup = [*dict.fromkeys(known[name] for name in missing), *setup]
                parts[question].append(Part(test, run, setup))
            imports |= {name: step for step in own for name in step.binds}
            if test.compared and not test.in_place and not test.private:
                lent += [step for step in test.steps if not step.comparison]
    return parts


def _runs(test: Test) -> Iterator[list[Step]]:
    steps = [step for step in test.steps if not is_remark(step)]
    if not test.compared or not test.in_place:
        yield steps
        return
    for _, run in groupby(steps, lambda step: bool(step.comparison)):
        yield list(run)


def _needed(earlier: list[Step], steps: list[Step]) -> list[Step]:
    wanted, needed = borrowed(steps), list[Step]()
    for step in reversed(earlier):
        if (step.binds | step.changes) & wanted:
            needed.insert(0, step)
            wanted = (wanted - step.binds) | step.needs
    return needed


def without_unused(steps: list[Step]) -> list[Step]:
    """Leaves out the imports and literals that only the old comparisons read."""
    kept: list[Step] = []
    read: set[str] = set()
    for step in reversed(steps):
        is_data = isinstance(step.node, ast.Assign) and is_literal(step.node.value)
        if step.comparison:
            read |= code.reads(ast.parse(step.comparison.got))
        elif (is_data or is_import(step.node)) and not step.changes and not step.binds & read:
            continue
        else:
            read |= code.reads(step.node)
        kept.insert(0, step)
    return kept
