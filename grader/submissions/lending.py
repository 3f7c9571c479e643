"""Lets a student's cell reuse a name of the assignment's, and puts the old value back after it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from grader.submissions.blocks import Block
from grader.submissions.model import Piece
from grader.submissions.statements import Kind, Statement
from grader.submissions.template import Slot

_KEEP = (
    "globals().setdefault('_mlgrader_lent', {{}})"
    ".update({{n: globals()[n] for n in {names} if n in globals()}})"
)
_RESTORE = "globals().update({{n: v for n, v in _mlgrader_lent.items() if n in {names}}})"


class Lending:
    """An experiment such as `xs = np.linspace(0, 1)` must not change what later checks see."""

    def __init__(self, blocks: list[Block], groups: dict[Slot, list[Block]]) -> None:
        self._blocks = blocks
        self._groups = groups
        self._owned: set[str] = set()
        self._lent: dict[str, int] = {}  # each until this position in the stub
        self.functions = {
            name
            for slot, group in groups.items()
            for block in group
            for statement in block.statements
            if block.slot and statement.kind is Kind.DEFINITION
            for name in statement.binds & slot.names
        }

    def own(self, names: Iterable[str]) -> None:
        """These now hold what a given cell or a checked answer put there."""
        for name in names:
            self._owned.add(name)
            self._lent.pop(name, None)

    def lend(self, block: Block, statements: list[Statement]) -> list[Piece]:
        """What must run before the block."""
        slot = block.slot
        # The assignment means an answer to set its own names, and to build on others.
        for name in (slot.names | slot.binds) if slot else ():
            self._owned.discard(name)
            self._lent.pop(name, None)
        names = {
            name: statement
            for statement in statements
            if statement.kind not in (Kind.IMPORT, Kind.BROKEN)
            for name in statement.binds & self._owned
            if not (slot and name in statement.needs)
        }
        new = sorted(name for name in names if name not in self._lent)
        for name, statement in names.items():
            # A later answer that calls a function cannot mean the value that took its name.
            overwritten = name in self.functions and statement.kind is not Kind.DEFINITION
            last_use = -1 if overwritten else self._last_uses.get(name, -1)
            self._lent[name] = max(last_use, slot.closes if slot else -1)
        return [Piece(_KEEP.format(names=new))] if new else []

    def take_back(self, step: Slot) -> list[Piece]:
        """What must run before this cell of the stub."""
        due = sorted(name for name, until in self._lent.items() if until < step.position)
        for name in due:
            del self._lent[name]
        return [Piece(_RESTORE.format(names=due))] if due else []

    @cached_property
    def _last_uses(self) -> dict[str, int]:
        """For each name, the last checkpoint of an answer that may mean the student's value."""
        helpers: dict[str, list[Statement]] = defaultdict(list)
        for block in self._blocks:
            for statement in block.statements if block.is_added else ():
                for name in statement.binds if statement.kind is Kind.DEFINITION else ():
                    helpers[name].append(statement)
        last_uses: dict[str, int] = {}
        for slot in sorted(self._groups, key=lambda slot: -slot.position):
            pending = [name for block in self._groups[slot] for name in block.reads]
            while pending:
                if (name := pending.pop()) not in last_uses:
                    last_uses[name] = slot.closes
                    pending += [read for s in helpers.get(name, ()) for read in s.reads]
        return last_uses
