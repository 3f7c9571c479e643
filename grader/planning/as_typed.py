"""The first run: the student's cells, whole and in their order."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from grader.planning.match import Match
from grader.planning.parts import Part
from grader.planning.piece import Piece
from grader.planning.statements import render

_MOST_PLACES = 10  # at which one question is checked: the first few and the last


def as_typed(match: Match, only: Collection[str] = ()) -> list[Piece]:
    """A question that the student never checks is checked where its check would stand."""
    template, parts, wanted = match.template, match.parts, only or match.template.checks
    times = Counter(name for part in parts for name in part.checks)
    unchecked = defaultdict(list)
    for name in (name for name in template.checks if not times[name] and name in wanted):
        unchecked[match.ends[name]].append(Piece.checking(replace(template.checkpoints[name])))
    pieces, checked, position = unchecked[-1], Counter[str](), 0
    for number, part in enumerate(parts):
        slots = (s.slot for s in part.statements if s not in match.later)
        if slot := part.landmark or next(filter(None, slots), None):
            position = slot.position + slot.is_check
        if part.statements and part.cell not in match.text_cells:
            pieces.append(_piece(match, part, position))
        checked.update(part.checks)
        for name in part.checks:
            if checked[name] < _MOST_PLACES or checked[name] == times[name]:
                pieces.append(Piece.checking(replace(template.checkpoints[name]), part.cell))
        pieces += unchecked[number]
    return pieces


def _piece(match: Match, part: Part, position: int) -> Piece:
    template, cell = match.template, match.cells[part.cell]
    slots = {statement.slot for statement in part.statements}
    slot = slots.pop() if len(slots) == 1 else None
    is_as_given = slot and slot.is_given_code and slot.keys == tuple(s.key for s in part.statements)
    role, question = template.roles.of(cell.source, cell.id)
    return Piece(
        part.source if part.whole else render(part.statements),
        tuple(part.statements),
        part.cell,
        slot,
        template.shown_with(slot, position),
        role,
        question,
        count=match.counts[part.cell],
        quiet=bool(is_as_given and slot and template.dependent.isdisjoint(slot.statements)),
    )
