import pytest

from grader.gradebook import Gradebook
from tests.gradebook.samples import LATE_POLICY, course_with, outline


@pytest.fixture
def book(tmp_path):
    with Gradebook.open(course_with(tmp_path, LATE_POLICY)) as book:
        book.save_outline(outline())
        yield book
