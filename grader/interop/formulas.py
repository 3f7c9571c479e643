"""Keeps people's text from becoming a spreadsheet formula."""

import re

from grader.text import without_controls

_FORMULA = re.compile(r"\s*[=+@-](?![\d.,]*\Z)")  # a bare sign or a signed number is harmless


def as_text(cell: str) -> str:
    """A CSV cell that a spreadsheet will not run, and that a terminal can show."""
    cell = without_controls(cell)
    return f"'{cell}" if _FORMULA.match(cell) else cell
