"""Calls one check on a notebook's names and records what came out."""

import ast
import builtins
import copy
import inspect
import linecache
import numbers
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from types import CodeType, FrameType
from typing import Any

import numpy as np

from grader import values
from grader.assignment import code as syntax
from grader.errors import nearest
from grader.kernel.arguments import WATCHER, Watcher, watched
from grader.kernel.figures import gallery
from grader.kernel.outputs import presentable
from grader.kernel.plain_data import copy_data
from grader.kernel.randomness import (
    USUAL_SEEDS,
    Seeds,
    draws_undone,
    generators,
    global_streams,
    seed_for,
    seed_globals,
)
from grader.kernel.sizes import sizes_used
from grader.kernel.slips import Stop, blank_behind, slip_behind
from grader.kernel.waiting import allowing_run, awaited
from grader.limits import MB, Limits
from grader.results.observation import Frame, Outcome, Raised
from grader.results.spec import EARNED, Check

_CHECK_FILE = "<check>"
_MESSAGE_LENGTH = 1000
_FRAMES = 20
_first_lines: dict[str, int] = {}  # of each check that has run, by its source


@dataclass(frozen=True)
class Call:
    """All of a check that enters a kernel. Its points, tolerance and judge stay outside."""

    question: str
    name: str
    source: str
    cases: int
    assertion: bool = False
    streams: tuple[str, ...] = ()
    leaves_draws: bool = False

    @classmethod
    def of(cls, question: str, check: Check) -> "Call":
        shared = (getattr(check, field.name) for field in fields(cls)[1:])
        return cls(question, *shared)


def run_assertion(call: Call, names: dict[str, Any]) -> Outcome:
    """Its value, the evidence that it finished, is the points that it returned, or else True."""
    names.pop(EARNED, None)
    with allowing_run(names):
        awaited(eval(_compile(call), names))
    earned = names.pop(EARNED, None)
    partial = isinstance(earned, numbers.Real) and not isinstance(earned, bool)
    return Outcome((values.encode(values.observe(float(earned) if partial else True, Limits())),))


def call_check(
    call: Call, live: Mapping[str, Any], limits: Limits, seeds: Seeds = USUAL_SEEDS
) -> Outcome:
    """The check's values. Whatever the notebook's code raises is left to the caller."""
    code = _compile(call)
    # A student's `sum = 0` must not break a check that calls `sum(...)`.
    called = syntax.calls(syntax.parse(call.source)) & vars(builtins).keys()
    names = {name: value for name, value in live.items() if name not in called or callable(value)}
    used = {name for name in names_in(code) if name in names} - {*call.streams}
    shared, named = global_streams(), generators(names)
    given = {name: named[name] for name in call.streams if name in named}
    undone = shared | named
    if call.leaves_draws:
        undone = {name: undone[name] for name in ("<random>", "<numpy>", *given)}
    encoded: list[str] = []
    slip, sizes, watcher = None, set[int](), Watcher()
    room = limits.value_mb * MB * 4 // 3  # base64 makes three bytes four
    with draws_undone(undone), allowing_run(names):
        for case in range(call.cases):
            identity = (call.question, call.name, case)
            seed_globals(shared, seed_for(seeds.checks, *identity), seeds)
            for name, stream in given.items():
                stream.seed(seed_for(seeds.checks, name, *identity))
            scope = names | {name: _private(names[name]) for name in used}
            scope[WATCHER] = watcher
            exec(code, scope)
            with sizes_used(_CHECK_FILE, names) if case == 0 else nullcontext(sizes) as sizes:
                result = awaited(_call(scope[call.name], seed_for("rng", *identity)))
            try:
                encoded.append(values.encode(seen := values.observe(result, limits)))
            except values.ValueTooLarge as error:
                return Outcome(over_limit=f"Its result is too large: {error}")
            if (room := room - len(encoded[-1])) < 0:
                return Outcome(over_limit=f"Its results take more than {limits.value_mb} MB.")
            slip = slip or (blank_behind(code, live) if values.is_placeholder(seen) else None)
    slip, altered = slip or gallery.lack(), tuple(watcher.altered)
    return Outcome(tuple(encoded), slip=slip, sizes=tuple(sorted(sizes)), altered=altered)


