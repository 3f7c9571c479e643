"""Keeps what earlier answers did to given data away from a later question.

If a given cell calls `split(table)`, and the student's `split` drops a column of its argument, a
right answer further down would fail on `table`. The second try puts `table` back after that cell.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from grader.planning.piece import Piece
from grader.planning.template import Slot, Template


@dataclass(frozen=True)
class SideEffects:
    slots: frozenset[Slot] = frozenset()  # the cells of the stub whose changes are undone
    names: frozenset[str] = frozenset()  # the given data that those changed

    def undone_in(self, piece: Piece) -> Piece:
        if piece.slot not in self.slots or piece.step.quiet or not self.names:
            return piece
        return replace(piece, step=replace(piece.step, undoes=tuple(sorted(self.names))))


def side_effects(
    template: Template,
    question: str,
    wrong: Collection[str],
    changes: Iterable[tuple[Piece, frozenset[str]]],
) -> SideEffects:
    """`changes` are the first run's. `wrong` questions have lost marks already.

    What the student's added code, right answers and this very answer did to the data stands.
    """
    if not template.notebook.has_answer(template.questions[question]):
        return SideEffects()  # what the other answers did is just what it checks
    opens = template.checks[question].opens
    start = min((slot.position for slot in template.answers_to(question)), default=opens + 1)
    above = template.slots[:start]
    slots = frozenset(slot for slot in above if not slot.is_code_answer or slot.question in wrong)
    found = (names for piece, names in changes if any(s.slot in slots for s in piece.statements))
    return SideEffects(slots, frozenset[str]().union(*found))
