"""Keeps people's text from becoming a spreadsheet formula."""

import re

_FORMULA = re.compile(r"\s*[=+@-](?![\d.,]*\Z)")  # a bare sign or a signed number is harmless


def as_text(cell: str) -> str:
    """A CSV cell that a spreadsheet will not run."""
    return f"'{cell}" if _FORMULA.match(cell) else cell
