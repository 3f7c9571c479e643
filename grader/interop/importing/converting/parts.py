"""Cuts each test into the parts that become the functions of its question cell."""

from dataclasses import replace
from itertools import groupby

from grader.assignment import code
from grader.interop.importing.model import Draft, Step, Test, steps_in, tree
from grader.interop.importing.steps import borrowed, can_fail, is_import, is_remark


def parts_of(draft: Draft) -> dict[Test, list[Test]]:
    """A part is a value check if it has comparisons, and otherwise an assertion."""
    notebook_names = code.binds(tree(steps_in(draft.cells)))
    imports: list[Step] = []  # of earlier tests: a check keeps its own, so later ones repeat them
    parts: dict[Test, list[Test]] = {}
    for test in draft.tests:
        steps = [step for step in test.steps if not is_remark(step)]
        runs = [list(run) for _, run in groupby(steps, lambda step: bool(step.comparison))]
        pieces = runs if test.compared and test.in_place else [steps]
        parts[test] = [_part(test, piece, imports) for piece in pieces]
        for step in () if test.private else steps:
            if is_import(step.node) and not code.binds(step.node) <= notebook_names:
                imports.append(step)
    return parts


def _part(test: Test, steps: list[Step], imports: list[Step]) -> Test:
    for step in reversed(imports):
        if code.binds(step.node) & borrowed(steps):
            steps = [step, *steps]
    part = replace(test, steps=steps)
    if test.compared and not part.compared and not any(map(can_fail, steps)):
        part.title = "Hidden set-up" if test.hidden else "Set-up"
    return part
