"""Finds answers that seem to be there only because another cell made the same name."""

import ast
from collections.abc import Iterable

from grader.assignment import code
from grader.assignment.model import Notebook, Role
from grader.grading.normal_form import normal_form
from grader.results.observation import Outcome


def contested_names(notebook: Notebook) -> dict[str, tuple[str, ...]]:
    """By question: what its answers make afresh, and a cell of no answer to it also makes."""
    cells = notebook.code_cells(Role.GIVEN, Role.ANSWER)
    contested = {}
    for question in notebook.questions:
        own = [code.parse(cell.solution) for cell in cells if cell.question == question.name]
        others = (code.parse(cell.solution) for cell in cells if cell.question != question.name)
        elsewhere = set[str]().union(*map(code.binds, others))
        if names := sorted(made_afresh(own) & {*question.names} & elsewhere):
            contested[question.name] = tuple(names)
    return contested


def made_afresh(trees: Iterable[ast.Module | None]) -> set[str]:
    """The names that these cells bind without first reading them."""
    made: set[str] = set()
    inherited: set[str] = set()
    for statement in (statement for tree in trees if tree for statement in tree.body):
        inherited |= code.reads(statement, when_called=False) - made
        made |= code.binds(statement)
    return made - inherited


def makes(source: str, outcome: Outcome, file: str, name: str) -> bool:
    """Whether this cell bound or changed the name before any failure stopped it."""
    if outcome.over_limit:
        return False
    frames = outcome.raised.frames if outcome.raised else ()
    failed_at = next((frame.line for frame in frames if frame.file == file), 0)
    tree = code.parse(normal_form(source))
    for statement in tree.body if tree else ():
        if outcome.raised and (statement.end_lineno or 0) >= failed_at:
            return False
        star = isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*"
        if star or name in code.binds(statement) | code.changes(statement) | code.declared_global(
            statement
        ):
            return True
    return False
