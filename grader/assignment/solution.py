"""Reads a solution notebook as cells, questions and variants."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from grader.assignment import code, markers, misplaced
from grader.assignment.model import Cell, Module, Notebook, Role, Variant
from grader.assignment.named import located, overlap, refuse_unowned, with_variant
from grader.assignment.notebook_file import VALID_ID, FileCell
from grader.assignment.question_cell import idle_lines, is_question, read_question
from grader.assignment.source import Source
from grader.assignment.try_outs import without_try_outs
from grader.errors import GraderError, choices, nearest
from grader.results.spec import Question, bases_of

_VARIANT = re.compile(r"\s*%%(mistake|alternative)\b(.*)\n?")
_ANY_MAGIC = re.compile(r"^[ \t]*%+[ \t]*(\w+)", re.MULTILINE)


def _no_module(path: str) -> Module:
    raise GraderError(f"there is no module `{path}`.")


def read_solution(
    name: str,
    origin: Source,
    file_cells: list[FileCell],
    module_at: Callable[[str], Module] = _no_module,
) -> Notebook:
    """`module_at` reads a module that it names."""
    cells: list[Cell] = []
    questions: dict[str, Question] = {}
    variants: list[tuple[int, str, str, str | None]] = []
    warnings: list[str] = []
    for number, file_cell in enumerate(file_cells, 1):
        with origin.errors_at(number):
            source = file_cell.source
            if not source.strip():
                continue
            if file_cell.kind == "code" and (magic := _VARIANT.match(source)):
                variants.append((number, *_variant(magic, list(questions))))
                continue
            cell = _cell(file_cell, number, taken={cell.id for cell in cells})
            if cell.role is Role.QUESTION:
                question = read_question(code.valid(source))
                answer = tuple(located(named, module_at, cells) for named in question.answer)
                question = replace(question, answer=answer)
                _verify_links(question, questions)
                idle = idle_lines(source, question)
                warnings += (origin.placed(number, warning) for warning in idle)
                questions[question.name] = question
                cell = replace(cell, stub=f'grader.check("{question.name}")', solution="")
                cells = [
                    c if c.role is Role.GIVEN or c.question else replace(c, question=question.name)
                    for c in (*cells, cell)
                ]
            else:
                cells.append(cell)
    cells, tried = without_try_outs(cells, questions, origin)
    _verify_complete(Notebook(name, tuple(cells), tuple(questions.values()), source=origin))
    homes = dict.fromkeys(
        named.home for question in questions.values() for named in question.answer
    )
    cells = [replace(cell, is_shared=cell.id in homes) for cell in cells]
    for cell in (cell for cell in cells if cell.is_shared):
        with origin.errors_at(cell.number):
            refuse_unowned(cell, questions.values())
    cells = _with_names(cells, list(questions.values()))
    modules = tuple(module_at(home) for home in homes if home.endswith(".py"))
    completed = tuple(_completed(question, cells) for question in questions.values())
    notebook = Notebook(name, tuple(cells), completed, modules=modules, source=origin)
    placed = tuple(_place_variant(notebook, *variant) for variant in variants)
    return replace(notebook, variants=placed, warnings=(*warnings, *tried))


def _cell(file_cell: FileCell, number: int, taken: set[str]) -> Cell:
    source, cell_id = file_cell.source, file_cell.id or ""
    if not VALID_ID.fullmatch(cell_id) or cell_id in taken:
        cell_id = f"mlgrader-{number}"
    is_code = file_cell.kind == "code"
    if is_code:
        _refuse_misplaced_variant(source)
    stub = markers.stub_of(source, file_cell.kind)
    role = Role.GIVEN if stub == source else Role.ANSWER
    if is_code:
        code.valid(source)
        if is_question(source):
            if role is Role.ANSWER:
                raise GraderError(
                    "it holds both a solution and `grader.question(...)`. "
                    "Put the question in a cell of its own, below the answer."
                )
            role = Role.QUESTION
    kind: Literal["code", "markdown"] = "code" if is_code else "markdown"
    return Cell(cell_id, number, role, kind, stub, source, attachments=file_cell.attachments)


def _refuse_misplaced_variant(source: str) -> None:
    for magic in _ANY_MAGIC.finditer(source):
        if meant := nearest(magic[1], ("mistake", "alternative")):
            raise GraderError(
                f"`{magic[0].strip()}` does not make this cell a variant, so students would see "
                f"it. Make `%%{meant}` the cell's very first line."
            )


def _variant(magic: re.Match[str], questions: list[str]) -> tuple[str, str, str | None]:
    kind, hint = magic[1], magic[2].removeprefix(":").strip()
    if any(map(_VARIANT.match, magic.string[magic.end() :].split("\n"))):
        raise GraderError("it holds two variants. Give each a cell of its own.")
    if not questions:
        raise GraderError(f"`%%{kind}` comes before any question. Move it below its question cell.")
    if kind == "mistake" and not hint:
        raise GraderError("`%%mistake` has no hint. Write the hint after it, on the same line.")
    return questions[-1], magic.string[magic.end() :], hint if kind == "mistake" else None


def _verify_links(question: Question, earlier: dict[str, Question]) -> None:
    if question.name in earlier:
        raise GraderError(f"there is already a question called `{question.name}`. Rename one.")
    for name in question.builds_on:
        if name not in earlier:
            raise GraderError(
                f"`builds_on` names `{name}`, which is not an earlier question of this notebook. "
                f"{choices(name, earlier)}"
            )
    for base in bases_of(question, list(earlier.values())):
        if overlap(question, base):
            raise GraderError(
                f"`{question.name}` builds on `{base.name}` and shares an answer with it, so "
                "follow-through would give its marks away. Remove `builds_on`, or split the answer."
            )


def _verify_complete(notebook: Notebook) -> None:
    at = notebook.source.at
    for question in notebook.questions:
        if question.builds_on and not notebook.has_answer(question):
            remedy = misplaced.move_below(notebook, question) or "Remove `builds_on`."
            raise GraderError(
                misplaced.unmarked(notebook, question, misplaced.read_by(question.checks))
                or f"{at(notebook.cell_of(question.name).number)}: `{question.name}` has "
                "`builds_on` but no answer of its own, so follow-through would give its marks "
                f"away. {remedy}"
            )
    for cell in notebook.cells:
        if cell.role is Role.ANSWER and cell.question is None:
            add = 'Add a code cell below it with `q = grader.question("name")` and its checks.'
            moves = (misplaced.move_below(notebook, question) for question in notebook.questions)
            remedy = next(filter(None, moves), add)
            raise GraderError(f"{at(cell.number)}: no question owns this answer. {remedy}")
    if not notebook.questions:
        raise GraderError(
            f"{notebook.source.path} has no questions. Add a code cell with "
            "`grader.question(...)`, or move the notebook into a subfolder to hand it out as a "
            "plain file."
        )


def _with_names(cells: list[Cell], questions: list[Question]) -> list[Cell]:
    """Marks which of an answer's names matter to others; the rest are the reference's own."""
    used = set[str]().union(*(code.names_read(c.source) for q in questions for c in q.checks))
    imported = set[str]().union(*(code.imported_names(cell.tree) for cell in cells))
    named = []
    for cell in reversed(cells):
        if (solution := cell.tree) and cell.role is not Role.QUESTION:
            if cell.role is Role.ANSWER:
                shown = code.binds(code.parse(cell.stub))
                # Calling a module's function changes nothing that is the answer's own.
                made = code.binds(solution) - code.imported_names(solution)
                names = (made | (_touched(solution) - imported)) & (used | shown)
                order = sorted(names, key=lambda name: (cell.solution.find(name), name))
                cell = replace(cell, names=tuple(order))
            used |= code.reads(solution) - (code.binds(solution) if cell.question else set())
        named.append(cell)
    return named[::-1]


def _touched(tree: ast.Module | None) -> set[str]:
    return code.binds(tree) | code.changes(tree, surely=True)


def _completed(question: Question, cells: list[Cell]) -> Question:
    """Adds its answers' names, and tells each check the random generators that given cells make."""
    made: dict[Role, set[str]] = {role: set() for role in Role}
    for cell in cells:
        for statement in code.body(cell.solution) if cell.kind == "code" else ():
            if isinstance(statement, ast.Assign) and code.calls(statement) & code.GENERATOR_CALLS:
                made[cell.role] |= code.binds(statement)
    streams = tuple(sorted(made[Role.GIVEN] - made[Role.ANSWER]))
    checks = tuple(replace(check, streams=streams) for check in question.checks)
    own = (cell for cell in cells if cell.question == question.name and not cell.is_shared)
    names = (name for cell in own for name in cell.names)
    return replace(question, checks=checks, names=tuple(dict.fromkeys(names)))


