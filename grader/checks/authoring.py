"""The names that an author's notebook calls.

`grader build` reads questions from the notebook's text. Here they only have to run, so that the
notebook works in any Jupyter and an author can call a check to see its value.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal

Function = Callable[..., Any]


class DeclaredCheck:
    def __init__(self, function: Function) -> None:
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def judge(self, function: Function) -> Function:
        """Replaces the comparison with `function(got, expected)`."""
        return function


class DeclaredQuestion:
    def check(
        self,
        function: Function | None = None,
        /,
        *,
        title: str | None = None,
        hidden: bool = False,
        points: float | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        cases: int = 1,
        noisy: bool = False,
        at_most: float | None = None,
        at_least: float | None = None,
        up_to: Literal["order", "relabeling", "sign"] | None = None,
        required: bool = False,
        timeout: float | None = None,
    ) -> DeclaredCheck | type[DeclaredCheck]:
        """Declares a function whose value must match the reference's."""
        return DeclaredCheck(function) if function else DeclaredCheck

    def assertion(
        self,
        function: Function | None = None,
        /,
        *,
        title: str | None = None,
        hidden: bool = False,
        points: float | None = None,
        required: bool = False,
        timeout: float | None = None,
    ) -> DeclaredCheck | type[DeclaredCheck]:
        """Declares statements that must finish. A student's code can fake that: prefer `check`."""
        return self.check(function)


def question(
    name: str,
    points: float | None = None,
    title: str | None = None,
    manual: bool = False,
    builds_on: Sequence[str] = (),
    all_or_nothing: bool = False,
    imported: bool = False,
) -> DeclaredQuestion:
    """Declares a question, which owns the answer cells since the previous one."""
    return DeclaredQuestion()


def register_magics() -> None:
    from IPython.core.getipython import get_ipython

    def variant(line: str, cell: str) -> None:
        """Does nothing here. `grader build` grades the notebook with this cell as the answer."""

    if shell := get_ipython():
        for name in ("mistake", "alternative"):
            shell.register_magic_function(variant, "cell", name)
