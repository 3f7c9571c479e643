"""What goes back to an LMS for a student, by file or web service, and what there is ours."""

import hashlib
import html
import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace

from grader.gradebook import Gradebook, Standing
from grader.gradebook.codec import dump, load
from grader.interop.lms.mathematics import for_mathjax
from grader.interop.lms.people import Person
from grader.results.short_forms import captioned, titled
from grader.roster import Student
from grader.text import count, one_line, without_controls

EXCUSED = "EX"
SIGNATURE = "Marks by question:"
_NO_GRADE = "given no grade (--zero-missing gives 0)"
_NUMBER = r"\d+(?:\.\d+)?"
_OUR_FORM = re.compile(  # without spaces, as `wording` leaves it
    rf"Marksbyquestion:.*Total:(?P<score>{_NUMBER})of{_NUMBER}"
    rf"(,whichis(?P<scaled>{_NUMBER})of{_NUMBER})?\.(Thegradeherecannotexceed(?P<cap>{_NUMBER})\.)?"
)
# What becomes of a grade that a bonus takes over the maximum. The other systems accept it.
_OVER_MAXIMUM = {
    "Moodle": "Given the maximum, since Moodle drops a grade above it. Enter the rest of their "
    "bonus in an extra-credit item",
    "Brightspace": "Above the maximum, so tick Can Exceed on the grade item before you import",
}


@dataclass(frozen=True)
class Grade:
    value: str  # on the LMS's scale, with two decimals; or EXCUSED
    comment: str  # plain text


class Notices:
    """Students whom staff must be told of, by reason."""

    def __init__(self) -> None:
        self.by_reason: dict[str, list[str]] = defaultdict(list)

    def add(self, reason: str, student: Student, detail: str = "") -> None:
        who = str(Person(student.name, {"id": student.id}))
        self.by_reason[reason].append(one_line(f"{who}, {detail}" if detail else who))

    def notes(self) -> list[str]:
        return ["\n  ".join([f"{why}:", *people]) for why, people in self.by_reason.items()]


def is_final(
    standing: Standing, system: str, zero_missing: bool, there: str, notices: Notices
) -> bool:
    """Whether the score may go to the LMS, which has `there`. If not, `notices` is told why."""
    if standing.held:
        notices.add("Held back", standing.student, f"as {standing.held}")
    elif standing.excused and system != "Canvas":
        still = there and f"who still has {there} there"
        notices.add(f"Excused, which you must enter in {system}", standing.student, still)
    elif sent_nothing(standing) and not zero_missing:
        fate = "left with the grade that is there" if there else _NO_GRADE
        notices.add(f"Sent nothing, so {fate}", standing.student, there)
    else:
        return True
    return False


def sent_nothing(standing: Standing) -> bool:
    marked = any(q.mark and (q.mark.score is not None or q.items) for q in standing.questions)
    return standing.missing and not marked and not standing.excused


def note_kept(
    book: Gradebook, name: str, standing: Standing, there: str, maximum: float | None
) -> None:
    """`there` is the grade that was left alone in the LMS, or empty if none was."""
    if there or "kept" in standing.lms:
        book.enrol(name, standing.student, {"kept": dump([there, maximum])})


def differing(standing: Standing) -> str:
    """The LMS's grade beside ours, if one that was left alone there is not what we would give."""
    there, maximum = json.loads(standing.lms.get("kept", '["", null]'))
    here = _scaled(standing, maximum)
    return "" if standing.excused or there in ("", here) else f"{there} there and {here} here"


def grade_of(standing: Standing, system: str, maximum: float | None, notices: Notices) -> Grade:
    if standing.excused:
        return Grade(EXCUSED, "")
    value, lines = _scaled(standing, maximum), [SIGNATURE, *summary(standing, maximum)]
    text = "\n".join(map(for_mathjax, lines) if system == "Moodle" else lines)
    if system in _OVER_MAXIMUM and float(value) > round(maximum or standing.max_score, 2):
        notices.add(_OVER_MAXIMUM[system], standing.student, value)
        if system == "Moodle":
            value, text = f"{maximum:.2f}", f"{text} The grade here cannot exceed {maximum:g}."
    return Grade(value, without_controls(text))


def summary(standing: Standing, maximum: float | None = None) -> list[str]:
    """A line for each question and comment, for the student. `maximum` is the LMS's."""
    lines = []
    for q in standing.questions:
        lines.append(f"{captioned(titled(q.title, q.bonus))} {q.score:g} of {q.max_score:g}.")
        lines += [f"• {comment}" for comment in q.comments]
    if standing.penalty:
        lines.append(f"{count(standing.days_late, 'day')} late: {standing.penalty:g} off.")
    if free := standing.late_days:
        left = "" if free.left is None else f", {free.left} left"
        lines.append(f"Free late days: {free.spent} used here{left}.")
    if standing.counts_as != "latest" and standing.attempts > 1:
        lines.append(f"This is the {standing.counts_as} one of {standing.attempts} attempts.")
    total = f"Total: {standing.score:g} of {standing.max_score:g}"
    if maximum and standing.max_score not in (0, maximum):
        total += f", which is {_scaled(standing, maximum)} of {maximum:g}"
    return [*lines, f"{total}."]


def as_html(text: str) -> str:
    return "<br>".join(html.escape(text).splitlines())


def wording(markup: str) -> str:
    """What stays of a comment's HTML after an LMS's editor or worksheet has had it."""
    tags = r"(?i)</?(?!img|video|audio)[a-z][^>]*>"
    return "".join(html.unescape(re.sub(tags, "", markup)).split())


def digest(data: str | bytes) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()[:16]


@dataclass(frozen=True)
class Sent:
    """What the LMS may have from us for one student. Anything else there, a teacher typed."""

    grades: tuple[str, ...] = ()
    comments: tuple[str, ...] = ()  # digests of their wording
    report: str = ""  # a digest, once the LMS is known to have it
    edition: str = ""  # the `Record`'s, as we left it

    @classmethod
    def to(cls, standing: Standing, comment: str) -> "Sent":
        """With nothing noted, as in a new gradebook, the LMS's `comment` is ours by its form."""
        sent = load(cls, standing.lms.get("sent", "{}"))
        stated = _OUR_FORM.fullmatch(wording(comment))
        if sent.grades or not stated:
            return sent
        value = float(stated["cap"] or stated["scaled"] or stated["score"])
        return sent.including(f"{value:.2f}", comment)

    def as_fact(self) -> dict[str, str]:
        return {"sent": dump(self)}

    def including(self, value: str, comment: str) -> "Sent":
        grades = tuple(dict.fromkeys((*self.grades, value)))
        comments = tuple(dict.fromkeys((*self.comments, digest(wording(comment)))))
        return replace(self, grades=grades, comments=comments)

    def owns_comment(self, comment: str) -> bool:
        return not wording(comment) or digest(wording(comment)) in self.comments

    def owns_grade(self, value: str) -> bool:
        return not value or value in self.grades


def _scaled(standing: Standing, maximum: float | None) -> str:
    scale = maximum / standing.max_score if maximum and standing.max_score else 1
    return f"{standing.score * scale:.2f}"
