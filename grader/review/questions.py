"""The pages that a TA works from: the assignments, one's progress, and one question."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from grader.errors import GraderError
from grader.gradebook import QuestionStanding
from grader.gradebook.rubrics import KEYS
from grader.gradebook.rules import has_unseen_loss
from grader.grading.status import return_command
from grader.review import facts
from grader.review.groups import grouped, marked_twin, next_unmarked, position
from grader.review.labels import label
from grader.review.rendering import page
from grader.review.shared import Visit

router = APIRouter()

NEIGHBOURS = 30  # groups listed on each side of the open one


@dataclass(frozen=True)
class QuestionProgress:
    answers: int
    waiting: int  # each holds back a grade
    markers: Counter[str]

    @classmethod
    def of(cls, standings: Iterable[QuestionStanding]) -> "QuestionProgress":
        every = list(standings)
        stamps = (s.mark.stamp for s in every if s.mark and not s.held)
        markers = Counter(stamp.by for stamp in stamps if stamp)
        return cls(len(every), sum(bool(standing.held) for standing in every), markers)


@router.get("/")
def home(visit: Visit) -> HTMLResponse:
    names = visit.book.assignments()
    if len(names) == 1:
        return progress(visit, names[0])
    return page(visit, "home", "", outlines=[visit.book.outline(name) for name in names])


@router.get("/progress")
def progress(visit: Visit, assignment: str) -> HTMLResponse:
    outline, standings = visit.book.outline(assignment), visit.book.standings(assignment)
    present = [
        standing.questions for standing in standings if not (standing.missing or standing.waiting)
    ]
    rows = [
        (asked, QuestionProgress.of(questions[number] for questions in present))
        for number, asked in enumerate(outline.questions)
    ]
    held = sum(bool(standing.held) for standing in standings)
    # Files that could not be graded hold a student back, until one of these questions has a score.
    to_read = Counter(
        question.name
        for standing in standings
        if standing.problem and standing.held and has_unseen_loss(standing.questions)
        for question in standing.questions
        if question.automatic_verdict.falls_short and not (question.held or standing.waiting)
    )
    return page(
        visit,
        "progress",
        assignment,
        outline=outline,
        rows=rows,
        handed_in=len(present),
        held=held,
        to_read=to_read,
        waiting=sum(standing.waiting for standing in standings),
        export=return_command(visit.book.course, assignment, standings),
    )


@router.get("/question")
def question(
    visit: Visit, assignment: str, question: str, at: str = "", onward: bool = False
) -> HTMLResponse:
    """The group of the student `at`, or with `onward` the next one that needs a person."""
    book, onward = visit.book, onward or not at
    if onward:
        book.keep_open([], visit.ta)  # so that an attempt which now could win comes up
    with book.snapshot():
        answers = book.answers(assignment, question)
        if not answers:
            raise GraderError(f"No work on `{assignment}` has been graded yet.")
        groups = grouped(assignment, answers)
        colleagues = visit.shared.colleagues(visit.ta, f"{assignment}/{question}")
        finished = False
        if onward:
            found = next_unmarked(groups, position(groups, at), colleagues)
            finished = found is None
            if found or position(groups, at) < 0:
                at = (found or groups[0]).wordings()[0][0]
        if (number := position(groups, at)) < 0:
            raise GraderError(
                "That student has no graded answer to this question. "
                "They may have just handed in again. Go on to another group."
            )
        visit.shared.arrive(visit.ta, f"{assignment}/{question}", at)
        group = groups[number]
        result = book.result(assignment, group.members[at].student.id)
        outline, rubric = book.outline(assignment), book.rubric(assignment, question)
        asked = next(asked for asked in outline.questions if asked.name == question)
        start = max(0, number - NEIGHBOURS)
        listed = range(start, min(len(groups), start + 2 * NEIGHBOURS + 1))
        labels = {n: label(book, assignment, asked, groups[n].answer, visit.names) for n in listed}
    wordings, twin = group.wordings(), marked_twin(groups, group)
    shown = [*group.members.values(), *([twin.answer] if twin else [])]
    return page(
        visit,
        "question",
        assignment,
        facts.of_answers(assignment, shown) | facts.of_rubric((assignment, question), rubric),
        outline=outline,
        asked=asked,
        result=result,
        graded=next((graded for graded in result.questions if graded.name == question), None),
        rubric=rubric,
        uses=Counter(item.id for answer in answers for item in answer.standing.items),
        progress=QuestionProgress.of(answer.standing for answer in answers),
        groups=groups,
        listed=listed,
        labels=labels,
        number=number,
        group=group,
        at=at,
        wordings=wordings,
        wording=next(n for n, members in enumerate(wordings) if at in members),
        twin=twin,
        starts=facts.STARTS,
        keys=KEYS,
        colleagues=colleagues,
        finished=finished,
    )
