"""A page for each student, one for staff and a leaderboard, written from the gradebook alone."""

from grader.reports.folder import write_reports
from grader.reports.leaderboard import leaderboard_page
from grader.reports.student import student_page

__all__ = ["leaderboard_page", "student_page", "write_reports"]
