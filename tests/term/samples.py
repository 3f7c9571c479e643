"""A term of `a`, `b` and `c`, due at noon on 1, 8 and 15 March. Each late day costs 10%."""

from datetime import UTC, datetime, timedelta

from grader.results.record import QuestionResult, Result, Text, Verdict
from grader.roster import Student, Submission
from tests.gradebook.samples import outline

DUE = {name: datetime(2027, 3, 1 + 7 * n, 12, tzinfo=UTC) for n, name in enumerate("abc")}


def term(top="", late="", **own):
    tables = [f"[assignments.{n}]\ndue = {DUE[n].isoformat()}\n{own.get(n, '')}" for n in DUE]
    return "\n".join(['timezone = "UTC"', top, "[late]\npercent_per_day = 10", late, *tables])


def give(book, name, score, late=0, who="ann", essay=None, code=None, lms=None, problem=""):
    """`code` is out of 10, or of 6 beside an `essay` for 4. Other text is another attempt."""
    points = {"code": 10} if essay is None else {"code": 6, "essay": 4}
    if name not in book.assignments():
        book.save_outline(outline(name, **points))
    code, most = code or f"{score} {late}", points["code"]
    verdict = Verdict.of_score(score, most)
    questions = [QuestionResult("code", "Code", verdict, score, most, answer=(Text("code", code),))]
    if essay is not None:
        text = (Text("markdown", essay),)
        questions.append(
            QuestionResult("essay", "Essay", Verdict.NEEDS_MARKING, 0, 4, True, answer=text)
        )
    student = Student(who) if isinstance(who, str) else who
    sent = Submission(student, dict, DUE[name] + timedelta(days=late), lms or {})
    files = {"work.ipynb": f"{code} {essay}".encode()}
    book.record(name, sent, files, Result(name, tuple(questions), problem=problem))


def scores(book, who="ann"):
    return [book.standing(name, who).score for name in book.assignments()]
