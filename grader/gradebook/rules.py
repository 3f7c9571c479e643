"""How marks, deadlines and weights turn automatic scores into final ones. Pure functions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from grader.errors import GraderError
from grader.gradebook.model import Extension, Mark, QuestionStanding, Rubric
from grader.results.record import Verdict
from grader.settings import LatePolicy, Settings


def with_mark(
    question: QuestionStanding, mark: Mark, rubric: Rubric, stale: bool
) -> QuestionStanding:
    items = tuple(item for item in rubric.items if item.id in mark.items)
    points = question.max_score
    question = replace(question, mark=mark, items=items, stale=stale)
    if stale:
        return replace(question, held=f"the mark on `{question.name}` is for an earlier answer")
    if mark.score is not None:
        start = mark.score
    elif not items:
        return question
    elif rubric.start != "automatic":
        start = points if rubric.start == "full" else 0
    elif question.verdict is Verdict.GRADER_FAULT:
        return question  # there is no automatic score to add to
    else:
        start = question.score
    score = round(float(min(points, max(0, start + sum(item.points for item in items)))), 6)
    held = ""
    if start > points:
        held = f"the mark of {start:g} on `{question.name}` exceeds its {points:g} points"
    question = replace(question, verdict=Verdict.of_score(score, points), score=score, held=held)
    if question.doubted and not held:
        moved = f"from {question.moved_from:g} to {question.automatic_score:g}"
        held = f"the automatic score of `{question.name}` went {moved} after it was marked"
    return replace(question, held=held)


def has_unseen_loss(questions: Sequence[QuestionStanding]) -> bool:
    """Whether marks were lost, and nobody has looked at why.

    Marking a written answer says nothing about work that the grader may have missed.
    """
    short = [q for q in questions if q.automatic_verdict.falls_short]
    return bool(short) and not any(q.mark and q.mark.score is not None for q in short)


def deadline(due: datetime | None, extension: Extension | None) -> datetime | None:
    if due is None or extension is None:
        return due
    if extension.until:
        return max(due, extension.until.astimezone(due.tzinfo), key=datetime.timestamp)
    return due + timedelta(days=extension.days)


def days_late(submitted_at: datetime | None, due: datetime | None, policy: LatePolicy) -> int:
    """Days begun since the grace period ended. They end by the wall clock, in `due`'s zone."""
    if submitted_at is None or due is None:
        return 0
    # The deadline's whole minute is on time. UTC, as times in one zone compare by wall clock.
    handed_in = submitted_at.astimezone(UTC).replace(second=0, microsecond=0)
    handed_in -= timedelta(minutes=policy.grace_minutes)
    days = max(0, (handed_in - due).days - 1)
    while handed_in.timestamp() > (due + timedelta(days=days)).timestamp():
        days += 1
    return days


def penalty(days: int, earned: float, max_score: float, policy: LatePolicy) -> float:
    """Bonus points above full marks shrink at the same rate, so that 100% leaves nothing."""
    percent = min(days * policy.percent_per_day, policy.max_percent)
    return round(min(earned, max(earned, max_score) * percent / 100), 6)


def dropped(fractions: Mapping[str, float], settings: Settings) -> list[str]:
    """Each category's lowest, and of equals the heaviest. One is always kept."""
    weights = {name: settings.of(name).weight for name in fractions}
    ranked = sorted(fractions, key=lambda name: (round(fractions[name], 9), -weights[name], name))
    found = []
    for title, category in settings.categories.items():
        own = [name for name in ranked if weights[name] and settings.of(name).category == title]
        found += own[:-1][: category.drop_lowest]
    return sorted(found)


def course_percent(fractions: Mapping[str, float], settings: Settings) -> float | None:
    """The weighted mean of each category, and then of the categories that have any work."""
    by_category: dict[str | None, list[tuple[float, float]]] = {}
    for name, fraction in fractions.items():
        assignment = settings.of(name)
        if not assignment.weight:
            continue
        if settings.categories and assignment.category is None:
            raise GraderError(
                f"course.toml has [categories], but `{name}` is in none. "
                f"Set `category`, or weight = 0, under [assignments.{name}]."
            )
        by_category.setdefault(assignment.category, []).append((fraction, assignment.weight))
    means = [
        (_mean(pairs), 1 if category is None else settings.categories[category].share)
        for category, pairs in by_category.items()
    ]
    return round(100 * _mean(means), 6) if any(share for _, share in means) else None


def _mean(pairs: list[tuple[float, float]]) -> float:
    return math.fsum(value * weight for value, weight in pairs) / sum(w for _, w in pairs)
