from itertools import permutations

import pytest

from grader.errors import GraderError
from grader.gradebook import Extension, Mark
from grader.interop.lms import course_totals
from tests.gradebook.samples import TA
from tests.interop.lms import downloads as d
from tests.interop.lms.downloads import CLASS, PRESENT, stated

MIRA, OTHER_MIRA, ZOE = FEW = CLASS[:3]
SCORES = {p.email: p.score for p in PRESENT}


def test_a_worksheet_given_later_keeps_marks_and_makes_no_second_student(term):
    taken = term.take(d.moodle_zip(stated))
    assert "28 of these are known only by Moodle's number" in taken.notes[0]
    term.book.set_marks("hw", "code", {"hw-4801": Mark(7)}, TA)
    term.book.extend("hw", "hw-4804", Extension(days=3), TA)
    term.take(d.moodle_zip(stated), d.moodle_sheet())
    assert term.scores() == SCORES | {OTHER_MIRA.email: 7, CLASS[4].email: 10}
    assert len(term.book.totals()) == 30
    assert [event.what for event in term.book.history("hw", OTHER_MIRA.email)] == ["score 7"]
    assert len(term.book.attempts("hw", MIRA.email)) == 1


@pytest.mark.parametrize("order", list(permutations(["hw", "hw2", "hw+", "hw2+"]))[::3])
def test_two_assignments_join_in_any_order(term, order):
    for step in order:
        name = step.rstrip("+")
        offset = 100 * (name == "hw2")
        sheet = d.moodle_sheet(FEW, offset) if "+" in step else None
        term.take(d.moodle_zip(stated, FEW, offset), sheet, name)
    percents = {total.student.id: total.percent for total in course_totals(term.book)}
    assert percents == {p.email: 10 * p.score for p in FEW}


def test_totals_wait_until_participants_are_linked(term):
    term.take(d.moodle_zip(stated, FEW), d.moodle_sheet(FEW))
    term.take(d.moodle_zip(stated, FEW, 100), name="hw2")
    totals = course_totals(term.book)
    assert [total.percent for total in totals] == [None] * 6
    assert all(total.held.startswith("hw2: grade it again with a --worksheet") for total in totals)


def test_blind_marking_is_revealed_later(term):
    files = {f"Participant_{p.lms_id}_assignsubmission_file/hw.ipynb": stated(p) for p in PRESENT}
    term.take(files, d.moodle_sheet(Full_name=None, Email_address=None))
    assert {(s.id, s.name) for s in term.absent()} == {("hw-4807", ""), ("hw-4819", "")}
    term.take(files, d.moodle_sheet())
    assert (term.scores(), len(term.book.totals())) == (SCORES, 30)


def test_an_anonymous_canvas_student_is_named_later(term):
    term.take(d.canvas_zip(lambda p: "1", FEW), name="hw0")
    term.take({f"anon_x7Kq{p.n}_{990000 + p.n}_hw.ipynb": stated(p) for p in FEW})
    term.book.set_marks("hw", "code", {"hw-x7Kq1": Mark(7)}, TA)
    term.take({f"x_{p.lms_id}_{990000 + p.n}_hw.ipynb": stated(p) for p in FEW})
    assert term.scores() == {"4800": 10, "4801": 7, "4802": 10}
    assert len(term.book.totals()) == 3


def test_a_group_graded_before_its_worksheet_leaves_no_ghost(term):
    files = {f"Red_{ZOE.lms_id}_assignsubmission_file/hw.ipynb": "10"}
    term.take(files)
    term.take(files, d.moodle_sheet(FEW, Group=lambda p: "Blue" if p is ZOE else "Red"))
    assert term.scores() == {MIRA.email: 10, OTHER_MIRA.email: 10}
    assert len(term.book.totals()) == 3


@pytest.mark.parametrize(
    "name",
    [
        "Oren Quill_4807_assignsubmission_file/hw.ipynb",
        "Oren Quill_4807_assignsubmission_file_hw.ipynb",
        "P7@example.org.ipynb",
        "p7.ipynb",
        "quill_oren.ipynb",
    ],
)
def test_one_late_file_lands_on_its_student(term, tmp_path, name):
    term.take(d.moodle_zip(stated), d.moodle_sheet())
    (path := tmp_path / "late" / name).parent.mkdir(parents=True)
    path.write_text("9")
    taken = term.take(path)
    assert term.scores() == SCORES | {"p7@example.org": 9}
    assert [student.id for student in term.absent()] == ["p19@example.org"]
    assert taken.submissions[0].submitted_at is None


