"""Puts the reference's answers in place of a student's wrong ones."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from grader.assignment import code
from grader.planning.dependencies import Dependencies
from grader.planning.match import Match
from grader.planning.statements import Kind, Statement, statements_of
from grader.planning.template import Slot


def standing(match: Match, questions: Collection[str]) -> frozenset[Statement]:
    """What changes these answers further down, as `X_test = X_train` does, and is no retry."""
    theirs = [s for s in match.statements if s.question in questions]
    answers = [s for s in theirs if s not in match.later]
    later = (s for s in theirs if s in match.later and s.kind is not Kind.DEFINITION)
    return frozenset(s for s in later if not _is_retry(s, answers))


def _is_retry(statement: Statement, answers: list[Statement]) -> bool:
    """It sets what the answer set, such as `z` or `df["z"]`, and does not build on that."""
    assert statement.slot
    target, _, value = statement.key.partition(" = ")
    others = statement.slot.names - statement.touches
    if f" {target} " in f" {value} " or statement.needs & others:
        return any(statement.key == answer.key for answer in answers)
    return any(a.key.startswith(f"{target} = ") or statement.resembles(a) for a in answers)


def with_reference(
    match: Match, statements: list[Statement], questions: Sequence[str], lean: bool
) -> list[Statement]:
    """With `lean`, the student's code also leaves alone all that the reference's depends on."""
    stays = standing(match, questions)
    statements = [replace(s, slot=None) if s in stays else s for s in statements]
    added = {s for s in statements if s.slot is None or s in match.later}
    added = {s for s in added if s.kind is not Kind.IMPORT}
    for slot in (slot for question in questions for slot in match.template.answers_to(question)):
        statements = _replacing(statements, slot, added, lean)
    return statements


def _replacing(
    statements: list[Statement], slot: Slot, added: set[Statement], lean: bool
) -> list[Statement]:
    reference = [replace(statement, slot=slot) for statement in slot.solution]
    theirs = [s for s in statements if s.slot is slot]
    # A wrong answer that was pasted into another's cell would undo the reference's.
    wrong = {s.key for s in theirs if (s.binds - s.needs) & slot.names}
    copies = (s for s in statements if s.key in wrong and not s.is_given)
    pasted = {s for s in copies if not (s.slot and s.binds & s.slot.names)}
    others = [s for s in statements if s.slot is not slot and s not in pasted]
    # Added code that leads into the next cell of the stub must see the reference's answer.
    following = (n for n, s in enumerate(statements) if s.slot and s.slot.position >= slot.position)
    ahead = set(statements[: next(following)])
    above, below = [s for s in others if s in ahead], [s for s in others if s not in ahead]
    if lean:
        use = Statement(Kind.PLUMBING, needs=slot.names)  # its functions read when they are called
        dependencies = Dependencies([*above, *reference, use, *below])
        inputs = dependencies.names_read([*reference, use])
        later = dependencies.reads[use] - slot.names
        above = [s for s in above if not (s in added and dependencies.touches(s) & inputs)]
        below = [s for s in below if not (s in added and dependencies.touches(s) & later)]
    existing = {name for statement in above for name in statement.binds}
    return [*above, *_around(reference, slot, theirs, existing, lean), *below]


def _around(
    reference: list[Statement], slot: Slot, theirs: list[Statement], existing: set[str], lean: bool
) -> list[Statement]:
    """The student's own variables stay, as added code, since their later answers may use them."""
    reserved = slot.names.union(*(s.reads for s in reference if s.kind is Kind.DEFINITION))
    # A later answer must not find a `pred` that only the reference has.
    private = {name for s in reference if s.kind is Kind.ASSIGNMENT for name in s.binds}
    private -= reserved.union(existing, *(s.binds for s in theirs))
    existing = existing - code.made_afresh(slot.cell.solution)
    new = [s for s in theirs if s.kind is Kind.IMPORT or not s.touches & existing]
    kept = {s for s in theirs if s in new or not (lean or s.touches & slot.names)}
    end = max((n + 1 for n, s in enumerate(theirs) if s.touches & slot.names), default=0)
    # Some run again, so that `error = y - mean` gets the right mean, and their `n` is theirs.
    entangled = reserved.union(*(s.touches for s in new if s.touches & slot.names))
    after = [s for s in theirs[:end] if s in new and s.touches and not s.touches & entangled]
    after += [s for s in theirs[end:] if s in kept and s.touches and not s.touches & reserved]
    made = {name for s in new for name in s.binds}
    for s in theirs[:end]:  # after `clean = mine`, a later answer may go on to read `mine`
        target, _, value = s.key.partition(" = ")
        if s in new and target in slot.names and value in made - reserved:
            after += statements_of(f"{value} = {target}")
    after += [s for name in sorted(private) for s in statements_of(f"del {name}")]
    before = [s for n, s in enumerate(theirs) if s in (kept if n < end else new)]
    as_added = [[replace(s, slot=None) for s in run] for run in (before, after)]
    return [*as_added[0], *reference, *as_added[1]]
