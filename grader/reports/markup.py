"""Students' cells and outputs as HTML that runs nothing and requests nothing."""

import re
from collections.abc import Iterable
from html import unescape
from importlib.resources import files
from itertools import groupby
from urllib.parse import unquote

from markupsafe import Markup

from grader.planning.pasted import DATA_ADDRESS, LONGEST_FORMATTED
from grader.remembering import Remembered
from grader.reports.charts import chart_html
from grader.reports.highlight import code_html
from grader.reports.prose import displayed_html, markdown_html
from grader.results.record import PLOTLY, Output, Text
from grader.results.short_forms import inline_html
from grader.text import TERMINAL_CODES, encodable

# Colours, type and the classes that this module emits. It needs only `img-src data:`.
STYLESHEET = (files("grader.reports") / "templates" / "base.css").read_text(encoding="utf-8")

FORMATTED_ON_A_PAGE = 200_000  # characters; further cells are shown whole, as plain text
HTML_ON_A_PAGE = 2_000_000  # characters, pictures aside
CHARTS_ON_A_PAGE = 40
REPEATED_ON_A_PAGE = 5_000_000  # characters of pictures that the page has shown already
SHOWN_LINES = 100  # of one output
SHOWN_COLUMNS = 2000  # of one of its lines

_PLAIN = Markup('<pre class="output" tabindex="0">\n{}</pre>')
_NOTE = Markup('<p class="left-out">{}</p>')
_ERROR = Markup('<div class="raised"><p class="label">Stopped at {}</p>{}</div>')
_SAVED = Markup('<div class="saved"><p class="label">{}</p>{}</div>')
# Within <img>, a browser runs none of an SVG's scripts and loads none of its links.
_IMAGE = Markup('<img class="figure" alt="{}" src="data:{};base64,{}">')
_ENLARGING = Markup('<details class="enlarge"><summary>{}</summary></details>')
_CLEAN_TAG = re.compile(r'<(\w+)((?: [\w-]+="[^"]*")*)>')
# Much of a class's text is the same from one student to the next.
_code, _markdown = Remembered(code_html), Remembered(markdown_html)


def text_html(text: Text) -> Markup:
    """Highlighted code with line numbers, or Markdown with its pictures, and formulas as MathML."""
    return PageOfCells()(text)


class PageOfCells:
    """Formats one page's cells and outputs, within its allowances."""

    def __init__(self) -> None:
        self._text_left, self._html_left = FORMATTED_ON_A_PAGE, HTML_ON_A_PAGE
        self._charts_left, self._repeats_left = CHARTS_ON_A_PAGE, REPEATED_ON_A_PAGE
        self._pictures = set[str]()

    def __call__(self, text: Text) -> Markup:
        source, pictures = encodable(text.source), tuple(map(self._picture, text.pictures))
        if text.kind == "markdown":
            source, embedded = _without_embedded(source)
            pictures += embedded
        html = None
        if len(source) <= min(self._text_left, LONGEST_FORMATTED):
            self._text_left -= len(source)
            html = (_code if text.kind == "code" else _markdown)(source)
        if html and text.kind == "code":
            return Markup(html)
        return _with_pictures(html or _PLAIN.format(source), pictures)

    def outputs(self, outputs: Iterable[Text | Output], for_staff: bool = False) -> Markup:
        """Those that the student saved are set apart, and labelled as theirs."""
        pieces = []
        for cell, run in groupby(outputs, lambda o: isinstance(o, Output) and o.saved and o.place):
            html = Markup().join(self._output(output, for_staff) for output in run)
            whose = "the student's" if for_staff else "your"
            label = f"Saved in {whose} notebook under {cell}. It is not from the grader's run."
            pieces.append(_SAVED.format(label, html) if cell else html)
        return Markup().join(pieces)

    def _picture(self, picture: Output) -> Output:
        """Many cells can show one picture, and each holds a copy, so repeats are limited."""
        if picture.data in self._pictures and picture.mime != "note":
            self._repeats_left -= len(picture.data)
            if self._repeats_left < 0:
                return Output("note", "This picture is shown above.", picture.place)
        self._pictures.add(picture.data)
        return picture

    def _output(self, output: Text | Output, for_staff: bool) -> Markup:
        if isinstance(output, Text):
            return self(output)
        if output.mime == "text/markdown":
            return self(Text("markdown", output.data))
        if output.mime == "text/html":
            source, embedded = _without_embedded(encodable(output.data))
            if len(source) > self._html_left:
                return _NOTE.format("Some HTML is left out: there is too much for one page.")
            self._html_left -= len(source)
            return _with_pictures(displayed_html(source), embedded)
        if output.mime == PLOTLY:
            self._charts_left -= 1
            if self._charts_left < 0:
                return _NOTE.format(f"A chart is left out: a page shows {CHARTS_ON_A_PAGE}.")
            return chart_html(encodable(output.data), framed=for_staff)
        return _plain_output(output, "A picture")


