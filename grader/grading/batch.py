"""Receives a class's work, and grades what was received."""

import hashlib
import logging
from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from dataclasses import replace
from functools import partial
from posixpath import basename

from grader.assignment import markers
from grader.assignment.definitions import definitions
from grader.assignment.folder import file_digest
from grader.assignment.model import Assignment, Cell, Role
from grader.assignment.notebook_file import FileCell
from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Change, Gradebook
from grader.grading.answer_key import AnswerKey
from grader.grading.build import Prepared
from grader.grading.cache import Cache
from grader.grading.conversions import with_conversions
from grader.grading.other_files import OtherFiles
from grader.grading.rulings import Rulings
from grader.grading.runs import Runs
from grader.grading.stub import given_cells_in, source_digest
from grader.grading.student import Graded, grade_notebook
from grader.grading.tries import Examiner, GraderFault, HandedIn
from grader.limits import MB, Limits
from grader.planning.pasted import text_of
from grader.results.judges import JudgeCall, Ruling, judge
from grader.results.record import Outline, QuestionOutline, QuestionResult, Result, Text, Verdict
from grader.results.scoring import worth
from grader.results.spec import Question
from grader.roster import Submission
from grader.runner.executor import Cancelled
from grader.runner.versions import installed, own_code
from grader.submissions import Finder, Found
from grader.text import decoded

_log = logging.getLogger(__name__)
# The last is what judges were asked. It is None if the result might differ another time.
_Graded = tuple[Submission, Mapping[str, bytes], Result, list[tuple[JudgeCall, Ruling]] | None]


class AssignmentGrader:
    def __init__(
        self,
        prepared: Prepared,
        limits: Limits,
        runs: Runs,
        with_manual: bool = True,
        public: bool = False,
    ) -> None:
        """Without `with_manual` nobody marks: other files are neither a problem nor shown.

        With `public`, no hidden check is run or known of, and there is no follow-through.
        """
        self.assignment, self._with_manual = prepared.assignment, with_manual
        self._finder = Finder(self.assignment, limits)
        self._examiners = [replace(key.examiner, run=runs.run) for key in prepared.keys]
        for place, each in enumerate(self._examiners if public else ()):
            keys = {name: key.public() for name, key in each.keys.items()}
            self._examiners[place] = replace(each, keys=keys, public=True)
        given = self._examiners[0].planner.materials.files
        self._limits, self._given = limits, {(basename(p), digest) for p, digest in given.items()}

    def grade(self, files: Mapping[str, bytes], whose: str = "the student") -> Result:
        try:
            result = self._grade(found := self._finder.find(files))
            if not self._with_manual:
                return result
            others = OtherFiles(files, self._limits, self._given)
            result = others.added_to(result, self.assignment, found)
            return with_conversions(self._examiners[0], result)
        except (GraderError, Cancelled):
            raise
        except Exception as error:  # a bug of ours must not stop the class or give a zero
            return _failed(self.assignment, whose, error)

    def _grade(self, found: Found) -> Result:
        parts = [self._grade_notebook(examiner, found) for examiner in self._examiners]
        questions = tuple(question for part in parts for question in part.questions)
        problems = [found.problem, *(part.problem for part in parts)]
        counted = [question for question in questions if self._with_manual or not question.manual]
        repairs = [*found.repairs, *(repair for part in parts for repair in part.repairs)]
        if short := [question.name for question in counted if question.verdict.falls_short]:
            problems += (*found.unread, *(found.elsewhere.get(name, "") for name in short))
        else:
            repairs += (f"{cause} It was left out." for cause in found.unread)
        cells = [cell for notebook in found.notebooks.values() for cell in notebook.work.cells]
        for module in (module.id for module in self.assignment.modules if module.id in found.files):
            cells += [
                FileCell("markdown", f"`{module}`"),
                FileCell("code", decoded(found.files[module])),
            ]
        return Result(
            self.assignment.name,
            questions,
            tuple(repairs),
            problem=" ".join(filter(None, dict.fromkeys(problems))),
            cells=tuple(map(text_of, cells)),
            outputs=tuple(output for part in parts for output in part.outputs),
        )

    def _grade_notebook(self, examiner: Examiner, found: Found) -> Graded:
        questions = examiner.planner.notebook.questions
        if (notebook := found.notebooks.get(examiner.planner.notebook.name)) is None:
            return Graded(_ungraded(questions, Verdict.NOT_ATTEMPTED, ""))
        handed_in = HandedIn(notebook.work, notebook.own, partial(given_cells_in, notebook.handout))
        try:
            graded = grade_notebook(examiner, handed_in)
        except GraderFault as fault:
            return Graded(_ungraded(questions, Verdict.GRADER_FAULT, str(fault)))
        # Taking the best of several files would reward guessing, so staff choose.
        causes = (
            rival.cause
            for rival in notebook.rivals
            if (rival.has_other_essays and self._with_manual)
            or (
                rival.has_other_code
                and _may_earn_more(examiner, replace(handed_in, work=rival.work), graded)
            )
        )
        return replace(graded, problem=" ".join([graded.problem, *causes]).strip())


