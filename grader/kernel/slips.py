"""A beginner's slip in plain words, read from the code and the values that an error stopped at."""

import ast
import builtins
import dis
import inspect
import linecache
import re
import sys
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, TypeGuard

from grader import libraries
from grader.assignment import code, markers
from grader.errors import nearest
from grader.results.observation import Slip

_IMPORTS = {library.name: f"import {library.name}" for library in libraries.ALL}
_IMPORTS |= {"np": "import numpy as np", "pd": "import pandas as pd", "scipy": "import scipy"}
_IMPORTS |= {"plt": "import matplotlib.pyplot as plt", "tf": "import tensorflow as tf"}
_IMPORTS |= {"sns": "import seaborn as sns", "nn": "from torch import nn"}
_UNPACKED = re.compile(r"too many values to unpack|unpack.*got (\d+)|non-iterable ([\w.]+) object")
# Errors about indexing and `einsum` speak of the notation, and not of a value that they were given.
_NOTATION = re.compile(r"\.\.\.|einsum|subscripts")
_NOTHING = object()


@dataclass(frozen=True)
class Stop:
    """Where a function of the student's, a cell or a check stood when the error came."""

    frame: FrameType
    line: int

    @property
    def function(self) -> str:
        """Such as `Network.predict`, also from a comprehension in it. Empty outside any."""
        name = self.frame.f_code.co_qualname.partition(".<locals>")[0]
        return "" if name.startswith("<") else name

    @property
    def scope(self) -> Mapping[str, Any]:
        return ChainMap(dict(self.frame.f_locals), self.frame.f_globals)

    @cached_property
    def tree(self) -> ast.Module:
        source = "".join(linecache.getlines(self.frame.f_code.co_filename))
        return code.parse(source) or ast.Module([], [])

    @cached_property
    def statement(self) -> ast.AST:
        """`pass`, where the text is not to be had."""
        return markers.statement_at(self.tree, self.line) or ast.Pass()

    def sources_of_none(self) -> Iterator[ast.Call]:
        """The calls that set a `None` which this line reads, or else those whose result it uses."""
        nodes = list(ast.walk(self.tree))
        unused = {node.value for node in nodes if isinstance(node, ast.Expr)}
        nones = {name for name in code.reads(self.statement) if self.scope.get(name, 0) is None}
        for node in () if nones else ast.walk(self.statement):
            if isinstance(node, ast.Call) and node not in unused:
                yield node
        for node in (node for node in nodes if isinstance(node, ast.Assign)):
            is_above = self.frame.f_code.co_firstlineno <= node.lineno < self.line
            if is_above and isinstance(node.value, ast.Call) and code.binds(node) & nones:
                yield node.value

    def value(self, node: ast.expr) -> object:
        """Of a name such as `step` or `self.predict`, found without running any code."""
        if isinstance(node, ast.Attribute):
            return inspect.getattr_static(self.value(node.value), node.attr, _NOTHING)
        return self.scope.get(node.id, _NOTHING) if isinstance(node, ast.Name) else _NOTHING


def slip_behind(error: BaseException, stops: list[Stop], is_direct: bool) -> Slip | None:
    """`stops` start with the outermost. `is_direct`: the last one raised, and not a library."""
    with suppress(Exception):  # the error itself is then shown
        if is_direct and (slip := _on_the_line(error, stops[-1])):
            return slip
        return _placeholder(error, stops) or _no_return(error, stops)
    return None


def blank_behind(body: CodeType, scope: Mapping[str, Any]) -> Slip | None:
    """A `...` that this code reads, or that a function of the student's which it calls holds."""
    bodies = list(_reached(body, scope))
    for name in (name for each in bodies for name in _globals_in(each)):
        if scope.get(name) is ...:
            return _still_blank(name)
    for each in bodies:
        steps = list(dis.get_instructions(each))
        stored = Counter(step.argval for step in steps if step.opname.startswith("STORE_"))
        for step, after in zip(steps, [*steps[1:], steps[-1]], strict=True):
            if step.argval is not ...:
                continue
            if step.opname == "RETURN_CONST" or after.opname == "RETURN_VALUE":
                line = "return ..."
            elif after.opname in ("STORE_FAST", "STORE_DEREF") and stored[after.argval] == 1:
                line = f"{after.argval} = ..."
            else:
                continue
            text = f"`{each.co_qualname}` still has `{line}`. Replace the dots with your code."
            return Slip(text, each.co_qualname, is_blank=True)
    return None


