"""The assignments and students that everything else in the gradebook refers to."""

import hmac
import json
import secrets
import unicodedata
from base64 import b32encode
from collections.abc import Mapping
from sqlite3 import Connection, Row
from typing import NamedTuple

from grader.course import Course
from grader.errors import GraderError, choices, nearest
from grader.gradebook.codec import dump, load
from grader.gradebook.database import Database
from grader.gradebook.model import Enrolment, Event, Stamp, Standing
from grader.results.record import Outline
from grader.roster import Student

_ALIAS_SECRET = "leaderboard-secret"


class ListedQuestion(NamedTuple):
    name: str
    title: str
    points: float
    bonus: bool = False


def student_of(row: Row) -> Student:
    return Student(row["student"], row["name"], row["email"])


def log(db: Connection, assignment: str, event: Event) -> None:
    db.execute(
        "INSERT INTO history (assignment, student, question, what, stamp) VALUES (?, ?, ?, ?, ?)",
        [assignment, event.student, event.question, event.what, dump(event.stamp)],
    )


def carry_marks(db: Connection, assignment: str, ids: list[str], attempt: int | None) -> None:
    """Copies marks between a student's attempts that have the same answer and automatic score.

    `ids` are all that one student's. With `attempt`, marks go only to and from that one. A copy
    cannot be undone by a later regrade. The score is compared too, since a changed helper can
    make the same text right or wrong.
    """
    db.execute(
        """WITH own AS (SELECT id, files FROM attempts
            WHERE assignment = ? AND student IN (SELECT value FROM json_each(?)))
        INSERT OR IGNORE INTO attempt_marks SELECT other.id, m.question, mark
        FROM own marked CROSS JOIN attempt_marks m ON m.attempt = marked.id, own other
        WHERE coalesce(?, other.id) IN (marked.id, other.id) AND (
            marked.files = other.files OR EXISTS (
                SELECT 1 FROM scores was JOIN scores now USING (question, answer, evidence, score)
                WHERE was.attempt = marked.id AND now.attempt = other.id AND question = m.question))
        ORDER BY marked.id DESC""",
        [assignment, dump(ids), attempt],
    )


