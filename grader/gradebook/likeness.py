"""Which answers one mark may cover. When in doubt they differ: that only costs a key press."""

import hashlib
from collections.abc import Iterable

from grader.gradebook.codec import dump
from grader.results.record import CheckResult, Output, QuestionResult, Result, Text, Verdict

# Values that any number of different mistakes lead to.
_UNTELLING = {"", "None", "True", "False", "nan", "0", "[]", "{}"}
# Outputs of these kinds are ignored, since they vary with how equally good code is written.
_FROM_THE_CODE = ("text/plain", "error", "note")


def likeness(question: QuestionResult, result: Result) -> str:
    """Equal for answers that a marker has no reason to tell apart."""
    cells = _cells(question, result)
    if question.verdict is Verdict.NOT_ATTEMPTED and not question.answer:
        seen: object = None
    elif question.manual:
        seen = (_tidied(cells), _as_seen(question.outputs), question.values_digest)
    else:
        prose = _tidied(cell for cell in question.answer if cell.kind == "markdown")
        figures = _as_seen(
            o for o in question.outputs if o.saved or o.digest or o.mime not in _FROM_THE_CODE
        )
        seen = (_behaviour(question) or (_tidied(cells), question.values_digest), prose, figures)
    if others := evidence(question, result):
        seen = (seen, others)
    if result.problem and question.verdict.falls_short:  # a mark on it would end the student's hold
        seen = (seen, result.problem)
    checks = [(check.name, check.verdict, check.score) for check in question.checks]
    outcome = (question.verdict, question.score, question.max_score, question.note, checks)
    return hashlib.sha256(dump((outcome, seen)).encode()).hexdigest()[:32]


def typed(question: QuestionResult) -> bytes:
    """The text of its answer. Never change these bytes: marks carry over only if they are equal."""
    return dump([{"kind": cell.kind, "source": cell.source} for cell in question.answer]).encode()


def evidence(question: QuestionResult, result: Result) -> str:
    """A digest of what was handed in for it besides that text. Empty if nothing was."""
    cells = _cells(question, result) if question.manual else question.answer
    pictures = _as_seen(picture for cell in cells for picture in cell.pictures)
    saved = _as_seen(output for output in question.outputs if output.saved and question.manual)
    # The text already names each of `files=` by its digest.
    files = sorted(f.digest for f in result.files_of(question) if f.path not in question.files)
    found = (pictures, saved, files)
    return hashlib.sha256(dump(found).encode()).hexdigest()[:32] if any(found) else ""


def _cells(question: QuestionResult, result: Result) -> tuple[Text, ...]:
    """The answer's cells, or the whole notebook if no answer was found."""
    return question.answer if question.answer and not question.whole else result.cells


def _as_seen(outputs: Iterable[Output]) -> list[object]:
    """Leaves out cell numbers. A converted picture counts by the digest of its original."""
    return [
        (output.saved, output.digest or output.data)
        if output.saved or output.digest
        else {"mime": output.mime, "data": output.data}
        for output in outputs
    ]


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
