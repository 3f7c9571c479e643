"""What the gradebook takes and gives."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

from grader.errors import GraderError
from grader.gradebook.codec import dump, load
from grader.results.record import Text, Verdict
from grader.roster import Student


@dataclass(frozen=True)
class Stamp:
    """Who decided something, why and when. `why` is for staff."""

    by: str
    why: str = ""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True)
class Mark:
    """A person's decision on one student's answer."""

    score: float | None = None
    comment: str = ""  # for the student
    items: tuple[int, ...] = ()  # ids of rubric items
    stamp: Stamp | None = None  # set by the gradebook
    automatic: float | None = None  # the grader's score at the time; set by the gradebook

    @property
    def content(self) -> "Mark":
        """What it gives, whoever gave it and when."""
        return Mark(self.score, self.comment, tuple(sorted(self.items)))


@dataclass(frozen=True)
class Extension:
    """Either a new deadline, or days added to whatever the due date is."""

    until: datetime | None = None
    days: int = 0
    stamp: Stamp | None = None  # set by the gradebook


@dataclass(frozen=True)
class LmsDeadline:
    """What an LMS shows of one student's deadline. Calling their work on time or late bounds it."""

    earliest: datetime | None = None
    latest: datetime | None = None
    personal: bool = False  # an override or extension. Without times, it lifts the deadline

    @property
    def exact(self) -> datetime | None:
        return self.latest if self.earliest == self.latest else None

    def as_fact(self) -> dict[str, str]:
        """For an enrolment's `lms`."""
        return {"deadline": dump(self)}

    @classmethod
    def among(cls, lms: Mapping[str, str]) -> "LmsDeadline":
        return load(cls, lms["deadline"]) if "deadline" in lms else cls()


@dataclass(frozen=True)
class RubricItem:
    id: int
    points: float
    comment: str
    version: int = 0
    number: int = 0  # its key on the marking page, for life; set by the gradebook


RubricStart = Literal["automatic", "zero", "full"]


@dataclass(frozen=True)
class Rubric:
    start: RubricStart = "automatic"  # what items add to, in a mark with no score of its own
    items: tuple[RubricItem, ...] = ()


@dataclass(frozen=True)
class Saved:
    change: int  # for `undo`


class ConflictError(GraderError):
    """Something changed after the editor read it. Nothing was saved."""


@dataclass(frozen=True)
class Change:
    """An automatic score that a regrade or a resubmission moved."""

    student: Student
    question: str
    before: float | None  # None for a question that is new
    after: float | None  # None for one that is gone

    @property
    def delta(self) -> float:
        return round((self.after or 0) - (self.before or 0), 6)


@dataclass(frozen=True, slots=True)
class Enrolment:
    assignment: str
    student: Student
    lms: Mapping[str, str]
    handed_in: bool

    @property
    def is_provisional(self) -> bool:
        """Whether the student is known only by a number that holds for this one assignment."""
        return self.student.id == provisional_id(self.assignment, self.lms)


def provisional_id(assignment: str, keys: Mapping[str, str]) -> str | None:
    number = keys.get("participant") or keys.get("anonymous") or keys.get("account")
    return f"{assignment}-{number}" if number else None


@dataclass(frozen=True)
class Attempt:
    id: int
    submitted_at: datetime | None
    recorded_at: datetime
    score: float  # automatic, when it was last graded
    current: bool  # it is the one that counts
    graded: bool = True


@dataclass(frozen=True)
class Event:
    """One line of the history of people's decisions."""

    student: str  # empty for a change to a rubric
    question: str  # empty for an extension or an excuse
    what: str
    stamp: Stamp


@dataclass(frozen=True, slots=True)
class QuestionStanding:
    """One student's final score on one question: the grader's, with any mark applied."""

    name: str
    title: str
    verdict: Verdict  # final
    score: float  # final, but provisional while `held`
    max_score: float
    automatic_verdict: Verdict
    automatic_score: float
    mark: Mark | None = None
    items: tuple[RubricItem, ...] = ()  # the mark's, as they now read
    stale: bool = False  # the mark was given to an earlier answer, and does not count
    needs_regrade: bool = False  # the question was added, or its points changed, since grading
    held: str = ""
    bonus: bool = False

    @property
    def moved_from(self) -> float | None:
        """The automatic score that the mark was given over, if a regrade has since changed it."""
        if not self.mark or self.stale or self.automatic_verdict is Verdict.GRADER_FAULT:
            return None
        was = self.mark.automatic
        return was if was is not None and abs(was - self.automatic_score) > 1e-6 else None

    @property
    def doubted(self) -> bool:
        """Whether the mark waits for someone to keep, replace or remove it."""
        moved = self.moved_from is not None and abs(self.score - self.automatic_score) > 1e-6
        return self.stale or moved

    @property
    def counted_mark(self) -> Mark:
        """The mark, or an empty one if there is none or it was given to an earlier answer."""
        return self.mark if self.mark and not self.stale else Mark()

    def with_comment(self, comment: str) -> Mark | None:
        """The mark with another comment. None if saving that would also confirm a doubted score."""
        if self.doubted and self.mark and (self.mark.score is not None or self.items):
            return None
        return replace(self.counted_mark, comment=comment)

    @property
    def comments(self) -> tuple[str, ...]:
        """What to tell the student."""
        if self.mark is None or self.stale:
            return ()
        return tuple(filter(None, [*(item.comment for item in self.items), self.mark.comment]))


