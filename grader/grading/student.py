"""Grades one student's notebook: its best tries, follow-through, and what to fix first."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from grader.assignment import code
from grader.assignment.model import Notebook
from grader.grading.repairs import cells_named
from grader.grading.tries import Examiner, HandedIn, Tries, Try
from grader.planning.statements import Kind
from grader.results.record import Detail, Output, QuestionResult, Text, Verdict
from grader.results.scoring import blame_earlier, listed, naming, passed, worth
from grader.results.spec import Question

_UNSEEN = (
    "This question was added after you got your copy of the notebook, so staff will decide it."
)


@dataclass(frozen=True)
class Graded:
    questions: tuple[QuestionResult, ...]
    repairs: tuple[str, ...] = ()
    outputs: tuple[Output, ...] = ()  # of the cells after the last question
    problem: str = ""  # why the score may not be that of the student's work


def grade_notebook(examiner: Examiner, work: HandedIn) -> Graded:
    notebook, tries = examiner.planner.notebook, Tries(examiner, work)
    match = tries.match
    own = {name: best.result for name, best in tries.best.items()}
    followed = _follow_through(notebook, tries, own)
    wrong = {name for name, result in own.items() if not passed(result)}
    questions = []
    to_fix: dict[str, list[Question]] = {}  # for each failed question, where its fault lies
    for question in notebook.questions:
        name, best = question.name, tries.best[question.name]
        answer = match.answer(name, best.used)
        result = replace(best.result, answer=answer, outputs=best.run.outputs(name))
        relied_on = _bases(notebook, question, wrong) or _wrong_used(
            notebook, question, answer, own
        )
        causes = list({q.name: q for base in relied_on for q in to_fix[base.name]}.values())
        retried = followed[name].result if name in followed else None
        if retried and worth(retried) > worth(result):
            result = _with_follow_through(
                result, retried, causes or _bases(notebook, question, own)
            )
        elif retried and causes and not passed(retried):
            note = f"It still fails on top of a correct earlier answer. {result.note}".strip()
            result = blame_earlier(
                replace(result, note=note, hint=retried.hint or result.hint), causes
            )
        else:
            result = blame_earlier(result, causes)
        if retried and not (passed(retried) or retried.hint or result.manual):
            result = _held_if_tainted(result, followed[name], [tries.best[q.name] for q in causes])
        to_fix[name] = causes if passed(result) else [question]
        if name in match.unseen and result.verdict is Verdict.NOT_ATTEMPTED:
            result = replace(result, verdict=Verdict.NEEDS_MARKING, note=_UNSEEN)
        questions.append(result)
    notes = [
        *_about_repairs(tries.best),
        *tries.first.notes(),
        *_about_text(match.writing.unplaced),
    ]
    automatic, problem = [result for result in questions if not result.manual], ""
    if (
        automatic
        and not any(r.score or passed(r) for r in automatic)
        and (cells := match.unrecognised())
    ):
        problem = f"No answer was recognised, yet there is code in {cells_named(cells)}."
    return Graded(tuple(questions), tuple(notes), tries.first.outputs(None), problem)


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
    """The questions that this one builds on, directly or not, in order."""
    bases = set(question.builds_on)
    for earlier in reversed(notebook.questions):
        if earlier.name in bases:
            bases.update(earlier.builds_on)
    return [q for q in notebook.questions if q.name in bases and q.name in among]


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


def _held_if_tainted(result: QuestionResult, followed: Try, wrong: list[Try]) -> QuestionResult:
    """Follow-through mends `slope, intercept = coef`, but not a later answer that reads `coef`."""
    kept = {(s.cell, s.line) for s in followed.used if s.cell is not None}
    names = {
        name
        for each in wrong
        for s in each.used
        if (s.cell, s.line) in kept and s.slot and s.slot.question == each.result.name
        if s.kind is not Kind.IMPORT and all(s.key != right.key for right in s.slot.solution)
        for name in s.touches
        if name.isidentifier()
    }
    if not names:
        return result
    note = (
        f"This uses {listed(f'`{name}`' for name in sorted(names))} from an earlier answer that "
        "is wrong. Staff will look at it, so that one mistake costs marks once."
    )
    return replace(result, verdict=Verdict.NEEDS_MARKING, note=note)


def _with_follow_through(
    own: QuestionResult, retried: QuestionResult, causes: list[Question]
) -> QuestionResult:
    """Takes no text or value from that run, since it held the reference's code."""
    still_wrong = Detail("This fails even on top of correct earlier answers.")
    details = {Verdict.GRADER_FAULT: Detail("The check's judge gave no verdict.")}
    checks = tuple(
        replace(
            check,
            detail=check.detail and details.get(check.verdict, still_wrong),
            hint="",
            staff_detail=None,
        )
        for check in retried.checks
    )
    note = (
        f"This was tried again on top of a correct answer to {naming(causes)}, "
        "so that one mistake costs marks once."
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
