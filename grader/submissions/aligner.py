"""Lines a student's cells up with the assignment. docs/submissions.md has the rules."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from grader.assignment import setup_cell
from grader.assignment.model import Notebook, Role
from grader.assignment.notebook_file import FileCell
from grader.results.record import Text
from grader.submissions import repairs
from grader.submissions.blocks import Block, cut_blocks
from grader.submissions.claims import claim_answers
from grader.submissions.copies import Choice, choose_copies
from grader.submissions.givens import Copies, claim_givens
from grader.submissions.model import Alignment
from grader.submissions.ordering import Schedule, group_answers
from grader.submissions.parts import Part, read_parts
from grader.submissions.paths import Paths
from grader.submissions.statements import Kind
from grader.submissions.template import Template
from grader.submissions.written import Writing, code_in, find_writing

_MOST_REPAIRS = 30


@dataclass(frozen=True)
class _Reading:
    parts: list[Part]
    givens: Copies
    blocks: list[Block]
    choice: Choice


class Aligner:
    def __init__(self, notebook: Notebook, files: Sequence[str]) -> None:
        self.template = Template(notebook)
        self._manual = {question.name for question in notebook.questions if question.manual}
        # The work for an old tool's task may be anywhere in the notebook.
        self._tasks = {q.name for q in notebook.questions if q.manual and q.imported}
        self._paths = Paths(files)

    def align(self, cells: list[FileCell]) -> Alignment:
        reading, revived = self._read_all(cells)
        writing = find_writing(self.template, reading.parts, self._manual)
        schedule = Schedule(self.template, reading.blocks, group_answers(reading.blocks))
        told = [
            *repairs.about_text_cells(revived, writing.unplaced),
            *self._paths.mend(schedule.order),
            *repairs.about_givens(self.template, reading.givens),
            *repairs.about_answers(reading.choice),
            *repairs.about_broken_code(reading.blocks),
            *repairs.about_order(schedule.early),
        ]
        return Alignment(
            order=tuple(schedule.order),
            answers=self._answers(cells, reading.blocks, writing),
            attempted=self._attempted(reading, writing),
            unseen=self._unseen(cells),
            repairs=tuple(dict.fromkeys(told))[:_MOST_REPAIRS],
        )

    def count_attempts(self, cells: list[FileCell]) -> int:
        """How many questions have an answer, leaving out text that only might be one."""
        reading, _ = self._read_all(cells)
        writing = find_writing(self.template, reading.parts, self._manual)
        sure = writing.answered - writing.guessed
        return len(sure | reading.choice.questions)

    def _read_all(self, cells: list[FileCell]) -> tuple[_Reading, dict[int, str]]:
        """Also gives the text cells that were read as code."""
        code = {n: cell.source for n, cell in enumerate(cells) if cell.kind == "code"}
        reading = self._read(cells, code)
        revived = dict(self._code_in_text(reading))
        return self._read(cells, code | revived) if revived else reading, revived

    def _read(self, cells: list[FileCell], code: Mapping[int, str]) -> _Reading:
        parts = read_parts(self.template, cells, code)
        givens = claim_givens(self.template, parts)
        claim_answers(self.template, parts)
        blocks = cut_blocks(parts, givens.first)
        return _Reading(parts, givens, blocks, choose_copies(self.template, blocks))

    def _code_in_text(self, reading: _Reading) -> Iterator[tuple[int, str]]:
        waiting = {s for s in self.template.answers if not reading.choice.is_attempted(s)}
        for part in reading.parts if waiting else ():
            if not part.is_code:
                source, slots = code_in(self.template, part)
                if slots & waiting:
                    yield part.cell, source

    def _answers(
        self, cells: list[FileCell], blocks: list[Block], writing: Writing
    ) -> dict[str, tuple[Text, ...]]:
        answers = {}
        code = _code_by_question(self.template, blocks)
        for name in self.template.checks:
            prose = writing.cells[name]
            texts = [
                (block.part.cell, Text("code", block.source.strip("\n")))
                for block in code[name]
                if block.part.cell not in prose
            ]
            for n in prose:
                texts.append(
                    (n, Text("code" if cells[n].kind == "code" else "markdown", cells[n].source))
                )
            answers[name] = tuple(text for _, text in sorted(texts, key=lambda pair: pair[0]))
        return answers

    def _attempted(self, reading: _Reading, writing: Writing) -> frozenset[str]:
        slots = self.template.slots
        attempted = writing.answered | reading.choice.questions
        with_cells = {slot.cell.question for slot in slots if slot.cell.role is Role.ANSWER}
        last = bool(attempted) or not with_cells
        added = (s for block in reading.blocks if block.is_added for s in block.statements)
        has_work = bool(attempted) or any(s.kind in (Kind.OTHER, Kind.DEFINITION) for s in added)
        for name in self.template.checks:
            if name in with_cells:
                last = name in attempted
            elif last or (name in self._tasks and has_work):
                attempted.add(name)
        return frozenset(attempted)

    def _unseen(self, cells: list[FileCell]) -> frozenset[str]:
        labels = filter(None, (setup_cell.label_in(cell.source) for cell in cells))
        listed = {name for label in labels for name in label.questions}
        questions = frozenset(self.template.checks)
        return questions - listed if questions & listed else frozenset()


def _code_by_question(template: Template, blocks: list[Block]) -> dict[str, list[Block]]:
    """Each question's answers, the added code up to its check, and the helpers that they use."""
    chosen: dict[str, set[Block]] = defaultdict(set)
    helpers: dict[str, Block] = {}
    question = ""
    for block in blocks:
        if block.slot:
            question = (block.slot.cell.question or "") if block.slot.is_code_answer else ""
        else:
            for statement in block.statements:
                if statement.kind is not Kind.IMPORT:
                    helpers |= {n: block for n in statement.binds if n not in helpers}
        if question and block.statements:
            chosen[question].add(block)
    for name in template.given_names | template.answers_by_name.keys():
        helpers.pop(name, None)
    for own in chosen.values() if helpers else ():
        pending = [name for block in own for name in block.reads - block.binds]
        while pending:
            if (helper := helpers.get(pending.pop())) and helper not in own:
                own.add(helper)
                pending += helper.reads
    return {name: [b for b in blocks if b in chosen[name]] for name in template.checks}
