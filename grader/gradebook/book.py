"""The gradebook, and the one reading of it that reports, exports and the marking page share."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from sqlite3 import Row

from grader.course import Course
from grader.gradebook import lms_deadlines, rules
from grader.gradebook.attempts import Attempts, time_of
from grader.gradebook.class_checks import ClassChecks
from grader.gradebook.codec import load
from grader.gradebook.marking import Marking
from grader.gradebook.model import (
    Answer,
    Extension,
    LmsDeadline,
    Mark,
    QuestionStanding,
    Rubric,
    Stamp,
    Standing,
    Total,
)
from grader.gradebook.register import ListedQuestion, student_of
from grader.gradebook.rubrics import Rubrics
from grader.results.record import Text, Verdict
from grader.roster import Student

_Graded = tuple[str, float, float]  # verdict, score, max_score
_Marked = tuple[str, int | None]  # the stored mark, and the attempt that it holds for

_CLASS = """enrolments e JOIN students ON students.id = e.student
    LEFT JOIN attempts a ON a.id = e.attempt"""


class Gradebook(Attempts, ClassChecks, Marking, Rubrics):
    """Threads may share one, and several processes may each open their own."""

    @classmethod
    @contextmanager
    def open(cls, course: Course) -> Iterator["Gradebook"]:
        """No file is made until something is saved; until then the gradebook reads as empty."""
        book = cls(course)
        with closing(book._database):
            book.assignments()  # a file that cannot be used is refused before any work
            yield book

    def snapshot(self) -> AbstractContextManager[object]:
        """Reads within it see the gradebook at one moment."""
        return self._database.transaction()

    def atomic(self, create: bool = False) -> AbstractContextManager[object]:
        """Nobody else writes between the reads and the changes made within it."""
        return self._database.transaction(write=True, create=create)

    def standings(self, assignment: str) -> list[Standing]:
        """Everyone listed for the assignment, by id."""
        return self._standings(assignment, None)

    def standing(self, assignment: str, student: str) -> Standing:
        with self._database.transaction() as db:
            self._questions(assignment)
            self._enrolment(db, assignment, student)
            return self._standings(assignment, student)[0]

    def answers(self, assignment: str, question: str, student: str | None = None) -> list[Answer]:
        """The answers to one question of all whose work is graded, by id, or of one.

        One who is asked for by id, and sent nothing, has an empty answer.
        """
        with self._database.transaction() as db:
            asked = self._question(assignment, question)
            rubric = self.rubric(assignment, question)
            rows = db.execute(
                f"""SELECT e.student, name, email, e.attempt, problem, verdict, score, max_score,
                    likeness, data, mark, m.attempt AS marked, split,
                    revision + coalesce(version, 0) AS version
                FROM {_CLASS}
                LEFT JOIN scores s ON s.attempt = e.attempt AND s.question = :question
                LEFT JOIN blobs ON digest = answer
                LEFT JOIN marks m ON m.assignment = e.assignment AND m.student = e.student
                    AND m.question = :question
                WHERE e.assignment = :assignment AND e.attempt IS e.graded
                    AND {"e.attempt NOT NULL" if student is None else "e.student = :student"}
                ORDER BY e.student""",
                {"assignment": assignment, "question": question, "student": student},
            ).fetchall()
        answers = []
        for row in rows:
            graded = (row["verdict"], row["score"], row["max_score"]) if row["verdict"] else None
            marked = (row["mark"], row["marked"]) if row["mark"] else None
            standing = _question_standing(asked, rubric, row, graded, marked)
            problem = json.loads(row["problem"] or '""')
            answers.append(
                Answer(
                    student_of(row),
                    standing,
                    tuple(Text(**cell) for cell in json.loads(row["data"] or "[]")),
                    row["likeness"] or "",
                    row["split"] or 0,
                    row["version"],
                    problem if problem and standing.automatic_verdict.falls_short else "",
                )
            )
        return answers

    def totals(self) -> list[Total]:
        """Each student over every graded assignment. Work not handed in counts as zero."""
        settings = self.course.settings
        students: dict[str, Student] = {}
        scores: dict[str, dict[str, float | None]] = defaultdict(dict)
        held: dict[str, list[str]] = defaultdict(list)
        with self._database.transaction():
            full = {
                name: sum(q.points for q in self._questions(name).values() if not q.bonus)
                for name in self.assignments()
            }
            for name in full:
                for standing in self.standings(name):
                    who = standing.student.id
                    students[who] = standing.student
                    scores[who][name] = None if standing.excused else standing.score
                    if standing.held and settings.of(name).weight:
                        held[who].append(f"{name}: {standing.held}")
        totals = []
        for who, student in sorted(students.items()):
            own = {name: scores[who].get(name, 0.0) for name in full}
            fractions = {n: s / full[n] for n, s in own.items() if s is not None and full[n]}
            percent = rules.course_percent(fractions, settings)
            totals.append(Total(student, own, percent, "; ".join(held[who])))
        return totals

    def _standings(self, assignment: str, student: str | None) -> list[Standing]:
        where = "WHERE e.assignment = :name" + ("" if student is None else " AND e.student = :who")
        key = {"name": assignment, "who": student}
        graded: dict[str, dict[str, _Graded]] = defaultdict(dict)
        marked: dict[str, dict[str, _Marked]] = defaultdict(dict)
        with self._database.transaction() as db:
            questions = self._questions(assignment)
            rubrics = {name: self.rubric(assignment, name) for name in questions}
            for who, name, verdict, score, max_score in db.execute(
                f"""SELECT student, question, verdict, score, max_score
                FROM enrolments e JOIN scores USING (attempt) {where}""",
                key,
            ):
                graded[who][name] = (verdict, score, max_score)
            for who, name, mark, attempt in db.execute(
                f"SELECT student, question, mark, attempt FROM marks e {where} AND mark NOT NULL",
                key,
            ):
                marked[who][name] = (mark, attempt)
            rows = db.execute(
                f"""SELECT e.*, name, email, submitted_at, problem FROM {_CLASS} {where}
                ORDER BY e.student""",
                key,
            ).fetchall()
        standings = []
        for row in rows:
            scores, marks = graded[row["student"]], marked[row["student"]]
            answers = tuple(
                _question_standing(question, rubrics[name], row, scores.get(name), marks.get(name))
                for name, question in questions.items()
            )
            strays = {name: load(Mark, marks[name][0]) for name in marks if name not in questions}
            standings.append(self._standing(row, answers, strays))
        return standings

    def _standing(
        self, row: Row, questions: tuple[QuestionStanding, ...], strays: Mapping[str, Mark]
    ) -> Standing:
        settings = self.course.settings
        submitted_at = time_of(row["submitted_at"])
        if submitted_at and settings.timezone:
            submitted_at = submitted_at.astimezone(settings.timezone)
        extension = load(Extension, row["extension"]) if row["extension"] else None
        excused = load(Stamp, row["excused"]) if row["excused"] else None
        missing, problem = row["attempt"] is None, json.loads(row["problem"] or '""')
        lms = json.loads(row["lms"])
        shown = LmsDeadline.among(lms)
        due = lms_deadlines.deadline(settings, row["assignment"], extension, shown)
        days_late = rules.days_late(submitted_at, due, settings.late)
        earned = sum(question.score for question in questions)
        max_score = round(sum(q.max_score for q in questions if not q.bonus), 6)
        penalty = rules.penalty(days_late, earned, max_score, settings.late)

        held = [question.held for question in questions if question.held]
        held += [f"there is a mark on `{name}`, which is no longer a question" for name in strays]
        if not missing and settings.late.percent_per_day:
            held += lms_deadlines.disputes(submitted_at, due, extension, lms, settings.late)
        # Marking a written answer says nothing about work that the grader may have missed.
        short = [q for q in questions if q.automatic_verdict.falls_short]
        if short and not any(q.mark and q.mark.score is not None for q in short):
            if problem:
                held.append(f"not all that was handed in could be graded: {problem}")
            if missing and (extension or shown.personal) and due and due > datetime.now(UTC):
                held.append(f"the extension runs until {due:%Y-%m-%d %H:%M}")
        if waiting := row["attempt"] != row["graded"]:
            held = ["it was received, and is not graded yet"]
        return Standing(
            student=student_of(row),
            lms=lms,
            submitted_at=submitted_at,
            questions=questions,
            stray_marks=strays,
            due=due,
            days_late=days_late,
            penalty=penalty,
            extension=extension,
            excused=excused,
            missing=missing,
            waiting=waiting,
            problem=problem,
            score=round(earned - penalty, 6),
            max_score=max_score,
            held="" if excused else "; ".join(held),
        )


def _question_standing(
    question: ListedQuestion,
    rubric: Rubric,
    row: Row,
    graded: _Graded | None,
    marked: _Marked | None,
) -> QuestionStanding:
    if graded is None and (row["attempt"] is None or json.loads(row["problem"] or '""')):
        graded = (Verdict.NOT_ATTEMPTED, 0.0, question.points)
    if marked is None:
        return _unmarked(question, graded)
    return _marked(question, graded, marked[0], rubric, marked[1] != row["attempt"])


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
