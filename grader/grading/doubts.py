"""Lost marks that no run can settle, so that a person must.

Either grading lacks something that the student had, or it cannot tell which work is this answer's.
"""

import ast
from collections.abc import Sequence

from grader.assignment.model import Role
from grader.grading.lacking import lacking
from grader.grading.repairs import cells_named
from grader.grading.tries import Tries
from grader.kernel.causes.history import shortened
from grader.kernel.causes.side_effects import on_arguments
from grader.planning.dependencies import Dependencies
from grader.planning.named_answers import shared_with
from grader.planning.statements import Kind
from grader.results.record import QuestionResult, Verdict
from grader.results.scoring import listed, naming, passed
from grader.results.spec import Question

_UNSEEN = (
    "This question was added after you got your copy of the notebook, so staff will decide it."
)


def doubt(tries: Tries, result: QuestionResult, replaced: Sequence[Question]) -> str:
    """What to tell the student, if a marker must look.

    `replaced` are the wrong answers before it, for which follow-through put in the reference's.
    """
    name, match = result.name, tries.match
    if name in match.unseen and result.verdict is Verdict.NOT_ATTEMPTED:
        return _UNSEEN
    if not result.verdict.falls_short:
        return ""
    return (
        (lacking(tries, name) if name in match.attempted else "")
        or _uses_a_wrong_step(tries, name, replaced)
        or _spoilt_by_a_right_answer(tries, name)
        or (_plot_drawn_again(tries, name) if match.template.reads_figures(name) else "")
    )


def _uses_a_wrong_step(tries: Tries, question: str, replaced: Sequence[Question]) -> str:
    match, steps = tries.match, set[str]()
    for base in replaced:
        steps |= _steps_read(tries, question, base.name) or _misnamed(tries, question, base.name)
        answer = match.named.get(question, ())
        steps |= shared_with(match.template.notebook, match.work, base, answer)
    if not steps:
        return ""
    return (
        f"This uses {listed(f'`{step}`' for step in sorted(steps))} from an earlier answer "
        "that is wrong. Staff will look at it, so that one mistake costs marks once."
    )


def _steps_read(tries: Tries, question: str, base: str) -> set[str]:
    """Follow-through mends `slope, intercept = coef`, but not a later answer that reads `coef`."""
    template, used = tries.match.template, tries.best[question].used
    slots = template.answers_to(base)
    right = {s.key for slot in slots for s in slot.solution}
    theirs = (s for s in tries.best[base].used if s.slot in slots and s.kind is not Kind.IMPORT)
    steps = {(s.cell, s.line) for s in theirs if s.cell is not None and s.key not in right}
    statements = [*used, template.checkpoints[question]]
    dependencies, made, read = Dependencies(statements), set[str](), set[str]()
    for statement in statements:
        if (statement.cell, statement.line) in steps:
            made |= dependencies.touches(statement)
            made.update(*(changed for _, changed in statement.functions))  # as by `global mean`
        elif statement.slot not in slots:
            read |= made & dependencies.reads[statement]
            made -= statement.binds
    return set(filter(str.isidentifier, read)) - template.names_of(base)


def _misnamed(tries: Tries, question: str, base: str) -> set[str]:
    """Nor does it reach a loop that trains `net`, where the earlier answer was to be `model`."""
    template, ran = tries.match.template, tries.first.statements(question)
    typed = [s for s in ran if s.cell is not None and not s.blank and s.kind is not Kind.IMPORT]
    if not template.names_of(base).difference(*(s.binds for s in typed)):
        return set()
    made = set[str]().union(*(s.defines for s in typed if s.answer and s.question == base))
    later = (s for s in ran if s.answer and s.question == question)
    return (made & Dependencies(ran).names_read(later)) - template.names_of(base)


def _spoilt_by_a_right_answer(tries: Tries, question: str) -> str:
    """A right `predict` fails `fit(X).predict(X)`, if `fit` earned its marks but changes `X`."""
    template, best = tries.match.template, tries.best[question]
    expected, outcomes = tries.examiner.keys[question].expected, best.run.outcomes(question)
    failed = (check.name for check in best.result.checks if check.verdict.falls_short)
    called = {function for name in failed for function, _ in expected[name].spoilt(outcomes[name])}
    if not called or called <= template.called_as(question):
        return ""
    for name, other in tries.best.items():
        if passed(other.result) and called & template.called_as(name):
            return (
                f"Your answer to {naming([template.questions[name]])} changes the data that it is "
                "given, and a check here uses that data again. Staff will decide this question."
            )
    return ""


def changing_line(tries: Tries, question: str) -> str:
    """With which its answer may change an argument, where the reference's does not."""
    notebook = tries.match.template.notebook
    texts = tries.match.answer(question, tries.best[question].used)
    theirs = {n: e for text in texts for n, e in on_arguments(text.source).items()}
    right = [cell.solution for cell in notebook.code_cells(Role.ANSWER)]
    right += (module.solution for module in notebook.modules)
    meant = {name for source in right if theirs for name in on_arguments(source)}
    names = sorted(theirs.keys() & tries.match.template.called_as(question) - meant)
    return shortened(ast.unparse(theirs[names[0]].statement)) if names else ""


def spoilt_from_within(tries: Tries, bases: Sequence[Question]) -> str:
    """For an answer that does better on the reference's `bases`, though the student's passed."""
    if any(tries.best[base.name].is_repaired for base in bases):
        return ""
    for base in bases:
        if line := changing_line(tries, base.name):
            return (
                f"This does better on top of the solution's earlier answers. Your answer to "
                f"{naming([base])} passes its checks, but `{line}` can change the data that it is "
                "given. Staff will decide this question."
            )
    return ""


def _plot_drawn_again(tries: Tries, question: str) -> str:
    """A figure below the answer's may be a correction, or a curiosity."""
    match, first = tries.match, tries.first
    own = {slot for slot in match.template.slots if slot.question == question}
    below, above = set(), None
    for part in match.parts:
        if above in own and not part.landmark:
            below.add(part.cell)
        # Without ids, only what it does says that a cell is the answer's.
        above = part.landmark or next((s.slot for s in part.statements if s.slot), above)
    cells, plots = [], tries.examiner.planner.baseline.plots.get(question, 1)
    for step, piece in first.plan.pieces.items():
        slots = {statement.slot for statement in piece.statements}
        if first.seen[step].plots and piece.cell is not None and slots <= {None, *own}:
            is_added = slots == {None}
            if piece.cell in below and (is_added or plots <= 0):
                cells.append(piece.cell)
            if not is_added:
                plots -= first.seen[step].plots
    if not cells:
        return ""
    return f"Staff will look at whether the figure of {cells_named(cells)} is your answer."
