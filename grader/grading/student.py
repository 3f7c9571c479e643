"""Grades one student's notebook: its best tries, follow-through, and what to fix first."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from grader.assignment import code
from grader.assignment.model import Notebook
from grader.grading.cell_outputs import CellOutputs
from grader.grading.doubts import doubt
from grader.grading.repairs import cells_named
from grader.grading.tries import Examiner, HandedIn, Tries, Try
from grader.results.record import Detail, Output, QuestionResult, Text, Verdict
from grader.results.scoring import blame_earlier, listed, naming, passed, worth
from grader.results.spec import Question, bases_of


@dataclass(frozen=True)
class Graded:
    questions: tuple[QuestionResult, ...]
    repairs: tuple[str, ...] = ()
    outputs: tuple[Output, ...] = ()  # of the cells after the last question
    problem: str = ""  # why the score may not be that of the student's work


def grade_notebook(examiner: Examiner, work: HandedIn) -> Graded:
    notebook, tries = examiner.planner.notebook, Tries(examiner, work)
    shown = CellOutputs(work.work.cells, tries.first, examiner.planner.limits)
    match, questions = tries.match, tuple(_results(notebook, tries, shown))
    notes = (
        *_about_repairs(tries.best),
        *tries.first.notes(),
        *_about_text(match.writing.unplaced),
    )
    automatic = [result for result in questions if not result.manual]
    earned_nothing = automatic and not any(result.score or passed(result) for result in automatic)
    problem = ""
    if earned_nothing and (cells := match.unrecognised()):
        problem = f"No answer was recognised, yet there is code in {cells_named(cells)}."
    return Graded(questions, notes, shown.of(None, tries.first, bool(match.attempted)), problem)


def _results(notebook: Notebook, tries: Tries, shown: CellOutputs) -> Iterator[QuestionResult]:
    own = {name: best.result for name, best in tries.best.items()}
    wrong = {name for name, result in own.items() if not passed(result)}
    followed = _follow_through(notebook, tries, own)
    to_fix: dict[str, list[Question]] = {}  # for each failed question, where its fault lies
    for question in notebook.questions:
        name, best = question.name, tries.best[question.name]
        answer = tries.match.answer(name, best.used)
        outputs = shown.of(name, best.run, name in tries.match.attempted)
        result = replace(best.result, answer=answer, outputs=outputs)
        relied_on = _bases(notebook, question, wrong) or _wrong_used(
            notebook, question, answer, own
        )
        causes = list({q.name: q for base in relied_on for q in to_fix[base.name]}.values())
        retried = followed[name].result if name in followed else None
        if retried and worth(retried) > worth(result):
            bases = naming(causes or _bases(notebook, question, own))
            why = ", so that one mistake costs marks once" * bool(causes)
            note = f"This was tried again on top of a correct answer to {bases}{why}."
            result = _with_follow_through(result, retried, note)
        elif retried and causes and not passed(retried):
            note = f"This fails even on top of a correct answer to {naming(causes)}. {result.note}"
            result = replace(result, note=note.strip(), hint=retried.hint or result.hint)
        else:
            result = blame_earlier(result, causes)
        wanted = dict.fromkeys((*question.files, *question.modules))
        lacking = [f"`{path}`" for path in wanted if path not in tries.match.work.files]
        if lacking and (question.manual or not passed(result)):
            result = replace(
                result, note=f"Not handed in: {listed(lacking)}. {result.note}".strip()
            )
        to_fix[name] = causes if passed(result) else [question]
        if note := doubt(tries, result, causes if retried else ()):
            result = replace(result, verdict=Verdict.NEEDS_MARKING, note=note)
        yield result


def _about_repairs(best: Mapping[str, Try]) -> Iterator[str]:
    titles = defaultdict(list)
    for each in best.values():
        for repair in each.repairs or ():
            titles[repair].append(f"“{each.result.title}”")
    for repair, questions in titles.items():
        yield f"In a second try at {listed(questions)}, {repair}."


def _about_text(unplaced: Sequence[int]) -> Iterator[str]:
    if unplaced:
        yield f"The text in {cells_named(unplaced)} is shown with the written questions left blank."


def _follow_through(
    notebook: Notebook, tries: Tries, results: Mapping[str, QuestionResult]
) -> dict[str, Try]:
    """Tries failed answers again on top of the reference's earlier ones."""
    by_bases: dict[tuple[str, ...], list[str]] = defaultdict(list)
    doubtful = {
        name for name, best in tries.best.items() if best.is_repaired or not passed(best.result)
    }
    # A self-check knows only the stub.
    for question in notebook.questions if any(cell.solution for cell in notebook.cells) else ():
        failed = question.name in tries.match.attempted and not passed(results[question.name])
        if failed and (bases := _bases(notebook, question, doubtful)):
            by_bases[tuple(base.name for base in bases)].append(question.name)
    followed: dict[str, Try] = {}
    for replaced, names in by_bases.items():
        followed |= tries.on_reference(names, replaced)
    return followed


def _bases(notebook: Notebook, question: Question, among: Container[str]) -> list[Question]:
    return [base for base in bases_of(question, notebook.questions) if base.name in among]


def _wrong_used(
    notebook: Notebook,
    question: Question,
    answer: Sequence[Text],
    results: Mapping[str, QuestionResult],
) -> list[Question]:
    """The failed earlier questions whose names this answer or its public checks use."""
    if passed(results[question.name]):
        return []
    sources = [text.source for text in answer if text.kind == "code"]
    sources += [check.source for check in question.public().checks]
    used = set[str]().union(*(code.reads(code.parse(s)) for s in sources)) - {*question.names}
    earlier = notebook.questions[: notebook.questions.index(question)]
    return [q for q in earlier if used & {*q.names} and not passed(results[q.name])]


def _with_follow_through(own: QuestionResult, retried: QuestionResult, note: str) -> QuestionResult:
    """Takes no text or value from that run, since it held the reference's code."""
    still_wrong = Detail("This fails even on top of correct earlier answers.")
    undecided = Detail("The check could not be decided.")
    checks = tuple(
        replace(
            check,
            detail=check.detail and (undecided if check.verdict.pending else still_wrong),
            hint="",
            staff_detail=None,
            metric=None,
        )
        for check in retried.checks
    )
    if retried.verdict is Verdict.GRADER_FAULT:
        note = f"{retried.note} {note}"
    return replace(
        own,
        verdict=retried.verdict,
        score=retried.score,
        checks=checks,
        hint=retried.hint,
        note=note,
    )
