"""Works out what an LMS lacks, sends it, and reads it back."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from grader.errors import GraderError
from grader.gradebook import Gradebook, Standing, rules
from grader.interop.lms.grades import (
    EXCUSED,
    Grade,
    Named,
    Sent,
    as_html,
    digest,
    grade_of,
    is_final,
    wording,
)
from grader.interop.lms.web.access import task_of
from grader.interop.lms.web.pulling import pull
from grader.interop.lms.web.service import Record, Refused, Seat, Service, Task, Unreachable, each
from grader.reports import student_page

_TYPED = "Left alone, as a teacher gave another grade there (clear it to let this one go)"
_UNREADABLE = (
    "Left alone, as someone has saved their marking in Moodle, which shows it to no program "
    "until it is released (release it, and push again)"
)
_TWICE = (
    "Held back, as Canvas would add its own late penalty (turn off that policy, or leave "
    "penalties and extensions to Canvas)"
)
_SHARED = (
    "Held back, as Canvas would give one grade to a group whose members cannot all have it "
    "(tick Assign Grades to Each Student Individually)"
)


@dataclass(frozen=True)
class Parcel:
    """All that one student should have in the LMS."""

    standing: Standing
    seat: Seat
    grade: Grade
    report: bytes
    rules_lateness: bool  # the course says what their lateness costs, if only that it is free
    found: Record = field(default_factory=Record)  # there now
    has_report: bool = False
    locked: bool = False

    @property
    def sent(self) -> Sent:
        """A grade or comment that already is what we would send is as good as ours."""
        noted = Sent.to(self.standing, self.found.comment or "")
        return noted.including(self.grade.value, as_html(self.grade.comment))

    @property
    def obstacle(self) -> str:
        found, sent = self.found, self.sent
        if self.locked:
            return "Locked or overridden in Moodle's gradebook"
        if not sent.owns_grade(found.grade):
            return _TYPED
        if found.comment is None and found.edition not in ("", sent.edition) and self.lacking:
            return _UNREADABLE
        is_twice = found.deducts_late and self.rules_lateness and not self.standing.excused
        return _TWICE if is_twice else ""

    @property
    def keeps_comment(self) -> bool:
        return not self.sent.owns_comment(self.found.comment or "")

    @property
    def lacking(self) -> list[str]:
        found, sent, comment = self.found, self.sent, wording(as_html(self.grade.comment))
        if found.comment is None:  # all that is known is what we last saved
            has_comment = bool(sent.edition) and sent.comments == (digest(comment),)
        else:
            has_comment = self.keeps_comment or wording(found.comment) == comment
        parts = {
            "grade": found.grade == self.grade.value,
            "comment": has_comment or not comment,
            "report": self.has_report or not self.report,
        }
        return [part for part, is_there in parts.items() if not is_there]


@dataclass(frozen=True)
class Plan:
    changes: list[Parcel]
    settled: list[Parcel]  # the LMS has them already
    notes: list[str]


def plan(service: Service, task: Task, book: Gradebook, name: str, zero_missing: bool) -> Plan:
    """It first takes in any new work or deadline, so that no outdated grade can go."""
    if task.no_grades:
        raise GraderError(f"“{task.title}” takes no grades from here. {task.no_grades}")
    with pull(service, task, book, name) as pulled, book.atomic():
        pulled.intake.save()
        for submission in pulled.intake.submissions:
            book.receive(name, submission, pulled.replaces)
    if book.course.settings.free_days_on(name):
        _take_in_earlier_assignments(service, book, name)
    standings, named, wanted = book.standings(name), Named(), []
    for standing in standings:
        if (seat := pulled.seats.get(standing.student.id)) is None:
            if not standing.missing:
                named.add(f"Given no grade, as {service.system} does not list them", standing)
        elif is_final(standing, service.system, zero_missing, named):
            grade = grade_of(standing, service.system, task.maximum, named)
            has_report = task.takes_report and not (standing.missing or standing.excused)
            report = student_page(book, name, standing.student.id).encode() if has_report else b""
            grade = grade if task.takes_comment else replace(grade, comment="")
            rules_lateness = bool(book.course.settings.late.percent_per_day or standing.extension)
            wanted.append(Parcel(standing, seat, grade, report, rules_lateness))

    def look(parcel: Parcel) -> Parcel:
        parcel = _looked_up(service, task, parcel)
        return replace(parcel, locked=bool(parcel.lacking) and service.is_locked(task, parcel.seat))

    parcels, read = [], list(each(look, wanted))
    for parcel in read:
        if obstacle := parcel.obstacle:
            there = f"{parcel.found.grade} there and {parcel.grade.value} here"
            named.add(obstacle, parcel.standing, there * (obstacle == _TYPED))
        else:
            parcels.append(parcel)
    if task.grades_groups:
        # Canvas excuses one member at a time, and then passes them over.
        excused = {p.seat for p in read if EXCUSED in (p.found.grade, p.grade.value)}
        seats = [seat for seat in pulled.seats.values() if seat.group and seat not in excused]
        parcels = list(_in_even_groups(parcels, seats, named))
    for parcel in (parcel for parcel in parcels if parcel.keeps_comment and parcel.lacking):
        named.add("A teacher's comment stays in place of ours", parcel.standing)
    notes = named.notes() + pulled.intake.notes
    for is_taken, kind in ((task.takes_comment, "comments"), (task.takes_report, "files")):
        if not is_taken:
            notes.append(f"To send {kind} too, tick Feedback {kind} in the assignment's settings.")
    if any(standing.waiting for standing in standings):
        notes.append(f"To grade the new work, run `grader pull {name}`.")
    return Plan([p for p in parcels if p.lacking], [p for p in parcels if not p.lacking], notes)


def send(
    service: Service, task: Task, book: Gradebook, name: str, parcels: list[Parcel]
) -> Iterator[tuple[Parcel, str]]:
    """Yields each as it was read back, with what did not take."""
    # Noted first, so that what arrives is known for ours even if we never hear of it.
    with book.atomic():
        for parcel in parcels:
            book.enrol(name, parcel.standing.student, parcel.sent.as_fact())

    def deliver(parcel: Parcel) -> tuple[Parcel, str]:
        grade, cause = parcel.grade, ""
        before = replace(parcel, found=service.read(task, parcel.seat))
        if before.obstacle:  # a teacher typed while we waited for an answer
            return before, before.obstacle
        comment = "" if before.keeps_comment else grade.comment
        try:
            service.write(task, parcel.seat, before.found, grade.value, comment, parcel.report)
        except (Refused, Unreachable) as error:
            cause = str(error)
        after = _looked_up(service, task, _noting(parcel, replace(before.sent, report="")))
        noted = Sent(report=digest(parcel.report), edition=after.found.edition)
        noted = noted.including(grade.value, as_html(grade.comment))
        if after.found.comment is None and (not cause or after.found != before.found):
            after = replace(_noting(after, noted), has_report=True)  # only the grade can be read
        if lacking := after.lacking:
            cause = cause or "It may be locked or overridden." * ("grade" in lacking)
            return after, f"the {' and the '.join(lacking)} did not take. {cause}".strip()
        book.enrol(name, parcel.standing.student, noted.as_fact())
        return after, ""

    # A group's grade passes over only those who are excused already.
    yield from each(deliver, (parcel for parcel in parcels if parcel.grade.value == EXCUSED))
    yield from each(deliver, (parcel for parcel in parcels if parcel.grade.value != EXCUSED))


def _take_in_earlier_assignments(service: Service, book: Gradebook, name: str) -> None:
    """For those who are late, since what they spent there decides their penalty here."""
    course, graded = book.course, book.assignments()
    late = {
        s.student.id: s.due
        for s in book.standings(name)
        if s.due and rules.days_late(s.last_submitted_at, s.due, course.settings.late)
    }
    if not late:
        return
    tasks, pulled_before = (
        service.tasks(),
        {e.assignment for e in book.enrolments() if "task" in e.lms},
    )
    for other in filter(course.settings.free_days_on, course.assignments()):
        if other == name or (other in graded and other not in pulled_before):
            continue
        try:
            task = task_of(service, course, other, tasks)
        except GraderError:  # it is not set there, or not yet
            continue
        due = course.settings.of(other).due or task.due
        if due and due <= max(late.values()):
            with pull(service, task, book, other, among=late) as pulled, book.atomic():
                pulled.intake.save()
                for submission in pulled.intake.submissions if other in graded else ():
                    book.receive(other, submission, pulled.replaces)


def _looked_up(service: Service, task: Task, parcel: Parcel) -> Parcel:
    """The report is fetched only if it is not known to have arrived."""
    found, is_noted = service.read(task, parcel.seat), parcel.sent.report == digest(parcel.report)
    has_report = is_noted and found.comment is None
    if found.report and found.report.size == len(parcel.report):
        with suppress(Refused):
            has_report = is_noted or service.download(found.report) == parcel.report
    return replace(parcel, found=found, has_report=has_report)


def _noting(parcel: Parcel, sent: Sent) -> Parcel:
    return replace(parcel, standing=replace(parcel.standing, lms=sent.as_fact()))


def _in_even_groups(parcels: list[Parcel], seats: list[Seat], named: Named) -> Iterator[Parcel]:
    values = {parcel.seat: parcel.grade.value for parcel in parcels}
    in_group = defaultdict(set)
    for seat in seats:
        in_group[seat.group].add(values.get(seat))
    for parcel in parcels:
        is_even = len(in_group[parcel.seat.group]) <= 1
        if is_even or parcel.grade.value == EXCUSED or not parcel.lacking:
            yield parcel
        else:
            named.add(_SHARED, parcel.standing)
