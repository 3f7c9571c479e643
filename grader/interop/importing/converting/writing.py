"""Writes a draft as the cells of a solution notebook."""

import ast
import json
import textwrap
from dataclasses import replace
from itertools import count, takewhile

from grader.assignment import code
from grader.assignment.notebook_file import VALID_ID, FileCell
from grader.interop.importing.converting.comparisons import is_literal
from grader.interop.importing.converting.hints import options_of
from grader.interop.importing.converting.judges import judge_body
from grader.interop.importing.converting.parts import parts_of
from grader.interop.importing.model import (
    Draft,
    OldCell,
    OldQuestion,
    Step,
    Test,
    Tolerance,
    steps_in,
    tree,
)
from grader.interop.importing.steps import borrowed, is_import
from grader.planning.lexing import lines_in_strings
from grader.planning.old_stubs import ADDED_ID

_WIDTH = 92
_LONGEST_TITLE = 70


def write(draft: Draft, probing: bool = False) -> list[FileCell]:
    """One cell for each item. With `probing`, a check returns both sides of each comparison."""
    writer = _Writer(draft, probing)
    cells: dict[str, FileCell] = {}
    for number, item in enumerate(draft.items, 1):
        if isinstance(item, OldCell):
            cell = replace(item.content, id=f"{ADDED_ID}{number}") if item.is_seed else item.content
        else:
            opening = "import grader\n\n" * (item is draft.questions[0])
            cell = FileCell("code", opening + writer.question(item), item.id)
        if not cell.id or not VALID_ID.fullmatch(cell.id) or cell.id in cells:
            cell = replace(cell, id=f"mlgrader-{number}")
        cells[cell.id or ""] = replace(cell, metadata={})
    return list(cells.values())


class _Writer:
    def __init__(self, draft: Draft, probing: bool) -> None:
        everything = tree(steps_in(draft.units))
        self._taken = code.reads(everything) | code.binds(everything)
        self._parts, self._probing = parts_of(draft), probing

    def question(self, question: OldQuestion) -> str:
        parts = [part for test in question.tests for part in self._parts[test]]
        options = [_quoted(question.name), f"points={_number(question.points)}"]
        options += [f"title={_quoted(question.title)}"] * bool(question.title)
        if question.answer and not self._probing:  # a trial has the modules as plain files
            names = ", ".join(map(_quoted, question.answer))
            options.append(f"answer=[{names}]" if question.answer[1:] else f"answer={names}")
        options += ["manual=True"] * question.manual
        options += ["all_or_nothing=True"] * (question.all_or_nothing and len(parts) > 1)
        call = f"{self._free('q')} = grader.question" if parts else "grader.question"
        remarks = [f"# {line}".rstrip() for text in question.remarks for line in text.split("\n")]
        blocks = ["\n".join([*remarks, _call(call, [*options, "imported=True"])])]
        numbers = {False: count(1), True: count(1)}
        for part in parts:
            name = self._free(f"{'hidden_' * part.hidden}test_{next(numbers[part.hidden])}")
            blocks.append((self._check if part.compared else self._assertion)(name, part))
        return "\n\n".join(blocks)

    def _free(self, name: str) -> str:
        """A name that the notebook does not use."""
        return self._free(f"{name}_") if name in self._taken else name

    def _decorator(
        self, kind: str, part: Test, labels: dict[Step, str], tolerance: list[str]
    ) -> str:
        title = _title(part)
        options = [f"title={_quoted(title)}"] * bool(title) + tolerance
        options += ["hidden=True"] * part.hidden + ["required=True"] * part.required
        options += [f"points={_number(part.points)}"] if part.points is not None else []
        options += (f"{name}={_quoted(text)}" for name, text in options_of(part, labels).items())
        decorator = f"@{self._free('q')}.{kind}"
        return _call(decorator, options) if options else decorator

    def _assertion(self, name: str, part: Test) -> str:
        body = [step.text for step in part.steps]
        if part.private and code.binds(tree(part.steps)):
            # An assertion's own variables would replace the student's.
            run, inherited = self._free("run"), (f"{n}={n}" for n in _inherited(part.steps))
            body = [_def(run, ", ".join(inherited), body), f"{run}()"]
        elif part.gives_points:
            body[-1] = f"return {ast.unparse(part.steps[-1].node)}"
        return f"{self._decorator('assertion', part, {}, [])}\n{_def(name, '', body)}"

    def _check(self, name: str, part: Test) -> str:
        steps = part.steps if self._probing else _without_unused(part.steps)
        fits, labels = [step.fit for step in part.compared], _labels(part)
        # A check returns a dict, unless it ends on its only comparison and one hint will do.
        is_single = [*labels] == steps[-1:] and not (fits[0].is_empty or self._probing)
        is_single &= not isinstance(options_of(part, labels).get("hint"), dict)
        body = [f"global {', '.join(inherited)}"] if (inherited := _inherited(steps)) else []
        body += self._body(steps, labels, is_single)
        tolerances = {fit.tolerance for fit in fits if fit.tolerance}
        decorator = self._decorator("check", part, {} if is_single else labels, _widest(tolerances))
        text = f"{decorator}\n{_def(name, '', body)}"
        if len(tolerances) < 2 and not any(fit.needs_judge for fit in fits):
            return text
        keys = [""] if is_single else [f"[{_quoted(label)}]" for label in labels.values()]
        judge = _def(self._free("as_before"), "got, expected", judge_body(fits, keys))
        return f"{text}\n\n@{name}.judge\n{judge}"

    def _body(self, steps: list[Step], labels: dict[Step, str], is_single: bool) -> list[str]:
        first = steps.index(next(iter(labels)))
        lines, rest = [step.text for step in steps[:first]], steps[first:]
        found = {step: self._value(step, rest[rest.index(step) + 1 :]) for step in labels}
        if is_single:
            return [*lines, f"{_remarks(rest[0])}return {found[rest[0]]}"]
        if rest == list(found):
            items = "".join(f"{_remarks(s)}{_quoted(labels[s])}: {found[s]},\n" for s in rest)
            return [*lines, f"return {{\n{textwrap.indent(items, '    ')}}}"]
        name = self._free("found")
        kept = {s: f"{_remarks(s)}{name}[{_quoted(labels[s])}] = {found[s]}" for s in found}
        return [*lines, f"{name} = {{}}", *(kept.get(s, s.text) for s in rest), f"return {name}"]

    def _value(self, step: Step, later: list[Step]) -> str:
        """The old test looked at a list at once, so later steps must not be able to change it."""
        assert step.comparison
        got, want = step.comparison.got, step.comparison.want
        if self._probing:
            return f'grader.copy_data({{"got": {got}, "want": {want}}})'
        is_at_risk = step.fit.is_mutable and any(map(_may_change_things, later))
        return f"grader.copy_data({got})" if is_at_risk else got


