"""People's decisions: marks, extensions, excuses and choices. Each goes into the history."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from grader.errors import GraderError
from grader.gradebook import lms_deadlines
from grader.gradebook.codec import dump, load
from grader.gradebook.counting import Counting
from grader.gradebook.entries import entries
from grader.gradebook.model import ConflictError, Event, Extension, LmsDeadline, Mark, Saved, Stamp
from grader.gradebook.questions import StoredMark, stored_marks
from grader.gradebook.register import log
from grader.values.wording import count

LONGEST_EXTENSION_DAYS = 3650


class _Slot(NamedTuple):
    """Where one student's mark on one question is kept."""

    key: tuple[str, str, str]  # assignment, student, question
    stored: str | None
    marked_attempt: int | None
    current_attempt: int | None
    version: int
    automatic: float
    files: bytes | None

    @property
    def mark(self) -> Mark | None:
        return load(Mark, self.stored) if self.stored else None

    @property
    def decision(self) -> tuple[Mark, bool] | None:
        """The mark, whoever gave it, and whether it is for the current answer."""
        mark = self.mark
        if mark is None:
            return None
        return mark.content, self.marked_attempt == self.current_attempt

    def holds(self, stored: str | None) -> bool:
        """An upgrade added `automatic` to the marks, and not to their history."""
        marks = (load(Mark, text) if text else Mark() for text in (self.stored, stored))
        return len({replace(mark, automatic=None) for mark in marks}) == 1


