"""The things on a page that a change relies on, such as a mark or a rubric item.

Each is a fact, with a fixed name and a state, which is a digest of its value. The browser sends
back the states that the TA saw, and the change is refused if one of them is no longer the same.
"""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from grader.gradebook import Answer, Rubric, Standing
from grader.reports.pages import time
from grader.review.groups import alias
from grader.text import count, number

STARTS = {"automatic": "the automatic score", "zero": "zero", "full": "full marks"}


class Fact(NamedTuple):
    value: object
    news: str  # tells someone who saw another value what it is now
    owner: str | None = None  # the TA who may change it without looking; "" for any

    @property
    def state(self) -> str:
        return hashlib.sha256(ascii(self.value).encode()).hexdigest()[:12]


Facts = dict[str, Fact]


def states(facts: Facts) -> dict[str, str]:
    return {name: fact.state for name, fact in facts.items()}


def of_answers(assignment: str, answers: Iterable[Answer]) -> Facts:
    return {
        f"answer/{answer.standing.name}/{alias(assignment, answer.student.id)}": _of_answer(answer)
        for answer in answers
    }


def of_item(place: tuple[str, str], rubric: Rubric, key: int) -> Facts:
    """Named by its number, so that the key cannot come to mean another item unseen."""
    item = next((item for item in rubric.items if item.number == key), None)
    now = f"is now {item.points:+g} “{item.comment}”" if item else "is deleted"
    value = item and (item.id, item.points, item.comment)
    return {f"item/{'/'.join(place)}/{key}": Fact(value, f"Item {key} {now}.")}


def of_start(place: tuple[str, str], rubric: Rubric) -> Facts:
    news = f"Items now start from {STARTS[rubric.start]}."
    return {f"start/{'/'.join(place)}": Fact(rubric.start, news)}


def of_rubric(place: tuple[str, str], rubric: Rubric) -> Facts:
    facts = of_start(place, rubric)
    for item in rubric.items:
        facts |= of_item(place, rubric, item.number)
    return facts


def of_extension(assignment: str, standing: Standing) -> Facts:
    given = standing.extension
    now = "no extension"
    if given:
        until = given.until and given.until.astimezone(
            standing.due.tzinfo if standing.due else None
        )
        length = f"until {time(until)}" if until else count(given.days, "day")
        now = f"an extension: {length}"
    fact = Fact(given and (given.until, given.days), f"The student now has {now}.")
    return {f"extension/{alias(assignment, standing.student.id)}": fact}


def of_excuse(assignment: str, standing: Standing) -> Facts:
    news = "The student is now excused." if standing.excused else "The student is not excused."
    return {f"excuse/{alias(assignment, standing.student.id)}": Fact(bool(standing.excused), news)}


def of_choices(assignment: str, standings: Iterable[Standing]) -> Facts:
    news = "Someone has changed which attempt counts."
    return {f"choice/{alias(assignment, s.student.id)}": Fact(s.chosen, news) for s in standings}


def _of_answer(answer: Answer) -> Fact:
    standing, mark = answer.standing, answer.standing.mark
    work = (answer.likeness, answer.text, answer.problem, standing.max_score)
    value = (work, answer.split, mark, standing.stale)
    if answer.problem and not mark:
        return Fact(value, "Not all of this work could be graded.")
    if not (mark and mark.stamp):
        return Fact(value, "An answer here was regraded, replaced, split out or unmarked.", "")
    if standing.stale:
        return Fact(value, f"A student handed in another answer after {mark.stamp.by}'s mark.")
    score = f"{number(standing.score)} of {number(standing.max_score)}"
    said = [score] * (not standing.verdict.pending) + [f"“{text}”" for text in standing.comments]
    news = f"{mark.stamp.by}'s mark stands: {', '.join(said)}" + "." * (not standing.comments)
    return Fact(value, news, mark.stamp.by)
