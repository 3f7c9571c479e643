"""Puts the reference's answers in place of a student's wrong ones."""

from collections.abc import Sequence
from dataclasses import replace

from grader.assignment import code
from grader.planning.statements import Kind, Statement
from grader.planning.template import Slot, Template


def with_reference(
    template: Template, statements: list[Statement], questions: Sequence[str]
) -> list[Statement]:
    for slot in (slot for question in questions for slot in template.answers_to(question)):
        statements = _replacing(statements, slot)
    return statements


def _replacing(statements: list[Statement], slot: Slot) -> list[Statement]:
    """The student's own variables stay, as added code, since their later answers may use them."""
    reference = [replace(statement, slot=slot) for statement in slot.solution]
    theirs = [s for s in statements if s.slot is slot]
    # A wrong function that was pasted into a later cell would undo the reference's.
    wrong = {s.key for s in theirs if s.kind is Kind.DEFINITION and s.binds & slot.names}
    others = [s for s in statements if s.slot is not slot and s.key not in wrong]
    # Added code that leads into the next cell of the stub must see the reference's answer.
    following = (n for n, s in enumerate(statements) if s.slot and s.slot.position >= slot.position)
    ahead = set(statements[: next(following)])
    above, below = [s for s in others if s in ahead], [s for s in others if s not in ahead]
    existing = {name for statement in above for name in statement.binds}
    existing -= code.made_afresh(slot.cell.solution)
    reserved = slot.names.union(*(s.reads for s in reference if s.kind is Kind.DEFINITION))
    own = [
        replace(s, slot=None) for s in theirs if s.kind is Kind.IMPORT or not s.touches & existing
    ]
    # Some run again, so that `error = y - mean` gets the right mean, and their `n` is theirs.
    entangled = reserved.union(*(s.touches for s in own if s.touches & slot.names))
    again = [replace(s) for s in own if s.touches and not s.touches & entangled]
    return [*above, *own, *reference, *again, *below]
