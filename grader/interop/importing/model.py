"""An old assignment on its way in, whichever tool it came from."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from grader.assignment import code
from grader.assignment.model import Module
from grader.assignment.notebook_file import FileCell

Templates = Mapping[str, Sequence[str]]  # nbgrader's autotests.yml: what to test, by type


EQUALITY = "assert {got} == {want}"


class Tolerance(NamedTuple):
    rtol: float = 0
    atol: float = 0


@dataclass
class Comparison:
    """What `assert np.isclose(f(1), 2)` compares: `got` is `f(1)`, and `want` is `2`."""

    got: str  # the side that depends on the student
    want: str | None = None  # None for whatever the reference gives
    test: str = EQUALITY  # the statement, with a gap for each side
    tolerance: Tolerance = field(default_factory=Tolerance)


@dataclass(frozen=True)
class Fit:
    """How a value check makes a comparison, once the reference's value is known."""

    test: str = EQUALITY  # for its judge, where `{want}` is the reference's value
    tolerance: Tolerance | None = None  # None for text, to which none applies
    needs_judge: bool = False
    is_mutable: bool = False
    is_empty: bool = False  # a check can return `None` or `[]` only inside a dict


@dataclass(eq=False)
class Step:
    """One top-level statement."""

    text: str  # with the comments above it
    is_bare: bool = False  # an expression alone, which must give whatever the reference's does
    templates: Templates | None = None  # of an AUTOTEST whose type is not known yet
    comparison: Comparison | None = None  # if a value check is to replace it
    fit: Fit = field(default_factory=Fit)

    @cached_property
    def node(self) -> ast.stmt:
        return code.body(self.text)[0]

    def with_reference(self) -> Comparison | None:
        """That of a bare expression. An AUTOTEST first has to learn its type."""
        got = ast.unparse(self.node)
        return Comparison(f"str(type({got}))" if self.templates else got) if self.is_bare else None


def tree(steps: Iterable[Step]) -> ast.Module:
    return ast.Module([step.node for step in steps], [])


@dataclass(eq=False)
class Test:
    """An Otter test case, or the visible or the hidden half of an nbgrader test cell."""

    cell: int
    steps: list[Step]
    hidden: bool = False
    title: str = ""  # students see it
    hint: str = ""  # Otter's failure message
    success: str = ""
    points: float | None = None  # None for an equal share
    private: bool = False  # its variables are its own, as in Otter
    gives_points: bool = False  # its last expression may be partial credit
    required: bool = False
    in_place: bool = False  # other code uses what it defines or changes, so no check may hold that

    @property
    def compared(self) -> dict[Step, Comparison]:
        return {step: step.comparison for step in self.steps if step.comparison}


@dataclass(eq=False)
class OldQuestion:
    cell: int
    name: str
    points: float
    tests: list[Test] = field(default_factory=list)
    id: str | None = None
    title: str = ""
    manual: bool = False
    all_or_nothing: bool = False
    remarks: list[str] = field(default_factory=list)  # for staff only, such as a mark scheme
    answer: list[str] = field(default_factory=list)  # what it owns in modules


@dataclass(eq=False)
class OldCell:
    """A given or an answer cell, with our markers."""

    cell: int
    content: FileCell
    is_answer: bool = False
    is_seed: bool = False  # added for the cell below, in place of the seed that Otter injects

    @cached_property
    def steps(self) -> list[Step]:
        nodes = code.body(self.content.source) if self.content.kind == "code" else ()
        return [Step(ast.unparse(node)) for node in nodes]


Unit = OldCell | Test  # code that runs in one go


def steps_in(units: Iterable[Unit]) -> list[Step]:
    return [step for unit in units for step in unit.steps]


@dataclass
class Draft:
    """One notebook."""

    path: Path
    items: list[OldCell | OldQuestion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what could not be carried over
    modules: tuple[Module, ...] = ()

    @property
    def cells(self) -> list[OldCell]:
        return [item for item in self.items if isinstance(item, OldCell)]

    @property
    def questions(self) -> list[OldQuestion]:
        return [item for item in self.items if isinstance(item, OldQuestion)]

    @property
    def tests(self) -> list[Test]:
        return [test for question in self.questions for test in question.tests]

    @property
    def units(self) -> list[Unit]:
        """All that runs, in order."""
        return [unit for item in self.items for unit in getattr(item, "tests", [item])]

    def note(self, cell: int, text: str) -> None:
        self.notes.append(f"{self.path.name}, cell {cell}: {text}")


@dataclass
class OldAssignment:
    drafts: list[Draft] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)  # by where each is to go
    modules: dict[str, Module] = field(default_factory=dict)  # those with answers, likewise
    notes: list[str] = field(default_factory=list)
