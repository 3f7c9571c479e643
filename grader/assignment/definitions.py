"""Finds and replaces one function, method or class in a module or a cell."""

import ast
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from grader.assignment import code


@dataclass(frozen=True)
class Definition:
    node: ast.stmt
    first: int  # its lines are `lines[first:end]`, with its decorators
    end: int

    @property
    def code(self) -> str:
        """Without comments, and equal however it was spaced."""
        return ast.unparse(self.node)

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    def text_in(self, source: str) -> str:
        return textwrap.dedent("\n".join(source.split("\n")[self.first : self.end]))


def definitions(source: str) -> dict[str, Definition]:
    """By names such as `Network.predict`, with constants and imports. The last of a name wins."""
    return dict(_within(code.body(source), ""))


def _within(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, Definition]]:
    for node in body:
        if hasattr(node, "body") and not hasattr(node, "name"):  # a loop, an `if`
            continue
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        for name in sorted(code.binds(node)):
            yield prefix + name, Definition(node, first - 1, node.end_lineno or first)
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            origin = (node.module or "").rpartition(".")[2]
            yield f"from {origin} import *", Definition(node, first - 1, node.end_lineno or first)
        if isinstance(node, ast.ClassDef):
            yield from _within(node.body, f"{prefix}{node.name}.")


def is_inside(name: str, outer: str) -> bool:
    """As `Network.predict` is inside itself, `Network`, and the whole file, whose name is empty."""
    return not outer or f"{name}.".startswith(f"{outer}.")


def with_definition(source: str, name: str, new: Definition) -> str:
    """Puts it in the place of the one of that name. Failing that, adds it."""
    found, lines, body = definitions(source), source.split("\n"), code.body(source)
    owner = found.get(name.rpartition(".")[0])
    if old := found.get(name):
        first, end, model = old.first, old.end, old.first
    elif owner and isinstance(owner.node, ast.ClassDef):
        first, end, model = owner.end, owner.end, owner.node.body[0].lineno - 1
    elif "." in name:
        return source
    elif new.is_import:
        # Below the docstring and `from __future__`, and above all that could need it.
        heading = (node for node in body[:2] if _must_lead(node))
        first = end = max((node.end_lineno or 0 for node in heading), default=0)
        return "\n".join([*lines[:first], new.code, *lines[end:]])
    else:
        return f"{source}\n{new.code}\n"
    indent = lines[model].removesuffix(lines[model].lstrip())
    return "\n".join([*lines[:first], textwrap.indent(new.code, indent), *lines[end:]])


def renamed(source: str, names: Collection[str]) -> str:
    """With other names for these functions, methods, classes, constants and imports."""
    tree = code.parse.afresh(source)
    assert tree
    found = dict(_within(tree.body, ""))
    for name in names:
        owner, _, old = name.rpartition(".")
        # `import a.b` can bind no other name, and Python calls `__len__` by that one.
        if f"import {old}." in found[name].code or old.endswith(("__", "*")) or owner in names:
            continue
        new = f"{old}_of_reference"
        for node in code.same_scope(found[name].node):
            if isinstance(node, ast.alias) and old == (node.asname or node.name):
                node.asname = new
            elif not isinstance(node, ast.alias):
                vars(node).update(
                    {key: new for key in ("id", "name") if vars(node).get(key) == old}
                )
        for node in _uses(tree, old, owner):
            setattr(node, "attr" if owner else "id", new)
    return ast.unparse(tree)


def _uses(node: ast.AST, name: str, owner: str) -> Iterator[ast.AST]:
    """Of a member of the class `owner`, or else of a name that is not a function's own."""
    match node:
        case ast.Attribute(ast.Name(id=of), attr) if owner and attr == name:
            yield from [node] * (of in ("self", "cls", owner))
        case ast.Name(id=found) if not owner and found == name:
            yield node
        case ast.FunctionDef() | ast.Lambda() if not owner and name in code.local_names(node):
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _uses(child, name, owner)


def _must_lead(node: ast.stmt) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or getattr(node, "module", "") == "__future__"
