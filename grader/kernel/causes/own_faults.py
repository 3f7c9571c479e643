"""Slips that show in the text of an answer, whatever the other answers are."""

import ast
from collections.abc import Iterator

from grader.assignment import code
from grader.assignment.definitions import definitions
from grader.kernel.causes.checked import Checked
from grader.results.scoring import listed


def own_fault(checked: Checked, gave_none: bool) -> str:
    """The first that is found. `gave_none` says that a check's result held a stray `None`."""
    found = (fault for name, node in _own(checked) for fault in _faults(name, node, gave_none))
    return next(found, "")


def _own(checked: Checked) -> Iterator[tuple[str, ast.stmt]]:
    """Of a class, only the methods that the question names."""
    question = checked.question
    lines = [(name, ran.line.node) for name, ran in checked.behind if ran.line.node]
    if not question.answer:
        yield from ((name, node) for name, node in lines if name in question.names)
    for named in question.answer:
        outer = named.name.partition(".")[0]
        cells = [ast.unparse(node) for name, node in lines if name == outer]
        sources = checked.modules if named.home in question.modules else cells[:1]
        found = [each for source in sources if (each := definitions(source).get(named.name))]
        # Two modules may each have a function of that name.
        yield from [(named.name, found[0].node)] if len(found) == 1 else ()


def _faults(name: str, definition: ast.stmt, gave_none: bool) -> Iterator[str]:
    nodes = list(ast.walk(definition))
    ends = (loop.body[-1] for loop in nodes if isinstance(loop, ast.For | ast.While))
    leaves = any(isinstance(end, ast.Return) for end in ends)
    if leaves and not any(isinstance(node, ast.Continue) for node in nodes):
        yield (
            f"In `{name}`, a `return` inside a loop ends that loop in its first round. "
            "Is it indented too far?"
        )
    if not isinstance(definition, ast.FunctionDef):
        return
    gives = any(isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) for node in nodes)
    if gave_none and not gives and "print" in code.calls(definition):
        yield f"`{name}` prints, but has no `return`, so its result is `None`."
    if lost := [f"`{parameter}`" for parameter in _overwritten(definition)]:
        yield f"`{name}` assigns to {listed(lost)} without using what was passed in."


def _overwritten(function: ast.FunctionDef) -> list[str]:
    """The parameters that a line such as `xs = [1, 2]` replaces before anything has read them."""
    assignments = (line for line in function.body if isinstance(line, ast.Assign))
    unread = set[str]().union(*map(code.binds, assignments)) - code.needs(function.body)
    return [parameter.arg for parameter in function.args.args if parameter.arg in unread]
