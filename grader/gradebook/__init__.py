"""Keeps submissions, results and people's marks, and works out final scores when read."""

from grader.gradebook.book import Gradebook
from grader.gradebook.model import (
    Answer,
    Change,
    ConflictError,
    Enrolment,
    Extension,
    LmsDeadline,
    Mark,
    QuestionStanding,
    RubricItem,
    Stamp,
    Standing,
    Total,
)

__all__ = [
    "Answer",
    "Change",
    "ConflictError",
    "Enrolment",
    "Extension",
    "Gradebook",
    "LmsDeadline",
    "Mark",
    "QuestionStanding",
    "RubricItem",
    "Stamp",
    "Standing",
    "Total",
]
