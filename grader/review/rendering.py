"""Fills the templates, with the same filters as the reports."""

import json
import re
from collections.abc import Collection
from itertools import count
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader
from markupsafe import Markup

from grader.reports.markup import PageOfCells
from grader.reports.pages import ENVIRONMENT as _REPORTS
from grader.review.facts import Facts, states
from grader.review.groups import alias
from grader.review.labels import hidden_name, without_file_names
from grader.review.shared import NAME_COOKIE, Shared, Visit
from grader.text import encodable

_ENVIRONMENT = _REPORTS.overlay(loader=PackageLoader("grader.review"))


def page(
    visit: Visit, template: str, assignment: str, facts: Facts | None = None, /, **context: object
) -> HTMLResponse:
    def url(path: str, **query: object) -> str:
        query = {"assignment": assignment, "names": visit.names, **query}
        given = {key: value for key, value in query.items() if value}
        return f"{visit.shared.path}/{path}?{urlencode(given)}"

    zone = visit.book.course.settings.timezone
    return _filled(
        visit.shared,
        template,
        200,
        ta=visit.ta,
        names=visit.names,
        assignment=assignment,
        facts=states(facts or {}),
        url=url,
        alias=lambda student: alias(assignment, student),
        zone=zone,
        local=lambda moment: moment.astimezone(zone),
        report_problem=visit.shared.reports.problem,
        **context,
    )


def plain_page(shared: Shared, template: str, status: int, message: str = "") -> HTMLResponse:
    """For when there is no TA or no assignment to speak of."""
    return _filled(
        shared, template, status, ta="", assignment="", facts={}, report_problem="", message=message
    )


def _filled(shared: Shared, template: str, status: int, **context: object) -> HTMLResponse:
    context |= {"root": shared.path, "NAME_COOKIE": NAME_COOKIE, "cell_html": PageOfCells()}
    html = _ENVIRONMENT.get_template(f"{template}.html").render(context)
    return HTMLResponse(encodable(html), status)


def _with_lines_marked(cell: Markup, lines: Collection[int]) -> Markup:
    numbers = count(1)
    return Markup(
        re.sub(
            '<span class="line">',
            lambda tag: '<span class="line shared">' if next(numbers) in lines else tag[0],
            cell,
        )
    )


_ENVIRONMENT.filters = _REPORTS.filters | {
    "json": lambda value: json.dumps(value, default=vars),
    "hidden_name": hidden_name,
    "without_file_names": without_file_names,
    "with_lines_marked": _with_lines_marked,
}
