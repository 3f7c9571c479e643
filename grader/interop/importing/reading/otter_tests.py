"""Rewrites Otter's test cases as plain assertions, and shares out their points."""

import ast
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.assignment import code
from grader.assignment.notebook_file import FileCell
from grader.errors import GraderError
from grader.interop.importing.model import OldQuestion, Step, Test
from grader.interop.importing.reading.answers import harmless
from grader.interop.importing.reading.settings import read_points, read_yaml
from grader.interop.importing.steps import is_assert, steps_of

_CONFIG = re.compile(
    r"""\A\s*["']{2,3}\s*#\s*BEGIN\s*TEST\s*CONFIG.*?\n(.*?)^\s*["']{2,3};?\s*#\s*END\s*TEST.*?$""",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
_HIDDEN = re.compile(r"\A[ \t]*#.*\bhidden\b.*", re.IGNORECASE)
_NUMPY_SCALAR = re.compile(r"np\.(?:u?int\d+|float\d+|str_)\(([^()]*)\)|np\.(True|False)_")
_ARRAY = re.compile(r"array\((\[.*\])(?:,\s*dtype=[^,]+)?\)", re.DOTALL)
_PREDICATES = {
    *("isinstance", "issubclass", "callable", "hasattr", "all", "any"),
    *("allclose", "isclose", "array_equal", "equals", "startswith", "endswith"),
}
_CAPTURE = """\
import contextlib, io
with contextlib.redirect_stdout(io.StringIO()) as output:
{}
assert output.getvalue().strip() == {!r}"""


@dataclass(frozen=True)
class SavedOutput:
    """What a cell showed when the master was last run."""

    was_run: bool = False
    printed: str = ""
    result: str | None = None


def _saved(cell: FileCell) -> SavedOutput:
    outputs = [output for output in cell.outputs if isinstance(output, dict)]
    printed = "".join("".join(o.get("text", "")) for o in outputs if o.get("name") != "stderr")
    results = [o.get("data", {}) for o in outputs if o.get("output_type") == "execute_result"]
    result = "".join(results[0].get("text/plain", "")) if results else None
    return SavedOutput(bool(outputs) or cell.was_run, printed, result)


def read_case(number: int, cell: FileCell, doctests: bool, decimals: int) -> Test:
    """`decimals` is how many an array shows."""
    source, saved = harmless(cell.source), _saved(cell)
    settings: dict[str, Any] = {"hidden": bool(_HIDDEN.match(source))}
    source = _HIDDEN.sub("", source)
    if config := _CONFIG.match(source):
        settings |= read_yaml(config[1])
        source = source[config.end() :]
    code.valid(source)
    steps = _doctest(steps_of(source), saved, decimals) if doctests else _function(source)
    test = Test(number, steps, hidden=bool(settings["hidden"]), private=True)
    if settings.get("points") is not None:
        test.points = read_points(settings["points"])
    test.hint, test.success = (
        str(settings.get(key) or "").strip() for key in ("failure_message", "success_message")
    )
    return test


def price(question: OldQuestion, written: object, at_least: float) -> None:
    """Shares out the points as Otter does. `written` is the question's `points` setting."""
    tests, total = question.tests, None
    if isinstance(written, list):
        if len(written) != len(tests):
            raise GraderError(
                f"`{question.name}` lists {len(written)} points for {len(tests)} tests. "
                "Give one for each."
            )
        for test, points in zip(tests, written, strict=True):
            test.points = None if points is None else read_points(points)
    elif isinstance(written, dict):
        total = read_points(written.get("each", 1)) * len(tests)
    elif written is not None:
        total = read_points(written)
    named = sum(test.points or 0 for test in tests)
    if total is None:
        total = named or 1
    left = total - named
    if left < -1e-9:
        raise GraderError(
            f"the tests of `{question.name}` are worth {named:g} points, more than its {total:g}. "
            "Change one of the numbers."
        )
    unpriced = [test for test in tests if test.points is None]
    for test in unpriced:
        test.points = max(left, 0) / len(unpriced)
    worth = named + left * bool(unpriced)
    question.points = round(max(worth, at_least), 9)
    if worth >= at_least and len({test.points for test in tests}) == 1:  # our default
        for test in tests:
            test.points = None


def _function(source: str) -> list[Step]:
    """The body of a test function, whose parameters name the student's variables."""
    tree = code.parse(source)
    function = tree.body[0] if tree and tree.body else None
    if not isinstance(function, ast.FunctionDef):
        raise GraderError("with `ok_format: false`, a test must be a function. Make it one.")
    body = ast.unparse(ast.Module(function.body, []))
    parameters = [parameter.arg for parameter in function.args.args]
    if any(isinstance(n, ast.Return) for s in function.body for n in code.same_scope(s)):
        passed = ", ".join("globals()" if name == "env" else name for name in parameters)
        return steps_of(f"{ast.unparse(function)}\n{function.name}({passed})")
    if "env" in parameters:
        named = re.sub(r"\benv\['(\w+)'\]", r"\1", body)
        is_plain = not re.search(r"\benv\b", named) and not code.binds(ast.parse(body)) & {
            *re.findall(r"\benv\['(\w+)'\]", body)
        }
        body = named if is_plain else f"env = globals()\n{body}"
    return steps_of(body)


def _doctest(steps: list[Step], saved: SavedOutput, decimals: int) -> list[Step]:
    """Otter expects the cell to show what it showed in the master."""
    if not steps or is_assert(steps[-1].node):
        return steps
    *setup, last = steps
    value = last.node.value if isinstance(last.node, ast.Expr) else None
    printed, shown = saved.printed.strip(), saved.result
    match value:
        case ast.Call(func=ast.Name(id="print"), args=[argument], keywords=[]) if not any(
            "print" in code.calls(step.node) for step in setup
        ):
            value = ast.parse(f"str({ast.unparse(argument)}).strip()", mode="eval").body
            shown = repr(printed)
        case _ if printed:
            return _captured([step.node for step in steps], saved, decimals)
    if value and saved.was_run:
        return setup + steps_of(_assertion(value, shown, decimals))
    if value and _is_predicate(value):
        return setup + steps_of(_assertion(value, "True", decimals))
    return [*setup, Step(ast.unparse(value), is_bare=True)] if value else steps


def _captured(nodes: list[ast.stmt], saved: SavedOutput, decimals: int) -> list[Step]:
    """For a test of what the student's code prints."""
    *setup, last = nodes
    of_result = ""
    if isinstance(last, ast.Expr) and saved.result is not None:
        last = ast.parse(f"outcome = {ast.unparse(last)}").body[0]
        of_result = _assertion(ast.Name("outcome"), saved.result, decimals)
    body = textwrap.indent(ast.unparse(ast.Module([*setup, last], [])), "    ")
    return steps_of(f"{_CAPTURE.format(body, saved.printed.strip())}\n{of_result}")


def _assertion(value: ast.expr, shown: str | None, decimals: int) -> str:
    """Compares values where it can, so that `np.float64(0.5)` counts as the 0.5 that it is."""
    source = ast.unparse(value)
    if shown is None:
        return _normal(f"assert ({source}) is None")
    text = _NUMPY_SCALAR.sub(lambda scalar: scalar[1] or scalar[2], shown)
    if text in ("True", "False") and _is_predicate(value):
        return _normal(f"assert {'not ' * (text == 'False')}({source})")
    array = _ARRAY.fullmatch(text)
    with suppress(ValueError, SyntaxError, TypeError):
        literal = ast.literal_eval(array[1] if array else text)
        if "Ellipsis" not in repr(literal):  # a long array is shown in part
            if array:
                return _same_array(source, np.array(literal), array[1], decimals)
            return _normal(f"assert ({source}) == {literal!r}")
    return f"assert repr({source}).strip() == {shown.strip()!r}"


def _same_array(source: str, array: NDArray[Any], shown: str, decimals: int) -> str:
    """To the digits shown."""
    if len(np.unique(array)) < 2:  # or one number would pass for the whole array
        source = f"numpy.atleast_1d({source})"
    call = f"assert_array_equal({source}, {array.tolist()})"
    if array.dtype.kind in "fc":
        half = float(f"5e-{decimals + 1}")
        room = f"rtol={half}" if re.search(r"e[-+]\d", shown) else f"rtol=0, atol={half}"
        call = f"assert_allclose({source}, {array.tolist()}, {room})"
    return f"import numpy.testing\nnumpy.testing.{call}"


def _normal(statement: str) -> str:
    """Without needless brackets."""
    return ast.unparse(code.valid(statement))


def _is_predicate(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name in _PREDICATES
        case ast.UnaryOp(op=ast.Not()):
            return True
    return isinstance(node, ast.Compare | ast.BoolOp)
