"""`grader.check`, in the student's own kernel."""

import json
import linecache
import sys
from asyncio import CancelledError
from base64 import b64decode
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from io import StringIO
from pathlib import Path
from types import FrameType
from typing import Any

from grader.assignment.handout import Handout
from grader.assignment.model import Cell, Role
from grader.errors import GraderError, choices
from grader.kernel.calling import Call, call_check, describe, run_assertion
from grader.kernel.figures import Roles, gallery, only_checks
from grader.kernel.reloading import Reloader
from grader.libraries.matplotlib import Drawing
from grader.limits import Limits
from grader.results.check_scoring import Context
from grader.results.key import Key
from grader.results.observation import Frame, Outcome
from grader.results.record import QuestionResult, TraceLine, Verdict
from grader.results.scoring import blame_earlier, listed, passed, score_question
from grader.results.short_forms import Feedback


@dataclass
class _Session:
    keys: dict[str, Key] = field(default_factory=dict)
    plots: dict[str, int] = field(default_factory=dict)  # as in `Baseline`
    roles: Roles = field(default_factory=lambda: Roles(()))
    modules: Reloader = field(default_factory=Reloader)
    ticked: set[str] = field(default_factory=set)  # when they were last checked by name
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
        _watch_figures()
    session.keys = {key.question.name: key for key in handout.keys}
    layout = json.loads(handout.layout)
    session.plots = layout["baseline"].get("plots", {})
    cells = layout["notebook"]["cells"]
    session.roles = Roles(Cell(**cell | {"role": Role(cell["role"])}) for cell in cells)
    if any(key.question.reads_figures for key in handout.keys):
        with suppress(ImportError):  # now, or a figure that is saved in that same cell is missed
            import_module("matplotlib.figure")
    notes = [
        f"Put `{name}` beside this notebook: it is too large to travel in it."
        for name in handout.large_files
        if not Path(name).exists()
    ]
    for name, data in handout.files.items():
        if not (path := Path(name)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b64decode(data))
        elif path.read_bytes() != b64decode(data):
            notes.append(
                f"Your `{name}` differs from the one that grading uses. "
                "To get that one, rename yours and run this cell again."
            )
    stubs = {module["id"]: module["stub"] for module in layout["notebook"].get("modules", ())}
    for path in (path for path in map(Path, stubs) if not path.exists()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(stubs[path.as_posix()], encoding="utf-8")
    if list(stubs) != list(session.modules.paths.values()):  # else it knows what is out of date
        session.modules = Reloader(stubs)
    return Feedback(notes=("The checks are ready.", *notes))


def is_grading() -> bool:
    """True in `grader build`, `grade` and `check`, so that slow work can be left out there."""
    return session.grading


def check(name: str | None = None) -> Feedback | None:
    """Runs the public checks of one question, or of all of them."""
    if session.grading:
        return _Shown()
    feedback = _feedback(name, sys._getframe(1).f_globals)
    if shell := _shell():
        # Shown at once, since silence from the middle of a cell would read as a pass.
        import_module("IPython.display").display(feedback)
        return _Shown(
            feedback.questions, feedback.notes, feedback.is_complete, cell=shell.execution_count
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
        (session.ticked.add if any(map(passed, results)) else session.ticked.discard)(name)
    notes = dict.fromkeys(filter(None, (*faults.values(), *session.modules.errors.values())))
    return Feedback(results, tuple(notes), is_complete=not notes)


@dataclass(frozen=True, repr=False)
class _Shown(Feedback):
    cell: int = 0

    def _ipython_display_(self) -> None:
        """Not a second time, as the value of the cell that has just shown it."""
        if not session.grading and _shell().execution_count != self.cell:
            import_module("IPython.display").display(Feedback(self.questions, self.notes))


class _Checker:
    def __init__(self, names: dict[str, Any], asked: str = "") -> None:
        self._names, self._asked = names, asked
        self._results: dict[str, QuestionResult] = {}

    def result(self, name: str) -> QuestionResult:
        if name not in self._results:
            self._results[name] = self._score(session.keys[name])
        return self._results[name]

    def _score(self, key: Key) -> QuestionResult:
        usable = {name for name, expected in key.expected.items() if not expected.needs_seeds}
        live = key.restricted_to(usable)
        name = key.question.name
        drawn = gallery.take(name, session.plots.get(name, 1), again=name == self._asked)
        outcomes = {c.name: self._outcome(Call.of(name, c), drawn) for c in live.question.checks}
        result = score_question(live, outcomes, Context(_locate))
        if len(usable) < len(key.expected):
            note = "Some checks depend on random draws, so only `grader check NOTEBOOK` runs them."
            result = replace(result, note=f"{result.note} {note}".strip())
        if lacking := [f"`{path}`" for path in key.question.files if not Path(path).exists()]:
            note = f"Save {listed(lacking)} beside this notebook, to hand in with it."
            return replace(result, verdict=Verdict.NOT_ATTEMPTED, note=note)
        if passed(result):
            return result
        if self._untouched(key, outcomes):
            return replace(result, verdict=Verdict.NOT_ATTEMPTED)
        # A later answer may rightly have changed what an earlier check looks at, such as `df`.
        bases = (name for name in key.question.builds_on if name not in session.ticked)
        causes = [name for name in bases if not passed(self.result(name))]
        return blame_earlier(result, [session.keys[name].question for name in causes])

    def _outcome(self, call: Call, drawn: list[Drawing]) -> Outcome:
        try:
            with gallery.showing(drawn), redirect_stdout(StringIO()):
                if call.assertion:
                    return run_assertion(call, self._names)
                return call_check(call, self._names, Limits())
        except (Exception, SystemExit, CancelledError) as error:
            return Outcome(raised=describe(error, self._names, self._is_own))

    def _is_own(self, frame: FrameType) -> bool:
        return frame.f_globals is self._names or _module_at(frame.f_code.co_filename) != ""

    def _untouched(self, key: Key, outcomes: dict[str, Outcome]) -> bool:
        """Whether the answer's names are all still blank, and none is just misspelt."""
        misspelt = any(o.raised and o.raised.lookalike for o in outcomes.values())
        names = key.question.names
        return bool(names) and not misspelt and all(self._names.get(n, ...) is ... for n in names)


def _locate(frame: Frame) -> TraceLine:
    code = linecache.getline(frame.file, frame.line).strip()
    place = (_module_at(frame.file), f"line {frame.line}", f"in {frame.function}")
    return TraceLine(", ".join(filter(None, place)), code)


def _module_at(file: str) -> str:
    return session.modules.paths.get(Path(file).resolve(), "") if file.endswith(".py") else ""


def _shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def _watch_figures() -> None:
    if shell := _shell():
        gallery.install(shell)
        shell.events.register("pre_run_cell", _start_cell)


def _start_cell(info: Any) -> None:
    if not only_checks(info.raw_cell):
        cell_id = getattr(info, "cell_id", None)
        role, question = session.roles.of(info.raw_cell, cell_id)
        gallery.start_cell(cell_id or (info.raw_cell if role == "given" else None), role, question)