@dataclass(frozen=True, slots=True)
class Answer:
    """One row of the marking page."""

    student: Student
    standing: QuestionStanding
    text: tuple[Text, ...]
    likeness: str  # equal for answers that one mark may cover; empty if it was not graded
    split: int  # 0, or a number shared by those taken out of their group together
    attempt: int | None  # its id; None if they sent nothing
    problem: str = ""  # why their files could not all be graded, if that may have cost marks here


AttemptChoice = Literal["latest", "best", "chosen"]


@dataclass(frozen=True, slots=True)
class LateDays:
    """Of the term's allowance, `late.free_days`."""

    spent: int  # on this assignment
    left: int | None  # after it and all that were due before it. None if blind marking hides that
    allowance: int


@dataclass(frozen=True, slots=True)
class Standing:
    """One student's final score on one assignment. Times are in the course's zone."""

    student: Student
    lms: Mapping[str, str]
    submitted_at: datetime | None
    questions: tuple[QuestionStanding, ...]
    stray_marks: Mapping[str, Mark]  # on questions that were renamed or removed
    due: datetime | None  # this student's, after any extension
    days_late: int
    penalty: float  # in points
    extension: Extension | None
    excused: Stamp | None
    missing: bool  # listed, but sent nothing
    waiting: bool  # received, but not graded yet
    problem: str  # why the files, or some of them, could not be graded
    score: float  # final, after the penalty; it does not count when `excused`
    max_score: float  # without bonus questions, so `score` may exceed it
    held: str  # why the score must not go to an LMS yet
    attempt: int | None = None  # the id of the one that counts
    attempts: int = 0
    counts_as: AttemptChoice = "latest"
    choice: Stamp | None = None  # who chose it
    last_submitted_at: datetime | None = None  # of the latest attempt, which may not count
    late_days: LateDays | None = None  # None without an allowance or a deadline
    late_doubt: str = ""  # the part of `held` that says why the penalty may be wrong

    @property
    def chosen(self) -> int | None:
        """The id of the attempt that staff chose to count."""
        return self.attempt if self.choice else None

    @property
    def faulty(self) -> bool:
        return any(question.verdict is Verdict.GRADER_FAULT for question in self.questions)

    @property
    def was_graded(self) -> bool:
        """Whether it counts in the class's statistics. A zero for unreadable files says nothing."""
        is_blank = all(question.verdict is Verdict.NOT_ATTEMPTED for question in self.questions)
        return not (self.missing or self.waiting or self.excused or (self.problem and is_blank))

    @property
    def digest(self) -> bytes:
        """Of what a report decides. Not of its page, which any regrade or upgrade may reword."""
        marks = [(q.name, float(q.score), float(q.max_score), q.comments) for q in self.questions]
        free = self.late_days
        late = [self.days_late, float(self.penalty), free and (free.spent, free.left)]
        decided = [self.attempt, marks, late, bool(self.excused)]
        return hashlib.sha256(dump(decided).encode()).digest()

    @property
    def is_pushed(self) -> bool:
        """Whether a push has dealt with it as it now stands."""
        return not self.held and self.lms.get("pushed") == self.digest.hex()

    def pushed_fact(self, is_pushed: bool = True) -> dict[str, str]:
        return {"pushed": self.digest.hex() if is_pushed else "no"}


@dataclass(frozen=True)
class Total:
    student: Student
    scores: Mapping[str, float | None]  # final, by assignment; None where excused
    percent: float | None  # None when nothing counts
    held: str
    dropped: tuple[str, ...] = ()  # the assignments that `drop_lowest` leaves out
    unknown: tuple[str, ...] = ()  # those whose score the grader has yet to give
    late_days_left: int | None = None
