"""What the stubs of nbgrader and Otter have that ours do not, and the reverse."""

import re
from collections.abc import Mapping

from grader.assignment.model import Cell, Role
from grader.assignment.notebook_file import FileCell
from grader.planning.effects import ANY_NAME
from grader.planning.statements import Kind, Statement, statements_of

# An imported assignment marks with these a cell that old stubs lack, and a line that they had.
ADDED_ID = "mlgrader-added-"
OLD_PROMPT = "#>"

_TESTS = re.compile(r"\b(?:assert|raise|try:)")
_PLACEHOLDERS = frozenset({"...", "raiseNotImplementedError()"})


def is_old_test(cell: FileCell, id_slot: Cell | None) -> bool:
    """Whether it is a test cell of an nbgrader stub, which the question's checks replace."""
    is_question = id_slot is not None and id_slot.role is Role.QUESTION
    match cell.metadata:
        case {"nbgrader": {"grade": True, **flags}} if not flags.get("solution"):
            # A pasted copy keeps the metadata, whatever is then typed into it.
            return bool(_TESTS.search(cell.source)) or (is_question and "def " not in cell.source)
    return is_question and "assert" in cell.source and "grader.check" not in cell.source


def still_needed(
    code: Mapping[int, str], tests: set[int], provided: frozenset[str]
) -> dict[int, list[Statement]]:
    """The statements of each old test that make a name which the student's own code relies on.

    `provided` are the names that given cells, answers and public assertions define.
    """
    wanted: set[str] = set()
    deferred: set[str] = set()  # by functions, which may be called further down
    for index in code.keys() - tests if tests else ():
        deferred.update(*(s.reads - s.needs for s in statements_of(code[index])))
    kept: dict[int, list[Statement]] = {index: [] for index in tests}
    for index in sorted(code, reverse=True) if tests else ():
        for statement in reversed(statements_of(code[index])):
            if index in tests:
                starred = ANY_NAME in statement.changes
                if statement.binds & provided or not (
                    starred or statement.binds & (wanted | deferred)
                ):
                    continue
                kept[index].insert(0, statement)
            wanted = (wanted - statement.binds) | statement.needs
    return kept


def is_old_prompt(statement: Statement, stub_lines: frozenset[str]) -> bool:
    """Whether it is nothing but lines of the old stub, with one still to be filled in."""
    prompts = {line for line in statement.lines if OLD_PROMPT + line in stub_lines}
    unfinished = statement.lines & _PLACEHOLDERS or statement.key.endswith(":")
    is_open = prompts or (unfinished and statement.kind is Kind.BROKEN)
    return bool(is_open) and statement.lines - prompts <= stub_lines | _PLACEHOLDERS
