"""Lost marks that only a person can settle."""

from collections.abc import Sequence

from grader.grading.repairs import cells_named
from grader.grading.tries import Tries, Try
from grader.planning.named_answers import shared_with
from grader.planning.statements import Kind
from grader.results.record import QuestionResult, Verdict
from grader.results.scoring import listed
from grader.results.spec import Question

_UNSEEN = (
    "This question was added after you got your copy of the notebook, so staff will decide it."
)


def doubt(
    tries: Tries, result: QuestionResult, followed: Try | None, causes: Sequence[Question]
) -> str:
    """What to tell the student, if a marker must look. `causes` are the wrong answers before it."""
    name, match = result.name, tries.match
    if name in match.unseen and result.verdict is Verdict.NOT_ATTEMPTED:
        return _UNSEEN
    if not result.verdict.falls_short or result.hint:  # a known mistake explains it
        return ""
    steps = _steps_read(followed, [tries.best[q.name] for q in causes]) if followed else set()
    for cause in causes if followed else ():
        steps |= shared_with(match.template.notebook, match.work, cause, match.named.get(name, ()))
    if steps:
        return (
            f"This uses {listed(f'`{step}`' for step in sorted(steps))} from an earlier answer "
            "that is wrong. Staff will look at it, so that one mistake costs marks once."
        )
    return _plot_drawn_again(tries, name) if match.template.reads_figures(name) else ""


def _steps_read(followed: Try, wrong: Sequence[Try]) -> set[str]:
    """Follow-through mends `slope, intercept = coef`, but not a later answer that reads `coef`."""
    kept = {(s.cell, s.line) for s in followed.used if s.cell is not None}
    return {
        name
        for each in wrong
        for s in each.used
        if (s.cell, s.line) in kept and s.slot and s.slot.question == each.result.name
        if s.kind is not Kind.IMPORT and not s.slot.cell.is_shared
        if all(s.key != right.key for right in s.slot.solution)
        for name in s.touches
        if name.isidentifier()
    }


def _plot_drawn_again(tries: Tries, question: str) -> str:
    """A figure below the answer's may be a correction, or a curiosity."""
    match, first = tries.match, tries.first
    own = {slot for slot in match.template.slots if slot.question == question}
    below = {part.cell for part in match.parts if part.after in own and not part.landmark}
    cells, plots = [], tries.examiner.planner.baseline.plots.get(question, 1)
    for step, piece in first.plan.pieces.items():
        slots = {statement.slot for statement in piece.statements}
        if first.seen[step].plots and piece.cell is not None and slots <= {None, *own}:
            cells += [piece.cell] * (piece.cell in below and (plots <= 0 or slots == {None}))
            plots -= first.seen[step].plots * (slots != {None})
    if not cells:
        return ""
    return f"Staff will look at whether the figure of {cells_named(cells)} is your answer."
