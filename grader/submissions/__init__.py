"""Finds each student's files."""

from grader.submissions.files import Contents, Entry, Listing, open_files
from grader.submissions.finder import Finder, Found
from grader.submissions.layout import by_folder

__all__ = ["Contents", "Entry", "Finder", "Found", "Listing", "by_folder", "open_files"]