def _may_change_things(step: Step) -> bool:
    return not step.comparison or bool(code.calls(ast.parse(step.comparison.got)) - {"len"})


def _widest(tolerances: set[Tolerance]) -> list[str]:
    """As a check's options. Beside a judge they only explain, and must blame no right value."""
    if not tolerances:
        return []
    rtol, atol = map(max, zip(*tolerances, strict=True))
    return [f"{name}={n!r}" for name, n in (("rtol", rtol), ("atol", atol)) if n] or ["rtol=0"]


def _inherited(steps: list[Step]) -> list[str]:
    """The notebook's names that these steps read, and then bind."""
    return sorted(code.binds(tree(steps)) & borrowed(steps))


def _without_unused(steps: list[Step]) -> list[Step]:
    """Leaves out the imports and literals that only the old comparisons read."""
    kept: list[Step] = []
    read: set[str] = set()
    for step in reversed(steps):
        node = ast.parse(step.comparison.got) if step.comparison else step.node
        is_data = isinstance(node, ast.Assign) and is_literal(node.value) and not code.changes(node)
        if not (is_data or is_import(step.node)) or code.binds(node) & read:
            read |= code.reads(node)
            kept.insert(0, step)
    return kept


def _labels(part: Test) -> dict[Step, str]:
    """What a student reads beside each value."""
    labels: dict[Step, str] = {}
    for number, step in enumerate(part.compared, 1):
        text = _subject(part, step)
        text = text if len(text) <= _LONGEST_TITLE else f"{text[: _LONGEST_TITLE - 1]}…"
        labels[step] = f"{text} ({number})" if text in labels.values() else text
    return labels


def _subject(part: Test, step: Step) -> str:
    """`f(3)` for `answer` after `answer = f(3)`, since a student cannot see a test's variables."""
    got, earlier = part.compared[step].got, tree(part.steps[: part.steps.index(step)]).body
    match [node for node in earlier if got in code.binds(node) | code.changes(node)]:
        case [*_, ast.Assign(targets=[ast.Name()], value=ast.Call() as call)]:
            return ast.unparse(call)
    return got


def _title(part: Test) -> str:
    """A student sees a hidden test's title, so that must say nothing of its code."""
    if part.title or part.hidden:
        return part.title
    match [*part.compared], [step.node for step in part.steps if not is_import(step.node)]:
        case [step], _:
            text = _subject(part, step)
        case [], [ast.Assert(test=condition)]:
            text = ast.unparse(condition)
        case _:
            text = ""
    return text if len(text) <= _LONGEST_TITLE else ""


def _remarks(step: Step) -> str:
    """The comments above a comparison."""
    lines = takewhile(lambda line: line[:1] in "#", map(str.strip, step.text.split("\n")))
    return "".join(f"{line}\n" for line in lines if line)


def _def(name: str, parameters: str, body: list[str]) -> str:
    return "\n".join([f"def {name}({parameters}):", *map(_indented, body or ["pass"])])


def _indented(text: str) -> str:
    """Leaves alone the lines inside a string, where indenting would change its value."""
    inside, lines = lines_in_strings(text), enumerate(text.split("\n"))
    return "\n".join(line if n in inside or not line else f"    {line}" for n, line in lines)


def _call(function: str, arguments: list[str]) -> str:
    text = f"{function}({', '.join(arguments)})"
    spread = ",\n    ".join(arguments)
    return text if len(text) <= _WIDTH else f"{function}(\n    {spread},\n)"


def _quoted(text: str | dict[str, str]) -> str:
    return json.dumps(text, ensure_ascii=False)


def _number(points: float) -> str:
    return repr(float(points)).removesuffix(".0")
