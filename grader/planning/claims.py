"""Says which cell of the stub each of the student's statements is part of, if any."""

from collections import defaultdict

from grader.planning.dependencies import Dependencies
from grader.planning.old_stubs import ADDED_ID
from grader.planning.parts import Part
from grader.planning.statements import Kind, Statement
from grader.planning.template import Slot, Template

_ALIKE = 0.5


def claim_givens(template: Template, parts: list[Part]) -> dict[Statement, Statement]:
    """The student's copy of each given statement, edited or not. A second copy is their own."""
    copies: dict[Statement, Statement] = {}
    by_text: dict[str, list[tuple[Part, Statement]]] = defaultdict(list)
    by_shape: dict[str, list[tuple[Part, Statement]]] = defaultdict(list)
    for part in parts:
        for statement in part.statements:
            by_text[statement.key].append((part, statement))
            for shape in statement.defines or [statement.head]:
                by_shape[shape].append((part, statement))
    # A student's own seeding is no copy of a cell that their stub never had.
    slots = [slot for slot in template.givens if not slot.cell.id.startswith(ADDED_ID)]
    homes = {part.landmark for part in parts}

    scaffolding = {key for slot in template.answers for key in slot.keys}

    def at_home(part: Part, slot: Slot, statement: Statement) -> bool:
        return part.landmark is slot

    def in_place(part: Part, slot: Slot, statement: Statement) -> bool:
        return slot not in homes and part.stands_at(slot) and statement.key not in scaffolding

    def beside_another(part: Part, slot: Slot, statement: Statement) -> bool:
        return any(other.slot is slot for other in part.statements)

    def anywhere(part: Part, slot: Slot, statement: Statement) -> bool:
        return not _home(part) and statement.key not in scaffolding

    def alone_in_place(part: Part, slot: Slot, statement: Statement) -> bool:
        """Unless it is all there is of an answer that sets the same name."""
        names = statement.binds & template.answers_by_name.keys()
        is_last = any(by_shape[name][-1][0] is part for name in names)
        return in_place(part, slot, statement) and not (part.landmark or is_last)

    # From the surest evidence to the least sure: where it stands, and whether it is unchanged.
    searches = [(at_home, True), (at_home, False), (in_place, True), (anywhere, True)]
    searches += [(beside_another, False), (alone_in_place, False)]
    for stands, exact in searches:
        for slot in slots:
            for given in (statement for statement in slot.statements if statement not in copies):
                shapes = sorted(given.binds) or [given.head]
                found = by_text[given.key] if exact else (c for s in shapes for c in by_shape[s])
                for part, statement in found:
                    fits = statement.slot is None and (exact or _is_edit(statement, given))
                    if fits and stands(part, slot, statement):
                        copies[given], statement.slot = statement, slot
                        break
    return copies


def _is_edit(statement: Statement, given: Statement) -> bool:
    if Kind.IMPORT in (statement.kind, given.kind) or statement.marked:
        return False
    if not statement.defines:
        return statement.resembles(given)
    # `X = X / 255` builds on the given `X = load()`, and does not take its place.
    return statement.binds & statement.needs == given.binds & given.needs


def claim_answers(template: Template, parts: list[Part], dependencies: Dependencies) -> None:
    claims = _AnswerClaims(template, parts, dependencies)
    for part in parts:
        claims.by_name(part)
    claims.by_place()
    for part in parts:
        _share_out_rest(part)


