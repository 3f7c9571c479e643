"""What the planner takes: code that runs as one step, or the place of a question's checks."""

from dataclasses import dataclass

from grader.kernel.program import RunCell
from grader.planning.statements import Statement
from grader.planning.template import Slot


@dataclass(frozen=True)
class Piece:
    # Blank lines stand in for what is left out of its source, so line N is the cell's line N.
    step: RunCell
    statements: tuple[Statement, ...]
    cell: int | None  # the index of the student's cell; None for the assignment's own code
    slot: Slot | None  # the cell of the stub that it is, if it is just one
    shown_with: str | None = None  # the question under which a report shows its output
    is_own_place: bool = False  # of a question that is checked more than once

    @classmethod
    def checking(cls, checkpoint: Statement, cell: int | None = None, own: bool = True) -> "Piece":
        return cls(RunCell(""), (checkpoint,), cell, checkpoint.slot, is_own_place=own)

    @property
    def source(self) -> str:
        return self.step.source

    @property
    def checked(self) -> str | None:
        """The question, if this is where it is checked."""
        return self.slot.question if self.slot and self.slot.is_check else None
