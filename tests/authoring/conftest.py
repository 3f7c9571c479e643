import pytest

from grader.course import Course
from grader.grading.runs import open_runs


@pytest.fixture(scope="module")
def runs(sample):
    """One fork server and cache for all the builds of a module's `sample`."""
    with open_runs(Course(sample.root)) as runs:
        yield runs
