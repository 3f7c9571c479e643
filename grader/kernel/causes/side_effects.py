"""What a call of one of the notebook's functions changes in place, as far as its text shows."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from grader.assignment import code


@dataclass(frozen=True)
class SideEffect:
    function: str
    statement: ast.stmt  # in that function, such as `table.drop(rows, inplace=True)`


def side_effects(
    statement: ast.stmt | None, definition_of: Callable[[str], ast.stmt | None]
) -> dict[str, SideEffect]:
    """By the notebook's name for the object: `athletes`, for `split(athletes)`."""
    found = {}
    runs_now = statement and not isinstance(statement, code.DEFINITIONS)
    for call in ast.walk(statement) if statement and runs_now else ():
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            continue
        if isinstance(function := definition_of(call.func.id), ast.FunctionDef):
            passed, local = _passed(call, function), code.local_names(function)
            for name, line in _changes_in(function):
                if outer := passed.get(name) if name in local else name:
                    found[outer] = SideEffect(function.name, line)
    return found


def _passed(call: ast.Call, function: ast.FunctionDef) -> dict[str | None, str]:
    """For each parameter that is given a bare name, that name."""
    parameters = (each.arg for each in (*function.args.posonlyargs, *function.args.args))
    is_unpacked = any(isinstance(value, ast.Starred) for value in call.args)
    by_position = [] if is_unpacked else zip(parameters, call.args, strict=False)
    pairs = [*by_position, *((keyword.arg, keyword.value) for keyword in call.keywords)]
    return {parameter: value.id for parameter, value in pairs if isinstance(value, ast.Name)}


def _changes_in(function: ast.FunctionDef) -> Iterator[tuple[str, ast.stmt]]:
    """Leaves out a name that the function assigns to, as in `table = table.copy()`."""
    nodes = list(code.same_scope(ast.Module(function.body, [])))
    updates = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
    targets = (node for node in nodes if isinstance(node, ast.Name) and node not in updates)
    assigned = {node.id for node in targets if not isinstance(node.ctx, ast.Load)}
    # `n -= 1` leaves the caller's number as it was, but `X -= X.mean()` changes their array.
    arrays = {code.root_name(n) for n in nodes if isinstance(n, ast.Attribute | ast.Subscript)}
    for node in nodes:
        if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.Delete):
            changed = code.changes(node, surely=True)
            if isinstance(node, ast.AugAssign) and not isinstance(node.op, ast.Add):
                changed |= code.binds(node) & arrays
            yield from ((name, node) for name in sorted(changed - assigned))