def output_html(output: Output, description: str = "") -> Markup:
    """`description` stands in for a picture."""
    if description:
        return _plain_output(output, description)
    return PageOfCells().outputs([output])


def _plain_output(output: Output, description: str) -> Markup:
    if output.mime.startswith("image/"):
        mime = output.mime.replace("*", "png")  # browsers go by the content
        return _ENLARGING.format(_IMAGE.format(description, mime, encodable(output.data)))
    if output.mime == "note":
        return _NOTE.format(Markup(inline_html(encodable(output.data[:SHOWN_COLUMNS]))))
    if output.mime == "application/pdf":
        return _NOTE.format("Its pages are not copied into this report.")
    printed = _PLAIN.format(_as_on_screen(output.data))
    return _ERROR.format(encodable(output.place), printed) if output.mime == "error" else printed


def _without_embedded(source: str) -> tuple[str, tuple[Output, ...]]:
    """Gives each picture in the text a short address, so that it does not count as text."""
    pictures: list[Output] = []

    def set_aside(address: re.Match[str]) -> str:
        place, is_svg = f"embedded:{len(pictures)}", address[1] == "image/svg+xml"
        pictures.append(Output("image/svg+xml" if is_svg else "image/*", address[2], place))
        return place

    return DATA_ADDRESS.sub(set_aside, source), tuple(pictures)


def _with_pictures(clean: str, pictures: Iterable[Output]) -> Markup:
    """Each picture is shown once: where the text first names it, or else below."""
    waiting = {picture.place: picture for picture in pictures}
    known = set(waiting)

    def place(tag: re.Match[str]) -> str:
        if tag[1] != "img":
            return tag[0]
        said = {key: unescape(value) for key, value in re.findall(r' (\w+)="([^"]*)"', tag[2])}
        address, description = unquote(said.get("title", "")), said.get("alt") or "A picture"
        if address in waiting:
            return _plain_output(waiting.pop(address), description)
        fate = "shown above" if address in known else "not shown, as it is kept outside the text"
        return Markup("<em>[{}: {}]</em>").format(description, fate)

    html = Markup(_CLEAN_TAG.sub(place, str(clean)))
    return html + Markup().join(_plain_output(rest, "A picture") for rest in waiting.values())


def _as_on_screen(printed: str) -> str:
    """What a terminal would be left showing, with the middle of a long log left out."""
    lines = printed.rstrip().split("\n")
    if (extra := len(lines) - SHOWN_LINES) > 1:
        half = SHOWN_LINES // 2
        lines[half:-half] = [f"… {extra:,} lines left out …"]
    redrawn = (TERMINAL_CODES.sub("", line.rstrip("\r").rpartition("\r")[2]) for line in lines)
    cut = (line[:SHOWN_COLUMNS] + " …" * (len(line) > SHOWN_COLUMNS) for line in redrawn)
    return encodable("\n".join(cut))
