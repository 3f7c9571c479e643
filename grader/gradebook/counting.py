"""Which attempt counts, and how many free late days it takes. Both are worked out when read.

Each depends on the other: the best attempt is the best after penalties, and what it spends is
gone for the next assignment. So a student's term is worked through in order of deadline.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from sqlite3 import Connection
from typing import NamedTuple

from grader.course import Course
from grader.gradebook import lms_deadlines, rules
from grader.gradebook.entries import DatedAttempt, Entry, entries
from grader.gradebook.model import LateDays, QuestionStanding
from grader.gradebook.questions import Paper, scored
from grader.gradebook.rubrics import Rubrics

_OPEN_SECONDS = 120


class Counted(NamedTuple):
    entry: Entry
    work: DatedAttempt | None
    days_late: int
    late_days: LateDays | None
    held: list[str]


class _Balance(NamedTuple):
    """The free late days that a student has left.

    While the assignments in `unsettled` are not final, it may be anything from `fewest` to `most`.
    """

    left: int
    fewest: int
    most: int
    unsettled: tuple[str, ...] = ()

    def after(self, name: str, wanted: int, fewest: int, most: int) -> "_Balance":
        return _Balance(
            max(0, self.left - wanted),
            max(0, self.fewest - most),
            max(0, self.most - fewest),
            self.unsettled + (name,) * (fewest != most),
        )


_Turn = tuple[float, str]  # a deadline and its assignment: the order in which days are spent
_Balances = Mapping[str, list[tuple[_Turn, _Balance]]]


class Counting(Rubrics):
    def __init__(self, course: Course) -> None:
        super().__init__(course)
        self._open: dict[str, tuple[float, set[int | None]]] = {}  # a time and attempts, by marker

    def current_attempts(self, assignment: str) -> dict[str, int | None]:
        """The id of the attempt that counts, for everyone listed. None if nothing was handed in."""
        return self._counting(assignment, None)

    def keep_open(self, attempts: Iterable[int | None], marker: str) -> None:
        """Keeps these attempts counting while `marker` works on them.

        Otherwise the first rubric item could make another attempt the best, and the second would
        go to that one. It lasts until the marker moves on or pauses, and only this object sees it.
        """
        self._open[marker] = (time.monotonic() + _OPEN_SECONDS, set(attempts))

    def _works(
        self, db: Connection, assignment: str, who: str | Collection[str] | None
    ) -> list[tuple[Entry, DatedAttempt | None]]:
        """Each entry, with the attempt that counts."""
        paper, listed = self._paper(assignment), entries(db, self.course.settings, assignment, who)
        return [(entry, self._counting_work(db, paper, entry)) for entry in listed]

    def _counting(self, assignment: str, student: str | None) -> dict[str, int | None]:
        with self._database.transaction() as db:
            if self.course.settings.counts_best(assignment):
                works = self._works(db, assignment, student)
                return {entry.student.id: work.id if work else None for entry, work in works}
            self._assignment(assignment, "name")
            query = "SELECT student, coalesce(chosen, attempt) FROM enrolments WHERE assignment = ?"
            if student is None:
                return dict(db.execute(query, [assignment]))
            return dict(db.execute(f"{query} AND student = ?", [assignment, student]))

    def _paper(self, assignment: str) -> Paper:
        return self._database.remembered(
            ("paper", assignment),
            lambda: {
                name: (question, self.rubric(assignment, name))
                for name, question in self._questions(assignment).items()
            },
        )

    def _counted(self, db: Connection, assignment: str, student: str | None) -> list[Counted]:
        """For everyone listed, by id, or for one."""
        settings, paper = self.course.settings, self._paper(assignment)
        balances, counted = self._balances(db, student), []
        for entry in entries(db, settings, assignment, student):
            balance = self._balance(balances, entry)
            work, held = self._best(db, paper, entry, balance.left)[0], self._doubts(entry, balance)
            if (kept := self._kept_open(entry)) and kept != work:
                work, held = kept, [*held, "another attempt takes its place after marking"]
            spent = min(self._wanted(entry, work), balance.left)
            late_days = None
            if entry.due and settings.late.free_days:
                untraced, left = self._untraced(db, entry, entry.due), balance.left - spent
                may_run_out = sum(untraced.values()) > max(balance.fewest - spent, 0)
                if spent and may_run_out and settings.late.percent_per_day:
                    names = ", ".join(f"`{name}`" for name in untraced)
                    held.append(
                        f"its free late days depend on {names}: pull or grade each with names shown"
                    )
                known = None if untraced and left else left
                late_days = LateDays(spent, known, settings.late.free_days)
            counted.append(Counted(entry, work, self._days_late(entry, work), late_days, held))
        return counted

    def _untraced(self, db: Connection, entry: Entry, due: datetime) -> dict[str, int]:
        """By assignment, the most days that blind marking may have put under their other ids."""
        who, most = entry.student.id, dict[str, int]()
        provisional, placed, spent = self._database.remembered(
            ("spent", repr(self.course.settings)), lambda: self._spent_by_whom(db)
        )
        for name, then, is_unnamed, days in spent:
            is_unlinked = (is_unnamed or who in provisional) and (name, who) not in placed
            if then <= due.timestamp() and is_unlinked:
                most[name] = max(most.get(name, 0), days)
        return most

    def _spent_by_whom(
        self, db: Connection
    ) -> tuple[set[str], set[tuple[str, str]], list[tuple[str, float, bool, int]]]:
        """Provisional ids; who handed in what; where, when, by such an id or not, how many days."""
        if not db.execute(
            "SELECT 1 FROM enrolments WHERE student LIKE assignment || '-%'"
        ).fetchone():
            return set(), set(), []
        listed, allowance = self.enrolments(), self.course.settings.late.free_days
        provisional = {each.student.id for each in listed if each.is_provisional}
        spent = set()
        for who, turns in self._balances(db, None).items():
            left = allowance
            for (then, name), after in turns:
                if after.fewest < left:
                    spent.add((name, then, who in provisional, left - after.fewest))
                left = after.fewest
        placed = {(each.assignment, each.student.id) for each in listed if each.handed_in}
        return provisional, placed, sorted(spent)

    def _counting_work(self, db: Connection, paper: Paper, entry: Entry) -> DatedAttempt | None:
        """As in `_counted`, but it reads the rest of the term only if that could matter."""
        if len(entry.contenders) < 2:
            return entry.contenders[0] if entry.contenders else None
        left = 0
        if any(self._wanted(entry, work) for work in entry.contenders):
            left = self._balance(self._balances(db, entry.student.id), entry).left
        return self._kept_open(entry) or self._best(db, paper, entry, left)[0]

    def _kept_open(self, entry: Entry) -> DatedAttempt | None:
        for until, attempts in list(self._open.values()):
            if until > time.monotonic() and not entry.waiting:
                for work in entry.contenders:
                    if work.id in attempts:
                        return work
        return None

    def _balance(self, balances: _Balances, entry: Entry) -> _Balance:
        """What the student had when this assignment fell due."""
        balance = self._opening_balance()
        for turn, after in balances.get(entry.student.id, ()):
            if entry.due and turn < (entry.due.timestamp(), entry.assignment):
                balance = after
        return balance

    def _best(
        self, db: Connection, paper: Paper, entry: Entry, left: int
    ) -> tuple[DatedAttempt | None, bool]:
        """The attempt that could score most, and whether its score is settled.

        An unmarked answer is taken at its full points. So it comes up for marking only if it
        might win, and once the leader is all marked, no other can beat it.
        """
        if len(entry.contenders) < 2:
            return (entry.contenders[0] if entry.contenders else None), True
        if entry.waiting:
            return entry.latest, False
        full = sum(asked.points for asked, _ in paper.values() if not asked.bonus)
        ranked = []
        for recency, work in enumerate(entry.contenders):
            questions, _ = scored(db, paper, entry, work)
            # Files that could not be read may hide better work, unless they were replaced.
            unread = (
                recency == len(entry.contenders) - 1
                and work.problem
                and rules.has_unseen_loss(questions)
            )
            sure = sum(question.score for question in questions)
            most = sum(q.max_score if unread or _is_open(q) else q.score for q in questions)
            spent = min(self._wanted(entry, work), left)
            days = self._days_late(entry, work) - spent
            most, sure = (
                round(earned - rules.penalty(days, earned, full, self.course.settings.late), 6)
                for earned in (most, sure)
            )
            ranked.append((most, -spent, sure, recency))
        most, _, sure, recency = max(ranked)
        return entry.contenders[recency], most == sure

    def _balances(self, db: Connection, student: str | None) -> _Balances:
        """For each student, their balance after each assignment that may have taken from it."""
        if not self.course.settings.late.free_days:
            return {}
        return self._database.remembered(
            ("balances", student, repr(self.course.settings)),
            lambda: self._spend(db, student),
        )

    def _spend(self, db: Connection, student: str | None) -> _Balances:
        settings, graded = self.course.settings, self.assignments()
        turns: dict[str, dict[_Turn, Entry | None]] = defaultdict(dict)
        for name in filter(settings.free_days_on, graded):
            for each in entries(db, settings, name, student):
                theirs = turns[each.student.id]
                if each.due and any(self._range(each)):
                    theirs[each.due.timestamp(), name] = each
        for name in (folder.name for folder in self.course.root.glob("solutions/*/")):
            if name not in graded and settings.free_days_on(name):
                listed = {e.student.id: e for e in entries(db, settings, name, student)}
                for who, theirs in turns.items():
                    # Its deadline may be known only from the LMS.
                    due = (listed[who].due if who in listed else None) or settings.of(name).due
                    if due and not (who in listed and listed[who].excused):
                        theirs[due.timestamp(), name] = None
        balances = defaultdict(list)
        for who, theirs in turns.items():
            balance = self._opening_balance()
            for turn in sorted(theirs):
                name, entry = turn[1], theirs[turn]
                if entry is None:
                    balance = balance.after(name, 0, 0, settings.free_days_on(name))
                else:
                    work, settled = self._best(db, self._paper(name), entry, balance.left)
                    wanted = self._wanted(entry, work)
                    sure = settled and not self._doubts(entry, balance)
                    span = (wanted, wanted) if sure else self._range(entry)
                    balance = balance.after(name, wanted, *span)
                balances[who].append((turn, balance))
        return balances

    def _opening_balance(self) -> _Balance:
        allowance = self.course.settings.late.free_days
        return _Balance(allowance, allowance, allowance)

    def _days_late(self, entry: Entry, work: DatedAttempt | None) -> int:
        submitted_at = work.submitted_at if work else None
        return rules.days_late(submitted_at, entry.due, self.course.settings.late)

    def _wanted(self, entry: Entry, work: DatedAttempt | None) -> int:
        """The late days that it takes, if there are enough."""
        most = 0 if entry.excused else self.course.settings.free_days_on(entry.assignment)
        return most and min(most, self._days_late(entry, work))

    def _range(self, entry: Entry) -> tuple[int, int]:
        """The fewest and the most that it may turn out to take."""
        if not entry.excused and self._disputes(entry):
            return 0, self.course.settings.free_days_on(entry.assignment)
        wanted = [self._wanted(entry, work) for work in entry.contenders] or [0]
        return min(wanted), max(wanted)

    def _disputes(self, entry: Entry) -> list[str]:
        policy, latest = self.course.settings.late, entry.latest
        if latest is None or not policy.percent_per_day:
            return []
        untimed = any(work.late_untimed for work in entry.contenders if work.id != latest.id)
        if untimed and entry.due and not entry.extension:
            return [
                "the LMS called an earlier attempt late, but gave no time: grade that download "
                "again with a --worksheet that has the times, or `grader choose` another"
            ]
        return lms_deadlines.disputes(
            latest.submitted_at, entry.due, entry.extension, entry.lms, policy
        )

    def _doubts(self, entry: Entry, balance: _Balance) -> list[str]:
        """Why its penalty may be wrong."""
        doubts = self._disputes(entry)
        if not (balance.unsettled and self.course.settings.late.percent_per_day):
            return doubts
        wanted = self._range(entry)[1]
        if min(wanted, balance.fewest) == min(wanted, balance.most):
            return doubts
        names = ", ".join(f"`{name}`" for name in balance.unsettled)
        return [*doubts, f"its late days depend on earlier work that is not final: {names}"]


def _is_open(question: QuestionStanding) -> bool:
    """Whether a person or a regrade has yet to give the question its score."""
    return question.verdict.pending or bool(question.held and not question.stale)
