"""Says which answer each of the student's statements seems to belong to."""

from grader.submissions.parts import Part
from grader.submissions.statements import Kind, Statement
from grader.submissions.template import Slot, Template


def claim_answers(template: Template, parts: list[Part]) -> None:
    claims = _Claims(template, parts)
    for part in parts:
        if part.free:
            claims.claim(part)


class _Claims:
    def __init__(self, template: Template, parts: list[Part]) -> None:
        self._template = template
        self._housed = {part.landmark for part in parts}  # these still have a cell of their own
        self._attempted = {
            (slot, name)
            for part in parts
            if (slot := part.landmark) and slot.is_code_answer
            for statement in part.free
            if not statement.blank
            for name in statement.binds
        }

    def claim(self, part: Part) -> None:
        found = self._guess(part)
        home = part.landmark if part.landmark and part.landmark.is_code_answer else None
        home = home or next((s for s in reversed(found.values()) if part.stands_at(s)), None)
        if home and any(slot is not home for slot in found.values()):
            found = self._without_borrowed(part, home, found)
        part.owners |= found
        self._attempted |= {
            (slot, name)
            for statement, slot in found.items()
            if not statement.blank and (statement.marked or part.stands_at(slot))
            for name in statement.binds | statement.changes & slot.in_place
        }
        if home and home not in found.values() and (free := part.free):
            follows = any(slot.position < home.position for slot in part.owners.values())
            part.owners[free[-1] if follows else free[0]] = home

    def _guess(self, part: Part) -> dict[Statement, Slot]:
        reached = part.after.position if part.after else -1
        found: dict[Statement, Slot] = {}
        own: set[tuple[Slot, str]] = set()
        placeholders = 0
        for statement in part.statements:
            if given := part.owners.get(statement):
                reached = given.position
                own.clear()
            elif statement not in part.dropped:
                slot = self._by_name(part, statement, reached, own)
                slot = slot or self._by_stub(part, statement, reached, placeholders)
                placeholders += statement.marked
                if slot:
                    found[statement] = slot
                    own |= {(slot, name) for name in statement.binds}
                    reached = max(reached, slot.position)
        return found

    def _by_name(
        self, part: Part, statement: Statement, reached: int, own: set[tuple[Slot, str]]
    ) -> Slot | None:
        options = [
            (slot, name)
            for name in sorted(statement.touches)
            for slot in self._template.answers_by_name.get(name, ())
            if name in statement.binds
            or (
                name in slot.in_place
                and part.stands_at(slot)
                and name in statement.alters
                and all(name != mine for _, mine in own)
            )
        ]
        if len(options) < 2:
            return options[0][0] if options else None

        def likelihood(option: tuple[Slot, str]) -> tuple[bool, bool, bool, bool, bool, int]:
            slot = option[0]
            ahead = slot.position >= reached
            is_home = slot is part.landmark
            here = ahead and (is_home or part.stands_at(slot))
            filled = option in own and statement.marked
            fresh = here and not filled and (is_home or option not in self._attempted)
            nearness = -slot.position if here else -abs(slot.position - reached) - 1000 * ahead
            copied = self._template.vouches(slot, statement.lines)
            return copied, fresh, is_home, here, option in own, nearness

        return max(options, key=likelihood)[0]

    def _by_stub(
        self, part: Part, statement: Statement, reached: int, placeholders: int
    ) -> Slot | None:
        """By a line of an answer's stub, or a placeholder where one with no names belongs."""
        slots = [slot for slot in self._template.told_by(statement.lines) if slot.is_code_answer]
        if statement.marked and not slots:
            named = any(s.binds & self._template.answers_by_name.keys() for s in part.statements)
            if placeholders or not (named or part.landmark):
                slots = [s for s in self._template.answers if not s.names and s.position >= reached]
        for slot in slots:
            homeless = slot not in self._housed and part.stands_at(slot)
            if slot is part.landmark or homeless or self._template.vouches(slot, statement.lines):
                return slot
        return None

    def _without_borrowed(
        self, part: Part, home: Slot, found: dict[Statement, Slot]
    ) -> dict[Statement, Slot]:
        """One answer may use another's name for its own ends, and must not be cut up for it."""
        free = part.free
        own = [n for n, s in enumerate(free) if found.get(s) is home or s.changes & home.names]
        binds = {name for statement in free for name in statement.binds}
        kept = {}
        for at, statement in enumerate(free):
            if not (slot := found.get(statement)):
                continue
            taken = any((slot, name) in self._attempted for name in statement.binds & slot.names)
            if slot is home or statement.marked:
                is_theirs = True
            elif statement.kind is Kind.DEFINITION or statement.key.startswith("def "):
                is_theirs = not taken or home is not part.landmark
            else:
                in_order = not own or (
                    at < own[0] if slot.position < home.position else at > own[-1]
                )
                moved_here = slot in self._housed and bool(own) and slot.names <= binds
                merged = slot not in self._housed and (bool(own) or slot.names <= binds)
                is_theirs = not taken and in_order and (moved_here or merged)
            if is_theirs:
                kept[statement] = slot
        if all(slot in self._housed for slot in kept.values()):  # no cells were merged
            return dict.fromkeys(free, home) | kept
        return kept
