"""An attempt's score on each question, from the grader's and from people's marks."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from sqlite3 import Connection
from typing import NamedTuple

from grader.gradebook import rules
from grader.gradebook.codec import load
from grader.gradebook.entries import Entry, Work
from grader.gradebook.model import Mark, QuestionStanding, Rubric
from grader.gradebook.register import ListedQuestion
from grader.results.record import Verdict

_Graded = tuple[str, float, float]  # verdict, score, max_score
Paper = Mapping[str, tuple[ListedQuestion, Rubric]]  # an assignment's questions, by name


class StoredMark(NamedTuple):
    stored: str | None = None
    attempt: int | None = None  # the one that it was given to
    version: int = 0
    split: int = 0

    def edition(self, revision: int, attempt: int | None, latest: int | None) -> int:
        """Changes with the mark, with each hand-in, and when another attempt comes to count."""
        return self.version + revision + (attempt << 20 if attempt and attempt != latest else 0)


def stored_marks(
    db: Connection, assignment: str, student: str, attempt: int | None
) -> dict[str, StoredMark]:
    """By question: the attempt's own mark, or else the last that was given to any other."""
    rows = db.execute(
        """SELECT m.question, CASE WHEN own.attempt THEN own.mark ELSE m.mark END,
            coalesce(own.attempt, m.attempt), version, split
        FROM marks m LEFT JOIN attempt_marks own ON own.attempt = ? AND own.question = m.question
        WHERE assignment = ? AND student = ?""",
        [attempt, assignment, student],
    )
    return {row[0]: StoredMark(*row[1:]) for row in rows}


def scored(
    db: Connection, paper: Paper, entry: Entry, work: Work | None
) -> tuple[tuple[QuestionStanding, ...], dict[str, StoredMark]]:
    """Each question of the paper as it stands in this attempt, and the marks as stored."""
    attempt = work.id if work else None
    scores = _scores(db, attempt)
    marks = stored_marks(db, entry.assignment, entry.student.id, attempt)
    questions = []
    for name, (asked, rubric) in paper.items():
        graded, mark = scores.get(name), marks.get(name)
        if graded is None and (work is None or work.problem):
            graded = (Verdict.NOT_ATTEMPTED, 0.0, asked.points)
        question = _unmarked(asked, graded)
        if mark and mark.stored:
            if mark.attempt == attempt or mark.attempt is None or entry.rule == "latest":
                question = _marked(asked, graded, mark.stored, rubric, mark.attempt != attempt)
            # A mark stays with its attempt, but changing attempts must not shed a deduction unseen.
            elif all(
                _marked(asked, each, mark.stored, rubric, False).score
                < _unmarked(asked, each).score
                for each in (graded, _scores(db, mark.attempt).get(name))
            ):
                question = replace(
                    _marked(asked, graded, mark.stored, rubric, True),
                    held=f"a mark took points off `{name}` in another attempt",
                )
        questions.append(question)
    return tuple(questions), marks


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
