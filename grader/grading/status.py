"""Where each assignment stands, and what to do next."""

from dataclasses import dataclass

from grader.assignment.folder import read_assignment
from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.grading.batch import is_finished
from grader.grading.stub import is_current
from grader.results.record import Verdict


@dataclass(frozen=True)
class Status:
    name: str
    built: str
    graded: int
    missing: int
    unmarked: int
    late: int
    faulty: int  # unreadable, or failed by the grader
    next_command: str


def statuses(book: Gradebook) -> list[Status]:
    names = sorted({*book.course.assignments(), *book.assignments()})
    return [_status(book, name) for name in names]


def _status(book: Gradebook, name: str) -> Status:
    course = book.course
    recorded = name in book.assignments()
    standings = [s for s in book.standings(name) if not s.excused] if recorded else []
    sent = [standing for standing in standings if not standing.missing]
    faults = sum(any(q.verdict is Verdict.GRADER_FAULT for q in s.questions) for s in sent)
    unreadable = sum(bool(s.problem and s.held) for s in sent)
    unmarked = sum(
        any(q.held and q.verdict is not Verdict.GRADER_FAULT for q in s.questions) for s in sent
    )
    built, outdated = "no solution", False
    if name in course.assignments():
        try:
            assignment = read_assignment(course.solution(name))
            outdated = recorded and not is_finished(book, assignment)
            earlier = "out of date" if course.exercise(name).exists() else "no"
            built = "yes" if is_current(course, assignment) else earlier
        except GraderError:
            built = "has errors"
    if built == "has errors" or (built != "yes" and not sent):
        command = f"grader build {name}"
    elif not sent:
        command = f"grader grade {name} SUBMISSIONS"
    elif outdated or faults:
        command = f"grader grade {name}"
    elif unmarked or unreadable:
        command = "grader review"
    else:
        command = f"grader export {name} --to csv"
    late = sum(standing.days_late > 0 for standing in sent)
    return Status(
        name,
        built,
        len(sent),
        len(standings) - len(sent),
        unmarked,
        late,
        faults + unreadable,
        command,
    )
