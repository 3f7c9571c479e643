from dataclasses import dataclass
from itertools import count

import pytest

from grader.gradebook import Gradebook
from grader.interop.lms import intake
from grader.results.record import QuestionResult, Result, Text, Verdict
from tests.gradebook.samples import course_with, outline
from tests.interop.lms.downloads import SETTINGS, zipped


@dataclass
class Term:
    """A gradebook that takes real downloads in, where each notebook simply states its score."""

    book: Gradebook
    serial = count()

    def file(self, data, suffix=".csv"):
        path = self.book.course.root / f"file{next(self.serial)}{suffix}"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return path

    def take(self, files, sheet=None, name="hw", replaces=False):
        path = zipped(self.file("", ".zip"), files) if isinstance(files, dict) else files
        self.book.save_outline(outline(name, code=10))
        sheet = sheet and self.file(sheet)
        with intake(self.book, name, path, sheet, replaces) as taken, self.book.atomic():
            taken.save()
            for submission in taken.submissions:
                work = dict(submission.read())
                score = float(next((work[n] for n in work if n.endswith(".ipynb")), 0))
                answer = (Text("code", str(score)),)
                verdict = Verdict.of_score(score, 10)
                graded = QuestionResult("code", "Code", verdict, score, 10, answer=answer)
                self.book.record(name, submission, work, Result(name, (graded,)))
        return taken

    def absent(self):
        return [s.student for s in self.book.standings("hw") if s.missing]

    def scores(self, name="hw"):
        return {s.student.id: s.score for s in self.book.standings(name) if not s.missing}


@pytest.fixture
def term(tmp_path):
    with Gradebook.open(course_with(tmp_path, SETTINGS)) as book:
        yield Term(book)
