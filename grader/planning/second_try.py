"""Rebuilds a student's notebook for one question, and stops it there."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

from grader.kernel.figures import CellRole
from grader.kernel.program import RunCell
from grader.planning.arranging import arranged
from grader.planning.baseline import Baseline
from grader.planning.dependencies import Dependencies
from grader.planning.effects import SEED
from grader.planning.follow_through import standing, with_reference
from grader.planning.match import Match
from grader.planning.piece import Piece
from grader.planning.side_effects import SideEffects
from grader.planning.statements import Kind, Statement, render, statements_of
from grader.planning.supplying import BUILTINS, supplied
from grader.planning.template import Slot, Template


@dataclass(frozen=True)
class Way:
    """How much is done to the answers themselves, and to their effects."""

    latest: bool  # an answer that was written again further down counts as written there
    lean: bool  # of the answers' own cells, only what the question needs is kept
    undoes: bool  # what earlier answers did to given data, which this answer may also rely on


# The least repair first. Most come out the same, and then only the first runs.
WAYS = tuple(Way(latest, lean, undoes) for lean, latest, undoes in product((False, True), repeat=3))


@dataclass(frozen=True)
class Rebuilt:
    question: str
    pieces: list[Piece]  # the last is the question's check
    used: list[Statement]  # what that check depends on
    names: set[str]  # that those statements and the check read
    drawing: tuple[int, ...]  # the student's cells whose figures are taken for the answer

    @property
    def undoes(self) -> bool:
        return any(piece.step.undoes for piece in self.pieces)

    @property
    def signature(self) -> tuple[object, ...]:
        """Equal for two whose checks depend on the same code."""
        code = ((s.cell, s.line, s.key) for s in self.used)
        return self.question, self.drawing, self.undoes, *code


class Rebuilder:
    def __init__(
        self, match: Match, baseline: Baseline, released: Collection[str], missing: tuple[str, ...]
    ) -> None:
        """`released` are the given cells of this student's stub. `missing` failed to import."""
        self._missing = missing
        self._match, self._template, self._baseline = match, match.template, baseline
        current = {key for slot in self._template.slots for key in slot.keys}
        withdrawn = {s.key for source in released for s in statements_of(source)} - current
        outdated = {s for s in match.statements if s.key in withdrawn and not s.is_given}
        self._arranged = cache(partial(arranged, match, outdated))

    def rebuild(
        self, question: str, way: Way, effects: SideEffects, replaced: Sequence[str] = ()
    ) -> Rebuilt:
        """The answers to the `replaced` questions are the reference's."""
        statements = self._arranged(way.latest, standing(self._match, replaced))
        statements = with_reference(self._match, statements, replaced, way.lean)
        end = statements.index(self._template.checkpoints[question]) + 1
        above = list(self._without_placeholders(statements[:end], question))
        later = () if way.latest else self._match.later
        answers = {s: s.answer for s in above if s.answer and s not in later}
        kept = self._needed(above, answers, set(answers.values()), lean=False)
        if way.lean:
            names = Dependencies(kept).names_read(used_by(self._template, kept, question))
            slots = {s for s in answers.values() if s.question == question or s.names & names}
            # An answer that uses `model` may train it in a way that its text does not show.
            slots |= {slot for s, slot in answers.items() if s.acts and s.needs & names}
            kept = self._needed(above, answers, slots, lean=True)
        kept = supplied(self._match, statements, kept)
        used = used_by(self._template, kept, question)
        dependencies, pieces = Dependencies(kept), list(self._pieces(kept, answers, way))
        names = dependencies.names_read(used)
        if effects.names:
            pieces = effects.undone_in(pieces, {s: dependencies.reads[s] for s in used})
        own = (p.cell for p in pieces if (p.step.role, p.step.question) == ("answer", question))
        drawing = (
            tuple(n for n in own if n is not None) if self._template.reads_figures(question) else ()
        )
        return Rebuilt(question, pieces, used[:-1], names, drawing)

    def _without_placeholders(self, above: list[Statement], question: str) -> Iterator[Statement]:
        """A forgotten `df = ...` must not wipe out a value, unless this question is to fill it."""
        bound: set[str] = set()
        blanks = {s for s in above if s.answer and s.answer.is_open(s)}
        own = (s for s in above if s.question == question and s not in blanks)
        filled = {name for s in own for name in s.touches}
        for statement in above:
            if statement in blanks:
                names, is_own = statement.touches, statement.question == question
                if not names or not names.isdisjoint(filled if is_own else bound):
                    continue
            bound |= statement.binds
            yield statement

    def _needed(
        self, above: list[Statement], answers: dict[Statement, Slot], slots: set[Slot], lean: bool
    ) -> list[Statement]:
        """The given code, and these answers with all that they depend on."""
        roots, last = set(), {}
        for statement, slot in answers.items():
            if slot in slots:
                stays = not lean or statement.cell is None or SEED in statement.changes
                if stays or is_effect(self._template, statement):
                    roots.add(statement)
                if not lean or statement in roots or statement.touches & slot.names:
                    last[slot] = statement
        # A function reads the notebook's names when it is called, so one call is imagined.
        uses = {statement: self._use_of(slot) for slot, statement in last.items()}
        marked = [each for s in above for each in (s, uses.get(s)) if each]
        guarded = list(_with_builtins(marked))
        needed = set(Dependencies(guarded).behind({*roots, *uses.values()}))
        return [s for s in guarded if (s in needed and s.text) or _is_fixed(s)]

    def _use_of(self, slot: Slot) -> Statement:
        seeds = slot.cell.id in self._baseline.seeding
        return Statement(Kind.PLUMBING, needs=slot.names | ({SEED} if seeds else set()))

    def _pieces(
        self, kept: list[Statement], answers: dict[Statement, Slot], way: Way
    ) -> Iterator[Piece]:
        runs: list[list[Statement]] = []
        for statement in kept:
            if not runs or not self._belong_together(runs[-1][-1], statement):
                runs.append([])
            runs[-1].append(statement)
        # Added code counts as the start of the cell of the stub that it leads into.
        leads_into: list[Slot | None] = [None]
        for first, *_ in reversed(runs):
            slot = first.slot if first in answers or _is_fixed(first) else None
            leads_into.append(slot or leads_into[-1])
        begun: set[Slot | None] = set()
        homes = self._homes(answers, way.lean)
        for run, following, slot in zip(runs, [*runs[1:], None], leads_into[:0:-1], strict=True):
            first = run[0]
            if first.slot and first.slot.is_check:
                yield Piece.checking(first)
                continue
            assert slot
            states = self._baseline.states.get(slot.cell.id, {}) if slot not in begun else {}
            begun.add(slot)
            role: CellRole = "given" if first.is_given else "added"
            if first in answers:
                is_home = homes.get(slot) == first.cell and not way.latest
                role = "answer" if is_home else self._role(first) if way.latest else "added"
            step = RunCell(
                render(run),
                role=role,
                question=self._template.question_at(slot.position) or "",
                quiet=first.is_given and not any(map(self._uses_answers, run)),
                unfinished=bool(following and _same_cell(first, following[0])),
                states={} if slot.cell.id in self._baseline.seeding else states,
                corrects_paths=first.cell is not None and not first.is_given,
                missing=self._missing if first.cell is not None else (),
            )
            shown_with = self._template.shown_with(first.slot, slot.position)
            yield Piece(step, tuple(run), first.cell, first.slot, shown_with)

    def _homes(self, answers: dict[Statement, Slot], likest: bool) -> dict[Slot, int | None]:
        """The cell whose figures stand for each answer.

        That is one which says so. Otherwise it is the first or, with `likest`, the one most like
        the reference's.
        """
        work = [s for s in answers if s.acts and (s.cell is None or self._match.is_work(s))]
        if likest:
            work.sort(key=lambda s: 0 if self._role(s) == "answer" else -answers[s].likeness(s))
        work.sort(key=lambda s: self._role(s) != "answer")
        return {answers[statement]: statement.cell for statement in reversed(work)}

    def _role(self, statement: Statement) -> CellRole:
        if statement.cell is None:
            return "answer"
        cell = self._match.cells[statement.cell]
        return "answer" if self._template.roles.of(cell.source, cell.id)[0] == "answer" else "added"

    def _belong_together(self, one: Statement, other: Statement) -> bool:
        """Given code that calls an answer runs alone, so that its failure costs nothing else."""
        same = (one.cell, one.slot) == (other.cell, other.slot) and one.line <= other.line
        return same and not self._uses_answers(one) and not self._uses_answers(other)

    def _uses_answers(self, statement: Statement) -> bool:
        return self._match.originals.get(statement, statement) in self._template.dependent


