"""From an LMS's download to students' submissions, and from the gradebook to its upload files."""

from grader.interop.lms import blackboard, brightspace, canvas, moodle
from grader.interop.lms.feedback import write_feedback
from grader.interop.lms.receiving import intake
from grader.interop.lms.returning import grade_file
from grader.interop.lms.totals import course_totals

# How to upload {grades}, and then {feedback} where the system takes an archive of it.
GRADE_STEPS = {
    "Moodle": moodle.GRADE_STEPS,
    "Canvas": canvas.GRADE_STEPS,
    "Blackboard": blackboard.GRADE_STEPS,
    "Brightspace": brightspace.GRADE_STEPS,
}
FEEDBACK_STEPS = {
    "Moodle": moodle.FEEDBACK_STEPS,
    "Canvas": canvas.FEEDBACK_STEPS,
    "Brightspace": brightspace.FEEDBACK_STEPS,
}

__all__ = [
    "FEEDBACK_STEPS",
    "GRADE_STEPS",
    "course_totals",
    "grade_file",
    "intake",
    "write_feedback",
]
