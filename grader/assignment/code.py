"""What a cell's code says, read without running it."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

# These only time or mute the code under them, which must still run and define its names.
_WRAPPING_MAGIC = re.compile(r"\A(\s*(?:#.*\n\s*)*)%%(?:time|timeit|capture|prun)\b.*")
_TIME_PREFIX = re.compile(r"^([ \t]*)%time[ \t]+", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@lru_cache(maxsize=1024)
def parse(source: str) -> ast.Module | None:
    """The cell as Python, line for line, or None on a syntax error. Shared: do not change it."""
    if (tree := _parse_python(source)) is not None:
        return tree
    # Importing IPython is slow, and most cells are plain Python.
    from IPython.core.inputtransformer2 import TransformerManager

    source = _TIME_PREFIX.sub(r"\1", _WRAPPING_MAGIC.sub(r"\1", source))
    lines = source.split("\n")
    blank = next((n for n, line in enumerate(lines) if line.strip()), 0)
    try:
        python = TransformerManager().transform_cell("\n".join(lines[blank:]))
    except Exception:  # its tokenizer fails in many ways on broken code
        return None
    return _parse_python("\n" * blank + python)


def _parse_python(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def binds(node: ast.AST | None) -> set[str]:
    """The notebook-level names that this code defines."""
    names: set[str] = set()
    for child in _same_scope(node):
        match child:
            case ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
            case ast.alias(name=name, asname=alias) if name != "*":
                names.add(alias or name.partition(".")[0])
            case _ if isinstance(child, _DEFINITIONS):
                names.add(child.name)
    return names


def reads(node: ast.AST | None) -> set[str]:
    """The notebook-level names that this code uses, at once or when its functions are called."""
    names: set[str] = set()
    pending: list[tuple[ast.AST, frozenset[str]]] = [(node, frozenset())] if node else []
    while pending:
        child, local = pending.pop()
        inner = local
        match child:
            case ast.Name(id=name, ctx=ast.Load()) | ast.AugAssign(target=ast.Name(id=name)):
                if name not in local:
                    names.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                inner = local | _locals(child)
            case _ if isinstance(child, _COMPREHENSIONS):
                inner = local.union(*(binds(loop.target) for loop in child.generators))
                pending.append((child.generators[0].iter, local))
        for part in ast.iter_child_nodes(child):
            # Default arguments are evaluated outside the function.
            pending.append((part, local if isinstance(part, ast.arguments) else inner))
    return names


def imports(node: ast.AST | None) -> set[str]:
    """The dotted names of the modules that this code imports."""
    modules: set[str] = set()
    for child in ast.walk(node) if node else ():
        match child:
            case ast.Import(names=aliases):
                modules.update(alias.name for alias in aliases)
            case ast.ImportFrom(module=str(module), names=aliases, level=0):
                modules.update([module], (f"{module}.{alias.name}" for alias in aliases))
    return modules


def calls(node: ast.AST | None) -> set[str]:
    """The last part of each name that this code calls: `seed` for `np.random.seed(0)`."""
    names: set[str] = set()
    for child in ast.walk(node) if node else ():
        match child:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                names.add(name)
    return names


def _locals(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    names = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    for statement in function.body if isinstance(function.body, list) else ():
        names |= binds(statement)
    for node in ast.walk(function):
        if isinstance(node, ast.Global):
            names -= set(node.names)
    return names


def _same_scope(node: ast.AST | None) -> Iterator[ast.AST]:
    pending = [node] if node else []
    while pending:
        child = pending.pop()
        yield child
        if not isinstance(child, (*_DEFINITIONS, *_COMPREHENSIONS, ast.Lambda)):
            pending.extend(ast.iter_child_nodes(child))
