"""Reads what `answer=` names: a function, method, class or file, in a module or in a cell."""

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from grader.assignment import code, markers
from grader.assignment.definitions import definitions, is_inside, with_definition
from grader.assignment.model import Cell, Module, Notebook, Role
from grader.errors import GraderError, choices
from grader.results.spec import Named, Question


def read_module(path: str, source: str) -> Module:
    code.valid(source)
    module = Module(path, markers.stub_of(source, "code"), source)
    if module.stub == source:
        raise GraderError(
            "it has no solution marker, so students would get the answer. "
            f"Put {markers.BOTH} around what they are to write."
        )
    given = (name for name, each in definitions(module.stub).items() if not each.is_class)
    return replace(module, given=tuple(sorted({*given} - {*to_fill(module)})))


def located(named: Named, module_at: Callable[[str], Module], above: Sequence[Cell]) -> Named:
    """With the id of its cell as its home, if it names no file."""
    cells = [cell for cell in above if cell.role is Role.ANSWER and cell.kind == "code"]
    homes: Sequence[Module | Cell] = [module_at(named.home)] if named.home else cells
    for home in reversed(homes):
        if named.name in to_fill(home) or (named.home and not named.name):
            return Named(home.id, named.name)
    where = f"`{named.home}`" if named.home else "the cells above"
    raise GraderError(
        f"`answer=` names `{named.name}`, but nothing of that name in {where} has a solution "
        f"marker in it. {choices(named.name, (name for home in homes for name in to_fill(home)))}"
    )


def to_fill(home: Module | Cell) -> list[str]:
    """The definitions that students get with a placeholder inside."""
    solution = definitions(home.solution)
    stubs = definitions(home.stub).items()
    return [name for name, stub in stubs if name in solution and stub.code != solution[name].code]


def refuse_unowned(home: Module | Cell, questions: Iterable[Question]) -> None:
    """Students must not be asked to fill in what no question marks."""
    owned = [named.name for q in questions for named in q.answer if named.home == home.id]
    found = definitions(home.stub)
    for name in to_fill(home):
        if not found[name].is_class and not any(is_inside(name, outer) for outer in owned):
            whole = f"{home.id}::{name}" if isinstance(home, Module) else name
            raise GraderError(
                f'no question owns the answer in `{name}`. Add "{whole}" to the `answer=` of one.'
            )


def imported_answers(modules: Sequence[Module], node: ast.AST | None) -> set[str]:
    """The names that this code imports from the modules with answers, or from their packages."""
    ours = {part for module in modules for part in module.id.removesuffix(".py").split("/")}
    names = set()
    for alias, origin in code.imports_by_alias(code.same_scope(node)):
        if origin.partition(".")[0] in ours:
            every = (name for module in modules for name in definitions(module.stub))
            names |= {*every} if alias.name == "*" else code.binds(alias)
    return names


def overlap(one: Question, other: Question) -> bool:
    return not {*one.files}.isdisjoint(other.files) or any(
        a.home == b.home and (is_inside(a.name, b.name) or is_inside(b.name, a.name))
        for a in one.answer
        for b in other.answer
    )


def with_variant(notebook: Notebook, question: Question, variant: str) -> tuple[str, str] | None:
    """The home of the answer that the variant defines, and its solution with the variant in it.

    A method may stand alone, or in its class, which need hold nothing else.
    """
    changes, options = definitions(variant), []
    for named in question.answer:
        found = definitions(notebook.home(named).solution)
        owned = [n for n in found if is_inside(n, named.name) and not found[n].is_import]
        meant = {name.rpartition(".")[2]: name for name in owned} | {name: name for name in owned}
        options += [(named, meant)] * any(n in meant and not changes[n].is_class for n in changes)
    if not options:
        return None
    home = max(options, key=lambda option: len(option[1].keys() & changes.keys()))[0]
    meant = {
        n: full for named, each in options if named.home == home.home for n, full in each.items()
    }
    source = notebook.home(home).solution
    for name, each in changes.items():
        if not (each.is_class and name in definitions(source)):
            source = with_definition(source, meant.get(name, name), each)
    return home.home, source


def blanked(notebook: Notebook, question: Question) -> dict[str, str | None]:
    """What to put in each cell, module and file to leave only this question unanswered."""
    sources: dict[str, str | None] = dict.fromkeys(question.files)
    sources |= {c.id: c.stub for c in notebook.answers(question.name) if not c.is_shared}
    for named in question.answer:
        home = notebook.home(named)
        so_far, stub = sources.get(home.id) or home.solution, definitions(home.stub).get(named.name)
        sources[home.id] = with_definition(so_far, named.name, stub) if stub else home.stub
    return sources