class _AnswerClaims:
    def __init__(self, template: Template, parts: list[Part], dependencies: Dependencies) -> None:
        self._template, self._parts, self._dependencies = template, parts, dependencies
        self._housed = {part.landmark for part in parts}  # these still have a cell of their own
        self._worked = {  # these have some code of the student's so far
            slot
            for part in parts
            if (slot := _home(part)) and not all(map(slot.is_untouched, part.free))
        }
        self._set: set[tuple[Slot, str]] = set()  # the names that each answer has so far
        self._functions: set[str] = set()
        self._reached = -1  # the position in the stub of the last statement that has a slot

    def by_name(self, part: Part) -> None:
        """Claims the statements that set or change an answer's names."""
        if part.landmark:
            self._reached = part.landmark.position
        names = {name for statement in part.free for name in statement.binds}
        vacant = (
            s for s in self._template.answers if s not in self._housed and s not in self._worked
        )
        here = [slot for slot in vacant if slot.names & names and part.stands_at(slot)]
        home = current = _home(part) or (here[0] if len(here) == 1 else None)
        for statement in part.statements:
            if statement.slot is None and (slot := self._owner(part, statement, home, current)):
                statement.slot = current = slot
                if not slot.is_untouched(statement):
                    self._worked.add(slot)
                self._set |= {(slot, name) for name in statement.binds}
                if statement.kind is Kind.DEFINITION:
                    self._functions |= statement.binds
            if statement.slot:
                self._reached = statement.slot.position
        wanted: dict[str, Slot] = {}  # and so are the steps that lead up to those
        for statement in reversed(part.statements):
            users = (wanted[name] for name in sorted(statement.touches) if name in wanted)
            slot = statement.slot = statement.slot or next(users, None)
            if slot and slot.is_code_answer:
                wanted |= dict.fromkeys(statement.needs, slot)
            elif slot:  # what stands above given code is an addition to that
                wanted = {}

    def _owner(
        self, part: Part, statement: Statement, home: Slot | None, current: Slot | None
    ) -> Slot | None:
        """`home` is the answer whose cell this is, and `current` that of the statement above."""
        if statement.replaces_by_its_result(self._functions):
            return None
        touched = self._dependencies.touches(statement)
        # A sweep over settings may reuse an answer's name, so a loop must stand in its place.
        binds = statement.binds if statement.head not in ("For", "While") else frozenset()
        targets = set(statement.key.partition(" in ")[0].split()) if statement.head == "For" else ()
        named = [
            slot for slot in self._template.answers if slot.names & touched.difference(targets)
        ]
        if alike := self._most_alike(part, statement, named, current, bool(home)):
            return alike
        options = [
            slot
            for slot in named
            if slot.names & binds or part.stands_at(slot) or self._follows_its_check(part, slot)
        ]
        if not options:
            return None
        waiting = [slot for slot in options if slot not in self._worked]
        ahead = [s for s in waiting if part.stands_at(s) and s.position >= self._reached]
        if current in options:
            # Two answers that set the same name, in one cell: the second starts afresh.
            again = any((current, name) in self._set for name in statement.binds - statement.needs)
            merged = [slot for slot in ahead if slot not in self._housed and slot is not current]
            return merged[0] if again and merged else current
        earlier = [slot for slot in options if slot.position <= self._reached]
        if not home:
            here = [slot for slot in options if part.stands_at(slot) and slot not in earlier]
            return next(iter([*ahead, *earlier[::-1], *here, *waiting]), None)
        if statement.kind is Kind.DEFINITION:
            return next(iter([*ahead, *waiting, *earlier[::-1]]), None)
        # One answer may use a later one's name for its own ends.
        rest = part.statements[part.statements.index(statement) + 1 :]
        is_a_step = any(s.touches & home.names and s.needs & statement.binds for s in rest)
        for slot in [*ahead, *waiting]:
            is_merged = slot not in self._housed and part.stands_at(slot)
            if is_merged or not is_a_step or slot.position < home.position:
                return slot
        return None

    def _most_alike(
        self,
        part: Part,
        statement: Statement,
        named: list[Slot],
        current: Slot | None,
        has_home: bool,
    ) -> Slot | None:
        """Where several answers work on `df`, or a plot has lost its cell, the text must tell."""
        if len(named) == 1 and named[0] in self._worked:
            return None
        homeless = [s for s in self._template.answers if not s.names and s not in self._housed]
        homeless = [s for s in homeless if statement.marked or self._may_stand_at(part, s)]
        options = [*named, *homeless] if statement.acts else named
        likeness = {slot: slot.likeness(statement) for slot in options}
        best = max(likeness, key=likeness.__getitem__, default=None)
        rivals = (value for slot, value in likeness.items() if slot is not best)
        staying = current.likeness(statement) if current and current is not best else 0
        least = max(_ALIKE, staying, *rivals)
        is_free = best not in self._worked or best is current or not has_home
        return best if best and likeness[best] > least and is_free else None

    def _may_stand_at(self, part: Part, slot: Slot) -> bool:
        """Answers that were pasted into a blank notebook say little about where they stand."""
        is_loose = all(not near or near.is_code_answer for near in (part.after, part.before))
        return part.stands_at(slot) or (is_loose and slot not in self._housed)

    def _follows_its_check(self, part: Part, slot: Slot) -> bool:
        return slot not in self._worked and bool(part.after and part.after.position == slot.closes)

    def by_place(self) -> None:
        """Finds answers that bear none of the expected names, such as a plot."""
        statements = [(part, statement) for part in self._parts for statement in part.statements]
        positions = [s.slot.position for _, s in statements if s.slot]
        passed = 0
        for part, statement in statements:
            passed += statement.slot is not None
            if statement.slot or statement.kind is Kind.IMPORT:
                continue
            low = positions[passed - 1] if passed else -1
            high = positions[passed] if passed < len(positions) else len(self._template.slots)
            slots = [
                slot
                for slot in self._template.answers
                if low <= slot.position <= high or low > high  # the second, where cells were moved
                if self._could_answer(part, statement, slot)
            ]
            if slots:
                mates = [s.slot for s in part.statements if s.slot in slots]
                waiting = [slot for slot in slots if slot not in self._worked]
                statement.slot = slot = [*mates[-1:], *waiting, *slots][0]
                self._worked.add(slot)

    def _could_answer(self, part: Part, statement: Statement, slot: Slot) -> bool:
        home, after, before = _home(part), part.after, part.before
        if home is slot or (home and slot in self._housed):
            return False
        if not slot.names or self._template.reads_figures(slot.question):
            # Once its own cell is filled in, only what follows can be more of the answer.
            is_draft = before is slot and slot in self._worked
            return (
                self._may_stand_at(part, slot)
                and not is_draft
                and (statement.acts or statement.marked)
            )
        framed = after and before and slot.opens <= after.position <= before.position <= slot.closes
        is_gone = slot not in self._housed and slot not in self._worked
        return bool(
            framed and is_gone and not home and part.stands_at(slot) and statement.touches - {"_"}
        )


def _home(part: Part) -> Slot | None:
    """The answer whose own cell this is, if any."""
    return part.landmark if part.landmark and part.landmark.is_code_answer else None


def _share_out_rest(part: Part) -> None:
    """Whatever else shares a cell with an answer is part of it: of the next one, or the last."""
    home = _home(part)
    answers = [s.answer for s in part.statements if s.answer]
    slot = home if home not in answers and home else next(reversed(answers), None)
    if part.statements and not home and any(s.is_given for s in part.statements):
        slot = None
    for statement in reversed(part.statements):
        if statement.slot is None:
            statement.slot = home if home and statement.key in home.keys else slot
        elif statement.is_given:
            slot = home
        elif not home or home in answers:
            slot = statement.slot
