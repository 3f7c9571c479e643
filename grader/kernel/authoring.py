"""The names that an author's notebook calls.

`grader build` reads questions from the notebook's text, with the options in
`assignment/options.py`. Here they only have to run, so that the notebook works in any Jupyter and
an author can call a check to see its value.
"""

from collections.abc import Callable
from typing import Any

from grader.kernel.waiting import allowing_run

Function = Callable[..., Any]


class DeclaredCheck:
    def __init__(self, function: Function) -> None:
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with allowing_run(getattr(self._function, "__globals__", {})):
            return self._function(*args, **kwargs)

    def judge(self, function: Function) -> Function:
        """Replaces the comparison with `function(got, expected)`."""
        return function


class DeclaredQuestion:
    def check(
        self, function: Function | None = None, /, **options: Any
    ) -> DeclaredCheck | type[DeclaredCheck]:
        """Declares a function whose value must match the reference's."""
        return DeclaredCheck(function) if function else DeclaredCheck

    def assertion(
        self, function: Function | None = None, /, **options: Any
    ) -> DeclaredCheck | type[DeclaredCheck]:
        """Declares statements that must finish. A student's code can fake that: prefer `check`."""
        return self.check(function)


def question(name: str, *arguments: Any, **options: Any) -> DeclaredQuestion:
    """Declares a question, which owns the answer cells since the previous one."""
    return DeclaredQuestion()


def register_magics() -> None:
    from IPython.core.getipython import get_ipython

    def variant(line: str, cell: str) -> None:
        """Does nothing here. `grader build` grades the notebook with this cell as the answer."""

    if shell := get_ipython():
        for name in ("mistake", "alternative"):
            shell.register_magic_function(variant, "cell", name)