def _may_earn_more(examiner: Examiner, rival: HandedIn, graded: Graded) -> bool:
    short = {q.name: q.score for q in graded.questions if q.verdict.falls_short}
    try:
        results = grade_notebook(examiner, rival).questions if short else ()
    except GraderFault:
        return True
    return any(worth(q) > short[q.name] for q in results if q.name in short)


def receive(
    book: Gradebook,
    prepared: Prepared,
    submissions: Collection[Submission],
    enrol: Callable[[], None],
    counts: bool,
) -> list[Submission]:
    """Stores all or nothing, so that a stopped run leaves nobody with a zero."""
    outlined = outline(prepared)
    with book.atomic(create=True):
        book.save_outline(outlined)
        enrol()
        book.refuse_new_class(prepared.assignment.name, submissions)
        return [book.receive(prepared.assignment.name, each, counts) for each in submissions]


def to_grade(book: Gradebook, assignment: Assignment, new: list[Submission]) -> list[Submission]:
    """The new ones, and any that still wait or were graded by other checks. Else everyone."""
    name, is_current = assignment.name, bool(new) and is_finished(book, assignment)
    if not is_current:
        book.outdate(name)
    done = {s.student.id for s in book.standings(name) if is_current and not s.waiting}
    counting = (kept for kept in book.contenders(name) if kept.student.id not in done)
    return list({(each.student.id, each.stored_as): each for each in (*new, *counting)}.values())


def grade_received(
    prepared: Prepared, submissions: Collection[Submission], book: Gradebook, runs: Runs
) -> Generator[list[Change], None, None]:
    """Yields the scores that moved, as each student is recorded."""
    name, course = prepared.assignment.name, book.course
    grader = AssignmentGrader(prepared, course.settings.limits_of(name), runs)
    assert runs.cache
    source = grading_digest(course, prepared.assignment)
    identity = source + _identity(prepared, runs.executor.confined, runs.cache)
    rulings = Rulings(prepared.assignment, identity, runs.cache)
    unchanged = book.graded_by(name, identity)

    def grade(submission: Submission) -> _Graded:
        files = submission.read()
        with runs.noting_unrepeatable() as unrepeatable, judge.noting() as asked:
            result = grader.grade(files, submission.student.id)
        return submission, files, result, None if unrepeatable or result.fault else asked

    waiting = []
    for each in submissions:
        if (each.student.id, each.stored_as) in unchanged and rulings.still_hold(each):
            yield []
        else:
            waiting.append(each)
    for submission, files, result, asked in runs.each(grade, waiting, _has_large_values(prepared)):
        record = partial(book.record, result.assignment, submission, files)
        rulings.forget(submission)
        try:
            changes = record(result, source if asked is None else identity)
            if asked is not None:
                rulings.keep(submission, asked)
        except GraderError:
            raise
        except Exception as error:
            changes = record(_failed(prepared.assignment, submission.student.id, error), source)
        _log.info("Graded %s: %g of %g.", submission.student.id, result.score, result.max_score)
        yield changes


