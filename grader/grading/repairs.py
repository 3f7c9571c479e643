"""How a rebuilt notebook differs from the first run, in ways that could change a question's result.

If there is no such difference, it need not run. If it then does better, these are what the student
is told.
"""

import re
from collections.abc import Iterable, Iterator

from grader.assignment import code
from grader.grading.run_result import RunResult
from grader.kernel.randomness import digest
from grader.planning.dependencies import Dependencies
from grader.planning.effects import FILES, SEED
from grader.planning.match import Match
from grader.planning.old_stubs import ADDED_ID
from grader.planning.second_try import Rebuilt, used_by
from grader.planning.statements import Kind, Statement
from grader.results.scoring import listed

_PATHS = "paths were corrected"  # the run itself says which, if any
_DATA = "given data was put back"  # likewise
_UNTOLD = ""  # a seed from another tool's autograder, which the student's stub never had
_DRAWS = "the random numbers were taken from where the solution takes them"
_FOREIGN_PATH = re.compile(r""""(?:[/~]\w|\w:|\.\.|https?:|g?drive/|[^"]*\\\\)""")
_MOST_CELLS_NAMED = 6


class Repairs:
    def __init__(self, match: Match, first: RunResult, question: str, only_hidden: bool) -> None:
        """`only_hidden` says that the public checks passed in the first run."""
        self._match, self._first, self._question = match, first, question
        self._ran = first.statements(question)
        self._order = {statement: number for number, statement in enumerate(self._ran)}
        self._used = used_by(match.template, self._ran, question)[:-1]
        self._only_hidden = only_hidden
        self._tried: set[tuple[object, ...]] = set()

    def of(self, rebuilt: Rebuilt) -> tuple[str, ...]:
        """Nothing, if it is not worth a run: it would do as the first run did, or as one before."""
        kept = {statement for piece in rebuilt.pieces for statement in piece.statements}
        dropped = [s for s in self._ran if s not in kept and s.text and not s.is_given]
        if self._cuts_a_failure(rebuilt, kept):
            return ()
        put_in = list(self._put_in(rebuilt, kept))
        sure = [*put_in, *self._left_out(rebuilt, kept), *self._errors(rebuilt)]
        sure += self._imports(rebuilt)
        sure += self._draws(rebuilt, dropped) if _UNTOLD not in put_in else ()
        likely = () if sure else self._likely(rebuilt, dropped)
        data = [_DATA] if rebuilt.undoes else []
        repairs = tuple(dict.fromkeys([*sure, *likely, *data, *self._paths(rebuilt)]))
        drawing = self._drew(s for s in self._ran if s in kept) if _DRAWS in repairs else ()
        signature = (repairs, rebuilt.signature, *drawing)
        if signature in self._tried:
            return ()
        self._tried.add(signature)
        return repairs

    def told(self, repairs: tuple[str, ...], rebuilt: Rebuilt, run: RunResult) -> Iterator[str]:
        """What to tell the student, now that the rebuilt notebook has run."""
        unsure = (_UNTOLD, _PATHS, _DATA, *self._errors(rebuilt))
        yield from (repair for repair in repairs if repair not in unsure)
        yield from self._errors(rebuilt, run)
        for name in sorted(run.put_back() & rebuilt.names):
            yield f"`{name}` was put back after your earlier code had changed it"
        if _PATHS in repairs:
            cells = {statement.cell for statement in rebuilt.used} - {None}
            steps = [step for step, piece in run.plan.pieces.items() if piece.cell in cells]
            checks, ran = run.place(rebuilt.question).checks.values(), run.plan.program.steps
            steps += [step for step in checks if not getattr(ran[step], "hidden", True)]
            paths = {asked: to for step in steps for asked, to in run.seen[step].paths.items()}
            yield from (f"`{asked}` was read as `{to}`" for asked, to in paths.items())
            if not paths and len(repairs) == 1:
                yield _PATHS

    def _cuts_a_failure(self, rebuilt: Rebuilt, kept: set[Statement]) -> bool:
        """What an answer's cell does on its way to the result is part of it, even if that fails."""
        first = self._first
        for statement in filter(first.unfinished.__contains__, rebuilt.used):
            cell, culprit = first.cell_of(statement), first.unfinished[statement]
            for above in cell[: cell.index(statement)] if statement.slot else ():
                is_work = above.slot is statement.slot and self._match.is_work(above)
                if is_work and above not in kept and culprit in (above, None):
                    return True
        return False

    def _put_in(self, rebuilt: Rebuilt, kept: set[Statement]) -> Iterator[str]:
        match, last, pulled_up = self._match, -1, self._pulled_up(rebuilt)
        draws = any(piece.step.states for piece in rebuilt.pieces) or self._drew(rebuilt.used)
        seeding = [s for s in kept if draws and s.is_given and SEED in s.changes]
        edited, moved, rewritten = [], [], []
        for statement in [*rebuilt.used, *(s for s in seeding if s not in self._order)]:
            if statement.cell is None and (slot := statement.slot):
                if copy := match.copies.get(statement):
                    edited.append(copy)
                elif slot.cell.id.startswith(ADDED_ID):
                    yield _UNTOLD
                elif statement in slot.statements:
                    yield "given code that the notebook lacks was put back"
            elif statement.cell in match.text_cells:
                yield f"the answer in {_cells([statement])}, which was saved as text, ran as code"
            elif statement in match.later and statement not in self._order:
                rewritten.append(statement)
            elif (
                (self._order.get(statement, -1) <= last and statement.kind is not Kind.IMPORT)
                or statement not in self._order
                or statement in pulled_up
            ):
                moved.append(statement)
            else:
                last = max(last, self._order[statement])
        if edited:
            yield f"the given code in {_cells(edited)} ran as it was given"
        if rewritten:
            yield f"the later answer in {_cells(rewritten)} was used"
        if moved:
            yield f"the code in {_cells(moved)} ran where it is needed"

    def _pulled_up(self, rebuilt: Rebuilt) -> set[Statement]:
        """Added code, such as a helper, that the first run reached only after its use."""
        found, earliest = set(), len(self._ran)
        for statement in (s for s in reversed(rebuilt.used) if s in self._order):
            if statement.slot is None and self._order[statement] > earliest:
                found.add(statement)
            earliest = min(earliest, self._order[statement])
        return found

    def _left_out(self, rebuilt: Rebuilt, kept: set[Statement]) -> Iterator[str]:
        match, end = self._match, self._match.template.checks[self._question].position
        rewritten = {s.slot for s in rebuilt.used if s in match.later and s not in self._order}
        gone = [s for s in self._used if s not in kept and not _is_spare_import(s, rebuilt)]
        if below := [s for s in gone if s.slot and s.slot.position > end]:
            yield f"the notebook stopped before {_cells(below)}, which changes what is checked"
        if extra := [s for s in gone if not (s.is_given or s in below or s.slot in rewritten)]:
            yield f"code in {_cells(extra)} that the answer does not need was left out"
        if any(s.cell is None and s.slot and s not in s.slot.statements for s in rebuilt.used):
            yield "given code used Python's own functions, whose names the notebook reuses"

    def _errors(self, rebuilt: Rebuilt, run: RunResult | None = None) -> Iterator[str]:
        """Needed statements that did not run only because of another in their cell."""
        first = self._first
        mates = {s: piece.statements for piece in rebuilt.pieces for s in piece.statements}
        spared = []
        for statement in filter(first.unfinished.__contains__, rebuilt.used):
            cell, culprit = first.cell_of(statement), first.unfinished[statement]
            if self._match.originals.get(culprit or statement) in mates:
                continue  # it was given code, edited, and now it does not fail
            if run and culprit in mates and culprit not in run.unfinished:
                continue  # it failed only for want of something that has been repaired
            if any(s not in mates[statement] for s in ([culprit] if culprit else cell)):
                spared.append(statement)
        if spared:
            yield f"a failure in {_cells(spared)} did not stop the code around it"

    def _imports(self, rebuilt: Rebuilt) -> Iterator[str]:
        """An import that is missing here, inside a function or another block."""
        blocks = [s for s in rebuilt.used if s.kind is not Kind.IMPORT and s.cell is not None]
        missing = self._first.missing
        if found := [s for s in blocks if code.spare_imports(code.parse(s.text), missing)]:
            yield f"an import in {_cells(found)} that is not used was passed over"

    def _draws(self, rebuilt: Rebuilt, dropped: list[Statement]) -> Iterator[str]:
        first, used, wanted = self._first, set(rebuilt.used), dict[str, str]()
        shifted = False
        for piece in rebuilt.pieces:
            wanted = dict(piece.step.states) or wanted
            for statement in (s for s in piece.statements if s in used and s in self._order):
                for name, found in first.seen[first.steps[statement]].states.items():
                    shifted |= name in wanted and digest(wanted.pop(name)) != found
        drawing = self._drew(rebuilt.used)
        last = max((self._order[statement] for statement in drawing), default=-1)
        for statement in self._drew(dropped):
            streams = first.seen[first.steps[statement]].states
            in_the_way = self._order[statement] < last and (
                statement.slot is None or any(s.slot is statement.slot for s in drawing)
            )
            shifted |= in_the_way or not rebuilt.names.isdisjoint(streams)
        if shifted:
            yield _DRAWS

    def _drew(self, statements: Iterable[Statement]) -> list[Statement]:
        """Those that may have drawn random numbers, since their cell did."""
        first = self._first
        ran = (s for s in statements if s.acts and s in self._order)
        return [s for s in ran if first.seen[first.steps[s]].states]

    def _paths(self, rebuilt: Rebuilt) -> Iterator[str]:
        first = self._first
        theirs = [s for s in rebuilt.used if s.cell is not None and not s.is_given]
        outcomes = [first.seen[first.steps[s]].outcome for s in theirs if s in first.unfinished]
        errors = [o.raised for o in (*outcomes, *first.outcomes(self._question).values())]
        missed = any(re.search("(?i)not.?found|no such|URLError|OSError", str(e)) for e in errors)
        foreign = any(_FOREIGN_PATH.search(s.key) for s in theirs)
        if theirs and (missed or (foreign and FILES in rebuilt.names)):
            yield _PATHS

    def _likely(self, rebuilt: Rebuilt, dropped: list[Statement]) -> Iterator[str]:
        """What the text of a statement cannot rule out, such as a call that changes its object."""
        first = self._first
        made = {name for s in rebuilt.used if s.kind is not Kind.IMPORT for name in s.binds}
        names = rebuilt.names & made
        objects = names - {name for s in rebuilt.used for name, _ in s.functions}
        calls = ((s, call) for s in dropped if s.slot is None and s.acts for call in s.calls)
        if added := [s for s, call in calls if (call.receiver or call.name) in objects]:
            yield f"code in {_cells(added)} that the answer does not need was left out"
        theirs = [piece for piece in first.drew_for(self._question) if piece.step.role != "given"]
        answers = {piece.slot for piece in theirs if piece.step.role == "answer" and piece.slot}
        if rebuilt.drawing and len(theirs) > max(1, len(answers)):
            yield f"the figure of {cells_named(rebuilt.drawing)} was taken for the answer"
        if self._only_hidden:
            dependencies = self._match.dependencies
            below = [s for s in self._match.statements if s not in self._order and not s.is_given]
            seen = names | rebuilt.names & {FILES}
            if later := [s for s in below if _changes(dependencies, s, seen)]:
                yield f"the notebook stopped before {_cells(later)}, which changes what is checked"


