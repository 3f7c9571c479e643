"""An invented class of 30, and the files that each system would write for it."""

import csv
import io
import json
import zipfile
from dataclasses import dataclass
from datetime import datetime

SETTINGS = """timezone = "Europe/London"
[late]
percent_per_day = 10
[assignments.hw]
due = "2027-03-27 17:00"
"""
ON_TIME = datetime(2027, 3, 25, 9, 5)
LATE = datetime(2027, 3, 28, 17, 30)  # two days begun, though the clocks lost an hour


@dataclass(frozen=True)
class Pupil:
    n: int
    first: str
    last: str

    name = property(lambda self: f"{self.first} {self.last}")
    username = property(lambda self: f"u_{self.n:02}")
    number = property(lambda self: f"{self.n + 100:06}")
    email = property(lambda self: f"p{self.n}@example.org")
    lms_id = property(lambda self: str(4800 + self.n))
    absent = property(lambda self: self.n in (7, 19))
    late = property(lambda self: self.n in (4, 5, 12))
    right = property(lambda self: self.n % 2 == 0)
    time = property(lambda self: LATE if self.late else ON_TIME)

    @property
    def score(self):
        return (10 if self.right else 4) - 2 * self.late


_NAMES = [
    *[("Mira", "Tolvane")] * 2,
    ("Zoë", "Ñúñez-Brevik"),
    ("小明", "林"),
    ("Аглая", "Верескова"),
    ("نورة", "السالمي"),
    ("=1+1", "O'Darrow"),
    *(
        (first, last)
        for first in ("Oren", "Ilse", "Tavi", "Nuala", "Bram", "Edda")
        for last in ("Quill", "Harrow", "van Dael", "Pellam")
    ),
]
CLASS = [Pupil(n, *name) for n, name in enumerate(_NAMES[:30])]
PRESENT = [pupil for pupil in CLASS if not pupil.absent]


def table(rows, separator=",", encoding="utf-8-sig"):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def rows_of(data):
    text = data if isinstance(data, str) else data.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def moodle_zip(work, pupils=PRESENT, offset=0):
    return {
        f"{p.name}_{4800 + offset + p.n}_assignsubmission_file/hw.ipynb": work(p) for p in pupils
    }


def moodle_sheet(pupils=CLASS, offset=0, maximum="10.00", **changes):
    """Each change is a header, with spaces as underscores, and a function that gives its cell."""
    columns = {
        "Identifier": lambda p: f"Participant {4800 + offset + p.n}",
        "Full name": lambda p: p.name,
        "Email address": lambda p: p.email,
        "Status": lambda p: (
            "No submission"
            if p.absent
            else "Submitted for grading" + " - 23 hours 30 mins late" * p.late
        ),
        "Grade": lambda p: "",
        "Maximum grade": lambda p: maximum,
        "Grade can be changed": lambda p: "Yes",
        "Last modified (submission)": lambda p: (
            "-" if p.absent else f"{p.time:%A, %d %B %Y, %I:%M %p}"
        ),
        "Last modified (grade)": lambda p: "-",
        "Feedback comments": lambda p: "",
    } | {header.replace("_", " "): cell for header, cell in changes.items()}
    columns = {header: cell for header, cell in columns.items() if cell}
    return table([list(columns), *([cell(p) for cell in columns.values()] for p in pupils)])


def canvas_zip(work, pupils=PRESENT):
    def name(p):
        squashed = "".join(filter(str.isalnum, p.last + p.first)).lower()
        return f"{squashed}_{'LATE_' * p.late}{p.lms_id}_{880000 + p.n}_hw-1.ipynb"

    return {name(p): work(p) for p in pupils}


def canvas_sheet(pupils=CLASS, title="hw", grade=""):
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (9000)"]
    return table(
        [
            [*header, f"{title} (9001)", "Current Score"],
            ["", "", "", "", "", "", "Manual Posting", ""],
            ["    Points Possible", "", "", "", "", "5.00", "10.00", "(read only)"],
            *(
                [f"{p.last}, {p.first}", p.lms_id, p.number, p.username, "A", "3.00", grade, "60"]
                for p in pupils
            ),
            ["Student, Test", "99", "", "abc123", "A", "", "", ""],
        ]
    )


