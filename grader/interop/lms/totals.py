"""Course totals that allow for students who are known only within one assignment."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from grader.gradebook import Gradebook, Total


def course_totals(book: Gradebook) -> list[Total]:
    """A score that is not known is blank, and never a zero."""
    counted = {name for name in book.assignments() if book.course.settings.of(name).weight}
    enrolments = book.enrolments()
    provisional = {e.student.id: e.assignment for e in enrolments if e.is_provisional}
    # Here, a student who seems to have sent nothing may be one of the provisional ones.
    unlinked = {e.assignment for e in enrolments if e.is_provisional and e.handed_in}
    placed: dict[str, set[str]] = defaultdict(set)
    for enrolment in enrolments:
        if enrolment.handed_in or "participant" in enrolment.lms:
            placed[enrolment.student.id].add(enrolment.assignment)
    totals = []
    for total in book.totals():
        who = total.student.id
        doubtful = (counted if who in provisional else counted & unlinked) - placed[who]
        if doubtful := {name for name in doubtful if total.scores[name] == 0}:
            names = provisional.get(who) or ", ".join(sorted(doubtful))
            why = f"{names}: grade it again with a --worksheet that has emails or ids"
            held = "; ".join(filter(None, [total.held, why]))
            total = replace(total, held=held, late_days_left=None)
        totals.append(_without(total, doubtful.union(total.unknown), counted))
    return totals


def _without(total: Total, unknown: set[str], counted: Iterable[str]) -> Total:
    scores = {name: None if name in unknown else score for name, score in total.scores.items()}
    if unknown.isdisjoint(counted):
        return replace(total, scores=scores)
    return replace(total, scores=scores, percent=None, dropped=())
