"""What all requests share, and who is asking."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Request

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook, Stamp
from grader.review.background import Comparer, ReportWriter
from grader.review.groups import alias
from grader.review.ledger import Ledger
from grader.review.token_gate import secret_path

NAME_COOKIE = "grader-ta"
_PRESENT_SECONDS = 20  # an open page reports in every few seconds


class NamelessError(GraderError):
    """The browser has yet to say which TA is using it."""


class Shared:
    def __init__(self, book: Gradebook) -> None:
        self.book = book
        self.path = secret_path(book.course.cache)  # under which all pages lie
        self.reports = ReportWriter(book.course.root)
        self.comparer = Comparer(book.course.root)
        self.ledger = Ledger()
        self._places: dict[str, tuple[str, str, float]] = {}  # question, alias and time, by TA
        self._settings_time: float | None = None

    def reread_settings(self) -> None:
        """A due date may be moved while the server runs for days."""
        root = self.book.course.root
        file = root / "course.toml"
        changed = file.stat().st_mtime if file.exists() else None
        if changed != self._settings_time:
            self.book.course, self._settings_time = Course.find(root), changed

    def students(self, assignment: str, aliases: Iterable[str]) -> list[str]:
        """The ids behind aliases."""
        ids = {alias(assignment, who): who for who in self.book.listed(assignment)}
        try:
            return [ids[each] for each in dict.fromkeys(aliases)]
        except KeyError:
            advice = "Pick one from the list."
            raise GraderError(f"There is no such student in `{assignment}`. {advice}") from None

    def student(self, assignment: str, wanted: str) -> str:
        return self.students(assignment, [wanted])[0]

    def arrive(self, ta: str, question: str, member: str) -> None:
        self._places[ta] = (question, member, time.monotonic())

    def colleagues(self, ta: str, question: str) -> dict[str, str]:
        """The other TAs on this question, by the alias of the answer that each has open."""
        since = time.monotonic() - _PRESENT_SECONDS
        return {
            member: name
            for name, (place, member, seen) in list(self._places.items())
            if name != ta and place == question and seen > since
        }


@dataclass(frozen=True)
class _Visit:
    shared: Shared
    ta: str
    names: bool  # whether students' names were asked for

    @property
    def book(self) -> Gradebook:
        return self.shared.book

    def stamp(self, why: str = "") -> Stamp:
        return Stamp(self.ta, why.strip())


def _visit(request: Request, names: bool = False) -> _Visit:
    ta = " ".join(unquote(request.cookies.get(NAME_COOKIE, "")).split())
    if not ta:
        raise NamelessError("Reload the page and give your name, which goes with each mark.")
    shared: Shared = request.app.state.shared
    shared.reread_settings()
    return _Visit(shared, ta, names)


Visit = Annotated[_Visit, Depends(_visit)]
