"""How a class did on each check, read without anybody's outputs."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from grader.gradebook.counting import Counting
from grader.results.record import Outline, QuestionResult, Verdict

_QUESTION = TypeAdapter(QuestionResult)


class ClassChecks(Counting):
    def failures(self, assignment: str) -> Iterator[tuple[str, QuestionResult]]:
        """Each student's id with each question that they attempted and failed a check of.

        The results lack their answers and outputs.
        """
        for student, fields in self._attempted(assignment):
            if any(check["verdict"] != Verdict.CORRECT for check in fields["checks"]):
                yield student, _QUESTION.validate_python(fields | {"answer": (), "outputs": ()})

    def metrics(self, outline: Outline) -> dict[str, dict[str, float]]:
        """By `Metric.name`, then by student. An answer that fails a `required` check has none."""
        found: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for student, fields in self._attempted(outline.name) if outline.metrics else ():
            checks = fields["checks"]
            if all(check["verdict"] == Verdict.CORRECT for check in checks if check["required"]):
                for check in (check for check in checks if check.get("metric") is not None):
                    found[fields["name"], check["name"]][student] = check["metric"]
        return {metric.name: found[metric.question, metric.check] for metric in outline.metrics}

    def _attempted(self, assignment: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for student, attempt in sorted(self.current_attempts(assignment).items()):
            with self._database.transaction() as db:  # one each, so that marks are saved meanwhile
                row = db.execute(
                    "SELECT data FROM attempts JOIN blobs ON digest = result WHERE id = ?",
                    [attempt],
                ).fetchone()
            for fields in json.loads(row[0])["questions"] if row else ():
                if fields["verdict"] != Verdict.NOT_ATTEMPTED:
                    yield student, fields
