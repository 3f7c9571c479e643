"""Keeps one class's gradebook from being used for the next."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from sqlite3 import Connection

from grader.errors import GraderError
from grader.gradebook.register import Register
from grader.results.record import Outline
from grader.roster import Submission
from grader.values.wording import count

_GRADED_AS_DUE = "due"  # an attachment: the due date when the assignment was last graded
_GAP = timedelta(days=60).total_seconds()  # above any postponement, and below any term
_ADVICE = (
    "start it with `grader init NEXT --from .`. If it is the same class, "
    "put same_class = true at the top of course.toml."
)


class Cohorts(Register):
    def save_outline(self, outline: Outline) -> None:
        with self._database.transaction(write=True, create=True):
            self.refuse_new_term(outline.name)
            super().save_outline(outline)
            if due := self.course.settings.of(outline.name).due:
                self.attach(outline.name, _GRADED_AS_DUE, due.isoformat().encode())

    def refuse_new_class(self, assignment: str, submissions: Collection[Submission]) -> None:
        """Work that comes long after all the rest, mostly from strangers, is another class's."""
        if self.course.settings.same_class:
            return
        with self._database.transaction() as db:
            known = {row[0] for row in db.execute("SELECT DISTINCT student FROM attempts")}
            last = max(_times(db, assignment) or _times(db, None), default=None)
        now = datetime.now(UTC)
        strangers = [
            each
            for each in submissions
            if last and each.student.id not in known
            if (each.submitted_at or now).timestamp() > last + _GAP
        ]
        if last and 2 * len(strangers) > len(submissions):
            raise GraderError(
                f"Nothing was stored, as this looks like a new class: it has work by "
                f"{count(len(strangers), 'student')} new to the course, long after the last "
                f"hand-in on {datetime.fromtimestamp(last, UTC):%Y-%m-%d}. "
                f"For a new class, {_ADVICE}"
            )

    def refuse_new_term(self, assignment: str) -> None:
        """A due date that leaves the stored work far behind would erase its penalties."""
        due = self.course.settings.of(assignment).due
        if due is None or self.course.settings.same_class:
            return
        stored = self.attachment(assignment, _GRADED_AS_DUE)
        was = datetime.fromisoformat(stored.decode()) if stored else None
        # Where no date was kept, as by 0.1.0, the work must be over half a year early.
        limit = due.timestamp() - (_GAP if was else 3 * _GAP)
        if was and was.timestamp() > limit:
            return
        with self._database.transaction() as db:
            times = sorted(_times(db, assignment))
        if times and (usual := times[len(times) // 2]) < limit:
            if was and usual - was.timestamp() > due.timestamp() - usual:
                return  # the old date was the wrong one, as with a mistyped year
            back = f"`due` back to {was:%Y-%m-%d %H:%M}" if was else "the old `due` back"
            raise GraderError(
                f"course.toml has `{assignment}` due on {due:%Y-%m-%d}, but its work was handed "
                f"in around {datetime.fromtimestamp(usual, UTC):%Y-%m-%d}, and that date would "
                f"erase its late penalties. For a new class, put {back}, and {_ADVICE}"
            )


def _times(db: Connection, assignment: str | None) -> list[float]:
    rows = db.execute(
        "SELECT latest, recorded_at FROM attempts WHERE assignment = coalesce(?, assignment)",
        [assignment],
    )
    return [stated or datetime.fromisoformat(recorded).timestamp() for stated, recorded in rows]
