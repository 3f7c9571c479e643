"""Finds the modules that have answers in them, and gives each answer to the tests that call it."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from grader.assignment import code
from grader.assignment.definitions import definitions
from grader.assignment.model import Module
from grader.assignment.named import read_module, to_fill
from grader.assignment.notebook_file import FileCell
from grader.errors import GraderError, errors_at
from grader.interop.importing.model import (
    Draft,
    OldAssignment,
    OldCell,
    OldQuestion,
    Step,
    steps_in,
    tree,
)
from grader.interop.importing.reading.answers import OldLine, marked
from grader.interop.importing.steps import is_import
from grader.text import decoded

_IMPLICIT = re.compile(r"__\w+__|forward|call")  # methods that are called without being named


def adopt_modules(
    source: OldAssignment, files: dict[str, Path], lines_of: Callable[[str], list[OldLine]]
) -> list[str]:
    """Adds as modules the `files` with markers that students' code imports, even indirectly.

    Returns every file that it imports, with markers or not.
    """
    tests = [test for draft in source.drafts for test in draft.tests if not test.hidden]
    cells = [cell for draft in source.drafts for cell in draft.cells]
    imported, texts = _imported(tree(steps_in([*cells, *tests]))), dict[str, str]()
    scripts = [name for name in files if name.endswith(".py") and not name.startswith("hidden/")]
    while more := [name for name in scripts if name not in texts and _name(name) in imported]:
        for name in more:
            texts[name] = decoded(files[name].read_bytes())
            imported |= _imported(code.parse(texts[name]))
            with errors_at(files[name]):
                lines = lines_of(texts[name])
                if not all(line.is_given for line in lines):
                    source.modules[name] = read_module(name, marked(lines, "code"))
    if source.modules:
        _Owners(source, texts).assign()
        for draft in source.drafts:
            draft.modules = tuple(source.modules.values())
    return list(texts)


def lone_module(path: Path, lines_of: Callable[[str], list[OldLine]]) -> OldAssignment:
    """With no tests, each answer becomes a question to which the author can add checks."""
    if not path.stem.isidentifier():
        raise GraderError(f"{path} cannot be imported by that name. Use letters, digits and `_`.")
    draft = Draft(path, [OldCell(1, FileCell("code", f"import {path.stem}"))])
    source = OldAssignment([draft])
    files = {each.name: each for each in path.parent.glob("*.py") if each.is_file()}
    used = adopt_modules(source, files, lines_of)
    if path.name not in source.modules:
        raise GraderError(f"{path} has no solution markers, so students would have nothing to do.")
    source.files = {name: files[name] for name in used if name not in source.modules}
    answers = [answer for question in draft.questions for answer in question.answer]
    names = (answer.rpartition("::")[2].removesuffix(".py") for answer in answers)
    draft.items[1:] = [
        OldQuestion(1, name, 1, manual=True, answer=[answer])
        for name, answer in zip(names, answers, strict=True)
    ]
    draft.notes = [
        f"No notebook tests {path.name}, so each answer is a manual question. Give it checks in "
        f"{path.stem}.ipynb, and remove `manual=True`."
    ]
    return source


def _name(path: str) -> str:
    """`tools` for both `pkg/tools.py` and `tools/__init__.py`."""
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def _imported(node: ast.AST | None) -> set[str]:
    """Each part of each name, since a relative import or `sys.path` can hide the whole."""
    nodes = ast.walk(node or ast.Pass())
    return _words(each for each in nodes if isinstance(each, ast.Import | ast.ImportFrom))


def _words(nodes: Iterable[ast.AST]) -> set[str]:
    words = set[str]()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        for field in ("id", "attr", "name", "module"):
            words.update((getattr(node, field, None) or "").split("."))
    return words - {""}


class _Owners:
    """Decides which question owns which answer, by names alone: `model.fit(x)` may be any `fit`."""

    def __init__(self, source: OldAssignment, texts: dict[str, str]) -> None:
        self._drafts = source.drafts
        self._answers = dict(pair for each in source.modules.values() for pair in _answers(each))
        self._aliases: dict[str, set[str]] = defaultdict(set)  # `square` for `sq`
        self._uses: dict[str, set[str]] = defaultdict(set)  # the names behind each name
        for draft in source.drafts:
            for step in steps_in([*draft.cells, *draft.tests]):
                self._learn(step.node, code.binds(step.node) | code.changes(step.node))
        for text in texts.values():
            for name, each in definitions(text).items():
                if not each.is_class:
                    self._learn(each.node, {_called_by(name)})

    def _learn(self, node: ast.stmt, names: set[str]) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                self._aliases[alias.asname or ""].add(alias.name)
        else:
            for name in names:
                self._uses[name] |= _words([node])

    def _called(self, steps: list[Step], indirectly: bool) -> list[str]:
        """The answers that these steps name, or also reach through other code."""
        words = _words(step.node for step in steps if not is_import(step.node))
        tables = [self._aliases, self._uses] if indirectly else [self._aliases]
        while more := {name for t in tables for word in words for name in t.get(word, ())} - words:
            words |= more
        return [answer for answer, names in self._answers.items() if names & words]

    def assign(self) -> None:
        """A question owns what its tests name, then what no question names but its tests reach."""
        for draft in self._drafts:
            has_answer_cell = False
            for item in draft.items:
                if isinstance(item, OldCell):
                    has_answer_cell |= item.is_answer
                    continue
                for test in item.tests:
                    named = self._called(test.steps, indirectly=False)
                    called = named or self._called(test.steps, indirectly=not has_answer_cell)
                    item.answer = list(dict.fromkeys([*item.answer, *called]))
                has_answer_cell = False
        questions = [question for draft in self._drafts for question in draft.questions]
        # A module that has answers with names is not also an answer as a whole.
        in_parts = {answer.partition("::")[0] for answer in self._answers if "::" in answer}
        taken = in_parts.union(*(question.answer for question in questions))
        for question in questions:
            reached = self._called(steps_in(question.tests), indirectly=True)
            question.answer += [answer for answer in reached if answer not in taken]
            taken.update(reached)
        if untested := [answer for answer in self._answers if answer not in taken]:
            draft = self._drafts[-1]
            cell = draft.items[-1].cell
            draft.items.append(OldQuestion(cell, "ungraded", 0, manual=True, answer=untested))
            names = ", ".join(f"`{answer}`" for answer in untested)
            draft.notes.append(f"No test calls {names}, so a question worth 0 now owns that.")


def _answers(module: Module) -> Iterator[tuple[str, set[str]]]:
    """Each as `answer=` names it, with the names whose use calls it."""
    found = definitions(module.stub)
    names = [name for name in to_fill(module) if not found[name].is_class]
    for name in names:
        yield f"{module.id}::{name}", {_called_by(name)}
    # What is cut out whole has no place of its own in the stub.
    yield module.id, {*map(_called_by, definitions(module.solution).keys() - found.keys())}


def _called_by(name: str) -> str:
    """`fit` for `Model.fit`, but `Model` for `Model.__init__`."""
    owner, _, last = name.rpartition(".")
    return owner if owner and _IMPLICIT.fullmatch(last) else last
