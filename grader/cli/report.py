"""Rewrites an assignment's reports."""

from pathlib import Path

from grader.cli.marks import Name, rewrite_reports


def report(name: Name) -> None:
    """Rewrite the students' reports and the staff page from the gradebook. No notebook is run.

    Example: grader report knn
    """
    from grader.course import Course
    from grader.reports.file_names import INDEX

    folder, tell = rewrite_reports(Course.find(Path.cwd()), name)
    tell()
    print(f"The students' reports are in {folder}")
    print(f"The page for staff only is {folder / INDEX}")