def _still_blank(name: str) -> Slip:
    return Slip(f"`{name}` is still `...`. Replace the dots with your code.", name, is_blank=True)


def _on_the_line(error: BaseException, stop: Stop) -> Slip | None:
    if type(error) is NotImplementedError and isinstance(stop.statement, ast.Raise | ast.Pass):
        who = f"`{stop.function}`" if stop.function else "Your code"
        text = f"{who} reached `raise NotImplementedError`. Delete that line: "
        text += "your answer goes in its place."
        if message := str(error)[:200].removesuffix("."):  # as in `else: raise …("No such mode")`
            text = f"{who} raised NotImplementedError: {message}. "
            text += "If that line is a placeholder, your answer goes in its place."
        return Slip(text, stop.function, is_blank=True)
    if type(error) is NameError:
        return _not_imported(str(error.name), stop) or _within_reach(str(error.name), stop)
    if type(error) is UnboundLocalError:
        return _hides_a_function(error, stop)
    if type(error) is AttributeError:
        return _outside_its_class(error)
    if isinstance(error, TypeError) and "object is not callable" in str(error):
        return _not_a_function(stop)
    if isinstance(error, TypeError | ValueError) and not re.search("NoneType|ellipsis", str(error)):
        return _not_as_many(str(error), stop)
    return None


def _not_imported(name: str, stop: Stop) -> Slip | None:
    """`time.time()` needs an import, but in `time.append(t)` it is an unset variable."""
    for node in ast.walk(stop.statement):
        match node:
            case ast.Attribute(ast.Name(id=used), member) if used == name:
                standard = sys.modules.get(name) if name in sys.stdlib_module_names else None
                if name in _IMPORTS or (standard and member in vars(standard)):
                    line = _IMPORTS.get(name, f"import {name}")
                    text = f"`{name}` has not been imported. Run `{line}` above this code."
                    return Slip(text, stop.function)
            case ast.Call(func=ast.Name(id=used)) if used == name:
                for alias in ("np", "math"):
                    module = stop.scope.get(alias)
                    if isinstance(module, ModuleType) and callable(vars(module).get(name)):
                        return Slip(f"`{name}` is not defined, but `{alias}.{name}` is.")
    return None


def _within_reach(name: str, stop: Stop) -> Slip | None:
    """`predict` for `self.predict`, or `centers` for the function's own `centres`."""
    own = stop.frame.f_locals if stop.function else {}
    if "self" in own and inspect.getattr_static(own["self"], name, _NOTHING) is not _NOTHING:
        return Slip(f"`{name}` is not defined, but `self.{name}` is.", stop.function)
    # `d_m` and `d_c` are alike, yet neither is a slip for the other.
    may_be_a_variable = len(name) > 4 and name not in code.calls(stop.statement)
    if may_be_a_variable and (like := nearest(name, stop.scope)) in own:
        return Slip(f"`{name}` is not defined. Did you mean `{like}`?")
    return None


def _hides_a_function(error: UnboundLocalError, stop: Stop) -> Slip | None:
    """`mse = mse(a, b)`, inside a function."""
    for name in sorted(code.calls(stop.statement)):
        if f"'{name}'" in str(error) and callable(stop.frame.f_globals.get(name)):
            text = f"`{stop.function}` has a variable `{name}`, which hides the function `{name}`"
            return Slip(f"{text} on every line of it. Give it another name.", stop.function)
    return None


def _outside_its_class(error: AttributeError) -> Slip | None:
    """A method that was indented too little is a function, and too far, part of the one above."""
    kind, name = type(error.obj), str(error.name)
    methods = list(filter(_is_theirs, vars(kind).values()))
    beside = filter(_is_theirs, (method.__globals__.get(name) for method in methods))
    inside = (constant for method in methods for constant in method.__code__.co_consts)
    for body in (*(function.__code__ for function in beside), *inside):
        if isinstance(body, CodeType) and (body.co_name, *body.co_varnames[:1]) == (name, "self"):
            text = f"`{name}` is not a method of `{kind.__name__}`. Put its `def` inside the class,"
            return Slip(f"{text} indented as far as the other methods.", f"{kind.__name__}.{name}")
    return None


