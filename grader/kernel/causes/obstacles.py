"""What else in the notebook makes a check fail, however right the answer's formula."""

import ast
from collections.abc import Iterator

from grader import libraries
from grader.assignment import code
from grader.assignment.model import Role
from grader.kernel.causes.checked import Checked, owner_of, shared_names
from grader.kernel.causes.history import Line, Ran, lines_of, shortened

_MOST_TOLD = 3


def obstacle(checked: Checked) -> str:
    kinds = beside_its_module, _reused_names, _replaced_by_global, _changed_givens
    found = dict.fromkeys(note for kind in kinds for note in kind(checked))
    return " ".join(list(found)[:_MOST_TOLD])


def beside_its_module(checked: Checked) -> Iterator[str]:
    """As by a draft of `def sigmoid` in a cell, or by importing a library's class of that name."""
    for named in checked.question.answer if checked.question.modules else ():
        name = named.name.partition(".")[0]
        ran = checked.history.setter(name) if name in checked.names else None
        if ran and not ran.error and _is_another(ran.line):
            yield (
                f"The check sees the `{name}` of {_quoted(ran)}, and not the one in "
                f"`{named.home}`, where your answer belongs. Rename or delete the notebook's, and "
                f"import `{name}` again."
            )


def _is_another(line: Line) -> bool:
    """Any other line, such as `from tools import sigmoid`, may well fetch the module's own."""
    packages = {module.partition(".")[0] for module in code.imports(line.node) if line.is_import}
    is_from_a_library = any(library.name in packages for library in libraries.ALL)
    return is_from_a_library or isinstance(line.node, code.DEFINITIONS)


def _reused_names(checked: Checked) -> Iterator[str]:
    """As by `for step in range(9)` or `step = step(…)`, below `def step`."""
    slips = (outcome.slip for outcome in checked.outcomes.values())
    not_functions = {slip.culprit for slip in slips if slip and not slip.is_blank}
    for name, ran in checked.behind:
        is_suspect = name in not_functions or _loops_over(ran.line, name)
        is_variable = name in ran.line.binds and not isinstance(ran.line.node, code.DEFINITIONS)
        if ran.error or not (is_suspect and is_variable):
            continue
        before = list(ran.earlier_values(name))
        was_a_function = any(isinstance(line.node, code.DEFINITIONS) for line in before)
        was_answered = any(not (line.is_blank or _loops_over(line, name)) for line in before)
        is_lost = was_a_function and name in not_functions
        is_lost |= was_answered and _loops_over(ran.line, name)
        if is_lost and owner_of(name, checked.so_far):
            yield (
                f"`{name}` is no longer your answer: {_quoted(ran)} gave that name another value. "
                f"Rename that variable, and run the cell with your `{name}` again."
            )


def _replaced_by_global(checked: Checked) -> Iterator[str]:
    """As by `global loss` and `loss = loss(…)` in a function, which no cell's own line shows."""
    culprits = {outcome.slip.culprit for outcome in checked.outcomes.values() if outcome.slip}
    for name, ran in checked.behind:
        if name in culprits and isinstance(ran.line.node, ast.FunctionDef):
            nodes = (each.line.node for each in reversed(checked.history.ran))
            functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
            if setter := next((f for f in functions if name in _globals_set(f)), None):
                yield (
                    f"`global {name}` lets `{setter.name}` replace the function `{name}`. "
                    f"Use another name there, and run the cell that defines `{name}` again."
                )


def _globals_set(function: ast.FunctionDef) -> set[str]:
    return code.declared_global(function) & code.binds(ast.Module(function.body, []))


def _loops_over(line: Line, name: str) -> bool:
    return isinstance(line.node, ast.For) and name in code.binds(line.node.target)


def _changed_givens(checked: Checked) -> Iterator[str]:
    """As by `xs = [1, 2]` in a cell of the student's, or by a function that sorts its argument."""
    cells = [cell for cell in checked.notebook.cells if cell.kind == "code"]
    end = max(n for n, cell in enumerate(cells) if cell.question == checked.question.name)
    above = {line.key for cell in cells[:end] for line in lines_of(cell.stub)}
    below = {line.key for cell in cells[end:] for line in lines_of(cell.stub)}
    shared = shared_names(checked.notebook)
    givens = {
        name: line
        for cell in cells[:end]
        for line in (lines_of(cell.stub) if cell.role is Role.GIVEN else ())
        for name in line.binds
        if name in shared or isinstance(line.node, code.DEFINITIONS)
        if not line.is_import and not any(name in q.names for q in checked.so_far)
    }
    told = set[str]()
    for name, ran in checked.behind:
        if name not in givens or (is_intact := checked.is_intact(name, givens[name])):
            continue
        line, given = ran.line, givens[name]
        is_certain = is_intact is False or isinstance(given.node, code.DEFINITIONS)
        state = f"`{name}` {'is no longer' if is_certain else 'may no longer be'} the given one"
        restore = f"run the given cell with `{given.text}` again"
        effect = ran.side_effects.get(name) if name in checked.constants else None
        effect = effect if effect and (is_certain or effect.is_sure) else None
        is_set = name in line.binds | code.changes(line.node, surely=True)
        if name in told or ran.error or not (effect or (is_set and line.key not in above)):
            continue
        told.add(name)
        if effect:
            change, culprit = shortened(ast.unparse(effect.statement)), effect.function
            cause = f"{_quoted(ran)} {'ran' if is_certain else 'can run'} `{change}` on it"
            is_unmended = checked.history.latest[culprit.name].line.key == ast.dump(culprit)
            advice = f"Make `{culprit.name}` work on a copy, and" if is_unmended else "Now"
            yield f"{state}, because {cause}. {advice} {restore}."
        else:
            advice = "Use another name for yours" if name in line.binds else "Work on a copy"
            advice = "To check this question," if line.key in below else f"{advice}, and"
            yield f"{state}, because of {_quoted(ran)}. {advice} {restore}."
    for name in (name for name, ran in checked.behind if ran is checked.history.latest[name]):
        if name in givens.keys() - told and checked.is_intact(name, givens[name]) is False:
            yield (
                f"`{name}` is no longer the given one: some code has changed it. "
                f"To get it back, run the given cell with `{givens[name].text}` again."
            )


def _quoted(ran: Ran) -> str:
    return f"`{ran.line.text}`" + f" in {ran.place}" * bool(ran.place)
