"""The one result record that the terminal, notebook, reports and exports all render."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Final, Literal

from grader.results.tiers import Tiers


class Verdict(StrEnum):
    CORRECT = "correct"
    PARTIAL = "partial"
    WRONG = "wrong"
    ERROR = "error"
    OVER_LIMIT = "over_limit"
    NOT_ATTEMPTED = "not_attempted"
    NEEDS_MARKING = "needs_marking"
    GRADER_FAULT = "grader_fault"

    @property
    def pending(self) -> bool:
        """Whether a person must act before the score is final."""
        return self in (Verdict.NEEDS_MARKING, Verdict.GRADER_FAULT)

    @property
    def falls_short(self) -> bool:
        """Whether it settles the score at less than full marks."""
        return self is not Verdict.CORRECT and not self.pending

    @classmethod
    def of_score(cls, score: float, max_score: float) -> "Verdict":
        if score >= max_score - 1e-9:
            return cls.CORRECT
        return cls.PARTIAL if score > 0 else cls.WRONG


@dataclass(frozen=True)
class TraceLine:
    place: str  # such as "cell 7, line 2, in D_m"
    code: str


@dataclass(frozen=True)
class Detail:
    """Why a check failed. Prose marks code with backticks; all of it may quote the student."""

    reason: str
    got: str = ""
    expected: str = ""
    trace: tuple[TraceLine, ...] = ()
    picture: str = ""  # an SVG document that the grader drew

    @property
    def is_of_numbers(self) -> bool:
        """Whether both values are single numbers, which the reason then quotes."""
        return all(re.fullmatch(r"-?[\d.]+(e[+-]?\d+)?", v) for v in (self.got, self.expected))


@dataclass(frozen=True)
class CheckResult:
    name: str
    title: str
    verdict: Verdict
    score: float
    max_score: float
    hidden: bool = False
    required: bool = False
    detail: Detail | None = None  # safe to show to the student
    hint: str = ""  # likewise
    staff_detail: Detail | None = None  # a hidden check's values: never for students
    metric: float | None = None  # of a check with tiers; students see it even if that is hidden


PLOTLY: Final = "application/vnd.plotly+json"
VEGA: Final = "application/vnd.vega+json"


@dataclass(frozen=True)
class Output:
    """Something that a cell printed or displayed, or a picture that was handed in. Untrusted."""

    mime: Literal[
        "text/plain",
        "text/html",
        "text/markdown",
        "image/png",
        "image/jpeg",
        "image/svg+xml",
        "image/*",  # until grading has converted it
        "application/vnd.vega+json",  # likewise
        "application/vnd.plotly+json",
        "application/pdf",  # its data is the number of pages
        "error",  # the line that ended a cell, and the exception
        "note",  # the grader's words on what is left out
    ]
    data: str  # text, or base64 for every kind of image
    place: str = ""  # "cell 7" if it is saved or an error; of a text's picture, its address there
    saved: bool = False  # it is from the student's own run, not the grader's
    digest: str = ""  # of what it stands for, if that was converted or left out


@dataclass(frozen=True)
class Text:
    """A cell as its writer typed it."""

    kind: Literal["code", "markdown"]
    source: str
    pictures: tuple[Output, ...] = ()  # attached to it, or handed in and shown by it


@dataclass(frozen=True)
class File:
    """One that was handed in."""

    path: str  # a zip counts as a folder
    size: int
    digest: str
    shown: tuple[Text | Output, ...] = ()


@dataclass(frozen=True)
class QuestionResult:
    name: str
    title: str
    verdict: Verdict
    score: float  # provisional while the verdict is pending
    max_score: float
    manual: bool = False
    checks: tuple[CheckResult, ...] = ()
    hint: str = ""  # the author's, when the values match a known mistake
    note: str = ""  # such as "Fix `D_m` first", or that follow-through marks were given
    answer: tuple[Text, ...] = ()
    outputs: tuple[Output, ...] = ()  # of the cells since the previous question
    values_digest: str = ""  # equal for students whose checks returned the same values
    bonus: bool = False
    files: tuple[str, ...] = ()  # the paths of those that its `files=` asks for
    beside: tuple[str, ...] = ()  # the paths of others that may be part of its answer
    whole: bool = False  # a person marks the whole submission


@dataclass(frozen=True)
class Result:
    assignment: str
    questions: tuple[QuestionResult, ...]
    repairs: tuple[str, ...] = ()  # what the grader mended or skipped, told to the student
    problem: str = ""  # why the files, or some of them, could not be graded
    cells: tuple[Text, ...] = ()  # the whole submission, without saved outputs
    outputs: tuple[Output, ...] = ()  # of the cells after the last question
    files: tuple[File, ...] = ()  # all but the given ones; none if only notebooks were handed in
    unlisted: int = 0  # how many more there are

    def files_of(self, question: QuestionResult) -> list[File]:
        """Those that a marker sees with its answer."""
        paths = {*question.files, *question.beside}
        return [file for file in self.files if file.path in paths]

    @property
    def fault(self) -> str:
        """Why the grader failed, if it did."""
        return next((q.note for q in self.questions if q.verdict is Verdict.GRADER_FAULT), "")

    @property
    def score(self) -> float:
        return round(sum(question.score for question in self.questions), 6)

    @property
    def max_score(self) -> float:
        return round(sum(q.max_score for q in self.questions if not q.bonus), 6)


@dataclass(frozen=True)
class Metric:
    """A check with tiers."""

    question: str
    check: str
    title: str
    tiers: Tiers

    @property
    def name(self) -> str:
        return f"{self.question}/{self.check}"


@dataclass(frozen=True)
class QuestionOutline:
    """A question as staff see it, beside the students' answers."""

    name: str
    title: str
    points: float
    manual: bool
    prompt: tuple[Text, ...] = ()
    reference: tuple[Text, ...] = ()
    outputs: tuple[Output, ...] = ()  # the reference's
    forgeable: tuple[str, ...] = ()  # titles of checks that are decided in the student's kernel
    bonus: bool = False


@dataclass(frozen=True)
class Outline:
    """What the gradebook keeps of an assignment, so that reports need no notebook."""

    name: str
    title: str
    questions: tuple[QuestionOutline, ...]
    given_code: tuple[str, ...] = ()  # every code cell of the stub
    metrics: tuple[Metric, ...] = ()

    @property
    def max_score(self) -> float:
        return round(sum(q.points for q in self.questions if not q.bonus), 6)
