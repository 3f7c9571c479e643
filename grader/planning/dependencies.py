"""Which statements a statement depends on, read from their text."""

import sys
from collections.abc import Collection, Iterable, Sequence

from grader import libraries
from grader.planning.effects import ANY_NAME, ARGUMENT, RECEIVER
from grader.planning.statements import Kind, Statement

_WELL_KNOWN = sys.stdlib_module_names | {library.name for library in libraries.ALL}
_MOST_NAMES = 500  # followed from one statement; this keeps the work linear
# These always give their names a new value. A loop may not, and `import a.b` keeps `a`.
_REPLACING = (Kind.ASSIGNMENT, Kind.DEFINITION, Kind.BROKEN)


class Dependencies:
    """Of statements in running order. Calling a function reads and changes what its body does."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        self.reads: dict[Statement, frozenset[str]] = {}
        self.changes: dict[Statement, frozenset[str]] = {}
        self._later: dict[str, frozenset[str]] = {}  # what each name reads when it is called
        self._effects: dict[str, frozenset[str]] = {}  # what each function or method changes
        self._holds: dict[str, frozenset[str]] = {}  # what changes along with each name
        self._classes: set[str] = set()
        self._unread: set[str] = set()  # imported from a module whose code is not followed
        for statement in statements:
            self._add(statement)

    def behind(self, roots: Collection[Statement]) -> list[Statement]:
        """These statements, and all that give a value to a name which one of them reads."""
        found, needed = [], set[str]()
        for statement in reversed(self.statements):
            if statement in roots or not needed.isdisjoint(self.touches(statement)):
                found.append(statement)
                if statement.kind in _REPLACING:
                    needed -= statement.binds
                needed |= self.reads[statement] | {ANY_NAME}
        return found[::-1]

    def touches(self, statement: Statement) -> frozenset[str]:
        return statement.binds | self.changes[statement]

    def names_read(self, statements: Iterable[Statement]) -> set[str]:
        return {name for statement in statements for name in self.reads[statement]}

    def _add(self, statement: Statement) -> None:
        self.reads[statement] = self._with_later(statement.needs)
        changes = self._through_calls(statement)
        if statement.kind is Kind.DEFINITION:
            self.changes[statement] = statement.changes
            passed_on = frozenset(name for name in changes if name in statement.reads)
            self._effects |= {name: own | passed_on for name, own in statement.functions}
        else:
            changes |= statement.changes
            held = (self._holds.get(name, ()) for name in changes)
            self.changes[statement] = frozenset(changes.union(*held))
        self._holds |= dict.fromkeys(statement.binds, statement.holds)
        if statement.kind is Kind.IMPORT and statement.key.split()[1] not in _WELL_KNOWN:
            self._unread |= statement.binds
        if statement.binds:
            # `g = jit(f)` and `net = Network()` hold code that runs later, but `y = f(x)` does not.
            called = {call.name for call in statement.calls} - self._classes
            inside = (self._later.get(name, ()) for name in statement.needs - called)
            later = frozenset(statement.reads - statement.needs - statement.binds).union(*inside)
            if statement.kind is Kind.DEFINITION:
                later |= statement.reads
            self._later |= dict.fromkeys(statement.binds, later)
            if statement.head == "ClassDef":
                self._classes |= statement.binds

    def _with_later(self, names: frozenset[str]) -> frozenset[str]:
        found, pending = set(names), sorted(names)
        while pending and len(found) < _MOST_NAMES:
            new = self._later.get(pending.pop(), frozenset()) - found
            found |= new
            pending += sorted(new)
        return frozenset(found)

    def _through_calls(self, statement: Statement) -> set[str]:
        changes: set[str] = set()
        for call in statement.calls:
            # Why else would `tools.centre(X)` stand on its own?
            if statement.kind is Kind.OTHER and (call.receiver or call.name) in self._unread:
                changes |= call.arguments
            if effects := self._effects.get(call.name):
                changes |= effects - {ARGUMENT, RECEIVER}
                changes |= call.arguments if ARGUMENT in effects else set()
                changes |= {call.receiver} if RECEIVER in effects and call.receiver else set()
        return changes
