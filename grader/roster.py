"""Who handed in what, and when."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Student:
    id: str  # stable over the course, and unique even where names are not
    name: str = ""
    email: str = ""


@dataclass(frozen=True)
class Submission:
    """One student's hand-in. Files are read on demand, so a class never sits in memory."""

    student: Student
    # The files by relative POSIX path. Raises GraderError when they cannot be read.
    read: Callable[[], Mapping[str, bytes]]
    submitted_at: datetime | None = None  # zone-aware, and only when a record states it
    # What an LMS needs to take the grade and feedback back, such as a participant number.
    lms: Mapping[str, str] = field(default_factory=dict)
    stored_as: bytes = b""  # once it is in the gradebook: equal for the same files
