"""Puts the reference's answers in place of a student's wrong ones."""

from collections.abc import Sequence
from dataclasses import replace

from grader.assignment import code
from grader.planning.dependencies import Dependencies
from grader.planning.match import Match
from grader.planning.statements import Kind, Statement
from grader.planning.template import Slot


def with_reference(
    match: Match, statements: list[Statement], questions: Sequence[str], lean: bool
) -> list[Statement]:
    """With `lean`, the student's code also leaves alone all that the reference's depends on."""
    added = {s for s in statements if s.slot is None or s in match.later}
    added = {s for s in added if lean and s.kind is not Kind.IMPORT}
    for slot in (slot for question in questions for slot in match.template.answers_to(question)):
        statements = _replacing(statements, slot, added, lean)
    return statements


def _replacing(
    statements: list[Statement], slot: Slot, added: set[Statement], lean: bool
) -> list[Statement]:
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
    reserved = slot.names.union(*(s.reads for s in reference if s.kind is Kind.DEFINITION))
    if lean:
        use = Statement(Kind.PLUMBING, needs=slot.names)  # its functions read when they are called
        dependencies = Dependencies([*above, *reference, use, *below])
        inputs, later = dependencies.names_read([*reference, use]), dependencies.reads[use]
        above = [s for s in above if not (s in added and dependencies.touches(s) & inputs)]
        below = [s for s in below if not (s in added and dependencies.touches(s) & later)]
    existing = {name for statement in above for name in statement.binds}
    existing -= code.made_afresh(slot.cell.solution)
    end = max((n + 1 for n, s in enumerate(theirs) if s.touches & slot.names), default=0)
    own = [s for s in theirs if s.kind is Kind.IMPORT or not s.touches & existing]
    # Some run again, so that `error = y - mean` gets the right mean, and their `n` is theirs.
    entangled = reserved.union(*(s.touches for s in own if s.touches & slot.names))
    again = [s for s in own if s in theirs[:end] and not s.touches & entangled]
    again += [s for s in theirs[end:] if not s.touches & reserved and (s in own or not lean)]
    before, after = ([replace(s, slot=None) for s in run] for run in (own, again))
    return [*above, *before, *reference, *(s for s in after if s.touches), *below]
