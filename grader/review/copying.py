"""The pages on possible copying."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from grader.errors import GraderError
from grader.review.groups import alias
from grader.review.rendering import page
from grader.review.shared import Visit

router = APIRouter()

LISTED = 300


@router.get("/copying")
def copying(visit: Visit, assignment: str) -> HTMLResponse:
    listed = visit.book.current_attempts(assignment)
    waiting = {each.student.id for each in visit.book.standings(assignment) if each.waiting}
    # A team's one submission is compared once, under its first member.
    left_out = waiting.union(*(team[1:] for team in visit.book.teams(assignment).values()))
    attempts = {who: attempt for who, attempt in listed.items() if attempt and who not in left_out}
    visit.shared.comparer.catch_up(assignment, attempts)
    comparison = visit.shared.comparer.latest(assignment)
    working = comparison.attempts != attempts
    return page(visit, "copying", assignment, comparison=comparison, working=working, listed=LISTED)


@router.get("/pair")
def pair(visit: Visit, assignment: str, first: str, second: str) -> HTMLResponse:
    comparison = visit.shared.comparer.latest(assignment)
    for number, found in enumerate(comparison.pairs):
        if [alias(assignment, student) for student in found.students] == [first, second]:
            sides = [
                (
                    visit.book.standing(assignment, who).student,
                    visit.book.result(assignment, who, comparison.attempts[who]).cells,
                    lines,
                )
                for who, lines in zip(found.students, found.lines, strict=True)
            ]
            return page(
                visit, "pair", assignment, comparison=comparison, number=number, sides=sides
            )
    raise GraderError("That pair is no longer listed. Open “Possible copying” again.")
