"""An old assignment on its way in, whichever tool it came from."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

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


@dataclass(frozen=True)
class Comparison:
    got: str
    want: str | None = None  # None for whatever the reference gives
    closeness: Closeness | None = None  # None for `==`
    templates: Templates | None = None  # of an AUTOTEST whose type is not known yet


@dataclass(frozen=True)
class Match:
    """How a value check does the work of a comparison."""

    options: tuple[tuple[str, float], ...] | None  # None if any tolerance will do
    condition: str  # the same for a judge, with {got} and {expected}
    needs_judge: bool = False
    stands_alone: bool = True  # false for `None` and empty values, which a check cannot return


@dataclass(eq=False)
class Step:
    """One top-level statement of a test."""

    text: str  # with the comments above it
    node: ast.stmt
    binds: frozenset[str] = frozenset()
    changes: frozenset[str] = frozenset()
    needs: frozenset[str] = frozenset()  # read before this statement binds them
    comparison: Comparison | None = None
    match: Match | None = None


@dataclass(eq=False)
class Test:
    """An Otter test case, or the visible or the hidden half of an nbgrader test cell."""

    cell: int
    steps: list[Step]
    hidden: bool = False
    title: str = ""  # students see it
    points: float | None = None  # None for an equal share
    private: bool = False  # its variables are its own, as in Otter
    gives_points: bool = False  # its last expression may be partial credit
    required: bool = False
    in_place: bool = False  # other code depends on what it leaves in the notebook
    draws: bool = False  # random numbers

    @property
    def compared(self) -> list[Step]:
        return [step for step in self.steps if step.comparison]


@dataclass(eq=False)
class Question:
    cell: int
    name: str
    points: float
    tests: list[Test] = field(default_factory=list)
    id: str | None = None
    title: str = ""
    manual: bool = False
    all_or_nothing: bool = False
    remarks: list[str] = field(default_factory=list)  # for staff only, such as a mark scheme


@dataclass(eq=False)
class Cell:
    """A given or an answer cell, with our markers."""

    cell: int
    content: FileCell
    is_answer: bool = False
    is_seed: bool = False  # added for the cell below, in place of the seed that Otter injects
    draws: bool = False


@dataclass
class Draft:
    path: Path
    items: list[Cell | Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what could not be carried over

    @property
    def questions(self) -> list[Question]:
        return [item for item in self.items if isinstance(item, Question)]

    @property
    def tests(self) -> list[Test]:
        return [test for question in self.questions for test in question.tests]

    def code(self) -> Iterator[Cell | Test]:
        """All that runs, in order."""
        for item in self.items:
            if isinstance(item, Question):
                yield from item.tests
            elif item.content.kind == "code":
                yield item

    def at(self, cell: int) -> str:
        return f"{self.path.name}, cell {cell}"

    def note(self, cell: int, text: str) -> None:
        self.notes.append(f"{self.at(cell)}: {text}")


@dataclass
class Source:
    """One whole assignment."""

    drafts: list[Draft] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)  # by their new paths
    notes: list[str] = field(default_factory=list)
