"""Finds students' files and aligns their cells with the assignment."""

from grader.submissions.aligner import Aligner
from grader.submissions.files import Entry, Listing, open_files
from grader.submissions.finder import Finder
from grader.submissions.layout import as_submission, by_folder
from grader.submissions.model import Alignment, Checkpoint, Found, Piece

__all__ = [
    "Aligner",
    "Alignment",
    "Checkpoint",
    "Entry",
    "Finder",
    "Found",
    "Listing",
    "Piece",
    "as_submission",
    "by_folder",
    "open_files",
]
