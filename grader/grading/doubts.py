"""Lost marks that only a person can settle. Each function gives the note to show, or nothing."""

from collections.abc import Sequence

from grader.grading.repairs import cells_named
from grader.grading.tries import Tries, Try
from grader.planning.statements import Kind
from grader.results.scoring import listed


def wrong_step_used(followed: Try, wrong: Sequence[Try]) -> str:
    """Follow-through mends `slope, intercept = coef`, but not a later answer that reads `coef`."""
    kept = {(s.cell, s.line) for s in followed.used if s.cell is not None}
    names = {
        f"`{name}`"
        for each in wrong
        for s in each.used
        if (s.cell, s.line) in kept and s.slot and s.slot.question == each.result.name
        if s.kind is not Kind.IMPORT and all(s.key != right.key for right in s.slot.solution)
        for name in s.touches
        if name.isidentifier()
    }
    if not names:
        return ""
    return (
        f"This uses {listed(sorted(names))} from an earlier answer that is wrong. "
        "Staff will look at it, so that one mistake costs marks once."
    )


def plot_drawn_again(tries: Tries, question: str, plots: int) -> str:
    """A figure below the answer's `plots` figures may be a correction, or a curiosity."""
    match, first = tries.match, tries.first
    own = {slot for slot in match.template.slots if slot.question == question}
    below = {part.cell for part in match.parts if part.after in own and not part.landmark}
    cells = []
    for step, piece in first.plan.pieces.items():
        slots = {statement.slot for statement in piece.statements}
        if first.seen[step].plots and piece.cell is not None and slots <= {None, *own}:
            cells += [piece.cell] * (piece.cell in below and (plots <= 0 or slots == {None}))
            plots -= first.seen[step].plots * (slots != {None})
    if not cells:
        return ""
    return f"Staff will look at whether the figure of {cells_named(cells)} is your answer."
