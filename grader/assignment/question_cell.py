"""Reads a question cell as a question and its self-contained checks."""

import ast
import builtins
import copy
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

from grader.assignment import code
from grader.assignment.options import (
    AssertionOptions,
    CheckOptions,
    QuestionOptions,
    constant,
    read_options,
)
from grader.errors import GraderError, choices
from grader.results.spec import EARNED, Check, Named, Question
from grader.results.tiers import Tiers
from grader.values import Rule

_DECLARES = re.compile(
    r"^[^#\n]*\bgrader\.question\s*\(|^[ \t]*\w+\s*=\s*question\s*\(", re.MULTILINE
)
_DECORATES = re.compile(r"^\s*@\s*\w+\.(check|assertion|judge)\b", re.MULTILINE)
_LACKS_AT = re.compile(r"(?!grader\.)\w+\.(check|assertion|judge)\b(?=\(|$)")
_HIDDEN_REGION = re.compile(r"^#+ *BEGIN HIDDEN TESTS.*?(END HIDDEN TESTS|\Z)", re.M | re.DOTALL)
_HIDDEN_NAME = re.compile(r"hidden_(test|check)|^(test|check)_hidden_?\d*$")
_SHOWING = ("print", "display", "show")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class _Declared:
    function: _Function
    options: CheckOptions
    judge: str | None = None
    assertion: bool = False

    @property
    def statements(self) -> list[ast.stmt]:
        """What runs in the kernel."""
        if not self.assertion:
            return [self.function]
        *body, last = self.function.body
        if isinstance(last, ast.Return):
            last = ast.parse(f"{EARNED} = {ast.unparse(last.value or ast.Constant(None))}").body[0]
        if any(isinstance(node, ast.Return) for s in (*body, last) for node in code.same_scope(s)):
            raise GraderError(
                f"the assertion `{self.function.name}` may `return` only on its last line, since "
                "its body runs as notebook code. Set a variable, and return that."
            )
        return [*body, last]


def is_question(source: str) -> bool:
    if _DECLARES.search(source):
        return True
    if _DECORATES.search(source):
        raise GraderError(
            "it has a check or a judge but no `grader.question(...)`, so students would see it. "
            "Move it into its question's cell, or start this one with `q = grader.question(...)`."
        )
    return False


def read_question(tree: ast.Module) -> Question:
    constants: dict[str, Any] = {}
    questions: list[QuestionOptions] = []
    declared: dict[str, _Declared] = {}
    helpers: list[ast.stmt] = []
    variables: set[str] = set()  # `q`, and the checks and judges
    for statement in tree.body:
        _refuse_near_decorator(statement, variables)
        match statement:
            case ast.Assign(value=ast.Call() as call) | ast.Expr(value=ast.Call() as call) if (
                ast.unparse(call.func) in ("grader.question", "question")
            ):
                questions.append(read_options(QuestionOptions, call, constants))
                variables |= code.binds(statement)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if _DECORATES.match(
                _first_decorator(statement)
            ):
                _declare(statement, declared, constants)
                variables.add(statement.name)
            case _ if _DECORATES.search(ast.unparse(statement)):
                raise GraderError(
                    f"the check on line {statement.lineno} must be a plain function at the top "
                    "level of the cell, with `@q.check` as its first decorator. For many inputs, "
                    "use `cases=`."
                )
            case _ if _only_looks(statement, variables, helpers):
                pass
            case _:
                helpers.append(statement)
                if isinstance(statement, ast.Assign):
                    with suppress(GraderError):
                        value = constant(statement.value, constants)
                        constants |= dict.fromkeys(code.binds(statement), value)
    if len(questions) != 1:
        raise GraderError(
            "a question cell needs exactly one `q = grader.question(...)`, at its top level. "
            "Give each question a cell of its own."
        )
    return _assemble(questions[0], list(declared.values()), helpers)


def idle_lines(source: str, question: Question) -> Iterator[str]:
    """Warnings of what looks like a check, or a hidden one, but is none."""
    texts = (text for check in question.checks for text in (check.source, check.judge or ""))
    used = set[str]().union(*(code.binds(code.parse(text)) for text in texts))
    public = {check.name for check in question.public().checks}
    regions = [
        range(source.count("\n", 0, found.start()), source.count("\n", 0, found.end()) + 2)
        for found in _HIDDEN_REGION.finditer(source)
    ]
    for node in code.body(source):
        if isinstance(node, _Function) and node.name in public:
            # A network has a hidden layer.
            is_named = _HIDDEN_NAME.search(node.name) and "hidden" not in str(code.reads(node))
            if is_named or any(node.lineno in lines for lines in regions):
                yield f"`{node.name}`, on line {node.lineno}, is public. Give it `hidden=True`."
        elif isinstance(node, ast.Assert) and code.reads(node).isdisjoint(used):
            yield f"the `assert` on line {node.lineno} never runs in grading. Make it a check."
        elif isinstance(node, _Function) and not _DECORATES.match(_first_decorator(node)):
            decorator = "NAME.judge" if len(node.args.args) == 2 else "q.check"
            if node.name not in used:
                yield (
                    f"`{node.name}`, on line {node.lineno}, is no check, and no check uses it. "
                    f"Put `@{decorator}` above it, or delete it."
                )


