"""Course totals, without those that one student's two ids would make wrong."""

from collections import defaultdict
from dataclasses import replace

from grader.gradebook import Gradebook, Total
from grader.interop.lms.identity import is_provisional


def course_totals(book: Gradebook) -> list[Total]:
    """Where unlinked students have handed in, nobody else's lack of work is taken for a zero."""
    enrolments = book.enrolments()
    counted = {name for name in book.assignments() if book.course.settings.of(name).weight}
    unlinked = [e for e in enrolments if is_provisional(e) and e.handed_in]
    open_questions = {e.assignment for e in unlinked} & counted
    listed: dict[str, set[str]] = defaultdict(set)
    for enrolment in enrolments:
        if enrolment.handed_in or "participant" in enrolment.lms:
            listed[enrolment.student.id].add(enrolment.assignment)
    provisional = {e.student.id for e in enrolments if is_provisional(e)}
    totals = []
    for total in book.totals():
        who = total.student.id
        unknown = (counted if who in provisional else open_questions) - listed[who]
        if unknown := {name for name in unknown if total.scores[name] == 0}:
            names = ", ".join(sorted(listed[who] if who in provisional else unknown))
            why = f"{names}: grade it again with a --worksheet that has emails or ids"
            scores = {name: None if name in unknown else s for name, s in total.scores.items()}
            held = "; ".join(filter(None, [total.held, why]))
            total = replace(total, scores=scores, percent=None, held=held)
        totals.append(total)
    return totals
