"""One student's place on one assignment: their deadline, and the attempts that could count."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from sqlite3 import Connection, Row
from typing import NamedTuple

from grader.gradebook import lms_deadlines
from grader.gradebook.codec import load
from grader.gradebook.model import AttemptChoice, Extension, LmsDeadline, Stamp
from grader.gradebook.register import student_of
from grader.roster import Student
from grader.settings import Settings

# An attempt with no time, such as a mended copy of a late hand-in, is as late as the one before.
_TIME_BEFORE = """(SELECT submitted_at FROM attempts earlier
    WHERE assignment = attempts.assignment AND student = attempts.student AND id < attempts.id
    AND NOT withdrawn AND NOT attempts.called_late ORDER BY latest DESC LIMIT 1)"""


class DatedAttempt(NamedTuple):
    """What the rules on lateness and the best attempt need to know of an attempt."""

    id: int
    submitted_at: datetime | None
    problem: str
    late_untimed: bool  # the LMS called it late, and no time says by how much


class Entry(NamedTuple):
    assignment: str
    student: Student
    lms: Mapping[str, str]
    extension: Extension | None
    excused: Stamp | None
    due: datetime | None  # this student's, after any extension
    rule: AttemptChoice
    latest: DatedAttempt | None
    contenders: list[DatedAttempt]  # those that could count, the latest last
    attempts: int
    waiting: bool  # the latest, or a contender, has yet to be graded


def time_of(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if stored else None


def entries(
    db: Connection, settings: Settings, assignment: str, who: str | Collection[str] | None = None
) -> list[Entry]:
    """In order of id: everyone who is listed, or only the given ids."""
    where = "WHERE assignment = :name"
    if who is not None:
        where += " AND student IN (SELECT value FROM json_each(:who))"
    key = {"name": assignment, "who": json.dumps([who] if isinstance(who, str) else [*(who or ())])}
    attempts = defaultdict(list)
    for row in db.execute(
        f"""SELECT id, student, withdrawn, called_late,
            coalesce(submitted_at, {_TIME_BEFORE}) AS submitted_at,
            coalesce(first_at, {_TIME_BEFORE}) AS first_at,
            nullif(problem, '""') AS problem, result IS NULL OR outdated AS ungraded
        FROM attempts {where} ORDER BY latest, id""",
        key,
    ):
        attempts[row["student"]].append(row)
    rows = db.execute(
        f"SELECT * FROM enrolments JOIN students ON id = student {where} ORDER BY student", key
    )
    return [_entry(settings, row, attempts[row["student"]]) for row in rows]


def _entry(settings: Settings, row: Row, attempts: list[Row]) -> Entry:
    lms = json.loads(row["lms"])
    extension = load(Extension, row["extension"]) if row["extension"] else None
    latest = [each for each in attempts if each["id"] == row["attempt"]]
    earlier = [each for each in attempts if each["id"] != row["attempt"] and not each["withdrawn"]]
    rule: AttemptChoice
    if contenders := [each for each in attempts if each["id"] == row["chosen"]]:
        rule = "chosen"
    elif settings.counts_best(row["assignment"]):
        rule, contenders = "best", earlier + latest
    else:
        rule, contenders = "latest", latest
    last = [_work(settings, each, "latest") for each in latest]
    return Entry(
        row["assignment"],
        student_of(row),
        lms,
        extension,
        load(Stamp, row["excused"]) if row["excused"] else None,
        lms_deadlines.deadline(settings, row["assignment"], extension, LmsDeadline.among(lms)),
        rule,
        last[0] if last else None,
        last if rule == "latest" else [_work(settings, each, rule) for each in contenders],
        len({each["id"] for each in earlier + latest + contenders}),
        row["attempt"] != row["graded"] or any(each["ungraded"] for each in contenders),
    )


def _work(settings: Settings, row: Row, rule: AttemptChoice) -> DatedAttempt:
    # Handing the same files in again does not take back the first time that they came.
    time = time_of(row["submitted_at" if rule == "latest" else "first_at"])
    if time and settings.timezone:
        time = time.astimezone(settings.timezone)
    problem = json.loads(row["problem"]) if row["problem"] else ""
    return DatedAttempt(row["id"], time, problem, bool(row["called_late"] and not time))
