"""Where each assignment stands, and what to do next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grader.assignment.folder import read_assignment
from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook, Standing
from grader.grading.batch import is_finished
from grader.grading.stub import is_current
from grader.results.record import Verdict


@dataclass(frozen=True)
class Status:
    name: str
    built: str
    graded: int
    missing: int
    unmarked: int  # waiting for a person, unreadable files included
    late: int
    faulty: int  # failed by the grader
    next_command: str


def statuses(book: Gradebook) -> list[Status]:
    names = sorted({*book.course.assignments(), *book.assignments()})
    return [_status(book, name) for name in names]


def return_command(course: Course, name: str, standings: Sequence[Standing]) -> str:
    """The command that sends the grades back the way that the work came, unless they have gone."""
    if not course.settings.lms:
        return export_command(name, standings)
    return "" if all(standing.is_pushed for standing in standings) else f"grader push {name}"


def export_command(name: str, standings: Iterable[Standing]) -> str:
    systems = {standing.lms.get("system") for standing in standings}
    for system in ("Moodle", "Canvas", "Brightspace", "Blackboard"):
        if system in systems:
            feedback = " --feedback feedback.zip" * (system != "Blackboard")
            return f"grader export {name} --to {system.lower()} --output grades.csv{feedback}"
    return f"grader export {name} --to csv"


def _status(book: Gradebook, name: str) -> Status:
    course = book.course
    recorded = name in book.assignments()
    everyone = book.standings(name) if recorded else []
    standings = [standing for standing in everyone if not standing.excused]
    sent = [standing for standing in standings if not standing.missing]
    graded = [standing for standing in sent if not standing.waiting]
    faults = sum(standing.faulty for standing in graded)
    unmarked = sum(
        bool(s.stray_marks or (s.problem and s.held))
        or any(q.held and q.verdict is not Verdict.GRADER_FAULT for q in s.questions)
        for s in graded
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
        command = (
            f"grader pull {name}" if course.settings.lms else f"grader grade {name} SUBMISSIONS"
        )
    elif outdated or faults or len(graded) < len(sent):
        command = f"grader grade {name}"
    elif unmarked:
        command = "grader review"
    else:
        command = return_command(course, name, everyone) or "nothing: the grades were pushed"
    late = sum(standing.days_late > 0 for standing in sent)
    return Status(
        name, built, len(graded), len(standings) - len(sent), unmarked, late, faults, command
    )
