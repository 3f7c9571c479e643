"""Which files of a folder under solutions/ are its notebooks."""

import re
from pathlib import Path

from grader.litter import is_litter

_CELL = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*%%+(?!\S)")
_QUESTION = re.compile(rb"\bgrader\.question *\(|= *question *\(")


def notebooks_in(folder: Path) -> list[str]:
    """X.py stands for X.ipynb if it is a notebook as text, and not just a module."""
    names = {path.name for path in folder.glob("*.ipynb") if not is_litter(path.name)}
    paths = (path for path in folder.glob("*.py") if path.is_file() and not is_litter(path.name))
    signs = {p.stem: [sign.search(p.read_bytes()) for sign in (_CELL, _QUESTION)] for p in paths}
    texts = {stem for stem, found in signs.items() if all(found)}
    # With no other notebook, either sign will do, so that the author hears what is missing.
    if not (names or texts) and any(signs.get(folder.name, ())):
        texts = {folder.name}
    return sorted(names - {f"{stem}.ipynb" for stem in texts} | {f"{stem}.py" for stem in texts})
