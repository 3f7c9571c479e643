import pytest

from grader.course import Course
from grader.grading.runs import open_runs
from grader.interop.importing import find_sources, import_assignment
from tests.interop.importing.old_notebooks import notebook, save


@pytest.fixture
def imported(tmp_path):
    """Imports one notebook, and gives the outcome with the text of the new one."""

    def run(text, files=None):
        path = save(tmp_path / "old/hw/hw.ipynb", notebook(text) if isinstance(text, str) else text)
        for name, content in (files or {}).items():
            save(path.parent / name, content)
        course = Course(tmp_path / "new")
        course.root.mkdir()
        with open_runs(course) as runs:
            outcome = import_assignment(course, "hw", find_sources(path.parent, "hw")["hw"], runs)
        return outcome, {q.name: q for q in outcome.questions}

    return run
