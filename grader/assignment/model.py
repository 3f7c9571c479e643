"""An assignment, as read from its folder under solutions/."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal

from grader.assignment import code, markers
from grader.assignment.source import Source
from grader.results.spec import Named, Question


class Role(StrEnum):
    GIVEN = "given"
    ANSWER = "answer"
    QUESTION = "question"


@dataclass(frozen=True)
class Cell:
    id: str  # also its id in the stub
    number: int  # its position in the solution notebook, from 1
    role: Role
    kind: Literal["code", "markdown"]
    stub: str  # what students get
    solution: str  # what the reference runs
    question: str | None = None  # set on answer and question cells
    names: tuple[str, ...] = ()  # what an answer defines for checks and later cells
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    is_shared: bool = False  # questions own its definitions, through `answer=`

    @property
    def tree(self) -> ast.Module | None:
        """Of its solution, if that is code."""
        return code.parse(self.solution) if self.kind == "code" else None

    def attached_to(self, text: str) -> dict[str, dict[str, str]]:
        """Its pasted pictures that this text shows, so that a stub gets none of the solution's."""
        return {
            name: data for name, data in self.attachments.items() if markers.times_shown(text, name)
        }


@dataclass(frozen=True)
class Module:
    """A .py file with answers in it."""

    id: str  # its path in the assignment's folder
    stub: str
    solution: str
    given: tuple[str, ...] = ()  # the definitions that have no answer in them


@dataclass(frozen=True)
class Variant:
    """A `%%mistake`, which has a hint, or an `%%alternative`, which has none."""

    number: int
    question: str
    replaces: str  # the id of an answer cell or a module
    source: str
    hint: str | None
    writes: tuple[str, ...] = ()  # the question's files that its code makes

    @property
    def answers(self) -> dict[str, str | None]:
        """To hand in, by id or path. The reference's copy of a file would hide the variant's."""
        return {**dict.fromkeys(self.writes), self.replaces: self.source}


@dataclass(frozen=True)
class Notebook:
    name: str  # the stub's file name
    cells: tuple[Cell, ...]
    questions: tuple[Question, ...]
    variants: tuple[Variant, ...] = ()
    modules: tuple[Module, ...] = ()  # all of the assignment's
    source: Source = field(default_factory=Source)
    warnings: tuple[str, ...] = ()  # for its author

    def home(self, named: Named) -> Cell | Module:
        homes: tuple[Cell | Module, ...] = (*self.modules, *self.cells)
        return next(home for home in homes if home.id == named.home)

    def code_cells(self, *roles: Role) -> list[Cell]:
        return [cell for cell in self.cells if cell.kind == "code" and cell.role in roles]

    def cell_of(self, question: str) -> Cell:
        return next(c for c in self.cells if c.role is Role.QUESTION and c.question == question)

    def answers(self, question: str) -> list[Cell]:
        return [c for c in self.cells if c.role is Role.ANSWER and c.question == question]

    def has_answer(self, question: Question) -> bool:
        return bool(self.answers(question.name) or question.answer or question.files)

    def marks_all(self, question: Question) -> bool:
        """Whether its answer is the whole notebook. The work for an old tool's task is anywhere."""
        is_task = question.imported and not self.has_answer(question)
        return question.manual and (question.whole_notebook or is_task)

    def owner(self, question: Question) -> Question:
        """Whose answer it marks: a manual question right below another marks the same one."""
        if not question.manual or self.has_answer(question) or self.marks_all(question):
            return question
        above = self.cells[: self.cells.index(self.cell_of(question.name))][-1:]
        if not above or above[0].role is not Role.QUESTION:
            return question
        return self.owner(next(q for q in self.questions if q.name == above[0].question))


@dataclass(frozen=True)
class Assignment:
    name: str
    title: str
    folder: Path
    notebooks: tuple[Notebook, ...]
    files: tuple[str, ...] = ()  # given to students as they are; POSIX paths relative to `folder`
    hidden_inputs: tuple[str, ...] = ()  # those under hidden/inputs/, likewise

    @property
    def modules(self) -> tuple[Module, ...]:
        return self.notebooks[0].modules if self.notebooks else ()  # none yet, during an import

    @property
    def handed_in(self) -> tuple[str, ...]:
        """The paths that `files=` names. The reference's copies lie there."""
        return tuple(dict.fromkeys(path for question in self.questions for path in question.files))

    @property
    def questions(self) -> Iterator[Question]:
        for notebook in self.notebooks:
            yield from notebook.questions
