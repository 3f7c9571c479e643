"""What a call of one of the notebook's functions changes in place, as far as its text shows."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from grader.assignment import code

_DEEPEST = 3  # calls within calls
_SIMPLE = (ast.Expr, ast.Assign, ast.AugAssign, ast.Delete, ast.Return)
DefinitionOf = Callable[[str], ast.stmt | None]


@dataclass(frozen=True)
class SideEffect:
    function: ast.FunctionDef
    statement: ast.stmt  # in that function, such as `table.drop(rows, inplace=True)`

    @property
    def is_sure(self) -> bool:
        """`x -= 1` changes the caller's array, but would leave their number as it was."""
        line = self.statement
        if not (isinstance(line, ast.AugAssign) and isinstance(line.target, ast.Name)):
            return True
        parts = (n for n in ast.walk(self.function) if isinstance(n, ast.Attribute | ast.Subscript))
        # A string or a tuple has parts too, and can be added to.
        return line.target.id in map(code.root_name, parts) and not isinstance(line.op, ast.Add)


def side_effects(
    statement: ast.stmt | None, definition_of: DefinitionOf, depth: int = _DEEPEST
) -> dict[str, SideEffect]:
    """By the caller's name for the object: `athletes`, for `split(athletes)`."""
    found: dict[str, SideEffect] = {}
    for call in code.same_scope(statement) if depth else ():
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            continue
        if isinstance(function := definition_of(call.func.id), ast.FunctionDef):
            found |= _effects_of(function, _passed(call, function), definition_of, depth)
    return found


def on_arguments(source: str) -> dict[str, SideEffect]:
    """By name, the functions and methods in this code that may change what they are given."""
    nodes = ast.walk(code.parse(source) or ast.Pass())
    found = {}
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        given = {each.arg: each.arg for each in function.args.args if each.arg != "self"}
        effects = _effects_of(function, given, lambda name: None, 1)
        if changed := [name for name in given if name in effects]:
            found[function.name] = effects[changed[0]]
    return found


def _passed(call: ast.Call, function: ast.FunctionDef) -> dict[str, str]:
    """For each parameter that is given a bare name, that name."""
    parameters = (each.arg for each in (*function.args.posonlyargs, *function.args.args))
    is_unpacked = any(isinstance(value, ast.Starred) for value in call.args)
    by_position = [] if is_unpacked else zip(parameters, call.args, strict=False)
    pairs = [*by_position, *((keyword.arg, keyword.value) for keyword in call.keywords)]
    return {name: value.id for name, value in pairs if name and isinstance(value, ast.Name)}


def _effects_of(
    function: ast.FunctionDef, passed: dict[str, str], definition_of: DefinitionOf, depth: int
) -> dict[str, SideEffect]:
    """Follows each object down the lines: `new = old` shares it, and `x = x.copy()` drops it."""
    nodes = code.same_scope(ast.Module(function.body, []))
    lines = (node for node in nodes if isinstance(node, (*_SIMPLE, ast.For)))
    outer = {name: name for name in code.reads(function)} | passed  # the caller's name for each
    found: dict[str, SideEffect] = {}
    for line in sorted(lines, key=lambda node: (node.lineno, node.col_offset)):
        rebound, changed = code.binds(line), code.changes(line, surely=True)
        match line:
            case ast.For(target=target):
                outer = {name: outer[name] for name in outer.keys() - code.binds(target)}
                continue
            case ast.Assign([ast.Name(id=alias)], ast.Name(id=name)) if name in outer:
                outer[alias] = outer[name]
                continue
            case ast.Assign(value=ast.Call() as call) | ast.Return(ast.Call() as call) if (
                code.is_in_place(call)
            ):
                changed = changed | {code.root_name(call.func)}
            case ast.AugAssign():
                changed, rebound = changed | rebound, set()
            case ast.Delete(targets=[ast.Name(), *_]):
                changed, rebound = set(), changed
        effects = side_effects(line, definition_of, depth - 1)
        effects |= dict.fromkeys(changed, SideEffect(function, line))
        found = {outer[name]: effects[name] for name in effects.keys() & outer.keys()} | found
        outer = {name: outer[name] for name in outer.keys() - rebound}
    return found
