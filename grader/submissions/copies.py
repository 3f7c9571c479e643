"""Decides which copy of each answer counts, and which blocks only reuse its names."""

from collections import defaultdict
from dataclasses import dataclass, field

from grader.submissions.adoption import adopt
from grader.submissions.blocks import Block
from grader.submissions.statements import Kind, Statement
from grader.submissions.template import Slot, Template

_MOST_COMPARED = 20  # blocks above, when looking for a copy; this keeps the work linear


@dataclass
class Choice:
    counted: dict[Slot, list[Block]] = field(default_factory=dict)
    replaced: dict[Slot, list[int]] = field(default_factory=dict)  # cells with earlier attempts

    @property
    def questions(self) -> set[str]:
        """Those with an attempt at any of their code."""
        return {slot.cell.question or "" for slot in self.counted if self.is_attempted(slot)}

    def is_attempted(self, slot: Slot) -> bool:
        return not all(_is_untouched(block, slot) for block in self.counted[slot])


def choose_copies(template: Template, blocks: list[Block]) -> Choice:
    """Leaves a slot on the blocks that count. The others become added code, or are emptied."""
    choice = Choice()
    losers: list[tuple[Block, Slot]] = []

    def choose(slots: list[Slot]) -> None:
        for slot in slots:
            claims = [block for block in blocks if block.slot is slot]
            choice.counted[slot], lost = _choose(template, slot, claims)
            losers.extend((block, slot) for block in lost)
            cells = [block.part.cell for block in lost if not _is_untouched(block, slot)]
            choice.replaced[slot] = choice.replaced.get(slot, []) + cells

    choose(template.answers)
    waiting = [slot for slot in template.answers if not choice.is_attempted(slot)]
    adopt(template, blocks, waiting, {block for block, _ in losers})
    for slot in template.answers:
        adopted = [block for block in blocks if block.slot is slot and block.statements]
        if adopted != choice.counted[slot] and all(b.binds.isdisjoint(slot.names) for b in adopted):
            choose([slot])
        else:
            choice.counted[slot] = adopted
    if losers:
        wanted = {n for block in blocks for s in block.statements for n in s.reads - s.binds}
        taken = {slot: _taken(template, slot, choice) for slot in template.answers}
        for block, slot in losers:
            block.statements = _leftovers(block, wanted, taken[slot])
    return choice


def _choose(template: Template, slot: Slot, blocks: list[Block]) -> tuple[list[Block], list[Block]]:
    """The blocks that count and the copies that do not."""
    current: dict[str, _Attempt] = {}
    nameless, copies = _choose_nameless([b for b in blocks if b.binds.isdisjoint(slot.names)], slot)
    worked = [block for block in nameless if not _is_blank(block, block.statements, slot)]
    altered = {name for block in worked for s in block.statements for name in s.alters}
    for block in blocks:
        sure = _is_sure(template, block, slot)
        for name, statements in _by_name(block, slot).items():
            if name in altered and not sure and not block.part.stands_at(slot):
                continue  # the answer changed the object in place, and this only reuses its name
            new = _Attempt([block], statements[0], sure, _is_blank(block, statements, slot))
            old = current.get(name)
            if new.blank and old and not (old.blank and not old.sure):
                if _restarts(new, old, name) or all(s.blank for s in statements):
                    copies.add(block)
                else:
                    old.blocks.append(block)
            elif old is None or _replaces(new, old, name, slot):
                if old and (old.sure or old.blocks[0].part.stands_at(slot)):
                    copies.update(old.blocks)
                current[name] = new
            elif _continues(new, old, name, slot):
                old.blocks.append(block)
                old.blank = old.blank and new.blank
    winners = {*nameless, *(block for attempt in current.values() for block in attempt.blocks)}
    if worked or any(not attempt.blank for attempt in current.values()):
        _drop_blanks(winners, current)
    for block in blocks:
        block.slot = slot if block in winners else None
    lost = [block for block in blocks if block in copies and block not in winners]
    return [block for block in blocks if block in winners and block.statements], lost


def _choose_nameless(blocks: list[Block], slot: Slot) -> tuple[list[Block], set[Block]]:
    """Of blocks that set none of the answer's names, each replaces only its own earlier copy."""
    kept: list[Block] = []
    copies: set[Block] = set()
    for block in blocks:
        twins = [other for other in kept[-_MOST_COMPARED:] if block.repeats(other)]
        idle = all(statement.blank for statement in block.statements)
        if kept and (idle or (twins and _is_blank(block, block.statements, slot))):
            copies.add(block)
        else:
            copies.update(twins)
            kept = [*(other for other in kept if other not in twins), block]
    return kept, copies