def _refuse_near_decorator(statement: ast.stmt, variables: set[str]) -> None:
    for inner in (node for node in ast.walk(statement) if isinstance(node, _Function)):
        is_nested = inner is not statement and isinstance(statement, _Function)
        if is_nested and any(_root(node) in variables for node in inner.decorator_list):
            raise GraderError(f"`{inner.name}`, on line {inner.lineno}, is indented. Unindent it.")
    match statement:
        case ast.Expr(value) if _root(value) in variables and (
            bare := _LACKS_AT.match(ast.unparse(value))
        ):
            raise GraderError(
                f"line {statement.lineno} lacks its `@`. Write `@{bare[0]}` above the function."
            )
        case ast.FunctionDef(decorator_list=[first, *_]) if _root(first) in variables:
            if not _DECORATES.match(written := _first_decorator(statement).partition("(")[0]):
                meant = choices(written.rpartition(".")[2], ("check", "assertion", "judge"))
                raise GraderError(f"there is no `{written}`, as on line {first.lineno}. {meant}")


def _only_looks(statement: ast.stmt, checks: set[str], helpers: list[ast.stmt]) -> bool:
    """Whether it shows a value, such as a check's, and changes nothing."""
    if code.binds(statement) or code.changes(statement, surely=True):
        return False
    if any(code.changes(statement) & code.binds(helper) for helper in helpers):
        return False
    match statement:
        case ast.Expr(value=ast.Call() as call) if code.called(call) in _SHOWING:
            return True
        case ast.Assert():
            return True
    return bool(code.reads(statement) & checks) or not code.calls(statement)


def _first_decorator(function: _Function) -> str:
    return "".join(f"@{ast.unparse(node)}" for node in function.decorator_list[:1])


def _declare(
    function: _Function, declared: dict[str, _Declared], constants: dict[str, Any]
) -> None:
    decorator = function.decorator_list[0]
    call = decorator if isinstance(decorator, ast.Call) else None
    owner, _, kind = ast.unparse(call.func if call else decorator).rpartition(".")
    bare = copy.copy(function)
    bare.decorator_list = function.decorator_list[1:]
    if kind == "judge":
        if owner not in declared or declared[owner].assertion:
            raise GraderError(
                f"`@{owner}.judge` does not name a check above it. "
                "Write `@NAME.judge`, where NAME is the check's function."
            )
        declared[owner].judge = _judge_source(bare)
        return
    if function.name in declared:
        raise GraderError(f"two checks are called `{function.name}`. Rename one.")
    if function.name in code.reads(bare):
        raise GraderError(
            f"the check `{function.name}` has the same name as something that it uses. "
            "Rename the check."
        )
    if extra := {arg.arg for arg in function.args.args + function.args.kwonlyargs} - {"rng"}:
        raise GraderError(
            f"the check `{function.name}` has a parameter `{min(extra)}`. A check takes only "
            "`rng`, or nothing; it reads the notebook's names directly."
        )
    if kind == "assertion":
        read_options(AssertionOptions, call, constants)
    options = read_options(CheckOptions, call, constants)
    declared[function.name] = _Declared(bare, options, assertion=kind == "assertion")


def _judge_source(function: _Function) -> str:
    if isinstance(function, ast.AsyncFunctionDef):
        raise GraderError(f"the judge `{function.name}` gets finished values. Remove `async`.")
    if len(function.args.args) != 2:
        raise GraderError(f"the judge `{function.name}` must take `(got, expected)`.")
    if outside := code.reads(function) - {function.name, *dir(builtins)}:
        raise GraderError(
            f"the judge `{function.name}` uses `{min(outside)}`, but a judge has none of the "
            "notebook's names. Import or define it inside the judge."
        )
    return ast.unparse(function)


