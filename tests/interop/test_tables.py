import csv
import io
import json

import openpyxl
import pytest

from grader.cli.export import Format, export
from grader.errors import GraderError
from grader.gradebook import Gradebook, Mark
from grader.results.record import Verdict
from grader.roster import Student
from tests.gradebook.samples import LATE_POLICY, TA, course_with, hand_in, outline, result
from tests.support import RIGHT, Sample

FORMULA = '=HYPERLINK("x")'


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Gradebook.open(course_with(tmp_path, LATE_POLICY + "weight = 3")) as book:
        book.save_outline(outline())
        hand_in(book, Student("007", "林小明"), at="2027-03-27T18:00Z")
        book.set_marks("hw", "essay", {"007": Mark(2.5, "Close.")}, TA)
        hand_in(book, Student("b", FORMULA, "\x07@x"), result(3))
        hand_in(book, "c", result(0, verdict=Verdict.GRADER_FAULT))
        book.enrol("hw", Student("d", "#N/A"), {})
        book.enrol("hw", Student("e"), {})
        book.excuse("hw", "e", True, TA)
        yield book


@pytest.fixture
def printed(book, capsys):
    def run(to, name="hw"):
        export(to, name)
        out = capsys.readouterr().out
        return json.loads(out) if to is Format.JSON else list(csv.DictReader(io.StringIO(out)))

    return run


def test_json(printed):
    document = printed(Format.JSON)
    assert (document["assignment"], document["max_score"]) == ("hw", 10)
    first, _, faulty, *_ = students = document["students"]
    assert [(s["id"], s["score"], s["status"]) for s in students] == [
        ("007", 7.5, "graded"),
        ("b", 3, "held"),
        ("c", None, "held"),
        ("d", 0, "missing"),
        ("e", None, "excused"),
    ]
    essay = {"name": "essay", "verdict": "partial", "score": 2.5, "max_score": 4}
    assert first["questions"][1] == essay | {"bonus": False, "comments": ["Close."]}
    assert (first["days_late"], first["penalty"]) == (1, 1)
    assert faulty["questions"][0]["score"] is None


def test_csv(printed):
    first, unmarked, faulty, *_ = printed(Format.CSV)
    assert list(first.values())[:8] == ["007", "林小明", "", "6", "2.5", "1", "7.5", "10"]
    assert (unmarked["name"], unmarked["essay"]) == (f"'{FORMULA}", "")
    assert (faulty["code"], faulty["score"]) == ("", "")


def test_xlsx_holds_text_as_text(book, capsys):
    export(Format.XLSX, "hw")
    assert "2 of the scores are not final" in capsys.readouterr().out
    sheet = openpyxl.load_workbook("hw.xlsx").active
    cells = [(sheet[at].value, sheet[at].data_type) for at in ("A2", "G2", "B3", "B5")]
    assert cells == [("007", "s"), (7.5, "n"), (FORMULA, "s"), ("#N/A", "s")]
    with pytest.raises(GraderError, match=r"hw\.xlsx exists"):
        export(Format.XLSX, "hw")


def test_course_totals_follow_the_weights(book, printed):
    book.save_outline(outline("name"))
    rows = printed(Format.CSV, None)
    assert list(rows[0]) == ["id", "name", "email", "hw", "name (points)", "percent", "held"]
    assert [rows[0][key] for key in ("hw", "name (points)", "percent")] == ["7.5", "0", "56.25"]
    assert "needs marking" in rows[1]["held"]
    assert (rows[2]["hw"], rows[2]["percent"]) == ("", "")
    assert printed(Format.JSON, None)["students"][4]["scores"] == {"hw": None, "name": 0}


def test_nothing_to_export(tmp_path, monkeypatch):
    monkeypatch.chdir(course_with(tmp_path).root)
    with pytest.raises(GraderError, match="Nothing is graded yet"):
        export(Format.CSV)


def test_no_output_carries_terminal_codes_from_a_files_name(tmp_path):
    sample, codes = Sample.make(tmp_path).build(), "\x1b]0;title\x07\x9b2J\r"
    sample.submit(f"ann{codes}", RIGHT)
    (sample.submissions / "bo").mkdir()
    (sample.submissions / f"bo/{codes}.ipynb").write_text("{")
    runs = [sample.grade(), *(sample.run("export", "hw", "--to", to) for to in ("csv", "json"))]
    runs.append(sample.run("excuse", "hw", f"ann{codes}", "--why", "ill"))
    runs.append(sample.run("check", sample.submissions / f"bo/{codes}.ipynb", status=2))
    for run in runs:
        assert (run.stdout + run.stderr).replace("\n", "").isprintable(), run.args
    assert {student["id"] for student in json.loads(runs[2].stdout)["students"]} == {
        f"ann{codes}",
        "bo",
    }