def _is_spare_import(statement: Statement, rebuilt: Rebuilt) -> bool:
    """Not so `from sklearn.svm import SVC`, if the rebuilt notebook has another `SVC`."""
    if statement.kind is not Kind.IMPORT:
        return False
    others = {name for s in rebuilt.used for name in s.binds}
    alike = _imported([statement]) & _imported(rebuilt.used)
    return statement.binds & others <= {name for name, _ in alike}


def _imported(statements: Iterable[Statement]) -> set[tuple[str, str]]:
    """Each name with the package that it comes from."""
    trees = (code.parse(s.text) for s in statements if s.kind is Kind.IMPORT)
    found = code.imports_by_alias(node for tree in trees for node in code.same_scope(tree))
    return {(name, path.partition(".")[0]) for alias, path in found for name in code.binds(alias)}


def _changes(dependencies: Dependencies, statement: Statement, names: set[str]) -> bool:
    """A hidden check finds a later answer's own changes undone, but not those of any other code."""
    if statement.slot is None and statement.acts and statement.needs & names:
        return True
    own = statement.slot.names if statement.slot else frozenset()
    return bool(dependencies.changes[statement] & names - own)


def _cells(statements: Iterable[Statement]) -> str:
    return cells_named(s.cell for s in statements if s.cell is not None)


def cells_named(indexes: Iterable[int]) -> str:
    """Such as `cell 3` or `cells 3, 5 and 8`."""
    numbers = [str(index + 1) for index in sorted(set(indexes))]
    if len(numbers) > _MOST_CELLS_NAMED:
        numbers[_MOST_CELLS_NAMED - 1 :] = [f"{len(numbers) - _MOST_CELLS_NAMED + 1} more"]
    return f"cell{'s' * (len(numbers) > 1)} {listed(numbers)}"
