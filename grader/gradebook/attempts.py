"""What students handed in, and how the grader scored it."""

import json
from collections import UserDict
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any, NamedTuple

from grader.errors import GraderError
from grader.gradebook.codec import Blobs, dump, read_blob, read_result
from grader.gradebook.counting import Counting
from grader.gradebook.database import Database
from grader.gradebook.entries import entries, time_of
from grader.gradebook.likeness import evidence, likeness, typed
from grader.gradebook.model import Attempt, Change
from grader.gradebook.register import carry_marks, student_of
from grader.results.record import Result
from grader.roster import Submission


class _Listing(NamedTuple):
    digest: bytes  # of a table of the paths and digests of the files that could be read
    refused: str  # a table of the other paths and their causes


class Attempts(Counting):
    def receive(self, assignment: str, submission: Submission, counts: bool = False) -> Submission:
        """Stores the files as an attempt, and gives a submission that reads them from here.

        With `counts` it takes the place of the student's other attempts, later or better.
        """
        blobs = Blobs()
        listing = _listing(submission.read(), blobs)
        with self._database.transaction(write=True, create=True) as db:
            self._enrol(db, assignment, submission.student, submission.lms)
            _receive(db, assignment, submission, listing, blobs, counts)
        read = partial(_read_files, self._database.path, listing)
        return replace(submission, read=read, stored_as=listing.digest)

    def record(
        self,
        assignment: str,
        submission: Submission,
        files: Mapping[str, bytes],
        result: Result,
        graded_by: bytes | None = None,
    ) -> list[Change]:
        """Keeps one graded submission, all or nothing, and says which scores moved.

        `graded_by` is a digest of the assignment's source. If grading again is sure to give the
        same result, a digest of everything else that the result rests on follows it.
        """
        blobs, who = Blobs(), submission.student.id
        listing, digest = _listing(files, blobs), blobs.add_result(result)
        # NULL equals nothing: a mark on a question without answer cells is on the whole attempt.
        answers = [
            (
                likeness(q, result),
                blobs.add(typed(q)) if q.answer and not q.whole else None,
                evidence(q, result),
            )
            for q in result.questions
        ]
        with self._database.transaction(write=True, create=True) as db:
            self._enrol(db, assignment, submission.student, submission.lms)
            before = _scores(db, self._enrolment(db, assignment, who)["graded"])
            attempt = _receive(db, assignment, submission, listing, blobs)
            blobs.save(db, attempt)
            db.execute(
                """UPDATE attempts SET result = ?, problem = ?, graded_by = ?, outdated = 0
                WHERE id = ?""",
                [digest, dump(result.problem), graded_by, attempt],
            )
            db.execute("DELETE FROM scores WHERE attempt = ?", [attempt])
            db.executemany(
                "INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    (attempt, q.name, q.verdict.value, q.score, q.max_score, *answer)
                    for q, answer in zip(result.questions, answers, strict=True)
                ],
            )
            carry_marks(db, assignment, [who], attempt)
            if attempt != (enrolment := self._enrolment(db, assignment, who))["attempt"]:
                return []
            db.execute(
                """UPDATE enrolments SET graded = attempt
                WHERE assignment = ? AND student = ? AND graded IS NOT attempt""",
                [assignment, who],
            )
        after = {question.name: question.score for question in result.questions}
        changes = [
            Change(student_of(enrolment), name, before.get(name), after.get(name))
            for name in after | before
        ]
        return [change for change in changes if change.delta] if before else []

    def submissions(self, assignment: str) -> list[Submission]:
        """Each student's attempt that counts. `read` works in any thread, and after closing."""
        with self._database.transaction() as db:
            return self._submissions(db, self.current_attempts(assignment).values())

    def contenders(self, assignment: str) -> list[Submission]:
        """All that must be graded: each student's latest attempt, and any that could count."""
        with self._database.transaction() as db:
            listed = entries(db, self.course.settings, assignment)
            ids = {
                work.id for entry in listed for work in (entry.latest, *entry.contenders) if work
            }
            return self._submissions(db, ids)

    def graded_by(self, assignment: str, grader: bytes) -> set[tuple[str, bytes]]:
        """The student and `stored_as` of each latest attempt that was recorded with `grader`."""
        with self._database.transaction() as db:
            rows = db.execute(
                """SELECT e.student, files FROM enrolments e JOIN attempts a ON a.id = e.attempt
                WHERE e.assignment = ? AND graded = a.id AND graded_by = ? AND NOT outdated""",
                [assignment, grader],
            )
            return {(student, files) for student, files in rows}

    def all_graded_by(self, assignment: str, source: bytes) -> bool:
        """Whether every result in use was made from the source that has this digest."""
        with self._database.transaction() as db:
            return not db.execute(
                """SELECT 1 FROM attempts WHERE assignment = :name AND result NOT NULL
                AND NOT outdated AND substr(graded_by, 1, length(:source)) IS NOT :source""",
                {"name": assignment, "source": source},
            ).fetchone()

    def outdate(self, assignment: str) -> None:
        """Call it before a regrade. No earlier attempt can then count until it is regraded too."""
        with self._database.transaction(write=True) as db:
            db.execute(
                """UPDATE attempts SET outdated = 1 WHERE assignment = :name AND id NOT IN
                (SELECT attempt FROM enrolments WHERE assignment = :name AND attempt NOT NULL)""",
                {"name": assignment},
            )

    def _submissions(self, db: Connection, attempts: Iterable[int | None]) -> list[Submission]:
        rows = db.execute(
            """SELECT student, name, email, lms, files, refused, submitted_at
            FROM attempts a JOIN enrolments USING (assignment, student)
            JOIN students s ON s.id = student
            WHERE a.id IN (SELECT value FROM json_each(?)) ORDER BY student, a.id""",
            [dump(list(attempts))],
        )
        return [
            Submission(
                student_of(row),
                partial(_read_files, self._database.path, _Listing(row["files"], row["refused"])),
                time_of(row["submitted_at"]),
                json.loads(row["lms"]),
                row["files"],
            )
            for row in rows
        ]

    def attempts(self, assignment: str, student: str) -> list[Attempt]:
        """In the order that they were first received."""
        with self._database.transaction() as db:
            self._enrolment(db, assignment, student)
            current = self._counting(assignment, student)[student]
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
                    row["result"] is not None,
                )
                for row in rows
            ]

    def result(self, assignment: str, student: str, attempt: int | None = None) -> Result:
        """The grader's own result, without people's marks, for the current or a given attempt."""
        with self._database.transaction() as db:
            digest = self._attempt(assignment, student, attempt)["result"]
            return read_result(db, digest) if digest else Result(assignment, ())

    def files(
        self, assignment: str, student: str, attempt: int | None = None
    ) -> Mapping[str, bytes]:
        """As they were handed in, for the current or a given attempt."""
        row = self._attempt(assignment, student, attempt)
        return _read_files(self._database.path, _Listing(row["files"], row["refused"]))

    def _attempt(self, assignment: str, student: str, attempt: int | None) -> Row:
        with self._database.transaction() as db:
            self._enrolment(db, assignment, student)
            attempt = attempt or self._counting(assignment, student)[student]
            row: Row | None = db.execute(
                "SELECT * FROM attempts WHERE id = ? AND assignment = ? AND student = ?",
                [attempt, assignment, student],
            ).fetchone()
        if row is None:
            raise GraderError(f"`{student}` has no such submission to `{assignment}`.")
        return row


