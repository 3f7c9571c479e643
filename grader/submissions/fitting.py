"""Whether a notebook or script is a copy of one of the assignment's notebooks."""

from collections.abc import Iterator

from grader.assignment import setup_cell
from grader.assignment.model import Role
from grader.planning.lexing import line_keys
from grader.planning.statements import Kind, statements_of
from grader.planning.template import Template
from grader.submissions.candidates import Candidate


def fits(assignment: str, template: Template, candidate: Candidate) -> bool:
    notebook, label = template.notebook, _label(candidate)
    if label and (label.assignment, label.notebook) == (assignment, notebook.name):
        return True
    has_answers = any(cell.role is Role.ANSWER for cell in notebook.cells)
    if label and label.assignment == assignment and not has_answers:
        return False  # another of its notebooks, which may well start with the same cells
    lines = frozenset().union(*(line_keys(cell.source) for cell in candidate.cells))
    shared = len(lines & template.telling.keys()) / max(len(template.telling), 1)
    statements = [
        statement
        for cell in candidate.cells
        if cell.kind != "markdown"
        or not template.answers_by_name.keys().isdisjoint(
            cell.source.replace("(", " ").replace("=", " ").split()
        )
        for statement in statements_of(cell.source)
    ]
    defining = [s for s in statements if s.kind is not Kind.IMPORT]
    names = {name for s in defining for name in s.binds if name in template.answers_by_name}
    named = len(names) / max(len(template.answers_by_name), 1)
    checked = {name for statement in statements for name in statement.checks} - {""}
    if label or (checked and checked.isdisjoint(template.checks)):
        # It was made from some other stub, though perhaps this one under an earlier name.
        return shared >= 0.6 or (named >= 0.8 and len(names) > 1)
    has_function = any(s.kind is Kind.DEFINITION and s.binds & names for s in statements)
    has_answer = any(len(slot.names) > 1 and slot.names <= names for slot in template.answers)
    if not template.answers_by_name and candidate.path.name == notebook.name:
        return bool(lines)
    if has_function or has_answer:
        return True
    return named >= 0.5 or shared >= 0.4 or (named > 0 and shared >= 0.2)


def misfits(name: str, candidates: list[Candidate]) -> Iterator[str]:
    """Why each is not a copy of any notebook of the assignment of this name."""
    for candidate in candidates:
        label = _label(candidate)
        if not any(cell.source.strip() for cell in candidate.cells):
            yield f"`{candidate.path}` is empty."
        elif label and label.assignment != name:
            yield (
                f"`{candidate.path}` is for the wrong assignment: "
                f"`{label.assignment[:80]}`, not `{name}`."
            )
        else:
            yield (
                f"`{candidate.path}` seems to be for the wrong assignment, or has its answers "
                f"where they cannot be recognised: it has too little of the code of `{name}`."
            )


def _label(candidate: Candidate) -> setup_cell.Label | None:
    return next(filter(None, (setup_cell.label_in(c.source) for c in candidate.cells)), None)
