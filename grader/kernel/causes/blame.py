"""Which earlier answers a failed one should wait for."""

import ast
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache

from grader.assignment import code
from grader.kernel.causes.checked import Checked, owner_of
from grader.kernel.causes.history import behind
from grader.results.observation import Outcome
from grader.results.scoring import naming
from grader.results.spec import Question, bases_of

_CALLED_BY_OTHERS = {"__init__", "__call__", "forward", "backward", "call"}


def relied_on(checked: Checked, is_wrong: Callable[[Question], bool]) -> list[Question]:
    """The wrong earlier answers that its checks use, or only those that certainly stopped them."""
    suspects = _culprits(checked) or _used(checked)
    return [each for each in checked.so_far[:-1] if each in suspects and is_wrong(each)]


def blame(
    checked: Checked, causes: Sequence[Question], blank: Container[str], has_own_fault: bool
) -> str:
    names = naming(causes)
    them, are = ("it", "is") if len(causes) == 1 else ("them", "are")
    if all(question.name in blank for question in causes):
        return f"Answer {names} first: this question builds on {them}."
    also = f"This answer also uses {names}, so fix {them} too."
    if has_own_fault:
        return also
    if any(_raised_in_its_answer(outcome, checked) for outcome in checked.outcomes.values()):
        return f"Look at the error below. {also}"
    if _culprits(checked):
        return f"Fix {names} first: this question builds on {them}."
    return (
        f"This uses {names}, which {are} not right yet, so the fault may lie there, here or in "
        f"both. Fix {names} first."
    )


def _raised_in_its_answer(outcome: Outcome, checked: Checked) -> bool:
    raised = outcome.raised
    if outcome.slip or not raised or raised.missing or not raised.frames:
        return False
    return owner_of(raised.frames[-1].function, [checked.question]) is not None


def _culprits(checked: Checked) -> list[Question | None]:
    """The answers that stopped its checks. Empty unless that is certain of every one."""
    failures = (each for each in checked.outcomes.values() if each.failed or each.slip)
    found = [_at_fault(outcome, checked) for outcome in failures]
    return found if all(found) else []


def _at_fault(outcome: Outcome, checked: Checked) -> Question | None:
    """The question whose answer certainly caused this failure."""
    raised, questions = outcome.raised, checked.so_far
    if owner := owner_of(outcome.slip.culprit if outcome.slip else "", questions):
        return owner
    if not (raised and raised.missing) or raised.missing in checked.history.latest:
        return None  # the line that sets it failed, perhaps for another answer's fault
    inside = raised.frames[-1].function if raised.frames else ""
    return owner_of(raised.missing, questions) or owner_of(inside, questions)


def _used(checked: Checked) -> list[Question]:
    """The earlier questions whose names this one's code reads.

    Where names cannot settle it, as for a method or a plot, `builds_on` must list the question too.
    """
    question, declared = checked.question, bases_of(checked.question, checked.so_far)
    sources = checked.history.read_by(checked.names)
    lines = [ran.line for _, ran in behind(sources, checked.constants)]
    names = checked.names.union(*(line.needs | line.later for line in lines))
    if not (question.names or question.answer):  # such as a plot, which any line may have drawn
        lines = [ran.line for ran in checked.history.ran]
    is_plain = bool(question.names) and not question.answer
    words = cache(lambda: _words_reached(checked, (line.node for line in lines)))

    def is_used(base: Question) -> bool:
        if is_plain and base.names and not base.answer:
            return not names.isdisjoint(base.names)
        known_as = [named.name.rpartition(".")[2] for named in base.answer] or base.names
        return base in declared and (not known_as or not {"", *words()}.isdisjoint(known_as))

    return list(filter(is_used, checked.so_far[:-1]))


def _words_reached(checked: Checked, statements: Iterable[ast.AST | None]) -> set[str]:
    """Every name and attribute that the checks may reach: `loss`, for `model.loss(X)`."""
    trees = [*map(code.parse, checked.modules), *(ran.line.node for ran in checked.history.ran)]
    nodes = (node for tree in filter(None, trees) for node in ast.walk(tree))
    definitions = [node for node in nodes if isinstance(node, code.DEFINITIONS)]
    functions = [node for node in definitions if not isinstance(node, ast.ClassDef)]
    checks = (code.parse(check.source) for check in checked.question.public().checks)
    found = _words([*checks, *(s for s in statements if not isinstance(s, code.DEFINITIONS))])
    found |= {named.name.rpartition(".")[2] for named in checked.question.answer}
    found |= _CALLED_BY_OTHERS
    while new := _words(function for function in functions if function.name in found) - found:
        found |= new
    return found


def _words(trees: Iterable[ast.AST | None]) -> set[str]:
    nodes = (node for tree in filter(None, trees) for node in ast.walk(tree))
    return {getattr(node, "attr", None) or getattr(node, "id", "") for node in nodes}
