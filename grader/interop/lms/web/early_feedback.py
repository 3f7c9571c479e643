"""Tells students whether their work could be read, and how its public checks did."""

from collections.abc import Iterator
from datetime import UTC, tzinfo

from grader.gradebook import Gradebook
from grader.grading.batch import AssignmentGrader
from grader.grading.build import ready_to_grade
from grader.grading.runs import Runs
from grader.grading.whole_class import receive
from grader.interop.lms.grades import as_html, wording
from grader.interop.lms.web.pulling import FETCHED, TOLD, Pulled, version
from grader.interop.lms.web.service import Refused, RemoteWork, Service, Task
from grader.results.record import Result
from grader.results.short_forms import question_text
from grader.roster import Student, Submission
from grader.text import without_controls

_LONGEST = 10_000  # characters


def tell(
    service: Service, task: Task, book: Gradebook, name: str, runs: Runs, pulled: Pulled
) -> Iterator[tuple[Student, str]]:
    """Yields each student, with the cause if they could not be told."""
    prepared, settings = ready_to_grade(book.course, name, runs), book.course.settings
    receive(book, prepared, pulled)
    limits = settings.limits_of(name)
    grader = AssignmentGrader(prepared, limits, runs, public=True)

    def check(submission: Submission) -> tuple[Submission, Result]:
        return submission, grader.grade(submission.read(), submission.student.id)

    latest = {submission.student.id: submission for submission in pulled.submissions}
    for submission, result in runs.each(check, list(latest.values())):
        student, account = submission.student, pulled.accounts[submission.student.id]
        assert account.work
        if submission.lms[FETCHED] != version(account.work, limits):
            yield student, "A file could not be fetched."
            continue
        heading = _heading(account.work, settings.timezone or UTC)
        try:
            # A teammate's may be there, or one of ours whose answer was lost.
            there = map(wording, service.submission_comments(task, account))
            if not any(comment.startswith(wording(as_html(heading))) for comment in there):
                service.add_submission_comment(task, account, f"{heading}\n{_text(result)}")
        except Refused as error:
            yield student, str(error)
        else:
            book.enrol(name, student, {TOLD: submission.lms[FETCHED]})
            yield student, ""


def _heading(work: RemoteWork, zone: tzinfo) -> str:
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
