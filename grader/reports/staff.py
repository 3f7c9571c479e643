"""The staff page."""

from collections.abc import Mapping, Sequence

from grader.gradebook import Gradebook, Standing
from grader.reports.pages import render
from grader.results.record import Outline


def staff_page(
    book: Gradebook, outline: Outline, standings: Sequence[Standing], files: Mapping[str, str]
) -> str:
    return render("staff", title=outline.title, standings=standings, files=files)
