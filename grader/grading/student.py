"""Grades one student's notebook."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from grader.assignment import code
from grader.assignment.notebook_file import FileCell
from grader.grading.follow_through import on_reference
from grader.grading.planner import Order, Planner
from grader.grading.reading import Reading
from grader.results.key import Key
from grader.results.record import Detail, Output, QuestionResult, Verdict
from grader.results.scoring import blame_earlier, naming, passed
from grader.results.spec import Question
from grader.runner.program import Observations, Program
from grader.submissions import Aligner, Alignment

_UNSEEN = (
    "This question was added after you got your copy of the notebook, so staff will decide it."
)


class GraderFault(Exception):
    """The grader could not run the notebook, through no doing of the student's."""


@dataclass(frozen=True)
class Graded:
    questions: tuple[QuestionResult, ...]
    repairs: tuple[str, ...] = ()
    outputs: tuple[Output, ...] = ()  # of the cells after the last question


class NotebookGrader:
    def __init__(
        self,
        planner: Planner,
        keys: Mapping[str, Key],
        run: Callable[[Program], Observations],
        folder: Path,
    ) -> None:
        """`folder` is where judges run."""
        self.notebook = planner.notebook
        self._planner, self._keys, self._run, self._folder = planner, keys, run, folder
        self._aligner = Aligner(self.notebook, list(planner.materials.files))

    def grade(self, cells: list[FileCell], modules: Mapping[str, str]) -> Graded:
        alignment = self._aligner.align(cells)
        typed = [cell.source for cell in cells]
        reading = self._read(alignment.order, modules, typed)
        first = {
            name: reading.score(key, name in alignment.attempted)
            for name, key in self._keys.items()
        }
        retried = self._follow_through(alignment, modules, first)
        questions = []
        to_fix: dict[str, list[Question]] = {}  # for each failed question, where its fault lies
        for name, result in first.items():
            question = self._keys[name].question
            relied_on = self._wrong_bases(question, first) or self._wrong_used(
                question, alignment, first
            )
            causes = list({q.name: q for base in relied_on for q in to_fix[base.name]}.values())
            if name in retried and retried[name].score > result.score:
                result = _with_follow_through(result, retried[name], causes)
            elif name in retried and not passed(retried[name]):
                own = f"It also has a mistake of its own. {result.note}".strip()
                result = blame_earlier(
                    replace(result, note=own, hint=retried[name].hint or result.hint), causes
                )
            else:
                result = blame_earlier(result, causes)
            to_fix[name] = causes if passed(result) else [question]
            if name in alignment.unseen and result.verdict is Verdict.NOT_ATTEMPTED:
                result = replace(result, verdict=Verdict.NEEDS_MARKING, note=_UNSEEN)
            answer = alignment.answers.get(name, ())
            questions.append(replace(result, answer=answer, outputs=reading.outputs(name)))
        return Graded(
            tuple(questions), (*alignment.repairs, *reading.notes()), reading.outputs(None)
        )

    def _read(
        self,
        order: Order,
        modules: Mapping[str, str],
        typed: list[str] | None,
        only: list[str] | None = None,
    ) -> Reading:
        plan = self._planner.plan(order, modules=modules, only=only)
        observations = self._run(plan.program)
        if observations.fault:
            raise GraderFault(observations.fault)
        return Reading(self.notebook, plan, observations, self._folder, typed)

    def _wrong_bases(
        self, question: Question, results: Mapping[str, QuestionResult]
    ) -> list[Question]:
        """The failed questions that this one builds on, directly or not, in order."""
        bases = set(question.builds_on)
        for earlier in reversed(self.notebook.questions):
            if earlier.name in bases:
                bases.update(earlier.builds_on)
        return [
            q for q in self.notebook.questions if q.name in bases and not passed(results[q.name])
        ]

    def _wrong_used(
        self, question: Question, alignment: Alignment, results: Mapping[str, QuestionResult]
    ) -> list[Question]:
        """The failed earlier questions whose names this answer or its public checks use."""
        if passed(results[question.name]):
            return []
        sources = [
            text.source for text in alignment.answers.get(question.name, ()) if text.kind == "code"
        ]
        sources += [check.source for check in question.checks if not check.hidden]
        used = set[str]().union(*(code.reads(code.parse(source)) for source in sources)) - {
            *question.names
        }
        earlier = self.notebook.questions[: self.notebook.questions.index(question)]
        return [q for q in earlier if used & {*q.names} and not passed(results[q.name])]

    def _follow_through(
        self,
        alignment: Alignment,
        modules: Mapping[str, str],
        results: Mapping[str, QuestionResult],
    ) -> dict[str, QuestionResult]:
        """Tries failed answers again on top of the reference's earlier ones."""
        by_bases: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for question in self.notebook.questions:
            if question.name in alignment.attempted and not passed(results[question.name]):
                bases = self._wrong_bases(question, results)
                by_bases[tuple(base.name for base in bases)].append(question.name)
        retried: dict[str, QuestionResult] = {}
        for bases_replaced, names in by_bases.items():
            if not (bases_replaced and self._has_solutions()):
                continue
            for order in on_reference(self.notebook, alignment.order, bases_replaced):
                if names := [n for n in names if n not in retried or not passed(retried[n])]:
                    reading = self._read(order, modules, None, only=names)
                    for name in names:
                        result = reading.score(self._keys[name])
                        if name not in retried or result.score > retried[name].score:
                            retried[name] = result
        return retried

    def _has_solutions(self) -> bool:
        """A self-check knows only the stub."""
        return any(cell.solution for cell in self.notebook.cells)


def _with_follow_through(
    first: QuestionResult, retried: QuestionResult, causes: list[Question]
) -> QuestionResult:
    """Takes no text or value from the second run, since it held the reference's code."""
    checks = []
    for before, after in zip(first.checks, retried.checks, strict=True):
        right = after.verdict is Verdict.CORRECT
        detail = (
            None if right else before.detail or Detail("This fails on correct earlier answers.")
        )
        check = replace(before, verdict=after.verdict, score=after.score, detail=detail)
        checks.append(replace(check, hint="", staff_detail=None) if right else check)
    note = (
        f"This was tried again on top of a correct answer to {naming(causes)}, "
        "so that one mistake costs marks once."
    )
    if not passed(retried):
        note += " The values below are from your own notebook."
    return replace(
        first,
        verdict=retried.verdict,
        score=retried.score,
        checks=tuple(checks),
        hint=retried.hint,
        note=note,
    )
