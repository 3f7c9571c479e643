"""The staff page: how the class did, and what needs a person."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from markupsafe import Markup

from grader.gradebook import Gradebook, QuestionStanding, Standing
from grader.reports.attention import concerns, decisions
from grader.reports.mistakes import patterns
from grader.reports.pages import VERDICTS, render
from grader.results.record import Metric, Outline, QuestionOutline, Verdict
from grader.results.tiers import as_metric
from grader.text import count, number

BANDS = 10


@dataclass(frozen=True)
class _QuestionRow:
    outline: QuestionOutline
    verdicts: Counter[Verdict]
    scores: list[float]  # only those that are settled


@dataclass(frozen=True)
class _MetricRow:
    metric: Metric
    values: list[float]  # the best first

    @property
    def median(self) -> float | None:
        return as_metric(statistics.median(self.values))


def staff_page(
    book: Gradebook, outline: Outline, standings: Sequence[Standing], files: Mapping[str, str]
) -> str:
    graded = [standing for standing in standings if standing.was_graded]
    scores = [standing.score for standing in graded]
    mistakes, hard_checks = patterns(book.failures(outline.name), graded)
    measured = book.metrics(outline)
    return render(
        "staff",
        script="staff.js",
        title=outline.title,
        outline=outline,
        standings=standings,
        students={standing.student.id: standing.student for standing in standings},
        files=files,
        zone=book.course.settings.timezone,
        graded=graded,
        mean=statistics.fmean(scores) if scores else 0,
        median=statistics.median(scores) if scores else 0,
        bands=_bands(scores, outline.max_score),
        questions=[_question_row(q, n, graded) for n, q in enumerate(outline.questions)],
        measured=measured,
        metrics=[_metric_row(m, measured[m.name], graded) for m in outline.metrics],
        mistakes=mistakes,
        hard_checks=hard_checks,
        concerns=concerns(standings),
        decisions=decisions(outline, standings),
        status=_status,
        score_cell=_score_cell,
    )


def _status(standing: Standing) -> str:
    if standing.excused:
        return "excused"
    late = f"{count(standing.days_late, 'day')} late"
    late += f" (−{number(standing.penalty)})" if standing.penalty else ""
    late += f", {free.spent} free" if (free := standing.late_days) and free.spent else ""
    words = {
        "missing": standing.missing,
        "file problem": standing.problem,
        "held": standing.held,
        late: standing.days_late,
        "extension": standing.extension,
    }
    return ", ".join(word for word, applies in words.items() if applies)


@lru_cache(maxsize=1024)  # a large class has many cells, and few different ones
def _score_cell(question: QuestionStanding) -> Markup:
    score = "–" if question.verdict.pending else number(question.score)
    cell = Markup('<td class="n {}" data-sign="{}" title="{}">{}</td>')
    return cell.format(question.verdict, *VERDICTS[question.verdict], score)


def _bands(scores: list[float], max_score: float) -> list[int]:
    """Students per tenth of full marks. A band holds its lower edge, and the last holds both."""
    counts = Counter(min(BANDS - 1, int(round(BANDS * s / (max_score or 1), 6))) for s in scores)
    return [counts[band] for band in range(BANDS)]


def _metric_row(metric: Metric, values: Mapping[str, float], graded: list[Standing]) -> _MetricRow:
    kept = (values[s.student.id] for s in graded if s.student.id in values)
    return _MetricRow(metric, sorted(kept, key=metric.tiers.merit, reverse=True))


def _question_row(question: QuestionOutline, position: int, graded: list[Standing]) -> _QuestionRow:
    answers = [standing.questions[position] for standing in graded]
    verdicts = Counter(answer.verdict for answer in answers)
    return _QuestionRow(question, verdicts, [a.score for a in answers if not a.verdict.pending])
