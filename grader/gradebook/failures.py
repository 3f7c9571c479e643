"""The checks that a class failed, read without anybody's outputs."""

import json
from collections.abc import Iterator

from pydantic import TypeAdapter

from grader.gradebook.register import Register
from grader.results.record import QuestionResult, Verdict

_QUESTION = TypeAdapter(QuestionResult)


class Failures(Register):
    def failures(self, assignment: str) -> Iterator[tuple[str, QuestionResult]]:
        """Each student's id with each question that they attempted and failed a check of.

        The results lack their answers and outputs.
        """
        with self._database.transaction() as db:
            query = "SELECT student FROM enrolments WHERE assignment = ? ORDER BY student"
            students = [student for (student,) in db.execute(query, [assignment])]
        for student in students:
            with self._database.transaction() as db:  # one each, so that marks are saved meanwhile
                row = db.execute(
                    """SELECT data FROM enrolments e JOIN attempts a ON a.id = e.attempt
                    JOIN blobs ON digest = result WHERE e.assignment = ? AND e.student = ?""",
                    [assignment, student],
                ).fetchone()
            for fields in json.loads(row[0])["questions"] if row else ():
                failed = any(check["verdict"] != Verdict.CORRECT for check in fields["checks"])
                if failed and fields["verdict"] != Verdict.NOT_ATTEMPTED:
                    yield student, _QUESTION.validate_python(fields | {"answer": (), "outputs": ()})
