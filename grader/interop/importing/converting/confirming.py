"""Converts a draft's tests, keeping only what works when the reference is run."""

import ast
from itertools import pairwise

from grader import values
from grader.assignment import code
from grader.interop.importing.converting.candidates import keep_as_written, propose
from grader.interop.importing.converting.hints import withhold_secrets
from grader.interop.importing.converting.judges import fitted
from grader.interop.importing.converting.trials import Trial, Trials
from grader.interop.importing.model import (
    Draft,
    OldCell,
    OldQuestion,
    Step,
    Test,
    Unit,
    steps_in,
    tree,
)
from grader.interop.importing.reading import autotest
from grader.interop.importing.steps import borrowed, is_import
from grader.results.key import Expected


def convert(draft: Draft, trials: Trials) -> None:
    """A test that the reference fails stays as it was written, for verification to report."""
    [original] = trials.run(draft)  # every test is still an assertion
    if original.failed:  # perhaps for want of a download
        trials.fetch(draft)
        [original] = trials.run(draft)
    _note_hidden_needs(draft, original, trials)
    withhold_secrets(draft)
    drawing = {unit for unit, seen in original.seen.items() if seen.states}
    for question in draft.questions:
        _find_partial_credit(question, original)
    _drop_unused_seeds(draft, drawing)
    propose(draft, drawing)
    keep_as_written(steps_in(original.failed))
    changed = True
    while changed and any(test.compared for test in draft.tests):
        # Twice, to find the values that differ from run to run.
        trial, again = trials.run(draft, times=2)
        changed = False
        for test in draft.tests:
            changed |= _confirm(draft, test, trial, again, test in drawing)
        for unit in trial.failed:
            changed |= trial.error(unit) != original.error(unit) and _undo_harm(draft, unit)


def _note_hidden_needs(draft: Draft, original: Trial, trials: Trials) -> None:
    """Names the tests that pass only if a hidden test above them has run first."""
    hidden = [test for test in draft.tests if test.hidden and not test.private]
    if not hidden or not any(test in original.failed for test in draft.tests):
        return
    for test in hidden:
        test.hidden = False
    [in_old_order] = trials.run(draft)
    names: set[str] = set()
    for test in draft.tests:
        if test in hidden:
            test.hidden = True
            names |= code.binds(tree(step for step in test.steps if not is_import(step.node)))
        elif test in original.failed and test not in in_old_order.failed:
            raised, needs = original.seen[test].outcome.raised, borrowed(test.steps)
            if code.reads_clock(tree(test.steps)):  # it may have passed by chance
                needs = {raised.missing if raised else ""}
            if needs & names:
                draft.note(
                    test.cell,
                    f"this test reads `{min(needs & names)}`, which a hidden test above it sets, "
                    "but hidden tests now run last.",
                )


def _find_partial_credit(question: OldQuestion, original: Trial) -> None:
    """To nbgrader, a number on a test's last line is the points earned."""
    for test in (test for test in question.tests if test.gives_points):
        found = map(values.to_python, Expected(original.seen[test].outcome.values).values)
        test.gives_points = any(isinstance(n, float) and n <= question.points for n in found)
        question.all_or_nothing = not test.gives_points
        for visible in question.tests[:-1]:
            visible.required = test.gives_points


def _drop_unused_seeds(draft: Draft, drawing: set[Unit]) -> None:
    """Otter seeds every cell, but few of them draw or read the seed's variable."""
    for seed, below in pairwise([*draft.items]):
        if isinstance(seed, OldCell) and seed.is_seed:
            units: list[Unit] = [below] if isinstance(below, OldCell) else [*below.tests]
            variables = code.binds(tree(s for s in seed.steps if isinstance(s.node, ast.Assign)))
            read = code.reads(tree(steps_in(units)))
            if not (variables & read if variables else drawing & {*units}):
                draft.items.remove(seed)


def _confirm(draft: Draft, test: Test, trial: Trial, again: Trial, draws: bool) -> bool:
    """Fits each comparison to the reference's values. Says whether another trial is needed."""
    if failed := [s for s in test.compared if s not in trial.sides or s not in again.sides]:
        if not keep_as_written(failed):
            for step in failed:
                _give_up(draft, test, step)
        return True
    changed = False
    for step, comparison in test.compared.items():
        got, want = trial.sides[step]
        is_steady = not values.compare(again.sides[step][0], got, values.Rule(rtol=0))
        fit = fitted(comparison, got, want, draws)
        if step.templates:
            place = test.steps.index(step)
            test.steps[place : place + 1] = autotest.expand(step, str(values.to_python(got)))
        elif fit and is_steady:
            step.fit = fit
            continue
        elif not step.is_bare:
            step.comparison = None
        elif fit or comparison.got.startswith("str("):
            _give_up(draft, test, step)
        else:  # an object that cannot be compared, but whose text can
            comparison.got = f"str({comparison.got})"
        changed = True
    return changed


def _undo_harm(draft: Draft, unit: Unit) -> bool:
    """For code that ran until comparisons became checks. The likeliest causes go back first."""
    earlier, read = draft.units[: draft.units.index(unit)], code.reads(tree(unit.steps))
    related = [each for each in earlier if code.reads(tree(each.steps)) & read]
    return any(keep_as_written(steps_in(group)) for group in ([unit], related, earlier))


def _give_up(draft: Draft, test: Test, step: Step) -> None:
    step.comparison = None
    note = f"`{step.text}` has no steady value in the reference, so it now only has to run."
    draft.note(test.cell, note)
