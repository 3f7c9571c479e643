"""Reads a run's observations as question results, in the terms of the writer's own cells."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from grader.assignment import code
from grader.kernel.causes.history import History, lines_of
from grader.kernel.program import CELL_FILE, Observation, Observations, RunCell, RunCheck, cell_file
from grader.planning.dependencies import Dependencies
from grader.planning.named_answers import Work
from grader.planning.normal_form import original_line
from grader.planning.piece import Piece
from grader.planning.planner import Place, Plan
from grader.planning.statements import Statement
from grader.results.check_scoring import Context, explain_failure
from grader.results.key import Key
from grader.results.observation import Frame, Outcome
from grader.results.record import Output, QuestionResult, TraceLine, Verdict
from grader.results.scoring import score_question, worth
from grader.results.spec import Question
from grader.text import decoded

_MOST_NOTES = 30
_NOT_IMPORTED = re.compile(r"(?:No module named|cannot import name) '([\w.]+)")
_IN_A_CELL = re.compile(rf"{CELL_FILE}(\d{{1,9}})>(?:(:|\", line )(\d{{1,9}}))?")


class RunResult:
    def __init__(
        self, plan: Plan, observations: Observations, folder: Path, typed: Work | None = None
    ) -> None:
        """`folder` is where judges run. `typed` is the student's work before any mending."""
        self._typed = typed
        self.plan, self.seen = plan, observations.steps
        self._steps = {cell_file(step): step for step in plan.pieces}
        slots = {s.slot for piece in plan.pieces.values() for s in piece.statements if s.slot}
        checks = (piece.statements[0].needs for piece in plan.pieces.values() if piece.checked)
        self._stub_names = set[str]().union(*(slot.binds | slot.names for slot in slots), *checks)
        self._folder = folder
        self._chosen: dict[str, Place] = {}

    @property
    def context(self) -> Context:
        """Made afresh each time: a stored one would refer back to this run, and keep it alive."""
        return Context(
            self.locate, self.plan.program.settings.limits, self._folder, self._stub_names
        )

    def place(self, question: str) -> Place:
        """Where it was checked. If that was in several places, `score` has chosen the best."""
        return self._chosen.get(question) or self.plan.places[question][-1]

    def outcomes(self, question: str) -> dict[str, Outcome]:
        return {name: self.seen[step].outcome for name, step in self.place(question).checks.items()}

    def causes(self, key: Key) -> dict[str, Outcome]:
        """The outcomes, but where a check lacked a value, the failure that left it without."""
        question = key.question.name
        outcomes = self.outcomes(question)
        for check in key.question.checks if self.unfinished else ():
            raised = outcomes[check.name].raised
            missing = raised.missing if raised else ""
            names = [missing] if missing else sorted(code.names_read(check.source))
            lost = (self._why_unset(name, question, bool(missing)) for name in names)
            fallback = self.failure(question, answers_only=True) if missing else None
            outcomes[check.name] = next(filter(None, lost), fallback) or outcomes[check.name]
        return outcomes

    def score(self, key: Key, attempted: bool = True) -> QuestionResult:
        name = key.question.name
        if len(places := self.plan.places[name]) > 1:
            # Only public checks choose the place, or a student could try many guesses at once.
            public = key.public()
            ranked = sorted(places, key=lambda at: not self.plan.pieces[at.snapshot].is_own_place)
            self._chosen[name] = max(ranked, key=lambda at: self._public_merit(public, at))
        result = score_question(key, self.causes(key), self.context, attempted)
        failure = self.failure(name) if result.verdict is Verdict.WRONG else None
        if failure and self._needs_unfinished_code(key.question):
            # The values are wrong because their code never finished, whatever mistake they suggest.
            verdict = Verdict.ERROR if failure.raised else Verdict.OVER_LIMIT
            detail = explain_failure(failure, self.context)
            where = "".join(f" ({line.place}: `{line.code}`)" for line in detail.trace[-1:])
            result = replace(result, verdict=verdict, note=detail.reason + where, hint="")
        return result

    def statements(self, question: str) -> list[Statement]:
        """In running order, up to and with the question's check."""
        end = self.place(question).snapshot
        return [
            s for step, piece in self.plan.pieces.items() if step <= end for s in piece.statements
        ]

    def history(self, question: str) -> History:
        """Up to the question's check."""
        history, end = History(), self.place(question).snapshot
        for step, piece in ((n, piece) for n, piece in self.plan.pieces.items() if n < end):
            lines, seen = lines_of(piece.source), self.seen[step]
            done = seen.done if seen.outcome.failed else len(lines)
            place = "" if piece.cell is None else f"cell {piece.cell + 1}"
            history.add(lines[:done], place)
            history.add(lines[done:], place, str(seen.outcome.raised or seen.outcome.over_limit))
        return history

    @cached_property
    def steps(self) -> dict[Statement, int]:
        """A statement that ran twice has the step that failed, if one did."""
        pieces = sorted(self.plan.pieces.items(), key=lambda p: self.seen[p[0]].outcome.failed)
        return {s: step for step, piece in pieces for s in piece.statements}

    def cell_of(self, statement: Statement) -> tuple[Statement, ...]:
        return self.plan.pieces[self.steps[statement]].statements

    @cached_property
    def unfinished(self) -> dict[Statement, Statement | None]:
        """Each statement that did not run to its end, with the one that raised, if any did."""
        found: dict[Statement, Statement | None] = {}
        for step, piece in self.plan.pieces.items():
            if not (seen := self.seen[step]).outcome.failed or piece.checked:
                continue
            ends = accumulate(statement.size for statement in piece.statements)
            rest = [s for s, end in zip(piece.statements, ends, strict=True) if end > seen.done]
            raised = seen.outcome.raised and code.parse(piece.source)
            found |= dict.fromkeys(rest, rest[0] if raised and rest else None)
        return found

    @cached_property
    def not_imported(self) -> tuple[str, ...]:
        """What could not be imported, unless the student's code caught that."""
        return _not_imported(self.seen)

    @cached_property
    def missing(self) -> tuple[str, ...]:
        """The last part of each name in `not_imported`: `svm` for `sklearn.svm`."""
        return tuple(sorted({name.rpartition(".")[2] for name in self.not_imported}))

    @property
    def openly_not_imported(self) -> tuple[str, ...]:
        """Those of `not_imported` that a student may be told: none from a hidden check."""
        pairs = zip(self.plan.program.steps, self.seen, strict=True)
        return _not_imported([o for s, o in pairs if not (isinstance(s, RunCheck) and s.hidden)])

    def failure(self, question: str, answers_only: bool = False) -> Outcome | None:
        """Of the question's answer, or else of a given cell that was calling the student's code."""
        place, given = self.place(question).snapshot, None
        check = self.plan.pieces[place].slot
        assert check
        for statement, culprit in self.unfinished.items():
            step, slot = self.steps[statement], statement.slot
            if step > place or not slot or not check.opens < slot.position < check.position:
                continue
            if slot.is_code_answer:
                return self.seen[step].outcome
            calls_answer = not self.plan.pieces[step].step.quiet and culprit in (None, statement)
            if calls_answer and not answers_only:
                given = given or self.seen[step].outcome
        return given

    def changes(self) -> Iterator[tuple[Piece, frozenset[str]]]:
        """Each cell or public check that changed data on the side, with the names of that."""
        program, piece = self.plan.program, None
        for number, (step, seen) in enumerate(zip(program.steps, self.seen, strict=True)):
            piece = self.plan.pieces.get(number, piece)
            if piece and seen.changed and not (isinstance(step, RunCheck) and step.hidden):
                yield piece, frozenset(seen.changed)

    def put_back(self) -> set[str]:
        """The given data that a second try put back."""
        return {name for piece, names in self.changes() for name in names & {*piece.step.undoes}}

    def drew_for(self, question: str) -> list[Piece]:
        """The cells whose figures its check may have taken: its own, and all since the last."""
        found, end = list[Piece](), self.place(question).snapshot
        for step, piece in self.plan.pieces.items():
            if piece.checked and step < end and all(p.shown_with != question for p in found):
                found = []
            elif self.seen[step].plots and (step < end or piece.shown_with == question):
                found.append(piece)
        return found

    def outputs(self, question: str | None) -> tuple[Output, ...]:
        steps = (step for step, piece in self.plan.pieces.items() if piece.shown_with == question)
        return tuple(output for step in steps for output in self.outputs_of(step))

    def outputs_of(self, step: int) -> Iterator[Output]:
        """What it put out, then why it ended early, if it did."""
        for out in self.seen[step].outputs:
            is_text = out.mime == "text/plain"
            yield replace(out, data=_IN_A_CELL.sub(self._as_typed, out.data)) if is_text else out
        outcome, cell = self.seen[step].outcome, self.plan.pieces[step].cell
        place = "a given cell" if cell is None else f"cell {cell + 1}"
        if raised := outcome.raised:
            last = next(filter(None, map(self.locate, raised.frames[::-1])), TraceLine(place, ""))
            error = _IN_A_CELL.sub(self._as_typed, str(raised))
            yield Output("error", f"{last.code}\n{error}".strip(), last.place)
        elif outcome.over_limit:
            yield Output("error", outcome.over_limit, place)

    def notes(self) -> list[str]:
        """What was passed over or stopped in the student's own cells."""
        return list(dict.fromkeys(self._notes()))[:_MOST_NOTES]

    def locate(self, frame: Frame) -> TraceLine | None:
        inside = "" if frame.function == "<module>" else f", in {frame.function[:80]}"
        frame = replace(frame, file=posixpath.normpath(frame.file.replace("\\", "/")))
        module = frame.module_among(self.plan.program.settings.modules)
        if module and frame.file in self.plan.program.own_files:
            number, text = self._module_line(module, frame)
            return TraceLine(f"{module}, line {number}{inside}", text)
        step = self._steps.get(frame.file)
        if step is None or (cell := self.plan.pieces[step].cell) is None:
            return None
        number, text = self.line(step, frame.line)
        text = _line_of(self._typed.source(cell), number) if self._typed else text
        return TraceLine(f"cell {cell + 1}, line {number}{inside}", text)

    def line(self, step: int, line: int) -> tuple[int, str]:
        """The number and text, as typed, of a line that ran."""
        piece, ran = self.plan.pieces[step], self.plan.program.steps[step]
        verbatim = isinstance(ran, RunCell) and ran.source == piece.source
        number = line if verbatim else original_line(piece.source, line)
        return number, _line_of(piece.source, number)

    def _module_line(self, module: str, frame: Frame) -> tuple[int, str]:
        """Code that was put back has moved the lines below it, so they are found by their text."""
        ran = decoded(self.plan.program.own_files[frame.file])
        typed = self._typed.source(module) if self._typed and module in self._typed.files else ran
        text = _line_of(ran, frame.line)
        same = (n for n, line in enumerate(typed.split("\n"), 1) if line.strip()[:200] == text)
        number = min(same, key=lambda n: abs(n - frame.line), default=frame.line)
        return number, _line_of(typed, number)

    def _as_typed(self, mention: re.Match[str]) -> str:
        """A warning or a traceback names a step's file and line. This names the student's."""
        step, separator, line = int(mention[1]), mention[2] or "", mention[3]
        piece = self.plan.pieces.get(step)
        if piece is None or piece.cell is None:
            return "a given cell" + '"' * separator.count('"')
        number = self.line(step, int(line))[0] if line else ""
        return f"cell {piece.cell + 1}{separator.replace(':', ', line ')}{number}"

    def _needs_unfinished_code(self, question: Question) -> bool:
        """False if all that failed was a trial, such as `print(slope(1))` below the function."""
        ran = self.statements(question.name)
        needed = Dependencies(ran).behind({ran[-1]})
        slots = (s.answer for s in self.unfinished if s.answer and s.question == question.name)
        has_no_name = question.reads_figures or any(not slot.names for slot in slots)
        return has_no_name or not self.unfinished.keys().isdisjoint(needed)

    def _public_merit(self, public: Key, place: Place) -> tuple[float, int]:
        self._chosen[public.question.name] = place
        result = score_question(public, self.causes(public), self.context)
        return worth(result), sum(check.verdict is Verdict.CORRECT for check in result.checks)

    def _why_unset(self, name: str, question: str, missing: bool, depth: int = 5) -> Outcome | None:
        """The failure that kept the name from being set, so that any value it has is stale."""
        failure, answered = None, False
        for statement in self.statements(question):
            is_own = statement.question == question
            if name not in statement.binds:
                continue
            seen = self.seen[self.steps[statement]]
            if statement not in self.unfinished or name in seen.rebound:
                failure, answered = None, is_own and not statement.blank
            elif missing or statement.is_given or (is_own and not answered):
                failure = failure or seen.outcome
        if failure and failure.raised and failure.raised.missing and depth:
            return self._why_unset(failure.raised.missing, question, True, depth - 1) or failure
        return failure

    def _notes(self) -> Iterator[str]:
        if any(seen.wanted_gpu for seen in self.seen):
            yield "The code asks for a GPU. Grading has none, so it ran on the CPU."
        for step, piece in self.plan.pieces.items():
            seen = self.seen[step]
            if piece.cell is None or piece.checked:
                continue
            cell = f"Cell {piece.cell + 1}"
            for skipped in (line for line in seen.skipped if line.kind != "dependent"):
                number, text = self.line(step, skipped.line)
                fate = "got no input" if skipped.kind == "input" else "was passed over"
                # Given code is the same for everyone, but the modules that it imports are not.
                is_own = skipped.kind == "import" and self.plan.program.settings.modules
                if is_own or not piece.step.quiet:
                    yield f"{cell}, line {number}: `{text}` {fate}: {skipped.reason[:300]}."
            if limit := seen.outcome.over_limit:
                yield f"{cell} was stopped, and the notebook was run again without it. {limit}"
            elif (raised := seen.outcome.raised) and not any(s.slot for s in piece.statements):
                yield f"{cell} raised {raised}. The cells after it ran as usual."


def _not_imported(seen: Sequence[Observation]) -> tuple[str, ...]:
    errors = [each.outcome.raised.message for each in seen if each.outcome.raised]
    errors += [line.reason for each in seen for line in each.skipped]
    return tuple(sorted(set(_NOT_IMPORTED.findall("\n".join(errors)))))


def _line_of(source: str, number: int) -> str:
    lines = source.split("\n")
    return lines[number - 1].strip()[:200] if 0 < number <= len(lines) else ""
