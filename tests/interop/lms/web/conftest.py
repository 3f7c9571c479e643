import shutil
from contextlib import closing
from dataclasses import dataclass

import pytest

from grader.course import Course
from grader.grading import runs
from grader.interop.lms.web import site
from tests.interop.in_process import command
from tests.interop.lms.web.canvas_site import CanvasSite
from tests.interop.lms.web.moodle_site import MoodleSite
from tests.interop.lms.web.stand_in import TOKEN
from tests.support import RIGHT, Sample

SETTINGS = """timezone = "UTC"
[late]
percent_per_day = 10
[lms]
kind = "{lms.kind}"
url = "{lms.url}"
course = 42
"""
moodle = pytest.mark.parametrize("lms", [MoodleSite], indirect=True)
canvas = pytest.mark.parametrize("lms", [CanvasSite], indirect=True)
either = moodle  # for a rule that involves nothing of the system's own


@pytest.fixture(scope="package")
def built(tmp_path_factory):
    """The tests share its cache of runs."""
    return Sample.make(tmp_path_factory.mktemp("built")).build()


@pytest.fixture(scope="package")
def work(built):
    """Notebooks that earn 10 and 4 of 10."""
    answers = {10: RIGHT, 4: RIGHT | {"TOTAL =": "TOTAL = 8"}}
    return {score: built.submit("x", answers[score]).read_bytes() for score in answers}


@pytest.fixture(params=[MoodleSite, CanvasSite], ids=["moodle", "canvas"])
def lms(request):
    with closing(request.param()) as stand_in:
        yield stand_in


@dataclass
class Teacher(Sample):
    monkeypatch: pytest.MonkeyPatch = None
    token: str = TOKEN

    def __call__(self, *words, **options):
        self.monkeypatch.setenv("GRADER_LMS_TOKEN", self.token)
        said = command(self.root, *words, **options)
        assert TOKEN not in said
        return said

    def sync(self, *options):
        return self("pull", "hw") + self("push", "hw", "--yes", *options)

    def set(self, old, new):
        path = self.root / "course.toml"
        path.write_text(path.read_text().replace(old, new))

    def standings(self):
        with self.gradebook() as book:
            return {standing.student.id: standing for standing in book.standings("hw")}

    def id_of(self, pupil):
        return next(who for who, s in self.standings().items() if s.student.name == pupil.name)


@pytest.fixture
def teacher(built, lms, tmp_path, monkeypatch):
    root = tmp_path / "course"
    shutil.copytree(built.root / "solutions", root / "solutions")
    (root / "course.toml").write_text(SETTINGS.format(lms=lms))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr(site, "WAITS", (0, 0))
    shared, open_runs = Course.find(built.root), runs.open_runs
    monkeypatch.setattr(runs, "open_runs", lambda _, **options: open_runs(shared, **options))
    return Teacher(root, monkeypatch=monkeypatch)
