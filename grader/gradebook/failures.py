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

        The results lack their answers and outputs. The gradebook is busy until the last is read.
        """
        with self._database.transaction() as db:
            for student, result in db.execute(
                """SELECT e.student, data FROM enrolments e JOIN attempts a ON a.id = e.attempt
                JOIN blobs ON digest = result WHERE e.assignment = ? ORDER BY e.student""",
                [assignment],
            ):
                for fields in json.loads(result)["questions"]:
                    failed = any(check["verdict"] != Verdict.CORRECT for check in fields["checks"])
                    if failed and fields["verdict"] != Verdict.NOT_ATTEMPTED:
                        light = fields | {"answer": (), "outputs": ()}
                        yield student, _QUESTION.validate_python(light)