@pytest.mark.parametrize("sheet", [d.moodle_sheet(), None], ids=["listed", "unlisted"])
def test_a_file_that_fits_two_or_nobody_is_reported(term, sheet):
    term.take(d.moodle_zip(stated), sheet)
    before = term.scores()
    twice, nobody = term.take({"Mira Tolvane.ipynb": "1", "hw.ipynb": "1"}).unmatched
    assert "could be Mira Tolvane (" in twice
    assert " or Mira Tolvane (" in twice
    assert nobody.startswith("hw: it is nobody's id")
    assert term.scores() == before


def test_another_classs_list_enrols_nobody(term):
    with pytest.raises(GraderError, match="No file matches anyone in"):
        term.take({"ann.ipynb": "1"}, d.class_list())
    assert not term.book.enrolments()


def test_work_under_two_ids_becomes_two_attempts(term):
    term.take({f"{ZOE.email}.ipynb": "1"})
    term.take(d.moodle_zip(stated, [ZOE]))
    term.take(d.moodle_zip(stated, [ZOE]), d.moodle_sheet([ZOE]))
    assert term.scores() == {ZOE.email: 10}
    assert [attempt.score for attempt in term.book.attempts("hw", ZOE.email)] == [1, 10]


def test_files_beside_the_download(term):
    files = d.moodle_zip(stated) | {"p7.ipynb": "9", "p0.ipynb": "1", "notes.pdf": ""}
    nobody, twice = term.take(files, d.moodle_sheet()).unmatched
    assert term.scores() == SCORES | {"p7@example.org": 9}
    assert nobody.startswith("notes: it is nobody's")
    assert "is also in the download, and that copy counts" in twice


def test_a_class_list_names_a_plain_folder_before_or_after(term):
    files = {f"{MIRA.number}.ipynb": "10", "u_01/hw.ipynb": "4", f"{ZOE.name}.ipynb": "10"}
    term.take(files)
    term.take(files, d.class_list(FEW))
    term.take({f"{p.email}.ipynb": stated(p) for p in FEW}, name="hw2")
    totals = {t.student.email: t.percent for t in term.book.totals()}
    assert totals == {p.email: 10 * p.score for p in FEW}


def test_an_id_keeps_the_zeros_that_a_spreadsheet_ate(term):
    for _ in range(2):
        term.take({"00123.ipynb": "10"}, "id,name\n123,Oren Quill\n124,Ilse Quill")
        assert (term.scores(), len(term.absent())) == ({"00123": 10}, 1)


def test_one_student_across_systems(term):
    term.take(d.canvas_zip(stated), d.canvas_sheet(), "a")
    term.take(d.blackboard_zip(stated), name="b")
    term.take(d.gradescope_zip(stated), name="c")
    term.take(d.nbgrader_zip(stated))
    assert [total.student.id for total in term.book.totals()] == [p.lms_id for p in CLASS]


def test_brightspace_namesakes_stay_apart_until_told(term):
    files = d.brightspace_zip(stated, usernames=False)
    notes = "\n".join(term.take(files, d.brightspace_sheet()).notes)
    assert "Matched by name" in notes
    assert "Mira Tolvane (4800); Mira Tolvane (4801). Add a column `Brightspace ID`" in notes
    term.take(files, d.brightspace_sheet(linked=[MIRA, OTHER_MIRA]))
    standings = term.book.standings("hw")
    assert len(standings) == 30
    scores = {s.lms["number"]: s.score for s in standings if not s.missing}
    assert scores == {p.number: p.score for p in PRESENT}


def test_a_student_who_is_not_in_the_worksheet_is_graded_and_named(term):
    taken = term.take(d.moodle_zip(stated, FEW), d.moodle_sheet(FEW[1:]))
    assert "Graded, but not in the worksheet: Mira Tolvane (4800)." in taken.notes
    assert term.scores() == {"hw-4800": 10, OTHER_MIRA.email: 4, ZOE.email: 10}


def test_an_assignment_made_anew_in_moodle_keeps_its_students(term):
    for offset in (0, 100):
        term.take(d.moodle_zip(stated, FEW, offset), d.moodle_sheet(FEW, offset))
    assert [s.lms["participant"] for s in term.book.standings("hw")] == ["4900", "4901", "4902"]


@pytest.mark.parametrize(
    ("offset", "message"), [(100, "Nobody in the Moodle download"), (1, "an id that belongs to")]
)
def test_another_assignments_worksheet_is_refused(term, offset, message):
    with pytest.raises(GraderError, match=message):
        term.take(d.moodle_zip(stated), d.moodle_sheet(offset=offset))
    assert not term.book.standings("hw")


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1,b@x.org\n2,a@x.org", "each have an id or email"), ("1,b@x.org", "ids of two students")],
)
def test_a_list_that_contradicts_the_gradebook_is_refused(term, rows, message):
    term.take({"1.ipynb": "1"}, "id,email\n1,a@x.org\n2,b@x.org")
    with pytest.raises(GraderError, match=message):
        term.take({"1.ipynb": "1"}, f"id,email\n{rows}")
