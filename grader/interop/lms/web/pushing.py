"""Works out what an LMS lacks, sends it, and reads it back."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from grader.errors import GraderError
from grader.gradebook import Gradebook, Standing, rules
from grader.grading.whole_class import refuse_outdated
from grader.interop.lms.grades import (
    EXCUSED,
    Grade,
    Notices,
    Sent,
    as_html,
    digest,
    grade_of,
    is_final,
    note_kept,
    sent_nothing,
    wording,
)
from grader.interop.lms.web.access import task_of
from grader.interop.lms.web.pulling import pull, store
from grader.interop.lms.web.service import (
    Account,
    Record,
    Refused,
    Service,
    Task,
    Unreachable,
    each,
)
from grader.reports import student_page

_TYPED = "Left alone, as a teacher gave another grade there (clear it to let this one go)"
_UNREADABLE = (
    "Left alone, as someone has saved their marking in Moodle, which shows it to no program "
    "until it is released (release it, and push again)"
)
_SECOND_PENALTY = (
    "Held back, as Canvas would add its own late penalty (turn off that policy, or leave "
    "penalties and extensions to Canvas)"
)
_SHARED = (
    "Held back, as Canvas would give one grade to a group whose members cannot all have it "
    "(tick Assign Grades to Each Student Individually)"
)


@dataclass(frozen=True)
class Update:
    """All that one student should have in the LMS."""

    standing: Standing
    account: Account
    grade: Grade
    report: bytes
    has_late_rule: bool  # the course has a late penalty, or gave them an extension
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
        """Why nothing may be sent, if so."""
        found, sent = self.found, self.sent
        if self.locked:
            return "Locked or overridden in Moodle's gradebook"
        if not sent.owns_grade(found.grade):
            return _TYPED
        if found.comment is None and found.edition not in ("", sent.edition) and self.lacking:
            return _UNREADABLE
        if found.deducts_late and self.has_late_rule and not self.standing.excused:
            return _SECOND_PENALTY
        return ""

    @property
    def is_settled(self) -> bool:
        """Whether a later push has nothing to send or to read back. A teacher's grade may stand."""
        arrived = not (self.obstacle or self.lacking or self.found.comment is None)
        return arrived or self.obstacle == _TYPED

    @property
    def keeps_comment(self) -> bool:
        return not self.sent.owns_comment(self.found.comment or "")

    @property
    def lacking(self) -> list[str]:
        """Which of the grade, the comment and the report the LMS does not have yet."""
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
class PushPlan:
    changes: list[Update]
    up_to_date: list[Update]
    notes: list[str]


def refuse_ungraded(book: Gradebook, name: str) -> None:
    if name not in book.assignments():
        book.course.solution(name)  # which refuses a misspelt name
        raise GraderError(f"`{name}` is not graded yet. Run `grader pull {name}`.")
    refuse_outdated(book, name, "pull")


def plan(service: Service, task: Task, book: Gradebook, name: str, zero_missing: bool) -> PushPlan:
    """It first takes in any new work or deadline, so that no outdated grade can go."""
    if task.no_grades:
        raise GraderError(f"“{task.title}” takes no grades from here. {task.no_grades}")
    with pull(service, task, book, name) as pulled:
        store(book, name, pulled)
    if book.course.settings.free_days_on(name):
        _take_in_earlier_assignments(service, book, name)
    standings, notices, wanted = book.standings(name), Notices(), []
    # They may get no grade from here, and yet have one.
    absent = [s.student.id for s in standings if s.excused or sent_nothing(s)]
    absent = [who for who in absent if who in pulled.accounts]
    found = each(lambda who: service.read(task, pulled.accounts[who]).grade, absent)
    kept = dict(zip(absent, found, strict=True))
    for standing in standings:
        there = kept.get(standing.student.id, "")
        if (account := pulled.accounts.get(standing.student.id)) is None:
            if not standing.missing:
                notices.add(
                    f"Given no grade, as {service.system} does not list them", standing.student
                )
        elif is_final(standing, service.system, zero_missing, there, notices):
            grade = grade_of(standing, service.system, task.maximum, notices)
            grade = grade if task.takes_comment else replace(grade, comment="")
            has_report = task.takes_report and not (standing.missing or standing.excused)
            report = student_page(book, name, standing.student.id).encode() if has_report else b""
            has_late_rule = bool(book.course.settings.late.percent_per_day or standing.extension)
            wanted.append(Update(standing, account, grade, report, has_late_rule))

    def look(update: Update) -> Update:
        update = _looked_up(service, task, update)
        return replace(
            update, locked=bool(update.lacking) and service.is_locked(task, update.account)
        )

    updates, read = [], list(each(look, wanted))
    for update in read:
        obstacle = update.obstacle
        kept[update.standing.student.id] = update.found.grade if obstacle else ""
        if obstacle:
            there = f"{update.found.grade} there and {update.grade.value} here"
            notices.add(obstacle, update.standing.student, there * (obstacle == _TYPED))
        else:
            updates.append(update)
    if task.grades_groups:
        # Canvas excuses one member at a time, and then passes them over.
        excused = {u.account for u in read if EXCUSED in (u.found.grade, u.grade.value)}
        accounts = [
            account
            for account in pulled.accounts.values()
            if account.group and account not in excused
        ]
        updates = list(_in_even_groups(updates, accounts, notices))
    for update in (update for update in updates if update.keeps_comment and update.lacking):
        notices.add("A teacher's comment stays in place of ours", update.standing.student)
    notes = notices.notes() + pulled.notes
    for is_taken, kind in ((task.takes_comment, "comments"), (task.takes_report, "files")):
        if not is_taken:
            notes.append(f"To send {kind} too, tick Feedback {kind} in the assignment's settings.")
    if any(standing.waiting for standing in standings):
        notes.append(f"To grade the new work, run `grader pull {name}`.")
    owed = {update.standing.student for update in read if not update.is_settled}
    with book.atomic():
        for standing in standings:
            is_pushed = not standing.held and standing.student not in owed
            if is_pushed != standing.is_pushed:
                book.enrol(name, standing.student, standing.pushed_fact(is_pushed))
            if (who := standing.student.id) in kept:
                note_kept(book, name, standing, kept[who], task.maximum)
    return PushPlan([u for u in updates if u.lacking], [u for u in updates if not u.lacking], notes)


