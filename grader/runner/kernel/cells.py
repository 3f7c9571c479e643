"""Runs a cell statement by statement, forgiving what only fails because this is not Colab."""

import ast
import inspect
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from types import FrameType
from typing import Any

from IPython.display import display

from grader.assignment import code
from grader.checks.calling import describe, remember_source
from grader.results.observation import Frame, Outcome
from grader.runner.kernel.shell import Shell
from grader.runner.program import Skipped
from grader.sandbox import exhausted

_MOST_SKIPS = 20


def failure(error: BaseException, names: dict[str, Any]) -> Outcome:
    if limit := exhausted(error):
        return Outcome(over_limit=limit)
    return Outcome(raised=describe(error, names, _is_cell))


def _is_cell(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith("<cell ")


class Cells:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._unavailable: set[str] = set()  # names that skipped statements would have defined
        self._skipped: dict[int, Skipped] = {}
        self._line = 0
        shell.on_skip = self._skip

    async def run(self, source: str, file: str, given: bool) -> tuple[Outcome, tuple[Skipped, ...]]:
        shell = self._shell
        remember_source(file, source)
        self._skipped = {}
        outcome = Outcome()
        statements = list(_statements(self._parse(source, file)))
        for statement in statements:
            self._line, inputs = statement.lineno, shell.inputs
            try:
                await self._execute(statement, file, show=statement is statements[-1])
            except BaseException as error:
                if not exhausted(error) and self._forgive(statement, error, shell.inputs > inputs):
                    self._unavailable |= code.binds(statement)
                    continue
                if not outcome.failed or exhausted(error):
                    outcome = _located(error, file, shell.user_ns)
                if not given or outcome.over_limit:
                    break
                for name in code.binds(statement):  # or a check would find an earlier value
                    shell.user_ns.pop(name, None)
        shell.events.trigger("post_execute")  # shows Matplotlib's figures
        return outcome, tuple(self._skipped.values())

    def _parse(self, source: str, file: str) -> ast.Module:
        if tree := code.parse(source):
            return tree
        # Raised as a statement, so that it is reported like any other error.
        error = code.syntax_error(source)
        where = (file, error.lineno or 1, 1, "")
        return ast.parse(f"raise SyntaxError({error.msg!r}, {where!r})")

    async def _execute(self, statement: ast.stmt, file: str, show: bool) -> None:
        compiler: Any = self._shell.compile  # it remembers `from __future__` imports
        names = self._shell.user_ns
        with compiler.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
            if show and isinstance(statement, ast.Expr):
                compiled = compiler(ast.Expression(statement.value), file, "eval")
            else:
                compiled = compiler(ast.Module([statement], []), file, "exec")
        value = eval(compiled, names)
        if compiled.co_flags & inspect.CO_COROUTINE:
            value = await value
        if value is not None and value is not ... and not _is_plot_handle(value):
            display(value)

    def _forgive(self, statement: ast.stmt, error: BaseException, asked_for_input: bool) -> bool:
        called = code.calls(statement)
        imports = isinstance(statement, ast.Import | ast.ImportFrom)
        if asked_for_input:
            return True  # and already noted
        if any(module.startswith("google.colab") for module in code.imports(statement)):
            self._skip("colab", "grading does not run on Colab")
        elif imports or (isinstance(error, ImportError) and code.imports(statement)):
            self._skip("import", f"{type(error).__name__}: {error}")
        elif isinstance(error, NameError) and error.name in self._unavailable:
            self._skip("dependent", f"it needs `{error.name}`, from a line that was skipped")
        elif isinstance(error, subprocess.CalledProcessError):
            self._skip("shell", f"the command ended with status {error.returncode}")
        elif called & {"run_line_magic", "run_cell_magic"}:
            self._skip("magic", f"{type(error).__name__}: {error}")
        elif isinstance(error, OSError) and "chdir" in called:
            self._skip("folder", "that folder is not on the grading machine")
        else:
            return False
        return True

    def _skip(self, kind: Any, reason: str) -> None:
        if len(self._skipped) < _MOST_SKIPS:
            reason = reason[:300].encode(errors="replace").decode()
            self._skipped.setdefault(self._line, Skipped(self._line, kind, reason))


def _located(error: BaseException, file: str, names: dict[str, Any]) -> Outcome:
    outcome = failure(error, names)
    if outcome.raised and isinstance(error, SyntaxError) and error.filename == file:
        frame = Frame(file, error.lineno or 1, "<module>")
        return Outcome(raised=replace(outcome.raised, frames=(frame,)))
    return outcome


def _is_plot_handle(value: object) -> bool:
    """`[<matplotlib.lines.Line2D at 0x…>]` tells a reader nothing."""
    item = value[0] if type(value) is list and value else value
    return type(item).__module__.startswith("matplotlib.") and type(item).__name__ != "Figure"


def _statements(tree: ast.Module) -> Iterator[ast.stmt]:
    """The cell's statements, with each imported name on its own so that it fails alone."""
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                single = type(statement)(**{**vars(statement), "names": [alias]})
                yield single
        else:
            if isinstance(statement, ast.FunctionDef):
                statement.body = [_guarded(inner, statement) for inner in statement.body]
            yield statement


def _guarded(statement: ast.stmt, function: ast.FunctionDef) -> ast.stmt:
    """Lets a function's unused import fail, as one at the top of the cell may."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return statement
    used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    if code.binds(statement) & used:
        return statement
    handler = ast.ExceptHandler(ast.Name("ImportError", ast.Load()), None, [ast.Pass()])
    guard = ast.Try([statement], [handler], [], [])
    return ast.fix_missing_locations(ast.copy_location(guard, statement))
