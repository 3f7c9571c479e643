"""A small assignment, `hw`: `code` for 6 points, and a written `essay` for 4."""

from datetime import datetime

from grader.course import Course
from grader.gradebook import Stamp
from grader.results.record import Outline, QuestionOutline, QuestionResult, Result, Text, Verdict
from grader.roster import Student, Submission

TA = Stamp("tam", "appeal")
LATE_POLICY = """timezone = "Europe/London"
[late]
grace_minutes = 10
percent_per_day = 10
max_percent = 30
[assignments.hw]
due = "2027-03-27 17:00"
"""


def course_with(folder, toml=""):
    (folder / "course.toml").write_text(toml)
    return Course.find(folder)


def outline(name="hw", **points):
    points = points or {"code": 6, "essay": 4}
    questions = [QuestionOutline(q, q.title(), p, q == "essay") for q, p in points.items()]
    return Outline(name, "Homework", tuple(questions))


def result(score=6, code="x = 1", essay="Because.", verdict=None, outputs=()):
    verdict = verdict or Verdict.of_score(score, 6)
    source, prose = (Text("code", code),), (Text("markdown", essay),)
    first = QuestionResult(
        "code", "Code", verdict, score, 6, answer=source, outputs=outputs, values_digest="v"
    )
    second = QuestionResult("essay", "Essay", Verdict.NEEDS_MARKING, 0, 4, True, answer=prose)
    return Result("hw", (first, second))


def hand_in(book, who="s1", graded=None, data=b"1", at=None, lms=None, name="hw"):
    student = Student(who) if isinstance(who, str) else who
    time = datetime.fromisoformat(at) if at else None
    submission = Submission(student, dict, time, lms or {})
    return book.record(name, submission, {"a.ipynb": data}, graded or result())
