import pickle
import re
from pathlib import Path

import pytest

from grader.course import Course
from grader.errors import GraderError
from grader.limits import Limits

DUE = 'timezone = "Europe/London"\n[assignments.knn]\ndue = '


def settings(folder, toml, encoding="utf-8"):
    (folder / "solutions/knn").mkdir(parents=True)
    (folder / "solutions/knn/knn.ipynb").touch()
    (folder / "course.toml").write_text(toml, encoding=encoding)
    return Course.find(folder / "solutions/knn").settings


def test_the_documented_example_with_a_bom(tmp_path):
    page = (Path(__file__).parents[1] / "docs/course-toml.md").read_text(encoding="utf-8")
    found = settings(tmp_path, page.split("```toml\n")[-1].split("```")[0], "utf-8-sig")
    assert found.limits == Limits(seconds=20, memory_mb=2048)
    assert (found.late.percent_per_day, found.of("knn").weight) == (10, 2)
    assert found.of("unlisted").due is None
    assert pickle.loads(pickle.dumps(found)) == found


def test_the_file_is_optional_but_a_course_is_not(tmp_path):
    with pytest.raises(GraderError, match="no course"):
        Course.find(tmp_path)
    (tmp_path / "solutions").mkdir()
    assert Course.find(tmp_path).settings.limits == Limits()


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("2027-04-05", "23:59"),
        ("2027-04-05T17:00:00", "17:00"),
        ("2027-04-05 00:00:00", "00:00"),
        ("2027-04-05T16:00:00Z", "17:00"),
        ('"2027/04/05 5pm"', "17:00"),
        ('"Monday, 5 April 2027 at 5:30 PM"', "17:30"),
        ('"April 5th, 2027"', "23:59"),
        ('"2027-04-05 18:00 UTC+2"', "17:00"),
        ('"2027-04-05 16:00 UTC"', "17:00"),
        ('"2027-04-05 17:00 +01:00"', "17:00"),
    ],
)
def test_due_dates(tmp_path, written, time):
    due = settings(tmp_path, DUE + written).of("knn").due
    assert due.isoformat() == f"2027-04-05T{time}:00+01:00"


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('timzone = "UTC"', "no key `timzone` here. Did you mean `timezone`?"),
        ("[limits]\nmemory = 1", "at `limits`: There is no key `memory` here. Did you mean `memo"),
        ("[limits]\nseconds = 0", "`seconds` must be a number above 0"),
        ("[limits]\ncells = 1.5", "at `limits.cells`"),
        ("[late]\nmax_percent = 101", "at `late.max_percent`"),
        ("[late]\nmax_percent = true", "not true or false"),
        ('[late]\ntimezone = "UTC"', "belongs at the top"),
        ("late = 3", "write [late]"),
        ("version = 2", "Upgrade mlgrader"),
        ('package = "mlgrader"', "bare name"),
        ('timezone = "New York"', "Did you mean `America/New_York`?"),
        ("[assignments.kn]", "Did you mean `knn`?"),
        ('[categories]\nexam = 1\n[assignments.knn]\ncategory = "exm"', "Did you mean `exam`?"),
        ("[assignments.knn]\ndue = 2027-04-05", "has no time zone"),
        (DUE + "5 April", "not valid TOML"),
        (DUE + '"03/04/2027"', "at `assignments.knn.due`: `03/04/2027` could be 03 April or 04"),
        (DUE + '"5 April"', "four-digit year"),
        (DUE + '"April 2027"', "needs a day"),
        (DUE + '"25/03/27"', "four-digit year"),
        (DUE + '"Friday 5 April 2027"', "falls on a Monday"),
        (DUE + '"2027-04-05 17:00-18:00"', "not a date"),
        (DUE + '"soon"', "not a date"),
        (DUE + '"2027-04-05 17:00 CST"', "several time zones"),
        (DUE + '"2027-03-28 01:30"', "clocks change"),
        (DUE + '"2027-10-31 01:30"', "clocks change"),
    ],
)
def test_mistakes_name_the_key_and_the_remedy(tmp_path, toml, message):
    with pytest.raises(GraderError, match=re.escape(message)):
        settings(tmp_path, toml)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(GraderError, match="Save it again as UTF-8"):
        settings(tmp_path, "version = 1", "utf-16")


def test_a_notebook_loose_in_solutions_is_told_where_to_go(tmp_path):
    (tmp_path / "solutions").mkdir()
    (tmp_path / "solutions/loose.ipynb").touch()
    for typed in ("loose", "solutions/loose.ipynb"):
        with pytest.raises(GraderError, match="into solutions/loose/"):
            Course.find(tmp_path).solution(typed)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('url = "http://moodle.example.org"\ncourse = 1', "must start with https://"),
        ('url = "http://127.0.0.1.example.org"\ncourse = 1', "must start with https://"),
        ('url = "https://me:secret@example.org"\ncourse = 1', "front page"),
        ('url = "https://example.org/course/view.php?id=4"\ncourse = 1', "front page"),
        ('url = "https://example.org/courses/4"\ncourse = 1', "front page"),
        ('url = "https://example.org/moodle/"', "at `lms.course`: It is missing"),
    ],
)
def test_an_lms_that_cannot_be_used(tmp_path, lines, message):
    (tmp_path / "course.toml").write_text(f'[lms]\nkind = "moodle"\n{lines}')
    with pytest.raises(GraderError, match=message):
        Course.find(tmp_path)
