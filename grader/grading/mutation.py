"""Makes small changes to the reference's solutions, to find those that no check notices."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from grader.assignment import code
from grader.assignment.definitions import definitions
from grader.assignment.model import Cell, Module, Notebook, Role
from grader.grading.answer_key import AnswerKey
from grader.results.scoring import passed

_OPERATORS: dict[type[ast.AST], Any] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Pow: ast.Mult,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.USub: ast.UAdd,
}
_PAIRS = [("mean", "sum"), ("min", "max"), ("argmin", "argmax"), ("reduce_mean", "reduce_sum")]
_PAIRS += [("idxmin", "idxmax"), ("any", "all"), ("zeros", "ones")]
_FUNCTIONS = dict(_PAIRS) | {second: first for first, second in _PAIRS}


@dataclass(frozen=True)
class Mutant:
    question: str
    home: str  # the id of its cell or module
    place: str
    before: str
    after: str
    source: str  # the whole cell or module


def survivors(key: AnswerKey) -> tuple[list[Mutant], int]:
    """The changes that still earn full marks, and how many were tried."""
    notebook = key.notebook
    homes: list[Cell | Module] = [*notebook.modules, *notebook.code_cells(Role.ANSWER)]
    mutants = [mutant for home in homes for mutant in _mutants(home, _owners(notebook, home))]
    alive = mutants
    for whole_notebook in (False, True):  # most fall at their own question, which is quicker
        tried = key.reference.runs.each(partial(_survivor, key, whole_notebook), alive)
        alive = [mutant for mutant in tried if mutant]
    return sorted(alive, key=mutants.index), len(mutants)


def _survivor(key: AnswerKey, whole_notebook: bool, mutant: Mutant) -> Mutant | None:
    tries = key.submit({mutant.home: mutant.source}, "" if whole_notebook else mutant.question)
    return mutant if all(passed(best.result) for best in tries.best.values()) else None


def _owners(notebook: Notebook, home: Cell | Module) -> dict[int, str]:
    """The first question with checks that owns each line, from 1."""
    owners, found = dict[int, str](), definitions(home.solution)
    for question in (q for q in reversed(notebook.questions) if not q.manual):
        names = [named.name for named in question.answer if named.home == home.id]
        if isinstance(home, Cell) and not home.is_shared and home.question == question.name:
            names = [""]
        for name in names:
            first, end = (
                (found[name].first, found[name].end) if name else (0, home.solution.count("\n") + 1)
            )
            owners |= dict.fromkeys(range(first + 1, end + 1), question.name)
    return owners


def _mutants(home: Cell | Module, owners: dict[int, str]) -> Iterator[Mutant]:
    tree = code.parse(home.solution)
    assert tree is not None
    lines, given = home.solution.split("\n"), set(home.stub.split("\n"))
    where = f"cell {home.number}" if isinstance(home, Cell) else home.id
    axes = {
        id(node.value)
        for node in ast.walk(tree)
        if isinstance(node, ast.keyword) and node.arg == "axis"
    }
    never_run = {
        id(node)
        for branch in ast.walk(tree)
        if isinstance(branch, ast.If) and ast.unparse(branch.test) == "not grader.is_grading()"
        for statement in branch.body
        for node in ast.walk(statement)
    }
    for position, node in enumerate(ast.walk(tree)):
        line = getattr(node, "lineno", 0)
        if line in owners and lines[line - 1] not in given and id(node) not in never_run:
            changed = copy.deepcopy(tree)
            twin = list(ast.walk(changed))[position]
            if _change(twin, is_axis=id(node) in axes):
                texts = map(ast.unparse, (node, twin, changed))
                yield Mutant(owners[line], home.id, f"{where}, line {line}", *texts)


def _change(node: ast.AST, is_axis: bool) -> bool:
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) | ast.UnaryOp(op=op) if (
            type(op) in _OPERATORS
        ):
            node.op = _OPERATORS[type(op)]()
        case ast.Compare(ops=[op, *_]) if type(op) in _OPERATORS:
            node.ops[0] = _OPERATORS[type(op)]()
        case ast.Constant(value=bool(value)):
            node.value = not value
        case ast.Constant(value=int(value) | float(value)):
            node.value = 0 if is_axis and value else value + 1
        case ast.Call(func=ast.Attribute(attr=name) as function) if name in _FUNCTIONS:
            function.attr = _FUNCTIONS[name]
        case ast.Call(func=ast.Name(id=name) as builtin) if name in ("min", "max", "any", "all"):
            builtin.id = _FUNCTIONS[name]
        case _:
            return False
    return True
