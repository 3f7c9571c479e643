"""Turns comparisons into value checks wherever a run of the reference shows that this is sound."""

import ast
from itertools import pairwise

from grader import values
from grader.assignment import code
from grader.interop.importing import autotest
from grader.interop.importing.flow import keep_as_written, propose
from grader.interop.importing.matching import match
from grader.interop.importing.messages import withhold_secrets
from grader.interop.importing.model import (
    Draft,
    OldCell,
    OldQuestion,
    Step,
    Test,
    Unit,
    steps_in,
    tree,
    units_of,
)
from grader.interop.importing.steps import borrowed, is_import
from grader.interop.importing.trials import Trial, Trials
from grader.results.key import Expected


def convert(draft: Draft, trials: Trials) -> None:
    """A test that the reference fails stays as it was written, for verification to report."""
    [first] = trials.run(draft)
    if first.failed:  # perhaps for want of a download
        trials.fetch(draft)
        [first] = trials.run(draft)
    _note_hidden_needs(draft, first, trials)
    withhold_secrets(draft)
    drawing = {unit for unit, seen in first.seen.items() if seen.states}
    for question in draft.questions:
        _find_partial_credit(question, first)
    _drop_unused_seeds(draft, drawing)
    propose(draft, drawing)
    keep_as_written(steps_in(first.failed))
    changed = True
    while changed and any(test.compared for test in draft.tests):
        trial, again = trials.run(draft, times=2)
        changed = False
        for test in draft.tests:
            changed |= _settle(draft, test, trial, again, test in drawing)
        for unit in trial.failed:
            changed |= trial.error(unit) != first.error(unit) and _undo_harm(draft, unit)


def _note_hidden_needs(draft: Draft, first: Trial, trials: Trials) -> None:
    """Reading a hidden test's name is the cause only if the test passes in its old order."""
    hidden = [test for test in draft.tests if test.hidden and not test.private]
    if not hidden or not any(test in first.failed for test in draft.tests):
        return
    for test in hidden:
        test.hidden = False
    [in_order] = trials.run(draft)
    names: set[str] = set()
    for test in draft.tests:
        if test in hidden:
            test.hidden = True
            names |= code.binds(tree(step for step in test.steps if not is_import(step.node)))
        elif test in first.failed and test not in in_order.failed:
            raised = first.seen[test].outcome.raised
            is_steady = not code.reads_clock(tree(test.steps))
            needs = borrowed(test.steps) if is_steady else {raised.missing if raised else ""}
            if needs & names:
                draft.note(
                    test.cell,
                    f"this test reads `{min(needs & names)}`, which a hidden test above it sets, "
                    "but hidden tests now run last.",
                )


def _find_partial_credit(question: OldQuestion, first: Trial) -> None:
    for test in (test for test in question.tests if test.gives_points):
        found = map(values.to_python, Expected(first.seen[test].outcome.values).values)
        test.gives_points = any(isinstance(n, float) and n <= question.points for n in found)
        question.all_or_nothing = not test.gives_points
        for visible in question.tests[:-1]:
            visible.required = test.gives_points


def _drop_unused_seeds(draft: Draft, drawing: set[Unit]) -> None:
    for seed, below in pairwise([*draft.items]):
        if isinstance(seed, OldCell) and seed.is_seed:
            units = units_of([below])
            variables = code.binds(tree(s for s in seed.steps if isinstance(s.node, ast.Assign)))
            read = code.reads(tree(steps_in(units)))
            if not (variables & read if variables else drawing & {*units}):
                draft.items.remove(seed)


def _settle(draft: Draft, test: Test, trial: Trial, again: Trial, draws: bool) -> bool:
    """Takes back the conversions that did not work. Says whether that changed the notebook."""
    if failed := [s for s in test.compared if s not in trial.sides or s not in again.sides]:
        for step in () if keep_as_written(failed) else failed:
            _give_up(draft, test, step)
        return True
    changed = False
    for step, comparison in test.compared.items():
        got, want = trial.sides[step]
        matches = match(comparison, got, want, draws)
        if step.templates:
            place = test.steps.index(step)
            test.steps[place : place + 1] = autotest.expand(step, str(values.to_python(got)))
        elif matches and not values.compare(again.sides[step][0], got, values.Rule(rtol=0)):
            continue
        elif not step.is_open:
            step.comparison = None
        elif matches or comparison.got.startswith("str("):
            _give_up(draft, test, step)
        else:
            comparison.got = f"str({comparison.got})"
        changed = True
    return changed


def _undo_harm(draft: Draft, unit: Unit) -> bool:
    """For code that ran until a comparison was lifted out. The likeliest ones go back first."""
    units = units_of(draft.items)
    earlier, read = units[: units.index(unit)], code.reads(tree(unit.steps))
    related = [each for each in earlier if code.reads(tree(each.steps)) & read]
    return any(keep_as_written(steps_in(group)) for group in ([unit], related, earlier))


def _give_up(draft: Draft, test: Test, step: Step) -> None:
    step.comparison = None
    note = f"`{step.text}` has no steady value in the reference, so it now only has to run."
    draft.note(test.cell, note)
