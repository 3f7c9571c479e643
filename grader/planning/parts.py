"""A student's cells, each with the surest guess at what it is and where in the stub it stands."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from grader.assignment.model import Role
from grader.assignment.notebook_file import FileCell
from grader.planning.lexing import line_keys
from grader.planning.old_stubs import is_old_test, still_needed
from grader.planning.statements import Kind, Statement, statements_of
from grader.planning.template import Slot, Template


@dataclass(eq=False, slots=True)
class Part:
    """A cell, or the run of it between two `grader.check` calls."""

    cell: int
    source: str  # of the whole cell, or of just the call for a check
    statements: list[Statement]
    is_code: bool = False
    whole: bool = False
    id_slot: Slot | None = None  # what its id says
    landmark: Slot | None = None  # what it surely is, at least in part
    after: Slot | None = None  # the nearest landmarks on either side
    before: Slot | None = None
    checks: tuple[str, ...] = ()  # the questions that the student checks here

    def stands_at(self, slot: Slot) -> bool:
        """Whether this is where that cell of the stub would be."""
        low, high = self.after, self.before
        if low and high and low.position > high.position:  # cells were moved
            return (
                low.position <= slot.position <= low.closes
                or high.opens < slot.position <= high.position
            )
        return (not low or low.position <= slot.position) and (
            not high or slot.position <= high.position
        )

    @property
    def free(self) -> list[Statement]:
        return [s for s in self.statements if s.slot is None]


def read_parts(
    template: Template, cells: Sequence[FileCell], code: Mapping[int, str]
) -> list[Part]:
    """`code` has the source of each cell that is to be read as code."""
    parts: list[Part] = []
    id_slots = [_id_slot(template, cell) for cell in cells]
    tests = {n for n in code if is_old_test(cells[n], getattr(id_slots[n], "cell", None))}
    of_old_tests = still_needed(code, tests, template.provided)
    sources = {cell.source.strip() for cell in cells}
    for index, (cell, id_slot) in enumerate(zip(cells, id_slots, strict=True)):
        if index in tests:
            if id_slot and id_slot.is_check:
                parts.append(Part(index, "", [], landmark=id_slot, checks=(id_slot.question,)))
            if kept := of_old_tests[index]:
                parts.append(
                    Part(index, code[index], [replace(s, cell=index) for s in kept], is_code=True)
                )
        elif index in code:
            parts += _code_parts(template, index, code[index], id_slot)
        else:
            landmark = _prose_landmark(template, cell.source, id_slot, sources)
            parts.append(Part(index, cell.source, [], id_slot=id_slot, landmark=landmark))
    _add_named_landmarks(template, parts)
    _place(parts)
    return parts


def _id_slot(template: Template, cell: FileCell) -> Slot | None:
    match cell.metadata:
        case {"nbgrader": {"grade_id": str(name)}} if cell.id not in template.by_id:
            return template.by_id.get(name)
    return template.by_id.get(cell.id or "")


def _code_parts(
    template: Template, index: int, source: str, id_slot: Slot | None
) -> Iterator[Part]:
    everything = [replace(statement, cell=index) for statement in statements_of(source)]
    run: list[Statement] = []
    for statement in (*everything, None):
        if statement:
            merged_prose = statement.kind is Kind.BROKEN and statement.lines <= template.prose_lines
            if statement.kind is not Kind.PLUMBING and not merged_prose:
                run.append(statement)
            named = [name for name in template.checks if name in statement.checks]
            if not (checks := list(template.checks) if "" in statement.checks else named):
                continue
        if run or not everything:
            part = Part(index, source, run, True, len(run) == len(everything), id_slot)
            part.landmark = _code_landmark(template, part)
            yield part
            run, id_slot = [], None
        if statement:
            landmark = template.checks[named[0]] if named else None
            yield Part(index, statement.text, [], landmark=landmark, checks=tuple(checks))


def _prose_landmark(
    template: Template, source: str, id_slot: Slot | None, sources: set[str]
) -> Slot | None:
    same = template.by_source.get(source.strip(), [])
    if id_slot in same or len(same) == 1:
        slot = id_slot if id_slot in same else same[0]
        return slot if slot and slot.cell.kind == "markdown" else None
    told = template.told_by(line_keys(source))
    if (
        id_slot
        and id_slot.cell.kind == "markdown"
        and (id_slot in told or id_slot.cell.role is Role.ANSWER)
    ):
        return id_slot
    # A cell that quotes a prompt is not that prompt, if the prompt is there too.
    edited = (slot for slot, _ in told.most_common() if slot.cell.stub.strip() not in sources)
    return next((slot for slot in edited if slot.cell.kind == "markdown"), None)


def _code_landmark(template: Template, part: Part) -> Slot | None:
    id_slot, statements = part.id_slot, part.statements
    same = template.by_keys.get(tuple(statement.key for statement in statements), [])
    if id_slot in same:
        return id_slot
    binds = {name for statement in statements for name in statement.binds}
    lines = _lines(part)
    told = template.told_by(lines)
    if id_slot and id_slot.is_code_answer:
        if id_slot in told or binds & id_slot.names:
            return id_slot
        # With none of its names, the id stands unless the content is plainly another cell.
        other_answer = id_slot.names and not binds.isdisjoint(template.answers_by_name)
        if not other_answer and not same:
            return id_slot
    if id_slot and id_slot.is_given_code and (id_slot in told or binds & id_slot.binds):
        return id_slot
    if len(same) == 1 and same[0].is_code_answer:
        return same[0]
    marked = any(statement.marked for statement in statements)
    for slot, _ in told.most_common():
        if slot.is_code_answer and (marked or template.vouches(slot, lines)):
            return slot
    return None


def _lines(part: Part) -> frozenset[str]:
    lines = frozenset[str]().union(*(statement.lines for statement in part.statements))
    return lines or line_keys(part.source)


def _add_named_landmarks(template: Template, parts: list[Part]) -> None:
    """Without ids, the first cell that is a given cell, or defines an answer, stands for it."""
    seen = {part.landmark for part in parts}
    for part in parts:
        if part.landmark or not part.statements:
            continue
        same = template.by_keys.get(tuple(statement.key for statement in part.statements), [])
        named = (
            slots
            for statement in part.statements
            for name in sorted(statement.binds)
            if (slots := template.answers_by_name.get(name))
            and (statement.marked or statement.kind is Kind.DEFINITION)
        )
        told = [slot for slot in template.told_by(_lines(part)) if slot.is_code_answer]
        slots = same or next(named, told)
        if len(slots) == 1 and slots[0] not in seen:
            part.landmark = slots[0]
            seen.add(part.landmark)
        elif (
            same and part.id_slot and part.id_slot.is_code_answer
        ):  # an answer just like given code
            part.landmark = part.id_slot


def _place(parts: list[Part]) -> None:
    nearest = None
    for part in parts:
        part.after, nearest = nearest, part.landmark or nearest
    nearest = None
    for part in reversed(parts):
        part.before, nearest = nearest, part.landmark or nearest
