"""What the reference's own run says about how to run everyone else's."""

import ast
import builtins
import math
from dataclasses import dataclass, field

from grader.assignment import code
from grader.assignment.model import Notebook, Role
from grader.grading.stale_names import contested_names

_SLOWER_THAN_REFERENCE = 20
_FRAMEWORK_SEEDS = {"set_random_seed", "set_seed", "manual_seed"}
_BUILTINS = {name for name in dir(builtins) if name.islower() and name.isalpha()}


@dataclass(frozen=True)
class Baseline:
    protected: tuple[str, ...]  # names that given cells make and no answer rebinds
    builtins: tuple[str, ...] = ()  # and those of Python's own that given code uses
    changeable: tuple[str, ...] = ()  # given names that the reference changes in place
    runs_on: tuple[str, ...] = ()  # answer cells that seed the random streams themselves
    frameworks_run_on: tuple[str, ...] = ()  # cells from the author's framework seed onwards
    contested: dict[str, tuple[str, ...]] = field(default_factory=dict)  # see `contested_names`
    seconds: dict[str, float] = field(default_factory=dict)  # by cell id or "question/check"
    states: dict[str, dict[str, str]] = field(default_factory=dict)  # random states, by cell id


def allowance(reference_seconds: float) -> float:
    """Rounded up to a power of two, so that timing noise rarely changes a program."""
    return float(2 ** math.ceil(math.log2(max(0.125, _SLOWER_THAN_REFERENCE * reference_seconds))))


def static_baseline(notebook: Notebook) -> Baseline:
    """The part that can be read from the notebook's text."""
    bound: dict[Role, set[str]] = {Role.GIVEN: set(), Role.ANSWER: set()}
    runs_on, frameworks_run_on, changeable = [], list[str](), set[str]()
    for cell in notebook.code_cells(Role.GIVEN, Role.ANSWER):
        tree = code.parse(cell.solution)
        bound[cell.role] |= {*code.binds(tree), *cell.names}
        changeable |= code.changes(tree, surely=True)
        if cell.role is Role.ANSWER:
            bound[cell.role] -= code.imported_names(tree)
        bound[Role.ANSWER] |= code.declared_global(tree)
        top_level = [s for s in (tree.body if tree else ()) if not isinstance(s, ast.FunctionDef)]
        called = set[str]().union(*map(code.calls, top_level))
        if cell.role is Role.ANSWER and called & {"seed", *_FRAMEWORK_SEEDS}:
            runs_on.append(cell.id)
        if frameworks_run_on or called & _FRAMEWORK_SEEDS:
            frameworks_run_on.append(cell.id)
    for check in (c for question in notebook.questions for c in question.checks if c.assertion):
        bound[Role.ANSWER] |= code.binds(code.parse(check.source))
    # Beginners often call a variable `sum` or `max`, which must not break given code.
    sources = [cell.stub for cell in notebook.code_cells(Role.GIVEN)]
    sources += [check.source for question in notebook.questions for check in question.checks]
    used = set[str]().union(*(code.reads(code.parse(source)) for source in sources))
    built_in = (used & _BUILTINS) - bound[Role.GIVEN] - bound[Role.ANSWER]
    return Baseline(
        protected=tuple(sorted((bound[Role.GIVEN] - bound[Role.ANSWER]) | built_in)),
        builtins=tuple(sorted(built_in)),
        changeable=tuple(sorted(changeable & bound[Role.GIVEN])),
        contested=contested_names(notebook),
        runs_on=tuple(runs_on),
        frameworks_run_on=tuple(frameworks_run_on),
    )


def dependent_cells(notebook: Notebook) -> set[str]:
    """The given cells whose results depend on an answer. The others are the same for everyone."""
    theirs: set[str] = set()
    dependent = set()
    for cell in notebook.code_cells(Role.GIVEN, Role.ANSWER):
        tree = code.parse(cell.stub)
        if cell.role is Role.ANSWER:
            theirs.update(cell.names)
        elif code.reads(tree) & theirs:
            dependent.add(cell.id)
            theirs |= code.binds(tree) | code.changes(tree, surely=True)
        # A given function may call an answer that comes after it.
        for given in notebook.code_cells(Role.GIVEN) if cell.role is Role.ANSWER else ():
            if (
                code.reads(earlier := code.parse(given.stub)) & theirs
                and given.number < cell.number
            ):
                theirs |= code.binds(earlier) - code.imported_names(earlier)
    return dependent
