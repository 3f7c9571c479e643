"""Lets a student's cell reuse a name of the assignment's, and puts the old value back after it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from grader.submissions.blocks import Block
from grader.submissions.model import Checkpoint, Piece
from grader.submissions.statements import Kind, Statement
from grader.submissions.template import Slot

_KEEP = (
    "globals().setdefault('_mlgrader_lent', {{}})"
    ".update({{n: globals()[n] for n in {names} if n in globals()}})"
)
_RESTORE = "globals().update({{n: v for n, v in _mlgrader_lent.items() if n in {names}}})"


def with_placeholders(checkpoint: Checkpoint, names: Iterable[str]) -> list[Piece | Checkpoint]:
    """The checks see `...` in these names, and later answers see the values that they had."""
    if not (names := sorted(names)):
        return [checkpoint]
    hide = f"{_KEEP.format(names=names)}; {' = '.join(names)} = ..."
    return [Piece(hide), checkpoint, Piece(_RESTORE.format(names=names))]


class Lending:
    """An experiment such as `xs = np.linspace(0, 1)` must not change what later checks see."""

    def __init__(self, blocks: list[Block], groups: dict[Slot, list[Block]]) -> None:
        self._blocks = blocks
        self._groups = groups
        self._owned: set[str] = set()
        self._lent: dict[str, int] = {}  # each until this position in the stub
        # The statement that completes each answer, until it has run. What follows only tries it.
        self._unfinished = {slot: _last_work(slot, group) for slot, group in groups.items()}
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
        loans: dict[str, int] = {}
        for statement in block.statements:
            answer = slot if slot in self._unfinished else None
            if statement in statements and statement.kind not in (Kind.IMPORT, Kind.BROKEN):
                for name in (
                    statement.binds - (statement.needs if answer else set())
                ) & self._owned:
                    until = self._last_use(block, statement, name, answer)
                    loans[name] = max(loans.get(name, -1), until, answer.closes if answer else -1)
            if answer and self._unfinished[answer] == (block, statement):
                del self._unfinished[answer]
        new = sorted(loans.keys() - self._lent.keys())
        self._lent |= loans
        return [Piece(_KEEP.format(names=new))] if new else []

    def take_back(self, step: Slot) -> list[Piece]:
        """What must run before this cell of the stub."""
        due = sorted(name for name, until in self._lent.items() if until < step.position)
        for name in due:
            del self._lent[name]
        return [Piece(_RESTORE.format(names=due))] if due else []

    def _last_use(self, block: Block, statement: Statement, name: str, answer: Slot | None) -> int:
        """The last checkpoint of an answer that means the student's value, if any does."""
        if name in self.functions and statement.kind is not Kind.DEFINITION:
            return -1  # an answer that calls a function cannot mean the value that took its name
        users = [slot for slot in self._unfinished if name in self._uses[slot]]
        prepares = answer or name in statement.needs or any(map(block.part.stands_at, users))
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


def _last_work(slot: Slot, group: list[Block]) -> tuple[Block, Statement]:
    own = [(block, statement) for block in group if block.slot for statement in block.statements]
    return ([(block, s) for block, s in own if s.touches & slot.names] or own)[-1]
