"""Where a fault in the grader is told: a line on the terminal, and its traceback in a file."""

import logging
import sys
from contextlib import suppress
from pathlib import Path

from grader.errors import GraderError
from grader.text import one_line, without_controls


def keep_log(start: Path, verbose: bool = False) -> None:
    """The file goes with the course in or above `start`. Unless `verbose`, only faults are told."""
    logger = logging.getLogger("grader")
    logger.handlers, logger.propagate = [_Handler(start, verbose)], False
    logger.setLevel(logging.INFO)


class _Handler(logging.Handler):
    def __init__(self, start: Path, verbose: bool) -> None:
        super().__init__()
        self._start, self._verbose = start, verbose
        self.setFormatter(logging.Formatter("%(asctime)s %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        is_fault = record.levelno >= logging.ERROR
        path = self._keep(self.format(record)) if is_fault else None
        if self._verbose or (is_fault and not path):
            print(without_controls(self.format(record)), file=sys.stderr)
        elif is_fault:
            message = one_line(record.getMessage())
            print(f"{message} This is a fault in mlgrader. Details: {path}", file=sys.stderr)

    def _keep(self, text: str) -> Path | None:
        from grader.course import Course

        with suppress(GraderError, OSError):
            path = Course.find(self._start).cache / "faults.log"
            path.parent.mkdir(exist_ok=True, mode=0o700)
            with path.open("a", encoding="utf-8", errors="replace") as file:
                print(text, file=file)
            return path
        return None
