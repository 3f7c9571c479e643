"""Runs a solution notebook, and says exactly what is wrong when it cannot serve as the key."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from grader import libraries, values
from grader.assignment import code, markers, misplaced
from grader.assignment.folder import file_digest, place, reference_files
from grader.assignment.model import Assignment, Notebook
from grader.errors import GraderError, VerificationError
from grader.grading import downloads
from grader.grading.run_result import RunResult
from grader.grading.runs import Runs
from grader.kernel.program import Observations, Skipped
from grader.limits import Limits
from grader.planning.piece import Piece
from grader.planning.planner import Materials, Plan, Planner
from grader.planning.set_up import slow_start
from grader.results.check_scoring import explain_failure
from grader.results.key import Expected
from grader.results.observation import Outcome
from grader.results.spec import Check
from grader.runner.executor import Executor

_MISSING_HERE = ("FileNotFoundError", "PermissionError", "URLError", "OSError", "ConnectionError")
_SANDBOX_REMEDY = (
    "The reference works outside the sandbox but not inside it, where students' code runs: there "
    "is no network there, and no file outside the assignment's folder. Save the data in {folder} "
    "and read it by its name, or fetch it through a library's cache, such as `keras.datasets` or "
    "scikit-learn's `fetch_*`. Your own code may download into ~/.cache only in a given cell above "
    "the first answer."
)


class Reference:
    """The first run of one solution notebook. Raises VerificationError if it fails."""

    def __init__(
        self, assignment: Assignment, notebook: Notebook, limits: Limits, runs: Runs, store: Path
    ) -> None:
        """`store` keeps what the notebook downloads."""
        self.assignment, self.notebook, self.runs = assignment, notebook, runs
        self._limits, self._store = limits, store
        self._run()
        if not runs.executor.confined and not self._faults():
            self._fetch_once_unconfined()
        elif self._faults() and runs.executor.confined:
            self._retry_with_network()
        if faults := self._faults():
            raise VerificationError(faults[0])
        # Time allowances come from the plain run, so no mark depends on a shortcut.
        self.students = self.planner.calibrated(self.plan, self.observations)
        self._speed_up()

    def read(self, plan: Plan, observations: Observations) -> RunResult:
        if observations.fault:
            raise GraderError(observations.fault)
        return RunResult(plan, observations, self.assignment.folder)

    def at_cell(self, number: int) -> str:
        return self.notebook.source.at(number)

    def at_question(self, question: str) -> str:
        return self.at_cell(self.notebook.cell_of(question).number)

    def warnings(self) -> Iterator[str]:
        for step, piece in self.plan.pieces.items():
            if raised := self.observations.steps[step].outcome.raised:
                yield f"{self.at_cell((piece.cell or 0) + 1)}: this given cell raises {raised}."
            for skipped in self.observations.steps[step].skipped:
                if skipped.kind != "install":
                    yield self._skip_message(self.result, step, (piece.cell or 0) + 1, skipped)

    def faults_in(self, run: RunResult) -> Iterator[str]:
        prompts = (cell.stub for cell in self.notebook.cells)
        unmeant = {*self.assignment.files}.difference(*map(markers.pictures_in, prompts))
        for step, piece in run.plan.pieces.items():
            seen, number = run.seen[step], (piece.cell or 0) + 1
            for skipped in filter(_is_fatal, seen.skipped):
                remedy = "Install what it needs where the grader is installed, or remove the line."
                yield f"{self._skip_message(run, step, number, skipped)} {remedy}"
            for path in filter(unmeant.__contains__, seen.made):
                yield (
                    f"{self.at_cell(number)} writes `{path}`, and an earlier copy lies in the "
                    "folder, from where students would get it. Delete it. A file or folder whose "
                    "name starts with a dot is never handed out."
                )
            if seen.outcome.failed and not self._raises_on_purpose(piece, seen.outcome):
                yield self._failure(run, number, "the reference", seen.outcome)
        for question in (q for q in self.notebook.questions if q.name in run.plan.places):
            number, outcomes = (
                self.notebook.cell_of(question.name).number,
                run.outcomes(question.name),
            )
            move = misplaced.move_below(self.notebook, question)
            for check in (check for check in question.checks if check.name in outcomes):
                what, outcome = f"the check `{check.name}`", outcomes[check.name]
                if outcome.failed:
                    yield self._failure(run, number, what, outcome, move or _clock_remedy(check))
                for why in filter(None, map(values.unusable, Expected(outcome.values).values)):
                    remedy = move or _value_remedy(check, why)
                    yield f"{self.at_cell(number)}: {what} returns {why}. {remedy}"

    def _raises_on_purpose(self, piece: Piece, outcome: Outcome) -> bool:
        """Other tools' notebooks may show an error in a given cell, and go on."""
        given = piece.slot is not None and piece.slot.is_given_code
        missing = outcome.raised is None or outcome.raised.type in _MISSING_HERE
        return given and not missing and all(q.imported for q in self.notebook.questions)

    def _run(self) -> None:
        materials = materials_of(self.assignment, self._store, self.runs.executor)
        self.planner = Planner(self.notebook, self._limits, materials)
        self.plan = self.planner.plan_reference()
        [self.observations] = self.runs.in_order([partial(self.runs.run, self.plan.program)])
        self.result = self.read(self.plan, self.observations)

    def _speed_up(self) -> None:
        """Only if every check of the reference then returns exactly what it did."""
        used = {module.partition(".")[0] for module in self.planner.preload.modules}
        shortcuts = any(each.has_shortcuts and each.name in used for each in libraries.ALL)
        faster = self.students.faster(
            shortcuts, slow_start(self.plan.program.steps, self.observations.steps)
        )
        plan = faster.plan_reference()
        if not (shortcuts or plan.program.set_up):
            return
        [observations] = self.runs.in_order([partial(self.runs.run, plan.program)])
        again = self.read(plan, observations)
        if all(again.outcomes(name) == self.result.outcomes(name) for name in plan.places):
            self.planner, self.students = self.planner.faster(shortcuts), faster

    def _faults(self) -> list[str]:
        return list(self.faults_in(self.result))

    def _fetch(self) -> RunResult:
        collect = partial(downloads.collect, self._store)
        program, public = self.plan.program, downloads.public_steps(self.notebook, self.plan)
        program = replace(program, settings=replace(program.settings, fetching=public))
        return self.read(self.plan, self.runs.executor.run_with_network(program, collect))

    def _fetch_once_unconfined(self) -> None:
        """With no sandbox nothing fails, yet every student's run would download the data."""
        if not self._store.exists():
            self._fetch()
            self._store.mkdir(parents=True, exist_ok=True)
            self._run()

    def _retry_with_network(self) -> None:
        if any(step.outcome.over_limit for step in self.observations.steps):
            return
        if fault := next(self.faults_in(self._fetch()), None):
            raise VerificationError(fault)
        self._run()
        if faults := self._faults():
            cause = faults[0].rsplit("\n", 1)[0]  # without its usual remedy
            remedy = _SANDBOX_REMEDY.format(folder=place(self.assignment.folder))
            raise VerificationError(f"{cause}\n{remedy}")

    def _skip_message(self, run: RunResult, step: int, number: int, skipped: Skipped) -> str:
        line, text = run.line(step, skipped.line)
        return (
            f"{self.notebook.source.at(number, line)}: `{text}` was passed over: {skipped.reason}."
        )

    def _failure(
        self, run: RunResult, number: int, what: str, outcome: Outcome, likely: str = ""
    ) -> str:
        """`likely` is the remedy if the error itself suggests none."""
        where = self.at_cell(number)
        trace = explain_failure(outcome, run.context).trace
        lines = [f"    {self.notebook.source.with_lines(at.place)}: {at.code}" for at in trace]
        if outcome.raised is None:
            remedy = (
                "Make it lighter, or raise that limit: in the question's `seconds=` or the check's "
                "`timeout=` if it has one, or else under [limits] in course.toml."
            )
            return "\n".join([f"{where}: {what} was stopped. {outcome.over_limit}", remedy])
        remedy = "Correct it, so that the notebook runs from top to bottom and each check returns."
        if outcome.raised.type == "AssertionError":
            remedy = "The reference fails its own test. Correct the solution or the test."
        remedy = likely or remedy
        if "running event loop" in outcome.raised.message:
            remedy = "A notebook has a loop already. In a cell, use `await`."
        if missing := outcome.raised.missing:
            remedy = misplaced.why_undefined(
                self.notebook, missing, number, outcome.raised.lookalike
            )
        if outcome.raised.type == "FileNotFoundError":
            remedy = (
                f"Put the file in {place(self.assignment.folder)} and read it by its name. Of "
                "hidden/, cells see nothing, hidden checks see inputs/, and their judges see all."
            )
            asked = re.split(r"[\\/ ]", outcome.raised.message.removesuffix(" not found."))[-1]
            for path in self.assignment.files:
                if path.rpartition("/")[2].lower() == asked.strip("'").lower():
                    remedy = f"The assignment has `{path}`. Read it by just that path."
        return "\n".join([f"{where}: {what} raised {outcome.raised}", *lines, remedy])


