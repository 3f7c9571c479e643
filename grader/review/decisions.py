"""Decisions on one student: an extension, an excuse, and the attempt that counts."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter
from pydantic import BeforeValidator

from grader.errors import GraderError
from grader.gradebook import Extension, Stamp
from grader.review import facts
from grader.review.edits import UNCHANGED, Edit, Prose, change
from grader.review.ledger import Done
from grader.review.shared import Visit
from grader.text import count
from grader.times import parse_deadline

router = APIRouter()


class Decision(Edit):
    student: str
    why: Prose = ""

    def whom(self, visit: Visit) -> str:
        if not self.why:
            raise GraderError("Give the reason, for the history.")
        return visit.shared.student(self.assignment, self.student)


class ExtensionEdit(Decision):
    until: Prose = ""
    days: Annotated[int, BeforeValidator(lambda typed: typed or 0)] = 0


class ExcuseEdit(Decision):
    excused: bool


class ChoiceEdit(Decision):
    attempt: int | None  # its id; None takes the choice back


@change(router, "extend")
def extend(visit: Visit, edit: ExtensionEdit) -> Done:
    if bool(edit.until) == bool(edit.days):
        raise GraderError(
            f"Give a new deadline or a number of days{', not both' * bool(edit.days)}."
        )
    zone = visit.book.course.settings.timezone
    try:
        until = parse_deadline(edit.until, zone) if edit.until else None
    except ValueError as error:
        raise GraderError(str(error)) from None
    return _set_extension(visit, edit, Extension(until, edit.days))


@change(router, "remove-extension")
def remove_extension(visit: Visit, edit: Decision) -> Done:
    return _set_extension(visit, edit, None)


@change(router, "excuse")
def excuse(visit: Visit, edit: ExcuseEdit) -> Done:
    book, name, who = visit.book, edit.assignment, edit.whom(visit)
    standing = book.standing(name, who)
    edit.rely_on(visit, facts.of_excuse(name, standing))
    if bool(standing.excused) == edit.excused:
        return UNCHANGED
    book.excuse(name, who, edit.excused, visit.stamp(edit.why))
    return Done(
        "Excused" if edit.excused else "Excuse removed",
        [who],
        lambda: facts.of_excuse(name, book.standing(name, who)),
        partial(book.excuse, name, who, not edit.excused),
    )


@change(router, "choose")
def choose(visit: Visit, edit: ChoiceEdit) -> Done:
    book, name, who = visit.book, edit.assignment, edit.whom(visit)
    edit.rely_on(visit, facts.of_choices(name, [book.standing(name, who)]))
    wanted = book.team_choice(name, who, edit.attempt)
    before = {each.student.id: each.chosen for each in book.standings(name, wanted)}
    if not (changed := [each for each in wanted if wanted[each] != before[each]]):
        return UNCHANGED

    def save(choices: dict[str, int | None], stamp: Stamp) -> None:
        for each in changed:
            book.choose(name, each, choices[each], stamp)

    save(wanted, visit.stamp(edit.why))
    what = "Attempt chosen" if edit.attempt else "Choice removed"
    message = f"{what} for {count(len(changed), 'student')}"
    return Done(
        message,
        changed,
        lambda: facts.of_choices(name, book.standings(name, changed)),
        partial(save, before),
    )


def _set_extension(visit: Visit, edit: Decision, new: Extension | None) -> Done:
    book, name, who = visit.book, edit.assignment, edit.whom(visit)
    standing = book.standing(name, who)
    edit.rely_on(visit, facts.of_extension(name, standing))
    was = standing.extension
    if new == (was and Extension(was.until, was.days)):
        return UNCHANGED
    book.extend(name, who, new, visit.stamp(edit.why))
    return Done(
        "Extension saved" if new else "Extension removed",
        [who],
        lambda: facts.of_extension(name, book.standing(name, who)),
        partial(book.extend, name, who, was),
    )
