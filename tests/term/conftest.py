from contextlib import ExitStack

import pytest

from grader.gradebook import Gradebook
from tests.gradebook.samples import course_with


@pytest.fixture
def opened(tmp_path):
    """Opens the one gradebook under these settings."""
    with ExitStack() as stack:
        yield lambda toml: stack.enter_context(Gradebook.open(course_with(tmp_path, toml)))
