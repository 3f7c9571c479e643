"""What a statement does besides binding names, as far as its text can say."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from grader.assignment import code

# State outside the notebook's names, which statements read and change as if it were a name.
FILES, SEED, ANY_NAME = "<files>", "<seed>", "<any name>"
# What a function changes, where that depends on the call.
ARGUMENT, RECEIVER = "<argument>", "<receiver>"

_WEIGHTS = re.compile(r"(named_)?parameters|trainable_(variables|weights)")
_CHANGES_FILES = re.compile(r"^[ \t]*(!|%%?(writefile|bash|sh|run|load_ext|autoreload|cd)\b)", re.M)
_BINDS_ANY_NAME = re.compile(r"^[ \t]*(%run\b|from \S+ import \*|exec\(|globals\(\))", re.M)
# Calls that only look at a value.
_LOOKING = {"print", "display", "len", "type", "repr", "str", "round", "format", "head", "tail"}
_LOOKING |= {"describe", "info", "summary", "help", "run_line_magic"}


@dataclass(frozen=True, slots=True)
class Invocation:
    name: str  # of the function or method
    receiver: str  # `model` in `model.fit(X)`
    arguments: frozenset[str]


def outside_reads(node: ast.AST, calls: set[str]) -> set[str]:
    reads_files = any(map(code.READING_CALLS.fullmatch, calls)) or code.imports(node)
    return {FILES} if reads_files else set()


def changes(node: ast.AST, text: str) -> set[str]:
    """What it changes in place as it runs, apart from through the notebook's own functions."""
    changed = code.changes(node, surely=True)
    calls = [part for part in code.same_scope(node) if isinstance(part, ast.Call)]
    names = set(map(code.called, calls))
    moves = "chdir" in names or "sys" in changed
    if moves or any(map(code.writes_file, calls)) or _CHANGES_FILES.search(text):
        changed.add(FILES)
    if names & code.SEEDING_CALLS:  # `tf.random.set_seed(0)` leaves `tf` itself as it was
        changed = changed - {code.root_name(call.func) for call in calls} | {SEED}
    if _BINDS_ANY_NAME.search(text):
        changed.add(ANY_NAME)
    return changed


def weights_taken(node: ast.AST) -> set[str]:
    """`model` for `SGD(model.parameters())`: whatever gets its weights can change it."""
    parts = (part for part in code.same_scope(node) if isinstance(part, ast.Attribute))
    return {code.root_name(part) for part in parts if _WEIGHTS.fullmatch(part.attr)} - {""}


def acts(node: ast.AST, calls: set[str]) -> bool:
    """Whether it may do more than define a name or show a value."""
    defines = isinstance(node, code.DEFINITIONS)
    return isinstance(node, ast.While | ast.For) or (not defines and not calls <= _LOOKING)


def invocations(node: ast.AST) -> Iterator[Invocation]:
    for call in ast.walk(node):
        if isinstance(call, ast.Call):
            values = (*call.args, *(keyword.value for keyword in call.keywords))
            receiver = code.root_name(call.func) if isinstance(call.func, ast.Attribute) else ""
            arguments = frozenset(map(code.root_name, values)) - {""}
            yield Invocation(code.called(call), receiver, arguments)


def definitions(node: ast.AST) -> Iterator[tuple[str, frozenset[str]]]:
    """Each function or method that it defines, with what a call of that changes."""
    is_class = isinstance(node, ast.ClassDef)
    for function in node.body if isinstance(node, ast.ClassDef) else [node]:
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        body = ast.Module(function.body, [])
        parameters = [a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg)]
        updates = (s.target for s in code.same_scope(body) if isinstance(s, ast.AugAssign))
        changed = changes(body, "") | weights_taken(body) | set(map(code.root_name, updates))
        found = changed - code.local_names(function) - {""} | code.declared_global(function)
        if is_class and changed & {*parameters[:1]}:
            found.add(RECEIVER)
        if changed & {*parameters[is_class:]}:
            found.add(ARGUMENT)
        yield function.name, frozenset(found)
