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
            self._lent[name] = max(
                self._last_use(block, statement, name), slot.closes if slot else -1
            )
        return [Piece(_KEEP.format(names=new))] if new else []

    def take_back(self, step: Slot) -> list[Piece]:
        """What must run before this cell of the stub."""
        due = sorted(name for name, until in self._lent.items() if until < step.position)
        for name in due:
            del self._lent[name]
        return [Piece(_RESTORE.format(names=due))] if due else []

    def _last_use(self, block: Block, statement: Statement, name: str) -> int:
        """The last checkpoint of an answer that means the student's value, if any does."""
        if name in self.functions and statement.kind is not Kind.DEFINITION:
            return -1  # an answer that calls a function cannot mean the value that took its name
        users = [slot for slot, uses in self._uses.items() if name in uses]
        prepares = block.slot or name in statement.needs or any(map(block.part.stands_at, users))
        return max((slot.closes for slot in users), default=-1) if prepares else -1

    @cached_property
    def _uses(self) -> dict[Slot, set[str]]:
        """The names that each answer reads, itself or through the student's added code."""
        through: dict[str, list[Statement]] = defaultdict(list)
        for block in self._blocks:
            for statement in block.statements if block.is_added else ():
                for name in statement.touches:
                    through[name].append(statement)
        uses: dict[Slot, set[str]] = {}
        for slot, group in self._groups.items():
            names = uses[slot] = set()
            followed: set[Statement] = set()
            pending = [name for block in group for name in block.reads]
            while pending:
                if (name := pending.pop()) not in names:
                    names.add(name)
                    new = set(through.get(name, ())) - followed
                    followed |= new
                    pending += [read for statement in new for read in statement.reads]
        return uses
