"""Grades a class and records the results."""

import hashlib
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from grader.assignment import markers
from grader.assignment.folder import file_digest
from grader.assignment.model import Assignment, Role
from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Change, Gradebook
from grader.grading.answer_key import AnswerKey
from grader.grading.build import Prepared
from grader.grading.runs import Runs
from grader.grading.stub import given_cells_in, source_digest
from grader.grading.student import Graded, grade_notebook
from grader.grading.tries import Examiner, GraderFault, HandedIn
from grader.limits import Limits
from grader.results.record import Outline, QuestionOutline, QuestionResult, Result, Text, Verdict
from grader.results.spec import Question
from grader.roster import Submission
from grader.runner.executor import Cancelled
from grader.submissions import Finder, Found

_GRADED_BY = "graded-by"


@dataclass(frozen=True)
class Recorded:
    submission: Submission
    result: Result
    changes: list[Change]


class AssignmentGrader:
    def __init__(self, prepared: Prepared, limits: Limits, runs: Runs) -> None:
        self.assignment = prepared.assignment
        self._finder = Finder(self.assignment, limits)
        self._examiners = [replace(key.examiner, run=runs.run) for key in prepared.keys]

    def grade(self, files: Mapping[str, bytes]) -> Result:
        found = self._finder.find(files)
        parts = [self._grade_notebook(examiner, found) for examiner in self._examiners]
        cells = (cell for notebook in found.notebooks.values() for cell in notebook.cells)
        return Result(
            self.assignment.name,
            questions=tuple(question for part in parts for question in part.questions),
            repairs=(*found.repairs, *(repair for part in parts for repair in part.repairs)),
            problem=found.problem,
            cells=tuple(
                Text("code" if cell.kind == "code" else "markdown", cell.source) for cell in cells
            ),
            outputs=tuple(output for part in parts for output in part.outputs),
        )

    def _grade_notebook(self, examiner: Examiner, found: Found) -> Graded:
        questions = examiner.planner.notebook.questions
        if (work := found.notebooks.get(examiner.planner.notebook.name)) is None:
            return _ungraded(questions, Verdict.NOT_ATTEMPTED, "")
        try:
            released = partial(given_cells_in, work.handout)
            return grade_notebook(examiner, HandedIn(work.cells, work.own, released))
        except GraderFault as fault:
            return _ungraded(questions, Verdict.GRADER_FAULT, str(fault))
        except (GraderError, Cancelled):
            raise
        except Exception as error:  # a bug of ours must not stop the class or give a zero
            return _ungraded(
                questions, Verdict.GRADER_FAULT, f"{type(error).__name__} in the grader."
            )


def grade_class(
    prepared: Prepared, submissions: Iterable[Submission], book: Gradebook, runs: Runs
) -> Generator[Recorded, None, None]:
    """Each student is in the gradebook by the time they are yielded."""
    grader = AssignmentGrader(prepared, book.course.settings.limits, runs)

    def grade(submission: Submission) -> tuple[Submission, Mapping[str, bytes], Result]:
        files = submission.read()
        return submission, _readable(files), grader.grade(files)

    for submission, files, result in runs.each(grade, submissions):
        yield Recorded(
            submission, result, book.record(result.assignment, submission, files, result)
        )


def left_behind(
    prepared: Prepared, book: Gradebook, arriving: Iterable[Submission]
) -> list[Submission]:
    """Earlier submissions that were graded by other checks than the new ones will be."""
    name = prepared.assignment.name
    if is_finished(book, prepared.assignment):
        return []
    replaced = {submission.student.id for submission in arriving}
    return [kept for kept in book.submissions(name) if kept.student.id not in replaced]


def mark_finished(book: Gradebook, assignment: Assignment) -> None:
    book.attach(assignment.name, _GRADED_BY, grading_digest(book.course, assignment))


def is_finished(book: Gradebook, assignment: Assignment) -> bool:
    """Whether everyone in the gradebook was graded by the assignment as it is now."""
    return book.attachment(assignment.name, _GRADED_BY) == grading_digest(book.course, assignment)


def grading_digest(course: Course, assignment: Assignment) -> bytes:
    hidden = sorted(path for path in assignment.folder.glob("hidden/**/*") if path.is_file())
    parts = [source_digest(course, assignment), course.settings.limits, *map(file_digest, hidden)]
    return hashlib.sha256(repr(parts).encode()).digest()


def _readable(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """A file that is damaged or over a limit cannot be kept; the result says so."""
    kept = {}
    for name in files:
        with suppress(GraderError):
            kept[name] = files[name]
    return kept


def outline(prepared: Prepared) -> Outline:
    assignment = prepared.assignment
    cells = (cell for notebook in assignment.notebooks for cell in notebook.cells)
    return Outline(
        assignment.name,
        assignment.title,
        tuple(_outline(key, q) for key in prepared.keys for q in key.notebook.questions),
        given_code=tuple(cell.stub for cell in cells if cell.kind == "code"),
    )


def _outline(key: AnswerKey, question: Question) -> QuestionOutline:
    prompt: list[Text] = []
    for cell in key.notebook.cells:
        if cell.role is Role.QUESTION:
            if cell.question == question.name:
                break
            prompt = []
        elif cell.kind == "markdown":
            prompt.append(Text("markdown", cell.stub.replace(markers.WRITTEN_PROMPT, "")))
    answers = key.notebook.answers(question.name)
    return QuestionOutline(
        question.name,
        question.title,
        question.points,
        question.manual,
        prompt=tuple(text for text in prompt if text.source.strip()),
        reference=tuple(Text(c.kind, markers.without_markers(c.solution, c.kind)) for c in answers),
        outputs=key.reference.result.outputs(question.name),
        forgeable=tuple(check.title for check in question.checks if check.assertion),
    )


def _ungraded(questions: Iterable[Question], verdict: Verdict, note: str) -> Graded:
    return Graded(
        tuple(
            QuestionResult(q.name, q.title, verdict, 0, q.points, q.manual, note=note)
            for q in questions
        )
    )
