"""The page that ranks a class by each metric, for the class to see."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from grader.errors import GraderError
from grader.gradebook import Gradebook, Standing
from grader.reports.pages import render
from grader.results.record import Metric


class _Row(NamedTuple):
    rank: int
    label: str
    metric: float


def leaderboard_page(book: Gradebook, name: str, with_names: bool = False) -> str:
    outline, standings = book.outline(name), book.standings(name)
    if not outline.metrics:
        raise GraderError(
            f"`{name}` has no metric to rank by. Give a check `tiers=`, "
            f"then run `grader grade {name}`."
        )
    measured = book.metrics(outline)
    aliases = {standing.student.id: book.alias(name, standing) for standing in standings}
    tables = []
    for metric in outline.metrics:
        # A team shares an alias, and so a row.
        entries: dict[tuple[str, float], list[str]] = defaultdict(list)
        for standing in standings:
            student = standing.student
            if student.id in measured[metric.name] and _competes(standing, metric):
                entry = aliases[student.id], measured[metric.name][student.id]
                entries[entry].append(student.name or student.id)
        labelled = (
            (", ".join(names) if with_names else alias, value)
            for (alias, value), names in entries.items()
        )
        tables.append((metric, _ranked(labelled, metric)))
    titles = {question.name: question.title for question in outline.questions}
    return render(
        "leaderboard", title=outline.title, tables=tables, titles=titles, with_names=with_names
    )


def _competes(standing: Standing, metric: Metric) -> bool:
    """Not if they are excused, or if staff set the question's score to 0."""
    [question] = (q for q in standing.questions if q.name == metric.question)
    voided = question.mark and question.mark.score == 0 and not question.stale
    return not (standing.excused or voided or question.needs_regrade)


def _ranked(entries: Iterable[tuple[str, float]], metric: Metric) -> list[_Row]:
    """Ties go by label: in the order of the class list, they would tell who is who."""
    rows: list[_Row] = []
    for label, value in sorted(entries, key=lambda e: (-metric.tiers.merit(e[1]), e[0])):
        is_tied = rows and rows[-1].metric == value
        rows.append(_Row(rows[-1].rank if is_tied else len(rows) + 1, label, value))
    return rows
