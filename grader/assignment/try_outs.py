"""Leaves out the cells in which an author calls a check to see its value."""

import ast
import builtins
import re
from collections.abc import Mapping

from grader.assignment import code
from grader.assignment.misplaced import read_by
from grader.assignment.model import Cell, Role
from grader.assignment.source import Source
from grader.errors import GraderError
from grader.results.spec import Question

_UNSEEN = re.compile(r"\bimport +\*|^ *%run ", re.MULTILINE)


def without_try_outs(
    cells: list[Cell], questions: Mapping[str, Question], origin: Source
) -> tuple[list[Cell], list[str]]:
    """Also gives warnings. Students' notebooks have no such function, so the cell would fail."""
    bound = set(dir(builtins)).union(*(code.declared_global(cell.tree) for cell in cells))
    ever_bound = bound.union(*(code.binds(cell.tree) for cell in cells))
    has_unseen_names = any(_UNSEEN.search(cell.solution) for cell in cells if cell.tree)
    private: dict[str, str] = {}  # each check, judge or name that a try-out set, with a refusal
    kept, warnings = [], []
    for cell in cells:
        tree, at = cell.tree, origin.at(cell.number)
        question = questions[cell.question or ""] if cell.role is Role.QUESTION else None
        # A function may read what a later cell defines.
        used = code.needs(tree.body if tree else ()) | (code.reads(tree) - ever_bound)
        used = read_by(question.checks) if question else used - code.binds(tree)
        used |= set() if question else _called_in_magics(tree) - code.binds(tree)
        if has_unseen_names:  # `mean(xs)` is then the imported function, whatever a check is called
            used &= _called_bare(tree) | _called_in_magics(tree)
        tried = sorted(used & private.keys())
        if not tried:
            kept.append(cell)
            bound |= code.binds(tree)
            private = {name: why for name, why in private.items() if name not in bound}
            for name in _functions(question) - bound if question else ():
                private[name] = (
                    f"{at}: `{name}` is private to this question, but {{}} uses it. "
                    "To see a check's value, call it in a cell of its own."
                )
        elif cell.role is not Role.GIVEN:
            raise GraderError(private[tried[0]].replace("{}", origin.within(cell.number)))
        else:
            why = f"{at}: this cell tries out `{tried[0]}`, so students get none of it"
            for name in code.binds(tree) - bound:
                private[name] = f"{why}, but {{}} needs its `{name}`. Split the cell."
            if tree and not all(_is_part(node, tree, {*private}) for node in tree.body):
                warnings.append(f"{why}. If they need the rest, split the cell.")
    return kept, warnings


def _functions(question: Question) -> set[str]:
    judges = (code.binds(code.parse(check.judge or "")) for check in question.checks)
    return {check.name for check in question.checks}.union(*judges)


def _called_bare(tree: ast.Module | None) -> set[str]:
    calls = (node for node in ast.walk(tree or ast.Pass()) if isinstance(node, ast.Call))
    return {code.called(call) for call in calls if not call.args and not call.keywords}


def _called_in_magics(node: ast.AST | None) -> set[str]:
    """`near_zero`, for `%timeit near_zero()`, whose code IPython passes on as a string."""
    calls = (each for each in ast.walk(node or ast.Pass()) if isinstance(each, ast.Call))
    magics = (call for call in calls if code.called(call) in ("run_line_magic", "run_cell_magic"))
    texts = (text.value for call in magics for text in call.args if isinstance(text, ast.Constant))
    return {name for text in texts for name in re.findall(r"(?<![\w.])(\w+)\(\)", str(text))}


def _is_part(statement: ast.stmt, cell: ast.Module, private: set[str]) -> bool:
    feeds = code.binds(statement) & code.reads(cell)
    used = code.reads(statement) | _called_in_magics(statement)
    return bool(feeds or used & private) or code.calls(statement) == {"show"}
