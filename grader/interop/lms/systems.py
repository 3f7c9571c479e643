"""The systems that take grades back by file, and the way through each one's menus."""

from collections.abc import Callable
from typing import NamedTuple

from grader.gradebook import Standing
from grader.interop.lms import brightspace, canvas, moodle


class System(NamedTuple):
    worksheet: str
    grades: str
    feedback: str = ""  # where it takes an archive of reports
    feedback_name: Callable[[Standing], str | None] = lambda _: None


SYSTEMS = {
    "Moodle": System(
        "Download grading worksheet, on the assignment's submissions page",
        "In Moodle, open the assignment's submissions, choose Upload grading worksheet, and give "
        "it {}. Tick “Allow updating records that have been modified more recently”, check the "
        "changes, and confirm.",
        "Then choose Upload multiple feedback files in a zip, and give it {}.",
        moodle.feedback_name,
    ),
    "Canvas": System(
        "Export, in Grades",
        "In Canvas, open Grades, choose Import, and give it {}. Check the changes, and save.",
        "Then open the assignment, choose Re-Upload Submissions, and give it {}.",
        canvas.feedback_name,
    ),
    "Blackboard": System(
        "Work Offline, then Download, in the Grade Center",
        "In Blackboard, open the Grade Center, choose Work Offline, then Upload, and give it {}. "
        "Check the column that it offers to change, and submit.",
    ),
    "Brightspace": System(
        "Export, in Grades, with both key fields and the names",
        "In Brightspace, open Grades, choose Import, and give it {}. Check the preview, and "
        "import.",
        "Then open the assignment's submissions, choose Add Feedback Files, give it {}, and "
        "publish the feedback.",
        brightspace.feedback_name,
    ),
}
