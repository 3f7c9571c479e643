"""Puts a student's statements in the assignment's order, among the given cells as given."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from grader.planning.match import Match
from grader.planning.normal_form import normal_form
from grader.planning.parts import Part
from grader.planning.statements import Kind, Statement
from grader.planning.template import Slot

_MOST_COMPARED = 100  # statements, when looking for a newer copy; this keeps the work linear

_Rank = tuple[float, int]  # the position in the stub, and the statement of a given cell


def arranged(
    match: Match, left_out: Collection[Statement], latest: bool, standing: Collection[Statement]
) -> list[Statement]:
    """With `latest`, what was written for an answer further down joins it, unless `standing`."""
    template = match.template
    ranked: list[tuple[_Rank, Statement]] = []
    ranks: dict[Statement, _Rank] = {}
    for slot in template.givens:
        for number, given in enumerate(slot.statements):
            copy = match.copies.get(given)
            intact = copy and normal_form(copy.text) == normal_form(given.text)
            ranked.append(((slot.position, number), copy if copy and intact else given))
            ranks |= {copy: (slot.position, number)} if copy else {}
    for statement in match.statements:
        is_later = statement in match.later
        joins = not is_later or (latest and statement not in standing)
        if statement.answer and joins:
            ranks[statement] = (statement.answer.position, is_later)
    dropped = {*left_out, *_useless(match), *(_superseded if latest else _name_reused)(match)}
    for rank, statement in _ranked(match, ranks):
        if not statement.is_given and statement not in dropped:
            ranked.append((rank, statement))
    checks = [((s.slot.position, -1), s) for s in template.checkpoints.values() if s.slot]
    return [statement for _, statement in sorted([*ranked, *checks], key=lambda pair: pair[0])]


def _ranked(match: Match, ranks: dict[Statement, _Rank]) -> Iterator[tuple[_Rank, Statement]]:
    """Added code stays below what it followed, unless that has moved below what it leads into."""
    above: _Rank = (-1, 0)
    waiting: list[Statement] = []
    for part in match.parts:
        marks: list[tuple[_Rank | None, Statement | None]] = []
        if (slot := part.landmark) and not (slot.is_check and slot.position < above[0]):
            marks.append(((slot.position - 0.5 * bool(part.statements), 0), None))
        marks += ((ranks.get(statement), statement) for statement in part.statements)
        for rank, statement in marks:
            if statement and statement in match.later and rank:
                yield rank, statement
            elif rank:
                just_above = min(above, (rank[0] - 0.5, 0)) if rank < above else above
                yield from ((just_above, added) for added in waiting)
                yield from [(rank, statement)] if statement else ()
                above, waiting = rank, []
            elif statement:
                waiting.append(statement)
    yield from ((above, added) for added in waiting)


def _useless(match: Match) -> Iterator[Statement]:
    """What can only get in the way, whoever reads it."""
    functions: set[str] = set()
    begun: set[Slot | None] = set()
    for part in match.parts:
        for statement in part.statements:
            slot, called = statement.slot, {call.name for call in statement.calls}
            if statement.kind is Kind.DEFINITION:
                functions |= statement.binds & match.template.answers_by_name.keys()
            elif statement.replaces_by_its_result(functions) or (
                (slot is None or statement in match.later) and statement.plain_values & functions
            ):
                yield statement
            if "chdir" in called or statement.key.startswith("% cd "):
                yield statement
            if slot and slot in begun and _is_blank_stub(part, slot):
                yield statement
        begun.update(s.slot for s in part.statements if match.is_work(s))


def _name_reused(match: Match) -> Iterator[Statement]:
    """`mse = np.mean(errors)` below `def mse`. The other way takes it for a correction."""
    owners, functions = match.template.answers_by_name, set[str]()
    for statement in (s for s in match.statements if not s.is_given):
        names = statement.binds & owners.keys()
        if statement.kind is Kind.DEFINITION:
            functions |= {name for name in names if statement.answer in owners[name]}
        elif names and names <= functions - statement.needs:
            # Above the check, `mse = my_mse` and an import are the answer's last version.
            is_a_version = statement.kind is Kind.IMPORT or statement.head in ("Name", "Attribute")
            is_free = all(len(owners[name]) == 1 for name in names)
            if is_free and (statement in match.later or not is_a_version):
                yield statement


def _is_blank_stub(part: Part, slot: Slot) -> bool:
    statements = part.statements
    return all(map(slot.is_untouched, statements)) and any(map(slot.is_open, statements))


def _superseded(match: Match) -> Iterator[Statement]:
    """Of two cells that both say `w = w - lr * g`, the second is the answer written again."""
    newer: dict[Slot, list[Statement]] = defaultdict(list)
    for part in reversed(match.parts):
        answers = [(s.answer, s) for s in part.statements if s.answer]
        for slot, statement in answers:
            if any(statement.resembles(other) for other in newer[slot][-_MOST_COMPARED:]):
                yield statement
        is_marked = any(statement.marked for statement in part.statements)
        for slot, statement in answers:
            # One plot is much like the next, so there it takes the stub's comment to tell.
            is_a_copy = is_marked or not match.template.reads_figures(slot.question)
            if is_a_copy and match.is_work(statement) and statement.kind is not Kind.DEFINITION:
                newer[slot].append(statement)
