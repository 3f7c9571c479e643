"""Writes the archive that returns each student's report through an LMS."""

import html
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from grader.gradebook import Gradebook, Standing
from grader.interop.lms import brightspace, canvas, moodle
from grader.interop.lms.remarks import naming
from grader.reports import student_page
from grader.reports.pages import counted
from grader.results.short_forms import captioned, titled

FEEDBACK_NAMES: dict[str, Callable[[Standing], str | None]] = {
    "Moodle": moodle.feedback_name,
    "Canvas": canvas.feedback_name,
    "Brightspace": brightspace.feedback_name,
}


def summary(standing: Standing, maximum: float | None = None) -> list[str]:
    """A line for each question and comment, for the student. `maximum` is the LMS's."""
    lines = []
    for q in standing.questions:
        lines.append(f"{captioned(titled(q.title, q.bonus))} {q.score:g} of {q.max_score:g}.")
        lines += [f"• {comment}" for comment in q.comments]
    if standing.penalty:
        lines.append(f"{counted(standing.days_late, 'day')} late: {standing.penalty:g} off.")
    total = f"Total: {standing.score:g} of {standing.max_score:g}"
    if maximum and standing.max_score not in (0, maximum):
        total += f", which is {scaled(standing, maximum)} of {maximum:g}"
    return [*lines, f"{total}."]


def scaled(standing: Standing, maximum: float | None) -> str:
    scale = maximum / standing.max_score if maximum and standing.max_score else 1
    return f"{standing.score * scale:.2f}"


def write_feedback(
    book: Gradebook, name: str, system: str, released: Iterable[Standing], path: Path
) -> list[str]:
    """Returns what to tell staff."""
    final = {standing.student.id for standing in released if not standing.excused}
    readers: dict[str | None, list[Standing]] = defaultdict(list)
    for standing in book.standings(name):
        if not standing.missing:
            readers[FEEDBACK_NAMES[system](standing)].append(standing)
    unreached = readers.pop(None, [])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for entry, group in readers.items():
            first = group[0]
            # A group's one file reaches every member, so it must hold nothing personal.
            if len(group) > 1 and any(_is_personal(s, first) for s in group):
                unreached += group
            elif entry and all(standing.student.id in final for standing in group):
                page = student_page(book, name, first.student.id)
                archive.writestr(entry, _in_form_of(entry, page, first))
            else:
                unreached += group
        written = len(archive.namelist())
    unsent = naming(
        f"{system} has no place for their own report, so send it from reports/{name}/",
        (standing.student.id for standing in unreached if standing.student.id in final),
    )
    return [f"{path} holds {counted(written, 'feedback file')}.", *unsent]


def _is_personal(standing: Standing, other: Standing) -> bool:
    return bool(standing.extension or standing.excused) or summary(standing) != summary(other)


def _in_form_of(entry: str, page: str, standing: Standing) -> str | bytes:
    """Canvas shows feedback under the submitted file's name, so it must open as that."""
    if entry.lower().endswith(".zip"):
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr("feedback.html", page)
        return data.getvalue()
    if not entry.lower().endswith(".ipynb"):
        return page
    text = "\n".join(summary(standing))
    report = {"output_type": "display_data", "metadata": {}}
    cells: list[dict[str, object]] = [
        {"cell_type": "markdown", "source": f"# Feedback\n\n<pre>{html.escape(text)}</pre>"},
        {
            "cell_type": "code",
            "source": "",
            "execution_count": None,
            "outputs": [report | {"data": {"text/html": page, "text/plain": text}}],
        },
    ]
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}}
    return json.dumps(notebook | {"cells": [cell | {"metadata": {}} for cell in cells]})