def _later(db: Connection, student: str, one: int | None, other: int | None) -> int | None:
    """Of two attempts: by their stated times if both have one, or else the one received last."""
    query = "SELECT latest, id FROM attempts WHERE student = ? AND id IN (?, ?) ORDER BY id"
    rows = [tuple(row) for row in db.execute(query, [student, one, other])] or [(None, None)]
    later: int | None = (max(rows) if all(latest for latest, _ in rows) else rows[-1])[1]
    return later


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class Register:
    def __init__(self, course: Course) -> None:
        self.course = course
        self._database = Database(course.gradebook)

    def save_outline(self, outline: Outline) -> None:
        questions = [ListedQuestion(q.name, q.title, q.points, q.bonus) for q in outline.questions]
        with self._database.transaction(write=True, create=True) as db:
            db.execute(
                "INSERT OR REPLACE INTO assignments VALUES (?, ?, ?)",
                [outline.name, dump(questions), dump(outline)],
            )
            if outline.metrics:
                secret = [outline.name, _ALIAS_SECRET, secrets.token_bytes()]
                db.execute("INSERT OR IGNORE INTO attachments VALUES (?, ?, ?)", secret)

    def alias(self, assignment: str, standing: Standing) -> str:
        """Stands for the student, or their team, on one assignment's leaderboard.

        Its key is random and stays in the gradebook, so a class list does not reveal whose it is.
        """
        secret = self.attachment(assignment, _ALIAS_SECRET)
        assert secret
        team = standing.lms.get("team")
        whose = dump(["team", team] if team else standing.student.id)
        code = b32encode(hmac.digest(secret, whose.encode(), "sha256")).decode()
        return f"{code[:4]}-{code[4:8]}"

    def assignments(self) -> list[str]:
        with self._database.transaction() as db:
            return [row[0] for row in db.execute("SELECT name FROM assignments ORDER BY name")]

    def outline(self, name: str) -> Outline:
        return load(Outline, self._assignment(name, "outline"))

    def enrol(self, assignment: str, student: Student, lms: Mapping[str, str]) -> None:
        """Lists a student, who is missing until recorded. Blanks erase nothing."""
        with self._database.transaction(write=True, create=True) as db:
            self._enrol(db, assignment, student, lms)

    def listed(self, assignment: str) -> list[str]:
        """The ids of its students."""
        with self._database.transaction() as db:
            self._assignment(assignment, "name")
            query = "SELECT student FROM enrolments WHERE assignment = ?"
            return [row[0] for row in db.execute(query, [assignment])]

    def enrolments(self) -> list[Enrolment]:
        """Everyone listed for any assignment."""
        with self._database.transaction() as db:
            rows = db.execute("SELECT * FROM enrolments JOIN students ON id = student")
            return [
                Enrolment(r["assignment"], student_of(r), json.loads(r["lms"]), bool(r["attempt"]))
                for r in rows
            ]

    def merge(self, old: str, student: Student) -> None:
        """Moves `old`'s work and marks to `student`, whose own marks prevail, and forgets `old`."""
        ids = {"old": old, "new": student.id}
        with self._database.transaction(write=True) as db:
            for row in db.execute("SELECT * FROM enrolments WHERE student = ?", [old]).fetchall():
                self._enrol(db, row["assignment"], student, {})
                key = {**row, **ids}
                where = "WHERE assignment = :assignment AND student = :old"
                db.execute(
                    """DELETE FROM marks
                    WHERE assignment = :assignment AND student = :new AND mark IS NULL""",
                    key,
                )
                carry_marks(db, row["assignment"], [old, student.id], None)
                for table in ("attempts", "marks", "history"):
                    db.execute(f"UPDATE OR IGNORE {table} SET student = :new {where}", key)
                own = self._enrolment(db, row["assignment"], student.id)
                key |= {c: _later(db, student.id, own[c], row[c]) for c in ("attempt", "graded")}
                db.execute(
                    """UPDATE enrolments SET chosen = coalesce(
                        chosen, (SELECT id FROM attempts WHERE id = :chosen AND student = :new)),
                    lms = json_patch(:lms, lms),
                    attempt = :attempt, graded = :graded,
                    extension = coalesce(extension, :extension),
                    excused = coalesce(excused, :excused)
                    WHERE assignment = :assignment AND student = :new""",
                    key,
                )
                for table in ("marks", "enrolments"):
                    db.execute(f"DELETE FROM {table} {where}", key)
            db.execute("DELETE FROM students WHERE id = ?", [old])

    def find_student(self, text: str) -> Student:
        """The student of the course with this id, or the only one with this name or email.

        As in a submission's name, the part of an email before the @ will do.
        """
        with self._database.transaction() as db:
            students = [Student(*row) for row in db.execute("SELECT id, name, email FROM students")]
        wanted = _fold(text)
        matches = (
            [s for s in students if s.id == text]
            or [s for s in students if wanted and wanted in map(_fold, (s.id, s.name, s.email))]
            or [s for s in students if wanted and wanted == _fold(s.email.partition("@")[0])]
        )
        if len(matches) == 1:
            return matches[0]
        if matches:
            ids = ", ".join(
                s.id if s.email in ("", s.id) else f"{s.id} ({s.email})" for s in matches
            )
            raise GraderError(f"`{text}` fits {len(matches)} students. Give one id: {ids}.")
        match = nearest(text, [word for s in students for word in (s.id, s.name, s.email) if word])
        advice = "Students are known once `grader grade` has seen their work or a class list."
        raise GraderError(
            f"There is no student `{text}`. {f'Did you mean `{match}`?' if match else advice}"
        )

    def attach(self, assignment: str, name: str, data: bytes) -> None:
        with self._database.transaction(write=True, create=True) as db:
            db.execute("REPLACE INTO attachments VALUES (?, ?, ?)", [assignment, name, data])

    def attachment(self, assignment: str, name: str) -> bytes | None:
        with self._database.transaction() as db:
            row = db.execute(
                "SELECT data FROM attachments WHERE assignment = ? AND name = ?", [assignment, name]
            ).fetchone()
        return row[0] if row else None

    def history(self, assignment: str, student: str) -> list[Event]:
        """People's decisions on a student, oldest first. The student "" gives the rubrics'."""
        with self._database.transaction() as db:
            rows = db.execute(
                "SELECT * FROM history WHERE assignment = ? AND student = ? ORDER BY id",
                [assignment, student],
            )
            return [Event(student, r["question"], r["what"], load(Stamp, r["stamp"])) for r in rows]

    def _assignment(self, name: str, column: str) -> str:
        with self._database.transaction() as db:
            row = db.execute(f"SELECT {column} FROM assignments WHERE name = ?", [name]).fetchone()
        if row:
            return str(row[0])
        known = sorted({*self.assignments(), *self.course.assignments()})
        if name in known:
            raise GraderError(f"`{name}` is not graded yet. Run `grader grade {name} SUBMISSIONS`.")
        raise GraderError(f"There is no assignment `{name}`. {choices(name, known)}")

    def _questions(self, assignment: str) -> dict[str, ListedQuestion]:
        rows = json.loads(self._assignment(assignment, "questions"))
        return {row[0]: ListedQuestion(*row) for row in rows}

    def _question(self, assignment: str, name: str) -> ListedQuestion:
        if name not in (questions := self._questions(assignment)):
            raise GraderError(
                f"`{assignment}` has no question `{name}`. {choices(name, questions)}"
            )
        return questions[name]

    def _enrol(
        self, db: Connection, assignment: str, student: Student, lms: Mapping[str, str]
    ) -> None:
        db.execute(
            """INSERT INTO students VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET
            name = coalesce(nullif(excluded.name, ''), name),
            email = coalesce(nullif(excluded.email, ''), email)""",
            [student.id, student.name, student.email],
        )
        db.execute(
            """INSERT INTO enrolments (assignment, student, lms) VALUES (?, ?, ?)
            ON CONFLICT (assignment, student) DO UPDATE SET lms = json_patch(lms, excluded.lms)""",
            [assignment, student.id, dump({key: value for key, value in lms.items() if value})],
        )

    def _enrolment(self, db: Connection, assignment: str, student: str) -> Row:
        row: Row | None = db.execute(
            """SELECT * FROM enrolments JOIN students ON id = student
            WHERE assignment = ? AND student = ?""",
            [assignment, student],
        ).fetchone()
        if row is None:
            raise GraderError(
                f"`{student}` is not listed for `{assignment}`. "
                "Grade their submission, or give `grader grade` a --worksheet that lists them."
            )
        return row
