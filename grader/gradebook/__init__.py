"""Keeps submissions, results and people's marks, and works out final scores when read."""

from grader.gradebook.book import Gradebook
from grader.gradebook.model import (
    Answer,
    Attempt,
    Change,
    ConflictError,
    Enrolment,
    Event,
    Extension,
    LmsDeadline,
    Mark,
    QuestionStanding,
    Rubric,
    RubricItem,
    Saved,
    Stamp,
    Standing,
    Total,
)

__all__ = [
    "Answer",
    "Attempt",
    "Change",
    "ConflictError",
    "Enrolment",
    "Event",
    "Extension",
    "Gradebook",
    "LmsDeadline",
    "Mark",
    "QuestionStanding",
    "Rubric",
    "RubricItem",
    "Saved",
    "Stamp",
    "Standing",
    "Total",
]
