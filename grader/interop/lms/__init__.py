"""From an LMS's download to students' submissions, and from the gradebook to its upload files."""

from grader.interop.lms.receiving import Intake, intake

__all__ = ["Intake", "intake"]
