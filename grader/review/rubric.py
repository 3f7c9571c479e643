"""Changes to a question's rubric, which reach everyone who has its items."""

from dataclasses import asdict, replace

from fastapi import APIRouter

from grader.errors import GraderError
from grader.gradebook import ConflictError, RubricItem
from grader.gradebook.model import RubricStart
from grader.reports.pages import counted
from grader.review.replies import Done, Number, OnQuestion, Prose
from grader.review.shared import Visit

router = APIRouter(prefix="/do")


class ItemEdit(OnQuestion):
    was: RubricItem | None = None  # None for a new item
    points: Number = None
    comment: Prose = ""
    deleted: bool = False
    only_if_unused: bool = False


class StartEdit(OnQuestion):
    was: RubricStart
    start: RubricStart


@router.post("/item")
def item(visit: Visit, edit: ItemEdit) -> Done:
    book, place = visit.book, (edit.assignment, edit.question)
    reverse = {"action": "item", **edit.model_dump(include={"assignment", "question"})}
    if not edit.deleted and not edit.comment:
        raise GraderError("A rubric item needs a comment, which tells the student what it is for.")
    if edit.was is None:
        added = book.add_item(*place, edit.points or 0, edit.comment, visit.stamp())
        reverse |= {"was": asdict(added), "deleted": True, "only_if_unused": True}
        return Done("Item added", reverse)
    with book.atomic():
        # An item that was edited and then put back is as it was seen, whatever its version.
        items = book.rubric(*place).items
        was = next((i for i in items if replace(i, version=edit.was.version) == edit.was), edit.was)
        holders = _holders(visit, edit, was.id)
        if holders and edit.only_if_unused:
            raise ConflictError("That item is now in use. Delete it under “Edit the rubric”.")
        new = was if edit.deleted else replace(was, points=edit.points or 0, comment=edit.comment)
        saved = book.save_item(new, visit.stamp(), deleted=edit.deleted)
    visit.shared.reports.owe(edit.assignment, holders)
    reverse |= {"was": asdict(saved), "points": was.points, "comment": was.comment}
    what = "deleted" if edit.deleted else "saved"
    return Done(f"Item {what} for {counted(len(holders), 'student')}", reverse)


@router.post("/start")
def start(visit: Visit, edit: StartEdit) -> Done:
    book, place = visit.book, (edit.assignment, edit.question)
    with book.atomic():
        if book.rubric(*place).start != edit.was:
            raise ConflictError("Someone has just changed what the rubric starts from.")
        book.set_rubric_start(*place, edit.start, visit.stamp())
        holders = _holders(visit, edit)
    visit.shared.reports.owe(edit.assignment, holders)
    reverse = {**edit.model_dump(), "action": "start", "was": edit.start, "start": edit.was}
    return Done(f"Rubric saved for {counted(len(holders), 'student')}", reverse)


def _holders(visit: Visit, place: OnQuestion, item: int | None = None) -> list[str]:
    """The students who have this item, or any."""
    return [
        answer.student.id
        for answer in visit.book.answers(place.assignment, place.question)
        if (mark := answer.standing.mark) and (item in mark.items if item else mark.items)
    ]
