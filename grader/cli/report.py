"""Rewrites an assignment's reports."""

from pathlib import Path

from grader.cli.marks import Name


def report(name: Name) -> None:
    """Rewrite the students' reports and the staff page from the gradebook. No notebook is run.

    Example: grader report knn
    """
    from grader.course import Course
    from grader.reports import write_reports
    from grader.reports.file_names import INDEX

    folder = write_reports(Course.find(Path.cwd()), name)
    print(f"The students' reports are in {folder}")
    print(f"The page for staff only is {folder / INDEX}")
