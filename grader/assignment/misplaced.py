"""Traces a fault to the cell that is unmarked or out of place, rather than where it shows."""

from collections.abc import Collection, Iterable, Sequence

from grader.assignment import code, markers
from grader.assignment.model import Cell, Notebook, Role
from grader.results.spec import Check, Question


def read_by(checks: Iterable[Check]) -> set[str]:
    """The notebook's names that these checks use."""
    sources = (check.source for check in checks)
    return set[str]().union(*(code.names_read(s) - code.binds(code.parse(s)) for s in sources))


def section(notebook: Notebook, question: Question) -> Sequence[Cell]:
    """The cells since the previous question, and its own as the last."""
    end = notebook.cells.index(notebook.cell_of(question.name))
    above = (n for n, cell in enumerate(notebook.cells[:end]) if cell.role is Role.QUESTION)
    return notebook.cells[max(above, default=-1) + 1 : end + 1]


def unmarked(notebook: Notebook, question: Question, names: Collection[str]) -> str:
    """Blames the question's last given cell that defines one of these names, if there is one."""
    for cell in reversed(section(notebook, question)):
        made = (code.binds(cell.tree) - code.imported_names(cell.tree)) & {*names}
        if made and cell.role is Role.GIVEN:
            return (
                f"{notebook.source.at(cell.number)}: this cell has no solution marker, so students "
                f"would be given `{max(sorted(made), key=cell.solution.find)}`, which the "
                f"question `{question.name}` checks. Put {markers.BOTH} around what they are to "
                "write, or end its line in `# SOLUTION`."
            )
    return ""


def given_functions(notebook: Notebook) -> set[str]:
    statements = (s for cell in notebook.code_cells(Role.GIVEN) for s in code.body(cell.solution))
    return {statement.name for statement in statements if isinstance(statement, code.DEFINITIONS)}


def answer_below(notebook: Notebook, question: Question) -> Cell | None:
    """For a question with no answer of its own: the next one, if no question comes first."""
    number = notebook.cell_of(question.name).number
    below = next((c for c in notebook.cells if c.number > number and c.role != Role.GIVEN), None)
    is_answer = below and below.role is Role.ANSWER
    # In the old tools, several tests often follow one answer.
    return below if is_answer and not (notebook.has_answer(question) or question.imported) else None


def move_below(notebook: Notebook, question: Question) -> str:
    """The remedy, if the question may stand above its answer."""
    if not (answer := answer_below(notebook, question)):
        return ""
    return (
        f"`{question.name}` has no answer above it. If {notebook.source.within(answer.number)} "
        "is its answer, move the question below that: a question owns the answers above it."
    )


def why_undefined(notebook: Notebook, name: str, number: int, lookalike: str) -> str:
    """The remedy for a name that the cell or question at `number` could not find."""
    within = notebook.source.within
    asks = any(cell.number == number and cell.role is Role.QUESTION for cell in notebook.cells)
    for cell in notebook.cells:
        if cell.number > number and name in code.binds(cell.tree) and not (asks and name == "rng"):
            what = "the question" if asks else "this cell"
            return f"`{name}` is defined further down, at {within(cell.number)}. Move {what} below."
        text = markers.without_markers(cell.solution, cell.kind) if cell.kind == "markdown" else ""
        if name in code.binds(code.parse_python(text)):
            return f"`{name}` is defined at {within(cell.number)}, as text. Make that a code cell."
    if asks and name == "rng":
        return "To get a seeded generator, give the check a parameter called `rng`."
    for question in notebook.questions:
        trees = (code.parse(check.source) for check in question.checks if not check.assertion)
        if (home := notebook.cell_of(question.name).number) != number and any(
            name in code.binds(tree) for tree in trees
        ):
            return (
                f"`{name}` is made in the question at {within(home)}, so it is private to that "
                "question's checks. Define it here too, or in a given cell."
            )
    if lookalike:
        return f"Did you mean `{lookalike}`?"
    return (
        f"Define or import `{name}` above. What only a variant, a question cell or a deleted cell "
        "made is not there when the notebook runs from the top."
    )
