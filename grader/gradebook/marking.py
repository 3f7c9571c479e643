"""People's decisions: marks, extensions, excuses and choices. Each goes into the history."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from sqlite3 import Connection

from grader.errors import GraderError
from grader.gradebook import lms_deadlines
from grader.gradebook.codec import dump, load
from grader.gradebook.counting import Counting
from grader.gradebook.entries import entries
from grader.gradebook.model import ConflictError, Event, Extension, LmsDeadline, Mark, Saved, Stamp
from grader.gradebook.questions import StoredAnswer, StoredMark, slots
from grader.gradebook.register import log
from grader.text import count

LONGEST_EXTENSION_DAYS = 3650


class Marking(Counting):
    def set_marks(
        self, assignment: str, question: str, marks: Mapping[str, Mark | None], stamp: Stamp
    ) -> Saved:
        """Replaces the marks of these students, all or none. None removes a mark.

        Setting a doubted mark again confirms it.
        """
        with self._database.transaction(write=True) as db:
            found = self._slots(db, assignment, question, marks, to_mark=True)
            for mark in set(marks.values()):
                if mark:
                    self._validate(db, assignment, question, mark)
            stored = cache(partial(_stored, stamp))
            writes = [
                (slot, StoredMark(stored(marks[who], _automatic(slot)), slot.attempt))
                for who, slot in found.items()
            ]
            return _write(db, assignment, question, writes, stamp)

    def share_mark(
        self, assignment: str, question: str, source: str, students: Iterable[str], stamp: Stamp
    ) -> Saved:
        """Gives them the very mark that `source` has, with its author and time."""
        with self._database.transaction(write=True) as db:
            stored = self._slots(db, assignment, question, [source])[source].mark.stored
            found = self._slots(db, assignment, question, list(students)).values()
            writes = [(slot, StoredMark(stored, slot.attempt)) for slot in found]
            return _write(db, assignment, question, writes, stamp)

    def marked_as_one(self, assignment: str) -> list[tuple[str, str]]:
        """Each student and question whose mark was shared with different pictures or files.

        Release 0.1.0 grouped answers without them. Its lines of history have no `attempt`.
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
        """These students, then their teammates, except any who already has a different mark."""
        reached = dict.fromkeys(students)
        with self._database.transaction() as db:
            teams = self.teams(assignment)
            teamed = teams.keys() & reached.keys()
            mates = {mate for student in teamed for mate in teams[student]}
            found = self._slots(db, assignment, question, mates)
            shared = {who: _shared(db, slot) for who, slot in found.items()}
        for student in sorted(teamed):
            reached |= {mate: None for mate in teams[student] if shared[mate] == shared[student]}
        return list(reached)

    def undo(self, change: int, stamp: Stamp) -> Saved:
        """Puts back the marks that a save replaced, unless they have been changed again."""
        with self._database.transaction(write=True) as db:
            query = "SELECT * FROM history WHERE change = ?"
            rows = {row["student"]: row for row in db.execute(query, [change])}
            if not rows:
                raise GraderError("There is no such change to undo.")
            [(assignment, question)] = {(r["assignment"], r["question"]) for r in rows.values()}
            attempts = {
                # Where several can count, the one that was marked may no longer be in the lead.
                entry.student.id: (entry.rule != "latest" and rows[entry.student.id]["attempt"])
                or (work.id if work else None)
                for entry, work in self._works(db, assignment, rows.keys())
            }
            writes = []
            for slot in slots(db, assignment, question, attempts).values():
                row = rows[slot.student]
                if _given(slot.mark.stored) != _given(row["new_mark"]):
                    now = _describe(db, slot.mark.stored)
                    raise ConflictError(f"Nothing was undone, as a mark has changed since: {now}.")
                writes.append((slot, StoredMark(row["old_mark"], row["old_attempt"])))
            return _write(db, assignment, question, writes, stamp)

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

    def team_choice(
        self, assignment: str, student: str, attempt: int | None
    ) -> dict[str, int | None]:
        """What to `choose` for the student and for each teammate who handed in the same files.

        With None, it reaches the teammates whose choice is the same as the student's.
        """
        team = self.teams(assignment).get(student, [])
        with self._database.transaction() as db:
            meant = attempt or self._enrolment(db, assignment, student)["chosen"]
            rows = db.execute(
                """SELECT student, id, chosen FROM attempts JOIN enrolments
                USING (assignment, student) WHERE assignment = ?
                AND files = (SELECT files FROM attempts WHERE id = ?)""",
                [assignment, meant],
            )
            mates = {
                who: attempt and own
                for who, own, chosen in rows
                if who in team and who != student and (attempt or own == chosen)
            }
        return {student: attempt} | mates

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

    def _slots(
        self,
        db: Connection,
        assignment: str,
        question: str,
        students: Collection[str],
        to_mark: bool = False,
    ) -> dict[str, StoredAnswer]:
        """What is stored of this question, in each student's attempt that counts."""
        attempts = {}
        for entry, work in self._works(db, assignment, students):
            if to_mark and entry.waiting:
                raise GraderError(
                    f"The work of `{entry.student.id}` was received, and is not graded yet. "
                    f"Mark it after `grader grade {assignment}`."
                )
            attempts[entry.student.id] = work.id if work else None
        for student in set(students) - attempts.keys():
            self._enrolment(db, assignment, student)  # says that they are not listed
        return slots(db, assignment, question, attempts)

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


