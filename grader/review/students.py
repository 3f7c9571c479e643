"""The class list, and one student's page."""

import re
import unicodedata
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from grader.reports import student_page
from grader.review import facts
from grader.review.rendering import page
from grader.review.shared import Visit

router = APIRouter()

LISTED = 100
# The report brings its own policy; this one keeps it apart from the marking page.
_REPORT_POLICY = "sandbox allow-scripts"
# Unicode does not take these apart into a letter and an accent.
_PLAIN = str.maketrans("øłđħı’", "oldhi'") | str.maketrans({"æ": "ae", "œ": "oe"})


@router.get("/students")
def students(
    visit: Visit,
    assignment: str,
    find: str = "",
    held: bool = False,
    skip: Annotated[int, Query(ge=0)] = 0,
) -> HTMLResponse:
    words = re.split(r"[\s,]+", _folded(find))
    matches = []
    for standing in visit.book.standings(assignment):
        known_as = _folded(" ".join(vars(standing.student).values()))
        if (standing.held or not held) and all(word in known_as for word in words):
            matches.append(standing)
    skip = skip if skip < len(matches) else 0
    listing = {"shown": matches[skip : skip + LISTED], "of": len(matches), "skip": skip}
    return page(visit, "students", assignment, find=find, held=held, step=LISTED, **listing)


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@router.get("/student")
def student(visit: Visit, assignment: str, at: str, attempt: int | None = None) -> HTMLResponse:
    book = visit.book
    who = visit.shared.student(assignment, at)
    with book.snapshot():
        standing = book.standing(assignment, who)
        answers = [a for q in standing.questions for a in book.answers(assignment, q.name, who)]
        attempt = None if attempt == standing.attempt else attempt  # it may just have been chosen
        graded = not standing.missing and (attempt or not standing.waiting)
        result = book.result(assignment, who, attempt) if graded else None
        attempts = book.attempts(assignment, who)
    decisions = facts.of_extension(assignment, standing) | facts.of_excuse(assignment, standing)
    decisions |= facts.of_choices(assignment, [standing])
    return page(
        visit,
        "student",
        assignment,
        facts.of_answers(assignment, answers) | decisions,
        at=at,
        standing=standing,
        teammates=[mate for mate in book.teams(assignment).get(who, []) if mate != who],
        answers=answers,
        attempts=attempts,
        attempt=attempt,
        result=result,
        history=book.history(assignment, who),
    )


@router.get("/report")
def report(visit: Visit, assignment: str, at: str) -> HTMLResponse:
    html = student_page(visit.book, assignment, visit.shared.student(assignment, at))
    return HTMLResponse(html, headers={"content-security-policy": _REPORT_POLICY})
