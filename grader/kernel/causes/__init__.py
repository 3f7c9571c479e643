"""Why a question failed, where the cause lies outside the check that shows it.

Live checks, `grader check` and reports all ask here. Nothing here bears on a score.
"""

from collections.abc import Container, Sequence
from dataclasses import replace

from grader.kernel.causes.blame import blame
from grader.kernel.causes.checked import Checked
from grader.kernel.causes.obstacles import obstacle, return_slip
from grader.results.record import QuestionResult, Verdict
from grader.results.spec import Question


def explained(
    result: QuestionResult, checked: Checked, earlier: Sequence[Question], blank: Container[str]
) -> QuestionResult:
    """Says first what stands in its way: the notebook's state, or the wrong `earlier` answers.

    `blank` are the questions with no attempt.
    """
    if result.verdict is Verdict.NOT_ATTEMPTED:
        return result
    causes = [obstacle(checked), blame(checked, earlier, blank) if earlier else ""]
    if any(causes):  # a hint would describe their effect, and not this answer
        checks = tuple(replace(check, hint="") for check in result.checks)
        result = replace(result, checks=checks, hint="" if earlier else result.hint)
    details = filter(None, (check.detail for check in result.checks))
    gave_none = any("None" in each.got and "None" not in each.expected for each in details)
    return noted(result, *causes, "" if result.hint else return_slip(checked, gave_none))


def noted(result: QuestionResult, *notes: str) -> QuestionResult:
    """With these before the note that it has."""
    return replace(result, note=" ".join(filter(None, [*notes, result.note])))
