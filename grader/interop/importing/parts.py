"""Shares out each test among the functions of its question cell."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from grader.assignment import code
from grader.interop.importing.model import Draft, Step, Test, steps_in, tree
from grader.interop.importing.steps import borrowed, can_fail, is_import, is_remark


def parts_of(draft: Draft) -> dict[Test, list[Test]]:
    """A part is a value check if it has comparisons, and otherwise an assertion."""
    notebook_names = code.binds(tree(steps_in(draft.cells)))
    imports: list[Step] = []
    parts: dict[Test, list[Test]] = {}
    for question in draft.questions:
        lent: list[Step] = []  # by a visible half, which as a check leaves nothing behind
        for test in question.tests:
            parts[test] = list(_parts(test, imports + lent))
            for step in () if test.private else test.steps:
                if is_import(step.node) and not code.binds(step.node) <= notebook_names:
                    imports.append(step)
                elif test.compared and not test.in_place and not step.comparison:
                    lent.append(step)
    return parts


def _parts(test: Test, earlier: list[Step]) -> Iterator[Test]:
    steps = [step for step in test.steps if not is_remark(step)]
    runs = [list(run) for _, run in groupby(steps, lambda step: bool(step.comparison))]
    for run in runs if test.compared and test.in_place else [steps]:
        part = replace(test, steps=[*_needed(earlier, run), *run])
        if test.compared and not part.compared and not any(map(can_fail, run)):
            part.title = "Hidden set-up" if test.hidden else "Set-up"
        yield part


def _needed(earlier: list[Step], steps: list[Step]) -> list[Step]:
    wanted, needed = borrowed(steps), list[Step]()
    for step in reversed(earlier):
        if (code.binds(step.node) | code.changes(step.node)) & wanted:
            needed.insert(0, step)
            wanted = borrowed([*needed, *steps])
    return needed
