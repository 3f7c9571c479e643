"""A page for each student and one for staff, written from the gradebook alone."""

from grader.reports.folder import write_reports
from grader.reports.student import student_page

__all__ = ["student_page", "write_reports"]
