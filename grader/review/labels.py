"""What the marking page calls a group of answers, and a file while names are hidden."""

import re

from grader.gradebook import Answer, Gradebook
from grader.reports.mistakes import main_mistake
from grader.results.record import QuestionOutline, Verdict

_LONGEST = 160
_PICTURE = re.compile(r"!\[[^][]*+\]\([^()]*+\)|<img [^<>]*+>")


def hidden_name(path: str) -> str:
    """A file's name often holds the student's, so `Ann Lee/essay.pdf` becomes `*.pdf`."""
    suffix = re.search(r"\.\w{1,5}$", path)
    return f"*{suffix[0] if suffix else ''}"


def without_file_names(problem: str) -> str:
    """Our messages put each file's name between backticks. A missing file's is the author's."""
    quoted = r"(?s)`(.+?)`(?!\w)( was not handed in)?"
    return re.sub(quoted, lambda m: m[0] if m[2] else f"`{hidden_name(m[1])}`", problem)


def label(
    book: Gradebook, assignment: str, asked: QuestionOutline, answer: Answer, names: bool = False
) -> str:
    """A few words to know a group by, in the list beside the open answer."""
    verdict = answer.standing.automatic_verdict
    if answer.problem:
        problem = answer.problem if names else without_file_names(answer.problem)
        return f"Not all graded: {problem}"[:_LONGEST]
    if verdict is Verdict.NOT_ATTEMPTED:
        return "(no answer)"
    said = ""
    if not verdict.pending:
        results = book.result(assignment, answer.student.id).questions
        graded = next(question for question in results if question.name == asked.name)
        # The text that stands for a file holds only its size and digest.
        if graded.files or all(cell.kind == "code" for cell in answer.text):
            is_right = verdict is Verdict.CORRECT
            said = (graded.note or "Correct") if is_right else main_mistake(graded, titled=False)
    return (said or _own_words(asked, answer))[:_LONGEST]


def _own_words(asked: QuestionOutline, answer: Answer) -> str:
    """An answer's cell often opens with the prompt or with given code."""
    staff_cells = (*asked.prompt, *asked.reference)
    given = {line.strip() for cell in staff_cells for line in cell.source.splitlines()}
    lines = [line.strip() for cell in answer.text for line in cell.source.strip().splitlines()]
    own = [line for line in lines if line and line not in given]
    return _PICTURE.sub("(a picture)", " ".join(own or lines[-1:])) or "(no text of its own)"
