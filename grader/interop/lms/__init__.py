"""From an LMS's download to students' submissions, and from the gradebook to its upload files."""

from grader.interop.lms.feedback import write_feedback
from grader.interop.lms.receiving import intake
from grader.interop.lms.systems import SYSTEMS
from grader.interop.lms.totals import course_totals
from grader.interop.lms.uploads import grade_file

__all__ = ["SYSTEMS", "course_totals", "grade_file", "intake", "write_feedback"]
