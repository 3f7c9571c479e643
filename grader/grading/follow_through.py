"""Puts the reference's answers in place of a student's wrong ones."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import replace

from grader.assignment import code
from grader.assignment.model import Cell, Notebook
from grader.grading.planner import Order
from grader.submissions import Checkpoint, Piece

_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


def on_reference(notebook: Notebook, order: Order, questions: Sequence[str]) -> list[Order]:
    """The orders that are worth a try.

    A wrong answer can spoil the given data, so first it is left out. But later answers may need
    what else it made, so unless it only defines things, it is then run ahead of the reference's.
    """
    anchors = {cell.id for name in questions for cell in notebook.answers(name)}
    theirs = (item for item in order if isinstance(item, Piece) and item.anchor in anchors)
    acts = any(not isinstance(s, _DEFINITIONS) for piece in theirs for s in _statements(piece))
    return [_order(notebook, order, questions, first) for first in (False, True)[: 1 + acts]]


def _order(notebook: Notebook, order: Order, questions: Iterable[str], theirs_first: bool) -> Order:
    answers = {c.id: c for name in questions for c in notebook.answers(name) if c.kind == "code"}
    theirs: dict[str | None, list[Piece]] = {anchor: [] for anchor in answers}
    for item in order:
        if isinstance(item, Piece) and item.anchor in answers:
            theirs[item.anchor].append(item)
    wrong_definitions = {
        ast.dump(statement)
        for anchor, cell in answers.items()
        for piece in theirs[anchor]
        for statement in _statements(piece)
        if isinstance(statement, ast.FunctionDef) and statement.name in cell.names
    }
    replaced: list[Piece | Checkpoint] = []
    for item in order:
        if isinstance(item, Checkpoint):
            deleted = (
                c for c in answers.values() if c.question == item.question and not theirs[c.id]
            )
            replaced += [*(Piece(cell.solution, cell.id) for cell in deleted), item]
        elif item.anchor not in answers:
            replaced.append(_without(item, wrong_definitions))
        elif item is theirs[item.anchor][-1]:
            replaced += _in_place_of(theirs[item.anchor], answers[item.anchor], theirs_first)
    return replaced


def _in_place_of(pieces: Sequence[Piece], cell: Cell, theirs_first: bool) -> list[Piece]:
    """The reference's answer, among the student's own names, which their later answers may use."""
    solution = code.parse(cell.solution)
    statements = [statement for piece in pieces for statement in _statements(piece)]
    functions = (s for s in (solution.body if solution else ()) if isinstance(s, ast.FunctionDef))
    reserved = set(cell.names).union(*map(code.reads, functions))
    extras = [
        s for s in statements if code.binds(s) and not reserved & (code.binds(s) | code.changes(s))
    ]
    first = [Piece(piece.source) for piece in pieces if theirs_first]
    if first:
        extras = [s for s in extras if code.reads(s, when_called=False) & {*cell.names}]
    return [*first, Piece(cell.solution, cell.id), *(Piece(_text([s])) for s in extras)]


def _without(piece: Piece, definitions: set[str]) -> Piece:
    """A wrong function that was pasted into a later cell would undo the reference's."""
    statements = _statements(piece)
    kept = [
        s for s in statements if not (isinstance(s, ast.FunctionDef) and ast.dump(s) in definitions)
    ]
    return piece if len(kept) == len(statements) else replace(piece, source=_text(kept))


def _statements(piece: Piece) -> list[ast.stmt]:
    tree = code.parse(piece.source)
    return tree.body if tree else []


def _text(statements: list[ast.stmt]) -> str:
    try:
        return "\n".join(map(ast.unparse, statements))
    except (ValueError, RecursionError):
        return ""
