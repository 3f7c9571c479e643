"""Puts the reference's answers in place of a student's wrong ones."""

import ast
from collections.abc import Iterable, Sequence

from grader.assignment import code
from grader.assignment.model import Cell, Notebook
from grader.grading.planner import Order
from grader.submissions import Checkpoint, Piece


def on_reference(notebook: Notebook, order: Order, questions: Iterable[str]) -> Order:
    answers = {c.id: c for name in questions for c in notebook.answers(name) if c.kind == "code"}
    theirs: dict[str | None, list[Piece]] = {anchor: [] for anchor in answers}
    for item in order:
        if isinstance(item, Piece) and item.anchor in answers:
            theirs[item.anchor].append(item)
    replaced: list[Piece | Checkpoint] = []
    for item in order:
        if isinstance(item, Checkpoint):
            deleted = (
                c for c in answers.values() if c.question == item.question and not theirs[c.id]
            )
            replaced += [*(Piece(cell.solution, cell.id) for cell in deleted), item]
        elif item.anchor not in answers:
            replaced.append(item)
        elif item is theirs[item.anchor][-1]:
            cell = answers[item.anchor]
            replaced.append(Piece(cell.solution, cell.id))
            replaced += map(Piece, _extras(theirs[item.anchor], cell))
    return replaced


def _extras(pieces: Sequence[Piece], cell: Cell) -> list[str]:
    """The student's own imports, helpers and variables, which their later answers may use."""
    solution = code.parse(cell.solution)
    later_reads = code.reads(solution) - code.reads(solution, when_called=False)
    functions = (s for s in (solution.body if solution else ()) if isinstance(s, ast.FunctionDef))
    reserved = later_reads.union(cell.names, *map(code.reads, functions))
    kept = []
    for tree in (code.parse(piece.source) for piece in pieces):
        for statement in tree.body if tree else ():
            made = code.binds(statement)
            if made and not reserved & (made | code.changes(statement)):
                try:
                    kept.append(ast.unparse(statement))
                except (ValueError, RecursionError):
                    continue
    return kept
