"""Changes to a question's rubric, which reach everyone who has its items."""

from dataclasses import replace
from functools import partial

from fastapi import APIRouter

from grader.errors import GraderError
from grader.gradebook import ConflictError, Gradebook, RubricItem, Stamp
from grader.gradebook.model import RubricStart
from grader.review import facts
from grader.review.edits import UNCHANGED, Number, OnQuestion, Prose, change
from grader.review.ledger import Done
from grader.review.shared import Visit
from grader.text import count

router = APIRouter()


class NewItem(OnQuestion):
    points: Number
    comment: Prose

    def check(self) -> None:
        if not self.comment:
            raise GraderError("A rubric item needs a comment, which tells the student its cause.")


class OnItem(OnQuestion):
    item: int


class ItemEdit(NewItem, OnItem):
    pass


class StartEdit(OnQuestion):
    start: RubricStart


def seen_item(visit: Visit, edit: OnQuestion, item_id: int) -> RubricItem:
    item = _find(visit.book, edit.place, item_id)
    if item is None:
        raise ConflictError("Someone has deleted that rubric item.")
    edit.rely_on(visit, _look(visit.book, edit.place, item.number))
    return item


@change(router, "add-item")
def add_item(visit: Visit, edit: NewItem) -> Done:
    book, place = visit.book, edit.place
    edit.check()
    for item in book.rubric(*place).items:
        if (item.points, item.comment) == (edit.points, edit.comment):
            return Done(f"That is item {item.number} already")
    added = book.add_item(*place, edit.points, edit.comment, visit.stamp())

    def remove(stamp: Stamp) -> None:
        if book.holders(*place, added.id):
            raise ConflictError("That item is now in use. Delete it under “Edit the rubric”.")
        book.save_item(_find(book, place, added.id) or added, stamp, deleted=True)

    return Done(f"Item {added.number} added", (), partial(_look, book, place, added.number), remove)


@change(router, "edit-item")
def edit_item(visit: Visit, edit: ItemEdit) -> Done:
    edit.check()
    was = seen_item(visit, edit, edit.item)
    new = replace(was, points=edit.points, comment=edit.comment)
    return UNCHANGED if new == was else _save(visit, edit.place, was, new)


@change(router, "delete-item")
def delete_item(visit: Visit, edit: OnItem) -> Done:
    if _find(visit.book, edit.place, edit.item) is None:
        return Done("Already deleted")
    return _save(visit, edit.place, seen_item(visit, edit, edit.item), None)


@change(router, "start")
def start(visit: Visit, edit: StartEdit) -> Done:
    book, place = visit.book, edit.place
    was = book.rubric(*place)
    edit.rely_on(visit, facts.of_start(place, was))
    if was.start == edit.start:
        return UNCHANGED
    book.set_rubric_start(*place, edit.start, visit.stamp())
    holders = book.holders(*place)
    return Done(
        f"Rubric saved for {count(len(holders), 'student')}",
        holders,
        lambda: facts.of_start(place, book.rubric(*place)),
        partial(book.set_rubric_start, *place, was.start),
    )


def _save(visit: Visit, place: tuple[str, str], was: RubricItem, new: RubricItem | None) -> Done:
    book = visit.book
    book.save_item(new or was, visit.stamp(), deleted=new is None)
    holders = book.holders(*place, was.id)
    what = "saved" if new else "deleted"
    return Done(
        f"Item {was.number} {what} for {count(len(holders), 'student')}",
        holders,
        partial(_look, book, place, was.number),
        partial(book.restore_item, was),
    )


def _find(book: Gradebook, place: tuple[str, str], item_id: int) -> RubricItem | None:
    return next((item for item in book.rubric(*place).items if item.id == item_id), None)


def _look(book: Gradebook, place: tuple[str, str], number: int) -> facts.Facts:
    return facts.of_item(place, book.rubric(*place), number)
