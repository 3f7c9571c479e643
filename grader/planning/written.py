"""Finds written answers, and code answers that ended up in a text cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from grader.assignment import setup_cell
from grader.assignment.markers import PLACEHOLDER
from grader.assignment.model import Role
from grader.planning.lexing import line_key, remarks
from grader.planning.parts import Part
from grader.planning.statements import Kind, statements_of
from grader.planning.template import Slot, Template

_FENCE = re.compile(r"[ \t]*(```|~~~)")
_SENTENCE = re.compile(r"(?:\b[^\W\d_]{1,30}[,.;]? ){5}[^\W\d_]")
_PICTURE = re.compile(r"!\[|<img\b", re.IGNORECASE)
_SHORT_HEADING = re.compile(r"#{1,6} (?:\S{1,40} ?){1,4}")
# What nbgrader's and Otter's stubs, and Colab, put in a notebook.
_STOCK_PHRASE = re.compile(
    r"YOUR ANSWER HERE|Type your answer here, replacing this text|<!-- (?:BEGIN|END) QUESTION -->"
    r"|^_Points:_ [\d.]+$"
)
_STOCK_CELL = re.compile(
    r"Before you turn this problem in|Make sure you have run all cells|colab-badge\.svg"
    r"|To double-check your work, the cell below|# Initialize Otter|# Save your notebook first"
)


@dataclass
class Writing:
    cells: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))  # by question
    answered: set[str] = field(default_factory=set)
    guessed: set[str] = field(default_factory=set)  # questions whose cells only might be answers
    unplaced: list[int] = field(default_factory=list)  # cells with prose that fits no question


def find_writing(template: Template, parts: list[Part], manual: set[str]) -> Writing:
    """`manual` questions take prose even when the stub has no cell for it."""
    text_slots = [s for s in template.slots if s.cell.role is Role.ANSWER and not s.is_code_answer]
    with_code = {slot.question for slot in template.answers}
    owners = {template.notebook.owner(template.questions[name]).name for name in manual}
    written = {slot.question for slot in text_slots} | (manual & owners) - with_code
    writing = Writing()
    loose, pictures = [], []
    maybe: dict[str, set[int]] = defaultdict(set)  # what may answer a question with no other text
    in_own_cell: set[str] = set()
    vacant = set(text_slots) - {part.landmark for part in parts}
    unmet = _unmet_lines(template, parts)
    for part in parts:
        own = next((s for s in (part.landmark, part.id_slot) if s and s in text_slots), None)
        in_place = not part.is_code and not part.landmark and any(map(part.stands_at, vacant))
        if not _is_prose(template, part, own is not None or in_place, unmet):
            for name in written.intersection(
                _questions_at(template, part) if _is_added(part) else ()
            ):
                maybe[name].add(part.cell)  # such as `%%latex`, or code that shows a photograph
            continue
        questions = [own.question] if own else list(_questions_at(template, part))
        takers = [name for name in questions if name in written or name in manual]
        is_new_text = not part.is_code and not part.landmark
        for name in takers or (questions[:1] if is_new_text else []):
            writing.cells[name].add(part.cell)
        writing.answered.update(takers)
        in_own_cell.update(takers if own else ())
        if not takers and not _is_code(part):
            loose.append(part.cell)
            if _PICTURE.search(part.source):
                pictures.append(part.cell)
        # "See below": an answer may go on past its check, up to the stub's next cell.
        above = None if own or in_place or part.landmark or part.is_code else part.after
        if above and above.is_check and above.question in manual:
            writing.cells[above.question].add(part.cell)
            maybe[above.question].add(part.cell)
    for part in (part for part in parts if _has_lost_lines(part, unmet)):
        for name in written.intersection(_questions_at(template, part)) - writing.answered:
            writing.cells[name].add(part.cell)
            writing.answered.add(name)
    if loose and (unanswered := written - in_own_cell):
        writing.unplaced, writing.guessed = loose, unanswered - writing.answered
        writing.answered |= unanswered
        for name in unanswered:
            writing.cells[name].update(loose)
    for name in written:
        writing.cells[name].update(pictures)
        if maybe[name] and name not in writing.answered - writing.guessed:
            writing.cells[name] |= maybe[name]
            writing.answered.add(name)
            writing.guessed.add(name)
    return writing


def _has_lost_lines(part: Part, unmet: Counter[str]) -> bool:
    """Deleting the other options from a prompt is one way to choose."""
    if part.is_code or not part.landmark or _is_intact(part):
        return False
    lines = (line for line in _lines(part.landmark.cell.stub) if not _STOCK_PHRASE.search(line))
    return any(line.strip() and unmet[line_key(line)] > 0 for line in lines)


def _is_added(part: Part) -> bool:
    """Whether it is code of the student's own, which belongs to no cell of the stub."""
    is_own = not (part.landmark or part.checks or any(s.slot for s in part.statements))
    return is_own and any(statement.kind is not Kind.IMPORT for statement in part.statements)