def _place_variant(
    notebook: Notebook, number: int, question: str, source: str, hint: str | None
) -> Variant:
    """Finds the named answer, or else the answer cell, that defines the same names."""
    asked = next(each for each in notebook.questions if each.name == question)
    for owner in (asked, *reversed(bases_of(asked, notebook.questions))):
        if placed := with_variant(notebook, owner, source):
            return Variant(number, question, *placed, hint)
    if (tree := code.parse(source)) is None and len(notebook.answers(question)) != 1:
        with notebook.source.errors_at(number):
            code.valid(f"\n{source}")  # which is why it seems to define nothing
    defined = _touched(tree)
    answers = [
        cell
        for cell in notebook.cells
        if cell.role is Role.ANSWER and cell.kind == "code" and cell.number < number
        if not cell.is_shared
    ]
    own = [cell for cell in answers if cell.question == question]
    target = max(
        answers,
        key=lambda cell: (
            cell in own and bool(defined & {*cell.names}),
            len(defined & {*cell.names}),
            cell.number,
        ),
        default=None,
    )
    if target is None or not defined & {*target.names}:
        checked = defined & misplaced.read_by(asked.checks)
        if len(own) != 1:
            wanted = [*(n.name or n.home for n in asked.answer), *(n for c in own for n in c.names)]
            names = ", ".join(f"`{name}`" for name in wanted) or "none"
            remedy = misplaced.move_below(notebook, asked)
            raise GraderError(
                misplaced.unmarked(notebook, asked, checked if own else defined)
                or f"{notebook.source.at(number)}: this variant defines none of the names that "
                f"the answers to `{question}` do ({names}). "
                f"{remedy or 'Make it a whole replacement for one answer.'}"
            )
        target = own[0]
    kept = {*target.names} - defined
    renames = any(nearest(name, kept) for name in defined - {*target.names})
    if defined & {*target.names} and kept and not renames:  # it sets only some of the names
        source = f"{markers.without_markers(target.solution, 'code')}\n{source}"
    writes = tuple(path for path in asked.files if path.rpartition("/")[2] in source)
    return Variant(number, question, target.id, source, hint, writes)
