"""The statements that a notebook has run, and which of them a value comes from."""

import ast
import re
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from grader.assignment import code
from grader.kernel.causes.side_effects import SideEffect, side_effects
from grader.remembering import Remembered

_DEFINED = re.compile(r"^(?:(?:async +)?def +|class +|(?=\w+ *=[^=]))(\w+)", re.MULTILINE)
_QUOTED = 70  # characters of a line


@dataclass(frozen=True, eq=False)
class Line:
    """A statement at the top level of a cell, or a whole cell that Python cannot read."""

    node: ast.stmt | None
    text: str  # its first line, to quote
    key: str  # equal however it was spaced
    end: int  # the number of its last line; no line is past an unreadable cell
    binds: frozenset[str]
    changes: frozenset[str] = frozenset()  # what it may alter in place
    needs: frozenset[str] = frozenset()  # as it runs
    later: frozenset[str] = frozenset()  # when its functions are called

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_blank(self) -> bool:
        """As `RATE = ...` is, and `m, c = ..., ...`."""
        value = self.node.value if isinstance(self.node, ast.Assign | ast.AnnAssign) else None
        items = value.elts if isinstance(value, ast.Tuple) else [value]
        return any(isinstance(item, ast.Constant) and item.value is ... for item in items)


@Remembered
def lines_of(source: str) -> tuple[Line, ...]:
    if tree := code.parse(source):
        texts = source.split("\n")
        with suppress(RecursionError):
            return tuple(
                _line(node, "".join(texts[node.lineno - 1 : node.lineno])) for node in tree.body
            )
    return (Line(None, "", source.strip(), sys.maxsize, frozenset(_DEFINED.findall(source))),)


def _line(node: ast.stmt, text: str) -> Line:
    later = code.reads(node) - code.reads(node, when_called=False)
    names = map(frozenset, (code.binds(node), code.changes(node), code.needs([node]), later))
    return Line(node, shortened(text), ast.dump(node), node.end_lineno or 0, *names)


def shortened(source: str) -> str:
    """Fit to be quoted between backticks."""
    text = source.strip().replace("`", "'")
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}…"


@dataclass(eq=False)
class Ran:
    line: Line
    place: str  # such as "cell 6", where that is known
    error: str  # that ended its cell before it had finished
    earlier: dict[str, "Ran"]  # what had last set each name that it sets
    sources: dict[str, "Ran"]  # likewise, each name that it read
    side_effects: dict[str, SideEffect]  # of the functions it calls

    @property
    def alters(self) -> set[str]:
        """What it changes in place: `df` in `df.sort(inplace=True)`, but not in `df.head()`."""
        return code.changes(self.line.node, surely=True) | self.side_effects.keys()

    def earlier_values(self, name: str) -> Iterator[Line]:
        """The lines that had set the name before this one."""
        ran: Ran | None = self
        while ran and (ran := ran.earlier.get(name)):
            yield ran.line


class History:
    def __init__(self) -> None:
        self.ran: list[Ran] = []
        self.latest: dict[str, Ran] = {}

    def add(self, lines: Iterable[Line], place: str = "", error: str = "") -> list[Ran]:
        """With an `error`, they did not finish."""
        first = len(self.ran)
        for line in lines:
            effects = side_effects(line.node, self._definition)
            # `plt.plot(…)` changes nothing that a later answer builds on.
            changed = {
                name
                for name in (*line.changes, *effects)
                if name in self.latest and not self.latest[name].line.is_import
            }
            touched = line.binds | changed
            earlier = {name: self.latest[name] for name in touched if name in self.latest}
            ran = Ran(line, place, error, earlier, self.read_by(line.needs | changed), effects)
            self.latest |= dict.fromkeys(touched, ran)
            self.ran.append(ran)
        return self.ran[first:]

    def setter(self, name: str) -> Ran | None:
        """The last statement that bound the name, whatever has changed its object since."""
        return next((ran for ran in reversed(self.ran) if name in ran.line.binds), None)

    def read_by(self, names: Iterable[str]) -> dict[str, Ran]:
        """What last set these names, and those that their functions read."""
        found, pending = dict[str, Ran](), sorted(names, reverse=True)
        while pending:
            name = pending.pop()
            if name not in found and (ran := self.latest.get(name)):
                found[name] = ran
                pending += sorted(ran.line.later)
        return found

    def _definition(self, name: str) -> ast.stmt | None:
        return self.latest[name].line.node if name in self.latest else None


def behind(sources: dict[str, Ran], constants: Container[str] = ()) -> list[tuple[str, Ran]]:
    """These names, and all that their values were made from, nearest first.

    It passes over a call that only changed one of the `constants` on the side.
    """
    pending, found, seen = list(sources.items()), list[tuple[str, Ran]](), set[Ran]()
    for name, ran in pending:
        if name in constants and name in ran.side_effects.keys() - ran.line.binds:
            pending += [(name, ran.earlier[name])] if name in ran.earlier else []
            continue
        found.append((name, ran))
        if ran not in seen:
            seen.add(ran)
            pending += ran.sources.items()
    return list(dict.fromkeys(found))
