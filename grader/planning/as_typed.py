"""The first run: the student's cells, whole and in their order."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from grader.kernel.program import RunCell
from grader.planning.match import Match
from grader.planning.parts import Part
from grader.planning.piece import Piece
from grader.planning.statements import render

_MOST_PLACES = 10  # at which one question is checked


def as_typed(match: Match, only: Collection[str] = ()) -> list[Piece]:
    checks = defaultdict(list)
    asked = {*only, *(name for part in match.parts for name in part.checks)}
    for name in (name for name in match.template.checks if not only or name in asked):
        for number, piece in _checks(match, name, not only or name in only):
            checks[number].append(piece)
    pieces, position = checks[-1], 0
    for number, part in enumerate(match.parts):
        slots = (s.slot for s in part.statements if s not in match.later)
        if slot := part.landmark or next(filter(None, slots), None):
            position = slot.position + slot.is_check
        if part.statements and part.cell not in match.text_cells:
            pieces.append(_piece(match, part, position))
        pieces += checks[number]
    return pieces


def _checks(match: Match, name: str, is_wanted: bool) -> Iterator[tuple[int, Piece]]:
    """Where the student checks the question, by part. Failing that, where its check would stand."""
    checkpoint, end = match.template.checkpoints[name], match.ends[name]
    position = match.template.checks[name].position
    names = match.template.names_of(name)
    places = []
    for number, part in enumerate(match.parts):
        # Once a later cell of the stub has set its names anew, a check sees that cell's work.
        later = (s for s in part.statements if s.slot and s.slot.position > position)
        if number > end and any(
            s.touches & (checkpoint.needs if s.is_given else names) for s in later
        ):
            break
        if name in part.checks:
            places.append(number)
    own = next((number for number in places if number > end), None)
    for number in (n for n in places if n == own or n in places[1 - _MOST_PLACES :]):
        yield number, Piece.checking(replace(checkpoint), match.parts[number].cell, number == own)
    if own is None and is_wanted:
        yield end, Piece.checking(replace(checkpoint))


def _piece(match: Match, part: Part, position: int) -> Piece:
    template, cell = match.template, match.cells[part.cell]
    slots = {statement.slot for statement in part.statements}
    slot = slots.pop() if len(slots) == 1 else None
    is_as_given = slot and slot.is_given_code and slot.keys == tuple(s.key for s in part.statements)
    role, question = template.roles.of(cell.source, cell.id)
    step = RunCell(
        part.source if part.whole else render(part.statements),
        role=role,
        question=question,
        count=match.counts[part.cell],
        quiet=bool(is_as_given and slot and template.dependent.isdisjoint(slot.statements)),
    )
    return Piece(step, tuple(part.statements), part.cell, slot, template.shown_with(slot, position))
