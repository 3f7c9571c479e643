"""What students handed in, and how the grader scored it."""

import json
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from grader.errors import GraderError
from grader.gradebook.codec import Blobs, dump, read_blob, read_result
from grader.gradebook.database import Database
from grader.gradebook.likeness import likeness
from grader.gradebook.model import Attempt, Change
from grader.gradebook.register import Register, student_of
from grader.results.record import Result
from grader.roster import Submission


def time_of(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if stored else None


class Attempts(Register):
    def record(
        self, assignment: str, submission: Submission, files: Mapping[str, bytes], result: Result
    ) -> list[Change]:
        """Keeps one graded submission, all or nothing, and says which scores moved."""
        blobs = Blobs()
        listing = {path: blobs.add(data).hex() for path, data in sorted(files.items())}
        time = submission.submitted_at
        if time and time.tzinfo is None:
            raise ValueError("submitted_at must be zone-aware")
        fields = {
            "assignment": assignment,
            "student": submission.student.id,
            "files": blobs.add(dump(listing).encode()),
            "result": blobs.add_result(result),
            "time": time.isoformat() if time else None,
            "seconds": time.timestamp() if time else None,
            "now": datetime.now(UTC).isoformat(),
            "problem": dump(result.problem),
        }
        # NULL equals nothing: a mark on a question without answer cells is on the whole attempt.
        answers = [
            (likeness(q, result), blobs.add(dump(q.answer).encode()) if q.answer else None)
            for q in result.questions
        ]
        with self._database.transaction(write=True, create=True, flush=False) as db:
            self._enrol(db, assignment, submission.student, submission.lms)
            enrolment = self._enrolment(db, assignment, submission.student.id)
            current = enrolment["attempt"]
            before = _scores(db, current)
            attempt, superseded = _save_attempt(db, fields)
            blobs.save(db, attempt)
            db.execute("DELETE FROM scores WHERE attempt = ?", [attempt])
            db.executemany(
                "INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?)",
                [
                    (attempt, q.name, q.verdict.value, q.score, q.max_score, *answer)
                    for q, answer in zip(result.questions, answers, strict=True)
                ],
            )
            if attempt != current:
                if superseded:
                    return []
                _make_current(db, {**fields, "attempt": attempt})
        after = {question.name: question.score for question in result.questions}
        changes = [
            Change(student_of(enrolment), name, before.get(name), after.get(name))
            for name in after | before
        ]
        return [change for change in changes if change.delta] if current else []

    def submissions(self, assignment: str) -> list[Submission]:
        """Each student's current attempt. `read` works in any thread, and after closing."""
        with self._database.transaction() as db:
            self._questions(assignment)
            rows = db.execute(
                """SELECT e.student, name, email, lms, files, submitted_at FROM enrolments e
                JOIN students s ON s.id = e.student JOIN attempts a ON a.id = e.attempt
                WHERE e.assignment = ? ORDER BY e.student""",
                [assignment],
            )
            return [
                Submission(
                    student_of(row),
                    partial(_read_files, self._database.path, row["files"]),
                    time_of(row["submitted_at"]),
                    json.loads(row["lms"]),
                )
                for row in rows
            ]

    def current_attempts(self, assignment: str) -> dict[str, int | None]:
        """The id of the attempt that counts, for everyone listed. None if nothing was handed in."""
        with self._database.transaction() as db:
            self._questions(assignment)
            query = "SELECT student, attempt FROM enrolments WHERE assignment = ?"
            return dict(db.execute(query, [assignment]))

    def attempts(self, assignment: str, student: str) -> list[Attempt]:
        """In the order that they were first graded."""
        with self._database.transaction() as db:
            current = self._enrolment(db, assignment, student)["attempt"]
            rows = db.execute(
                "SELECT * FROM attempts WHERE assignment = ? AND student = ? ORDER BY id",
                [assignment, student],
            )
            return [
                Attempt(
                    row["id"],
                    time_of(row["submitted_at"]),
                    datetime.fromisoformat(row["recorded_at"]),
                    round(sum(_scores(db, row["id"]).values()), 6),
                    row["id"] == current,
                )
                for row in rows
            ]

    def result(self, assignment: str, student: str, attempt: int | None = None) -> Result:
        """The grader's own result, without people's marks, for the current or a given attempt."""
        with self._database.transaction() as db:
            attempt = attempt or self._enrolment(db, assignment, student)["attempt"]
            row = db.execute(
                "SELECT result FROM attempts WHERE id = ? AND assignment = ? AND student = ?",
                [attempt, assignment, student],
            ).fetchone()
            if row is None:
                raise GraderError(f"`{student}` has no such submission to `{assignment}`.")
            return read_result(db, row[0])


def _scores(db: Connection, attempt: int | None) -> dict[str, float]:
    return dict(db.execute("SELECT question, score FROM scores WHERE attempt = ?", [attempt]))


def _save_attempt(db: Connection, fields: Mapping[str, object]) -> tuple[int, bool]:
    """The attempt with these files, and whether another is known to be later."""
    db.execute(
        """INSERT INTO attempts VALUES
        (NULL, :assignment, :student, :files, :result, :time, :seconds, :now, :problem)
        ON CONFLICT (assignment, student, files) DO UPDATE SET
        result = :result, problem = :problem, submitted_at = coalesce(:time, submitted_at),
        latest = coalesce(max(latest, :seconds), latest, :seconds)""",
        fields,
    )
    attempt, superseded = db.execute(
        """SELECT id, latest <
            (SELECT max(latest) FROM attempts WHERE assignment = :assignment AND student = :student)
        FROM attempts WHERE assignment = :assignment AND student = :student AND files = :files""",
        fields,
    ).fetchone()
    return attempt, bool(superseded)


def _make_current(db: Connection, fields: Mapping[str, object]) -> None:
    db.execute(
        """UPDATE enrolments SET attempt = :attempt, revision = revision + 1
        WHERE assignment = :assignment AND student = :student""",
        fields,
    )
    # Marks follow unchanged answers; those left behind are stale. This is settled now, so that
    # no later regrade can unsettle it. The same text can score anew through a changed helper.
    db.execute(
        """UPDATE marks SET attempt = :attempt
        WHERE assignment = :assignment AND student = :student AND EXISTS (
            SELECT 1 FROM scores was JOIN scores now USING (question, answer, score)
            WHERE was.attempt = marks.attempt AND now.attempt = :attempt
            AND question = marks.question)""",
        fields,
    )


def _read_files(path: Path, listing: bytes) -> dict[str, bytes]:
    with closing(Database(path)) as database, database.transaction() as db:
        digests = json.loads(read_blob(db, listing))
        return {name: read_blob(db, bytes.fromhex(digest)) for name, digest in digests.items()}
