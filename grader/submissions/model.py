"""A student's notebook, lined up with the assignment and ready to run."""

from dataclasses import dataclass, field

from grader.assignment.notebook_file import FileCell
from grader.results.record import Text


@dataclass(frozen=True)
class Piece:
    """Code that runs as one cell.

    Blank lines stand in for any part of the student's cell that is left out, so line N here is
    line N there.
    """

    source: str
    anchor: str | None = None  # the id of the given or answer cell that it is; None if added
    origin: int | None = None  # the index of the student's cell; None for given code


@dataclass(frozen=True)
class Checkpoint:
    """Where a question's checks run."""

    question: str


@dataclass(frozen=True)
class Alignment:
    order: tuple[Piece | Checkpoint, ...]  # every given code cell and checkpoint exactly once
    answers: dict[str, tuple[Text, ...]] = field(default_factory=dict)  # by question, as typed
    attempted: frozenset[str] = frozenset()  # questions whose answers differ from the stub
    unseen: frozenset[str] = frozenset()  # questions added since this student got the stub
    repairs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Found:
    """The files of one submission that will be graded."""

    notebooks: dict[str, list[FileCell]]  # by the name of the assignment's notebook
    modules: dict[str, str] = field(default_factory=dict)  # helpers, by path from the notebook
    repairs: tuple[str, ...] = ()
    problem: str = ""  # why a notebook is missing from `notebooks`
