"""`grader.check`, in the student's own kernel."""

import json
import linecache
import sys
import traceback
from asyncio import CancelledError
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import Any
from warnings import catch_warnings

from grader.assignment.handout import Handout
from grader.assignment.model import Cell, Module, Notebook, Role
from grader.errors import GraderError, choices
from grader.kernel.calling import Call, call_check, describe, run_assertion
from grader.kernel.causes import explained, noted
from grader.kernel.causes.blame import relied_on
from grader.kernel.causes.obstacles import beside_its_module, obstacle
from grader.kernel.figures import Roles, gallery, only_checks
from grader.kernel.hooks import Hooks
from grader.kernel.progress import Progress
from grader.kernel.reloading import Reloader
from grader.libraries.matplotlib import Drawing
from grader.limits import Limits
from grader.results.check_scoring import Context
from grader.results.key import Key
from grader.results.observation import Frame, Outcome
from grader.results.record import QuestionResult, TraceLine, Verdict
from grader.results.scoring import listed, passed, score_question
from grader.results.short_forms import Feedback
from grader.results.spec import Question


@dataclass
class _Session:
    keys: dict[str, Key] = field(default_factory=dict)
    plots: dict[str, int] = field(default_factory=dict)  # how many each question's answer draws
    roles: Roles = field(default_factory=lambda: Roles(()))
    modules: Reloader = field(default_factory=Reloader)
    progress: Progress = field(default_factory=lambda: Progress(Notebook("", (), ())))
    # The questions that passed when last checked by name, each with its functions at that time.
    passed_with: dict[str, list[object]] = field(default_factory=dict)
    grading: bool = False  # the runner calls the checks itself


session = _Session()


def load(packed: str) -> Feedback | None:
    """Sets up a stub's checks and unpacks its data files. The stub's first cell calls this."""
    if session.grading:
        return None
    try:
        handout = Handout.unpack(packed)
    except GraderError as error:
        return Feedback(notes=(str(error),))
    if not session.keys:
        _watch_cells()
    session.keys = {key.question.name: key for key in handout.keys}
    layout = json.loads(handout.layout)
    session.plots = layout["baseline"].get("plots", {})
    notebook = _notebook_in(layout["notebook"], handout.keys)
    session.roles = Roles(notebook.cells)
    if notebook != session.progress.notebook:
        session.progress = Progress(notebook, layout["baseline"].get("constants", ()))
    if any(key.question.reads_figures for key in handout.keys):
        with suppress(ImportError):  # now, or a figure that is saved in that same cell is missed
            import_module("matplotlib.figure")
    stubs = {module.id: module.stub for module in notebook.modules}
    notes = list(_unpack(handout, stubs))
    if stubs and "google.colab" in sys.modules and not Path.cwd().is_relative_to("/content/drive"):
        notes.append(
            f"Colab deletes {listed([f'`{path}`' for path in stubs])} with its runtime. To keep "
            "your answers, mount Drive and `%cd` to a folder there, then run this cell again."
        )
    if list(stubs) != list(session.modules.paths.values()):  # else it knows what is out of date
        session.modules = Reloader(stubs)
    return Feedback(notes=("The checks are ready.", *notes))


