"""Writes the archive that returns each student's report through an LMS."""

import html
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from grader.gradebook import Gradebook, Standing
from grader.interop.lms.grades import summary
from grader.interop.lms.notes import naming
from grader.interop.lms.systems import SYSTEMS
from grader.reports import student_page
from grader.text import count


def write_feedback(
    book: Gradebook, name: str, system: str, released: Iterable[Standing], path: Path
) -> list[str]:
    """Returns what to tell staff."""
    final = {standing.student.id for standing in released if not standing.excused}
    readers: dict[str | None, list[Standing]] = defaultdict(list)
    standings = book.standings(name)
    for standing in standings:
        if not standing.missing:
            readers[SYSTEMS[system].feedback_name(standing)].append(standing)
    unreached = readers.pop(None, [])
    # A group's one file reaches every member, so it must suit them all.
    unready = {s.lms.get("group") for s in standings if s.student.id not in final}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for entry, (first, *others) in readers.items():
            if (
                entry
                and first.student.id in final
                and first.lms.get("team", "") not in unready
                and all(s.student.id in final and _alike(first, s) for s in others)
            ):
                page = student_page(book, name, first.student.id)
                archive.writestr(entry, _in_form_of(entry, page, first))
            else:
                unreached += [first, *others]
        written = len(archive.namelist())
    unsent = naming(
        f"{system} has no place for their own report, so send it from reports/{name}/",
        (standing.student.id for standing in unreached if standing.student.id in final),
    )
    return [f"{path} holds {count(written, 'feedback file')}.", *unsent]


def _alike(one: Standing, other: Standing) -> bool:
    extended = one.extension or other.extension or one.due != other.due
    return not extended and summary(one) == summary(other)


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
