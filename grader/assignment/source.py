"""The file that a solution notebook is read from, and how messages point into it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from grader.errors import GraderError

_LINE = re.compile(r"`[^`]*`|\bline (\d+)")
_CELL_AND_LINE = re.compile(r"\bcell (\d+), line (\d+)")


@dataclass(frozen=True)
class Source:
    path: str = ""  # as messages name it, such as solutions/knn/knn.py
    lines: tuple[int, ...] = ()  # where each cell starts, if it is text

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def at(self, cell: int, line: int = 1) -> str:
        return f"{self.path}, {self.within(cell, line)}"

    def within(self, cell: int, line: int = 1) -> str:
        return f"line {self.lines[cell - 1] + line - 1}" if self.lines else f"cell {cell}"

    def with_lines(self, message: str) -> str:
        """In text, `cell 3, line 2` becomes a line of the file."""

        def in_file(mention: re.Match[str]) -> str:
            cell, line = map(int, mention.groups())
            is_ours = 0 < cell <= len(self.lines)
            return f"line {self.lines[cell - 1] + line - 1}" if is_ours else mention[0]

        return _CELL_AND_LINE.sub(in_file, message)

    @contextmanager
    def errors_at(self, cell: int) -> Iterator[None]:
        """For errors that count lines from the top of the cell."""
        try:
            yield
        except GraderError as error:
            raise GraderError(self.placed(cell, str(error))) from None

    def placed(self, cell: int, message: str) -> str:
        where = self.at(cell)
        if self.lines and not message.startswith("solutions/"):  # else they are a module's
            above = self.lines[cell - 1] - 1
            message = _LINE.sub(lambda m: f"line {above + int(m[1])}" if m[1] else m[0], message)
            if line := next(filter(None, _LINE.findall(message)), None):
                where = f"{self.path}, line {line}"
        return f"{where}: {message}"
