"""Lines a student's cells up with the assignment."""

from collections.abc import Sequence

from grader.assignment.model import Notebook, Role
from grader.assignment.notebook_file import FileCell
from grader.results.record import Text
from grader.submissions.model import Alignment, Checkpoint, Piece


class Aligner:
    def __init__(self, notebook: Notebook, files: Sequence[str]) -> None:
        self._notebook = notebook

    def align(self, cells: list[FileCell]) -> Alignment:
        by_id = {cell.id: (index, cell) for index, cell in enumerate(cells)}
        order: list[Piece | Checkpoint] = []
        answers: dict[str, tuple[Text, ...]] = {}
        attempted = set()
        for cell in self._notebook.cells:
            if cell.role is Role.GIVEN and cell.kind == "code":
                order.append(Piece(cell.stub, cell.id))
            elif cell.role is Role.QUESTION and cell.question:
                order.append(Checkpoint(cell.question))
            elif cell.question and cell.id in by_id:
                index, theirs = by_id[cell.id]
                text = Text(cell.kind, theirs.source)
                answers[cell.question] = (*answers.get(cell.question, ()), text)
                if theirs.source != cell.stub:
                    attempted.add(cell.question)
                if cell.kind == "code":
                    order.append(Piece(theirs.source, cell.id, index))
        return Alignment(tuple(order), answers, frozenset(attempted))
