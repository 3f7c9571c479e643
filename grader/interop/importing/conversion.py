"""Turns comparisons into value checks wherever a run of the reference shows that this is sound."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from grader import values
from grader.assignment import code
from grader.interop.importing import autotest, flow
from grader.interop.importing.matching import match
from grader.interop.importing.model import Cell, Comparison, Draft, Question, Step, Test
from grader.interop.importing.parts import Part
from grader.interop.importing.trials import Trial, Trials
from grader.kernel.program import Observation
from grader.limits import Limits
from grader.results.observation import Outcome
from grader.values import Value, inert

_NETWORK_ERRORS = ("URL", "urlopen", "Connection", "Errno")


def convert(draft: Draft, trials: Trials) -> list[str]:
    """Returns what the reference fails at, even with its tests as they were written."""
    open_steps = {step: step.comparison for test in draft.tests for step in test.compared}
    for step in open_steps:
        step.comparison = None
    first = trials.run(draft)
    raised = " ".join(str(seen.outcome.raised) for seen in first.cells.values())
    if any(sign in raised for sign in _NETWORK_ERRORS) and trials.fetch(draft):
        first = trials.run(draft)
    failures = list(_failures(draft, first, trials))
    _learn(draft, first)
    for step, comparison in open_steps.items():
        step.comparison = comparison
    passing = [part.test for part, seen in first.parts.items() if not seen.outcome.failed]
    flow.propose(draft, passing)
    broken = {cell for cell, seen in first.cells.items() if seen.outcome.failed}
    while any(test.compared for test in draft.tests):
        if not _settle(draft, trials.run(draft, twice=True), passing, broken):
            break
    return failures


def _failures(draft: Draft, trial: Trial, trials: Trials) -> Iterator[str]:
    tests_fail = any(seen.outcome.failed for seen in trial.parts.values())
    for cell, seen in trial.cells.items():
        # A given cell may raise on purpose, so that counts only as a clue.
        if seen.outcome.failed and (cell.is_answer or tests_fail):
            yield f"{draft.at(cell.cell)}: the reference {_how(seen.outcome)}"
        for skipped in seen.skipped:
            if skipped.kind == "import" and "'google" not in skipped.reason:
                yield f"{draft.at(cell.cell)}: an import fails here. {skipped.reason}"
    failed = {part.test: seen for part, seen in trial.parts.items() if seen.outcome.failed}
    in_order = _passing_in_order(draft, trials) if failed else []
    for test, seen in failed.items():
        if test in in_order:
            yield (
                f"{draft.at(test.cell)}: this test needs a hidden test above it to have run, but "
                f"hidden tests now run last. It {_how(seen.outcome)}"
            )
        else:
            how = _how(seen.outcome)
            yield f"{draft.at(test.cell)}: the reference fails its own test. It {how}"
    for part, seen in trial.parts.items():
        earned, worth = _earned(seen), part.test.points or 0
        if part.test.gives_points and earned is not None and earned < worth:
            yield (
                f"{draft.at(part.test.cell)}: the reference fails its own test. "
                f"It earns {earned:g} of {worth:g} points."
            )


def _passing_in_order(draft: Draft, trials: Trials) -> list[Test]:
    """The tests that pass when the hidden ones run in their places."""
    if not (hidden := [test for test in draft.tests if test.hidden and not test.private]):
        return []
    for test in hidden:
        test.hidden = False
    trial = trials.run(draft)
    for test in hidden:
        test.hidden = True
    return [part.test for part, seen in trial.parts.items() if not seen.outcome.failed]


def _how(outcome: Outcome) -> str:
    if not outcome.raised:
        return f"was stopped. {outcome.over_limit}"
    return f"raised {' '.join(str(outcome.raised).split())[:300]}"


def _earned(seen: Observation) -> float | None:
    """The partial credit that an assertion gave, if any."""
    found = [values.to_python(values.decode(text, Limits())) for text in seen.outcome.values]
    return found[0] if found and isinstance(found[0], float) else None


def _learn(draft: Draft, first: Trial) -> None:
    """Notes what draws random numbers and what gives partial credit."""
    for cell, seen in first.cells.items():
        cell.draws = bool(seen.states)
    for part, seen in first.parts.items():
        test, earned = part.test, _earned(seen)
        test.draws = bool(seen.states)
        test.gives_points &= earned is not None and earned <= (test.points or 0)
    for question in draft.questions:
        if question.all_or_nothing and not any(test.gives_points for test in question.tests):
            for test in question.tests:
                test.points, test.required = None, False
    following = [*draft.items[1:], None]
    draft.items = [
        item
        for item, below in zip(draft.items, following, strict=True)
        if not (isinstance(item, Cell) and item.is_seed) or _uses_seed(below, item)
    ]


def _uses_seed(item: Cell | Question | None, seed: Cell) -> bool:
    units: list[flow.Unit] = [*item.tests] if isinstance(item, Question) else [item] if item else []
    variables = {
        n for node in flow.nodes_of(seed) if isinstance(node, ast.Assign) for n in code.binds(node)
    }
    if variables:
        return any(code.reads(node) & variables for unit in units for node in flow.nodes_of(unit))
    return any(unit.draws for unit in units)


def _settle(draft: Draft, trial: Trial, passing: list[Test], broken: set[Cell]) -> bool:
    """Takes back the conversions that did not work. Says whether that changed the notebook."""
    changed = False
    units = list(draft.code())
    harmed: list[flow.Unit] = [
        cell for cell, seen in trial.cells.items() if seen.outcome.failed and cell not in broken
    ]
    for part, seen in trial.parts.items():
        if part.compared:
            changed |= _settle_check(draft, part, seen.outcome, trial.again[part].outcome)
        elif seen.outcome.failed and part.test in passing:
            harmed.append(part.test)
    for unit in harmed:
        own = unit.steps if isinstance(unit, Test) else []
        earlier = [u for u in units[: units.index(unit)] if isinstance(u, Test)]
        read = set[str]().union(*map(code.reads, flow.nodes_of(unit)))
        related = [s for t in earlier if any(s.needs & read for s in t.steps) for s in t.steps]
        everything = [step for test in earlier for step in test.steps]
        changed |= any(map(flow.keep_as_written, (own, related, everything)))
    return changed


def _settle_check(draft: Draft, part: Part, outcome: Outcome, again: Outcome) -> bool:
    test = part.test
    if outcome.failed or again.failed:
        if not test.in_place and not test.private:
            test.in_place = True  # perhaps the student's code has to see its variables
        elif not flow.keep_as_written(part.steps):
            for step in part.compared:
                _give_up(draft, test, step)
        return True
    changed = False
    for step, (got, want), (second, _) in zip(
        part.compared, _sides(outcome), _sides(again), strict=True
    ):
        comparison = step.comparison or Comparison("")
        if comparison.templates:
            expanded = autotest.expand(comparison, str(values.to_python(want)))
            place = test.steps.index(step)
            test.steps[place : place + 1] = expanded
            changed = True
            continue
        step.match = match(comparison, got, (comparison.want and want) or None, test.draws)
        if step.match and not values.compare(second, got, values.Rule(rtol=0)):
            continue
        changed = True
        if flow.keep_as_written([step]):
            continue
        if step.match or comparison.got.startswith("str("):
            _give_up(draft, test, step)
        else:
            step.comparison = replace(comparison, got=f"str({comparison.got})")
    return changed


def _sides(outcome: Outcome) -> list[tuple[Value, Value]]:
    found = values.decode(outcome.values[0], Limits())
    pairs = (inert.children(entry) for entry in inert.children(found)[1::2])
    return [(got, want) for _, got, _, want in pairs]


def _give_up(draft: Draft, test: Test, step: Step) -> None:
    step.comparison = step.match = None
    draft.note(
        test.cell,
        f"`{step.text}` has no steady value in the reference, so it now only has to run.",
    )
