"""How a question's `seconds=` changes the CPU time that a cell is allowed."""

from collections.abc import Mapping
from dataclasses import replace

from grader.kernel.program import RunCell
from grader.planning.piece import Piece
from grader.results.spec import Question


def timed_step(piece: Piece, questions: Mapping[str, Question], usual: float) -> RunCell:
    """A question's answer cells share just that time. Other cells at it each get at least that.

    They may be where the work is done: a given `fit(model, EPOCHS)`, or a cell of the student's.
    """
    answered = {s.question for s in piece.statements if s.answer and not s.answer.cell.is_shared}
    if any(questions[name].seconds for name in answered):
        # A cell that answers several questions has the time of them all.
        seconds = sum(questions[name].seconds or usual for name in answered)
        return replace(piece.step, seconds=seconds, shares_time=" ".join(sorted(answered)))
    beside = None if answered else questions.get(piece.shown_with or "")
    return replace(piece.step, seconds=max(usual, beside.seconds or 0) if beside else usual)