def _has_large_values(prepared: Prepared) -> bool:
    seen = (step for key in prepared.keys for step in key.reference.observations.steps)
    return sum(len(value) for step in seen for value in step.outcome.values) > MB


def _identity(prepared: Prepared, confined: bool, cache: Cache) -> bytes:
    """Of all that a result rests on besides the source, the student's files and the judges."""
    parts: list[object] = [installed(), own_code(), confined, cache.origin]
    for key in prepared.keys:
        planner = key.planner
        parts += [key.keys, planner.baseline, planner.materials.files, planner.materials.hidden]
    return hashlib.sha256(repr(parts).encode()).digest()


def is_finished(book: Gradebook, assignment: Assignment) -> bool:
    """Whether every result in the gradebook is from the assignment as it is now."""
    return book.all_graded_by(assignment.name, grading_digest(book.course, assignment))


def grading_digest(course: Course, assignment: Assignment) -> bytes:
    hidden = sorted(path for path in assignment.folder.glob("hidden/**/*") if path.is_file())
    limits = course.settings.limits_of(assignment.name)
    parts = [source_digest(course, assignment), limits, *map(file_digest, hidden)]
    return hashlib.sha256(repr(parts).encode()).digest()


def outline(prepared: Prepared) -> Outline:
    assignment = prepared.assignment
    cells = (cell for notebook in assignment.notebooks for cell in notebook.cells)
    return Outline(
        assignment.name,
        assignment.title,
        tuple(_outline(key, q) for key in prepared.keys for q in key.notebook.questions),
        given_code=(
            *(cell.stub for cell in cells if cell.kind == "code"),
            *(module.stub for module in assignment.modules),
        ),
        metrics=tuple(metric for question in assignment.questions for metric in question.metrics),
    )


def _outline(key: AnswerKey, question: Question) -> QuestionOutline:
    prompt: list[Text] = []
    for cell in key.notebook.cells:
        if cell.role is Role.QUESTION:
            if cell.question == question.name:
                break
            prompt = []
        elif cell.kind == "markdown":
            prompt.append(_text(cell, cell.stub.replace(markers.WRITTEN_PROMPT, "")))
    reference, owner = [], key.notebook.owner(question)
    for named in owner.answer:
        source = key.notebook.home(named).solution
        source = definitions(source)[named.name].text_in(source) if named.name else source
        reference.append(Text("code", markers.without_markers(source, "code")))
    for cell in (cell for cell in key.notebook.answers(owner.name) if not cell.is_shared):
        reference.append(_text(cell, markers.without_markers(cell.solution, cell.kind)))
    asked = QuestionOutline(
        question.name,
        question.title,
        question.points,
        question.manual,
        prompt=tuple(text for text in prompt if text.source.strip()),
        reference=tuple(reference),
        outputs=key.reference.result.outputs(owner.name),
        forgeable=tuple(check.title for check in question.checks if check.assertion),
        bonus=question.bonus,
    )
    return with_conversions(key.examiner, asked)


def _text(cell: Cell, source: str) -> Text:
    return text_of(FileCell(cell.kind, source, attachments=cell.attachments))


def _failed(assignment: Assignment, whose: str, error: Exception) -> Result:
    _log.error("The work of %s could not be graded.", whose, exc_info=error)
    note = f"The grader failed, with {type(error).__name__}."
    return Result(assignment.name, _ungraded(assignment.questions, Verdict.GRADER_FAULT, note))


def _ungraded(
    questions: Iterable[Question], verdict: Verdict, note: str
) -> tuple[QuestionResult, ...]:
    return tuple(
        QuestionResult(q.name, q.title, verdict, 0, q.points, q.manual, note=note, bonus=q.bonus)
        for q in questions
    )