def _unpack(handout: Handout, module_stubs: dict[str, str]) -> Iterator[str]:
    """Writes the files that are not there yet, and tells of any that is lacking or differs."""
    for name in handout.large_files:
        if not Path(name).exists():
            yield f"Put `{name}` beside this notebook: it is too large to travel in it."
    files = {name: b64decode(data) for name, data in handout.files.items()}
    for name, data in (files | {n: text.encode() for n, text in module_stubs.items()}).items():
        if not (path := Path(name)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        elif name in files and path.read_bytes() != data:
            yield (
                f"Your `{name}` differs from the one that grading uses. "
                "To get that one, rename yours and run this cell again."
            )


def _notebook_in(fields: dict[str, Any], keys: Iterable[Key]) -> Notebook:
    cells = (Cell(**cell | {"role": Role(cell["role"])}) for cell in fields["cells"])
    modules = (Module(**module) for module in fields.get("modules", ()))
    return Notebook("", tuple(cells), tuple(key.question for key in keys), modules=tuple(modules))


def is_grading() -> bool:
    """True in `grader build`, `grade` and `check`, so that slow work can be left out there."""
    return session.grading


def check(name: str | None = None) -> Feedback | None:
    """Runs the public checks of one question, or of all of them."""
    if session.grading:
        return _Shown()
    names = sys._getframe(1).f_globals
    stack = traceback.walk_stack(sys._getframe(1))
    lines = [n for frame, n in stack if frame.f_locals is names]  # of the cell that is running
    session.progress.reach(lines[-1] if lines else 0, names)
    feedback = _feedback(name, names)
    if shell := _shell():
        # Shown at once, since silence from the middle of a cell would read as a pass.
        import_module("IPython.display").display(feedback)
        return _Shown(
            feedback.questions, feedback.notes, feedback.has_all_files, cell=shell.execution_count
        )
    return feedback


def _feedback(name: object, names: dict[str, Any]) -> Feedback:
    if not session.keys:
        return Feedback(
            notes=("No checks are loaded. Run the first cell of the student notebook.",)
        )
    if not isinstance(name, str | None):
        example = next(iter(session.keys))
        return Feedback(notes=(f'Give the name in quotes, as in `grader.check("{example}")`.',))
    if name is not None and name not in session.keys:
        return Feedback(notes=(f"There is no question `{name}`. {choices(name, session.keys)}",))
    session.modules.refresh(names)
    asked = [name] if name else list(session.keys)
    faults = {each: session.modules.fault(session.keys[each].question) for each in asked}
    checker = _Checker(names, name or "")
    results = tuple(checker.result(each) for each in asked if not faults[each])
    if name:
        session.passed_with.pop(name, None)
        if any(map(passed, results)):
            session.passed_with[name] = checker.functions(name)
    notes = dict.fromkeys(filter(None, (*faults.values(), *session.modules.errors.values())))
    return Feedback(results, tuple(notes), has_all_files=not notes)


@dataclass(frozen=True, repr=False)
class _Shown(Feedback):
    """Feedback that `check` has displayed already."""

    cell: int = 0

    def _ipython_display_(self) -> None:
        """Not a second time, as the value of the cell that has just shown it."""
        if not session.grading and _shell().execution_count != self.cell:
            import_module("IPython.display").display(Feedback(self.questions, self.notes))


class _Checker:
    """One call of `grader.check`, which may also check earlier answers to see which is at fault."""

    def __init__(self, names: dict[str, Any], asked: str = "") -> None:
        self._names, self._asked = names, asked
        self._results: dict[str, QuestionResult] = {}
        self._to_fix: dict[str, list[Question]] = {}  # for each question, where its fault lies

    def result(self, name: str) -> QuestionResult:
        if name not in self._results:
            self._results[name] = self._score(session.keys[name])
        return self._results[name]

    def functions(self, name: str) -> list[object]:
        return list(filter(callable, map(self._names.get, session.keys[name].question.names)))

    def _is_wrong(self, question: Question) -> bool:
        # A later answer may rightly have changed what an earlier check looks at, such as `df`.
        if session.passed_with.get(question.name) == self.functions(question.name):
            return False
        self.result(question.name)
        return bool(self._to_fix.get(question.name))

    def _score(self, key: Key) -> QuestionResult:
        question, progress = key.question, session.progress
        usable = {name for name, expected in key.expected.items() if not expected.needs_seeds}
        live, name = key.restricted_to(usable), question.name
        outcomes = self._outcomes(live)
        is_untouched = progress.is_untouched(question)
        context = Context(_locate, stub_names=progress.stub_names)
        result = score_question(live, outcomes, context, None if is_untouched else True)
        if len(usable) < len(key.expected):
            note = "Some checks depend on random draws, so only `grader check NOTEBOOK` runs them."
            result = replace(result, note=f"{result.note} {note}".strip())
        if lacking := [f"`{path}`" for path in key.question.files if not Path(path).exists()]:
            note = f"Save {listed(lacking)} beside this notebook, to hand in with it."
            return replace(result, verdict=Verdict.NOT_ATTEMPTED, note=note)
        missing = {each.raised.missing for each in outcomes.values() if each.raised} - {""}
        outdated = progress.why_outdated(question.names, missing)
        if passed(result):  # perhaps as an older version, if its cell has since failed
            aside = question.modules and progress.checked(question, outcomes, self._names)
            notes = [outdated * (not is_untouched), *(beside_its_module(aside) if aside else ())]
            return noted(result, *notes)
        self._to_fix[name] = [question]
        if is_untouched and self._looks_blank(question, outcomes):
            return replace(result, verdict=Verdict.NOT_ATTEMPTED, hint="")
        if result.verdict is Verdict.NOT_ATTEMPTED:
            return result
        outdated = outdated or next(filter(None, map(progress.copied, question.names)), "")
        checked = progress.checked(question, outcomes, self._names)
        bases = relied_on(checked, self._is_wrong)
        causes = list({q.name: q for base in bases for q in self._to_fix[base.name]}.values())
        self._to_fix[name] = causes or ([] if obstacle(checked) else [question])
        blank = [q.name for q in causes if self.result(q.name).verdict is Verdict.NOT_ATTEMPTED]
        if causes:  # they may be why a cell did not run
            return explained(noted(result, outdated), checked, causes, blank)
        return noted(explained(result, checked, causes, blank), outdated)

    def _outcomes(self, key: Key) -> dict[str, Outcome]:
        def run(drawn: list[Drawing]) -> dict[str, Outcome]:
            return {c.name: self._outcome(Call.of(name, c), drawn) for c in key.question.checks}

        def passes(outcomes: dict[str, Outcome]) -> bool:
            return passed(score_question(key, outcomes, Context(_locate)))

        name, is_asked = key.question.name, key.question.name == self._asked
        plots = session.plots.get(name, 1)
        outcomes = run(gallery.take(name, plots, again=is_asked))
        # Without cell ids, only trying tells whether a new figure is meant for this question.
        may_be_redrawn = key.question.reads_figures and not is_asked and not passes(outcomes)
        if may_be_redrawn and passes(newest := run(gallery.peek(name, plots))):
            gallery.take(name, plots)
            return newest
        return outcomes

    def _outcome(self, call: Call, drawn: list[Drawing]) -> Outcome:
        # The warnings of an earlier question's checks would seem to be about this one.
        quiet = nullcontext() if self._asked in ("", call.question) else catch_warnings(record=True)
        try:
            with gallery.showing(drawn), redirect_stdout(StringIO()), quiet:
                if call.assertion:
                    return run_assertion(call, self._names)
                return call_check(call, self._names, Limits())
        except (Exception, SystemExit, CancelledError) as error:
            return describe(error, self._names, partial(session.progress.is_own, names=self._names))

    def _looks_blank(self, question: Question, outcomes: dict[str, Outcome]) -> bool:
        """Whether its names have no value yet, and none is just misspelt."""
        similar = {each.raised.lookalike for each in outcomes.values() if each.raised} - {""}
        is_unset = all(self._names.get(name, ...) is ... for name in question.names)
        return is_unset and similar <= session.progress.stub_names


def _locate(frame: Frame) -> TraceLine:
    code = linecache.getline(frame.file, frame.line).strip()
    module = frame.module_among(session.modules.paths.values())
    place = (module, f"line {frame.line}", f"in {frame.function}")
    return TraceLine(", ".join(filter(None, place)), code)


def _shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def _watch_cells() -> None:
    if shell := _shell():
        gallery.install(shell)
        shell.events.register("pre_run_cell", _start_cell)
        Hooks(shell, lambda: session.progress)


def _start_cell(info: Any) -> None:
    if not only_checks(info.raw_cell):
        cell_id = getattr(info, "cell_id", None)
        role, question = session.roles.of(info.raw_cell, cell_id)
        gallery.start_cell(cell_id or (info.raw_cell if role == "given" else None), role, question)
