"""What is worked out once about an assignment's stub, so that each student's cells match fast."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from grader.assignment import code
from grader.assignment.definitions import definitions, is_inside
from grader.assignment.model import Cell, Notebook, Role
from grader.assignment.named import imported_answers
from grader.kernel.figures import Roles
from grader.planning.dependencies import Dependencies
from grader.planning.lexing import line_keys, remarks
from grader.planning.old_stubs import is_old_prompt
from grader.planning.statements import Kind, Statement, statements_of
from grader.results.spec import Question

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
    solution: tuple[Statement, ...]  # of an answer; a self-check has none
    is_given_code: bool
    is_code_answer: bool

    @property
    def question(self) -> str:
        return self.cell.question or ""

    @property
    def is_check(self) -> bool:
        return self.cell.role is Role.QUESTION

    def likeness(self, statement: Statement) -> float:
        """From 0 to 1, to the reference's answer. It decides where nothing else can."""
        theirs = _terms(statement)
        own = map(_terms, self.solution)
        return max((len(theirs & terms) / len(theirs | terms) for terms in own if terms), default=0)

    def is_open(self, statement: Statement) -> bool:
        """Whether it is a placeholder, or still holds the one that the stub gave it."""
        stub = self.statements if statement.kind is not Kind.BROKEN else ()
        return statement.blank or (
            "..." in statement.text and any(s.marked and s.key == statement.key for s in stub)
        )

    def is_untouched(self, statement: Statement) -> bool:
        as_given = statement.blank or statement.key in self.keys
        sound = statement.kind is not Kind.BROKEN
        return (sound and as_given) or is_old_prompt(statement, self.lines)


