"""The Jinja environment, and the frame that lets a page run or load only what it was given."""

from base64 import b64encode
from datetime import datetime
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from grader.reports.charts import NO_REQUESTS, chart_policy, chart_script, source_hash
from grader.reports.markup import STYLESHEET, PageOfCells, output_html
from grader.reports.prose import comment_html
from grader.results.record import Output, Verdict
from grader.results.short_forms import inline_html
from grader.results.tiers import metric_text
from grader.text import TERMINAL_CODES, count, encodable, number

# A sign and a word, so that no verdict rests on colour.
VERDICTS = {
    Verdict.CORRECT: ("✓", "Correct"),
    Verdict.PARTIAL: ("◐", "Partly right"),
    Verdict.WRONG: ("✗", "Not right"),
    Verdict.ERROR: ("!", "Raised an error"),
    Verdict.OVER_LIMIT: ("!", "Over a limit"),
    Verdict.NOT_ATTEMPTED: ("○", "Not attempted"),
    Verdict.NEEDS_MARKING: ("…", "To be marked"),
    Verdict.GRADER_FAULT: ("…", "Not graded yet"),
}


def render(page: str, script: str = "", charts: bool = False, **context: object) -> str:
    """Fills templates/PAGE.html, with PAGE.css and the named script, or the charts', inside it."""
    template = ENVIRONMENT.get_template(f"{page}.html")
    frame = _frame(page, script, charts and bool(chart_script()))
    return encodable(template.render(frame, **context, cell_html=PageOfCells()))


@cache
def _frame(page: str, script_name: str, charts: bool) -> dict[str, str]:
    style = STYLESHEET + _asset(f"{page}.css")
    script = script_name and _asset(script_name)
    policy = f"{NO_REQUESTS}; style-src {source_hash(style)}"
    if charts:
        script, policy = chart_script(), chart_policy()
    elif script:
        policy += f"; script-src {source_hash(script)}"
    return {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}


def _asset(name: str) -> str:
    return (files("grader.reports") / "templates" / name).read_text(encoding="utf-8")


def _size(size: int) -> str:
    if size < 1000:
        return count(size, "byte")
    return f"{size / 1e3:.0f} kB" if size < 999_500 else f"{size / 1e6:.1f} MB"


def _day(moment: datetime) -> str:
    return f"{moment.day} {moment:%B %Y}"


def time(moment: datetime) -> str:
    return f"{_day(moment)}, {moment:%H:%M %Z}"


def _inline(text: str) -> Markup:
    # Keras, for one, writes terminal colours into its exceptions' messages.
    return Markup(inline_html(TERMINAL_CODES.sub("", text)))


def _comment(text: str) -> Markup:
    return Markup(comment_html(encodable(TERMINAL_CODES.sub("", text))))


def _picture(svg: str) -> Markup:
    image = Output("image/svg+xml", b64encode(encodable(svg).encode()).decode())
    return output_html(image, "Your result beside the expected one")


ENVIRONMENT = Environment(
    loader=PackageLoader("grader.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
ENVIRONMENT.globals["VERDICTS"] = VERDICTS
ENVIRONMENT.filters.update(
    inline=_inline,
    comment=_comment,
    output=output_html,
    size=_size,
    picture=_picture,
    number=number,
    metric=metric_text,
    counted=count,
    day=_day,
    time=time,
)
