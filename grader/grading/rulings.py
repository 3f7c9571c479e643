"""Tells whether judges would still rule as they did on a student's work.

A judge may read any file on the machine, so the only sure way is to ask it again. That is much
quicker than grading the work again.
"""

import hashlib
import pickle
from dataclasses import replace

from grader.assignment.model import Assignment
from grader.grading.cache import Cache
from grader.limits import MB
from grader.results.judges import JudgeCall, Ruling, judge
from grader.roster import Submission

_LARGEST_BYTES = MB  # for one student; with more, their work is graded again each time


class Rulings:
    def __init__(self, assignment: Assignment, identity: bytes, cache: Cache) -> None:
        """`identity` is of everything else that a result rests on."""
        self._folder, self._identity, self._cache = assignment.folder.absolute(), identity, cache
        self._has_judge = any(check.judge for q in assignment.questions for check in q.checks)

    def keep(self, submission: Submission, rulings: list[tuple[JudgeCall, Ruling]]) -> None:
        if self._has_judge:
            data = pickle.dumps(rulings)
            self._cache.write(self._key(submission), data if len(data) <= _LARGEST_BYTES else b"")

    def forget(self, submission: Submission) -> None:
        """Before a new result is stored, so that an interruption cannot pair it with the old."""
        if self._has_judge:
            self._cache.write(self._key(submission), b"")

    def still_hold(self, submission: Submission) -> bool:
        if not self._has_judge:
            return True
        if not (data := self._cache.read(self._key(submission))):
            return False
        rulings = pickle.loads(data)  # our own pickle, of values that were already inert
        return all(judge(replace(call, folder=self._folder)) == was for call, was in rulings)

    def _key(self, submission: Submission) -> str:
        whose = (self._identity, submission.student.id, submission.stored_as)
        return hashlib.sha256(repr(whose).encode()).hexdigest()
