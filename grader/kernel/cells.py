"""Runs a cell as Jupyter would, but passes over lines that fail only because this is not Colab."""

import ast
import inspect
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import FrameType, SimpleNamespace
from typing import Any

from IPython.display import display
from IPython.utils.capture import capture_output

from grader.assignment import code
from grader.kernel.calling import describe, remember_source
from grader.kernel.outputs import presentable
from grader.kernel.paths import Paths
from grader.kernel.program import CELL_FILE, Observation, RunCell, Skipped
from grader.kernel.shell import Shell
from grader.libraries import is_a
from grader.results.observation import Frame, Outcome
from grader.sandbox import exhausted

_MOST_SKIPS = 20


class Cells:
    def __init__(
        self, shell: Shell, after_statement: Callable[[], None], modules: Iterable[str]
    ) -> None:
        """`modules` are the paths of those with answers."""
        self._home, self._modules = str(Path.cwd()), tuple(str(Path("/", path)) for path in modules)
        self._shell, self._after_statement = shell, after_statement
        self._unavailable: set[str] = set()  # names that skipped statements would have defined
        self._skipped: dict[int, Skipped] = {}
        self._line = 0
        self.paths = Paths()
        shell.on_skip = self._skip

    async def run(self, cell: RunCell, file: str) -> Observation:
        shell = self._shell
        remember_source(file, cell.source)
        self._skipped = {}
        tree = self._parse(cell.source, file)
        if cell.corrects_paths:
            self.paths.rewrite(tree)
        for block in tree.body:
            if spare := code.spare_imports(block, cell.missing):
                _Guards(spare).generic_visit(block)
        inputs = shell.user_ns.get("In", [])
        if cell.count and isinstance(inputs, list):
            inputs += [""] * (cell.count - len(inputs)) + [cell.source]
        shell.events.trigger("pre_execute")
        shell.events.trigger("pre_run_cell", SimpleNamespace(raw_cell=cell.source, cell_id=None))
        with self._capturing(cell.source):
            observation = await self._run_statements(tree, cell, file)
            if not cell.unfinished:
                shell.events.trigger("post_execute")  # shows Matplotlib's figures
        return replace(observation, skipped=tuple(self._skipped.values()))

    def failure(self, error: BaseException) -> Outcome:
        if limit := exhausted(error):
            return Outcome(over_limit=limit)
        return describe(error, self._shell.user_ns, self._is_own)

    def _is_own(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        is_module = file.startswith(self._home) and file.endswith(self._modules)
        return is_module or file.startswith(CELL_FILE)

    async def _run_statements(self, tree: ast.Module, cell: RunCell, file: str) -> Observation:
        shell, names = self._shell, self._shell.user_ns
        shows = not cell.unfinished and not cell.source.rstrip().endswith(";")
        for done, statement in _statements(tree):
            self._line, inputs = statement.lineno, shell.inputs
            before = {name: id(names.get(name)) for name in code.binds(statement)}
            try:
                value = await self._execute(statement, file)
                if value is not None and shows and statement is tree.body[-1]:
                    shell.remember(cell.count, value)
                    if _is_worth_showing(value, cell):
                        display(value)
            except BaseException as error:
                rebound = sorted(name for name in before if before[name] != id(names.get(name)))
                if exhausted(error) or not self._forgive(statement, error, shell.inputs > inputs):
                    return Observation(
                        _located(self.failure(error), error, file),
                        done=done,
                        rebound=tuple(rebound),
                    )
                self._pass_over(statement, before.keys() - rebound)
            self._after_statement()
        return Observation()

    def _parse(self, source: str, file: str) -> ast.Module:
        if tree := code.parse.afresh(source):  # not the shared tree, which must not change
            return tree
        # Raised as a statement, so that it is reported like any other error.
        error = code.syntax_error(source)
        where = (file, error.lineno or 1, 1, "")
        return ast.parse(f"raise SyntaxError({error.msg!r}, {where!r})")

    @contextmanager
    def _capturing(self, source: str) -> Iterator[None]:
        if not (magic := code.WRAPPING_MAGIC.match(source)) or magic[2] != "capture":
            yield
            return
        kept = (f"--no-{kind}" not in magic[3] for kind in ("stdout", "stderr", "display"))
        with capture_output(*kept) as captured:
            yield
        self._shell.user_ns.update(dict.fromkeys(code.captured_as(source), captured))

    async def _execute(self, statement: ast.stmt, file: str) -> object:
        compiler: Any = self._shell.compile  # it remembers `from __future__` imports
        with compiler.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
            if isinstance(statement, ast.Expr):
                compiled = compiler(ast.Expression(statement.value), file, "eval")
            else:
                compiled = compiler(ast.Module([statement], []), file, "exec")
        value = eval(compiled, self._shell.user_ns)
        return await value if compiled.co_flags & inspect.CO_COROUTINE else value

    def _forgive(self, statement: ast.stmt, error: BaseException, asked_for_input: bool) -> bool:
        imports = isinstance(statement, ast.Import | ast.ImportFrom)
        if asked_for_input:
            return True  # and already noted
        if any(module.startswith("google.colab") for module in code.imports(statement)):
            self._skip("colab", "grading does not run on Colab")
        elif imports or (isinstance(error, ImportError) and code.imports(statement)):
            self._skip("import", f"{type(error).__name__}: {error}")
        elif isinstance(error, NameError) and error.name in self._unavailable:
            self._skip("dependent", f"it needs `{error.name}`, from a line that was passed over")
        elif isinstance(error, subprocess.CalledProcessError):
            self._skip("shell", f"the command ended with status {error.returncode}")
        elif (called := code.calls(statement)) & {"run_line_magic", "run_cell_magic"}:
            self._skip("magic", f"{type(error).__name__}: {error}")
        elif isinstance(error, OSError) and "chdir" in called:
            self._skip("folder", "that folder is not on the grading machine")
        else:
            return False
        return True

    def _pass_over(self, statement: ast.stmt, unset: set[str]) -> None:
        """What it would have set has no value: an earlier one is not what the student ran."""
        names = self._shell.user_ns
        self._unavailable |= unset
        for name in unset - code.imported_names(statement):
            names.pop(name, None)
        if "google.colab.files" in code.imports(statement):
            names["files"] = SimpleNamespace(upload=_uploaded, download=lambda path: None)

    def _skip(self, kind: Any, reason: str) -> None:
        if len(self._skipped) < _MOST_SKIPS:
            skipped = Skipped(self._line, kind, presentable(reason[:300]))
            self._skipped.setdefault(skipped.line, skipped)


def _uploaded() -> dict[str, bytes]:
    """Colab's `files.upload()`, had the student picked the files beside their notebook."""
    paths = sorted(path for path in Path().iterdir() if path.is_file())
    return {path.name: path.read_bytes() for path in paths if not path.name.startswith(".")}


def _located(outcome: Outcome, error: BaseException, file: str) -> Outcome:
    if outcome.raised and isinstance(error, SyntaxError) and error.filename == file:
        frame = Frame(file, error.lineno or 1, "<module>")
        return Outcome(raised=replace(outcome.raised, frames=(frame,)))
    return outcome


def _is_worth_showing(value: object, cell: RunCell) -> bool:
    if is_a(value, "matplotlib.figure", "Figure"):  # a check may ask what was shown
        return True
    if value is ... or (cell.quiet and not code.captured_as(cell.source)):
        return False
    # `[<matplotlib.lines.Line2D at 0x…>]` tells a reader nothing.
    item = value[0] if type(value) is list and value else value
    return not type(item).__module__.startswith("matplotlib.")


def _statements(tree: ast.Module) -> Iterator[tuple[int, ast.stmt]]:
    return ((n, each) for n, statement in enumerate(tree.body) for each in _apart(statement))


def _apart(statement: ast.stmt) -> list[ast.stmt]:
    """Each imported name on its own, so that it fails alone."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return [statement]
    return [type(statement)(**{**vars(statement), "names": [alias]}) for alias in statement.names]


class _Guards(ast.NodeTransformer):
    """Lets these imports fail inside a block, as one at the top of a cell may."""

    def __init__(self, spare: set[ast.alias]) -> None:
        self._spare = spare

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.Import | ast.ImportFrom):
            return [_guarded(s) if vars(s)["names"][0] in self._spare else s for s in _apart(node)]
        # A `try` has its own plan for that.
        return node if isinstance(node, ast.Try | ast.expr) else self.generic_visit(node)


def _guarded(statement: ast.stmt) -> ast.stmt:
    handler = ast.ExceptHandler(ast.Name("ImportError", ast.Load()), None, [ast.Pass()])
    guard = ast.Try([statement], [handler], [], [])
    return ast.fix_missing_locations(ast.copy_location(guard, statement))
