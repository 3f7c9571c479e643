"""What pulling and pushing need of an LMS. Each system only translates; the rules are elsewhere."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol, TypeVar

from grader.errors import GraderError

Item = TypeVar("Item")
Done = TypeVar("Done")

REPORT = "feedback.html"
_AT_ONCE = 4  # requests


class Refused(GraderError):
    """The LMS turned down one request. Others may succeed."""


class Unreachable(GraderError):
    """No answer came, so a change may or may not have been made. It may pass."""


class BadToken(GraderError):
    def __init__(self, system: str) -> None:
        super().__init__(
            f"{system} does not accept the token, which may have expired. "
            "Run `grader login`, or renew GRADER_LMS_TOKEN if you set that."
        )


@dataclass(frozen=True)
class Task:
    """An assignment in the LMS."""

    number: int  # as in its address
    title: str
    due: datetime | None
    maximum: float | None
    raw: Mapping[str, Any]  # only the system's own module reads a `raw`
    takes_comment: bool = True
    takes_report: bool = True
    grades_groups: bool = False  # one member's grade goes to all
    no_grades: str = ""  # why it takes none, and what to do
    no_early_feedback: str = ""  # why students would see none, and what to do


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    url: str = field(repr=False)


@dataclass(frozen=True)
class RemoteWork:
    time: datetime
    files: tuple[RemoteFile, ...]
    draft: bool = False


@dataclass(frozen=True, eq=False)
class Account:
    """A student, as one task lists them. Under blind marking, it says nothing of who they are."""

    name: str
    keys: Mapping[str, str]  # as a worksheet's, and always an `account` that is theirs in this task
    group: str
    work: RemoteWork | None
    raw: Mapping[str, Any]


@dataclass(frozen=True)
class Record:
    """What the LMS holds for one student."""

    grade: str = ""  # as a `Grade`'s value
    comment: str | None = ""  # HTML. None while the LMS will show neither it nor the report
    report: RemoteFile | None = None  # the last that we sent
    edition: str = ""  # when and by whom it was last saved, if it ever was
    deducts_late: bool = False  # it will take off a penalty of its own
    unseen: str = ""  # why the student cannot see it yet, and what to do
    raw: Mapping[str, Any] = field(default_factory=dict)


class Service(Protocol):
    system: str

    def tasks(self) -> list[Task]: ...

    def accounts(self, task: Task) -> list[Account]: ...

    def deadline(self, task: Task, account: Account) -> datetime | None:
        """With any override or extension."""

    def earlier(self, task: Task, account: Account) -> list[RemoteWork]:
        """The attempts before the account's work that the LMS still has, the oldest first."""

    def download(self, file: RemoteFile) -> bytes: ...

    def read(self, task: Task, account: Account) -> Record: ...

    def is_locked(self, task: Task, account: Account) -> bool: ...

    def write(
        self, task: Task, account: Account, over: Record, grade: str, comment: str, report: bytes
    ) -> None:
        """An empty `comment` or `report`, and all else in the record, stay as they are."""

    def submission_comments(self, task: Task, account: Account) -> list[str]:
        """The comments beside their work, which are no part of a grade, as HTML."""

    def add_submission_comment(self, task: Task, account: Account, text: str) -> None: ...


def each(call: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """In order, with a few requests under way at once."""
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        yield from pool.map(call, items)
    finally:
        pool.shutdown(cancel_futures=True)
