"""A result as Gradescope's results.json. Everything in it is plain text."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from grader.results.record import QuestionResult, Result, Verdict
from grader.results.scoring import passed
from grader.results.short_forms import check_text, titled
from grader.results.spec import Question

Test = dict[str, Any]

# Students can submit again and again, so even a hidden check's verdict waits for the grades.
_LATER = "after_published"
_MOST_CHARACTERS = 20_000
_NOT_GRADED = (
    "The grader could not finish, so there is no score yet. Submit again, and if this message "
    "comes back, tell the course staff."
)
_OUT_OF_TIME = (
    "The time ran out before everything had run, so there is no score yet. Make your code faster "
    "and submit again, or tell the course staff."
)
_FOR_STAFF = (
    "This submission has no final score. The cause, and the marks so far, are in the autograder's "
    "output. Rerun the autograder, or grade it by hand, before publishing."
)


def graded(
    questions: Iterable[Question], public: Result, full: Result, out_of_time: bool = False
) -> str:
    """What students see at once comes from `public`, which was scored without hidden checks."""
    shown, final = ({q.name: q for q in result.questions} for result in (public, full))
    tests: list[Test] = []
    is_complete = True
    for question in questions:
        now, later = shown[question.name], final[question.name]
        is_fault = Verdict.GRADER_FAULT in (now.verdict, later.verdict)
        if is_fault or _is_undecided(now):
            is_complete = False
            why = _NOT_GRADED if is_fault else now.note
            tests.append(_test(f"{question.title}: not graded", why))
        else:
            tests += _tests(question, now, later)
    stopped = out_of_time and any(not passed(q) and not q.manual for q in full.questions)
    # An upload with nothing to read keeps its 0, or Gradescope might not show the student why.
    partly_read = public.problem and any(test.get("score") for test in tests)
    scored = is_complete and not stopped and not partly_read
    # A doubt in `full` alone keeps the score: a failed run would tell of a hidden check's verdict.
    in_doubt = bool(public.problem or full.problem) or any(map(_is_undecided, full.questions))
    notes = [public.problem, _OUT_OF_TIME * stopped, *public.repairs]
    return _document(notes, tests, scored, needs_staff=in_doubt or not scored)


def not_graded() -> str:
    return _document([_NOT_GRADED], [], scored=False, needs_staff=True)


def _is_undecided(result: QuestionResult) -> bool:
    return result.verdict.pending and not result.manual


def _tests(question: Question, public: QuestionResult, full: QuestionResult) -> Iterator[Test]:
    hidden = [check for check in question.checks if check.hidden]
    rest = replace(full, checks=tuple(check for check in full.checks if check.hidden))
    title = titled(question.title, question.bonus)
    first = _test(title + ": marked by hand" * question.manual, _feedback(public))
    kind = "hidden checks" if hidden else "follow-through"
    later = _test(f"{title}: {kind}", _feedback(rest), _LATER)
    if question.manual:
        yield from [first, later] if hidden else [first]
        return
    score, points = public.score, question.points - sum(check.points for check in hidden)
    # No point is safe to show where a hidden check can take it away.
    if hidden and (question.all_or_nothing or any(check.required for check in hidden)):
        score = points = 0
    marks = partial(_marks, bonus=question.bonus)
    yield first if len(hidden) == len(question.checks) else first | marks(score, points, public)
    # Follow-through marks may hang on an earlier question's hidden checks.
    if hidden or full.score != score:
        yield later | marks(full.score - score, question.points - points, rest)


def _marks(score: float, points: float, result: QuestionResult, bonus: bool) -> Test:
    right = passed(result) and score > points - 1e-6 and result.verdict is not Verdict.NOT_ATTEMPTED
    status = "passed" if right else "failed"
    out_of = 0 if bonus else abs(round(points, 6))
    return {"score": round(score, 6), "max_score": out_of, "status": status}


def _feedback(result: QuestionResult) -> str:
    if result.verdict is Verdict.NOT_ATTEMPTED:
        return result.note or "No answer was found."
    lines = [result.note, result.hint and f"Hint: {result.hint}", *map(check_text, result.checks)]
    if result.manual:
        lines.append(f"A person will mark this one, out of {result.max_score:g}.")
    return "\n".join(filter(None, lines)) or "Its checks are hidden until grades are published."


def _test(name: str, output: str, visibility: str = "visible") -> Test:
    return {"name": _clean(name), "output": _clean(output), "visibility": visibility}


def _document(notes: list[str], tests: list[Test], scored: bool, needs_staff: bool) -> str:
    """Gradescope cannot hold a total back, so one that lacks a part is left out altogether."""
    total = {"score": round(sum(test.get("score", 0) for test in tests), 6)} if scored else {}
    if not scored:
        tests = [{key: test[key] for key in test.keys() - {"score", "max_score"}} for test in tests]
    if needs_staff:  # while a test is hidden, the student sees no total, even once it is published
        tests = [*tests, _test("Needs staff", _FOR_STAFF, "hidden") | {"status": "failed"}]
    document = {
        **total,
        "output": _clean("\n".join(filter(None, notes))),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "extra_data": {"needs_staff": needs_staff},
        "tests": tests,
    }
    return json.dumps(document, indent=1, allow_nan=False)


def _clean(text: str) -> str:
    """Not every reader of JSON takes a NUL or half a surrogate pair."""
    kept = "".join(c for c in text[:_MOST_CHARACTERS] if c.isprintable() or c in "\n\t\xa0")
    return kept + "…" * (len(text) > _MOST_CHARACTERS)
