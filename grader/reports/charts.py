"""Plotly's charts, which only its own script can draw. A student gives it only data."""

import hashlib
from base64 import b64encode
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from markupsafe import Markup

NO_REQUESTS = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:"

_IN_PAGE = Markup(
    '<div data-chart="{}"><p class="left-out">'
    "A Plotly chart goes here. To see it, open this file in a browser that runs scripts.</p></div>"
)
# The chart's data goes in the frame's name, which takes no script and no further request.
_FRAMED = Markup(
    '<iframe class="chart" title="A Plotly chart" sandbox="allow-scripts" loading="lazy" '
    'tabindex="-1" src="work/chart" name="{}"></iframe>'
)
_LACKING = Markup(
    '<p class="left-out">This chart is not shown: '
    "the grading machine needs <code>plotly</code> for it.</p>"
)


def chart_html(spec: str, framed: bool) -> Markup:
    """A marking page can save marks, so there the script runs in a frame that cannot."""
    return (_FRAMED if framed else _IN_PAGE).format(spec) if chart_script() else _LACKING


@cache
def chart_script() -> str:
    """The installed library and our use of it. Empty if Plotly is not installed."""
    if not (plotly := find_spec("plotly")) or not plotly.origin:
        return ""
    library = Path(plotly.origin).with_name("package_data") / "plotly.min.js"
    own = files("grader.reports") / "templates" / "charts.js"
    script = f"{library.read_text(encoding='utf-8')};\n{own.read_text(encoding='utf-8')}"
    return script.replace("</script", r"<\/script").replace("<!--", r"\x3c!--")


@cache
def chart_policy() -> str:
    """Allows no request and no other script. Plotly needs `eval` to compile its WebGL code."""
    scripts = f"{source_hash(chart_script())} 'unsafe-eval'"
    return f"{NO_REQUESTS} blob:; style-src 'unsafe-inline'; script-src {scripts}"


def source_hash(inline: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
