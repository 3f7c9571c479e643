"""The gradebook, and the one reading of it that reports, exports and the marking page share."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime
from functools import cache
from sqlite3 import Connection

from grader.course import Course
from grader.gradebook import rules
from grader.gradebook.attempts import Attempts
from grader.gradebook.class_checks import ClassChecks
from grader.gradebook.codec import load
from grader.gradebook.cohorts import Cohorts
from grader.gradebook.counting import Counted
from grader.gradebook.entries import Entry
from grader.gradebook.mailings import Mailings
from grader.gradebook.marking import Marking
from grader.gradebook.model import Answer, LmsDeadline, Mark, Stamp, Standing, Total
from grader.gradebook.questions import Paper, scored, slots, standing_on
from grader.results.record import Text
from grader.settings import Settings


class Gradebook(Attempts, ClassChecks, Cohorts, Mailings, Marking):
    """Threads may share one, and several processes may each open their own."""

    @classmethod
    @contextmanager
    def open(cls, course: Course) -> Iterator["Gradebook"]:
        """No file is made until something is saved; until then the gradebook reads as empty."""
        book = cls(course)
        with closing(book._database):
            book.assignments()  # a file that cannot be used is refused before any work
            yield book

    def snapshot(self) -> AbstractContextManager[object]:
        """Reads within it see the gradebook at one moment."""
        return self._database.transaction()

    def atomic(self, create: bool = False) -> AbstractContextManager[object]:
        """Nobody else writes between the reads and the changes made within it."""
        return self._database.transaction(write=True, create=create)

    def standings(self, assignment: str, among: Iterable[str] | None = None) -> list[Standing]:
        """In order of id: everyone who is listed for the assignment, or only the ids `among`."""
        if among is None:
            return self._standings(assignment, None)
        return [found for who in sorted(among) for found in self._standings(assignment, who)]

    def standing(self, assignment: str, student: str) -> Standing:
        with self._database.transaction() as db:
            self._questions(assignment)
            self._enrolment(db, assignment, student)
            return self._standings(assignment, student)[0]

    def answers(
        self, assignment: str, question: str, student: str | Collection[str] | None = None
    ) -> list[Answer]:
        """The answers to one question, in order of id: everyone's, or those of the given ids.

        Work that is not graded yet is left out. A student who sent nothing has an empty answer,
        but only if their id is given.
        """
        answers, cells = [], cache(_cells)
        with self._database.transaction() as db:
            self._question(assignment, question)
            asked = self._paper(assignment)[question]
            works = [(e, w) for e, w in self._works(db, assignment, student) if not e.waiting]
            works = [(entry, work) for entry, work in works if work or student is not None]
            attempts = {entry.student.id: work.id if work else None for entry, work in works}
            stored = slots(db, assignment, question, attempts)
            for entry, work in works:
                slot = stored[entry.student.id]
                standing = standing_on(db, *asked, entry, work, slot.graded, slot.mark)
                problem = work.problem if work and standing.automatic_verdict.falls_short else ""
                rest = (cells(slot.typed), slot.likeness, slot.split, slot.attempt, problem)
                answers.append(Answer(entry.student, standing, *rest))
        return answers

    def totals(self) -> list[Total]:
        """Each student over every graded assignment. Work not handed in counts as zero."""
        by_student: dict[str, dict[str, Standing]] = defaultdict(dict)
        with self._database.transaction():
            full = {
                name: sum(q.points for q in self._questions(name).values() if not q.bonus)
                for name in self.assignments()
            }
            for name in full:
                for standing in self.standings(name):
                    by_student[standing.student.id][name] = standing
        return [_total(by_student[who], full, self.course.settings) for who in sorted(by_student)]

    def _standings(self, assignment: str, student: str | None) -> list[Standing]:
        with self._database.transaction() as db:
            paper = self._paper(assignment)
            # Through the late days, any assignment's deadline bears on this one's penalties.
            for name in self.assignments() if self.course.settings.late.free_days else [assignment]:
                self.refuse_new_term(name)
            return [self._standing(db, paper, c) for c in self._counted(db, assignment, student)]

    def _standing(self, db: Connection, paper: Paper, counted: Counted) -> Standing:
        entry, work, days_late, late_days, doubts = counted
        questions, marks = scored(db, paper, entry, work)
        strays = {n: load(Mark, m.stored) for n, m in marks.items() if m.stored and n not in paper}
        earned = sum(question.score for question in questions)
        max_score = round(sum(q.max_score for q in questions if not q.bonus), 6)
        charged = days_late - (late_days.spent if late_days else 0)
        penalty = rules.penalty(charged, earned, max_score, self.course.settings.late)

        held = [question.held for question in questions if question.held]
        held += [f"there is a mark on `{name}`, which is no longer a question" for name in strays]
        held += doubts
        if (work is None or work.problem) and rules.has_unseen_loss(questions):
            extended = entry.extension or LmsDeadline.among(entry.lms).personal
            if work:
                held.append(f"the work could not all be graded: {work.problem}")
            elif extended and entry.due and entry.due > datetime.now(UTC):
                held.append(f"the extension runs until {entry.due:%Y-%m-%d %H:%M}")
        if entry.waiting:
            held = ["it was received, and is not graded yet"]
        return Standing(
            student=entry.student,
            lms=entry.lms,
            submitted_at=work.submitted_at if work else None,
            questions=questions,
            stray_marks=strays,
            due=entry.due,
            days_late=days_late,
            penalty=penalty,
            extension=entry.extension,
            excused=entry.excused,
            missing=work is None,
            waiting=entry.waiting,
            problem=work.problem if work else "",
            score=round(earned - penalty, 6),
            max_score=max_score,
            held="" if entry.excused else "; ".join(held),
            attempt=work.id if work else None,
            attempts=entry.attempts,
            counts_as=entry.rule,
            choice=self._choice(entry) if entry.rule == "chosen" else None,
            last_submitted_at=entry.latest.submitted_at if entry.latest else None,
            late_days=late_days,
            late_doubt="; ".join(doubts),
        )

    def _choice(self, entry: Entry) -> Stamp:
        events = self.history(entry.assignment, entry.student.id)
        return [e.stamp for e in events if not e.question and e.what.endswith(" chosen")][-1]


def _cells(typed: bytes | None) -> tuple[Text, ...]:
    return tuple(Text(**cell) for cell in json.loads(typed or "[]"))


def _total(own: Mapping[str, Standing], full: Mapping[str, float], settings: Settings) -> Total:
    scores: dict[str, float | None] = dict.fromkeys(full, 0.0)
    scores |= {name: None if each.excused else each.score for name, each in own.items()}
    fractions = {n: s / full[n] for n, s in scores.items() if s is not None and full[n]}
    dropped = rules.dropped(fractions, settings)
    # A held score holds the total even while it is dropped: once settled, it may not be the lowest.
    held = [f"{name}: {s.held}" for name, s in own.items() if s.held and settings.of(name).weight]
    days = [each.late_days for each in own.values() if each.late_days]
    is_known = settings.late.free_days and all(each.left is not None for each in days)
    return Total(
        next(iter(own.values())).student,
        scores,
        rules.course_percent({n: f for n, f in fractions.items() if n not in dropped}, settings),
        "; ".join(held),
        tuple(dropped),
        tuple(name for name, each in own.items() if each.held and each.faulty),
        settings.late.free_days - sum(each.spent for each in days) if is_known else None,
    )
