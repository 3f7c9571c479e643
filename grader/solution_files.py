"""Which files of a folder under solutions/ are its notebooks."""

import re
from pathlib import Path

from grader.litter import is_litter

_CELL = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*%%+(?!\S)")
_QUESTION = re.compile(rb"\bgrader\.question *\(|= *question *\(")


def notebooks_in(folder: Path) -> list[str]:
    """NAME.py stands for NAME.ipynb if it is a notebook as text, and not just a module."""
    names = {path.name for path in folder.glob("*.ipynb") if not is_litter(path.name)}
    text = folder / f"{folder.name}.py"
    source = text.read_bytes() if text.is_file() else b""
    has_cells = _CELL.search(source)
    asks = _QUESTION.search(source)
    # With no other notebook, either sign will do, so that the author hears what is missing.
    if (has_cells and asks) if names else (has_cells or asks):
        names = names - {f"{folder.name}.ipynb"} | {text.name}
    return sorted(names)
