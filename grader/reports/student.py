"""One student's page."""

import logging
from dataclasses import dataclass

from grader.errors import GraderError
from grader.gradebook import Gradebook, QuestionStanding, Standing
from grader.reports.mistakes import main_mistake
from grader.reports.pages import render
from grader.results.record import PLOTLY, Outline, QuestionResult, Result, Verdict

FIRST_FIXES = 3


@dataclass(frozen=True)
class _Question:
    """The score that counts, beside what the grader found."""

    anchor: str
    final: QuestionStanding
    graded: QuestionResult | None

    @property
    def lost(self) -> float:
        return round(self.final.max_score - self.final.score, 2)

    @property
    def advice(self) -> str:
        """The one most useful thing to say. A person's word comes before the grader's."""
        final = self.final
        if final.comments and final.mark:
            deductions = " ".join(item.comment for item in final.items if item.points < 0)
            if said := final.mark.comment or deductions:
                return said
        if final.automatic_verdict is Verdict.NOT_ATTEMPTED:
            return (self.graded and self.graded.note) or "No answer was found."
        return main_mistake(self.graded) if self.graded else ""


def student_page(book: Gradebook, name: str, student_id: str) -> str:
    """A self-contained HTML document that holds only what this student may see."""
    return page_of(book, book.outline(name), book.standing(name, student_id))


def page_of(book: Gradebook, outline: Outline, standing: Standing) -> str:
    name, who = outline.name, standing.student.id
    try:
        result = Result(name, ()) if standing.missing else book.result(name, who)
        return _page(book, outline, standing, result)
    except GraderError:
        raise
    except Exception:  # one student's work must not keep the others from their reports
        logging.getLogger(__name__).exception("The report of %s has only the scores.", who)
        return _page(book, outline, standing, Result(name, ()), only_scores=True)


def _page(
    book: Gradebook, outline: Outline, standing: Standing, result: Result, only_scores: bool = False
) -> str:
    graded = {question.name: question for question in result.questions}
    questions = [
        _Question(f"q{number}", final, None if final.needs_regrade else graded.get(final.name))
        for number, final in enumerate(standing.questions, 1)
    ]
    checks = (check for question in result.questions for check in question.checks)
    measured = outline.metrics and any(check.metric is not None for check in checks)
    decided = only_scores or any(question.mark for question in standing.questions)
    outputs = (
        output
        for shown in (result.outputs, *(q.outputs for q in result.questions))
        for output in shown
    )
    return render(
        "student",
        charts=any(output.mime == PLOTLY for output in outputs),
        title=outline.title,
        standing=standing,
        result=result,
        questions=questions if graded or (decided and not standing.waiting) else [],
        only_scores=only_scores,
        alias=book.alias(outline.name, standing) if measured else "",
        fixes=_first_fixes(questions) if graded else [],
        waiting=[question.final for question in questions if question.final.verdict.pending],
        zone=book.course.settings.timezone,
    )


def _first_fixes(questions: list[_Question]) -> list[_Question]:
    """In the notebook's order, since later answers build on earlier ones."""
    settled = (q for q in questions if not q.final.verdict.pending and not q.final.bonus)
    return [q for q in settled if q.lost > 0][:FIRST_FIXES]
