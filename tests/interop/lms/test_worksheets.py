import io
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from grader.errors import GraderError
from grader.interop.lms import cells
from grader.interop.lms.times import read_time
from grader.interop.lms.worksheet import open_sheet, read_sheet
from tests.interop.lms.downloads import table

LONDON = ZoneInfo("Europe/London")
HEADER = ["Student ID", "Name", "Email", "Submitted at"]
ROWS = [
    ["00123", "Zoë Ñúñez", "zoe@example.org", "2027-03-25 09:05"],
    ["00124", "Quill, Oren", "oren@example.org", "2027-04-03 17:30"],
]


def workbook(rows, formats=()):
    book = openpyxl.Workbook()
    book.active.append(["Notes for staff"])
    sheet = book.create_sheet("Class")
    for row in rows:
        sheet.append(row)
    for cell in formats:
        sheet[cell].number_format = "00000"
    book.save(data := io.BytesIO())
    return data.getvalue()


def with_times(*times):
    return [HEADER, *([*row[:3], time] for row, time in zip(ROWS, times, strict=True))]


def understood(data):
    sheet = read_sheet(data, "list.csv")
    times = sheet.times(LONDON)
    return [
        [row.keys["number"], row.name, row.keys["email"], f"{times[row]:%Y-%m-%d %H:%M}"]
        for row in sheet.rows
    ]


SAVED = {
    "bom": table([HEADER, *ROWS]),
    "semicolons": table([["sep="], HEADER, *ROWS], ";"),
    "excel": table([HEADER, *ROWS], encoding="cp1252"),
    "unicode text": table([HEADER, *ROWS], "\t", "utf-16"),
    "old mac": table([HEADER, *ROWS]).replace(b"\r\n", b"\r"),
    "case": table([["STUDENT_ID", " name ", "E-Mail", "submitted At"], *ROWS]),
    "title and blanks": table([["Students"], [], HEADER, [""] * 4, *ROWS, HEADER, ["Total", "2"]]),
    "pasted": table([["```"], HEADER, [f"{cell}\0 " for cell in ROWS[0]], ROWS[1], ["```"]]),
    "repeated row": table([HEADER, *ROWS, ROWS[0]]),
    "guarded ids": table([HEADER, ['="00123"', *ROWS[0][1:]], ["'00124", *ROWS[1][1:]]]),
    "day first": table(with_times("25/03/2027 09:05", "03/04/2027 17:30")),
    "month first": table(with_times("3/25/27 9:05 AM", "4/3/27 5:30 PM")),
    "serial dates": table(with_times("46471.378472222", "46480,729166667")),
    "xlsx": workbook(
        [
            ["Class list"],
            HEADER,
            [123, *ROWS[0][1:3], datetime(2027, 3, 25, 9, 5)],
            [124, *ROWS[1][1:3], datetime(2027, 4, 3, 17, 30)],
        ],
        ["A3", "A4"],
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_list_reads_the_same_however_it_was_saved(how):
    assert understood(SAVED[how]) == ROWS


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "ID;Vollständiger Name;Bewertung;Bestwertung;Zuletzt geändert (Abgabe)",
            "Teilnehmer/in4821;Mira T;;10,00;Mittwoch, 3. März 2027, 09:05",
        ),
        (
            "Identifiant;Nom complet;Note;Note maximale;Dernière modification (travail remis)",
            "Participant4821;Mira T;;10,00;mercredi 3 mars 2027, 09:05",
        ),
        (
            "Identificador;Nombre completo;Calificación;x;Última modificación (entrega)",
            "Participante4821;Mira T;;;miércoles, 3 de marzo de 2027, 09:05",
        ),
    ],
)
def test_moodle_in_other_languages(header, row):
    sheet = read_sheet(f"{header}\n{row}".encode(), "sheet.csv")
    [(row, time)] = sheet.times(LONDON).items()
    assert (sheet.system, row.name, row.keys) == ("Moodle", "Mira T", {"participant": "4821"})
    assert (sheet.roles["grade"], time) == (2, datetime(2027, 3, 3, 9, 5, tzinfo=LONDON))


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("2027-10-31 01:30", "2027-10-31T01:30:00+01:00"),  # the earlier of the two
        ("2027-10-31 01:30 GMT", "2027-10-31T01:30:00+00:00"),
        ("2027-06-01 12:00 BST", "2027-06-01T12:00:00+01:00"),
        ("2027-06-01 12:00 UTC+2", "2027-06-01T12:00:00+02:00"),
        ("2015-02-02 14:58:23.9 America/Los_Angeles", "2015-02-02T14:58:23.900000-08:00"),
        ("03.04.2027", "2027-04-03T00:00:00+01:00"),
    ],
)
def test_times(text, stated):
    assert read_time(text, LONDON).isoformat() == stated


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (table(with_times("03/04/2027", "05/04/2027")), "row 2: `03/04/2027` could have the day"),
        (table(with_times("25 March", "")), "row 2: `25 March` needs a day, a month and a year"),
        (table(with_times("", "soon")), "row 3: `soon` is not a date"),
        (b"id\n1.23E+11", "row 2: a spreadsheet has rounded an id"),
        (b"id,name\n1,Quill, Oren", "row 2 has more cells"),
        (b'id,name\n1,"Oren\n2,Ilse', "row 2 has a line break"),
        (b"id,name\n1,Oren\n1,Ilse", "rows 2 and 3 both have `1`"),
        (b"name\nOren\nOren", "rows 2 and 3 both have `Oren`"),
        (b"Identifier\nParticipant 4\nOren", "`Oren` does not end in a participant number"),
        (b"id,name\n", "lists no students"),
        (b"", "no header that names a student"),
        (b"%PDF-1.7\n\x00\x81\xff", "no header that names a student"),
        (b"\xd0\xcf\x11\xe0", "old or locked Excel file"),
        (SAVED["xlsx"][:900], "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_trusted_is_refused(data, message):
    with pytest.raises(GraderError, match=re.escape(message)):
        read_sheet(data, "list.csv").times(LONDON)


def test_limits_and_a_missing_file(monkeypatch, tmp_path):
    with pytest.raises(GraderError, match="cannot be read: No such file"):
        open_sheet(tmp_path / "none.csv")
    monkeypatch.setattr(cells, "_MOST_ROWS", 2)
    with pytest.raises(GraderError, match="has over 2 rows"):
        read_sheet(SAVED["xlsx"], "list")
    monkeypatch.setattr(cells, "LARGEST_MB", 0.01)
    for data in (SAVED["xlsx"], b"id\n" * 5000):
        with pytest.raises(GraderError, match="too much for a worksheet"):
            read_sheet(data, "list")