def send(
    service: Service, task: Task, book: Gradebook, name: str, updates: list[Update]
) -> Iterator[tuple[Update, str]]:
    """Yields each as it was read back, with what did not take."""
    # Noted first, so that what arrives is known for ours even if we never hear of it.
    with book.atomic():
        for update in updates:
            facts = update.sent.as_fact() | update.standing.pushed_fact(False)
            book.enrol(name, update.standing.student, facts)

    def deliver(update: Update) -> tuple[Update, str]:
        grade, cause = update.grade, ""
        before = replace(update, found=service.read(task, update.account))
        if before.obstacle:  # a teacher typed while we waited for an answer
            return before, before.obstacle
        comment = "" if before.keeps_comment else grade.comment
        try:
            service.write(task, update.account, before.found, grade.value, comment, update.report)
        except (Refused, Unreachable) as error:
            cause = str(error)
        after = _looked_up(service, task, _noting(update, replace(before.sent, report="")))
        noted = Sent(report=digest(update.report), edition=after.found.edition)
        noted = noted.including(grade.value, as_html(grade.comment))
        if after.found.comment is None and (not cause or after.found != before.found):
            after = replace(_noting(after, noted), has_report=True)  # only the grade can be read
        if lacking := after.lacking:
            cause = cause or "It may be locked or overridden." * ("grade" in lacking)
            return after, f"the {' and the '.join(lacking)} did not take. {cause}".strip()
        pushed = update.standing.pushed_fact(after.is_settled)
        book.enrol(name, update.standing.student, noted.as_fact() | pushed)
        return after, ""

    # Excuses go first, since Canvas copies a group's grade to all who are not excused.
    yield from each(deliver, (update for update in updates if update.grade.value == EXCUSED))
    yield from each(deliver, (update for update in updates if update.grade.value != EXCUSED))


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
    tasks = service.tasks()
    pulled_before = {e.assignment for e in book.enrolments() if "task" in e.lms}
    for other in filter(course.settings.free_days_on, course.assignments()):
        if other == name or (other in graded and other not in pulled_before):
            continue
        try:
            task = task_of(service, course, other, tasks)
        except GraderError:  # it is not set there, or not yet
            continue
        due = course.settings.of(other).due or task.due
        if due and due <= max(late.values()):
            with pull(service, task, book, other, among=late) as pulled:
                store(book, other, pulled)


def _looked_up(service: Service, task: Task, update: Update) -> Update:
    """The report is fetched only if it is not known to have arrived."""
    found = service.read(task, update.account)
    is_noted = update.sent.report == digest(update.report)
    has_report = is_noted and found.comment is None
    if found.report and found.report.size == len(update.report):
        with suppress(Refused):
            has_report = is_noted or service.download(found.report) == update.report
    return replace(update, found=found, has_report=has_report)


def _noting(update: Update, sent: Sent) -> Update:
    """As it will be once the gradebook has noted `sent`."""
    return replace(update, standing=replace(update.standing, lms=sent.as_fact()))


def _in_even_groups(
    updates: list[Update], accounts: list[Account], notices: Notices
) -> Iterator[Update]:
    """Those whose whole group is to get one grade, since Canvas copies it to every member."""
    values = {update.account: update.grade.value for update in updates}
    in_group = defaultdict(set)
    for account in accounts:
        in_group[account.group].add(values.get(account))
    for update in updates:
        is_even = len(in_group[update.account.group]) <= 1
        if is_even or update.grade.value == EXCUSED or not update.lacking:
            yield update
        else:
            notices.add(_SHARED, update.standing.student)
