"""Finds, by where they stand, halves that were split off answers, and answers that bear no name."""

from collections.abc import Iterator
from itertools import takewhile

from grader.assignment.model import Role
from grader.submissions.blocks import Block
from grader.submissions.statements import Kind, Statement
from grader.submissions.template import Slot, Template


def adopt(template: Template, blocks: list[Block], waiting: list[Slot], lost: set[Block]) -> None:
    """`waiting` answers have no attempt yet. `lost` blocks are copies that do not count."""
    present = {block.slot for block in blocks}
    last: Slot | None = None
    names: set[str] = set()
    for block in blocks:
        work = [statement for statement in block.statements if statement.kind is not Kind.IMPORT]
        if block.slot is None and work and block not in lost:
            if last and block.binds & last.names:
                last = None  # a reuse of the name ends the answer
            here = [slot for slot in waiting if block.part.stands_at(slot)]
            gone = [slot for slot in here if slot not in present and _is_framed(block, slot)]
            unnamed = [slot for slot in here if any(_could_answer(s, slot) for s in work)]
            if last and _carries_on(block, last, names):
                block.slot = last
            elif slots := unnamed or gone:
                block.slot = next((slot for slot in slots if slot not in present), slots[0])
                present.add(block.slot)
        if block.slot:
            if block.slot is not last:
                names = set(block.slot.names)
            last = block.slot if block.slot.is_code_answer else None
            names.update(name for statement in work for name in statement.binds)
    for slot in waiting:
        if not slot.names and slot not in present:
            _find_unnamed(template, blocks, slot, lost)
    _adopt_first_halves(blocks, lost)


def _adopt_first_halves(blocks: list[Block], lost: set[Block]) -> None:
    """Cells just above an answer that work out values for it, or are earlier copies of it."""
    below: Block | None = None  # the nearest block that has a slot
    wanted: set[str] = set()
    for block in reversed(blocks):
        slot = below.slot if below else None
        if block.slot and block.slot is not slot:
            wanted = set()
        elif block.is_added and below and slot and block not in lost and block.part.stands_at(slot):
            values = (s for s in block.statements if s.kind not in (Kind.IMPORT, Kind.DEFINITION))
            if any(statement.touches & wanted for statement in values) or block.repeats(below):
                block.slot = slot
        if block.slot:
            below = block
            own = (s for s in block.statements if not block.slot.is_untouched(s))
            wanted.update(name for statement in own for name in statement.needs)


def _could_answer(statement: Statement, slot: Slot) -> bool:
    """Whether it may be that answer, though it sets none of its names."""
    return bool(statement.alters & slot.names) if slot.names else _acts(statement)


def _carries_on(block: Block, slot: Slot, names: set[str]) -> bool:
    changes = (block.touches - block.binds) & names
    unnamed = not slot.names and any(map(_acts, block.statements))
    return bool(changes) or (unnamed and (block.part.stands_at(slot) or block.part.after is slot))


def _acts(statement: Statement) -> bool:
    """Whether it does more than define a name or print."""
    acts = statement.kind in (Kind.OTHER, Kind.BROKEN) or bool(statement.changes)
    return acts and statement.head not in ("print", "Name", "Attribute")


def _is_framed(block: Block, slot: Slot) -> bool:
    """Whether the cells around it leave no doubt that it took the answer cell's place."""
    after, before = block.part.after, block.part.before
    if not after or not before or after.cell.role is Role.ANSWER:
        return False
    return slot.opens <= after.position and before.position <= slot.closes


def _find_unnamed(template: Template, blocks: list[Block], slot: Slot, lost: set[Block]) -> None:
    """As a last resort, looks at the edges of the answers on either side, and then anywhere."""
    at = template.answers.index(slot)
    above, below = template.answers[max(at - 1, 0) : at], template.answers[at + 1 : at + 2]
    for number, block in enumerate(blocks):
        if not block.slot or not block.part.stands_at(slot):
            continue
        statements, names = block.statements, block.slot.names
        if block.slot in above:
            edge = list(_apart(statements[:0:-1], names))[::-1]
            rest, place = statements[: len(statements) - len(edge)], number + 1
        elif block.slot in below:
            edge = list(_apart(statements[:-1], names))
            while edge and not _acts(edge[-1]):
                edge.pop()
            rest, place = statements[len(edge) :], number
        else:
            continue
        if any(map(_acts, edge)):
            block.statements = rest
            blocks.insert(place, Block(block.part, edge, slot))
            return
    if not any(block.slot and not block.statements for block in blocks):  # a blank notebook
        for block in blocks:
            if block.is_added and block not in lost and any(map(_acts, block.statements)):
                block.slot = slot


def _apart(statements: list[Statement], names: frozenset[str]) -> Iterator[Statement]:
    return takewhile(lambda s: not s.marked and s.touches.isdisjoint(names), statements)