@dataclass
class _Attempt:
    """The blocks that give one of an answer's names its value."""

    blocks: list[Block]
    first: Statement
    sure: bool  # it shows where it came from, and does not just have the name
    blank: bool

    def builds_on(self, name: str) -> bool:
        """Whether it uses the name's earlier value."""
        statements = self.blocks[0].statements
        before = statements[: statements.index(self.first)]
        own = self.first.kind is not Kind.DEFINITION and name in self.first.reads
        return own or any(name in statement.needs for statement in before)


def _by_name(block: Block, slot: Slot) -> dict[str, list[Statement]]:
    found: dict[str, list[Statement]] = defaultdict(list)
    for statement in block.statements:
        for name in sorted(statement.binds & slot.names):
            found[name].append(statement)
    return found


def _is_untouched(block: Block, slot: Slot) -> bool:
    return all(
        (s.kind is Kind.IMPORT and not s.binds & slot.names) or slot.is_untouched(s)
        for s in block.statements
    )


def _is_blank(block: Block, statements: list[Statement], slot: Slot) -> bool:
    return all(map(block.is_open, statements)) or _is_untouched(block, slot)


def _is_sure(template: Template, block: Block, slot: Slot) -> bool:
    part = block.part
    checked_again = (
        part.after is not None
        and part.before is part.after
        and part.after.position == slot.closes
        and all(s.binds & slot.names for s in block.statements)
    )
    all_names = len(slot.names) > 1 and block.binds == slot.names
    return (
        slot is part.hint
        or checked_again
        or (all_names and all(s.binds and not s.reads & slot.names for s in block.statements))
        or any(statement.marked for statement in block.statements)
        or template.vouches(slot, frozenset().union(*(s.lines for s in block.statements)))
    )


def _restarts(new: _Attempt, old: _Attempt, name: str) -> bool:
    """Whether it starts the work again, as against carrying it on after a split."""
    if not new.builds_on(name):
        return True
    return old.builds_on(name) and (
        new.first.resembles(old.first) or old.blocks[0].is_like(new.blocks[0])
    )


def _replaces(new: _Attempt, old: _Attempt, name: str, slot: Slot) -> bool:
    here = new.blocks[0].part.stands_at(slot)
    if old.blocks[-1].part is new.blocks[0].part and not new.sure:
        return old.blank and new.first.kind is Kind.DEFINITION
    if not _restarts(new, old, name):
        scratch = not old.sure and not old.blocks[0].part.stands_at(slot)
        return scratch and new.sure
    if new.sure or old.blank:
        return True
    if here and (old.blocks[0].is_like(new.blocks[0]) or old.first.key == new.first.key):
        return True
    if new.first.kind is Kind.DEFINITION:
        heads = {old.first.head, *(s.head for s in slot.statements if name in s.binds)}
        return (
            new.first.head in heads
            or old.first.kind is not Kind.DEFINITION
            or (here and _is_checked_next(new.blocks[0], slot))
        )
    return here and not old.sure and not old.blocks[0].part.stands_at(slot)


def _continues(new: _Attempt, old: _Attempt, name: str, slot: Slot) -> bool:
    block = new.blocks[0]
    if old.blank or old.blocks[-1].part is block.part:
        return True
    if not block.part.stands_at(slot) and block.part.after is not slot:
        return new.sure
    if old.first.kind is Kind.DEFINITION:  # `f = jit(f)` wraps it, but `f = f(1)` is a result
        return name in new.first.reads and f"{name} (" not in new.first.key
    if new.sure or name in new.first.reads or _is_checked_next(block, slot):
        return True
    return new.first.head == old.first.head and all(s.binds & slot.names for s in block.statements)


def _is_checked_next(block: Block, slot: Slot) -> bool:
    """Whether the student's own check of this answer would have seen the block's work."""
    following = block.part.before
    return following is not None and slot.position <= following.position <= slot.closes


def _drop_blanks(winners: set[Block], current: dict[str, _Attempt]) -> None:
    """A placeholder that was left behind must not undo an attempt in another cell."""
    owners = {name: set(attempt.blocks) for name, attempt in current.items()}
    for block in winners:
        idle = all(statement.blank for statement in block.statements)
        block.statements = [
            s
            for s in block.statements
            if not (
                s.blank
                and (
                    (idle and not s.binds)
                    or any(block not in owners.get(n, (block,)) for n in s.binds)
                )
            )
        ]


def _taken(template: Template, slot: Slot, choice: Choice) -> set[str]:
    return set(slot.names).union(template.given_data, *(b.binds for b in choice.counted[slot]))


def _leftovers(block: Block, wanted: set[str], taken: set[str]) -> list[Statement]:
    """What a copy that does not count still provides: imports, and helpers that are in use."""
    kept = []
    new: set[str] = set()
    for statement in block.statements:
        if statement.kind is Kind.BROKEN or statement.blank:
            continue
        useful = statement.binds & wanted or statement.changes & new
        if statement.kind is Kind.IMPORT:
            kept.append(statement)
        elif useful and not statement.touches & taken:
            kept.append(statement)
            new |= statement.binds
    return kept
