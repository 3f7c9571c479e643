"""A few words to know a group by, in the list beside the open answer."""

import re

from grader.gradebook import Answer, Gradebook
from grader.reports.mistakes import main_mistake
from grader.results.record import QuestionOutline, Verdict

_LONGEST = 160
_PICTURE = re.compile(r"!\[[^][]*+\]\([^()]*+\)|<img [^<>]*+>")


def label(book: Gradebook, assignment: str, asked: QuestionOutline, answer: Answer) -> str:
    verdict = answer.standing.automatic_verdict
    if answer.problem:
        return f"Not all graded: {answer.problem}"[:_LONGEST]
    if verdict is Verdict.NOT_ATTEMPTED:
        return "(no answer)"
    said = ""
    if not verdict.pending and all(cell.kind == "code" for cell in answer.text):
        results = book.result(assignment, answer.student.id).questions
        graded = next(question for question in results if question.name == asked.name)
        if verdict is Verdict.CORRECT:
            said = graded.note or "Correct"
        else:
            said = main_mistake(graded, titled=False)
    return (said or _own_words(asked, answer))[:_LONGEST]


def _own_words(asked: QuestionOutline, answer: Answer) -> str:
    """An answer's cell often opens with the prompt or with given code."""
    staff_cells = (*asked.prompt, *asked.reference)
    given = {line.strip() for cell in staff_cells for line in cell.source.splitlines()}
    lines = [line.strip() for cell in answer.text for line in cell.source.strip().splitlines()]
    own = [line for line in lines if line and line not in given]
    return _PICTURE.sub("(a picture)", " ".join(own or lines[-1:])) or "(no text of its own)"
