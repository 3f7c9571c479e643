"""Grades a class, from newly received work or from the gradebook, and says what came of it."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass

from grader.assignment.folder import read_assignment
from grader.errors import GraderError
from grader.gradebook import Change, Gradebook, Standing
from grader.grading import batch
from grader.grading.build import Prepared
from grader.grading.runs import Runs
from grader.roster import Student, Submission

# Passes on each submission's changes as it is graded, given how many there are.
Progress = Callable[[Iterable[list[Change]], int], Iterable[list[Change]]]


@dataclass(frozen=True)
class Intake:
    """Work from a download or a pull, which is not in the gradebook yet."""

    system: str  # "Moodle", "Canvas" and so on, or "folder"
    submissions: list[Submission]  # a student's latest comes last
    unmatched: list[str]  # files that match nobody, each with the cause
    notes: list[str]
    save: Callable[[], None]  # stores who is who. Call it before receiving any submission
    replaces: bool  # this work counts, even over a later or better attempt


@dataclass(frozen=True)
class GradedClass:
    submissions: int
    runs: int  # notebooks that were not in the cache
    before: list[Standing]
    after: list[Standing]
    changes: list[Change]  # of automatic scores
    passed_over: list[Standing]  # their new files are not the attempt that counts
    marked_as_one: list[tuple[Student, str]]  # their answer to this question differs after all
    faults: list[tuple[Student, str]]


def receive(book: Gradebook, prepared: Prepared, intake: Intake) -> list[Submission]:
    return batch.receive(book, prepared, intake.submissions, intake.save, intake.replaces)


def grade_class(
    book: Gradebook, prepared: Prepared, runs: Runs, intake: Intake | None, progress: Progress
) -> GradedClass:
    name, ran_before = prepared.assignment.name, runs.count
    before = book.standings(name) if name in book.assignments() else []
    if intake:
        new = receive(book, prepared, intake)
    else:
        new = []
        book.save_outline(batch.outline(prepared))
    submissions = batch.to_grade(book, prepared.assignment, new)
    with closing(batch.grade_received(prepared, submissions, book, runs)) as graded:
        changes = [change for moved in progress(graded, len(submissions)) for change in moved]

    after = book.standings(name)
    students = {standing.student.id: standing.student for standing in after}
    counting = {each.student.id: each.stored_as for each in book.submissions(name)}
    passed_over = {each.student.id for each in new if each.stored_as != counting[each.student.id]}
    # A change is in the latest attempt, and says nothing where another may count.
    several = {s.student.id for s in after if s.counts_as != "latest" and s.attempts > 1}
    return GradedClass(
        submissions=len(submissions),
        runs=runs.count - ran_before,
        before=before,
        after=after,
        changes=[change for change in changes if change.student.id not in several],
        passed_over=[standing for standing in after if standing.student.id in passed_over],
        marked_as_one=[(students[who], question) for who, question in book.marked_as_one(name)],
        faults=[(s.student, book.result(name, s.student.id).fault) for s in after if s.faulty],
    )


def is_outdated(book: Gradebook, name: str) -> bool:
    """Whether some scores are from before an edit. With the solution gone, they are final."""
    if name not in book.assignments() or name not in book.course.assignments():
        return False
    return not batch.is_finished(book, read_assignment(book.course.solution(name)))


def needs_grading(book: Gradebook, name: str) -> bool:
    waiting = name in book.assignments() and any(s.waiting for s in book.standings(name))
    return waiting or is_outdated(book, name)


def refuse_outdated(book: Gradebook, name: str, command: str = "grade") -> None:
    """Call it before scores go to students or to an LMS."""
    if is_outdated(book, name):
        raise GraderError(
            f"No score can go out, as `{name}` has changed since some of the work was graded. "
            f"Run `grader {command} {name}`."
        )
