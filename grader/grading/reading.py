"""Reads a run's observations as question results, in the terms of the writer's own cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from grader.assignment import code
from grader.assignment.model import Notebook
from grader.grading.normal_form import original_line
from grader.grading.planner import Plan
from grader.grading.stale_names import makes
from grader.results.check_scoring import Setting, explain_failure
from grader.results.key import Key
from grader.results.observation import Frame, Outcome, Raised
from grader.results.record import Output, QuestionResult, TraceLine, Verdict
from grader.results.scoring import score_question
from grader.runner.program import Observations, RunCell, cell_file

_MOST_NOTES = 30


class Reading:
    def __init__(
        self,
        notebook: Notebook,
        plan: Plan,
        observations: Observations,
        folder: Path,
        typed: Sequence[str] | None = None,
    ) -> None:
        """`typed` is the text of the student's cells, where that differs from what was planned."""
        self._notebook, self.plan, self.seen = notebook, plan, observations.steps
        self._typed = typed
        self._steps = {cell_file(step): step for step in plan.pieces}
        self.setting = Setting(self.locate, plan.program.settings.limits, folder)

    def outcomes(self, question: str) -> dict[str, Outcome]:
        steps = self.plan.checks.items()
        return {name: self.seen[step].outcome for (owner, name), step in steps if owner == question}

    def causes(self, question: str) -> dict[str, Outcome]:
        """The outcomes, with a missing name traced back to the failure that left it so."""
        causes = {}
        for check, outcome in self.outcomes(question).items():
            if stale := self._stale_name(question, check):
                missing = Raised("NameError", f"name {stale!r} is not defined", (), stale)
                causes[check] = self._answer_failure(question) or Outcome(raised=missing)
            else:
                causes[check] = self._root_cause(question, outcome)
        return causes

    def score(self, key: Key, attempted: bool = True) -> QuestionResult:
        name = key.question.name
        result = score_question(key, self.causes(name), self.setting, attempted)
        failure = self._answer_failure(name) or self._given_failure(name)
        if failure and result.verdict is Verdict.WRONG:
            # The values are wrong because the code that makes them never finished.
            verdict = Verdict.ERROR if failure.raised else Verdict.OVER_LIMIT
            detail = explain_failure(failure, self.setting)
            where = "".join(f" ({line.place}: `{line.code}`)" for line in detail.trace[-1:])
            result = replace(result, verdict=verdict, note=detail.reason + where)
        return result

    def outputs(self, question: str | None) -> tuple[Output, ...]:
        return tuple(out for step in self.plan.shown[question] for out in self.seen[step].outputs)

    def notes(self) -> list[str]:
        """What was skipped or stopped in the student's own cells."""
        return list(dict.fromkeys(self._notes()))[:_MOST_NOTES]

    def locate(self, frame: Frame) -> TraceLine | None:
        if (step := self._steps.get(frame.file)) is None:
            return None
        piece = self.plan.pieces[step]
        if piece.origin is None:
            return None
        number, text = self.line(step, frame.line)
        inside = "" if frame.function == "<module>" else f", in {frame.function[:80]}"
        return TraceLine(f"cell {piece.origin + 1}, line {number}{inside}", text)

    def line(self, step: int, line: int) -> tuple[int, str]:
        """The number and text, as typed, of a line that ran."""
        piece = self.plan.pieces[step]
        number = original_line(piece.source, line)
        source = (
            piece.source
            if self._typed is None or piece.origin is None
            else self._typed[piece.origin]
        )
        lines = source.split("\n")
        return number, lines[number - 1].strip()[:200] if 0 < number <= len(lines) else ""

    def _notes(self) -> Iterator[str]:
        for step, piece in self.plan.pieces.items():
            seen = self.seen[step]
            if piece.origin is None:
                continue
            cell = f"Cell {piece.origin + 1}"
            for skipped in (line for line in seen.skipped if line.kind != "dependent"):
                number, text = self.line(step, skipped.line)
                yield f"{cell}, line {number}: `{text}` was passed over: {skipped.reason[:300]}."
            if limit := seen.outcome.over_limit:
                yield f"{cell} was stopped, and the notebook was run again without it. {limit}"
            elif (raised := seen.outcome.raised) and piece.anchor is None:
                yield f"{cell} raised {raised}. The cells after it ran as usual."

    def _answer_failure(self, question: str) -> Outcome | None:
        answers = {cell.id for cell in self._notebook.answers(question)}
        steps = (step for step, piece in self.plan.pieces.items() if piece.anchor in answers)
        return next((self.seen[s].outcome for s in steps if self.seen[s].outcome.failed), None)

    def _given_failure(self, question: str) -> Outcome | None:
        """Of a given cell that was calling the student's code."""
        for step in self.plan.regions[question]:
            failure, piece = self.seen[step].outcome, self.plan.pieces.get(step)
            frames = failure.raised.frames if failure.raised else ()
            theirs = failure.over_limit or any(map(self.locate, frames))
            if piece and piece.origin is None and theirs:
                return failure
        return None

    def _stale_name(self, question: str, check: str) -> str | None:
        """A name that the answer should make, but that only another cell has."""
        if not (contested := self.plan.contested.get(f"{question}/{check}")):
            return None
        steps, region = self.plan.program.steps, self.plan.regions[question]
        answers = {cell.id for cell in self._notebook.answers(question)}
        own = [
            (piece.source, self.seen[n].outcome, cell_file(n))
            for n, piece in self.plan.pieces.items()
            if piece.anchor in answers
            or (n in region and isinstance(step := steps[n], RunCell) and step.role != "given")
        ]
        names = (name for cell in self._notebook.answers(question) for name in cell.names)
        if not self._answer_failure(question) and any(makes(*c, n) for n in names for c in own):
            return None  # they answered, and may well have kept a value that is still right
        return next((name for name in contested if not any(makes(*c, name) for c in own)), None)

    def _root_cause(self, question: str, outcome: Outcome) -> Outcome:
        if not (outcome.raised and (missing := outcome.raised.missing)):
            return outcome
        for step in sorted(self.plan.pieces, reverse=True):
            failure = self.seen[step].outcome
            if failure.failed and missing in code.binds(code.parse(self.plan.pieces[step].source)):
                deeper = failure.raised and failure.raised.missing
                return (self._answer_failure(question) if deeper else None) or failure
        return self._answer_failure(question) or outcome
