"""Reusable items of credit, a list for each question."""

import math
from dataclasses import replace
from itertools import count
from sqlite3 import Connection
from typing import get_args

from grader.errors import GraderError, choices
from grader.gradebook.model import ConflictError, Event, Rubric, RubricItem, RubricStart, Stamp
from grader.gradebook.register import Register, log

KEYS = range(1, 10)


class Rubrics(Register):
    def rubric(self, assignment: str, question: str) -> Rubric:
        key = [assignment, question]
        with self._database.transaction() as db:
            start = db.execute(
                "SELECT start FROM rubrics WHERE assignment = ? AND question = ?", key
            ).fetchone()
            rows = db.execute(
                """SELECT id, points, comment, version, number FROM rubric_items
                WHERE assignment = ? AND question = ? AND NOT deleted ORDER BY number""",
                key,
            )
            return Rubric(start[0] if start else "automatic", tuple(RubricItem(*r) for r in rows))

    def holders(self, assignment: str, question: str, item: int | None = None) -> list[str]:
        """Who has this item, or any, in an attempt that counts or could come to."""
        with self._database.transaction() as db:
            rows = db.execute(
                """SELECT DISTINCT student FROM (
                    SELECT assignment, student, question, mark FROM marks
                    UNION ALL SELECT assignment, student, question, mark
                    FROM enrolments e JOIN attempts a USING (assignment, student)
                    JOIN attempt_marks m ON m.attempt = a.id
                    WHERE :best OR a.id IN (e.attempt, chosen)
                ), json_each(mark, '$.items')
                WHERE assignment = :name AND question = :question
                AND value = coalesce(:item, value)""",
                {"name": assignment, "question": question, "item": item}
                | {"best": self.course.settings.counts_best(assignment)},
            )
            return [row[0] for row in rows]

    def copy_rubrics(self, old: "Rubrics") -> int:
        """Into a new gradebook, with no trace of who had them. Says how many questions have one."""
        with old._database.transaction() as db:
            starts = db.execute("SELECT assignment, question, start FROM rubrics").fetchall()
            items = db.execute(
                """SELECT assignment, question, points, comment, number FROM rubric_items
                WHERE NOT deleted ORDER BY id"""
            ).fetchall()
        with self._database.transaction(write=True, create=bool(starts or items)) as db:
            db.executemany("INSERT INTO rubrics VALUES (?, ?, ?)", starts)
            db.executemany(
                """INSERT INTO rubric_items (assignment, question, points, comment, number)
                VALUES (?, ?, ?, ?, ?)""",
                items,
            )
        return len({row[:2] for row in (*starts, *items)})

    def set_rubric_start(
        self, assignment: str, question: str, start: RubricStart, stamp: Stamp
    ) -> None:
        if start not in (starts := get_args(RubricStart)):
            raise GraderError(f"A rubric cannot start from `{start}`. {choices(start, starts)}")
        with self._database.transaction(write=True) as db:
            self._question(assignment, question)
            db.execute("REPLACE INTO rubrics VALUES (?, ?, ?)", [assignment, question, start])
            log(db, assignment, Event("", question, f"rubric starts from {start}", stamp))

    def add_item(
        self, assignment: str, question: str, points: float, comment: str, stamp: Stamp
    ) -> RubricItem:
        with self._database.transaction(write=True) as db:
            self._question(assignment, question)
            db.execute(
                "INSERT INTO rubric_items (assignment, question) VALUES (?, ?)",
                [assignment, question],
            )
            (item_id,) = db.execute("SELECT last_insert_rowid()").fetchone()
            return self.save_item(RubricItem(item_id, points, comment), stamp)

    def save_item(self, item: RubricItem, stamp: Stamp, *, deleted: bool = False) -> RubricItem:
        """Edits or deletes an item for all who have it. Saving the returned item restores it."""
        if not math.isfinite(item.points):
            raise GraderError(f"A rubric item's points must be a number, not {item.points}.")
        with self._database.transaction(write=True) as db:
            row = db.execute("SELECT * FROM rubric_items WHERE id = ?", [item.id]).fetchone()
            if row is None:
                raise GraderError(f"There is no rubric item {item.id}. Reload the rubric.")
            if row["version"] != item.version:
                now = "deleted" if row["deleted"] else f"{row['points']:+g} {row['comment']}"
                raise ConflictError(f"Someone changed this rubric item first. It is now: {now}")
            number = _number(db, item.id, row["number"])
            db.execute(
                """UPDATE rubric_items SET points = ?, comment = ?, deleted = ?, number = ?,
                version = version + 1 WHERE id = ?""",
                [item.points, item.comment, deleted, number, item.id],
            )
            what = f"item {number}{' deleted' if deleted else ''}: {item.points:+g} {item.comment}"
            log(db, row["assignment"], Event("", row["question"], what, stamp))
        return replace(item, version=item.version + 1, number=number)

    def restore_item(self, item: RubricItem, stamp: Stamp) -> RubricItem:
        """Puts an item back as it was, whatever has been done to it since."""
        with self._database.transaction(write=True) as db:
            query = "SELECT max(version) FROM rubric_items WHERE id = ?"
            (version,) = db.execute(query, [item.id]).fetchone()
            return self.save_item(replace(item, version=version), stamp)


def _number(db: Connection, item: int, own: int | None) -> int:
    """A deleted item's number is given again only when all the keys have been used."""
    others = db.execute(
        """SELECT other.number, other.deleted FROM rubric_items this
        JOIN rubric_items other USING (assignment, question)
        WHERE this.id = ? AND other.id != this.id""",
        [item],
    ).fetchall()
    used = {number for number, _ in others}
    taken = {number for number, deleted in others if not deleted}
    if own and own not in taken:
        return own
    lowest_free = next(number for number in count(1) if number not in taken)
    return next((key for key in KEYS if key not in used), lowest_free)
