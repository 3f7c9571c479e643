"""Makes small changes to the reference's solutions, to find those that no check notices."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from grader.assignment import code
from grader.assignment.model import Cell, Role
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
    cell: Cell
    line: int
    before: str
    after: str
    source: str  # the whole cell


def survivors(key: AnswerKey) -> tuple[list[Mutant], int]:
    """The changes that still earn full marks, and how many were tried."""
    automatic = {question.name for question in key.notebook.questions if not question.manual}
    answers = (c for c in key.notebook.cells if c.role is Role.ANSWER and c.kind == "code")
    mutants = [
        mutant for cell in answers if cell.question in automatic for mutant in _mutants(cell)
    ]
    alive = mutants
    for whole_notebook in (False, True):  # most fall at their own question, which is quicker
        tried = key.reference.runs.each(partial(_survivor, key, whole_notebook), alive)
        alive = [mutant for mutant in tried if mutant]
    return sorted(alive, key=mutants.index), len(mutants)


def _survivor(key: AnswerKey, whole_notebook: bool, mutant: Mutant) -> Mutant | None:
    question = "" if whole_notebook else mutant.cell.question or ""
    tries = key.submit({mutant.cell.id: mutant.source}, question)
    return mutant if all(passed(best.result) for best in tries.best.values()) else None


def _mutants(cell: Cell) -> Iterator[Mutant]:
    tree = code.parse(cell.solution)
    assert tree is not None
    lines, given = cell.solution.split("\n"), set(cell.stub.split("\n"))
    axes = {
        id(node.value)
        for node in ast.walk(tree)
        if isinstance(node, ast.keyword) and node.arg == "axis"
    }
    for position, node in enumerate(ast.walk(tree)):
        line = getattr(node, "lineno", 0)
        if line and lines[line - 1] not in given:
            changed = copy.deepcopy(tree)
            twin = list(ast.walk(changed))[position]
            if _change(twin, is_axis=id(node) in axes):
                yield Mutant(cell, line, ast.unparse(node), ast.unparse(twin), ast.unparse(changed))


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
