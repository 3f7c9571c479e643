"""A self-check's result as plain text for a terminal and as HTML for a notebook."""

import re
import textwrap
from base64 import b64encode
from dataclasses import dataclass, replace
from html import escape

from grader.results.record import CheckResult, Detail, QuestionResult, Verdict
from grader.results.scoring import passed
from grader.results.tiers import metric_text
from grader.text import CONTROLS

_SIGNS = {
    Verdict.CORRECT: "✓",
    Verdict.NOT_ATTEMPTED: "○",
    Verdict.NEEDS_MARKING: "✎",
    Verdict.GRADER_FAULT: "…",
}
_COLOURS = {"…": "#777", "✓": "#2e8540", "○": "#777", "✎": "#777", "✗": "#d0452f"}
_PRE = '<pre style="margin:.3em 0;white-space:pre-wrap;background:none">{}</pre>'


@dataclass(frozen=True, repr=False)
class Feedback:
    """What `grader.check` returns. It shows itself in a notebook or a terminal."""

    questions: tuple[QuestionResult, ...] = ()
    notes: tuple[str, ...] = ()
    has_all_files: bool = True  # no file that must be handed in is missing or cannot be loaded

    @property
    def passed(self) -> bool:
        return self.has_all_files and all(map(passed, self.questions))

    @property
    def complete(self) -> bool:
        """As `passed`, but a bonus question may be left blank."""
        return self.has_all_files and all(
            passed(q) or (q.bonus and q.verdict is Verdict.NOT_ATTEMPTED) for q in self.questions
        )

    def __repr__(self) -> str:
        return "\n".join([*map(question_text, self.questions), *self.notes])

    def _repr_html_(self) -> str:
        notes = (f"<p>{inline_html(note)}</p>" for note in self.notes)
        return "".join([*map(_question_html, self.questions), *notes])


def inline_html(text: str) -> str:
    """Escapes the text and sets `code` apart."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text))


def captioned(title: str) -> str:
    """The title, ready for text to follow it."""
    return title if title.endswith(("?", "!", ".", ":")) else f"{title}:"


def titled(title: str, bonus: bool) -> str:
    return title + " (bonus)" * bonus


def check_text(check: CheckResult) -> str:
    lines = [f"{_sign(check.verdict)} {_check_title(check)}"]
    if check.detail:
        body = [check.detail.reason, _evidence(check.detail), check.hint and f"Hint: {check.hint}"]
        lines += [textwrap.indent(part, "    ") for part in body if part]
    return CONTROLS.sub("", "\n".join(lines))  # a student's text must not steer the terminal


def question_text(result: QuestionResult) -> str:
    sign, summary = _headline(result)
    body = [*_advice(result), *map(check_text, _shown_checks(result))]
    head = f"{sign} {captioned(titled(result.title, result.bonus))} {summary}"
    return CONTROLS.sub("", "\n".join([head, *(textwrap.indent(part, "  ") for part in body)]))


def _question_html(result: QuestionResult) -> str:
    sign, summary = _headline(result)
    advice = "".join(f'<p style="margin:.4em 0">{inline_html(p)}</p>' for p in _advice(result))
    title = captioned(titled(result.title, result.bonus))
    return (
        f'<div style="border-left:4px solid {_COLOURS[sign]};padding:.3em .8em;margin:.4em 0">'
        f"<strong>{sign} {inline_html(title)}</strong> {summary}"
        f"{advice}{''.join(map(_check_html, _shown_checks(result)))}</div>"
    )


def _check_html(check: CheckResult) -> str:
    parts = []
    if detail := check.detail:
        parts.append(f"<div>{inline_html(detail.reason)}</div>")
        if evidence := _evidence(detail):
            parts.append(_PRE.format(escape(evidence)))
        if check.hint:
            parts.append(f"<div>Hint: {inline_html(check.hint)}</div>")
        if detail.picture:
            source = "data:image/svg+xml;base64," + b64encode(detail.picture.encode()).decode()
            parts.append(f'<img alt="Your result beside the expected one" src="{source}">')
    return (
        f'<div style="margin-top:.4em">{_sign(check.verdict)} {inline_html(_check_title(check))}'
        f'<div style="margin-left:1.2em">{"".join(parts)}</div></div>'
    )


def _check_title(check: CheckResult) -> str:
    if check.metric is None:
        return check.title
    return f"{captioned(check.title)} {metric_text(check.metric)}"


def _sign(verdict: Verdict) -> str:
    return _SIGNS.get(verdict, "✗")


def _headline(result: QuestionResult) -> tuple[str, str]:
    total = len(result.checks)
    if result.verdict is Verdict.NOT_ATTEMPTED:
        return "○", "not attempted yet. Fill in your answer, run or save it, and check again."
    if any(check.verdict.pending for check in result.checks):
        return "…", "a check could not be decided here."
    if not total:
        by_hand = ("✎", "a person will mark this one.")
        return by_hand if result.manual else ("○", "this one is checked when it is graded.")
    good = sum(check.verdict is Verdict.CORRECT for check in result.checks)
    summary = f"{good} of {total} public check{'s' * (total != 1)} passed."
    public_points = sum(check.max_score for check in result.checks)
    if result.manual:
        summary += " A person will mark this one."
    elif good == total and public_points < result.max_score - 1e-6:
        summary += " Grading runs more."
    return "✓" if good == total else "✗", summary


def _advice(result: QuestionResult) -> list[str]:
    return [part for part in (result.note, result.hint and f"Hint: {result.hint}") if part]


def _shown_checks(result: QuestionResult) -> tuple[CheckResult, ...]:
    """All of them if one failed, and otherwise those with a metric. No hint is given twice."""
    if result.verdict is Verdict.NOT_ATTEMPTED:
        return ()
    shown = [c for c in result.checks if c.metric is not None or not passed(result)]
    hints = [check.hint for check in shown]
    return tuple(replace(c, hint="") if c.hint in hints[:n] else c for n, c in enumerate(shown))


def _evidence(detail: Detail) -> str:
    lines = [f"{line.place}: {line.code}" for line in detail.trace]
    for label, value in (("Yours:    ", detail.got), ("Expected: ", detail.expected)):
        if value and not detail.is_of_numbers:
            lines.append(label + value.replace("\n", "\n" + " " * len(label)))
    return "\n".join(lines)
