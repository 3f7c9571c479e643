"""Notices when a call in a check changes data that the check uses again.

`fit(X).predict(X)` fails for a right `predict`, if `fit` changes `X`.
"""

import ast
from collections import Counter
from collections.abc import Iterator
from functools import partial
from types import FrameType
from typing import Any

from grader.assignment import code
from grader.kernel.sampling import sample
from grader.results.observation import Argument

WATCHER = "<arguments>"  # in a check's scope
_LOOPS = ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
_sample = partial(sample, own_objects=False)  # a student's layer may keep what it likes


class Watcher:
    """Looks at the first run of each call."""

    def __init__(self) -> None:
        self.altered: list[Argument] = []
        self._before: dict[int, list[tuple[Argument, Any, object]]] = {}

    def enter(self, place: int, function: Any, called: str, /, **data: Any) -> Any:
        if place not in self._before:
            self._before[place] = [
                ((called, name), value, _sample(value)) for name, value in data.items()
            ]
        return function

    def leave(self, place: int, result: Any) -> Any:
        for argument, value, before in self._before[place]:
            if _sample(value) != before and argument[1] not in (name for _, name in self.altered):
                self.altered.append(argument)
        self._before[place] = []
        return result


def is_watcher(frame: FrameType) -> bool:
    """Whatever traces a check must pass over these frames."""
    return frame.f_globals is globals()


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
    """Each call that is handed `X`, or a part such as `X[:5]`, where `X` is read afterwards."""
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    # Before its call, a name that is set among the arguments has no value yet.
    unset = {node.target.id for node in parents if isinstance(node, ast.NamedExpr)}
    calls = [node for node in parents if isinstance(node, ast.Call) and code.called(node)]

    def is_kept(name: str, node: ast.AST, callers: tuple[ast.AST, ...] = ()) -> bool:
        """Whether anything reads it after `node`, looking outwards from there."""
        while parent := parents.get(node):
            if _read_after(name, node, parent):
                return True
            if name in _made_by(parent):
                return False
            if isinstance(parent, _LOOPS) and node is not getattr(parent, "iter", None):
                return True
            if isinstance(parent, _FUNCTIONS):
                is_shared = name not in code.local_names(parent)
                if not is_shared and name not in (each.arg for each in parent.args.args):
                    return False
                # For a helper, it depends on what the code that calls it goes on to read.
                uses = (c for c in calls if code.called(c) == getattr(parent, "name", ""))
                return parent not in callers and any(
                    is_kept(outer, use, (*callers, parent))
                    for use in uses
                    for outer in ([name] if is_shared else _handed(use))
                )
            node = parent
        return False

    for call in calls:
        given = Counter(name for name in _handed(call) if name not in unset)
        if found := sorted(name for name in given if given[name] > 1 or is_kept(name, call)):
            yield call, found


def _handed(call: ast.Call) -> list[str]:
    given = (*call.args, *(keyword.value for keyword in call.keywords))
    return list(filter(None, map(code.root_name, given)))


def _read_after(name: str, node: ast.AST, parent: ast.AST) -> bool:
    """By a later statement, or anywhere in the same expression: `X - fit(X)` subtracts last."""
    others = [child for child in ast.iter_child_nodes(parent) if child is not node]
    if isinstance(node, ast.stmt):
        others = [each for each in others if getattr(each, "lineno", 0) >= node.lineno]
    return any(name in code.reads(each) for each in others)


def _made_by(node: ast.AST) -> set[str]:
    """The names that get a new value, as in `X = centre(X)`, or in each round of a loop."""
    if isinstance(node, ast.Assign | ast.For | ast.While):
        return code.binds(node)
    return set[str]().union(*(code.binds(loop.target) for loop in getattr(node, "generators", ())))
