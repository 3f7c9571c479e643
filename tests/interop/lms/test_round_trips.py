"""A class of 30, from each LMS's download to its upload files, through the real commands."""

import zipfile

import nbformat
import pytest

from tests.interop.in_process import command
from tests.interop.lms import downloads as d
from tests.interop.lms.downloads import CLASS, PRESENT
from tests.support import RIGHT, Sample


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    sample = Sample.make(tmp_path_factory.mktemp("built"), settings=d.SETTINGS).build()
    right = sample.submit("right", RIGHT).read_bytes()
    partly = sample.submit("partly", RIGHT | {"TOTAL =": "TOTAL = 8"}).read_bytes()
    return sample, lambda pupil: right if pupil.right else partly


@pytest.fixture
def trip(built, tmp_path):
    def run(system, files, sheet, *options):
        sample = built[0]  # the trips share its cache of runs
        (sample.root / "gradebook.db").unlink(missing_ok=True)
        (tmp_path / "sheet").write_bytes(sheet)
        download = d.zipped(tmp_path / "download.zip", files(built[1]))
        graded = command(sample.root, "grade", "hw", download, "--worksheet", tmp_path / "sheet")
        assert f"28 submissions from {system}" in graded
        assert "match nobody" not in graded
        download.unlink()
        told = command(sample.root, "export", "hw", "--to", system, "--output", "up.csv", *options)
        assert f"In {system}, open" in told
        assert "Grades for 28 of 30 students" in told
        assert all(pupil.email in told or pupil.last in told for pupil in CLASS if pupil.absent)
        return d.rows_of((sample.root / "up.csv").read_bytes())

    return run


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_moodle(trip, tmp_path):
    rows = trip("Moodle", d.moodle_zip, d.moodle_sheet(), "--feedback", tmp_path / "f.zip")
    pages = entries(tmp_path / "f.zip")
    originals = [row for row in d.rows_of(d.moodle_sheet()) if row["Status"] != "No submission"]
    assert len(pages) == 28
    for pupil, row, original in zip(PRESENT, rows, originals, strict=True):
        assert row["Feedback comments"].endswith(f"Total: {pupil.score} of 10.")
        assert row == original | {
            "Grade": f"{pupil.score}.00",
            "Feedback comments": row["Feedback comments"],
            "Full name": "'" * pupil.name.startswith("=") + pupil.name,
        }
        page = pages[f"{pupil.name}_{pupil.lms_id}_assignsubmission_file_/feedback.html"]
        assert pupil.email in page


def test_canvas(trip, tmp_path):
    (tmp_path / "grades.csv").write_bytes(d.canvas_sheet())
    options = ["--worksheet", tmp_path / "grades.csv", "--feedback", tmp_path / "f.zip"]
    times = d.table(
        [
            ["Canvas ID", "Name", "Submitted at"],
            *([p.lms_id, p.name, "" if p.absent else p.time] for p in CLASS),
        ]
    )
    posting, points, *rows = trip("Canvas", d.canvas_zip, times, *options)
    assert list(points) == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "hw (9001)"]
    assert (posting["hw (9001)"], points["Student"].strip()) == (
        "Manual Posting",
        "Points Possible",
    )
    assert {r["ID"]: float(r["hw (9001)"]) for r in rows} == {p.lms_id: p.score for p in PRESENT}
    notebooks = entries(tmp_path / "f.zip")
    for name, pupil in d.canvas_zip(lambda pupil: pupil).items():
        nbformat.validate(notebook := nbformat.reads(notebooks.pop(name), 4))
        assert f"Total: {pupil.score} of 10." in notebook.cells[0].source
    assert not notebooks


def test_blackboard(trip):
    rows = trip("Blackboard", d.blackboard_zip, d.blackboard_sheet())
    column = "Home_work 1 [Total Pts: 10 Score] |41"
    assert list(rows[0])[:5] == ["Last Name", "First Name", "Username", "Student ID", column]
    assert {r["Username"]: float(r[column]) for r in rows} == {p.username: p.score for p in PRESENT}
    assert [(r["First Name"], r["Student ID"]) for r in rows[:6]] == [
        (p.first, p.number) for p in CLASS[:6]
    ]
    assert "2 days late: 2 off" in rows[4]["Feedback to Learner"]


def test_brightspace(trip, tmp_path):
    options = ["--feedback", tmp_path / "f.zip"]
    rows = trip("Brightspace", d.brightspace_zip, d.brightspace_sheet(), *options)
    assert [[*row.values()][:2] + [*row.values()][-2:] for row in rows] == [
        [f"#{p.number}", f"#{p.username}", f"{p.score}.00", "#"] for p in PRESENT
    ]
    _superseded, *latest, _index = d.brightspace_zip(str)
    assert set(entries(tmp_path / "f.zip")) == {
        n.replace("hw.ipynb", "feedback.html") for n in latest
    }
