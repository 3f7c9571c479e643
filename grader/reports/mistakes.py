"""What went wrong: in one answer, and across a class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grader.gradebook import Standing
from grader.results.record import QuestionResult, Verdict

COMMON_MISTAKES = 12
NEARLY_EVERYONE = 0.8  # of those who attempted the question
FEWEST_FOR_A_PATTERN = 5


@dataclass(frozen=True)
class CommonMistake:
    question: str  # its title
    text: str
    students: list[str]


@dataclass(frozen=True)
class HardCheck:
    question: str  # its title
    title: str
    failed: int
    tried: int


def main_mistake(question: QuestionResult, titled: bool = True) -> str:
    """The author's hint, else the grader's note or hint, else why the first check failed."""
    checks = sorted(question.checks, key=lambda check: check.hidden)
    # Beside points earned, a note may only explain follow-through marks.
    note = "" if question.score else question.note
    said = [question.hint, note, *(check.hint for check in checks)]
    said += [f"{check.title}: " * titled + check.detail.reason for check in checks if check.detail]
    return next(filter(None, said), "")


def patterns(
    failures: Iterable[tuple[str, QuestionResult]], standings: Sequence[Standing]
) -> tuple[list[CommonMistake], list[HardCheck]]:
    """The commonest mistakes, and the checks that nearly everyone fails, before people's marks."""
    unchecked = (Verdict.NOT_ATTEMPTED, Verdict.GRADER_FAULT)
    attempts = {
        standing.student.id: {
            q.name: q.title for q in standing.questions if q.automatic_verdict not in unchecked
        }
        for standing in standings
    }
    makers: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    failed: Counter[tuple[str, str, str, str]] = Counter()
    tried = Counter(name for titles in attempts.values() for name in titles)
    for student, question in failures:
        if (title := attempts.get(student, {}).get(question.name)) is None:
            continue
        if question.verdict.pending and not question.manual:  # it may be right
            tried[question.name] -= 1
            continue
        if text := main_mistake(question):
            makers[question.name, title, text].append(student)
        for check in question.checks:
            if check.verdict.falls_short:
                failed[question.name, title, check.name, check.title] += 1
    mistakes = [
        CommonMistake(title, text, students) for (_, title, text), students in makers.items()
    ]
    mistakes.sort(key=lambda mistake: -len(mistake.students))
    hard_checks = [
        HardCheck(title, check, count, tried[name])
        for (name, title, _, check), count in failed.most_common()
        if tried[name] >= FEWEST_FOR_A_PATTERN and count / tried[name] >= NEARLY_EVERYONE
    ]
    return mistakes[:COMMON_MISTAKES], hard_checks
