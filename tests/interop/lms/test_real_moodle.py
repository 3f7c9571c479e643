"""Downloads from Moodle 4.5.5, of an invented class, through the real commands."""

import shutil
import zipfile
from pathlib import Path

import pytest

from tests.interop.in_process import command
from tests.interop.lms.downloads import rows_of
from tests.support import Sample

DOWNLOADS = Path(__file__).with_name("moodle")
QUESTION = """
# ---
def f{n}(x):
    return x + {n}  # SOLUTION
# ---
q = grader.question("q{n}", title="Add {n}", points={n})

@q.check
def on_one():
    return f{n}(1)"""
SOLUTION = "import grader" + "".join(QUESTION.format(n=n) for n in (1, 2, 4, 8))
CLASS = {"zoe": 100, "jose": 93.33, "wei1": 86.67, "wei2": 73.33, "ming": 46.67, "omar": 40}
CLASS |= {"emilie": 60, "lukasz": 46.67}
GROUPS = dict.fromkeys(["zoe", "jose"], 100) | dict.fromkeys(["wei1", "nadia"], 86.67)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """The cases share its cache."""
    return Sample.make(tmp_path_factory.mktemp("real"), SOLUTION)


def round_trip(course, case):
    for old in course.root.glob("gradebook.db*"):
        old.unlink()
    shutil.copytree(DOWNLOADS / case, course.root, dirs_exist_ok=True)
    command(course.root, "grade", "hw", "submissions.zip", "--worksheet", "worksheet.csv")
    told = command(
        course.root, "export", "hw", "--to", "moodle", "--output", "up.csv", "--feedback", "f.zip"
    )
    rows = [list(row.items()) for row in rows_of((course.root / "up.csv").read_bytes())]
    grades = {
        row[2][1].partition("@")[0]: float(cell)
        for row in rows
        for header, cell in row
        if header in ("Grade", "Bewertung", "Note")
    }
    with zipfile.ZipFile(course.root / "f.zip") as archive:
        return grades, len(archive.namelist()), told


@pytest.mark.parametrize(
    ("case", "grades", "message"),
    [
        ("override", {"zoe": 100, "omar": 40, "emilie": 60}, ""),
        ("de", CLASS, ""),
        ("fr", CLASS, ""),
        ("blind", CLASS, ""),
        ("zone", {}, "the LMS has it on time, but 2026-12-28 15:59 is 1 day late"),
        ("workflow", {"zoe": 100}, "students see nothing until you release it"),
        ("locked_de", {"jose": 93.33}, "Locked in Moodle:\n  Zoë Ångström"),
    ],
)
def test_grades_and_reports(course, case, grades, message):
    sent, reports, told = round_trip(course, case)
    assert (sent, reports) == (grades, len(grades))
    assert message in told
    assert ("release it" in told, "Held back" in told) == (case == "workflow", case == "zone")
    assert "teacher's comment" not in told


def test_every_group_is_found_whatever_its_name(course):
    sent, reports, told = round_trip(course, "group")
    assert sent.items() >= GROUPS.items()
    assert (len(sent), reports) == (9, 3)  # the default group has no number to send one to
    assert "Held back" not in told


def test_a_teachers_comment_is_not_sent_back(course):
    sent, _, told = round_trip(course, "comment")
    assert sent == {"zoe": 100}
    assert b"Feedback comments" not in (course.root / "up.csv").read_bytes()
    assert "To keep a teacher's comment" in told


def test_an_extension_that_is_cut_names_the_later_scores_that_it_moves(course, tmp_path):
    term = Sample(tmp_path / "term")
    shutil.copytree(course.root, term.root, ignore=shutil.ignore_patterns("gradebook.db*"))
    shutil.copytree(DOWNLOADS / "override", term.root, dirs_exist_ok=True)
    shutil.copytree(term.root / "solutions/hw", term.root / "solutions/next")
    settings = (term.root / "course.toml").read_text().replace("[late]", "[late]\nfree_days = 1")
    (term.root / "course.toml").write_text(
        f'{settings}[assignments.next]\ndue = "2027-01-02 12:00"'
    )
    command(term.root, "grade", "hw", "submissions.zip", "--worksheet", "worksheet.csv")
    with zipfile.ZipFile(term.root / "submissions.zip") as archive:
        [hers] = (name for name in archive.namelist() if "Dubois" in name and "ipynb" in name)
        (term.root / "emilie@example.org.ipynb").write_bytes(archive.read(hers))
    (term.root / "list.csv").write_text("Email,Submitted at\nemilie@example.org,2027-01-02 13:00")
    command(term.root, "grade", "next", "emilie@example.org.ipynb", "--worksheet", "list.csv")
    sheet, extension = term.root / "worksheet.csv", b"Thursday, 31 December 2026, 3:09 PM -"
    sheet.write_bytes(
        sheet.read_bytes().replace(extension, b"Tuesday, 29 December 2026, 3:09 PM -")
    )
    told = command(
        term.root, "export", "hw", "--to", "moodle", "--output", "up.csv", "--worksheet", sheet
    )
    assert "in `next`, so export it again:\n  Émilie Dubois (emilie@example.org), 9 to 7.5" in told
