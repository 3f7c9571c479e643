"""Totals and standings that allow for students who are known only within one assignment."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from grader.gradebook import Gradebook, Standing, Total
from grader.interop.lms.identity import is_provisional


def standings_to_send(book: Gradebook, name: str) -> list[Standing]:
    """Holds late work whose student may have spent free days under another id."""
    settings, enrolments, standings = book.course.settings, book.enrolments(), book.standings(name)
    provisional = {e.student.id for e in enrolments if is_provisional(e)}
    if not (provisional and settings.free_days_on(name) and settings.late.percent_per_day):
        return standings
    placed = {(e.assignment, e.student.id) for e in enrolments if e.handed_in}
    spenders = {
        (other, s.due, s.student.id in provisional)
        for other in book.assignments()
        for s in (book.standings(other) if other != name else ())
        if s.due and s.late_days and s.late_days.spent
    }

    def checked(s: Standing) -> Standing:
        if s.held or s.excused or not (s.due and s.late_days and s.late_days.spent):
            return s
        for other, due, is_unnamed in sorted(spenders):
            is_unlinked = is_unnamed or s.student.id in provisional
            if due <= s.due and is_unlinked and (other, s.student.id) not in placed:
                why = f"its free late days depend on `{other}`: pull or grade both with names shown"
                return replace(s, held=why)
        return s

    return list(map(checked, standings))


def course_totals(book: Gradebook) -> list[Total]:
    """A score that is not known is blank, and never a zero."""
    counted = {name for name in book.assignments() if book.course.settings.of(name).weight}
    enrolments = book.enrolments()
    provisional = {e.student.id: e.assignment for e in enrolments if is_provisional(e)}
    # Here, a student who seems to have sent nothing may be one of the provisional ones.
    unlinked = {e.assignment for e in enrolments if is_provisional(e) and e.handed_in}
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
            total = replace(total, held="; ".join(filter(None, [total.held, why])))
        totals.append(_without(total, doubtful.union(total.unknown), counted))
    return totals


def _without(total: Total, unknown: set[str], counted: Iterable[str]) -> Total:
    scores = {name: None if name in unknown else score for name, score in total.scores.items()}
    if unknown.isdisjoint(counted):
        return replace(total, scores=scores)
    return replace(total, scores=scores, percent=None, dropped=())