def used_by(template: Template, statements: Sequence[Statement], question: str) -> list[Statement]:
    """What the question's checks depend on. Both lists end with those checks."""
    check = template.checks[question]
    watched = template.reads_figures(question) or not template.questions[question].checks
    roots = {statements[-1]}
    for statement in statements:
        here = statement.slot and check.opens < statement.slot.position < check.position
        if here and (is_effect(template, statement) or (watched and statement.acts)):
            roots.add(statement)
    used = Dependencies(statements).behind(roots)
    return [s for s in used if s.text or s is statements[-1]]


def is_effect(template: Template, statement: Statement) -> bool:
    """Whether it is part of an answer that consists in what it does, as a plot does."""
    if not (slot := statement.answer):
        return False
    return not slot.names or (statement.acts and template.reads_figures(slot.question))


def _is_fixed(statement: Statement) -> bool:
    return statement.slot is not None and not statement.answer


def _same_cell(one: Statement, other: Statement) -> bool:
    if one.is_given and other.is_given:
        return one.slot is other.slot
    return one.cell is not None and one.cell == other.cell


def _with_builtins(statements: list[Statement]) -> Iterator[Statement]:
    """Given code that calls `max` means Python's, whatever a student has since called `max`."""
    shadowed: set[str] = set()
    for statement in statements:
        if statement.is_given:
            for name in sorted(shadowed & statement.needs):
                [restoring] = statements_of(f"{name} = __import__('builtins').{name}")
                yield replace(restoring, slot=statement.slot)
            shadowed -= statement.needs | statement.binds
        else:
            own = statement.slot.names if statement.slot else frozenset()
            shadowed |= statement.binds & BUILTINS - own
        yield statement
