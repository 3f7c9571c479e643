"""Writes reports/NAME/, so that each file is either the old one or the whole new one."""

import json
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook, Standing
from grader.reports.file_names import INDEX, file_names, folded, plain_name
from grader.reports.staff import staff_page
from grader.reports.student import page_of

Moved = Callable[[str, Standing, float], None]  # an assignment, the standing, and the score before


def write_reports(
    course: Course, name: str, students: Iterable[str] | None = None, moved: Moved | None = None
) -> Path:
    """Writes the pages of these students, or of all, and the staff page. Returns the folder.

    Late days reach into other assignments. Their pages follow, and `moved` hears of each score.
    """
    folder, students = course.reports(name), None if students is None else set(students)
    with Gradebook.open(course) as book:
        book.outline(name)  # an unknown name is refused before anything is made
        try:
            folder.mkdir(parents=True, exist_ok=True)
            course.cache.mkdir(exist_ok=True, mode=0o700)
            # One writer at a time, or a slow one would put back a page from before a new mark.
            with FileLock(course.cache / "reports.lock"):
                _write_pages(book, name, folder, students)
                for other in book.assignments() if course.settings.late.free_days else ():
                    if other != name and course.reports(other).is_dir():
                        _follow_late_days(book, other, students, moved)
        except OSError as error:
            raise GraderError(
                f"The reports cannot be written to {folder}: {error.strerror}. The scores are "
                f"safe in the gradebook. Put that right, then run `grader report {name}`."
            ) from error
    return folder


def _write_pages(book: Gradebook, name: str, folder: Path, students: Iterable[str] | None) -> None:
    outline, standings = book.outline(name), book.standings(name)
    files = file_names(standing.student.id for standing in standings)
    # Folded, since a newcomer `ab` also changes the file name of `AB`.
    wanted = set(map(folded, files if students is None else students))
    for standing in standings:
        who = standing.student.id
        if folded(who) in wanted:
            _write(folder / files[who], page_of(book, outline, standing))
            if (former := plain_name(who)) and former != files[who]:
                (folder / former).unlink(missing_ok=True)
    _write(folder / INDEX, staff_page(book, outline, standings, files))
    if book.course.settings.late.free_days:
        written = {s.student.id: _lateness(s) for s in standings if folded(s.student.id) in wanted}
        _write(_record(book, name), json.dumps(_reported(book, name) | written))


def _follow_late_days(
    book: Gradebook, name: str, students: Collection[str] | None, moved: Moved | None
) -> None:
    reported, behind = _reported(book, name), []
    for standing in book.standings(name, students):
        who = standing.student.id
        was, now = reported.get(who), _lateness(standing)
        if was != now:
            behind.append(who)
            if moved and was and was[0] != now[0] and was[1] != now[1] and not standing.excused:
                moved(name, standing, was[0])
    if behind:
        _write_pages(book, name, book.course.reports(name), behind)


def _lateness(standing: Standing) -> list[Any]:
    """The parts of a report that late days spent on another assignment can change."""
    free = standing.late_days
    return [standing.score, free and free.spent, free and free.left, standing.late_doubt]


def _record(book: Gradebook, name: str) -> Path:
    return book.course.cache / f"reported-{name}.json"


def _reported(book: Gradebook, name: str) -> dict[str, list[Any]]:
    """By student: the `_lateness` that their report was last written with."""
    try:
        return dict(json.loads(_record(book, name).read_bytes()))
    except (OSError, ValueError):
        return {}


def _write(path: Path, page: str) -> None:
    draft = path.with_name(".draft")
    try:
        draft.write_bytes(page.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