def _automatic(slot: StoredAnswer) -> float:
    return slot.graded[1] if slot.graded else 0.0


def _shared(db: Connection, slot: StoredAnswer) -> tuple[object, ...]:
    """Equal for teammates whom one mark reaches. Late days can make different attempts count."""
    [files] = db.execute("SELECT max(files) FROM attempts WHERE id = ?", [slot.attempt]).fetchone()
    stored, attempt = slot.mark
    return (files, load(Mark, stored).content, attempt == slot.attempt) if stored else (files,)


def _given(stored: str | None) -> Mark:
    """The mark without `automatic`, which a migration added to marks but not to their history."""
    return replace(load(Mark, stored), automatic=None) if stored else Mark()


def _stored(stamp: Stamp, mark: Mark | None, automatic: float) -> str | None:
    if mark is None or (mark.score is None and not mark.comment and not mark.items):
        return None
    return dump(replace(mark, stamp=stamp, automatic=automatic))


def _describe(db: Connection, stored: str | None) -> str:
    if stored is None:
        return "mark removed"
    mark = load(Mark, stored)
    parts = [] if mark.score is None else [f"score {mark.score:g}"]
    for item in mark.items:
        query = "SELECT points, comment FROM rubric_items WHERE id = ? AND NOT deleted"
        parts += [f"{points:+g} {comment}" for points, comment in db.execute(query, [item])]
    return ", ".join([*parts, f"“{mark.comment}”"] if mark.comment else parts) or "no mark"


def _alike(db: Connection, question: str, attempts: list[int]) -> dict[int | None, set[int]]:
    """Each attempt, and the student's others that have the same answer and automatic score."""
    alike: dict[int | None, set[int]] = {None: set()} | {each: {each} for each in attempts}
    for attempt, other in db.execute(
        """SELECT this.id, other.id FROM attempts this
        CROSS JOIN attempts other USING (assignment, student)
        CROSS JOIN scores was ON was.attempt = this.id AND was.question = ?
        CROSS JOIN scores now USING (question, answer, evidence, score)
        WHERE this.id IN (SELECT value FROM json_each(?))
        AND other.id != this.id AND now.attempt = other.id""",
        [question, dump(attempts)],
    ):
        alike[attempt].add(other)
    return alike


def _write(
    db: Connection,
    assignment: str,
    question: str,
    writes: list[tuple[StoredAnswer, StoredMark]],
    stamp: Stamp,
) -> Saved:
    (change,) = db.execute("SELECT coalesce(max(change), 0) + 1 FROM history").fetchone()
    alike = _alike(db, question, [slot.attempt for slot, _ in writes if slot.attempt])
    described, stamped = cache(partial(_describe, db)), dump(stamp)
    for slot, mark in writes:
        key = (assignment, slot.student, question)
        db.execute(
            """INSERT INTO marks (assignment, student, question, mark, attempt)
            VALUES (?, ?, ?, ?, ?) ON CONFLICT (assignment, student, question)
            DO UPDATE SET mark = excluded.mark, attempt = excluded.attempt""",
            [*key, *mark],
        )
        for attempt in alike[slot.attempt]:
            own = [attempt, question]
            if mark.attempt in alike[slot.attempt]:
                db.execute("REPLACE INTO attempt_marks VALUES (?, ?, ?)", [*own, mark.stored])
            else:  # an undo puts back a mark that was another answer's
                db.execute("DELETE FROM attempt_marks WHERE attempt = ? AND question = ?", own)
        db.execute(
            "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*key, described(mark.stored), stamped, change, *slot.mark, mark.stored, slot.attempt],
        )
    return Saved(change)
