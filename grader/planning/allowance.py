"""How a question's `seconds=` changes the CPU time that a cell is allowed."""

from collections.abc import Mapping

from grader.planning.piece import Piece
from grader.results.spec import Question


def cell_seconds(piece: Piece, questions: Mapping[str, Question], usual: float) -> float:
    """An answer gets just that time. Other cells at its question get at least that.

    They may be where the work is done: a given `fit(model, EPOCHS)`, or a cell of the student's.
    """
    if answered := {
        s.question for s in piece.statements if s.answer and not s.answer.cell.is_shared
    }:
        return max(questions[name].seconds or usual for name in answered)
    beside = questions.get(piece.shown_with or "")
    return max(usual, beside.seconds or 0) if beside else usual
