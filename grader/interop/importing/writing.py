"""Writes a draft as the cells of a solution notebook."""

import ast
import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count

from grader.assignment import code
from grader.assignment.notebook_file import VALID_ID, FileCell
from grader.interop.importing.flow import borrowed, nodes_of
from grader.interop.importing.model import Cell, Draft, Match, Question, Step
from grader.interop.importing.parts import Part, parts_of, without_unused
from grader.interop.importing.steps import is_import
from grader.planning.old_stubs import ADDED_ID

_WIDTH = 92
_LONGEST_TITLE = 70


@dataclass(frozen=True)
class Written:
    cells: list[FileCell]  # one for each of the draft's items
    parts: dict[tuple[str, str], Part]  # by question and function


def write(draft: Draft, probing: bool = False) -> Written:
    """When probing, each check returns both sides of each of its comparisons, in a list."""
    nodes = (node for unit in draft.code() for node in nodes_of(unit))
    taken = set[str]().union(*(code.reads(node) | code.binds(node) for node in nodes))
    writer = _Writer(taken, probing)
    parts = parts_of(draft)
    cells: dict[str, FileCell] = {}
    for number, item in enumerate(draft.items, 1):
        if isinstance(item, Cell):
            cell = replace(item.content, id=f"{ADDED_ID}{number}") if item.is_seed else item.content
        else:
            opening = "import grader\n\n" * (item is draft.questions[0])
            cell = FileCell("code", opening + writer.question(item, parts[item]), item.id)
        if not cell.id or not VALID_ID.fullmatch(cell.id) or cell.id in cells:
            cell = replace(cell, id=f"mlgrader-{number}")
        cells[cell.id or ""] = replace(cell, metadata={})
    return Written(list(cells.values()), writer.parts)


class _Writer:
    def __init__(self, taken: set[str], probing: bool) -> None:
        """The names that it makes up are none of those `taken` by the notebook."""
        self.parts: dict[tuple[str, str], Part] = {}
        self._taken, self._probing = taken, probing

    def question(self, question: Question, parts: list[Part]) -> str:
        options = [_quoted(question.name), f"points={_number(question.points)}"]
        options += [f"title={_quoted(question.title)}"] * bool(question.title)
        options += ["manual=True"] * question.manual
        options += ["all_or_nothing=True"] * (question.all_or_nothing and len(parts) > 1)
        call = f"{self._free('q')} = grader.question" if parts else "grader.question"
        remarks = [f"# {line}".rstrip() for text in question.remarks for line in text.split("\n")]
        blocks = ["\n".join([*remarks, _call(call, [*options, "imported=True"])])]
        numbers = {False: count(1), True: count(1)}
        for part in parts:
            hidden = part.test.hidden
            name = self._free(f"{'hidden_' * hidden}test_{next(numbers[hidden])}")
            self.parts[question.name, name] = part
            blocks += self._check(name, part) if part.compared else [self._assertion(name, part)]
        return "\n\n".join(blocks)

    def _free(self, name: str) -> str:
        return self._free(f"{name}_") if name in self._taken else name

    def _function(
        self, kind: str, name: str, part: Part, options: list[str], body: list[str]
    ) -> str:
        test, title = part.test, _title(part)
        options = [f"title={_quoted(title)}"] * bool(title) + options
        options += ["hidden=True"] * test.hidden + ["required=True"] * test.required
        options += [f"points={_number(test.points)}"] if test.points is not None else []
        decorator = f"@{self._free('q')}.{kind}"
        return f"{_call(decorator, options) if options else decorator}\n{_def(name, '', body)}"

    def _assertion(self, name: str, part: Part) -> str:
        steps = [*part.setup, *part.steps]
        body = [step.text for step in steps]
        if part.test.private and (bound := {n for step in steps for n in step.binds}):
            # An assertion's own variables would replace the student's.
            inherited = ", ".join(f"{n}={n}" for n in sorted(bound & borrowed(steps)))
            run = self._free("run")
            body = [_def(run, inherited, body), f"{run}()"]
        elif part.test.gives_points and isinstance(last := steps[-1].node, ast.Expr):
            body[-1] = f"return {ast.unparse(last.value)}"
        return self._function("assertion", name, part, [], body)

    def _check(self, name: str, part: Part) -> Iterator[str]:
        steps = [*part.setup, *part.steps]
        steps = steps if self._probing else without_unused(steps)
        matches = [step.match for step in part.compared if step.match and not self._probing]
        labels = _labels(part)
        alone = len(matches) == 1 and matches[0].stands_alone and bool(steps[-1].comparison)
        inherited = sorted({n for step in steps for n in step.binds} & borrowed(steps))
        body = [f"global {', '.join(inherited)}"] * bool(inherited) + self._body(
            steps, labels, alone
        )
        tolerances = {match.options for match in matches} - {None}
        options = (
            [f"{k}={v!r}" for k, v in next(iter(tolerances)) or ()] if len(tolerances) == 1 else []
        )
        yield self._function("check", name, part, options, body)
        if len(tolerances) > 1 or any(match.needs_judge for match in matches):
            keys = [""] if alone else [f"[{label}]" for label in labels.values()]
            judge = _def(self._free("as_before"), "got, expected", _judge(matches, keys))
            yield f"@{name}.judge\n{judge}"

    def _body(self, steps: list[Step], labels: dict[Step, str], alone: bool) -> list[str]:
        first = next(n for n, step in enumerate(steps) if step.comparison)
        lines = [step.text for step in steps[:first]]
        rest = steps[first:]
        if alone:
            return [*lines, f"{_remarks(rest[0])}return {self._value(rest[0])}"]
        if all(step.comparison for step in rest):
            items = (f"{_remarks(step)}{labels[step]}: {self._value(step)}," for step in rest)
            return [
                *lines,
                "\n".join(["return {", *(textwrap.indent(i, "    ") for i in items), "}"]),
            ]
        found = self._free("found")
        lines.append(f"{found} = {{}}")
        for step in rest:
            keeping = f"{_remarks(step)}{found}[{labels.get(step)}] = {self._value(step)}"
            lines.append(keeping if step.comparison else step.text)
        return [*lines, f"return {found}"]

    def _value(self, step: Step) -> str:
        if not (comparison := step.comparison):
            return ""
        if not self._probing:
            return comparison.got
        kind = f"str(type({comparison.got}))" if comparison.templates else "None"
        return f'{{"got": {comparison.got}, "want": {comparison.want or kind}}}'


