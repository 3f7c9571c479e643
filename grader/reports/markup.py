"""Students' cells and outputs as HTML that runs nothing and requests nothing."""

import re
from importlib.resources import files

from markupsafe import Markup

from grader.remembering import Remembered
from grader.reports.highlight import code_html
from grader.reports.prose import markdown_html
from grader.results.record import Output, Text
from grader.text import encodable

# Colours, type and the classes that this module emits. It needs only `img-src data:`.
STYLESHEET = (files("grader.reports") / "templates" / "base.css").read_text(encoding="utf-8")

LONGEST_FORMATTED = 50_000  # characters; a longer cell is shown whole, as plain text
FORMATTED_ON_A_PAGE = 200_000  # characters, likewise
SHOWN_LINES = 100  # of one output
SHOWN_COLUMNS = 2000  # of one of its lines

TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_PLAIN = Markup('<pre class="output" tabindex="0">\n{}</pre>')
# Much of a class's text is the same from one student to the next.
_code, _markdown = Remembered(code_html), Remembered(markdown_html)


def text_html(text: Text) -> Markup:
    """Highlighted code with line numbers, or Markdown with its mathematics as MathML."""
    source = encodable(text.source)
    formatted = _code if text.kind == "code" else _markdown
    html = formatted(source) if len(source) <= LONGEST_FORMATTED else None
    return _PLAIN.format(source) if html is None else Markup(html)


class PageOfCells:
    """Formats one page's cells, and shows those past its allowance as plain text."""

    def __init__(self) -> None:
        self._left = FORMATTED_ON_A_PAGE

    def __call__(self, text: Text) -> Markup:
        if len(text.source) > min(self._left, LONGEST_FORMATTED):
            return _PLAIN.format(encodable(text.source))
        self._left -= len(text.source)
        return text_html(text)


def output_html(output: Output, description: str = "A figure that the code drew") -> Markup:
    if output.mime == "text/plain":
        return _PLAIN.format(_as_on_screen(output.data))
    # Within <img>, a browser runs none of an SVG's scripts and loads none of its links.
    image = Markup('<img class="figure" alt="{}" src="data:{};base64,{}">')
    return image.format(description, output.mime, output.data)


def _as_on_screen(printed: str) -> str:
    """What a terminal would be left showing, with the middle of a long log left out."""
    lines = printed.rstrip().split("\n")
    if (extra := len(lines) - SHOWN_LINES) > 1:
        half = SHOWN_LINES // 2
        lines[half:-half] = [f"… {extra:,} lines left out …"]
    redrawn = (TERMINAL_CODES.sub("", line.rstrip("\r").rpartition("\r")[2]) for line in lines)
    cut = (line[:SHOWN_COLUMNS] + " …" * (len(line) > SHOWN_COLUMNS) for line in redrawn)
    return encodable("\n".join(cut))