def describe(
    error: BaseException, names: Mapping[str, Any], is_own: Callable[[FrameType], bool]
) -> Outcome:
    """The error as inert data, with only the frames that `is_own` accepts."""
    stack = [Stop(frame, line or 0) for frame, line in traceback.walk_tb(error.__traceback__)]
    stops = [stop for stop in stack if _file(stop) == _CHECK_FILE or is_own(stop.frame)]
    frames = [
        Frame(presentable(_file(stop)), stop.line, stop.frame.f_code.co_name)
        for stop in stops
        if _file(stop) != _CHECK_FILE
    ]
    raised = as_raised(error)
    if type(error) is AssertionError and not raised.message and not frames:
        # The test's own line, and not that of a library which it called.
        lines = traceback.extract_tb(error.__traceback__)
        message = "".join([f"`{at.line}`" for at in lines if at.filename == _CHECK_FILE][-1:])
        raised = replace(raised, message=presentable(message[:_MESSAGE_LENGTH]))
    scopes = [stop.frame.f_globals for stop in stack]
    # What a module lacks, no cell can define.
    in_module = any(scope.get("__spec__") and scope is not names for scope in scopes[-1:])
    missing = str(error.name or "") if type(error) is NameError and not in_module else ""
    defined = (name for name in names if isinstance(name, str) and not name.startswith("_"))
    lookalike = nearest(missing, defined) if missing else None
    raised = replace(
        raised,
        frames=tuple(frames[-_FRAMES:]),
        missing=missing,
        lookalike=lookalike if lookalike and lookalike != missing else "",
    )
    slip = slip_behind(error, stops[-_FRAMES:], stops[-1:] == stack[-1:])
    if not slip and not frames and isinstance(error, IndexError | ValueError):
        slip = gallery.lack(is_misread=isinstance(error, IndexError))
    slip = slip and replace(slip, text=presentable(slip.text))
    altered = next((scope[WATCHER].altered for scope in scopes if WATCHER in scope), ())
    return Outcome(raised=raised, slip=slip, altered=tuple(altered))


def as_raised(error: BaseException) -> Raised:
    """Its message, and its public name: `SyntaxError` for Python 3.13's `_IncompleteInputError`."""
    name = next(kind.__name__ for kind in type(error).__mro__ if not kind.__name__.startswith("_"))
    try:
        message = str(error.msg if isinstance(error, SyntaxError) else error)
    except Exception:
        message = ""
    return Raised(name, presentable(message[:_MESSAGE_LENGTH]))


def _file(stop: Stop) -> str:
    return stop.frame.f_code.co_filename


def _compile(call: Call) -> CodeType:
    """Each check gets its own line numbers in one made-up file, so tracebacks quote the right one.

    They cannot take turns at line 1: an assertion may call a function that an earlier one defined.
    """
    above = _first_lines.setdefault(call.source, sum(text.count("\n") + 1 for text in _first_lines))
    remember_source(_CHECK_FILE, "\n".join(_first_lines))
    tree = ast.parse("\n" * above + call.source, _CHECK_FILE)
    tree = tree if call.assertion else watched(tree)
    code: CodeType = compile(tree, _CHECK_FILE, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    return code


def remember_source(file: str, source: str) -> None:
    """Lets tracebacks and `inspect` find code that is in no file."""
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)


def _call(function: Callable[..., Any], seed: int) -> Any:
    if "rng" in inspect.signature(function).parameters:
        return function(rng=np.random.default_rng(seed))
    return function()


def _private(value: Any) -> Any:
    """A copy for one case of a check, so that the check leaves the notebook's value alone."""
    is_estimator = type(value).__module__.startswith("sklearn.") and hasattr(value, "fit")
    return copy.deepcopy(value) if is_estimator or generators({"": value}) else copy_data(value)


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
