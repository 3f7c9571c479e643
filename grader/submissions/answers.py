"""Cuts the student's code into blocks, and says which answer each block seems to be."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from grader.submissions.parts import Part
from grader.submissions.statements import Kind, Statement, render
from grader.submissions.template import Slot, Template


@dataclass(eq=False, slots=True)
class Block:
    """Statements of one cell that run together, or, with none, the place of a cell of the stub."""

    part: Part
    statements: list[Statement]
    slot: Slot | None = None  # None for code that the student added

    @property
    def is_added(self) -> bool:
        return self.slot is None

    @property
    def is_whole(self) -> bool:
        return self.part.whole and len(self.statements) == len(self.part.statements)

    @property
    def source(self) -> str:
        return self.part.source if self.is_whole else render(self.statements)

    @property
    def binds(self) -> set[str]:
        return {name for statement in self.statements for name in statement.binds}

    @property
    def touches(self) -> set[str]:
        return {name for statement in self.statements for name in statement.touches}

    @property
    def reads(self) -> set[str]:
        return {name for statement in self.statements for name in statement.reads}


def cut_blocks(template: Template, parts: list[Part], first: dict[Slot, Part]) -> list[Block]:
    """Everything in the student's order. `first` says where each given cell stands."""
    claimed = {
        (slot, name)
        for part in parts
        if (slot := part.landmark) and slot.is_code_answer
        for statement in part.free
        if not slot.is_untouched(statement)
        for name in statement.binds
    }
    blocks: list[Block] = []
    for part in parts:
        if not part.is_code and part.landmark:
            blocks.append(Block(part, [], part.landmark))
        elif part.statements:
            _claim_answers(template, part, claimed)
            blocks += _blocks_of(part, first)
    return blocks


def _claim_answers(template: Template, part: Part, claimed: set[tuple[Slot, str]]) -> None:
    home = part.landmark if part.landmark and part.landmark.is_code_answer else None
    reached = part.after.position if part.after else -1
    found: dict[Statement, Slot] = {}
    own: set[tuple[Slot, str]] = set()
    for statement in part.statements:
        if given := part.owners.get(statement):
            reached = given.position
            own.clear()
        elif statement not in part.dropped and (
            slot := _answer_of(template, part, statement, reached, claimed, own)
        ):
            found[statement] = slot
            own |= {(slot, name) for name in statement.binds}
            reached = max(reached, slot.position)
    home = home or next((s for s in reversed(found.values()) if part.stands_at(s)), None)
    for statement, slot in found.items():
        # One answer may use another's name for its own ends.
        borrowed = home and slot is not home and not statement.marked
        taken = any((slot, name) in claimed for name in statement.binds & slot.names)
        copied = statement.kind is Kind.DEFINITION and home is not part.landmark
        if not (borrowed and taken and not copied):
            part.owners[statement] = slot
    claimed |= {
        (slot, name)
        for statement, slot in found.items()
        if not slot.is_untouched(statement) and (statement.marked or part.stands_at(slot))
        for name in statement.binds
    }
    if home and home not in part.owners.values() and (free := part.free):
        others = [slot.position for slot in part.owners.values()]
        part.owners[free[-1] if others and home.position > others[0] else free[0]] = home


def _answer_of(
    template: Template,
    part: Part,
    statement: Statement,
    reached: int,
    claimed: set[tuple[Slot, str]],
    own: set[tuple[Slot, str]],
) -> Slot | None:
    told = [slot for slot in template.told_by(statement.lines) if slot.is_code_answer]
    options = [
        (slot, name)
        for name in sorted(statement.binds)
        for slot in template.answers_by_name.get(name, ())
    ]
    if not options:
        # A line of an answer's stub, or a placeholder where an answer with no names belongs.
        if statement.marked and not told and len(part.statements) > bool(part.landmark):
            told = [s for s in template.answers if not s.names and s.position >= reached]
        elif statement.marked:
            return next(iter(told), None)
        return next((slot for slot in told if part.stands_at(slot)), None)

    def likelihood(option: tuple[Slot, str]) -> tuple[bool, bool, bool, bool, bool, int]:
        slot = option[0]
        ahead = slot.position >= reached
        here = ahead and (slot is part.landmark or part.stands_at(slot))
        again = option in own and statement.marked
        nearness = -slot.position if here else -abs(slot.position - reached) - 1000 * ahead
        fresh = here and not again and (option not in claimed or slot is part.landmark)
        return slot in told, fresh, here, slot is part.landmark, option in own, nearness

    return max(options, key=likelihood)[0]


def _blocks_of(part: Part, first: dict[Slot, Part]) -> Iterator[Block]:
    owners = _spread(part)
    placed = set()
    kept = [statement for statement in part.statements if statement not in part.dropped]
    # An added import runs first if it could replace something that the given code defines.
    given = [s for s in (part.landmark, *set(owners.values())) if s and s.is_given_code]
    clashing = [
        statement
        for statement in (kept if given else ())
        if statement.kind is Kind.IMPORT
        and statement not in owners
        and (not statement.binds or any(statement.binds & slot.binds for slot in given))
    ]
    if clashing:
        yield Block(part, clashing)
    if (slot := part.landmark) and first.get(slot) is part and slot not in owners.values():
        yield Block(part, [], slot)
    for slot, run in groupby((s for s in kept if s not in clashing), owners.get):
        statements = list(run)
        if slot and slot.is_given_code:
            if first.get(slot) is part and slot not in placed:
                placed.add(slot)
                yield Block(part, [], slot)
        elif len(set(owners.values())) > 1 or (part.dropped and len(statements) > 1):
            for _, same in groupby(statements, lambda s: s if s.kind is Kind.BROKEN else None):
                yield Block(part, list(same), slot)
        else:
            yield Block(part, statements, slot)


def _spread(part: Part) -> dict[Statement, Slot]:
    """Gives the statements between two answers to one or the other."""
    owners = dict(part.owners)
    statements = [s for s in part.statements if s not in part.dropped]
    given = {s for s, slot in owners.items() if slot.is_given_code}
    for is_given, run in groupby(statements, given.__contains__):
        if is_given:
            continue
        gap: list[Statement] = []
        previous = None
        for statement in list(run):
            if not (slot := part.owners.get(statement)):
                gap.append(statement)
                continue
            cut = _cut(gap, statement) if previous else 0
            owners |= dict.fromkeys(gap[:cut], previous or slot) | dict.fromkeys(gap[cut:], slot)
            gap, previous = [], slot
        if previous:
            owners |= dict.fromkeys(gap, previous)
    return owners


def _cut(gap: list[Statement], following: Statement) -> int:
    """Where the lead-up to the next answer starts: at the first statement that it builds on."""
    cut, wanted = len(gap), set(following.reads)
    for at in reversed(range(len(gap))):
        if (gap[at].binds - gap[at].needs) & wanted:
            cut = at
            wanted |= gap[at].reads
        elif not following.binds and cut == at + 1 and not gap[at].binds and not following.marked:
            cut = at
    return cut