class Marking(Counting):
    def set_marks(
        self,
        assignment: str,
        question: str,
        marks: Mapping[str, Mark | None],
        stamp: Stamp,
        versions: Mapping[str, int] | None = None,
    ) -> Saved:
        """Replaces the marks of these students, all or none. None removes a mark.

        Setting a doubted mark again confirms it. With `versions`, from `answers` or an earlier
        save, a mark or submission that has changed since raises ConflictError.
        """
        with self._database.transaction(write=True) as db:
            slots = {student: self._slot(db, assignment, student, question) for student in marks}
            if versions is not None:
                _refuse(db, [s for who, s in slots.items() if s.version != versions.get(who)])
            for student in marks:
                if entries(db, self.course.settings, assignment, student)[0].waiting:
                    raise GraderError(
                        f"The work of `{student}` was received, and is not graded yet. "
                        f"Mark it after `grader grade {assignment}`."
                    )
            for mark in set(marks.values()):
                if mark:
                    self._validate(db, assignment, question, mark)
            writes = [
                (slot, _stored(marks[student], stamp, slot.automatic), slot.current_attempt)
                for student, slot in slots.items()
            ]
            return _write(db, writes, stamp)

    def share_mark(
        self, assignment: str, question: str, source: str, students: Iterable[str], stamp: Stamp
    ) -> Saved:
        """Gives them the very mark that `source` has, with its author and time."""
        with self._database.transaction(write=True) as db:
            stored = self._slot(db, assignment, source, question).stored
            slots = [self._slot(db, assignment, student, question) for student in students]
            return _write(db, [(slot, stored, slot.current_attempt) for slot in slots], stamp)

    def marked_as_one(self, assignment: str) -> list[tuple[str, str]]:
        """Each student and question whose mark release 0.1.0 also gave to other pictures or files.

        Only its history has no `attempt`.
        """
        with self._database.transaction() as db:
            rows = db.execute(
                """WITH old AS (
                    SELECT h.id, change, h.student, h.question, evidence FROM history h
                    JOIN enrolments e USING (assignment, student)
                    JOIN attempt_marks m ON (m.attempt, m.question) = (e.attempt, h.question)
                    JOIN scores s ON (s.attempt, s.question) = (m.attempt, m.question)
                    WHERE h.assignment = :name AND h.attempt IS NULL AND change NOT NULL)
                SELECT student, question FROM old WHERE evidence != ''
                AND change IN (SELECT change FROM old GROUP BY 1
                    HAVING min(evidence) < max(evidence))
                AND id = (SELECT max(id) FROM history WHERE assignment = :name
                    AND student = old.student AND question = old.question) ORDER BY 1, 2""",
                {"name": assignment},
            )
            return [(student, question) for student, question in rows]

    def teams(self, assignment: str) -> dict[str, list[str]]:
        """For each student who shares a submission with others, all who share it."""
        teams = defaultdict(list)
        with self._database.transaction() as db:
            for student, team, files in db.execute(
                """SELECT e.student, json_extract(lms, '$.team') AS team, files FROM enrolments e
                JOIN attempts a ON a.id = e.attempt
                WHERE e.assignment = ? AND team NOT NULL ORDER BY e.student""",
                [assignment],
            ):
                teams[team, files].append(student)
        return {student: team for team in teams.values() if team[1:] for student in team}

    def with_teammates(self, assignment: str, question: str, students: Iterable[str]) -> list[str]:
        """Whom a mark for these students reaches. A teammate with a different mark keeps it."""
        reached = dict.fromkeys(students)
        with self._database.transaction() as db:
            teams = self.teams(assignment)
            for student in teams.keys() & reached.keys():
                own = self._slot(db, assignment, student, question)
                for mate in teams[student]:
                    theirs = self._slot(db, assignment, mate, question)
                    # Their own extensions or late days can make different attempts the best.
                    if (theirs.decision, theirs.files) == (own.decision, own.files):
                        reached[mate] = None
        return list(reached)

    def undo(self, change: int, stamp: Stamp) -> Saved:
        """Puts back the marks that a save replaced, unless they have been changed again."""
        with self._database.transaction(write=True) as db:
            rows = db.execute("SELECT * FROM history WHERE change = ?", [change]).fetchall()
            if not rows:
                raise GraderError("There is no such change to undo.")
            slots = [
                self._slot(db, r["assignment"], r["student"], r["question"], r["attempt"])
                for r in rows
            ]
            pairs = list(zip(slots, rows, strict=True))
            _refuse(db, [slot for slot, row in pairs if not slot.holds(row["new_mark"])])
            return _write(db, [(s, row["old_mark"], row["old_attempt"]) for s, row in pairs], stamp)

    def set_split(
        self, assignment: str, question: str, students: Iterable[str], split: int
    ) -> None:
        """Takes students out of their group of like answers, or with 0 puts them back."""
        with self._database.transaction(write=True) as db:
            self._question(assignment, question)
            for student in students:
                self._enrolment(db, assignment, student)
                db.execute(
                    """INSERT INTO marks (assignment, student, question, split) VALUES (?, ?, ?, ?)
                    ON CONFLICT (assignment, student, question)
                    DO UPDATE SET split = excluded.split""",
                    [assignment, student, question, split],
                )

    def extend(
        self, assignment: str, student: str, extension: Extension | None, stamp: Stamp
    ) -> None:
        """Replaces the student's extension. None removes it."""
        if extension is None:
            self._decide(assignment, student, "extension", None, "extension removed", stamp)
            return
        self._require_assignment(assignment)
        settings, until = self.course.settings, extension.until
        with self._database.transaction() as db:
            listed = entries(db, settings, assignment, student)
        shown = LmsDeadline.among(listed[0].lms if listed else {})
        due = settings.of(assignment).due or lms_deadlines.deadline(
            settings, assignment, None, shown
        )
        if due is None:
            raise GraderError(
                f"`{assignment}` has no due date to extend. "
                f"Set `due` under [assignments.{assignment}] in course.toml."
            )
        if until and until <= due:
            raise GraderError(f"That is no later than the due date, {due:%Y-%m-%d %H:%M}.")
        if not until and not 0 < extension.days <= LONGEST_EXTENSION_DAYS:
            raise GraderError(f"An extension is from 1 to {LONGEST_EXTENSION_DAYS} days.")
        what = f"until {until:%Y-%m-%d %H:%M %Z}" if until else f"by {count(extension.days, 'day')}"
        stored = dump(replace(extension, stamp=stamp))
        self._decide(assignment, student, "extension", stored, f"extended {what}", stamp)

    def excuse(self, assignment: str, student: str, excused: bool, stamp: Stamp) -> None:
        stored, what = (dump(stamp), "excused") if excused else (None, "excuse removed")
        self._decide(assignment, student, "excused", stored, what, stamp)

    def choose(self, assignment: str, student: str, attempt: int | None, stamp: Stamp) -> None:
        """Makes the attempt with this id count, whatever else comes. None takes that back."""
        with self._database.transaction(write=True) as db:
            query = "SELECT id FROM attempts WHERE assignment = ? AND student = ? ORDER BY id"
            own = [row[0] for row in db.execute(query, [assignment, student])]
            if attempt is not None and attempt not in own:
                raise GraderError(f"`{student}` has no such submission to `{assignment}`.")
            what = f"attempt {own.index(attempt) + 1} chosen" if attempt else "choice removed"
            self._decide(assignment, student, "chosen", attempt, what, stamp)

    def same_attempts(self, assignment: str, student: str, attempt: int) -> dict[str, int]:
        """For them and each teammate who also handed in its files, the id of their own attempt."""
        team = self.teams(assignment).get(student, [student])
        with self._database.transaction() as db:
            rows = db.execute(
                """SELECT student, id FROM attempts WHERE assignment = ?
                AND files = (SELECT files FROM attempts WHERE id = ?)""",
                [assignment, attempt],
            )
            return {who: own for who, own in rows if who in team}

    def _require_assignment(self, assignment: str) -> None:
        """Extensions and excuses are often given before any grading."""
        if assignment not in self.course.assignments():
            self._questions(assignment)

    def _decide(
        self, assignment: str, who: str, column: str, stored: object, what: str, stamp: Stamp
    ) -> None:
        self._require_assignment(assignment)
        student = self.find_student(who)
        with self._database.transaction(write=True) as db:
            self._enrol(db, assignment, student, {})
            if stored is None and self._enrolment(db, assignment, student.id)[column] is None:
                raise GraderError(f"`{student.id}` has none on `{assignment}` to remove.")
            db.execute(
                f"UPDATE enrolments SET {column} = ? WHERE assignment = ? AND student = ?",
                [stored, assignment, student.id],
            )
            log(db, assignment, Event(student.id, "", what, stamp))

    def _slot(
        self,
        db: Connection,
        assignment: str,
        student: str,
        question: str,
        marked: int | None = None,
    ) -> _Slot:
        """In the attempt that counts, or in the one that was `marked` if several can count."""
        key = (assignment, student, question)
        enrolment = self._enrolment(db, assignment, student)
        if not (enrolment["chosen"] or self.course.settings.counts_best(assignment)):
            current = enrolment["attempt"]
        else:
            current = marked or self._counting(assignment, student)[student]
        mark = stored_marks(db, assignment, student, current).get(question, StoredMark())
        version = mark.edition(enrolment["revision"], current, enrolment["attempt"])
        [files] = db.execute("SELECT max(files) FROM attempts WHERE id = ?", [current]).fetchone()
        (automatic,) = db.execute(
            "SELECT total(score) FROM scores WHERE attempt = ? AND question = ?",
            [current, question],
        ).fetchone()
        return _Slot(key, mark.stored, mark.attempt, current, version, automatic, files)

    def _validate(self, db: Connection, assignment: str, question: str, mark: Mark) -> None:
        _, title, points, _ = self._question(assignment, question)
        if mark.score is not None and not 0 <= mark.score <= points:
            raise GraderError(f"“{title}” is scored from 0 to {points:g}, not {mark.score:g}.")
        for item in mark.items:
            if not db.execute(
                "SELECT 1 FROM rubric_items WHERE id = ? AND assignment = ? AND question = ?",
                [item, assignment, question],
            ).fetchone():
                raise GraderError(f"The rubric of `{question}` has no item {item}.")


