"""Changes to marks and groups."""

import secrets
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from fastapi import APIRouter
from pydantic import Field

from grader.errors import GraderError
from grader.gradebook import Answer, ConflictError, Gradebook, Mark, QuestionStanding, Stamp
from grader.review import facts
from grader.review.edits import UNCHANGED, Number, OnQuestion, Prose, change
from grader.review.groups import grouped
from grader.review.ledger import Done
from grader.review.rubric import seen_item
from grader.review.shared import Visit
from grader.text import count

router = APIRouter()


class OnAnswers(OnQuestion):
    members: list[str] = Field(min_length=1)  # by alias
    why: Prose = ""


class Score(OnAnswers):
    score: Number
    comment: Prose | None = None  # None leaves it as it is


class Comment(OnAnswers):
    comment: Prose


class Apply(OnAnswers):
    item: int
    on: bool


class Copy(OnAnswers):
    source: str


@change(router, "score")
def score(visit: Visit, edit: Score) -> Done:
    def scored(standing: QuestionStanding) -> Mark:
        comment = standing.counted_mark.comment if edit.comment is None else edit.comment
        return Mark(edit.score, comment)

    return _mark(visit, edit, scored)


@change(router, "comment")
def comment(visit: Visit, edit: Comment) -> Done:
    def commented(standing: QuestionStanding) -> Mark:
        if mark := standing.with_comment(edit.comment):
            return mark
        raise GraderError("First keep the earlier mark, or give a new one. Then save the comment.")

    return _mark(visit, edit, commented)


@change(router, "apply")
def apply(visit: Visit, edit: Apply) -> Done:
    def applied(standing: QuestionStanding) -> Mark:
        mark = standing.counted_mark
        others = tuple(item for item in mark.items if item != edit.item)
        return replace(mark, items=others + (edit.item,) * edit.on)

    seen_item(visit, edit, edit.item)
    return _mark(visit, edit, applied)


@change(router, "clear")
def clear(visit: Visit, edit: OnAnswers) -> Done:
    return _mark(visit, edit, lambda standing: Mark())


@change(router, "keep")
def keep(visit: Visit, edit: OnAnswers) -> Done:
    return _mark(visit, edit, lambda standing: standing.mark or Mark())


@change(router, "copy")
def copy(visit: Visit, edit: Copy) -> Done:
    [source] = _as_seen(visit, edit, [edit.source])
    return _mark(visit, edit, lambda standing: source.standing.counted_mark)


@change(router, "remove-stray")
def remove_stray(visit: Visit, edit: OnAnswers) -> Done:
    book, student = visit.book, visit.shared.student(edit.assignment, edit.members[0])
    if edit.question not in book.standing(edit.assignment, student).stray_marks:
        return UNCHANGED
    saved = book.set_marks(*edit.place, {student: None}, visit.stamp())
    return Done("Mark removed", [student], reverse=partial(book.undo, saved.change))


@change(router, "split")
def split(visit: Visit, edit: OnAnswers) -> Done:
    answers = _with_teammates(visit.book, edit, _as_seen(visit, edit, edit.members))
    batch, students = answers[0].split, {answer.student.id for answer in answers}
    together = {a.student.id for a in visit.book.answers(*edit.place) if a.split == batch}
    if batch and students == together:
        return UNCHANGED
    return _move(visit.book, edit, answers, 1 + secrets.randbits(48), "Split out {}")


@change(router, "rejoin")
def rejoin(visit: Visit, edit: OnAnswers) -> Done:
    book = visit.book
    answers = _with_teammates(book, edit, _as_seen(visit, edit, edit.members))
    own = answers[0]
    if not own.split:
        return UNCHANGED
    groups = grouped(edit.assignment, book.answers(*edit.place))
    alike = [group.answer for group in groups if group.is_like(own)]
    home = next((answer for answer in alike if _agree(answer.standing, own.standing)), None)
    apart = ". Different marks stay apart" if alike and not home else ""
    done = _move(book, edit, answers, 0, "Put back {}" + apart)
    if not home or home.standing.mark == own.standing.mark:
        return done
    saved = book.share_mark(*edit.place, home.student.id, done.students, visit.stamp())
    move_back = done.reverse
    assert move_back
    return replace(done, reverse=lambda stamp: (book.undo(saved.change, stamp), move_back(stamp)))


def _mark(visit: Visit, edit: OnAnswers, new: Callable[[QuestionStanding], Mark]) -> Done:
    book = visit.book
    answers = _with_teammates(book, edit, _as_seen(visit, edit, edit.members))
    marks = {answer.student.id: new(answer.standing) for answer in answers}
    if all(_has(answer.standing, marks[answer.student.id], edit.why) for answer in answers):
        return UNCHANGED
    # The mark may make another attempt the best.
    stay = partial(book.keep_open, [answer.attempt for answer in answers], visit.ta)
    stay()
    saved, students = book.set_marks(*edit.place, marks, visit.stamp(edit.why)), list(marks)

    def look() -> facts.Facts:
        stay()  # for an undo, after the marker has moved on
        return _look(book, edit.place, students)

    message = f"Saved for {count(len(students), 'student')}"
    return Done(message, students, look, partial(book.undo, saved.change))


def _move(book: Gradebook, edit: OnAnswers, answers: list[Answer], to: int, said: str) -> Done:
    place, before = edit.place, {answer.student.id: answer.split for answer in answers}

    def move_back(stamp: Stamp) -> None:
        for student, batch in before.items():
            book.set_split(*place, [student], batch)

    book.set_split(*place, before, to)
    message = said.format(count(len(before), "student"))
    return Done(message, before, partial(_look, book, place, before), move_back)


def _has(standing: QuestionStanding, mark: Mark, why: str) -> bool:
    """Whether setting it would change nothing."""
    present = standing.mark or Mark()
    settled = not standing.stale and standing.moved_from is None
    same_reason = why in ("", present.stamp and present.stamp.why)
    return settled and same_reason and present.content == mark.content


def _agree(one: QuestionStanding, other: QuestionStanding) -> bool:
    if one.doubted or other.doubted:
        return (one.mark, one.stale) == (other.mark, other.stale)
    gives = [(each.counted_mark.score, each.items, each.comments) for each in (one, other)]
    return gives[0] == gives[1]


def _as_seen(visit: Visit, edit: OnQuestion, members: list[str]) -> list[Answer]:
    """These members' answers, if they are as the TA saw them. Later members are left alone."""
    students = visit.shared.students(edit.assignment, members)
    answers = visit.book.answers(*edit.place, students)
    if len(answers) < len(students):
        raise ConflictError("A student here has handed in again, and that is not graded yet.")
    edit.rely_on(visit, facts.of_answers(edit.assignment, answers))
    return answers


def _with_teammates(book: Gradebook, edit: OnQuestion, answers: list[Answer]) -> list[Answer]:
    students = [answer.student.id for answer in answers]
    mates = book.with_teammates(*edit.place, students)[len(students) :]
    return answers + book.answers(*edit.place, mates)


def _look(book: Gradebook, place: tuple[str, str], students: Collection[str]) -> facts.Facts:
    return facts.of_answers(place[0], book.answers(*place, students))
