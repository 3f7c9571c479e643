"""Which earlier answers a failed one should wait for."""

import ast
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache

from grader.assignment import code
from grader.kernel.causes.checked import Checked, owner_of
from grader.results.observation import Outcome
from grader.results.scoring import naming
from grader.results.spec import Question, bases_of

_CALLED_BY_OTHERS = {"__init__", "__call__", "forward", "backward", "call"}


def relied_on(checked: Checked, is_wrong: Callable[[Question], bool]) -> list[Question]:
    """The wrong earlier answers that its checks use, unless they stopped at another's fault."""
    earlier = checked.so_far[:-1]
    failures = [each for each in checked.outcomes.values() if each.failed or each.slip]
    at_fault = [_at_fault(outcome, checked) for outcome in failures]
    if at_fault and all(at_fault):
        return [question for question in earlier if question in at_fault and is_wrong(question)]
    used = _used(checked)
    return [question for question in earlier if question in used and is_wrong(question)]


def blame(checked: Checked, causes: Sequence[Question], blank: Container[str]) -> str:
    names, them = naming(causes), "it" if len(causes) == 1 else "them"
    if all(question.name in blank for question in causes):
        return f"Answer {names} first: this question builds on {them}."
    for raised in (each.raised for each in checked.outcomes.values() if not each.slip):
        frames = raised.frames if raised and not raised.missing else ()
        if frames and owner_of(frames[-1].function, [checked.question]):
            return f"Look at the error below. This answer also uses {names}, so fix {them} too."
    return f"Fix {names} first: this question builds on {them}."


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
    """What the code shows, and failing that what `builds_on` says."""
    question, declared = checked.question, bases_of(checked.question, checked.so_far)
    lines = [ran.line for _, ran in checked.behind]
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
    """For code in modules and classes, where a function is known only by its last name."""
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
