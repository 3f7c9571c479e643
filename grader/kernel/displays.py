"""Chooses what to keep of something displayed: in a grading kernel, or in a saved notebook."""

import hashlib
import json
import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from grader.kernel.simple_html import simple_html
from grader.limits import MB
from grader.results.record import PLOTLY, VEGA, Output
from grader.text import encodable

IMAGE_TYPES = ("image/png", "image/jpeg", "image/svg+xml")
RICH_TYPES = ("text/html", "text/markdown", "text/latex", "application/javascript")
LONGEST_RICH = 8 * MB  # characters of one chart, or of HTML with its pictures

_CHART = re.compile(r"application/vnd\.(plotly|vega|vegalite)\.v\d+[+.]json")
# Where the HTML of Plotly and of Altair hands a chart's data to a script.
_PLOTLY_CALL = re.compile(r'Plotly\.newPlot\(\s*+"[^"]{0,100}",\s*+(?=\[)')
_ALTAIR_CALL = re.compile(r'vegaEmbed\)\);\s*+\}\s*+\}\)\((?=\{")')
_ACTIVE = re.compile(r"<(script|iframe|svg|canvas|video|audio|object|embed)\b", re.IGNORECASE)
_COLOURED_TABLE = re.compile(r"#T_\w{1,60} \{[^}]{0,200}color")  # by pandas' `style`
_NO_WORDS = re.compile(r"<[^\n]{0,200}>|\s*")  # such as `<IPython.core.display.HTML object>`
_BRACKETS = {r"\[": "$$", r"\]": "$$", r"\(": "$", r"\)": "$"}


def chosen(bundle: Mapping[str, Any]) -> list[Output]:
    """`bundle` holds one thing in several forms, by MIME type. Pictures are kept as they came."""
    for mime, spec in bundle.items():
        if kind := _CHART.fullmatch(str(mime)):
            moves = isinstance(spec, dict) and bool(spec.get("frames"))
            still = [left_out("Of this animation, only the start is shown.")] * moves
            return [_chart(kind[1] == "plotly", spec), *still]
    if picture := picture_in(bundle):
        return [picture]
    html, markdown, latex, script = (joined(bundle.get(mime)) for mime in RICH_TYPES)
    plain = joined(bundle.get("text/plain"))
    if html:
        return _html(html, plain)
    if latex and not markdown:
        markdown = re.sub(r"\\\\|\\[][()]", lambda sign: _BRACKETS.get(sign[0], sign[0]), latex)
    if markdown:
        return [_within_limit("text/markdown", markdown, "A text")]
    if script:
        return [left_out("A script is left out: none is ever run.", script)]
    return [Output("text/plain", plain)]


def picture_in(bundle: Mapping[str, Any]) -> Output | None:
    others = (mime for mime in bundle if str(mime).startswith("image/"))
    if (mime := next((m for m in (*IMAGE_TYPES, *others) if m in bundle), None)) is None:
        return None
    data = bundle[mime]
    if mime == "image/svg+xml" and "<" in joined(data):
        data = joined(data).encode()
    text = b64encode(data).decode() if isinstance(data, bytes) else joined(data)
    kind: Any = mime if mime in IMAGE_TYPES else "image/*"
    return Output(kind, text)


def joined(value: object) -> str:
    """A notebook holds text whole, or as a list of lines."""
    lines = value if isinstance(value, list) else [value]
    return encodable("".join(line for line in lines if isinstance(line, str)))


def left_out(sentence: str, data: str = "") -> Output:
    return Output("note", sentence, digest=data and digest_of(data))


def digest_of(data: str | bytes) -> str:
    return hashlib.sha256(data if isinstance(data, bytes) else encodable(data).encode()).hexdigest()


def _html(html: str, plain: str) -> list[Output]:
    if len(html) > 4 * LONGEST_RICH:
        return [_within_limit("text/html", html, "Some HTML")]
    if chart := _chart_in(html):
        return [chart]
    if "window.PlotlyConfig" in html:  # it only loads the library
        return []
    # Colab puts buttons beside a data frame. Elsewhere the plain form says what a script would.
    is_active = _ACTIVE.search(html) and 'class="dataframe"' not in html
    if is_active and not _NO_WORDS.fullmatch(plain):
        return [Output("text/plain", plain)]
    if html.count("<") > 100_000:
        return [left_out("Some HTML is left out: it has over 100,000 tags.", html)]
    kept = (
        [_within_limit("text/html", simple, "Some HTML")] if (simple := simple_html(html)) else []
    )
    if is_active:
        kept.append(left_out("Scripts, frames and media in HTML are left out.", html))
    elif _COLOURED_TABLE.search(html):
        kept.append(left_out("This table's colours are left out."))
    return kept


def _chart_in(html: str) -> Output | None:
    read = json.JSONDecoder().raw_decode
    with suppress(ValueError, RecursionError):
        if call := _PLOTLY_CALL.search(html):
            data, end = read(html, call.end())
            return _chart(True, {"data": data, "layout": read(html, html.index("{", end))[0]})
        if call := _ALTAIR_CALL.search(html):
            return _chart(False, read(html, call.end())[0])
    return None


def _chart(is_plotly: bool, spec: object) -> Output:
    if is_plotly and isinstance(spec, dict):  # its `config` would say how the library behaves
        spec = {"data": spec.get("data"), "layout": spec.get("layout")}
    try:
        text = json.dumps(spec, separators=(",", ":"), default=str)
    except (ValueError, TypeError, RecursionError):
        return left_out("A chart is left out: its data could not be read.")
    return _within_limit(PLOTLY if is_plotly else VEGA, text, "A chart")


def _within_limit(mime: Any, data: str, what: str) -> Output:
    if len(data) > LONGEST_RICH:
        return left_out(f"{what} is left out: it is larger than {LONGEST_RICH // MB} MB.", data)
    return Output(mime, data)