def _assemble(
    options: QuestionOptions, declared: list[_Declared], helpers: list[ast.stmt]
) -> Question:
    if not declared and not options.manual:
        raise GraderError(
            f"the question `{options.name}` has no checks. "
            "Add one with `@q.check`, or pass `manual=True` for a person to mark it."
        )
    points, share = _points(options, [check.options for check in declared])
    private = set().union(*map(code.binds, helpers))
    touched = [(helper, _touches(helper, private)) for helper in helpers]
    callable_checks = [check for check in declared if not check.assertion]

    def helpers_of(check: _Declared) -> list[tuple[ast.stmt, set[str]]]:
        others = (c for c in callable_checks if check.options.hidden or not c.options.hidden)
        return touched + [(c.function, {c.function.name}) for c in others if c is not check]

    return Question(
        name=options.name,
        title=options.title or _sentence(options.name),
        points=points,
        checks=tuple(_check(check, share, helpers_of(check)) for check in declared),
        manual=options.manual,
        builds_on=options.builds_on,
        all_or_nothing=options.all_or_nothing,
        imported=options.imported,
        whole_notebook=options.whole_notebook,
        answer=tuple(map(_named, options.answer)),
        files=tuple(map(_plain_path, options.files)),
        bonus=options.bonus,
        seconds=options.seconds,
    )


def _named(text: str) -> Named:
    """Its home is left empty if it is a cell, which only the whole notebook can tell."""
    home, _, name = (
        text.rpartition("::") if "::" in text or not text.endswith(".py") else (text, "", "")
    )
    return Named(home and _plain_path(home), name)


def _plain_path(path: str) -> str:
    plain = posixpath.normpath(path.replace("\\", "/"))
    if re.match(r"/|\.|\w:|hidden/", plain) or plain.endswith(".ipynb"):
        raise GraderError(
            f"`{path}` cannot be a student's file. Give a path inside the assignment's folder, "
            "outside hidden/, that is not a notebook."
        )
    return plain


def _points(question: QuestionOptions, checks: list[CheckOptions]) -> tuple[float, float]:
    """The question's points, and the share of each check that names none."""
    named = sum(check.points or 0 for check in checks)
    unnamed = sum(check.points is None and not check.required for check in checks)
    points = question.points
    if points is None:
        points = named + unnamed if named else 1
    left = points - named
    if left < -1e-9 or (not question.manual and left > 1e-9 and not unnamed):
        raise GraderError(
            f"the points of `{question.name}` do not add up: it is worth {points:g}, and its "
            f"checks are worth {named:g}. Change one of the numbers."
        )
    if unnamed and points and left < 1e-9:
        raise GraderError(
            f"the points of `{question.name}` do not add up: checks with `points=` take all "
            f"{points:g}, which leaves none for the others. Give those `points=` too, even 0."
        )
    return points, left / unnamed if unnamed else 0


def _check(declared: _Declared, share: float, helpers: list[tuple[ast.stmt, set[str]]]) -> Check:
    function, options = declared.function, declared.options
    docstring = (ast.get_docstring(function) or "").partition("\n")[0]
    # Each option goes to the field of its name, in the check or in its rule.
    given: dict[str, Any] = {"points": share, **options.model_dump(exclude_none=True)}
    given["title"] = options.title or docstring or _sentence(function.name)
    given["tiers"] = Tiers.of(options.tiers) if options.tiers else None
    hint = given.pop("hint", {})
    given["hints"] = tuple(hint.items()) if isinstance(hint, dict) else ((None, hint),)
    rule = Rule(**{field.name: given.pop(field.name, None) for field in fields(Rule)})
    check = Check(
        name=function.name,
        source="\n".join(map(ast.unparse, [*_needed(function, helpers), *declared.statements])),
        rule=rule,
        judge=declared.judge,
        assertion=declared.assertion,
        **given,
    )
    if not check.hidden and re.search(r"""["']hidden["'/]""", check.source + (check.judge or "")):
        raise GraderError(
            f"the check `{check.name}` reads hidden/, which students do not have. "
            "Give it `hidden=True`."
        )
    return replace(check, points=0) if check.required else check


def _touches(helper: ast.stmt, private: set[str]) -> set[str]:
    """The cell's own names that this statement defines or may change."""
    changed = set(code.binds(helper))
    if isinstance(helper, _Function | ast.ClassDef):
        return changed
    for node in ast.walk(helper):
        match node:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                changed |= {_root(node)} & private
            case ast.Expr(value=ast.Call() as call):
                changed |= {_root(call)} & private or code.reads(call) & private
    if not changed and not code.calls(helper) <= {"print", "display"}:
        raise GraderError(
            f"line {helper.lineno} would never run in grading, since it defines nothing that a "
            "check can use. Move it into a check, or into a cell that students are to get."
        )
    return changed


def _root(node: ast.expr) -> str:
    """As `code.root_name`, but through calls too: `q` for `q.check(hidden=True)`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _needed(function: ast.stmt, helpers: list[tuple[ast.stmt, set[str]]]) -> list[ast.stmt]:
    """Only what a check uses goes with it, so a public one ships no hidden one's helpers."""
    wanted = code.reads(function)
    while True:
        needed = [helper for helper, names in helpers if names & wanted]
        if (more := wanted.union(*map(code.reads, needed))) == wanted:
            return needed
        wanted = more


def _sentence(name: str) -> str:
    words = name.replace("_", " ").strip()
    return words[:1].upper() + words[1:]
