"""Finds answers that seem to be there only because another cell made the same name."""

import ast
from collections.abc import Iterable

from grader.assignment import code
from grader.assignment.model import Notebook, Role
from grader.grading.normal_form import normal_form
from grader.results.observation import Outcome


def contested_names(notebook: Notebook) -> dict[str, tuple[str, ...]]:
    """By "question/check": what it needs that the answer makes afresh, and another cell too."""
    cells = notebook.code_cells(Role.GIVEN, Role.ANSWER)
    contested = {}
    for question in notebook.questions:
        own = [code.parse(cell.solution) for cell in cells if cell.question == question.name]
        others = (code.parse(cell.solution) for cell in cells if cell.question != question.name)
        elsewhere = set[str]().union(*map(code.binds, others))
        names = made_afresh(own) & {*question.names} & elsewhere
        for check in question.checks:
            if needed := names & _needed(check.source, notebook):
                contested[f"{question.name}/{check.name}"] = tuple(sorted(needed))
    return contested


def _needed(source: str, notebook: Notebook) -> set[str]:
    """The names that a check reads, itself or through given code."""
    trees = (code.parse(cell.stub) for cell in notebook.code_cells(Role.GIVEN))
    statements = [statement for tree in trees if tree for statement in tree.body]
    needed = code.reads(code.parse(source))
    for statement in reversed(statements):
        if needed & (code.binds(statement) | code.changes(statement, surely=True)):
            needed |= code.reads(statement)
    return needed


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
        refits = "fit" in code.calls(statement) and name in code.reads(statement)
        if (
            star
            or refits
            or name
            in code.binds(statement) | code.changes(statement) | code.declared_global(statement)
        ):
            return True
    return False
