"""Changes to marks and groups."""

import secrets
from dataclasses import replace

from fastapi import APIRouter
from pydantic import BaseModel, Field

from grader.errors import GraderError
from grader.gradebook import Answer, ConflictError, Mark
from grader.reports.pages import counted
from grader.review.groups import Group, alias, grouped, position
from grader.review.replies import Done, Number, OnQuestion, Prose
from grader.review.shared import Visit

router = APIRouter(prefix="/do")


class MarkEdit(OnQuestion):
    """The members and their answer as the TA saw them, and the parts of the mark to change."""

    versions: dict[str, int] = Field(min_length=1)  # by alias
    likeness: str
    why: Prose = ""
    score: Number = None
    comment: Prose = ""
    items: tuple[int, ...] = ()


class Undo(BaseModel):
    assignment: str
    change: int


class Split(OnQuestion):
    members: list[str] = Field(min_length=1)
    batch: int | None = None  # 0 is the group itself; None is a new batch


class StrayMark(OnQuestion):
    student: str


@router.post("/mark")
def mark(visit: Visit, edit: MarkEdit) -> Done:
    book, place = visit.book, (edit.assignment, edit.question)
    changes = edit.model_dump(include=edit.model_fields_set & {"score", "comment", "items"})
    with book.atomic():
        group = _still_as_seen(grouped(edit.assignment, book.answers(*place)), edit)
        rubric = {item.id for item in book.rubric(*place).items}
        if not rubric.union(group.mark.items).issuperset(edit.items):
            raise ConflictError("Someone has just deleted that rubric item.")
        seen = (group.members[member].student.id for member in edit.versions)
        students = book.with_teammates(*place, seen)
        marks = dict.fromkeys(students, replace(group.mark, **changes))
        saved = book.set_marks(*place, marks, visit.stamp(edit.why))
    return _saved(visit, edit.assignment, students, saved.change)


@router.post("/remove-stray")
def remove_stray(visit: Visit, stray: StrayMark) -> Done:
    student = visit.shared.student(stray.assignment, stray.student)
    saved = visit.book.set_marks(stray.assignment, stray.question, {student: None}, visit.stamp())
    return _saved(visit, stray.assignment, [student], saved.change)


@router.post("/undo")
def undo(visit: Visit, request: Undo) -> Done:
    saved = visit.book.undo(request.change, visit.stamp("undo"))
    visit.shared.reports.owe(request.assignment, saved.versions)
    return Done("Undone")


@router.post("/split")
def split(visit: Visit, request: Split) -> Done:
    book, place = visit.book, (request.assignment, request.question)
    batch = 1 + secrets.randbits(48) if request.batch is None else request.batch
    with book.atomic():
        by_alias = {alias(request.assignment, a.student.id): a for a in book.answers(*place)}
        if not by_alias.keys() >= set(request.members):
            raise GraderError("Those students have no answer to this question.")
        answers = [by_alias[member] for member in request.members]
        students = book.with_teammates(*place, (answer.student.id for answer in answers))
        book.set_split(*place, students, batch)
    who = counted(len(students), "student")
    message = f"Split out {who}" if batch else f"Put back {who}. Different marks stay apart"
    return Done(message, {**request.model_dump(), "action": "split", "batch": answers[0].split})


def _saved(visit: Visit, assignment: str, students: list[str], change: int) -> Done:
    visit.shared.reports.owe(assignment, students)
    reverse = {"action": "undo", "assignment": assignment, "change": change}
    return Done(f"Saved for {counted(len(students), 'student')}", reverse)


def _still_as_seen(groups: list[Group], edit: MarkEdit) -> Group:
    """Those who joined since are no obstacle: they are left unmarked."""
    group = groups[position(groups, next(iter(edit.versions)))]
    now = {member: answer for g in groups for member, answer in g.members.items()}
    for member, version in edit.versions.items():
        answer = now.get(member)
        if answer is None or answer.likeness != edit.likeness:
            raise ConflictError("An answer here was regraded or replaced after you opened it.")
        if answer.version != version:
            raise ConflictError(_what_changed(answer))
        if member not in group.members:
            raise ConflictError("Someone split this group after you opened it.")
    return group


def _what_changed(answer: Answer) -> str:
    standing = answer.standing
    theirs = standing.mark or Mark()
    if standing.stale or theirs.stamp is None:
        return "A mark here was removed, or a student handed in again, after you opened it."
    score = "" if standing.held else f"{standing.score:g} of {standing.max_score:g}"
    said = ", ".join(filter(None, [score, *(f"“{comment}”" for comment in standing.comments)]))
    return f"This changed after you opened it. {theirs.stamp.by}'s mark stands: {said}."
