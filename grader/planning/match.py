"""A student's cells, matched with the stub's. Nothing here changes what runs first."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate

from grader.assignment import setup_cell
from grader.assignment.model import Role
from grader.assignment.notebook_file import FileCell
from grader.planning.claims import claim_answers, claim_givens
from grader.planning.dependencies import Dependencies
from grader.planning.named_answers import Work, written_for
from grader.planning.parts import Part, read_parts
from grader.planning.pasted import text_of
from grader.planning.statements import Kind, Statement
from grader.planning.template import Slot, Template
from grader.planning.written import code_in, find_writing
from grader.results.record import Text

_SET_UP = re.compile(r"\s*[!%](pip|conda|apt)")
_WORD = re.compile(r"[^\s#\"]+")


class Match:
    def __init__(
        self,
        template: Template,
        cells: Sequence[FileCell],
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        """`files` are the student's copies of the modules and files that questions name."""
        self.template, self.cells, self.work = template, cells, Work(cells, files or {})
        self.named = {
            name: written_for(template.notebook, self.work, question)
            for name, question in template.questions.items()
            if question.answer or question.files
        }
        code = {n: cell.source for n, cell in enumerate(cells) if cell.kind == "code"}
        self._read(code)
        self.text_cells = dict(self._code_in_text())  # answers that were saved as Markdown
        if self.text_cells:
            self._read(code | self.text_cells)
        manual = {name for name, question in template.questions.items() if question.manual}
        self.writing = find_writing(template, self.parts, manual)
        # After which part each question's own stretch of the notebook ends.
        self.ends = {name: self._end_of(check) for name, check in template.checks.items()}
        # What the student wrote for an answer below that: a correction, or an experiment.
        self.later = {
            statement
            for number, part in enumerate(self.parts)
            for statement in part.statements
            if statement.answer and number > self.ends.get(statement.question, number)
        }

    def _read(self, code: Mapping[int, str]) -> None:
        self.parts = read_parts(self.template, self.cells, code)
        self.statements = [statement for part in self.parts for statement in part.statements]
        for part in self.parts:  # a cell's last value is the next cell's `_`
            if part.statements and (last := part.statements[-1]).kind is Kind.OTHER:
                last.binds |= {"_"} if last.head not in ("print", "display") else set()
        self.copies = claim_givens(self.template, self.parts)
        self.originals = {copy: given for given, copy in self.copies.items()}
        self.dependencies = Dependencies(self.statements)
        claim_answers(self.template, self.parts, self.dependencies)
        self.worked = {s.slot for s in self.statements if s.slot and self.is_work(s)}

    def is_work(self, statement: Statement) -> bool:
        """Whether it is part of an answer, and more than the stub had or a look at a value."""
        if not (slot := statement.answer) or slot.is_untouched(statement):
            return False
        if statement.kind is Kind.IMPORT:
            return bool(statement.binds & slot.names)
        does_something = statement.acts or statement.defines or statement.kind is Kind.BROKEN
        return bool(
            does_something or not slot.names or self.template.questions[slot.question].manual
        )

    @cached_property
    def attempted(self) -> frozenset[str]:
        attempted = self.writing.answered | self.sure_attempts
        with_cells = {s.question for s in self.template.slots if s.cell.role is Role.ANSWER}
        with_cells.update(self.named)
        last = bool(attempted) or not with_cells
        added = (s for s in self.statements if s.slot is None)
        has_work = bool(attempted) or any(s.kind in (Kind.OTHER, Kind.DEFINITION) for s in added)
        for name, question in self.template.questions.items():
            # The work for an old tool's task may be anywhere in the notebook.
            is_task = question.manual and (question.imported or question.whole_notebook)
            if name in with_cells:
                last = name in attempted
            elif last or (is_task and has_work):
                attempted.add(name)
        return frozenset(attempted)

    @cached_property
    def counts(self) -> list[int]:
        """The number that "Restart and run all" gives each cell."""
        return list(
            accumulate(int(c.kind == "code" and bool(c.source.strip())) for c in self.cells)
        )

    @property
    def sure_attempts(self) -> set[str]:
        """The questions that have an answer, leaving out text that only might be one."""
        written = self.writing.answered - self.writing.guessed
        named = {name for name, texts in self.named.items() if texts}
        return written | named | {slot.question for slot in self.worked if not slot.cell.is_shared}

    def gist(self, question: str) -> set[str]:
        """Its statements and words, which an export of the same notebook has too."""
        work = (s for s in self.statements if s.question == question and self.is_work(s))
        texts = [self.cells[number].source for number in self.writing.cells[question]]
        texts += (text.source for text in self.named.get(question, ()))
        return {s.key for s in work}.union(*(_WORD.findall(t) for t in texts))

    def unrecognised(self) -> list[int]:
        """The cells with the student's own code, if none is plainly an answer: all in `main()`."""
        cells = []
        for part in self.parts if not any(self.named.values()) else ():
            for statement in part.statements:
                if (slot := statement.slot) and self.is_work(statement):
                    is_named = statement.touches & slot.names or not self.template.answers_by_name
                    if is_named or part.id_slot is slot or (part.landmark and not slot.names):
                        return []
                elif slot:
                    continue
                computes = statement.acts and statement.defines  # not `NAME = "Ann"`
                if computes or statement.kind is Kind.DEFINITION:
                    cells.append(part.cell)
        return cells

    @cached_property
    def unseen(self) -> frozenset[str]:
        """The questions that were added after this student got the stub."""
        labels = filter(None, (setup_cell.label_in(cell.source) for cell in self.cells))
        listed = {name for label in labels for name in label.questions}
        questions = frozenset(self.template.checks)
        return questions - listed if questions & listed else frozenset()

    def is_left_over(self, question: str) -> bool:
        """Whether it has no attempt, and other cells have given its names a value."""
        slots, names = self.template.answers_to(question), self.template.names_of(question)
        others = (s for s in self.statements if s.slot not in slots and not s.blank)
        return question not in self.attempted and any(
            self.dependencies.touches(statement) & names for statement in others
        )

    def answer(self, question: str, used: Sequence[Statement]) -> tuple[Text, ...]:
        """What a reader is shown. `used` are the statements that its checks depended on."""
        own = self._in_stretch[question].union(
            s for s in used if s.slot is None or s.question == question
        )
        prose = self.writing.cells[question]
        texts = []
        for part in self.parts:
            shown = [
                s for s in part.statements if s in own and not (s.slot and s.slot.cell.is_shared)
            ]
            work = (s for s in shown if s.kind is not Kind.IMPORT and not _SET_UP.match(s.text))
            if part.cell not in prose and (any(s.slot for s in shown) or any(work)):
                whole = part.whole and len(shown) == len(part.statements)
                source = part.source if whole else "\n".join(s.text for s in shown)
                texts.append((part.cell, Text("code", source.strip("\n"))))
        for number in prose:
            texts.append((number, text_of(self.cells[number])))
        texts.sort(key=lambda pair: pair[0])
        return (*self.named.get(question, ()), *(text for _, text in texts))

    @cached_property
    def _in_stretch(self) -> dict[str, set[Statement]]:
        """Each question's answers, and the added code between them and its check."""
        found: dict[str, set[Statement]] = defaultdict(set)
        question = ""
        for part in self.parts:
            question = "" if part.landmark else question
            for statement in part.statements:
                if statement.slot:
                    question = statement.question if statement not in self.later else ""
                found[question].add(statement)
        return found

    def _code_in_text(self) -> Iterator[tuple[int, str]]:
        waiting = set(self.template.answers) - self.worked
        for part in self.parts if waiting else ():
            if not part.is_code:
                source, slots = code_in(self.template, part)
                if slots & waiting:
                    yield part.cell, source

    def _end_of(self, check: Slot) -> int:
        """The last part before the question's check, or before where that would stand."""
        first = self._first_work.get(check.question)
        if first is None:  # after whatever comes before it in the stub
            positions = enumerate(self._positions)
            first = max((n for n, at in positions if at and min(at) < check.position), default=-1)
        end, interrupted = first, False
        for number, part in enumerate(self.parts[first + 1 :], first + 1):
            here = self._positions[number]
            if check.question in part.checks:
                return number - 1
            if here and min(here) > check.position:
                break
            # The student's own text, such as "Extra:", ends the answer unless its check follows.
            interrupted |= not part.is_code and not part.landmark and not part.checks
            if (part.landmark and check.opens < part.landmark.position) or not interrupted:
                end = number
        return end

    @cached_property
    def _first_work(self) -> dict[str, int]:
        """For each question, the part by which all its answers have been begun."""
        starts: dict[Slot, tuple[int, int]] = {}
        for number, part in enumerate(self.parts):
            for statement in filter(self.is_work, part.statements):
                assert statement.slot
                # Its own cell counts before one in its place, and that before any other.
                rank = -2 if part.landmark is statement.slot else -part.stands_at(statement.slot)
                starts[statement.slot] = min(starts.get(statement.slot, (1, 0)), (rank, number))
        first: dict[str, int] = {}
        for slot, (_, number) in starts.items():
            first[slot.question] = max(first.get(slot.question, -1), number)
        return first

    @cached_property
    def _positions(self) -> list[set[int]]:
        return [_positions(part) for part in self.parts]


def _positions(part: Part) -> set[int]:
    slots = (part.landmark, *(statement.slot for statement in part.statements))
    return {slot.position for slot in slots if slot}
