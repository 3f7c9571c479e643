"""Finds the student's copies of given code, which must not run."""

from collections import defaultdict
from dataclasses import dataclass, field

from grader.submissions.parts import Part
from grader.submissions.statements import Kind, Statement
from grader.submissions.template import Slot, Template

Pairs = dict[Statement, Statement]  # the student's statement, and the given one that it copies


@dataclass
class Copies:
    """What became of the given cells. Each part's `owners` and `dropped` have the detail."""

    first: dict[Slot, Part] = field(default_factory=dict)
    edited: dict[Slot, set[int]] = field(default_factory=lambda: defaultdict(set))
    repeated: list[int] = field(default_factory=list)


def claim_givens(template: Template, parts: list[Part]) -> Copies:
    return _Search(template, parts).run()


class _Search:
    def __init__(self, template: Template, parts: list[Part]) -> None:
        self._template = template
        self._parts = [part for part in parts if part.statements]
        self._missing = {slot: list(slot.statements) for slot in template.givens}
        self._copies = Copies()
        self._parts_binding: dict[Slot, list[Part]] = {}
        self._last_needed: dict[Slot, dict[str, int]] = {}
        answered = {
            part.landmark
            for part in self._parts
            for statement in part.statements
            if part.landmark and not part.landmark.is_untouched(statement)
            if statement.key not in template.key_counts
        }
        self._open_answers = [slot for slot in template.answers if slot not in answered]

    def run(self) -> Copies:
        for part in self._parts:
            slot = part.landmark
            if slot and self._missing.get(slot) and self._is_intact(part, slot):
                self._take(part, slot, dict(zip(part.statements, slot.statements, strict=True)))
        candidates = sorted(
            (
                (self._rank(part, slot), part, slot)
                for part in self._parts
                if part.free
                for slot in self._slots_like(part)
                if self._missing[slot]
            ),
            key=lambda candidate: candidate[0],
            reverse=True,
        )
        for _, part, slot in 2 * candidates:  # one half of a split cell vouches for the other
            if self._missing[slot] and (pairs := self._first_copy(part, slot)):
                self._take(part, slot, pairs)
        above: list[Slot] = []  # the given cell above, unless an answer has come since
        for part in self._parts:
            beside = (slot for slot in (*above, part.before) if slot and slot.is_given_code)
            is_twin = any(self._is_intact(part, slot) for slot in beside)
            is_answer = not is_twin and self._holds_answer(part)
            if not part.owners and not is_answer:
                self._take_repeat(part, above)
            if part.owners or is_answer:
                above = [] if is_answer else list(part.owners.values())[-1:]
        for part in self._parts:
            self._drop_edits(part)
        for slot, missing in self._missing.items():
            if missing and slot in self._copies.first:
                self._copies.edited[slot].add(self._copies.first[slot].cell)
        return self._copies

    @staticmethod
    def _is_intact(part: Part, slot: Slot) -> bool:
        return slot.keys == tuple(statement.key for statement in part.statements)

    def _slots_like(self, part: Part) -> list[Slot]:
        by_shape = self._template.givens_by_shape
        return list(dict.fromkeys(slot for s in part.free for slot in by_shape.get(s.shape, ())))

    def _rank(self, part: Part, slot: Slot) -> tuple[bool, bool, float, bool]:
        pairs = self._pair(part.free, self._missing[slot])
        share = sum(1 if a.key == b.key else 0.6 for a, b in pairs.items()) / len(slot.statements)
        return part.hint is slot, part.stands_at(slot), share, len(pairs) == len(part.statements)

    def _pair(self, theirs: list[Statement], given: list[Statement]) -> Pairs:
        """Pairs each given statement with its likeliest copy, near the surest one."""
        by_shape = defaultdict(list)
        for at, statement in enumerate(theirs):
            by_shape[statement.shape].append(at)
        options = [
            (theirs[at].key != original.key, self._template.key_counts[original.key], at, number)
            for number, original in enumerate(given)
            for at in by_shape.get(original.shape, ())
            if _could_be(theirs[at], original)
        ]
        if not options:
            return {}
        *_, at, number = min(options)
        offset = at - number
        pairs: Pairs = {}
        used = set()
        for *_, at, number in sorted(options, key=lambda o: (o[0], abs(o[2] - o[3] - offset))):
            if theirs[at] not in pairs and number not in used:
                pairs[theirs[at]] = given[number]
                used.add(number)
        return pairs

    def _first_copy(self, part: Part, slot: Slot) -> Pairs:
        missing, free = self._missing[slot], part.free
        pairs = self._pair(free, missing)
        rest = [s for s in free if s not in pairs]
        here = part.hint is slot or part.stands_at(slot)
        if not pairs:
            return {}
        if part.hint is not slot:
            rest += [s for s in pairs if s.key != pairs[s].key and self._is_needed(part, s, slot)]
        if answers := self._answers_in(part, rest):
            return self._merged_copy(part, slot, answers)
        exact = [a for a, b in pairs.items() if a.key == b.key]
        if part.hint is slot:
            return pairs
        if self._may_be_answer(part):
            complete = len(pairs) == len(missing) and here
            return pairs if complete or len(exact) == len(free) else {}
        if len(exact) == len(free):
            return pairs
        most = 2 * len(pairs) >= len(missing)
        if any(statement.kind is not Kind.IMPORT for statement in exact):
            return pairs if most or here else {}
        return pairs if here and (most or not rest or exact) else {}

    def _is_needed(self, part: Part, statement: Statement, given: Slot) -> bool:
        """Whether an answer that sets the same name would be left with no code but for this."""
        for slot in self._open_answers:
            if statement.touches & slot.names and part.stands_at(slot):
                rivals = self._binders(slot)
                if part in (rivals[-1:] if given.position < slot.position else rivals[:1]):
                    return True
        return False

    def _binders(self, slot: Slot) -> list[Part]:
        if slot not in self._parts_binding:
            self._parts_binding[slot] = [
                part
                for part in self._parts
                if part.stands_at(slot) and any(s.binds & slot.names for s in part.free)
            ]
        return self._parts_binding[slot]

    def _merged_copy(self, part: Part, slot: Slot, answers: list[Slot]) -> Pairs:
        """Given code in an answer's cell. When in doubt it is the answer's, and runs."""
        names = frozenset().union(*(answer.names for answer in answers))
        stub = {key for answer in answers for key in answer.keys}
        keys = [statement.key for statement in part.free]
        eligible = [
            s
            for s in part.free
            if not s.marked
            and (s.key not in stub or keys.count(s.key) > 1)
            and (s.key in slot.keys or not s.touches & names)
        ]
        pairs = self._unbroken(part, self._pair(eligible, self._missing[slot]))
        whole = len(pairs) == len(self._missing[slot])
        data = self._template.given_data
        telling = any(s.binds or (s.changes & data and s.key in slot.keys) for s in pairs)
        neighbour = any(self._are_neighbours(slot, answer) for answer in answers)
        unaltered = all(theirs.key == given.key for theirs, given in pairs.items())
        if not (part.hint is slot or (neighbour and unaltered) or part.stands_at(slot)):
            return {}
        follows = slot.position > max(answer.position for answer in answers)
        if follows and not whole and part.free[-1] not in pairs and part.free[0] in pairs:
            return {}
        most = 2 * len(pairs) >= len(self._missing[slot])
        return pairs if whole or (telling and (most or neighbour)) else {}

    def _unbroken(self, part: Part, pairs: Pairs) -> Pairs:
        """The longest run of the pairs that has no answer in its midst."""
        runs: list[Pairs] = [{}]
        for statement in part.free:
            if statement in pairs:
                runs[-1][statement] = pairs[statement]
            elif statement.head != "print" and (
                not statement.binds
                or statement.marked
                or not statement.binds.isdisjoint(self._template.answers_by_name)
            ):
                runs.append({})
        return max(runs, key=len)

    def _are_neighbours(self, given: Slot, answer: Slot) -> bool:
        low, high = sorted((given.position, answer.position))
        return not any(low < other.position < high for other in self._template.answers)

    def _answers_in(self, part: Part, statements: list[Statement]) -> list[Slot]:
        given = part.landmark.binds if part.landmark and part.landmark.is_given_code else set()
        found = [
            slot
            for statement in statements
            for name in sorted(statement.touches)
            for slot in self._template.answers_by_name.get(name, ())
            if (name in statement.binds and name not in given)
            or (slot in self._open_answers and part.stands_at(slot))
        ]
        if part.landmark and part.landmark.is_code_answer:
            found.append(part.landmark)
        if not found and any(statement.marked for statement in statements):
            found = [slot for slot in self._template.answers if part.stands_at(slot)]
        return list(dict.fromkeys(found))

    def _holds_answer(self, part: Part) -> bool:
        return bool(self._answers_in(part, part.free)) or self._may_be_answer(part)

    def _may_be_answer(self, part: Part) -> bool:
        """An answer that defines no name, such as a plot, shows only by where it stands."""
        return any(not slot.names and part.stands_at(slot) for slot in self._open_answers)

    def _take(self, part: Part, slot: Slot, pairs: Pairs) -> None:
        self._copies.first.setdefault(slot, part)
        part.owners |= dict.fromkeys(pairs, slot)
        copied = set(pairs.values())
        self._missing[slot] = [s for s in self._missing[slot] if s not in copied]
        if any(a.key != b.key for a, b in pairs.items()):
            self._copies.edited[slot].add(part.cell)

    def _take_repeat(self, part: Part, above: list[Slot]) -> None:
        work = [statement for statement in part.statements if statement.kind is not Kind.IMPORT]
        for slot in self._slots_like(part):
            pairs = self._pair(part.statements, list(slot.statements))
            exact = [s for s in work if s in pairs and s.key == pairs[s].key]
            if not pairs or not work:
                continue
            if part.hint is not slot and (
                2 * len(pairs) < max(len(work), len(slot.statements))
                or not (
                    exact or slot in above or part.landmark is slot or slot.lines & work[0].lines
                )
            ):
                continue
            altered = {name for s in pairs if s.key != pairs[s].key for name in s.binds}
            if any(s.binds and s.reads & altered for s in work if s not in pairs):
                continue  # an experiment that started as a copy
            is_intact = not self._missing[slot] and slot not in self._copies.edited
            if is_intact and len(exact) < len(work) and self._leads_into_answer(part):
                return  # the example, worked again with other values
            part.owners |= dict.fromkeys(pairs, slot)
            self._copies.repeated.append(part.cell)
            return

    def _leads_into_answer(self, part: Part) -> bool:
        """Whether it stands at an answer that goes on to use its values."""
        names = {name for s in part.statements if s.kind is not Kind.IMPORT for name in s.touches}
        for slot in filter(part.stands_at, self._template.answers):
            if slot not in self._last_needed:
                self._last_needed[slot] = {
                    name: other.cell
                    for other in self._parts
                    if other.stands_at(slot) and slot in self._answers_in(other, other.free)
                    for statement in other.free
                    for name in statement.needs
                }
            if any(self._last_needed[slot].get(name, -1) > part.cell for name in names):
                return True
        return False

    def _drop_edits(self, part: Part) -> None:
        """Of what was added to a given cell, only imports and new names are kept."""
        slots = list(dict.fromkeys(part.owners.values()))
        if not slots and part.landmark and part.landmark.is_given_code:
            slots = [part.landmark]
            self._copies.first.setdefault(part.landmark, part)
        if not slots or not (free := part.free):
            return
        if self._answers_in(part, free) or self._may_be_answer(part):
            free = [s for s in free if self._is_inside_a_copy(part, s)]
        new = {"sys"}  # for `sys.path.append`
        for statement in free:
            if statement.kind is Kind.IMPORT:
                continue
            if statement.touches & self._template.given_data or not (
                statement.binds or statement.changes & new
            ):
                part.dropped.add(statement)
                self._copies.edited[slots[0]].add(part.cell)
            else:
                new |= statement.binds

    @staticmethod
    def _is_inside_a_copy(part: Part, statement: Statement) -> bool:
        above = {slot for s, slot in part.owners.items() if s.line <= statement.line}
        return any(slot in above for s, slot in part.owners.items() if s.line > statement.line)


def _could_be(theirs: Statement, given: Statement) -> bool:
    """Whether a statement of the same shape is the given one, edited or not."""
    if theirs.key == given.key or theirs.kind is Kind.BROKEN:
        return True
    if Kind.IMPORT in (theirs.kind, given.kind):
        return False
    if theirs.binds:
        return theirs.binds & theirs.needs == given.binds & given.needs
    return theirs.resembles(given)
