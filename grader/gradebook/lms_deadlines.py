"""Squares the course's deadlines with those that an LMS shows. Pure functions."""

from collections.abc import Mapping
from datetime import datetime

from grader.gradebook import rules
from grader.gradebook.model import Extension, LmsDeadline
from grader.settings import LatePolicy, Settings
from grader.text import count


def deadline(
    settings: Settings, assignment: str, extension: Extension | None, shown: LmsDeadline
) -> datetime | None:
    """The LMS's deadline counts if it is the student's own, or if [lms] leaves it to the LMS."""
    if not (settings.of(assignment).due or settings.lms):
        return None
    theirs = shown.exact and shown.exact.astimezone(settings.timezone or shown.exact.tzinfo)
    ours = rules.deadline(settings.of(assignment).due or theirs, extension)
    if not shown.personal:
        return ours
    # Not their sum: staff may have entered one extension in both places.
    return max(ours, theirs, key=datetime.timestamp) if extension and ours and theirs else theirs


def disputes(
    submitted_at: datetime | None,
    due: datetime | None,
    extension: Extension | None,
    lms: Mapping[str, str],
    policy: LatePolicy,
) -> list[str]:
    """Why the LMS's record shows that the days late may be wrong, if it does."""
    if due is None or submitted_at is None:
        if due and lms.get("late") == "yes" and not extension:
            return ["the LMS calls it late, but gave no time: give a --worksheet with the times"]
        return []
    shown, days = LmsDeadline.among(lms), rules.days_late(submitted_at, due, policy)
    fewest, most = (
        rules.days_late(submitted_at, bound.astimezone(due.tzinfo), policy) if bound else days
        for bound in (shown.latest, shown.earliest)
    )
    # With an extension, staff chose to be kinder than the LMS.
    if days <= most and (days >= fewest or extension):
        return []
    theirs = _lateness(most if days > most else fewest)
    return [
        f"the LMS has it {theirs}, but {submitted_at:%Y-%m-%d %H:%M} is {_lateness(days)} for a "
        f"deadline of {due:%Y-%m-%d %H:%M %Z}: make `due` and `timezone` in course.toml agree "
        "with the LMS, or give an extension"
    ]


def _lateness(days: int) -> str:
    return f"{count(days, 'day')} late" if days else "on time"
