"""For the staff page: who is waiting for a person, and what people have decided."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grader.gradebook import Stamp, Standing
from grader.reports.pages import time
from grader.results.record import Outline, Verdict
from grader.roster import Student
from grader.text import number

# The heading and the remedy of each kind of concern, the most urgent first.
_KINDS = {
    "fault": (
        "The grader failed",
        "These are not zeros. Run `grader grade` again: it names the cause.",
    ),
    "waiting": ("Received, and not graded yet", "Run `grader grade` to finish them."),
    "regrade": ("Graded before the assignment changed", "Run `grader grade` again."),
    "files": ("A problem with the files", "Ask for them again, or mark with `grader override`."),
    "held": (
        "Held for a decision",
        "Keep or change each mark in `grader review`, or with `grader override`.",
    ),
    "late": ("The late penalty is not sure", "Each is held until its cause is put right."),
    "marking": ("Waiting to be marked", "Mark them in `grader review`."),
    "missing": ("Nothing handed in", "They score zero, unless you run `grader excuse`."),
}


@dataclass(frozen=True)
class Concern:
    heading: str
    remedy: str
    cases: list[tuple[Student, str]]  # each with what is particular to them


@dataclass(frozen=True)
class DecisionRow:
    student: Student
    what: str
    stamp: Stamp | None


def concerns(standings: Sequence[Standing]) -> list[Concern]:
    cases = defaultdict(list)
    for standing in standings:
        for kind, detail in _concerns_of(standing):
            cases[kind].append((standing.student, detail))
    return [Concern(*words, cases[kind]) for kind, words in _KINDS.items() if cases[kind]]


def decisions(outline: Outline, standings: Sequence[Standing]) -> list[DecisionRow]:
    """Overrides, extensions and excuses. Marking a written answer is routine, and left out."""
    manual = {question.name for question in outline.questions if question.manual}
    found = []
    for standing in standings:
        student = standing.student
        if standing.excused:
            found.append(DecisionRow(student, "Excused", standing.excused))
        if standing.extension and standing.due:
            what = f"Extended to {time(standing.due)}"
            found.append(DecisionRow(student, what, standing.extension.stamp))
        if standing.choice:
            found.append(DecisionRow(student, "Attempt chosen", standing.choice))
        for q in standing.questions:
            if q.mark and not q.stale and q.name not in manual:
                moved = f"{number(q.automatic_score)} changed to {number(q.score)}"
                what = moved if q.score != q.automatic_score else "score unchanged"
                found.append(DecisionRow(student, f"{q.title}: {what}", q.mark.stamp))
    return found


def _concerns_of(standing: Standing) -> Iterator[tuple[str, str]]:
    if standing.excused:
        return
    if standing.waiting:
        yield "waiting", ""
        return
    titles = defaultdict(list)
    for question in standing.questions:
        if question.verdict is Verdict.GRADER_FAULT:
            titles["regrade" if question.needs_regrade else "fault"].append(question.title)
        elif question.verdict is Verdict.NEEDS_MARKING and not question.stale:
            titles["marking"].append(question.title)
    yield from ((kind, ", ".join(names)) for kind, names in titles.items())
    # Unreadable or missing work needs no more attention once a person has given it a score.
    short = [q for q in standing.questions if q.automatic_verdict.falls_short]
    scored = any(q.counted_mark.score is not None for q in short)
    if standing.problem and standing.held and not scored:
        yield "files", standing.problem
    doubtful_mark = standing.stray_marks or any(
        question.stale or (question.held and not question.verdict.pending)
        for question in standing.questions
    )
    if doubtful_mark:
        yield "held", standing.held
    if standing.late_doubt:
        yield "late", standing.late_doubt
    if standing.missing and not scored:
        yield "missing", standing.held
