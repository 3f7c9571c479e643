"""The names that an author's notebook calls.

`grader build` reads questions from the notebook's text, with the options in
`assignment/options.py`. Here they only have to run, so that the notebook works in any Jupyter and
an author can call a check to see its value.
"""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from grader.kernel.figures import gallery
from grader.kernel.live import session
from grader.kernel.randomness import seed_for
from grader.kernel.waiting import allowing_run

Function = Callable[..., Any]
_ALL_PLOTS = sys.maxsize


@dataclass
class _Cells:
    """Whose figures each cell draws, which is known only once the question below it has run."""

    owners: dict[str | None, str] = field(default_factory=dict)  # by id
    unowned: list[str] = field(default_factory=list)

    def start(self, info: Any) -> None:
        if session.keys or session.grading:  # a student's notebook knows its own cells
            return
        cell_id = getattr(info, "cell_id", None)
        owner = self.owners.get(cell_id, "")
        self.unowned += [cell_id] if cell_id and not owner else []
        gallery.start_cell(cell_id, "given" if owner else "answer", owner)

    def give_to(self, question: str) -> None:
        self.owners |= dict.fromkeys(self.unowned, question)
        self.unowned = []
        gallery.take(question, _ALL_PLOTS)


_cells = _Cells()


class DeclaredCheck:
    def __init__(self, question: str, function: Function) -> None:
        self._question, self._function = question, function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """With its question's figures, and the `rng` of its first case unless given another."""
        if "rng" in inspect.signature(self._function).parameters and not (args or kwargs):
            seed = seed_for("rng", self._question, self._function.__name__, 0)
            kwargs = {"rng": np.random.default_rng(seed)}
        drawn = gallery.take(self._question, _ALL_PLOTS, again=False)
        with gallery.showing(drawn), allowing_run(getattr(self._function, "__globals__", {})):
            return self._function(*args, **kwargs)

    def judge(self, function: Function) -> Function:
        """Replaces the comparison with `function(got, expected)`."""
        return function


@dataclass(frozen=True)
class DeclaredQuestion:
    name: str

    def check(self, function: Function | None = None, /, **options: Any) -> Function:
        """Declares a function whose value must match the reference's."""
        declare = partial(DeclaredCheck, self.name)
        return declare(function) if function else declare

    def assertion(self, function: Function | None = None, /, **options: Any) -> Function:
        """Declares statements that must finish. A student's code can fake that: prefer `check`."""
        return self.check(function)


def question(name: str, *arguments: Any, **options: Any) -> DeclaredQuestion:
    """Declares a question, which owns the answer cells since the previous one."""
    _cells.give_to(name)
    return DeclaredQuestion(name)


def set_up_shell() -> None:
    from IPython.core.getipython import get_ipython

    def variant(line: str, cell: str) -> None:
        """Does nothing here. `grader build` grades the notebook with this cell as the answer."""

    if shell := get_ipython():
        for name in ("mistake", "alternative"):
            shell.register_magic_function(variant, "cell", name)
        gallery.install(shell)
        shell.events.register("pre_run_cell", _cells.start)
