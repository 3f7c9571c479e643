"""Students' cells and outputs as HTML that runs nothing and requests nothing."""

import re
from functools import lru_cache
from importlib.resources import files

from markupsafe import Markup

from grader.reports.highlight import code_html
from grader.reports.prose import markdown_html
from grader.results.record import Output, Text
from grader.text import encodable

# Colours, type and the classes that this module emits. It needs only `img-src data:`.
STYLESHEET = (files("grader.reports") / "templates" / "base.css").read_text(encoding="utf-8")

LONGEST_FORMATTED = 50_000  # characters; a longer cell is shown whole, as plain text
SHOWN_LINES = 100  # of one output
SHOWN_COLUMNS = 2000  # of one of its lines

_LONGEST_CACHED = 4000
TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_PLAIN = Markup('<pre class="output" tabindex="0">\n{}</pre>')


def text_html(text: Text) -> Markup:
    """Highlighted code with line numbers, or Markdown with its mathematics as MathML."""
    # Much of a class's text is the same from one student to the next.
    return _cached(text) if len(text.source) <= _LONGEST_CACHED else _formatted(text)


def output_html(output: Output, description: str = "A figure that the code drew") -> Markup:
    if output.mime == "text/plain":
        return _PLAIN.format(_as_on_screen(output.data))
    # Within <img>, a browser runs none of an SVG's scripts and loads none of its links.
    image = Markup('<img class="figure" alt="{}" src="data:{};base64,{}">')
    return image.format(description, output.mime, output.data)


def _formatted(text: Text) -> Markup:
    source = encodable(text.source)
    if len(source) > LONGEST_FORMATTED:
        return _PLAIN.format(source)
    return Markup(code_html(source) if text.kind == "code" else markdown_html(source))


_cached = lru_cache(maxsize=256)(_formatted)


def _as_on_screen(printed: str) -> str:
    """What a terminal would be left showing, with the middle of a long log left out."""
    lines = printed.rstrip().split("\n")
    if (extra := len(lines) - SHOWN_LINES) > 1:
        half = SHOWN_LINES // 2
        lines[half:-half] = [f"… {extra:,} lines left out …"]
    redrawn = (TERMINAL_CODES.sub("", line.rstrip("\r").rpartition("\r")[2]) for line in lines)
    cut = (line[:SHOWN_COLUMNS] + " …" * (len(line) > SHOWN_COLUMNS) for line in redrawn)
    return encodable("\n".join(cut))
