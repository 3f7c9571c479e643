"""How commands print. Progress goes to standard error, and only when that is a terminal."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from grader.roster import Student
from grader.text import one_line, without_controls

Item = TypeVar("Item")
_LISTED = 30


class _Printable(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(without_controls(text))
        return len(text)


def guard_terminal() -> None:
    """Names, messages and values come from students, so nothing printed may steer the terminal."""
    sys.stdout, sys.stderr = (
        stream and _Printable(stream.buffer, "utf-8", line_buffering=True)
        for stream in (sys.stdout, sys.stderr)
    )


def label(student: Student) -> str:
    return f"{student.name} ({student.id})" if student.name else student.id


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def section(heading: str, lines: list[str], rest: str = "") -> None:
    """Lists all the lines, or the first few if `rest` says where the others are."""
    if not lines:
        return
    shown = lines[:_LISTED] if rest else lines
    print(heading)
    for line in shown:
        print("  " + one_line(line))  # names come from students
    if len(shown) < len(lines):
        print(f"  and {len(lines) - len(shown)} more: {rest}")


@contextmanager
def working(description: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(file=sys.__stderr__).status(Text(description)):
        yield


def progress(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(file=sys.__stderr__), transient=True) as bar:
        yield from bar.track(items, total, description=escape(description))
