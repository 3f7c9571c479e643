"""Reads `# %%` text as cells, through jupytext.

It is given one cell at a time. That tells each cell's line, and an unclosed quote or code fence
cannot swallow the cells below it.
"""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from grader.assignment import code
from grader.assignment.magics import MAYBE_COMMENTED
from grader.assignment.notebook_file import FileCell
from grader.errors import GraderError

MARKER = re.compile(r"^[ \t]*#[ \t]*%%+(?!\S)", re.MULTILINE)
_HEADER = re.compile(r"(?:#!.*\n)?(?:#.{0,8}coding[:=].*\n)?(?:# ---\n(?:#.*\n)*?# ---\n)?")
_NO_COMMENTED_MAGICS = re.compile(r"format_name: hydrogen|comment_magics: false")
_LONGEST_MARKER = 500
_FENCE_WORK = 10**6  # jupytext reads the rest of a text cell again at each code fence


def percent_cells(text: str, restores_magics: bool = False) -> Iterator[tuple[int, FileCell]]:
    """Each with the number of its first line. `restores_magics` reads `# %time` as `%time`."""
    header = text[: len(text) - len(_HEADER.sub("", text, count=1))]
    restores_magics &= not _NO_COMMENTED_MAGICS.search(header)
    lines, top, quoted = text.split("\n"), header.count("\n"), _quoted_lines(text)
    starts = [n for n, line in enumerate(lines) if MARKER.match(line) and n not in quoted]
    for marker, end in pairwise([top - 1, *starts, len(lines)]):
        is_marked = marker >= top
        body = "\n".join(lines[marker + 1 : end])
        if body.strip() or is_marked:
            first = marker + 2 + len(body) - len(body.lstrip("\n"))
            options = lines[marker][:_LONGEST_MARKER] if is_marked else "# %%"
            yield first, _cell(options, body.strip("\n"), restores_magics, marker + 1)


def _quoted_lines(text: str) -> set[int]:
    """From 0. If the file does not parse, no quote is trusted to have been closed."""
    nodes = ast.walk(code.parse(text) or ast.Pass())
    strings = (node for node in nodes if isinstance(node, ast.Constant | ast.JoinedStr))
    return {n for node in strings for n in range(node.lineno, node.end_lineno or 0)}


def _cell(marker: str, body: str, restores_magics: bool, line: int) -> FileCell:
    if (body.count("```") + body.count("~~~")) * body.count("\n") > _FENCE_WORK:
        raise GraderError(f"the cell at line {line} has too many code fences. Split it.")
    cells = _read(f"{marker}\n{body}", False, line)
    kind, metadata = cells[0].cell_type, cells[0].metadata
    source = "\n".join(cell.source for cell in cells)  # it also splits at `# In[1]:`
    if kind == "code" and restores_magics and MAYBE_COMMENTED.search(body):
        restored = "\n".join(cell.source for cell in _read(f"{marker}\n{body}", True, line))
        source = "\n".join(_with_magics(source, restored))
    name = metadata.get("id")
    title = {"title": metadata["title"]} if "title" in metadata else {}
    return FileCell(kind, source.rstrip(), name if isinstance(name, str) else None, title)


def _read(text: str, comment_magics: bool, line: int) -> Any:
    import jupytext  # slow to import, and most commands meet no text

    form = {"extension": ".py", "format_name": "percent", "comment_magics": comment_magics}
    try:
        with code.alone():  # it tries options as Python
            return jupytext.reads(text, form).cells
    except Exception:  # it has no error of its own for a bad option
        raise GraderError(f"the options after `# %%` on line {line} cannot be read.") from None


def _with_magics(plain: str, restored: str) -> Iterator[str]:
    continues = False
    for old, new in zip(plain.split("\n"), restored.split("\n"), strict=True):
        is_magic = continues or bool(MAYBE_COMMENTED.match(new))
        continues = is_magic and new.endswith("\\")
        yield new if is_magic else old
