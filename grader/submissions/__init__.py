"""Finds each student's files."""

from grader.submissions.files import Entry, Listing, open_files
from grader.submissions.finder import Finder, Found
from grader.submissions.layout import as_submission, by_folder

__all__ = ["Entry", "Finder", "Found", "Listing", "as_submission", "by_folder", "open_files"]
