from functools import cache

import pytest

from grader.grading.build import build
from grader.grading.runs import open_runs
from tests.course.bundled import copy_of_course


@pytest.fixture(scope="session")
def course_copy(tmp_path_factory):
    """Its cache of runs lasts, so each assignment is really built only once."""
    return copy_of_course(tmp_path_factory.mktemp("bundled"))


@pytest.fixture(scope="module")
def built(course_copy):
    """Builds an assignment of the copy, by name."""
    with open_runs(course_copy) as runs:
        yield cache(lambda name: build(course_copy, name, runs))
