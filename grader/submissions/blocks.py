"""Cuts the student's cells into blocks, so that each holds one answer or only added code."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from grader.submissions.parts import Part
from grader.submissions.statements import Kind, Statement, render
from grader.submissions.template import Slot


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

    def is_like(self, other: "Block") -> bool:
        """Whether one is the other with small edits at most."""
        ours, theirs = self.statements, other.statements
        if len(ours) == len(theirs) == 1 and len(ours[0].words) < 4:
            return ours[0].key == theirs[0].key
        return len(ours) == len(theirs) and all(
            a.shape == b.shape and a.resembles(b) for a, b in zip(ours, theirs, strict=True)
        )

    def repeats(self, other: "Block") -> bool:
        """Whether they are copies of one cell, where no name that they set can tell."""
        ours, theirs = self.statements, other.statements
        if self.part is other.part or not ours or not theirs:
            return False
        marked = any(s.marked for s in ours) and any(s.marked for s in theirs)
        if marked and [s.shape for s in ours] == [s.shape for s in theirs]:
            return True
        same_cell = self.part.landmark is not None and self.part.landmark is other.part.landmark
        if same_cell and ours[0].shape == theirs[0].shape and ours[0].resembles(theirs[0]):
            return True
        return self.is_like(other) and (len(ours) > 1 or ours[0].key == theirs[0].key)

    def is_open(self, statement: Statement) -> bool:
        """Whether the statement is a placeholder, or still holds the one that the stub gave it."""
        stub = self.slot.statements if self.slot and statement.kind is not Kind.BROKEN else ()
        return statement.blank or (
            "..." in statement.text and any(s.marked and s.key == statement.key for s in stub)
        )


def cut_blocks(parts: list[Part], first: dict[Slot, Part]) -> list[Block]:
    """Everything in the student's order. `first` says where each given cell stands."""
    blocks: list[Block] = []
    for part in parts:
        if not part.is_code and part.landmark:
            blocks.append(Block(part, [], part.landmark))
        elif part.statements:
            blocks += _blocks_of(part, first)
    return blocks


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
