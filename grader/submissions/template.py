"""What is worked out once about an assignment's stub, so that each student's cells match fast."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeVar

from grader.assignment import code
from grader.assignment.model import Cell, Notebook, Role
from grader.submissions.lexing import line_keys, remarks
from grader.submissions.old_stubs import ADDED_ID, is_old_prompt
from grader.submissions.statements import Kind, Statement, statements_of

_SHORTEST_TELLING_LINE = 10
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True, eq=False, slots=True)
class Slot:
    """A cell of the stub."""

    cell: Cell
    position: int
    opens: int  # the position of the question cell before it, or -1
    closes: int  # the position of the question cell at or after it, or the end
    statements: tuple[Statement, ...]
    keys: tuple[str, ...]
    lines: frozenset[str]
    binds: frozenset[str]
    names: frozenset[str]  # what marks code as this answer
    in_place: frozenset[str]  # those of the names that the reference changes and never sets
    is_given_code: bool
    is_code_answer: bool

    @property
    def preamble(self) -> list[Statement]:
        """What an answer's stub sets up before the part that the student writes."""
        ready = takewhile(lambda s: not s.marked and not s.touches & self.names, self.statements)
        return [statement for statement in ready if statement.binds]

    def is_untouched(self, statement: Statement) -> bool:
        as_given = statement.blank or statement.key in self.keys
        sound = statement.kind is not Kind.BROKEN
        return (sound and as_given) or is_old_prompt(statement, self.lines)


class Template:
    def __init__(self, notebook: Notebook) -> None:
        checks = [n for n, cell in enumerate(notebook.cells) if cell.role is Role.QUESTION]
        self.slots = [_slot(cell, n, checks) for n, cell in enumerate(notebook.cells)]
        self.givens = [slot for slot in self.slots if slot.is_given_code]
        self.answers = [slot for slot in self.slots if slot.is_code_answer]
        self.checks = {self.slots[n].cell.question or "": self.slots[n] for n in checks}
        self.by_id = {slot.cell.id: slot for slot in self.slots}
        self.by_source = _index(self.slots, lambda slot: [slot.cell.stub.strip()])
        self.by_keys = _index(self.slots, lambda slot: [slot.keys] if any(slot.keys) else [])
        self.answers_by_name = _index(self.answers, lambda slot: slot.names)
        # A student's own seeding is no copy of a cell that their stub never had.
        shared = [slot for slot in self.givens if not slot.cell.id.startswith(ADDED_ID)]
        self.givens_by_shape = _index(shared, lambda slot: {s.shape for s in slot.statements})
        self.key_counts = Counter(key for slot in self.slots for key in slot.keys)
        by_line = _index(self.slots, lambda slot: slot.lines)
        self.lines = frozenset(by_line)
        # Lines that only one cell of the stub has.
        self.telling = {
            line: slots[0]
            for line, slots in by_line.items()
            if len(slots) == 1
            and len(line) >= _SHORTEST_TELLING_LINE
            and slots[0].cell.role is not Role.QUESTION
            and not line.startswith(("raiseNotImplemented", "import", "*YOURANSWERHERE*"))
        }
        self.prose_lines = frozenset(
            line for slot in self.slots if slot.cell.kind == "markdown" for line in slot.lines
        )
        self.remarks = frozenset(
            line
            for slot in self.slots
            if slot.statements
            for line in "\n".join(remarks(slot.cell.stub)).split("\n")
        )
        self.modules = _imported(s for slot in self.slots for s in slot.statements)
        self.given_names = frozenset(name for slot in self.givens for name in slot.binds)
        asserted = (c for q in notebook.questions for c in q.checks if c.assertion and not c.hidden)
        self.provided = self.given_names.union(
            self.answers_by_name, *(code.binds(code.parse(check.source)) for check in asserted)
        )
        self.given_data = self.given_names - self.modules

    def told_by(self, lines: frozenset[str]) -> Counter[Slot]:
        """How many of these lines come from each cell of the stub, and from no other."""
        return Counter(self.telling[line] for line in sorted(lines & self.telling.keys()))

    def vouches(self, slot: Slot, lines: frozenset[str]) -> bool:
        """Whether these lines were copied from that cell. Anyone might type `plt.show()`."""
        shared = [line for line in lines & slot.lines if line in self.telling]
        scaffolding = slot.lines - {"...", "raiseNotImplementedError"}
        return (
            len(shared) > 2
            or (bool(shared) and len(scaffolding) > 2 and scaffolding <= lines)
            or any(line.startswith(("#", "def", '"""')) for line in shared)
        )


def _slot(cell: Cell, position: int, checks: list[int]) -> Slot:
    is_code = cell.kind == "code" and cell.role is not Role.QUESTION
    statements = tuple(
        statement
        for statement in (statements_of(cell.stub) if is_code else ())
        if statement.kind is not Kind.PLUMBING
    )
    names: frozenset[str] = frozenset()
    if is_code and cell.role is Role.ANSWER:
        to_fill = (s for s in statements if s.blank or (s.marked and s.kind is not Kind.OTHER))
        names = frozenset(cell.names).union(*(s.binds for s in to_fill)) - _imported(statements)
    reference = code.parse(cell.solution) if names else None
    return Slot(
        cell=cell,
        position=position,
        opens=max((n for n in checks if n < position), default=-1),
        closes=min((n for n in checks if n >= position), default=1_000_000),
        statements=statements,
        keys=tuple(statement.key for statement in statements),
        lines=line_keys(cell.stub),
        binds=frozenset(name for statement in statements for name in statement.binds),
        names=names,
        in_place=names & code.changes(reference, surely=True) - code.binds(reference),
        is_given_code=is_code and cell.role is Role.GIVEN,
        is_code_answer=is_code and cell.role is Role.ANSWER,
    )


def _imported(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset(name for s in statements if s.kind is Kind.IMPORT for name in s.binds)


def _index(slots: list[Slot], keys: Callable[[Slot], Iterable[_Key]]) -> dict[_Key, list[Slot]]:
    index: dict[_Key, list[Slot]] = defaultdict(list)
    for slot in slots:
        for key in keys(slot):
            index[key].append(slot)
    return dict(index)
