"""An attempt's score on each question, from the grader's and from people's marks."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from sqlite3 import Connection
from typing import NamedTuple

from grader.gradebook import rules
from grader.gradebook.codec import load
from grader.gradebook.entries import DatedAttempt, Entry
from grader.gradebook.model import Mark, QuestionStanding, Rubric
from grader.gradebook.register import ListedQuestion
from grader.results.record import Verdict

_Graded = tuple[str, float, float]  # verdict, score, max_score
Paper = Mapping[str, tuple[ListedQuestion, Rubric]]  # each question with its rubric, by name


class StoredMark(NamedTuple):
    stored: str | None = None
    attempt: int | None = None  # the one that it was given to


class StoredAnswer(NamedTuple):
    """What is stored of one question in one student's attempt."""

    student: str
    attempt: int | None
    graded: _Graded | None
    likeness: str
    typed: bytes | None  # the answer's cells, as JSON
    mark: StoredMark
    split: int


# An attempt's own mark, or else the last that was given to any other.
_MARK = "CASE WHEN own.attempt THEN own.mark ELSE m.mark END, coalesce(own.attempt, m.attempt)"


def slots(
    db: Connection, assignment: str, question: str, attempts: Mapping[str, int | None]
) -> dict[str, StoredAnswer]:
    """By student, in these attempts. One query, since it may be the whole class."""
    rows = db.execute(
        f"""SELECT verdict, score, max_score, likeness, data, {_MARK}, split, asked.key
        FROM json_each(:attempts) asked
        LEFT JOIN scores s ON s.attempt = asked.value AND s.question = :question
        LEFT JOIN blobs ON digest = answer
        LEFT JOIN marks m
            ON m.assignment = :assignment AND m.student = asked.key AND m.question = :question
        LEFT JOIN attempt_marks own ON own.attempt = asked.value AND own.question = m.question""",
        {"assignment": assignment, "question": question, "attempts": json.dumps(attempts)},
    )
    found = {}
    for *graded, likeness, typed, stored, marked, split, who in rows:
        score, mark = tuple(graded) if graded[0] else None, StoredMark(stored, marked)
        found[who] = StoredAnswer(
            who, attempts[who], score, likeness or "", typed, mark, split or 0
        )
    return found


def scored(
    db: Connection, paper: Paper, entry: Entry, work: DatedAttempt | None
) -> tuple[tuple[QuestionStanding, ...], dict[str, StoredMark]]:
    """Each question of the paper as it stands in this attempt, and the marks as stored."""
    attempt = work.id if work else None
    rows = db.execute(
        f"""SELECT m.question, {_MARK}
        FROM marks m LEFT JOIN attempt_marks own ON own.attempt = ? AND own.question = m.question
        WHERE assignment = ? AND student = ?""",
        [attempt, entry.assignment, entry.student.id],
    )
    marks, scores = {row[0]: StoredMark(*row[1:]) for row in rows}, _scores(db, attempt)
    questions = [
        standing_on(db, *asked, entry, work, scores.get(name), marks.get(name))
        for name, asked in paper.items()
    ]
    return tuple(questions), marks


def standing_on(
    db: Connection,
    asked: ListedQuestion,
    rubric: Rubric,
    entry: Entry,
    work: DatedAttempt | None,
    graded: _Graded | None,
    mark: StoredMark | None,
) -> QuestionStanding:
    attempt = work.id if work else None
    if graded is None and (work is None or work.problem):
        graded = (Verdict.NOT_ATTEMPTED, 0.0, asked.points)
    if mark and mark.stored:
        if mark.attempt == attempt or mark.attempt is None or entry.rule == "latest":
            return _marked(asked, graded, mark.stored, rubric, mark.attempt != attempt)
        # A mark stays with its attempt, but changing attempts must not shed a deduction unseen.
        if all(
            _marked(asked, each, mark.stored, rubric, False).score < _unmarked(asked, each).score
            for each in (graded, _scores(db, mark.attempt).get(asked.name))
        ):
            return replace(
                _marked(asked, graded, mark.stored, rubric, True),
                held=f"a mark took points off `{asked.name}` in another attempt",
            )
    return _unmarked(asked, graded)


def _scores(db: Connection, attempt: int | None) -> dict[str, _Graded]:
    query = "SELECT question, verdict, score, max_score FROM scores WHERE attempt = ?"
    return {row[0]: row[1:] for row in db.execute(query, [attempt])}


# A class has few distinct outcomes and marks, so the immutable values below are shared.
@lru_cache(maxsize=1024)
def _unmarked(question: ListedQuestion, graded: _Graded | None) -> QuestionStanding:
    name, title, points, bonus = question
    if graded is None or abs(graded[2] - points) > 1e-6:
        fault, held = Verdict.GRADER_FAULT, f"`{name}` is new or has changed, and needs a regrade"
        return QuestionStanding(
            name, title, fault, 0.0, points, fault, 0.0, needs_regrade=True, held=held, bonus=bonus
        )
    verdict, score = Verdict(graded[0]), graded[1]
    held = {
        Verdict.NEEDS_MARKING: f"`{name}` needs marking",
        Verdict.GRADER_FAULT: f"the grader failed on `{name}`",
    }.get(verdict, "")
    return QuestionStanding(
        name, title, verdict, score, points, verdict, score, held=held, bonus=bonus
    )


@lru_cache(maxsize=1024)
def _marked(
    question: ListedQuestion, graded: _Graded | None, stored: str, rubric: Rubric, stale: bool
) -> QuestionStanding:
    return rules.with_mark(_unmarked(question, graded), load(Mark, stored), rubric, stale)
