"""A student's notebook, lined up with the assignment and ready to run."""

from dataclasses import dataclass, field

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
