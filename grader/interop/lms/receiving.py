"""Takes in a download: who handed in what, who sent nothing, and what matches nobody."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.roster import Student, Submission
from grader.submissions import by_folder, open_files


@dataclass(frozen=True)
class Intake:
    system: str  # "Moodle", "Canvas" and so on, or "folder"
    submissions: list[Submission]  # each student's latest attempt
    absent: list[Student]
    unmatched: list[str]  # files that match nobody, each with the cause
    notes: list[str]
    save: Callable[[], None]  # call it before recording any of the submissions


@contextmanager
def intake(
    course: Course, book: Gradebook, name: str, path: Path, worksheet: Path | None = None
) -> Iterator[Intake]:
    """The submissions can be read until the block ends. Nothing is stored before `save()`."""
    if worksheet:
        raise GraderError("--worksheet is not supported yet.")
    with open_files(path, course.settings.limits) as listing:
        yield Intake("folder", by_folder(listing), [], [], [], lambda: None)