class Template:
    def __init__(self, notebook: Notebook) -> None:
        self.notebook = notebook
        checks = [n for n, cell in enumerate(notebook.cells) if cell.role is Role.QUESTION]
        self.slots = [_slot(cell, n, checks) for n, cell in enumerate(notebook.cells)]
        self.givens = [slot for slot in self.slots if slot.is_given_code]
        self.answers = [slot for slot in self.slots if slot.is_code_answer]
        self.checks = {slot.question: slot for slot in self.slots if slot.is_check}
        self.by_id = {slot.cell.id: slot for slot in self.slots}
        self.by_source = _index(self.slots, lambda slot: [slot.cell.stub.strip()])
        self.by_keys = _index(self.slots, lambda slot: [slot.keys] if any(slot.keys) else [])
        self.answers_by_name = _index(self.answers, lambda slot: slot.names)
        by_line = _index(self.slots, lambda slot: slot.lines)
        self.lines = frozenset(by_line)
        # Lines that only one cell of the stub has.
        self.telling = {
            line: slots[0]
            for line, slots in by_line.items()
            if len(slots) == 1
            and len(line) >= _SHORTEST_TELLING_LINE
            and not slots[0].is_check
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
        self.questions = {question.name: question for question in notebook.questions}
        self.checkpoints = {
            name: _checkpoint(slot, self.questions[name], self.names_of(name))
            for name, slot in self.checks.items()
        }
        self.provided = frozenset(self.answers_by_name).union(
            *(slot.binds for slot in self.givens), *(s.binds for s in self.checkpoints.values())
        )
        made = (s for slot in self.givens for s in slot.statements)
        self.given_data = frozenset(
            name for s in made if s.kind not in (Kind.IMPORT, Kind.DEFINITION) for name in s.binds
        ) - frozenset(self.answers_by_name)
        self.roles = Roles(notebook.cells)
        self.dependent = self._using_answers()

    def answers_to(self, question: str) -> list[Slot]:
        """The cells that are its own, whole."""
        return [s for s in self.answers if s.question == question and not s.cell.is_shared]

    def names_of(self, question: str) -> frozenset[str]:
        return frozenset(name for slot in self.answers_to(question) for name in slot.names)

    def called_as(self, question: str) -> set[str]:
        """What its answer defines, as a call names it: `vote` for `Neighbours.vote`."""
        answer, home = self.questions[question].answer, self.notebook.home
        owned = [(home(named).stub, named.name) for named in answer]
        owned += [
            (slot.cell.stub, name) for slot in self.answers_to(question) for name in slot.names
        ]
        return {
            name.removesuffix(".__init__").rpartition(".")[2]
            for source, outer in owned
            for name in (outer, *definitions(source))
            if is_inside(name, outer)
        } - {""}

    def question_at(self, position: int) -> str | None:
        """The first that is checked at or after this place in the stub."""
        return next((q for q, check in self.checks.items() if check.position >= position), None)

    def shown_with(self, slot: Slot | None, position: int) -> str | None:
        """The question under which a report shows what a cell at this place puts out."""
        if slot and slot.is_given_code:
            # A given cell below a check, and under the same heading, shows that answer at work.
            for above in reversed(self.slots[: slot.position]):
                heading = above.cell.kind == "markdown" and re.search("(?m)^#", above.cell.stub)
                if above.is_check:
                    return above.question
                if heading or above.cell.role is Role.ANSWER:
                    break
        return self.question_at(position)

    def reads_figures(self, question: str) -> bool:
        return self.questions[question].reads_figures

    def _using_answers(self) -> set[Statement]:
        """The given statements whose results depend on an answer."""
        everything = [statement for slot in self.slots for statement in slot.statements]
        dependencies, theirs, found = Dependencies(everything), set[str](), set()
        for slot in self.slots:
            tree = code.parse(slot.cell.stub) if slot.statements else None
            theirs |= slot.names | imported_answers(self.notebook.modules, tree)
            for statement in slot.statements if slot.is_given_code else ():
                if dependencies.reads[statement] & theirs:
                    found.add(statement)
                    theirs |= statement.binds | dependencies.changes[statement]
        return found

    def told_by(self, lines: frozenset[str]) -> Counter[Slot]:
        """How many of these lines come from each cell of the stub, and from no other."""
        return Counter(self.telling[line] for line in sorted(lines & self.telling.keys()))

    def vouches(self, slot: Slot, lines: frozenset[str]) -> bool:
        """Whether these lines were copied from that cell. Anyone might type `plt.show()`."""
        shared = [line for line in lines & slot.lines if line in self.telling]
        return len(shared) > 2 or any(line.startswith(("#", "def", '"""')) for line in shared)


def _slot(cell: Cell, position: int, checks: list[int]) -> Slot:
    is_code = cell.kind == "code" and cell.role is not Role.QUESTION
    statements = tuple(
        replace(statement)
        for statement in (statements_of(cell.stub) if is_code else ())
        if statement.kind is not Kind.PLUMBING
    )
    names: frozenset[str] = frozenset()
    if is_code and cell.role is Role.ANSWER:
        to_fill = (s for s in statements if s.blank or (s.marked and s.kind is not Kind.OTHER))
        names = frozenset(cell.names).union(*(s.binds for s in to_fill)) - _imported(statements)
    slot = Slot(
        cell=cell,
        position=position,
        opens=max((n for n in checks if n < position), default=-1),
        closes=min((n for n in checks if n >= position), default=1_000_000),
        statements=statements,
        keys=tuple(statement.key for statement in statements),
        lines=line_keys(cell.stub),
        binds=frozenset(name for statement in statements for name in statement.binds),
        names=names,
        solution=statements_of(cell.solution) if is_code and cell.role is Role.ANSWER else (),
        is_given_code=is_code and cell.role is Role.GIVEN,
        is_code_answer=is_code and cell.role is Role.ANSWER,
    )
    for statement in statements:
        statement.slot = slot
    return slot


def _terms(statement: Statement) -> set[str]:
    return {token for token in statement.key.split() if token not in "()[],.=:"}


def _checkpoint(slot: Slot, question: Question, names: frozenset[str]) -> Statement:
    """Stands for a question's checks among statements: it reads what they read, and the answer."""
    statements = [(c, s) for c in question.checks for s in statements_of(c.source)]
    binds = frozenset(n for c, s in statements if c.assertion and not c.hidden for n in s.binds)
    private = {name for c, s in statements if not c.assertion for name in s.binds - s.needs}
    needs = frozenset(name for _, s in statements for name in s.reads) - private
    return Statement(Kind.PLUMBING, binds=binds, needs=needs | names, slot=slot)


def _imported(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset(name for s in statements if s.kind is Kind.IMPORT for name in s.binds)


def _index(slots: list[Slot], keys: Callable[[Slot], Iterable[_Key]]) -> dict[_Key, list[Slot]]:
    index: dict[_Key, list[Slot]] = defaultdict(list)
    for slot in slots:
        for key in keys(slot):
            index[key].append(slot)
    return dict(index)
