from functools import cache
from unittest.mock import patch

import pytest

from grader.grading import answer_key
from grader.grading.build import build
from grader.grading.runs import open_runs
from tests.course.bundled import copy_of_course


@pytest.fixture(scope="session")
def course_copy(tmp_path_factory):
    """Its cache of runs lasts, so each assignment is really built only once."""
    return copy_of_course(tmp_path_factory.mktemp("bundled"))


@pytest.fixture(scope="package")
def built(course_copy):
    """Builds an assignment of the copy, by name."""

    @cache
    def build_once(name):
        # Each seed trains the network again. The committed stub, with all of them, is tried live.
        seeds = 6 if name == "first_network" else answer_key.NOISY_SEEDS
        with patch.object(answer_key, "NOISY_SEEDS", seeds):
            return build(course_copy, name, runs)

    with open_runs(course_copy) as runs:
        yield build_once
