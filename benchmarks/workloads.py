"""An assignment and its class, written once and rendered for each tool."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from textwrap import indent


@dataclass(frozen=True)
class Task:
    name: str
    solution: str
    tests: tuple[tuple[str, float], ...]  # an expression and its tolerance; the last is hidden
    header: str = ""  # the `def` line that students are given
    styles: tuple[str, ...] = ()  # other right answers
    mistakes: tuple[str, ...] = ()
    known: tuple[str, ...] = ()  # mistakes that the author has a hint for
    module: str = ""  # the file that it is in, if not in a cell

    def marked(self) -> str:
        return self.typed(f"### BEGIN SOLUTION\n{self.solution}\n### END SOLUTION")

    def typed(self, body: str) -> str:
        return f"{self.header}\n{indent(body, '    ')}" if self.header else body


@dataclass(frozen=True)
class Workload:
    """Each student has a style for each task. A third make a mistake, and a third are untidy."""

    cells: tuple[str | Task, ...]
    habits: tuple[tuple[int, str], ...] = ()  # a cell to add, after the cell with this index
    write_data: Callable[[Path], object] = lambda folder: None
    has_threads: bool = False  # whether its libraries compute on every core
    programs: int = 10**9  # how many different ones the class has at most
    answers: Callable[[int], dict[str, str]] = lambda student: {}  # by task, in place of a style

    @property
    def tasks(self) -> list[Task]:
        return [cell for cell in self.cells if isinstance(cell, Task)]

    def typed(self, student: int) -> dict[str, str]:
        """Their answers, by task."""
        number = student % self.programs
        chance = Random(number)
        bodies = {task.name: chance.choice([task.solution, *task.styles]) for task in self.tasks}
        mistakes = [(task.name, mistake) for task in self.tasks for mistake in task.mistakes]
        if mistakes and number % 3 == 1:
            bodies.update([chance.choice(mistakes)])
        bodies |= self.answers(student)
        return {task.name: task.typed(bodies[task.name]) for task in self.tasks}

    def added(self, student: int, after: str | Task) -> Iterator[str]:
        number = student % self.programs
        if number % 3 == 2:
            habits = Random(number).sample(self.habits, min(2, len(self.habits)))
            yield from (source for index, source in habits if self.cells[index] == after)

    def notebook(self, student: int) -> Iterator[str]:
        """Their code cells, with no tool's own."""
        typed = self.typed(student)
        for cell in self.cells:
            if not (isinstance(cell, Task) and cell.module):
                yield typed[cell.name] if isinstance(cell, Task) else cell
            yield from self.added(student, cell)

    def write_modules(self, folder: Path, student: int | None = None) -> None:
        """A student's, or else the author's."""
        typed = {} if student is None else self.typed(student)
        for path in {task.module for task in self.tasks} - {""}:
            inside: Sequence[Task] = [task for task in self.tasks if task.module == path]
            functions = (typed.get(task.name, task.marked()) for task in inside)
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text("\n\n".join(["import numpy as np", *functions, ""]))
