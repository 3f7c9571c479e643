"""Supplies the names that a rebuilt notebook lacks, such as a helper defined below its use."""

import builtins
from bisect import bisect_left
from collections import defaultdict

from grader.planning.effects import ANY_NAME
from grader.planning.match import Match
from grader.planning.statements import Kind, Statement

BUILTINS = frozenset(vars(builtins)) | {"display", "get_ipython"}
_DEEPEST = 30  # helpers that need helpers


def supplied(match: Match, everything: list[Statement], kept: list[Statement]) -> list[Statement]:
    """`kept`, which ends at a check, with whatever else of `everything` it cannot run without."""
    return _Supply(match, everything, kept).run()


class _Supply:
    def __init__(self, match: Match, everything: list[Statement], kept: list[Statement]) -> None:
        template, check = match.template, kept[-1].slot
        assert check
        self._kept = kept
        # Last come what the student has lost of the stub, and what an older release gave them.
        scaffolding = (s for slot in template.answers for s in slot.statements if not s.marked)
        outdated = (s for s in match.statements if s.slot is None or s.is_given)
        self._pool = list(dict.fromkeys([*everything, *scaffolding, *outdated]))
        self._numbers = {statement: number for number, statement in enumerate(self._pool)}
        self._touching: dict[str, list[int]] = defaultdict(list)
        for number, statement in enumerate(self._pool):
            for name in statement.touches if statement.text and not statement.blank else ():
                self._touching[name].append(number)
        # What an answer fails to set must not come from a later cell that uses the same name.
        answers = (slot for slot in template.answers if slot.position < check.position)
        self._settled = set(BUILTINS).union(*(slot.names for slot in answers))
        self._later: dict[str, frozenset[str]] = {}
        self._result: list[Statement] = []

    def run(self) -> list[Statement]:
        at = 0
        for statement in self._kept:
            at = self._numbers.get(statement, at)
            self._add(statement, at, 0)
        return self._result

    def _add(self, statement: Statement, at: int, depth: int) -> None:
        pending = sorted(statement.needs)
        while pending:
            name = pending.pop()
            if name not in self._settled and name.isidentifier() and depth < _DEEPEST:
                self._settled.add(name)
                for source in self._sources(name, at) or self._sources(ANY_NAME, at):
                    self._add(source, self._numbers[source], depth + 1)
            pending += sorted(self._later.pop(name, ()))
        self._result.append(statement)
        self._settled |= statement.binds
        if not statement.is_given:  # given code has all that it needs
            self._later |= dict.fromkeys(statement.binds, statement.reads - statement.needs)
        if ANY_NAME in statement.changes:
            self._touching.pop(ANY_NAME, None)

    def _sources(self, name: str, at: int) -> list[Statement]:
        """The nearest definition above, else the first below, with what its cell adds to it."""
        numbers = self._touching.get(name, [])
        split = bisect_left(numbers, at)
        for number in (*reversed(numbers[:split]), *numbers[split:]):
            first = self._pool[number]
            makes_it = name in first.binds - first.needs or name == ANY_NAME
            if makes_it and first.kind is not Kind.BROKEN and number != at:
                rest = (self._pool[n] for n in numbers if n > number and name != ANY_NAME)
                same_cell = [s for s in rest if (s.cell, s.slot) == (first.cell, first.slot)]
                return [first, *same_cell] if first.kind is Kind.ASSIGNMENT else [first]
        return []
