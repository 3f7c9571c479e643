"""What a student has run so far in a live kernel, and what they have yet to answer."""

import ast
import hashlib
import math
import re
import traceback
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FrameType, NoneType
from typing import Any, TypeGuard

from grader.assignment import code
from grader.assignment.definitions import definitions
from grader.assignment.model import Notebook, Role
from grader.errors import nearest
from grader.kernel.calling import as_raised
from grader.kernel.causes.checked import Checked, owner_of, shared_names
from grader.kernel.causes.history import History, Line, Ran, behind, lines_of
from grader.kernel.plain_data import fingerprint, is_plain
from grader.limits import Limits
from grader.results.observation import Outcome
from grader.results.spec import Named, Question
from grader.text import decoded

_WATCHED, _MOST_PARTS = Limits(value_mb=8), 20_000


@dataclass(frozen=True)
class _Cell:
    id: str | None  # some front ends send none, or ids that are not the notebook's
    binds: frozenset[str]


class Progress:
    def __init__(self, notebook: Notebook, constants: Collection[str] = ()) -> None:
        """`constants` are the given names that no cell of the solution changes."""
        self.notebook, self._constants = notebook, {*constants}
        cells = notebook.code_cells(*Role)
        self._stub = {line.key for cell in cells for line in lines_of(cell.stub)}
        self.stub_names = {name for c in cells for line in lines_of(c.stub) for name in line.binds}
        self.stub_names.update(*(question.names for question in notebook.questions))
        self._paths = {module.id: Path(module.id).resolve() for module in notebook.modules}
        self._history = History()
        self._pending: list[Line] = []  # the rest of the cell that is running
        self._is_as_given = False  # that cell
        self._edited: set[str | None] = set()  # the ids of cells that ran with the student's code
        self._given: dict[tuple[str, str], bytes | None] = {}  # digests, by name and line
        # For each statement of a cell that waits: the answers, as they then stood.
        self._waiting: dict[Ran, dict[Question, object]] = {}
        self._cell_start = 0  # in the history
        self._cell = _Cell(None, frozenset())
        self._sources: dict[str | None, str] = {}  # as each cell last ran, by its id
        self._homes: dict[str, _Cell] = {}  # the cell that last set each name

    def start_cell(self, source: str, cell_id: str | None) -> None:
        self._pending, self._cell_start = list(lines_of(source)), len(self._history.ran)
        self._cell = _Cell(cell_id, frozenset().union(*(line.binds for line in self._pending)))
        self._sources[cell_id] = source
        self._is_as_given = all(line.key in self._stub for line in self._pending)
        (self._edited.discard if self._is_as_given else self._edited.add)(cell_id)

    def reach(self, line_number: float, names: Mapping[str, Any]) -> None:
        """The running cell has finished all that stands above this line."""
        done = [line for line in self._pending if line.end < line_number]
        del self._pending[: len(done)]
        finished = self._history.add(done)
        for number, ran in enumerate(finished):
            self._homes |= dict.fromkeys(ran.line.binds, self._cell)
            for name in ran.line.binds & self._constants if ran.line.key in self._stub else ():
                later = finished[number + 1 :]
                if not any(name in each.line.binds | each.alters for each in later):
                    self._given[name, ran.line.key] = _digest(names.get(name))

    def end_cell(self, error: BaseException | None, names: Mapping[str, Any]) -> list[Ran]:
        """Returns the statements that did not finish."""
        self.reach(_line_in_cell(error) if error else math.inf, names)
        rest, self._pending = self._pending, []
        told = str(as_raised(error)).strip()[:300] if error else ""
        return self._history.add(rest, error=told.removesuffix("."))

    def awaited(self, unfinished: list[Ran], failure: Outcome) -> list[Question]:
        """The blank answers that stopped a cell of the stub. Empty if something else did."""
        questions, slip = self.notebook.questions, failure.slip
        if not (self._is_as_given and unfinished and failure.raised):
            return []
        found = self._blanks_behind(unfinished[0])
        if slip and slip.is_blank:
            found += filter(None, [owner_of(slip.culprit, questions)])
        elif slip or any(owner_of(frame.function, questions) for frame in failure.raised.frames):
            return []
        for ran in unfinished[1:] if found else ():
            found += self._blanks_behind(ran)
        awaited = {q: self._version(q) for q in questions if q in found}
        self._waiting |= dict.fromkeys(self._history.ran[self._cell_start :], awaited)
        return list(awaited)

    def checked(
        self, question: Question, outcomes: Mapping[str, Outcome], names: Mapping[str, Any]
    ) -> Checked:
        @cache
        def is_intact(name: str, line: Line) -> bool | None:
            given = self._given.get((name, line.key))
            return None if given is None else _digest(names.get(name)) == given

        modules = list(map(self._module, self._paths))
        return Checked(
            self.notebook, question, self._history, outcomes, modules, self._constants, is_intact
        )

    def is_untouched(self, question: Question) -> bool:
        """Whether nothing but the stub's code has run, or been saved, as its answer."""
        if question.answer:
            return not any(map(self._differs_from_stub, question.answer))
        cells = self.notebook.answers(question.name)
        if not cells or any(cell.id in self._edited for cell in cells):
            return False
        own = [ran for ran in self._history.ran if ran.line.key not in self._stub]
        if question.names:
            return all((r.line.binds | r.line.changes).isdisjoint(question.names) for r in own)
        # Any other line may have drawn its plot, or trained its model.
        return all(r.line.binds and not isinstance(r.line.node, ast.For | ast.While) for r in own)

    def why_outdated(self, names: Collection[str], missing: Collection[str]) -> str:
        """A note, if a cell behind these names failed, was never run, or no longer sets one."""
        setters = {name: self._history.setter(name) for name in (*names, *missing)}
        failed = {name: ran for name, ran in setters.items() if ran and ran.error}
        for name, ran in reversed(behind(failed)):
            if ran.error and self._waiting.get(ran):
                return f"The cell with `{ran.line.text}` was waiting for an answer: run it again."
            if ran.error and name in ran.line.binds:
                # A loop or an `if` may have set a variable before it failed.
                is_unrun = isinstance(ran.line.node, (*code.DEFINITIONS, NoneType))
                older = " A check sees the older version." * (
                    is_unrun and name in names and not missing
                )
                return f"The cell that sets `{name}` failed when it last ran ({ran.error}).{older}"
        return next(filter(None, map(self._renamed, names)), "") or self._not_yet_run(missing)

    def copied(self, name: str) -> str:
        """A note, if the function that a check sees is a copy in another answer's cell."""
        home, ran = self._homes.get(name), self._history.setter(name)
        if not (home and ran and isinstance(ran.line.node, ast.FunctionDef)):
            return ""
        older = {line.key for line in ran.earlier_values(name)} - self._stub - {ran.line.key}
        cells = self.notebook.code_cells(Role.ANSWER)
        answers = {cell.id: code.binds(code.parse(cell.stub)) for cell in cells}
        own = set[str]().union(*(names for names in answers.values() if name in names))
        others = {cell: names - own for cell, names in answers.items() if name not in names}
        if own and older and (home.id in others or home.binds & set[str]().union(*others.values())):
            return f"`{name}` was last defined in another answer's cell, and a check sees that one."
        return ""

    def _renamed(self, name: str) -> str:
        home, ran = self._homes.get(name), self._history.setter(name)
        if not (home and ran):
            return ""
        if home.id and name not in re.findall(r"\w+", self._sources[home.id]):
            return (
                f"The cell that set `{name}` no longer has that name in it. "
                "A check sees the older version, until you run a cell that sets it."
            )
        # Without an id, only a later function with the same parameters suggests it.
        later = (each.line.node for each in self._history.ran[self._history.ran.index(ran) :])
        twins = {node.name for node in later if _same_parameters(node, ran.line.node)}
        if twin := nearest(name, sorted(twins - home.binds - self.stub_names)):
            return f"A check calls `{name}`, and not the `{twin}` that you defined after it."
        return ""

    def _not_yet_run(self, missing: Collection[str]) -> str:
        questions = self.notebook.questions
        wanted = {name for name in missing if not owner_of(name, questions)}
        shared = wanted and wanted & shared_names(self.notebook)
        for lines in (lines_of(cell.stub) for cell in self.notebook.code_cells(Role.GIVEN)):
            # What a cell sets while it tries an answer out was not meant for that answer to use.
            tries_out = any(owner_of(name, questions) for line in lines for name in line.needs)
            for line in lines:
                if line.binds & (shared if tries_out else wanted):
                    return f"Run the given cell with `{line.text}` first."
        return ""

    def is_own(self, frame: FrameType, names: Mapping[str, Any]) -> bool:
        """Whether it is in a cell, or in a module with answers."""
        file = Path(frame.f_code.co_filename).resolve()
        return frame.f_globals is names or file in self._paths.values()

    def _blanks_behind(self, statement: Ran) -> list[Question]:
        questions, used = self.notebook.questions, behind(statement.sources)
        names = statement.line.needs.union(*(r.line.needs | r.line.later for _, r in used))
        found = [owner_of(name, questions) for name, ran in used if ran.line.is_blank]
        found += [q for q in questions if names & {*q.names} and self.is_untouched(q)]
        for waiting in (self._waiting.get(ran, {}) for _, ran in used):
            found += [q for q, version in waiting.items() if version == self._version(q)]
        return list(filter(None, found))

    def _version(self, question: Question) -> object:
        """Something that changes whenever the student runs or saves a new answer."""
        names = (*question.names, *(named.name.partition(".")[0] for named in question.answer))
        return [*map(self._history.latest.get, names), *map(self._module, question.modules)]

    def _differs_from_stub(self, named: Named) -> bool:
        stub = self.notebook.home(named).stub
        if named.home in self._paths:
            source = self._module(named.home)
        elif ran := self._history.latest.get(named.name.partition(".")[0]):
            source = ast.unparse(ran.line.node) if ran.line.node else ""
        else:
            return False
        if not named.name:
            return [line.key for line in lines_of(source)] != [line.key for line in lines_of(stub)]
        theirs, given = (definitions(text).get(named.name) for text in (source, stub))
        return (theirs and theirs.code) != (given and given.code)

    def _module(self, path: str) -> str:
        file = self._paths[path]
        return decoded(file.read_bytes()) if file.is_file() else ""


def _same_parameters(node: ast.stmt | None, other: ast.stmt | None) -> TypeGuard[ast.FunctionDef]:
    if not (isinstance(node, ast.FunctionDef) and isinstance(other, ast.FunctionDef)):
        return False
    return ast.dump(node.args) == ast.dump(other.args)


def _line_in_cell(error: BaseException) -> int:
    stack = traceback.walk_tb(error.__traceback__)
    in_the_cell = (line for frame, line in stack if frame.f_code.co_name == "<module>")
    # IPython compiles one statement at a time, so those above a stray `return` have run.
    uncompiled = error.lineno if isinstance(error, SyntaxError) else 0
    return next(in_the_cell, uncompiled) or 0


def _digest(value: object) -> bytes | None:
    """None for large data, which would slow the student's own cells and checks."""
    parts = [value]
    for part in parts:
        if isinstance(part, list | tuple | set | dict):
            if len(parts) + len(part) > _MOST_PARTS:
                return None
            parts += part.values() if isinstance(part, dict) else part
    text = fingerprint(value, _WATCHED) if is_plain(value) else None
    return None if text is None else hashlib.sha256(text.encode()).digest()