def _stored(mark: Mark | None, stamp: Stamp, automatic: float) -> str | None:
    if mark is None or (mark.score is None and not mark.comment and not mark.items):
        return None
    return dump(replace(mark, stamp=stamp, automatic=automatic))


def _describe(db: Connection, mark: Mark | None) -> str:
    if mark is None:
        return "no mark"
    parts = [] if mark.score is None else [f"score {mark.score:g}"]
    for item in mark.items:
        query = "SELECT points, comment FROM rubric_items WHERE id = ? AND NOT deleted"
        parts += [f"{points:+g} {comment}" for points, comment in db.execute(query, [item])]
    return ", ".join([*parts, f"“{mark.comment}”"] if mark.comment else parts) or "no mark"


def _refuse(db: Connection, slots: list[_Slot]) -> None:
    if slots:
        mark = slots[0].mark
        by = f", by {mark.stamp.by}" if mark and mark.stamp else ""
        raise ConflictError(
            f"Nothing was saved: {len(slots)} of these marks or submissions changed meanwhile. "
            f"The first now has {_describe(db, mark)}{by}. Look again, then mark.",
            {slot.key[1]: slot.mark for slot in slots},
        )


def _alike(db: Connection, slot: _Slot) -> set[int]:
    """The attempt, and the student's others that have the same answer and automatic score."""
    rows = db.execute(
        """SELECT id FROM attempts JOIN scores other ON other.attempt = id
        JOIN scores this USING (question, answer, evidence, score)
        WHERE assignment = ? AND student = ? AND question = ? AND this.attempt = ?""",
        [*slot.key, slot.current_attempt],
    )
    return {row[0] for row in rows} | ({slot.current_attempt} if slot.current_attempt else set())


def _write(
    db: Connection, writes: list[tuple[_Slot, str | None, int | None]], stamp: Stamp
) -> Saved:
    (change,) = db.execute("SELECT coalesce(max(change), 0) + 1 FROM history").fetchone()
    for slot, stored, attempt in writes:
        db.execute(
            """INSERT INTO marks VALUES (?, ?, ?, ?, ?, 1, 0)
            ON CONFLICT (assignment, student, question)
            DO UPDATE SET mark = excluded.mark, attempt = excluded.attempt,
            version = version + 1""",
            [*slot.key, stored, attempt],
        )
        for alike in _alike(db, slot):
            key = [alike, slot.key[2]]
            db.execute("DELETE FROM attempt_marks WHERE attempt = ? AND question = ?", key)
            # Unless an undo puts back a mark that was another attempt's.
            if attempt == slot.current_attempt:
                db.execute("INSERT INTO attempt_marks VALUES (?, ?, ?)", [*key, stored])
        what = _describe(db, load(Mark, stored)) if stored else "mark removed"
        marks = [slot.stored, slot.marked_attempt, stored, slot.current_attempt]
        db.execute(
            "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*slot.key, what, dump(stamp), change, *marks],
        )
    return Saved(change, {slot.key[1]: slot.version + 1 for slot, _, _ in writes})