def _not_a_function(stop: Stop) -> Slip | None:
    for call in (node for node in ast.walk(stop.statement) if isinstance(node, ast.Call)):
        value = stop.value(call.func)
        owner = stop.value(call.func.value) if isinstance(call.func, ast.Attribute) else None
        if isinstance(owner, ModuleType) and isinstance(value, str):
            name = ast.unparse(call.func)
            text = f"`{name}` is called as a function, but it holds a string. If you once ran "
            return Slip(f"{text}`{name} = …`, correct that line and restart the kernel.")
        if isinstance(call.func, ast.Name) and value is not _NOTHING and not callable(value):
            if value is ...:
                return None
            name, kind = call.func.id, type(value).__name__
            text = f"`{name}` is called as a function, but it holds a value of type `{kind}`."
            is_global = stop.frame.f_globals.get(name) is value
            if hasattr(builtins, name):
                text += f" That variable hides Python's own `{name}`: give it another name."
                text += f" Then run `del {name}`." * is_global
            elif not is_global and callable(stop.frame.f_globals.get(name)):
                text += f" That variable hides the function `{name}`: give it another name."
            return Slip(text, name if is_global else stop.function)
    return None


def _not_as_many(message: str, stop: Stop) -> Slip | None:
    match stop.statement, _UNPACKED.search(message):
        case ast.Assign([ast.Tuple(targets)], ast.Call(function)), re.Match() as found:
            if any(not isinstance(target, ast.Name) for target in targets):
                return None
            name = ast.unparse(function)
            got = found[1] or (f"a single `{found[2]}`" if found[2] else "more")
            return Slip(
                f"{len(targets)} values were expected from `{name}`, but it returned {got}."
            )
    return None


def _placeholder(error: BaseException, stops: list[Stop]) -> Slip | None:
    if isinstance(error, NameError | ImportError | SyntaxError):
        return None
    message = str(error)
    is_named = "Ellipsis" in message or ("ellipsis" in message and not _NOTATION.search(message))
    # Outermost first: `BAD_RATE` says more than the parameter `L` that it was passed as.
    on_a_line = (
        name
        for stop in stops
        for name in sorted(code.reads(stop.statement, when_called=False))
        if stop.scope.get(name) is ...
    )
    if not (name := next(on_a_line, "")) and not is_named:
        return None
    found = (blank_behind(stop.frame.f_code, stop.frame.f_globals) for stop in stops)
    unplaced = Slip("A `...` is left where a value belongs. Replace it.", is_blank=True)
    return next(filter(None, found), _still_blank(name) if name else unplaced)


def _no_return(error: BaseException, stops: list[Stop]) -> Slip | None:
    if not re.search(r"\bNone(Type)?\b", str(error)):
        return None
    running = {stop.frame.f_code for stop in stops}
    for stop in reversed(stops):
        for function in (stop.value(call.func) for call in stop.sources_of_none()):
            if not _is_theirs(function) or (body := function.__code__) in running:
                continue
            ends, name = _gives_none(body), body.co_qualname
            if ends and all(ends):
                text = f"`{name}` returns nothing, so its result is `None`. Is a `return` missing?"
                return Slip(text, name)
            if any(ends):
                text = f"`{name}` can end without returning a value, and its result is then `None`."
                return Slip(f"{text} Does every path through it reach a `return`?")
    return None


def _gives_none(body: CodeType) -> list[bool]:
    """For each way out of the function, whether it returns `None`."""
    if body.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
        return []
    steps = list(dis.get_instructions(body))
    values = (
        before if step.opname == "RETURN_VALUE" else step
        for before, step in pairwise(steps)
        if step.opname in ("RETURN_VALUE", "RETURN_CONST")
    )
    return [step.opname.endswith("_CONST") and step.argval is None for step in values]


def _is_theirs(function: object) -> TypeGuard[FunctionType]:
    """Whether it is the student's or the author's, and not a library's."""
    if type(function) is not FunctionType:
        return False
    package = str(function.__module__).partition(".")[0]
    return "-packages" not in function.__code__.co_filename and (
        package not in sys.stdlib_module_names
    )


def _reached(body: CodeType, scope: Mapping[str, Any]) -> Iterable[CodeType]:
    """This code, and that of the student's functions which it calls, however indirectly."""
    found = [body]
    for each in found:
        called = (scope.get(name) for name in _globals_in(each))
        inner = [function.__code__ for function in called if _is_theirs(function)]
        inner += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
        found += [new for new in inner if new not in found]
    return found


def _globals_in(body: CodeType) -> list[str]:
    loads = ("LOAD_GLOBAL", "LOAD_NAME")
    return [step.argval for step in dis.get_instructions(body) if step.opname in loads]