def _judge(matches: list[Match], keys: list[str]) -> list[str]:
    conditions = {match.condition for match in matches}
    if conditions == {"{got} == {expected}"}:
        return ["return got == expected"]
    if len(conditions) == 1 and len(matches) > 1:
        each = conditions.pop().format(got="got[key]", expected="expected[key]")
        text = _call("return all", [f"{each} for key in expected"], last="")
    else:
        filled = [
            match.condition.format(got=f"got{key}", expected=f"expected{key}")
            for match, key in zip(matches, keys, strict=True)
        ]
        joined = " and ".join(filled)
        spread = "\n    and ".join(re.split(r" and (?=np\.|math\.|got\[)", joined))
        text = f"return {joined}" if len(joined) < _WIDTH else f"return (\n    {spread}\n)"
    imports = {"math.": "import math", "np.": "import numpy as np"}
    used = " ".join(match.condition for match in matches)
    return [*(line for prefix, line in imports.items() if prefix in used), text]


def _labels(part: Part) -> dict[Step, str]:
    """What a student reads beside each value."""
    labels: dict[Step, str] = {}
    for number, step in enumerate(part.compared, 1):
        text = _subject(part, step)
        text = text if len(text) <= _LONGEST_TITLE else f"{text[: _LONGEST_TITLE - 1]}…"
        labels[step] = _quoted(f"{text} ({number})" if _quoted(text) in labels.values() else text)
    return labels


def _subject(part: Part, step: Step) -> str:
    """A student cannot see the test's own variables, so one gives way to the call that set it."""
    got = step.comparison.got if step.comparison else ""
    for earlier in reversed(part.steps[: part.steps.index(step)]):
        if got in earlier.binds | earlier.changes:
            match earlier.node:
                case ast.Assign(targets=[ast.Name()], value=ast.Call() as call):
                    return ast.unparse(call)
            break
    return got


def _title(part: Part) -> str:
    """A student sees a hidden test's title, so that must say nothing of its code."""
    test = part.test
    if not (part.compared or part.asserts) and test.compared:
        return "Set-up" if not test.hidden else "Hidden set-up"
    if test.title or test.hidden:
        return test.title
    match part.compared, [step.node for step in part.steps if not is_import(step.node)]:
        case [step], _:
            text = _subject(part, step)
        case [], [ast.Assert(test=condition)]:
            text = ast.unparse(condition)
        case _:
            text = ""
    return text if len(text) <= _LONGEST_TITLE else ""


def _remarks(step: Step) -> str:
    """The comments above a comparison, and its message."""
    lines = re.match(r"(?:\s*#.*\n)*", step.text)
    remarks = [line.strip() for line in (lines[0] if lines else "").split("\n") if line.strip()]
    match step.node:
        case (
            ast.Assert(msg=ast.Constant(value=str(message)))
            | ast.If(body=[ast.Raise(exc=ast.Call(args=[ast.Constant(value=str(message))]))])
        ):
            remarks.append(f"# If wrong: {' '.join(message.split())}")
    return "".join(f"{remark}\n" for remark in remarks)


def _def(name: str, parameters: str, body: list[str]) -> str:
    return "\n".join([f"def {name}({parameters}):", *map(_indented, body or ["pass"])])


def _indented(text: str) -> str:
    """Leaves alone the lines inside a string, where indenting would change its value."""
    lines, tree = text.split("\n"), code.parse(text)
    strings = (
        n for n in ast.walk(tree or ast.Pass()) if isinstance(n, ast.Constant | ast.JoinedStr)
    )
    inside = {n for node in strings for n in range(node.lineno, node.end_lineno or 0)}
    return "\n".join(
        line if number in inside or not line else f"    {line}" for number, line in enumerate(lines)
    )


def _call(function: str, arguments: list[str], last: str = ",") -> str:
    text = f"{function}({', '.join(arguments)})"
    spread = ",\n    ".join(arguments)
    return text if len(text) <= _WIDTH else f"{function}(\n    {spread}{last}\n)"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _number(points: float) -> str:
    if round(points, 6) == points:
        return f"{points:.12g}"
    fraction = Fraction(points).limit_denominator(1000)
    exact = abs(fraction - points) < 1e-12
    return f"{fraction.numerator} / {fraction.denominator}" if exact else repr(points)
