"""Which answers one mark may cover. When in doubt they differ: that only costs a key press."""

import hashlib
from collections.abc import Iterable

from grader.gradebook.codec import dump
from grader.results.record import CheckResult, QuestionResult, Result, Text, Verdict

# Values that any number of different mistakes lead to.
_UNTELLING = {"", "None", "True", "False", "nan", "0", "[]", "{}"}


def likeness(question: QuestionResult, result: Result) -> str:
    """Equal for answers that a marker has no reason to tell apart."""
    # A question with no answer cells is about the whole submission.
    cells = question.answer or result.cells
    if question.verdict is Verdict.NOT_ATTEMPTED and not question.answer:
        seen: object = None
    elif question.manual:
        seen = (_tidied(cells), question.outputs, question.values_digest)
    else:
        prose = _tidied(cell for cell in question.answer if cell.kind == "markdown")
        figures = [output for output in question.outputs if output.mime != "text/plain"]
        seen = (_behaviour(question) or (_tidied(cells), question.values_digest), prose, figures)
    if result.problem and question.verdict.falls_short:  # a mark on it would end the student's hold
        seen = (seen, result.problem)
    checks = [(check.name, check.verdict, check.score) for check in question.checks]
    outcome = (question.verdict, question.score, question.max_score, question.note, checks)
    return hashlib.sha256(dump((outcome, seen)).encode()).hexdigest()[:32]


def _behaviour(question: QuestionResult) -> str:
    """What the code does, if that says enough. An exception or a `None` hides how close it was."""
    if question.verdict is Verdict.CORRECT:
        return "correct"
    failed = [check for check in question.checks if check.verdict is not Verdict.CORRECT]
    if question.verdict.pending or not failed or not all(map(_gave_telling_value, failed)):
        return ""
    # A known mistake is matched within tolerance, so rounding does not part those who made it.
    return question.hint or question.values_digest


def _gave_telling_value(check: CheckResult) -> bool:
    detail = check.staff_detail or check.detail
    return detail is not None and detail.got.removesuffix(".0") not in _UNTELLING


def _tidied(cells: Iterable[Text]) -> list[list[str]]:
    return [
        [line.rstrip() for line in cell.source.strip("\r\n").rstrip().split("\n")] for cell in cells
    ]
