"""Tells a notebook's own functions and classes apart, by their code and what that refers to."""

import ast
import copy
import hashlib
import inspect
import linecache
import re
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_Definition = ast.FunctionDef | ast.Lambda


def is_installed(obj: Any) -> bool:
    """Of a function or class: whether it is a package's or Python's, so that its name tells it."""
    module = getattr(obj, "__module__", None) or "builtins"
    folders = Path(getattr(sys.modules.get(module), "__file__", None) or "").parts
    is_known = module.partition(".")[0] in {*sys.stdlib_module_names, "numpy", "scipy", "sklearn"}
    in_package = bool({"site-packages", "dist-packages"} & {*folders})
    return module != "__main__" and (is_known or in_package)


def fingerprint(obj: Any) -> str:
    """Equal for two that are written alike, but for layout, comments and their own names."""
    return hashlib.sha256(_text(obj, []).encode()).hexdigest()[:12]


def _text(value: Any, seen: list[Any]) -> str:
    text = partial(_text, seen=seen)
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, list | tuple):
        return repr([*map(text, value)])
    if isinstance(value, set | frozenset):
        return repr(sorted(map(text, value)))
    if isinstance(value, dict):
        return text([*value.items()])
    if isinstance(value, partial):
        return text([value.func, value.args, value.keywords])
    if isinstance(value, staticmethod | classmethod | property):
        return text(getattr(value, "fget", None) or value.__func__)  # type: ignore[union-attr]
    if inspect.ismethod(value):
        return text([value.__func__, value.__self__])
    if not isinstance(value, type | FunctionType) and "__wrapped__" in dir(value):
        return text(value.__wrapped__)  # by `tf.function` or `np.vectorize`, say
    if isinstance(value, type | FunctionType) and is_installed(value):
        return value.__qualname__
    if isinstance(value, type | FunctionType) or not is_installed(type(value)):
        if (place := id(value)) in seen:
            return f"<{seen.index(place)}>"
        seen.append(place)
        if isinstance(value, FunctionType):
            return _function_text(inspect.unwrap(value), seen)
        is_class = isinstance(value, type)
        return text(_members(value) if is_class else [type(value), getattr(value, "__dict__", {})])
    with np.printoptions(threshold=100_000):
        return re.sub(r" at 0x\w+", "", repr(value))


def _members(cls: type) -> list[Any]:
    """Without what Python and libraries hang on a class."""
    written = {
        name: each
        for name, each in sorted(vars(cls).items())
        if (isinstance(each, FunctionType) and not is_installed(each))
        or isinstance(each, staticmethod | classmethod | property)
        or not (name.startswith(("__", "_sklearn", "_abc")) or hasattr(each, "__get__"))
    }
    return [sorted(cls.__bases__, key=lambda base: base.__name__), written]


def _function_text(function: Any, seen: list[Any]) -> str:
    code = function.__code__
    outer = dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not set yet
            outer[name] = cell.cell_contents
    defaults = _text([function.__defaults__, function.__kwdefaults__], seen)
    if not (node := copy.deepcopy(_definition(code))):
        constants = _text(code.co_consts, seen)
        return f"{code.co_code!r} {code.co_names} {constants} {defaults}"
    own = dict.fromkeys((*code.co_varnames, *code.co_cellvars))
    body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
    said = (s for s in body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant)))
    tree = ast.Module([*said], [])
    renamed = {name: f"_{n}" for n, name in enumerate(inspect.signature(function).parameters)}
    for each in [each for each in ast.walk(tree) if isinstance(each, ast.Name)]:
        if each.id not in renamed and (each.id in own or isinstance(each.ctx, ast.Store)):
            renamed[each.id] = f"_{len(renamed)}"
        elif each.id not in renamed and each.id in outer:
            renamed[each.id] = _text(outer[each.id], seen)
        each.id = renamed.get(each.id, each.id)
    return f"{ast.unparse(tree)} {defaults}"


def _definition(code: CodeType) -> _Definition | None:
    """From the text, since bytecode differs between the author's Python and a student's."""
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return None
    spans = [((a or 0, c or 0), (b or 0, d or 0)) for a, b, c, d in code.co_positions() if d]

    def is_it(node: _Definition) -> bool:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            return (node.name, first) == (code.co_name, code.co_firstlineno)
        body = node.body  # a line may hold several
        span = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return code.co_name == "<lambda>" and node.lineno == code.co_firstlineno and span in spans

    return next((n for n in ast.walk(tree) if isinstance(n, _Definition) and is_it(n)), None)
