"""Keeps what earlier answers did to given data away from a later question.

If a given cell calls `split(table)`, and the student's `split` drops a column of its argument, a
right answer further down would fail on `table`. The second try puts `table` back after that cell.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from grader.assignment import code
from grader.planning.piece import Piece
from grader.planning.statements import Statement
from grader.planning.template import Slot, Template


@dataclass(frozen=True)
class SideEffects:
    slots: frozenset[Slot] = frozenset()  # the cells of the stub whose changes are undone
    names: frozenset[str] = frozenset()  # the given data that those changed

    def undone_in(
        self, pieces: list[Piece], reads: Mapping[Statement, frozenset[str]]
    ) -> list[Piece]:
        """Only data that is read further down, by one of the statements in `reads`, is put back."""
        result, wanted = [], set[str]()
        for piece in reversed(pieces):
            undoes = wanted if piece.slot in self.slots and not piece.step.quiet else ()
            result.append(replace(piece, step=replace(piece.step, undoes=tuple(sorted(undoes)))))
            wanted.update(*(self.names & reads[s] for s in piece.statements if s in reads))
        return result[::-1]


def side_effects(
    template: Template,
    question: str,
    wrong: Collection[str],
    changes: Iterable[tuple[Piece, frozenset[str]]],
) -> SideEffects:
    """`changes` are those seen so far. `wrong` questions have lost marks already.

    What the student's added code, right answers and this very answer did to the data stands.
    """
    if not template.notebook.has_answer(template.questions[question]):
        return SideEffects()  # what the other answers did is just what it checks
    opens = template.checks[question].opens
    start = min((slot.position for slot in template.answers_to(question)), default=opens + 1)
    own = template.called_as(question)  # of a module, which any cell may call
    above = (slot for slot in template.slots[:start] if own.isdisjoint(_calls(template, slot)))
    slots = frozenset(slot for slot in above if not slot.is_code_answer or slot.question in wrong)
    found = (names for piece, names in changes if any(s.slot in slots for s in piece.statements))
    return SideEffects(slots, frozenset[str]().union(*found))


def _calls(template: Template, slot: Slot) -> set[str]:
    checks = template.questions[slot.question].public().checks if slot.is_check else ()
    called = {call.name for statement in slot.statements for call in statement.calls}
    return called.union(*(code.calls(code.parse(check.source)) for check in checks))
