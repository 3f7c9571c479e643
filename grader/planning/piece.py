"""What the planner takes: code that runs as one step, or the place of a question's checks."""

from dataclasses import dataclass, field

from grader.kernel.figures import CellRole
from grader.planning.statements import Statement
from grader.planning.template import Slot


@dataclass(frozen=True)
class Piece:
    source: str  # blank lines stand in for what is left out, so line N is the cell's line N
    statements: tuple[Statement, ...]
    cell: int | None  # the index of the student's cell; None for the assignment's own code
    slot: Slot | None  # the cell of the stub that it is, if it is just one
    shown_with: str | None = None  # the question under which a report shows its output
    role: CellRole = "added"  # as in `RunCell`, like the rest
    question: str = ""
    count: int = 0
    quiet: bool = False
    unfinished: bool = False
    states: dict[str, str] = field(default_factory=dict)
    corrects_paths: bool = False

    @classmethod
    def checking(cls, checkpoint: Statement, cell: int | None = None) -> "Piece":
        return cls("", (checkpoint,), cell, checkpoint.slot)

    @property
    def checked(self) -> str | None:
        """The question, if this is where it is checked."""
        return self.slot.question if self.slot and self.slot.is_check else None
