"""Carries the messages of old tests over, as a check's `hint=` and `success=`."""

import ast
import re
from collections.abc import Mapping

from grader.assignment import code
from grader.interop.importing.model import Draft, Step, Test, tree
from grader.interop.importing.steps import can_fail, is_assert

_FIELD = re.compile(r"\{[^{}]*\}|%(\(\w+\))?[-+ #\d.]*[a-z]")
# A clause such as "expected …, but got …" says only what a value check says itself.
_ONLY_VALUES = re.compile(r"(expected|you|got|but|actual|found|was|instead|\W)*+", re.IGNORECASE)


def message_of(test: Test, step: Step) -> str:
    """The teacher's message for a step that fails, with `…` for what is filled in as it runs."""
    written: list[ast.expr] = []
    match step.node.body[0] if isinstance(step.node, ast.For) else step.node:
        case ast.Assert(msg=ast.expr() as message):
            written = [message]
        case ast.If(body=[ast.Raise(exc=ast.Call(args=arguments))]):
            written = arguments[:1]
        case ast.Expr(value=ast.Call() as call) as node if is_assert(node):
            written = [each.value for each in call.keywords if each.arg in ("msg", "err_msg")]
            has_one_value = re.fullmatch(r"assert_?(true|false)|ok_", code.called(call).lower())
            written += call.args[1:] if has_one_value else call.args[2:]
    above = tree(test.steps[: test.steps.index(step)]).body
    text = " ".join(" ".join(_text(node, above) for node in written).split()).lstrip("… ")
    clauses = re.split(r"(?<=[:;,.!?]) ", text)
    while clauses and _ONLY_VALUES.fullmatch(clauses[-1]):
        clauses.pop()
    return " ".join(clauses).rstrip(":;,")


def _text(node: ast.expr, above: list[ast.stmt]) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(_text(part, above) for part in parts)
        case ast.BinOp(left, ast.Add(), right):
            return _text(left, above) + _text(right, above)
        case ast.BinOp(form, ast.Mod()) | ast.Call(ast.Attribute(form, "format")):
            return _FIELD.sub("…", _text(form, above))
        case ast.Name(name):
            for place, earlier in reversed(list(enumerate(above))):
                if isinstance(earlier, ast.Assign) and name in code.binds(earlier):
                    return _text(earlier.value, above[:place])
    return "…"


def _tells_a_secret(test: Test, message: str) -> bool:
    """Whether it may quote a hidden test's input or answer: any number, or one of its strings."""
    nodes = ast.walk(tree(test.steps))
    strings = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    own = {" ".join(text.split()) for text in strings}
    quoted = (
        rf"(?<!\w){re.escape(text)}(?!\w)" for text in own if 0 < len(text) < len(message) / 2
    )
    return test.hidden and any(re.search(each, message) for each in (r"\d", *quoted))


def withhold_secrets(draft: Draft) -> None:
    """Keeps as comments the messages that `options_of` leaves out, and says so."""
    for question, test in ((q, test) for q in draft.questions for test in q.tests):
        messages = [test.hint, test.success, *(message_of(test, step) for step in test.steps)]
        for message in dict.fromkeys(text for text in messages if _tells_a_secret(test, text)):
            question.remarks.append(f"A hidden test's message: {message}")
            draft.note(
                test.cell,
                f"“{message}” may give a hidden test away, so it is now a comment. "
                "For students to see it, make it the check's `hint=`.",
            )


def options_of(part: Test, labels: Mapping[Step, str]) -> dict[str, str | dict[str, str]]:
    """A check's `hint=` and `success=`. `labels` are the keys of its result, if that is a dict."""

    def told(*messages: str) -> str:
        return " ".join(text for text in messages if text and not _tells_a_secret(part, text))

    options: dict[str, str | dict[str, str]] = {"hint": told(part.hint)}
    failing = [step for step in part.steps if step.comparison or can_fail(step)]
    # A visible assertion shows its message as it fails.
    own = {s: told(message_of(part, s)) for s in failing if s.comparison or part.hidden}
    if len(own) == len(failing) and len({*own.values()}) == 1:
        options["hint"] = told(own[failing[0]], part.hint)
    elif any(map(own.get, labels)):
        by_label = {label: told(own[step], part.hint) for step, label in labels.items()}
        options["hint"] = {label: hint for label, hint in by_label.items() if hint}
    options["success"] = told(part.success)
    return {name: value for name, value in options.items() if value}
