"""Notices when a call in a check changes data that the check uses again.

`fit(X).predict(X)` fails for a right `predict`, if `fit` changes `X`.
"""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import Any

from grader.assignment import code
from grader.kernel.sampling import sample
from grader.libraries.own_code import is_installed
from grader.results.observation import Argument

WATCHER = "<arguments>"  # in a check's scope
_LOOPS = ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


class Watcher:
    """Looks at the first run of each call."""

    def __init__(self) -> None:
        self.altered: list[Argument] = []
        self._before: dict[int, list[tuple[Argument, Any, object]]] = {}

    def enter(self, place: int, function: Any, called: str, /, **data: Any) -> Any:
        if place not in self._before:
            self._before[place] = [
                ((called, name), value, sample(value))
                for name, value in data.items()
                if is_installed(type(value))  # the student's own objects may keep what they like
            ]
        return function

    def leave(self, place: int, result: Any) -> Any:
        for argument, value, before in self._before[place]:
            if sample(value) != before and all(argument[1] != name for _, name in self.altered):
                self.altered.append(argument)
        self._before[place] = []
        return result


def reused(source: str) -> list[Argument]:
    calls = _calls(ast.parse(source))
    return sorted({(code.called(call), name) for call, names in calls for name in names})


def watched(tree: ast.Module) -> ast.Module:
    """`fit(X)` becomes `leave(0, enter(0, fit, "fit", X=X)(X))`, so the check still calls `fit`."""
    for place, (call, names) in enumerate([*_calls(tree)]):
        data = [ast.keyword(name, ast.Name(name, ast.Load())) for name in names]
        about = [ast.Constant(place), call.func, ast.Constant(code.called(call))]
        inner = ast.Call(ast.Call(_method("enter"), about, data), call.args, call.keywords)
        call.func, call.keywords = _method("leave"), []
        call.args = [ast.Constant(place), ast.copy_location(inner, call)]
    return ast.fix_missing_locations(tree)


def _method(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(WATCHER, ast.Load()), name, ast.Load())


def _calls(tree: ast.Module) -> Iterator[tuple[ast.Call, list[str]]]:
    """Each call that is handed `X`, or a part such as `X[:5]`, where `X` is used more than once."""
    nodes = [*ast.walk(tree)]
    uses = Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
    repeated = {node for loop in nodes if isinstance(loop, _LOOPS) for node in ast.walk(loop)}
    # Before its call, a name that is set among the arguments has no value yet.
    unset = {node.target.id for node in nodes if isinstance(node, ast.NamedExpr)}
    for call in nodes:
        if isinstance(call, ast.Call) and code.called(call):
            given = (*call.args, *(keyword.value for keyword in call.keywords))
            names = set(map(code.root_name, given)) - {"", *unset}
            if found := sorted(name for name in names if uses[name] > 1 or call in repeated):
                yield call, found