def _clock_remedy(check: Check) -> str:
    remedy = "It reads the clock, so it may pass only on some machines or days. Remove that part."
    return remedy if code.reads_clock(code.parse(check.source)) else ""


def _value_remedy(check: Check, why: str) -> str:
    function = code.body(check.source)[-1]
    returned = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
    if not any(returned):
        return "A check must `return` the value to compare; the grader does the comparing."
    if "`None`" in why:
        return "Does what it calls lack a `return`, or only print, draw or change something?"
    if "placeholder" in why:
        return "Write your own answer in the solution; `build` puts the blank in the stub."
    if "`function`" in why or "`method`" in why:
        return "Call it, and return the result."
    return "Return something that tells right from wrong: numbers, text, or a container of them."


def materials_of(assignment: Assignment, store: Path, executor: Executor) -> Materials:
    given = {path: assignment.folder / path for path in assignment.files} | downloads.kept(store)
    hidden = {path: assignment.folder / path for path in assignment.hidden_inputs}
    return Materials(
        offer_files(executor, given), offer_files(executor, hidden), reference_files(assignment)
    )


def offer_files(executor: Executor, paths: dict[str, Path]) -> dict[str, str]:
    """Makes the files available to runs, and returns their digests by name."""
    digests = {name: file_digest(path) for name, path in paths.items()}
    executor.offer({digests[name]: path for name, path in paths.items()})
    return digests


def _is_fatal(skipped: Skipped) -> bool:
    """A package that the notebook imports must be there, since students' answers may use it."""
    return skipped.kind == "import" or "`%%" in skipped.reason
