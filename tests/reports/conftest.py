import pytest

from grader.gradebook import Gradebook
from tests.gradebook.samples import LATE_POLICY, course_with
from tests.reports.samples import fill


@pytest.fixture
def book(tmp_path):
    with Gradebook.open(course_with(tmp_path, LATE_POLICY)) as book:
        fill(book)
        yield book
