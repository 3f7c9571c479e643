"""Writes reports/NAME/, so that each file is either the old one or the whole new one."""

from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.reports.file_names import INDEX, file_names, folded, plain_name
from grader.reports.staff import staff_page
from grader.reports.student import page_of


def write_reports(course: Course, name: str, students: Iterable[str] | None = None) -> Path:
    """Writes the pages of these students, or of all, and the staff page. Returns the folder."""
    folder = course.reports(name)
    with Gradebook.open(course) as book:
        book.outline(name)  # an unknown name is refused before anything is made
        try:
            folder.mkdir(parents=True, exist_ok=True)
            course.cache.mkdir(exist_ok=True, mode=0o700)
            # One writer at a time, or a slow one would put back a page from before a new mark.
            with FileLock(course.cache / "reports.lock"):
                _write_pages(book, name, folder, students)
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


def _write(path: Path, page: str) -> None:
    draft = path.with_name(".draft")
    try:
        draft.write_bytes(page.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
