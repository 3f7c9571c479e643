"""What the reference's own run says about how to run everyone else's."""

import math
from collections import Counter
from dataclasses import dataclass, field

from grader.assignment import code
from grader.kernel.causes.history import History, lines_of
from grader.kernel.program import Observation
from grader.planning.effects import SEED
from grader.planning.template import Slot

_SLOWER_THAN_REFERENCE = 20


@dataclass(frozen=True)
class Baseline:
    """Cells are named by their ids, and checks as "question/check"."""

    seconds: dict[str, float] = field(default_factory=dict)  # where more than usual is allowed
    states: dict[str, dict[str, str]] = field(default_factory=dict)  # of the streams it drew from
    seeding: tuple[str, ...] = ()  # answer cells whose task includes setting a seed
    plots: dict[str, int] = field(default_factory=dict)  # how many each question's answer drew
    afresh: tuple[str, ...] = ()  # questions whose answers make a value, not just change one
    constants: tuple[str, ...] = ()  # given names that no cell changes
    watched: tuple[str, ...] = ()  # given names whose data no answer, called or not, changes
    shortcuts: bool = False  # whether libraries may take theirs, which left its values as they were


def baseline_of(
    cells: dict[Slot, Observation],
    checks: dict[str, Observation],
    data: frozenset[str],
    least_seconds: float,
) -> Baseline:
    """`data` are the given names that the reference's run watched."""
    timed = {slot.cell.id: seen for slot, seen in cells.items()} | checks
    seconds = {name: _allowance(seen.seconds) for name, seen in timed.items()}
    states = {name: seen.states for name, seen in checks.items() if seen.states}
    seeding, afresh, plots = list[str](), list[str](), Counter[str]()
    given, changed, history = set[str](), set[str](), History()
    own: dict[int, set[str]] = {}  # what each question's answers have bound or seeded so far
    for slot, seen in cells.items():
        statements = slot.solution
        theirs = own.setdefault(slot.closes, set())
        if slot.is_code_answer:
            theirs.update(*(s.binds | s.changes & {SEED} for s in statements))
            if any(SEED in s.changes for s in statements):
                seeding.append(slot.cell.id)
            plots[slot.question] += seen.plots
            if code.made_afresh(slot.cell.solution) & slot.names:
                afresh.append(slot.question)
            changed |= code.binds(code.parse(slot.cell.solution))
        given |= slot.binds if slot.is_given_code else set()
        changed.update(*(ran.alters for ran in history.add(lines_of(slot.cell.solution))))
        # Setting a stream that the question asks the student to seed would give that away.
        if drawn := {
            name: state
            for name, state in seen.states.items()
            if state and (SEED if name.startswith("<") else name) not in theirs
        }:
            states[slot.cell.id] = drawn
    altered = {name for seen in (*cells.values(), *checks.values()) for name in seen.changed}
    return Baseline(
        {name: allowed for name, allowed in seconds.items() if allowed > least_seconds},
        states,
        tuple(seeding),
        dict(plots),
        tuple(dict.fromkeys(afresh)),
        tuple(sorted(given - changed)),
        tuple(sorted(data - altered)),
    )


def _allowance(reference_seconds: float) -> float:
    """Rounded up to a power of two, so that timing noise rarely changes a program."""
    return float(2 ** math.ceil(math.log2(max(0.125, _SLOWER_THAN_REFERENCE * reference_seconds))))
