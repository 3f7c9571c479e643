"""Why a question failed, where the cause lies outside the check that shows it.

Live checks, `grader check` and reports all ask here. Nothing here bears on a score.
"""

from collections.abc import Container, Sequence
from dataclasses import replace

from grader.kernel.causes.blame import blame
from grader.kernel.causes.checked import Checked
from grader.kernel.causes.obstacles import obstacle
from grader.kernel.causes.own_faults import own_fault
from grader.results.record import QuestionResult, Verdict
from grader.results.spec import Question


def explained(
    result: QuestionResult, checked: Checked, earlier: Sequence[Question], blank: Container[str]
) -> QuestionResult:
    """With a note on the notebook's state, on a slip of its own, and on earlier answers.

    `earlier` are the wrong or blank answers that it uses. `blank` names those with no attempt.
    """
    if result.verdict is Verdict.NOT_ATTEMPTED:
        return result
    in_the_way = obstacle(checked)
    if in_the_way or earlier:  # a hint would describe their effect, and not this answer
        checks = tuple(replace(check, hint="") for check in result.checks)
        result = replace(result, checks=checks, hint="" if earlier else result.hint)
    if result.verdict is Verdict.WRONG and checked.is_unfinished:
        result = replace(result, hint="")
    details = filter(None, (check.detail for check in result.checks))
    gave_none = any("None" in each.got and "None" not in each.expected for each in details)
    own = "" if result.hint else own_fault(checked, gave_none)
    others = blame(checked, earlier, blank, has_own_fault=bool(own)) if earlier else ""
    return noted(result, in_the_way, own, others)


def noted(result: QuestionResult, *notes: str) -> QuestionResult:
    """With these before the note that it has."""
    return replace(result, note=" ".join(filter(None, [*notes, result.note])))