def _is_code(part: Part) -> bool:
    """Even if it is commented out."""
    source = re.sub(r"(?m)^[ \t]*#+ ?", "", part.source) if part.is_code else ""
    statements = part.statements or [s for s in statements_of(source) if s.calls or s.binds]
    return any(statement.kind is not Kind.BROKEN for statement in statements)


def _questions_at(template: Template, part: Part) -> Iterator[str]:
    """The questions in whose stretch of the notebook this could stand."""
    after = part.landmark or part.after
    high = part.landmark or part.before
    low = after.position if after else -1
    if part.landmark and part.landmark.is_check:
        low -= 1  # a comment in the check's own cell
    for name, check in template.checks.items():
        inside = check.opens <= low < check.position
        if inside or (low < check.position and (not high or check.opens < high.position)):
            yield name


def _is_intact(part: Part) -> bool:
    return bool(part.landmark and part.source.strip() == part.landmark.cell.stub.strip())


def _unmet_lines(template: Template, parts: list[Part]) -> Counter[str]:
    """The stub's lines that no intact cell accounts for. A further copy of a line is an answer."""
    intact = {part.landmark for part in parts if _is_intact(part)}
    stubs = (slot.cell.stub for slot in template.slots if slot not in intact)
    return Counter(line_key(line) for stub in stubs for line in _lines(stub))


def _lines(source: str) -> list[str]:
    return PLACEHOLDER.sub("", source).split("\n")


def _is_prose(template: Template, part: Part, in_own_cell: bool, unmet: Counter[str]) -> bool:
    """Whether the student wrote something here that is not the stub's. It uses up `unmet`."""
    if _is_intact(part):
        return False
    is_check = bool(part.checks)
    source = "\n".join(statement.text for statement in part.statements)
    source = source or ("" if part.is_code and not part.whole else part.source)
    if _STOCK_CELL.search(source[:2000]) or setup_cell.label_in(source):
        return False
    among_code = (is_check or bool(part.statements)) and not in_own_cell
    typed_as_code = not part.landmark and any(s.kind is Kind.BROKEN for s in part.statements)
    if among_code and not typed_as_code:
        source = "\n".join(remarks(source))
    new = []
    for line in _lines(source):
        key, text = line_key(line), _STOCK_PHRASE.sub("", line).strip()
        if part.is_code and not in_own_cell:
            is_given = key in template.lines or (among_code and line in template.remarks)
        else:
            is_given = unmet[key] > 0
            unmet[key] -= 1
        # In its own cell, `∞` or `<` is an answer.
        says = text.strip("*_#`. \t") if in_own_cell else any(map(str.isalnum, text))
        if says and not is_given:
            new.append(text)
    if among_code:
        return any(map(_SENTENCE.search, new))
    return any(in_own_cell or part.is_code or not _SHORT_HEADING.fullmatch(line) for line in new)


def code_in(template: Template, part: Part) -> tuple[str, set[Slot]]:
    """A text cell as code, line for line, and the answers that it holds."""
    if part.landmark or part.checks:
        return "", set()
    lines = part.source.split("\n")
    if any(map(_FENCE.match, lines)):
        inside = False
        for number, line in enumerate(lines):
            fence = bool(_FENCE.match(line))
            lines[number] = line if inside and not fence else ""
            inside ^= fence
    source = "\n".join(lines)
    statements = statements_of(source)
    sound = [statement for statement in statements if statement.kind is not Kind.BROKEN]
    slots = {
        slot
        for statement in sound
        for name in statement.binds
        for slot in template.answers_by_name.get(name, ())
        if not slot.is_untouched(statement)
    }
    if any("(" in statement.key for statement in sound):
        marked = any(statement.marked for statement in statements)
        slots.update(
            slot
            for slot in template.answers
            if slot is part.id_slot
            or (not slot.names and part.stands_at(slot) and (marked or sound == list(statements)))
        )
    if slots and len(sound) < len(statements):  # words around the code
        lines = [""] * len(lines)
        for statement in sound:
            own = statement.text.split("\n")
            lines[statement.line : statement.line + len(own)] = own
        source = "\n".join(lines)
    return source, slots
