"""A question, and the notebook as it stood when that was checked."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from grader.assignment.definitions import is_inside
from grader.assignment.misplaced import read_by
from grader.assignment.model import Notebook
from grader.kernel.causes.history import History, Line, Ran, behind, lines_of
from grader.results.observation import Outcome
from grader.results.spec import Question


@dataclass
class Checked:
    notebook: Notebook
    question: Question
    history: History
    outcomes: Mapping[str, Outcome]  # of its public checks
    modules: Sequence[str]  # the text of each module that holds answers
    constants: Container[str]  # the given names that the reference never changes
    # Whether a name has the value that a given line gave it. Only a live check can tell.
    is_intact: Callable[[str, Line], bool | None] = lambda name, line: None

    @cached_property
    def so_far(self) -> Sequence[Question]:
        """The earlier questions, and this one."""
        names = [question.name for question in self.notebook.questions]
        return self.notebook.questions[: names.index(self.question.name) + 1]

    @cached_property
    def names(self) -> set[str]:
        """Those of its answer, and those that its checks read."""
        return read_by_checks(self.question) | {*self.question.names}

    @cached_property
    def behind(self) -> list[tuple[str, Ran]]:
        """Each name that the result depends on, and what set it."""
        return behind(self.history.read_by(self.names))

    @property
    def is_unfinished(self) -> bool:
        """Whether code behind it raised. An answer with no name, such as a loop, ran last."""
        last = [] if self.question.names or self.question.answer else self.history.ran[-1:]
        return any(ran.error for ran in (*last, *(ran for _, ran in self.behind)))


def owner_of(name: str, questions: Sequence[Question]) -> Question | None:
    """The last of them whose answer includes this function, method or variable."""
    for question in reversed(questions) if name else ():
        owned = [named.name for named in question.answer if named.name] or question.names
        if any(is_inside(name, outer) for outer in owned):
            return question
    return None


def shared_names(notebook: Notebook) -> set[str]:
    """The names that a check or another cell reads. A given loop's `i` is not one of them."""
    shared = set[str]().union(*map(read_by_checks, notebook.questions))
    for lines in (lines_of(cell.stub) for cell in notebook.cells if cell.kind == "code"):
        own = set[str]().union(*(line.binds for line in lines))
        shared.update(*(line.needs - own | line.later for line in lines))
    return shared


def read_by_checks(question: Question) -> set[str]:
    """Only the public ones, so that no message tells of a hidden one."""
    return read_by(question.public().checks)