def blackboard_attempt(p, data, time, zone=None):
    stem = f"Home_work 1_{p.username}_attempt_{time:%Y-%m-%d-%H-%M-%S}"
    zone = zone or ("BST" if time >= LATE else "GMT")
    sidecar = (
        f"Name: {p.name} ({p.username})\r\nAssignment: Home_work 1\r\n"
        f"Date Submitted: {time:%A, %d %B %Y %H:%M:%S} o'clock {zone}\r\n"
        "Current Mark: Needs Marking\r\n\r\nComments:\r\nNone.\r\n\r\n"
        f"Files:\r\n\tOriginal filename: hw.ipynb\r\n\tFilename: {stem}_hw.ipynb\r\n"
    )
    return {f"{stem}.txt": sidecar, f"{stem}_hw.ipynb": data}


def blackboard_zip(work, pupils=PRESENT):
    files = blackboard_attempt(CLASS[0], work(CLASS[1]), datetime(2027, 3, 20))
    for p in pupils:
        files |= blackboard_attempt(p, work(p), p.time)
    return files


def blackboard_sheet(pupils=CLASS):
    header = ["Last Name", "First Name", "Username", "Student ID", "Quiz [Total Pts: 5 Score] |40"]
    header += ["Home_work 1 [Total Pts: 10 Score] |41", "Grading Notes", "Notes Format"]
    header += ["Feedback to Learner", "Feedback Format"]
    rows = (
        [p.last, p.first, p.username, p.number, "3", "Needs Grading", *[""] * 4] for p in pupils
    )
    return table([header, *rows], "\t", "utf-16")


def brightspace_zip(work, pupils=PRESENT, usernames=True):
    def folder(p, time):
        clock = f"{time:%b} {time.day}, {time.year} {time.hour % 12 or 12}{time:%M %p}"
        return f"{p.lms_id}-9033 - {f'{p.username} - ' * usernames}{p.name} - {clock}"

    files = {f"{folder(CLASS[0], datetime(2027, 3, 9, 23, 0))}/hw.ipynb": work(CLASS[1])}
    return files | {f"{folder(p, p.time)}/hw.ipynb": work(p) for p in pupils} | {"index.html": ""}


def brightspace_sheet(pupils=CLASS, linked=()):
    header = ["OrgDefinedId", "Username", "Last Name", "First Name", "Brightspace ID"]
    header += ["hw Points Grade <Numeric MaxPoints:10 Weight:5>", "End-of-Line Indicator"]
    rows = [
        [f"#{p.number}", f"#{p.username}", p.last, p.first, p.lms_id * (p in linked), "", "#"]
        for p in pupils
    ]
    return table(row if linked else row[:4] + row[5:] for row in [header, *rows])


def gradescope_zip(work, pupils=PRESENT):
    files, lines = {}, []
    for p in pupils:
        files[f"assignment_7_export/submission_{p.lms_id}/hw.ipynb"] = work(p)
        lines += [
            f"submission_{p.lms_id}:",
            "  :submitters:",
            f"  - :name: {json.dumps(p.name, ensure_ascii=False)}",
            f"    :sid: '{p.number}'",
            f"    :email: {p.email}",
            f"  :created_at: {p.time}.123456000 {'+01:00' if p.late else 'Z'}",
            "  :results: !ruby/hash:Results {score: 1}",
        ]
    return files | {"assignment_7_export/submission_metadata.yml": "\n".join(lines)}


def nbgrader_zip(work, pupils=PRESENT):
    files = {f"submitted/{p.username}/ps0/ps0.ipynb": "" for p in CLASS}
    for p in pupils:
        utc = p.time.replace(hour=p.time.hour - p.late)
        files[f"submitted/{p.username}/hw/hw.ipynb"] = work(p)
        files[f"submitted/{p.username}/hw/timestamp.txt"] = f"{utc}.123456 UTC\n"
    return files


def class_list(pupils=CLASS):
    header = ["Student ID", "Username", "Name", "Email", "Submitted at"]
    rows = ([p.number, p.username, p.name, p.email, "" if p.absent else p.time] for p in pupils)
    return table([header, *rows])


def stated(pupil):
    """A notebook for the `term` fixture."""
    return "10" if pupil.right else "4"