def _scores(db: Connection, attempt: int | None) -> dict[str, float]:
    return dict(db.execute("SELECT question, score FROM scores WHERE attempt = ?", [attempt]))


def _listing(files: Mapping[str, bytes], blobs: Blobs) -> _Listing:
    listing, refused = {}, {}
    for path in sorted(files):
        try:
            listing[path] = blobs.add_file(files[path]).hex()
        except GraderError as error:
            refused[path] = str(error)
    return _Listing(blobs.add(dump(listing).encode()), dump(refused))


def _receive(
    db: Connection,
    assignment: str,
    submission: Submission,
    listing: _Listing,
    blobs: Blobs,
    counts: bool = False,
) -> int:
    """Gives the id of the attempt with these files, which is added if they are new.

    New files become the latest attempt, unless another is known to be later. Known files do only
    if they come with a later time than any that was stated before.
    """
    time = submission.submitted_at
    if time and time.tzinfo is None:
        raise ValueError("submitted_at must be zone-aware")
    seconds = time and time.timestamp()
    fields: dict[str, object] = {
        "assignment": assignment,
        "student": submission.student.id,
        "files": listing.digest,
        "refused": listing.refused,
        "time": time and time.isoformat(),
        "seconds": seconds,
        "late": submission.lms.get("late") == "yes",
        "now": datetime.now(UTC).isoformat(),
    }
    theirs = "assignment = :assignment AND student = :student"
    known = db.execute(
        f"SELECT * FROM attempts WHERE {theirs} AND files = :files", fields
    ).fetchone()
    first = _first_time(time_of(known["first_at"]) if known else None, time)
    fields["first"] = first and first.isoformat()
    others = (
        f"SELECT max(latest) FROM attempts WHERE {theirs} AND files != :files AND NOT withdrawn"
    )
    [latest_other] = db.execute(others, fields).fetchone()
    db.execute(
        """INSERT INTO attempts (assignment, student, files, submitted_at, first_at, latest,
            recorded_at, refused, called_late)
        VALUES (:assignment, :student, :files, :time, :first, :seconds, :now, :refused, :late)
        ON CONFLICT (assignment, student, files) DO UPDATE SET
        submitted_at = coalesce(:time, submitted_at), refused = :refused,
        first_at = :first,
        graded_by = CASE refused WHEN :refused THEN graded_by END,
        latest = coalesce(max(latest, :seconds), latest, :seconds)""",
        fields,
    )
    attempt: int = known["id"] if known else db.execute("SELECT last_insert_rowid()").fetchone()[0]
    fields["attempt"] = attempt
    if counts:
        db.execute(f"UPDATE attempts SET withdrawn = id != :attempt WHERE {theirs}", fields)
        db.execute("UPDATE attempts SET first_at = submitted_at WHERE id = :attempt", fields)
    if known:
        stated = [each for each in (known["latest"], latest_other) if each is not None]
        counts |= bool(seconds and stated and seconds > max(stated))
    else:
        blobs.save(db, attempt)
        counts |= not (seconds and latest_other and seconds < latest_other)
    if counts:
        db.execute("UPDATE attempts SET withdrawn = 0 WHERE id = :attempt", fields)
        db.execute(f"UPDATE enrolments SET attempt = :attempt WHERE {theirs}", fields)
    return attempt


def _first_time(first: datetime | None, time: datetime | None) -> datetime | None:
    if first is None or time is None:
        return first or time
    # The same time on the clock is the same hand-in, read again after `timezone` was corrected.
    return time if time.replace(tzinfo=None) == first.replace(tzinfo=None) else min(first, time)


class _Files(UserDict[str, Any]):
    """A file that could not be stored has the reason in place of its bytes, and raises that."""

    def __getitem__(self, path: str) -> Any:
        if isinstance(data := self.data[path], str):
            raise GraderError(data)
        return data


def _read_files(path: Path, listing: _Listing) -> Mapping[str, bytes]:
    with closing(Database(path)) as database, database.transaction() as db:
        digests = json.loads(read_blob(db, listing.digest))
        files = {name: read_blob(db, bytes.fromhex(digest)) for name, digest in digests.items()}
    return _Files(files | json.loads(listing.refused))
