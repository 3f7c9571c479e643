"""Keeps one class's gradebook from being used for the next."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from statistics import median

from grader.errors import GraderError
from grader.gradebook.register import Register
from grader.results.record import Outline
from grader.roster import Submission

_GRADED_AS_DUE = "due"  # an attachment: the due date when the assignment was last graded
_GAP = timedelta(days=60).total_seconds()  # above any postponement, and below any term
_SMALLEST_CLASS = 5  # fewer are late enrolments, or staff who try the grader out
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
        """Refuses the work if it is mostly by new students, and came long after the others'."""
        if self.course.settings.same_class:
            return
        with self._database.transaction() as db:
            work = db.execute(
                """SELECT assignment, student,
                coalesce(latest, 0 + strftime('%s', recorded_at)) FROM attempts"""
            ).fetchall()
        known = {who for _, who, _ in work}
        if old := [(who, time) for name, who, time in work if name == assignment]:
            then = median(time for _, time in old)
        else:
            # A provisional id, NAME-123, is new with each assignment, and so says nothing.
            old = [(who, time) for name, who, time in work if not who.startswith(f"{name}-")]
            known |= {
                s.student.id for s in submissions if s.student.id.startswith(f"{assignment}-")
            }
            then = max((time for _, time in old), default=0)
        size, now = len(dict(old)), datetime.now(UTC)
        strangers = sum(
            each.student.id not in known and (each.submitted_at or now).timestamp() > then + _GAP
            for each in submissions
        )
        is_crowd = 2 * strangers > len(submissions) and 4 * strangers >= size
        if is_crowd and min(size, strangers) >= _SMALLEST_CLASS:
            raise GraderError(
                f"Nothing was stored, as this looks like a new class: it has work by {strangers} "
                f"students new to the course, long after the others handed in, around "
                f"{datetime.fromtimestamp(then, UTC):%Y-%m-%d}. For a new class, {_ADVICE}"
            )

    def refuse_new_term(self, assignment: str) -> None:
        """Refuses a due date that is a term after the stored work, as it would erase penalties."""
        settings = self.course.settings
        due = settings.of(assignment).due
        if due is None or settings.same_class or not settings.late.percent_per_day:
            return
        usual, last = self._database.remembered(
            ("hand-ins", assignment), lambda: self._hand_ins(assignment)
        )
        stored = self.attachment(assignment, _GRADED_AS_DUE)
        was = datetime.fromisoformat(stored.decode()) if stored else None
        if was and usual < was.timestamp() + _GAP:
            erases = was.timestamp() < last and max(usual, was.timestamp()) < due.timestamp() - _GAP
            back = f"`due` back to {was:%Y-%m-%d %H:%M}"
        else:  # 0.1.0 kept no date, and one long before the work was mistyped
            erases, back = 0 < usual < due.timestamp() - 3 * _GAP, "the old `due` back"
        if erases:
            raise GraderError(
                f"course.toml has `{assignment}` due on {due:%Y-%m-%d}, but its work was handed "
                f"in around {datetime.fromtimestamp(usual, UTC):%Y-%m-%d}, and that date would "
                f"erase any late penalties. For a new class, put {back}, and {_ADVICE}"
            )

    def _hand_ins(self, assignment: str) -> tuple[float, float]:
        """The median and the last of the stated times, or 0. Work without one is never late."""
        with self._database.transaction() as db:
            query = "SELECT latest FROM attempts WHERE assignment = ? AND latest NOT NULL"
            times = [row[0] for row in db.execute(query, [assignment])] or [0]
        return median(times), max(times)
