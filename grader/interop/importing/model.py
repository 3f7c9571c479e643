"""An old assignment on its way in, whichever tool it came from."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from grader.assignment import code
from grader.assignment.model import Module
from grader.assignment.notebook_file import FileCell

Templates = Mapping[str, Sequence[str]]  # nbgrader's autotests.yml: what to test, by type


@dataclass(frozen=True)
class Closeness:
    """How near two numbers must be, as the old test put it."""

    condition: str  # Python, with {got} and {want}
    rtol: float
    atol: float
    larger: bool = False  # the larger of the two tolerances counts, not their sum
    broadcasts: bool = False
    open_ended: bool = False  # the boundary itself fails


@dataclass
class Comparison:
    got: str
    want: str | None = None  # None for whatever the reference gives
    closeness: Closeness | None = None  # None for `==`
    # How a value check does its work, once the reference's values are known:
    options: str = ""  # none if any tolerance will do
    condition: str = "{got} == {expected}"  # the same for a judge
    needs_judge: bool = False
    stands_alone: bool = True  # false for `None` and empty values, which a check cannot return


@dataclass(eq=False)
class Step:
    """One top-level statement."""

    text: str  # with the comments above it
    is_open: bool = False  # an expression that must give whatever the reference's does
    templates: Templates | None = None  # of an AUTOTEST whose type is not known yet
    comparison: Comparison | None = None  # if a value check is to replace it

    @cached_property
    def node(self) -> ast.stmt:
        return code.body(self.text)[0]

    def to_reference(self) -> Comparison | None:
        got = ast.unparse(self.node)
        return Comparison(f"str(type({got}))" if self.templates else got) if self.is_open else None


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
    in_place: bool = False  # other code depends on what it leaves in the notebook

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


Unit = OldCell | Test


def units_of(items: Iterable[OldCell | OldQuestion]) -> list[Unit]:
    """All that runs, in order."""
    return [unit for item in items for unit in getattr(item, "tests", [item])]


def steps_in(units: Iterable[Unit]) -> list[Step]:
    return [step for unit in units for step in unit.steps]


@dataclass
class Draft:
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

    def note(self, cell: int, text: str) -> None:
        self.notes.append(f"{self.path.name}, cell {cell}: {text}")


@dataclass
class OldAssignment:
    """One whole assignment."""

    drafts: list[Draft] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)  # by their new paths
    modules: dict[str, Module] = field(default_factory=dict)  # those with answers, likewise
    notes: list[str] = field(default_factory=list)
