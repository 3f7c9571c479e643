"""Reusable items of credit, a list for each question."""

import math
from dataclasses import replace
from typing import get_args

from grader.errors import GraderError, choices
from grader.gradebook.model import ConflictError, Event, Rubric, RubricItem, RubricStart, Stamp
from grader.gradebook.register import Register, log


class Rubrics(Register):
    def rubric(self, assignment: str, question: str) -> Rubric:
        key = [assignment, question]
        with self._database.transaction() as db:
            start = db.execute(
                "SELECT start FROM rubrics WHERE assignment = ? AND question = ?", key
            ).fetchone()
            rows = db.execute(
                """SELECT id, points, comment, version FROM rubric_items
                WHERE assignment = ? AND question = ? AND NOT deleted ORDER BY id""",
                key,
            )
            return Rubric(start[0] if start else "automatic", tuple(RubricItem(*r) for r in rows))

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
            db.execute(
                """UPDATE rubric_items SET points = ?, comment = ?, deleted = ?,
                version = version + 1 WHERE id = ?""",
                [item.points, item.comment, deleted, item.id],
            )
            what = f"item {item.id}{' deleted' if deleted else ''}: {item.points:+g} {item.comment}"
            log(db, row["assignment"], Event("", row["question"], what, stamp))
        return replace(item, version=item.version + 1)
