"""The class list, and one student's page with the decisions that concern them alone."""

from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, BeforeValidator

from grader.course import parse_deadline
from grader.errors import GraderError
from grader.gradebook import ConflictError, Extension
from grader.reports import student_page
from grader.review.groups import Group
from grader.review.rendering import page
from grader.review.replies import Done, Prose
from grader.review.shared import Visit

router = APIRouter()

LISTED = 100
# The report brings its own, stricter policy; this one keeps it apart from the marking page.
_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Decision(BaseModel):
    assignment: str
    student: str
    why: Prose = ""


class Terms(BaseModel):
    """Of an extension. With neither part, there is none."""

    until: Prose = ""
    days: Annotated[int, BeforeValidator(lambda typed: typed or 0)] = 0

    @classmethod
    def of(cls, extension: Extension | None) -> "Terms":
        until = extension and extension.until
        return cls(
            until=until.isoformat() if until else "", days=extension.days if extension else 0
        )


class ExtensionEdit(Decision, Terms):
    was: Terms


class ExcuseEdit(Decision):
    excused: bool


@router.get("/students")
def students(visit: Visit, assignment: str, find: str = "", held: bool = False) -> HTMLResponse:
    wanted = find.strip().casefold()
    matches = [
        standing
        for standing in visit.book.standings(assignment)
        if standing.held or not held
        if wanted in "\n".join(vars(standing.student).values()).casefold()
    ]
    return page(
        visit, "students", assignment, find=find, held=held, shown=matches[:LISTED], of=len(matches)
    )


@router.get("/student")
def student(visit: Visit, assignment: str, at: str, attempt: int | None = None) -> HTMLResponse:
    book = visit.book
    who = visit.shared.student(assignment, at)
    standing = book.standing(assignment, who)
    answers = [a for q in standing.questions for a in book.answers(assignment, q.name, who)]
    return page(
        visit,
        "student",
        assignment,
        at=at,
        standing=standing,
        teammates=[mate for mate in book.teams(assignment).get(who, []) if mate != who],
        groups=[Group({at: answer}) for answer in answers],
        terms=Terms.of(standing.extension).model_dump(),
        attempts=book.attempts(assignment, who),
        attempt=attempt,
        result=None
        if standing.missing or (standing.waiting and not attempt)
        else book.result(assignment, who, attempt),
        history=book.history(assignment, who),
    )


@router.get("/report")
def report(visit: Visit, assignment: str, at: str) -> HTMLResponse:
    html = student_page(visit.book, assignment, visit.shared.student(assignment, at))
    return HTMLResponse(html, headers={"content-security-policy": _REPORT_POLICY})


@router.post("/do/extend")
def extend(visit: Visit, edit: ExtensionEdit) -> Done:
    book, who = visit.book, _decided_on(visit, edit)
    if edit.until and edit.days:
        raise GraderError("Give a new deadline or a number of days, not both.")
    if not (edit.until or edit.days or edit.was != Terms()):
        raise GraderError("Give a new deadline or a number of days.")
    try:
        until = parse_deadline(edit.until, book.course.settings.timezone) if edit.until else None
    except ValueError as error:
        raise GraderError(str(error)) from None
    extension = Extension(until, edit.days) if until or edit.days else None
    with book.atomic():
        if Terms.of(book.standing(edit.assignment, who).extension) != edit.was:
            raise ConflictError("Someone has just changed this student's extension.")
        book.extend(edit.assignment, who, extension, visit.stamp(edit.why))
    visit.shared.reports.owe(edit.assignment, [who])
    reverse = {**edit.model_dump(), **edit.was.model_dump(), "was": Terms.of(extension)}
    message = "Extension saved" if extension else "Extension removed"
    return Done(message, {**reverse, "action": "extend", "why": "undo"})


@router.post("/do/excuse")
def excuse(visit: Visit, edit: ExcuseEdit) -> Done:
    book, who = visit.book, _decided_on(visit, edit)
    with book.atomic():
        if bool(book.standing(edit.assignment, who).excused) == edit.excused:
            raise ConflictError("Someone has just changed whether this student is excused.")
        book.excuse(edit.assignment, who, edit.excused, visit.stamp(edit.why))
    visit.shared.reports.owe(edit.assignment, [who])
    reverse = {**edit.model_dump(), "action": "excuse", "excused": not edit.excused, "why": "undo"}
    return Done("Excused" if edit.excused else "Excuse removed", reverse)


def _decided_on(visit: Visit, decision: Decision) -> str:
    if not decision.why:
        raise GraderError("Give the reason, for the history.")
    return visit.shared.student(decision.assignment, decision.student)
