"""Tells students whether their work could be read, and how its public checks did."""

from collections.abc import Iterator
from datetime import UTC, tzinfo

from grader.grading.batch import AssignmentGrader
from grader.grading.build import Prepared
from grader.grading.runs import Runs
from grader.interop.lms.grades import as_html, wording
from grader.interop.lms.web.pulling import FETCHED, TOLD, Pulled, version
from grader.interop.lms.web.service import Refused, Service, Task, Work
from grader.results.record import Result
from grader.results.short_forms import question_text
from grader.roster import Student, Submission
from grader.text import without_controls

_LONGEST = 10_000  # characters


def tell(
    service: Service, task: Task, prepared: Prepared, runs: Runs, pulled: Pulled
) -> Iterator[tuple[Student, str]]:
    """Yields each student, with why they could not be told. The work must have been received."""
    name, settings = prepared.assignment.name, pulled.book.course.settings
    limits = settings.limits_of(name)
    grader = AssignmentGrader(prepared, limits, runs, public=True)

    def check(submission: Submission) -> tuple[Submission, Result]:
        return submission, grader.grade(submission.read(), submission.student.id)

    latest = {submission.student.id: submission for submission in pulled.intake.submissions}
    for submission, result in runs.each(check, list(latest.values())):
        student, seat = submission.student, pulled.seats[submission.student.id]
        assert seat.work
        if submission.lms[FETCHED] != version(seat.work, limits):
            yield student, "A file could not be fetched."
            continue
        heading = _heading(seat.work, settings.timezone or UTC)
        try:
            # A teammate's may be there, or one of ours whose answer was lost.
            there = map(wording, service.remarks(task, seat))
            if not any(remark.startswith(wording(as_html(heading))) for remark in there):
                service.remark(task, seat, f"{heading}\n{_text(result)}")
        except Refused as error:
            yield student, str(error)
        else:
            pulled.book.enrol(name, student, {TOLD: submission.lms[FETCHED]})
            yield student, ""


def _heading(work: Work, zone: tzinfo) -> str:
    time = f"{work.time.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"
    return f"Early feedback on the work of {time}. This is not a grade."


def _text(result: Result) -> str:
    if result.fault:
        return "Your work arrived, but the checks could not be run. That is not your doing."
    read = f"Your work could not be read in full. {result.problem}"
    lines = [read if result.problem else "Your work could be read.", *result.repairs]
    if result.cells:
        lines += map(question_text, result.questions)
    text = without_controls("\n".join(lines))
    return (
        text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…\n`grader.check()` shows the rest."
    )
