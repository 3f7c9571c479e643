"""Puts blocks in the order in which they run.

Given cells, answers and checkpoints form a spine in the assignment's order. The student's added
blocks fall between them where the student put them, and whatever a block needs is pulled up.
"""

import builtins
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grader.assignment.model import Role
from grader.submissions.blocks import Block
from grader.submissions.lending import Lending, with_placeholders
from grader.submissions.model import Checkpoint, Piece
from grader.submissions.statements import Kind, Statement, render
from grader.submissions.template import Slot, Template

_BUILTINS = frozenset(vars(builtins)) | {"display", "get_ipython"}
_MOST_PULLED = 200  # names; each costs a piece


@dataclass(frozen=True, eq=False)
class _Source:
    """Statements that provide a name ahead of their turn."""

    statements: list[Statement]
    block: Block | None  # None for the stub's code


class Schedule:
    def __init__(
        self, template: Template, blocks: list[Block], groups: dict[Slot, list[Block]]
    ) -> None:
        """`groups` has each answer's blocks, and the added ones that must move with them."""
        self._template = template
        self._blocks = blocks
        self._numbers = {block: number for number, block in enumerate(blocks)}
        self._spine: list[Slot | Block] = []
        self._reach: dict[Slot | Block, int] = {}  # how much of the spine is done once it is
        for slot in template.slots:
            if slot.is_given_code or slot.cell.role is Role.QUESTION or slot.is_code_answer:
                self._spine.append(slot)
            for block in groups.get(slot, ()):
                self._spine.append(block)
                self._reach[block] = len(self._spine)
            self._reach[slot] = len(self._spine)
        self._touching: dict[str, dict[int, list[Statement]]] = defaultdict(dict)
        self._binders: dict[str, list[int]] = defaultdict(list)
        for number, block in enumerate(blocks):
            self._index(number, block)
        self._lending = Lending(blocks, groups)
        self._done = 0
        self._bound: dict[str, frozenset[str]] = {}  # each with what it reads when called
        self._sought: set[str] = set()
        self._pulled: set[tuple[Block | None, Statement]] = set()
        self._unchecked: dict[str, Slot] = {}  # answers' names, until their checkpoint
        self._unfilled: set[str] = set()  # this question's names whose placeholder did not run
        self._filled: set[str] = set()  # and those that its answers worked on
        self._starred = False
        self.order: list[Piece | Checkpoint] = []
        self.early: list[tuple[int, str]] = []  # the cell and the name, of each one pulled up
        self._walk()

    def _index(self, number: int, block: Block) -> None:
        for statement in block.statements:
            if statement.kind is Kind.BROKEN or statement.blank:
                continue
            star = {"*"} if _is_star(statement) else set()
            for name in statement.touches | star:
                touching = self._touching[name]
                if number in touching:
                    touching[number].append(statement)
                elif name in star or name in statement.binds - statement.needs:
                    touching[number] = [statement]
                    self._binders[name].append(number)

    def _walk(self) -> None:
        strays = _strays(self._blocks)
        for block in self._blocks:
            if block in self._reach:
                self._advance(self._reach[block])
            elif block.slot is None:
                self._run_added(block)
            elif block not in strays:
                self._advance(self._reach[block.slot])
        self._advance(len(self._spine))

    def _advance(self, reach: int) -> None:
        while self._done < reach:
            step = self._spine[self._done]
            self._done += 1
            if isinstance(step, Block):
                self._run(step)
                continue
            self.order += self._lending.take_back(step)
            if step.is_given_code:
                self._provide(self._needs(step.statements), len(self._blocks))
                self._emit(Piece(step.cell.stub, step.cell.id), step.statements)
                self._lending.own(
                    name for s in step.statements if s.kind is not Kind.OTHER for name in s.binds
                )
            elif step.is_code_answer:
                self._run_preamble(step)
            else:
                self._provide(list(self._unchecked), len(self._blocks))
                checkpoint = Checkpoint(step.cell.question or "")
                self.order += with_placeholders(checkpoint, self._unfilled - self._filled)
                self._unfilled, self._filled = set(), set()
                self._lending.own(self._unchecked)
                self._unchecked.clear()

    def _run_preamble(self, slot: Slot) -> None:
        """Runs what an answer cell's stub sets up, if the student's notebook has lost it."""
        if lost := [s for s in slot.preamble if s.binds.isdisjoint(self._binders)]:
            self._emit(Piece(render(lost)), lost)

    def _run_added(self, block: Block) -> None:
        binds, needs = block.binds, set(self._needs(block.statements))
        following = block.part.before
        for name in binds & self._unchecked.keys():
            slot = self._unchecked.get(name)
            is_function = name in self._lending.functions
            if slot and (is_function or not following or following.position > slot.closes):
                self._advance(self._reach[self._template.slots[slot.closes]])
        # Given cells that the student deleted, or put further down.
        for step in self._spine[self._done : self._done + len(self._template.slots)]:
            if isinstance(step, Block) or step.is_code_answer:
                break
            if step.binds & needs - self._bound.keys():
                self._advance(self._reach[step])
        self._run(block)

    def _run(self, block: Block) -> None:
        slot = block.slot
        self._provide(self._needs(self._remaining(block)), self._numbers[block])
        statements = self._remaining(block)
        self.order += self._lending.lend(block, statements)
        for statement in block.statements if slot else ():
            if not block.is_open(statement):
                self._filled |= statement.touches
            elif statement not in statements and "..." in statement.text:
                self._unfilled |= statement.binds
        if not statements:
            return
        source = block.source if len(statements) == len(block.statements) else render(statements)
        piece = Piece(source, slot.cell.id if slot else None, block.part.cell)
        if any(statement.kind is Kind.BROKEN for statement in statements):
            statements = [s for s in statements if s.kind is Kind.BROKEN]  # none of it will run
        self._emit(piece, statements)
        if slot and slot.closes < len(self._template.slots):
            self._unchecked |= dict.fromkeys(slot.names & self._bound.keys(), slot)

    def _remaining(self, block: Block) -> list[Statement]:
        """Without what has run early, and placeholders that would overwrite a value."""
        statements = []
        own: set[str] = set()
        for statement in block.statements:
            overwrites = any(name in self._bound or name in own for name in statement.touches)
            if overwrites and statement.kind is not Kind.DEFINITION and block.is_open(statement):
                continue
            own |= statement.binds
            if block.slot or (block, statement) not in self._pulled:
                statements.append(statement)
        return statements

    def _emit(self, piece: Piece, statements: Sequence[Statement]) -> None:
        self.order.append(piece)
        for statement in statements:
            self._bound |= dict.fromkeys(statement.binds, statement.reads - statement.needs)
            self._starred |= _is_star(statement)

    @staticmethod
    def _needs(statements: Iterable[Statement]) -> list[str]:
        """The names that must be there before these run, through their own functions too."""
        needs: list[str] = []
        local: dict[str, frozenset[str]] = {}
        for statement in statements:
            pending = sorted(statement.needs)
            while pending:
                if (name := pending.pop()) in local:
                    pending += sorted(local[name])
                    local[name] = frozenset()
                else:
                    needs.append(name)
            local |= dict.fromkeys(statement.binds, statement.reads - statement.needs)
        return needs

    def _provide(self, names: list[str], at: int) -> None:
        pending: list[str | _Source] = list(names)
        while pending:
            match item := pending.pop():
                case _Source():
                    self._pull(item)
                case str() if item in self._bound:
                    pending += sorted(self._bound[item])
                    self._bound[item] = frozenset()
                case str() if item not in self._sought and len(self.early) < _MOST_PULLED:
                    self._sought.add(item)
                    if source := self._source(item, at) or self._star_for(item, at):
                        pending += [item, source, *self._needs(source.statements)]
                        if source.block:
                            self.early.append((source.block.part.cell, item))

    def _source(self, name: str, at: int) -> _Source | None:
        """The nearest definition above, else the first below, else that of a later given cell."""
        binders = self._binders.get(name, [])
        above = bisect_left(binders, at)
        if name in _BUILTINS and not (above and at < len(self._blocks)):
            return None
        # What the first answer with this name fails to set must not come from further down.
        owner = self._template.answers_by_name.get(name, [None])[0]
        if binders:
            number = binders[above - 1] if above > 0 and at < len(self._blocks) else binders[0]
            block, statements = self._blocks[number], self._touching[name][number]
            if statements[0].kind in (Kind.IMPORT, Kind.DEFINITION):
                statements = statements[:1]
            elif self._starred:  # the name may well come from the `import *`
                return None
            is_another = (
                block.slot and owner and block.slot is not owner and name in block.slot.names
            )
            return None if is_another else _Source(statements, block)
        givens = (g for g in self._template.givens if not owner or g.position < owner.position)
        given = (s for slot in givens for s in slot.statements if name in s.binds)
        first = next(given, None) if name in self._template.given_names else None
        return _Source([first], None) if first else None

    def _star_for(self, name: str, at: int) -> _Source | None:
        return None if self._starred or name in _BUILTINS else self._source("*", at)

    def _pull(self, source: _Source) -> None:
        block = source.block
        if statements := [s for s in source.statements if (block, s) not in self._pulled]:
            self._pulled.update((block, statement) for statement in statements)
            whole = block is not None and len(statements) == len(block.statements)
            text = block.source if block and whole else render(statements)
            self._emit(Piece(text, origin=block.part.cell if block else None), statements)


def _is_star(statement: Statement) -> bool:
    return statement.kind is Kind.IMPORT and not statement.binds


def _strays(blocks: list[Block]) -> set[Block]:
    """Cells of the stub that stand far above their place, and so say nothing about order."""
    placed = [(block, block.slot.position) for block in blocks if block.slot]
    positions = [-1, *(position for _, position in placed)]
    return {
        block
        for (block, position), above, below in zip(placed, positions, positions[2:], strict=False)
        if above <= below < position
    }


def group_answers(blocks: list[Block]) -> dict[Slot, list[Block]]:
    """Each answer's blocks, with the added blocks between them and those that lead up to them."""
    groups: dict[Slot, list[Block]] = defaultdict(list)
    run: list[Block] = []
    previous: Slot | None = None
    for block in blocks:
        slot = block.slot
        if slot is None:
            run.append(block)
            continue
        if slot.is_code_answer and block.statements:
            if slot is not previous:
                needs = {name for statement in block.statements for name in statement.needs}
                run = [] if previous and previous.is_code_answer else run
                first = next((n for n, b in enumerate(run) if b.touches & needs), len(run))
                run = run[first:] if block.part.stands_at(slot) else []
            groups[slot] += [*run, block]
        run, previous = [], slot
    return groups
