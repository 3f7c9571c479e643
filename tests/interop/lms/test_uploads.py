import io
import zipfile
from dataclasses import replace
from datetime import timedelta

import pytest

from grader.cli.export import Format, export
from grader.errors import GraderError
from grader.gradebook import Extension, Mark
from grader.grading.status import export_command
from grader.interop.lms import SYSTEMS, grade_file, write_feedback
from grader.interop.tables import table_of
from grader.results.record import QuestionResult, Result, Verdict
from tests.gradebook.samples import TA, course_with, hand_in, outline
from tests.interop.lms import downloads as d
from tests.interop.lms.downloads import CLASS, stated

A, B, C, ABSENT = FEW = [*CLASS[8:11], CLASS[7]]
SENT = FEW[:3]


def upload(term, system="Moodle", sheet=None, **options):
    grades = grade_file(term.book, "hw", system, sheet and term.file(sheet), **options)
    return d.rows_of(grades.data), "\n".join(grades.notes)


def feedback(term, system):
    path = term.file("", ".zip")
    notes = write_feedback(
        term.book, "hw", system, grade_file(term.book, "hw", system).released, path
    )
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}, "\n".join(notes)


def moodle(term, **changes):
    term.take(d.moodle_zip(stated, SENT), d.moodle_sheet(FEW, **changes))


def test_only_final_scores_reach_the_lms(term):
    moodle(term)
    term.book.set_marks("hw", "code", {A.email: Mark(7)}, TA)
    term.take(d.moodle_zip(lambda p: "3", [A]))  # the mark is now for an earlier answer
    term.book.excuse("hw", B.email, True, TA)
    rows, notes = upload(term)
    assert [row["Email address"] for row in rows] == [C.email]
    assert f"Held back:\n  {A.name} ({A.email}), as the mark on `code`" in notes
    assert f"Excused, which you must enter in Moodle:\n  {B.name}" in notes
    assert f"(--zero-missing gives 0):\n  {ABSENT.name}" in notes
    assert [name.split("_")[1] for name in feedback(term, "Moodle")[0]] == [C.lms_id]
    assert [row["Grade"] for row in upload(term, zero_missing=True)[0]] == ["10.00", "0.00"]


def test_a_grade_that_stays_in_the_worksheet_is_named_by_the_export_and_the_totals(term):
    moodle(term, Grade=lambda p: "7.00" if p in (A, ABSENT) else "")
    notes = upload(term)[1]
    assert f"left with the grade that is there:\n  {ABSENT.name} ({ABSENT.email}), 7.00" in notes
    for name in (None, *term.book.assignments()):
        students = table_of(term.book, name)[0].document["students"]
        assert {s["name"] for s in students if "7.00 there" in s["held"]} == {A.name, ABSENT.name}


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        (r"Try $k=2$, as $a_1 < \sigma$.", r"Try \(k=2\), as \(a_1 &lt; \sigma\)."),
        ("It costs $5 and $6.", "It costs $5 and $6."),
        ("Use `df$a + df$b`,\nor $$x^2$$", "Use `df$a + df$b`,<br>or $$x^2$$"),
    ],
)
def test_mathematics_goes_in_the_form_that_moodle_draws(term, typed, sent):
    moodle(term)
    term.book.set_marks("hw", "code", {A.email: Mark(7, comment=typed)}, TA)
    [row] = (row for row in upload(term)[0] if row["Email address"] == A.email)
    assert f"• {sent}<br>" in row["Feedback comments"]


def test_an_earlier_attempt_that_is_the_best_is_uploaded(term):
    term.take(d.moodle_zip(lambda p: "10", [A]), d.moodle_sheet([A]))
    first = term.book.standing("hw", A.email).submitted_at
    later = {"Last_modified_(submission)": lambda p: f"{first + timedelta(days=2):%Y-%m-%d %H:%M}"}
    term.book.course = course_with(term.book.course.root, 'attempt = "best"\n' + d.SETTINGS)
    term.take(d.moodle_zip(lambda p: "3", [A]), d.moodle_sheet([A], **later))
    assert term.book.standing("hw", A.email).last_submitted_at > first
    [row] = upload(term)[0]
    assert row["Grade"] == "10.00" and "best one of 2 attempts" in row["Feedback comments"]


def test_a_mark_counts_for_a_student_who_sent_nothing(term):
    moodle(term)
    term.book.set_marks("hw", "code", {ABSENT.email: Mark(2.5)}, TA)
    assert upload(term)[0][-1]["Grade"] == "2.50"


def test_scores_are_scaled_to_the_lms_maximum(term):
    moodle(term, maximum="100,00", Grade_can_be_changed=lambda p: "No" if p is C else "Yes")
    rows, notes = upload(term)
    assert [row["Grade"] for row in rows] == ["100.00", "40.00"]
    assert rows[1]["Feedback comments"].endswith("Total: 4 of 10, which is 40.00 of 100.")
    assert "Scores out of 10 are scaled to its 100." in notes
    assert f"Locked in Moodle:\n  {C.name}" in notes


def test_comments_are_text_and_a_teachers_own_stay(term, monkeypatch, capsys):
    ours = "Marks by question:Code: 3 of 10.Total: 3 of 10."
    comments = {A: "- see me", B: ours, C: f"{ours} Come and see me."}
    moodle(term, Feedback_comments=lambda p: comments.get(p, ""))
    term.book.set_marks("hw", "code", {B.email: Mark(comment='x < y, "z\\"')}, TA)
    monkeypatch.chdir(root := term.book.course.root)
    export(Format.MOODLE, "hw", root / "up.csv")
    grades, second = (d.rows_of((root / f).read_bytes()) for f in ("up.csv", "up-comments.csv"))
    assert [row["Grade"] for row in grades] == ["10.00", "4.00", "10.00"]
    assert "Feedback comments" not in grades[0]
    assert [row["Feedback comments"] for row in second] == [
        "Marks by question:<br>Code: 4 of 10.<br>• x &lt; y, &quot;z\\&quot;<br>Total: 4 of 10.",
    ]
    assert "Upload the file of comments" in capsys.readouterr().out
    export(Format.MOODLE, "hw")
    assert "For a second file" in capsys.readouterr().err


def test_a_comment_that_a_teacher_changed_in_the_middle_is_theirs(term):
    moodle(term)
    sent = {row["Email address"]: row["Feedback comments"] for row in upload(term)[0]}
    sent[A.email] = sent[A.email].replace("Total", "Well done!<br>Total")
    sheet = d.moodle_sheet(SENT, Feedback_comments=lambda p: sent[p.email].replace("<br>", ""))
    assert f"without the comment column, for: {A.name} ({A.email})." in upload(term, sheet=sheet)[1]


@pytest.mark.parametrize(
    ("status", "grade"),
    [
        ("Submitted for grading - 23 hours 30 mins late - Graded -  - ", "8.00"),
        ("Enviado para calificar - 23 horas 30 minutos después", "8.00"),
        ("Enviado - Plazo ampliado hasta: lunes, 29 de marzo de 2027, 17:00 -  - ", "10.00"),
        ("Submitted - 1 hour late - Extension granted until: 28 March 2027, 4:30 PM - ", "9.00"),
        ("Submitted for grading - 22 hours 30 mins late", None),  # another zone, or due date
        ("Submitted for grading - 3 days late", None),
        ("Submitted for grading - Extension granted until: 99 Smarch 2027", None),
    ],
)
def test_a_worksheet_given_at_export_brings_its_deadlines(term, status, grade):
    late = CLASS[4]
    term.take(d.moodle_zip(stated, [late]), d.moodle_sheet([late]))
    rows, notes = upload(term, sheet=d.moodle_sheet([late], Status=lambda p: status))
    assert [row["Grade"] for row in rows] == ([grade] if grade else [])
    assert ("agree with the LMS" in notes) == (not grade)
    assert len(feedback(term, "Moodle")[0]) == bool(grade)


def test_overrides_are_found_in_any_language(term):
    header = "ID,Name,Status,Ab,Fällig,Bis,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),"
    rows = [
        f"Teilnehmer/in{p.lms_id},{p.name},Ja,,{due}.03.2027 17:00,,,10,29.03.2027 09:00,-"
        for p, due in ((A, 27), (B, 30))
    ]
    sheet = "\n".join([f"{header}Zuletzt geändert (Bewertung)", *rows])
    term.take(d.moodle_zip(lambda p: "10", [A, B]), sheet)
    assert [row["Bewertung"] for row in upload(term)[0]] == ["8.00", "10.00"]


def test_a_grade_that_a_teacher_typed_stays(term):
    moodle(term, Grade={A: "10", B: "7,50", C: "", ABSENT: ""}.get)
    rows, notes = upload(term)
    assert [row["Email address"] for row in rows] == [A.email, C.email]
    assert f"--worksheet):\n  {B.name} ({B.email}), 7.50 there and 4.00 here" in notes
    assert len(feedback(term, "Moodle")[0]) == 2
    term.book.set_marks("hw", "code", {C.email: Mark(7)}, TA)
    sheet = d.moodle_sheet(SENT, Grade={A: "10.00", B: "", C: "10.00"}.get)
    assert [row["Grade"] for row in upload(term, sheet=sheet)[0]] == ["10.00", "4.00", "7.00"]


@pytest.mark.parametrize(
    ("there", "shown"), [("0", "0.00"), ("EX", "EX"), ("1,000.5", "1000.50"), ("Late(8)", "8.00")]
)
def test_another_grade_stays_in_any_systems_sheet(term, there, shown):
    term.take(d.canvas_zip(stated, [A]), d.canvas_sheet([A], grade=there))
    rows, notes = upload(term, "Canvas")
    assert not any(row["ID"] for row in rows)
    assert f"{shown} there and 10.00 here" in notes


def test_blind_marking_is_pointed_out(term):
    files = {f"Participant_{A.lms_id}_assignsubmission_file/hw.ipynb": "4"}
    term.take(files, d.moodle_sheet([A], Full_name=None, Email_address=None))
    assert "until you reveal their identities" in upload(term)[1]


def test_canvas_lateness_is_squared_with_a_class_lists_times(term):
    files = {"a_LATE_1_11_hw.ipynb": "4", "b_2_12_hw.ipynb": "4", "c_LATE_3_13_hw.ipynb": "4"}
    files |= {"d_LATE_4_14_hw.ipynb": "4", "e_LATE_5_15_hw.ipynb": "4"}
    times = ["16:30", "17:30", "17:30", "17:00:20"]
    rows = (f"{n},2027-03-27 {time}\n" for n, time in enumerate(times, 1))
    term.take(files, "canvas id,submitted at\n" + "".join(rows) + "5,")
    assert {row["ID"]: row["hw"] for row in upload(term, "Canvas")[0]} == {"3": "3.00", "4": "4.00"}


def test_canvas_feedback_has_names_that_its_re_upload_reads(term):
    term.take({"team_1_5001_900001_hw.ipynb": "4", "b_5002_900002_linkage.ipynb": "4"})
    names = ["team_n1_5001_900001_hw.ipynb", "b_5002_900002_a-linkage.ipynb"]
    assert list(feedback(term, "Canvas")[0]) == names


def test_anonymous_students_of_canvas_get_their_reports(term):
    term.take({"anon_x7Kq2_900001_hw.ipynb": "4"})
    assert "Canvas imports none while it hides names" in upload(term, "Canvas")[1]
    assert list(feedback(term, "Canvas")[0]) == ["anon_x7Kq2_900001_hw.ipynb"]


def test_a_worksheet_at_export_links_students_but_cannot_hide_lateness(term):
    late = CLASS[4]
    term.take(d.moodle_zip(stated, [A, late]))
    rows, notes = upload(term, sheet=d.moodle_sheet([A, late, B]), zero_missing=True)
    assert [row["Email address"] for row in rows] == [A.email]
    assert "shows a late submission" in notes
    assert f"({B.email}), as the worksheet shows a submission that was not graded" in notes
    assert term.scores().keys() == {A.email, late.email}
    assert (term.book.course.reports("hw") / f"{A.email}.html").exists()


def test_a_resubmission_since_the_download_is_held(term):
    moodle(term)
    sheet = d.moodle_sheet([A], **{"Last modified (submission)": lambda p: "2027-03-26 10:00"})
    rows, notes = upload(term, sheet=sheet)
    assert not rows
    assert "shows a later submission" in notes
    assert f"no row of the worksheet is surely theirs:\n  {C.name}" in notes


def test_a_groups_feedback_is_one_file_with_nothing_personal(term):
    files = {"Red_77_assignsubmission_file/hw.ipynb": "4"}
    term.take(files, d.moodle_sheet(SENT, Group=lambda p: "Red"))
    assert list(feedback(term, "Moodle")[0]) == ["Red_77_assignsubmission_file_/feedback.html"]
    term.book.extend("hw", B.email, Extension(days=1), TA)
    pages, notes = feedback(term, "Moodle")
    assert not pages
    assert "so send it from reports/hw/: p10@example.org; p8@example.org; p9@example.org" in notes
    term.book.set_marks("hw", "code", {A.email: Mark(7)}, TA)
    assert "Members' grades differ in: Red." in upload(term)[1]


def test_feedback_reaches_a_student_whose_file_came_by_email(term):
    moodle(term)
    term.take({f"{ABSENT.email}.ipynb": "4"})
    assert "Participant_4807_assignsubmission_file_/feedback.html" in feedback(term, "Moodle")[0]


def test_what_a_spreadsheet_changed_is_put_back(term):
    term.take({"hw_007_attempt_2027-03-01-09-00-00_hw.ipynb": "4"})
    rows, _ = upload(term, "Blackboard", b"Class\nUSERNAME;hw [Total Pts: 2,5] |41\n7;\n")
    assert rows == [{"Username": "007", "hw [Total Pts: 2,5] |41": "1.00"}]


def test_canvas_needs_no_worksheet(term):
    term.take({"a_1_11_hw.ipynb": "4", "b_2_12_hw.zip": "", "c_3_text.html": ""})
    term.book.excuse("hw", "1", True, TA)
    rows, _ = upload(term, "Canvas", column="Homework 1")
    assert rows[0] == {"Student": "a", "ID": "1", "Section": "", "Homework 1": "EX"}
    pages, notes = feedback(term, "Canvas")
    assert list(pages) == ["b_2_12_hw.zip"]
    assert zipfile.ZipFile(io.BytesIO(pages["b_2_12_hw.zip"])).namelist() == ["feedback.html"]
    assert notes.endswith("reports/hw/: 3.")


@pytest.mark.parametrize(
    ("title", "grade", "column", "message"),
    [
        ("HW", "10", None, None),
        ("Week 1: hw", "", None, None),
        ("Week 1: hw", "1", None, "Name it with --column, from: Quiz"),
        ("Lab 1", "", None, "Name it with --column"),
        ("Lab 1", "10", "lab 1", None),
        ("Lab 1", "", "Lab 9", "No one column is called `Lab 9`"),
    ],
)
def test_the_grade_column_is_never_another_assignments(term, title, grade, column, message):
    term.take(d.canvas_zip(stated, SENT), d.canvas_sheet(FEW, title, grade))
    if message:
        with pytest.raises(GraderError, match=message):
            upload(term, "Canvas", column=column)
    else:
        assert upload(term, "Canvas", column=column)[0][2][f"{title} (9001)"] == "10.00"


@pytest.mark.parametrize(
    ("system", "sheet", "message"),
    [
        ("Moodle", None, "The grades go back in Moodle's own worksheet"),
        ("Moodle", d.class_list(), "is not Moodle's own worksheet"),
        ("Moodle", d.moodle_sheet(offset=100), "another assignment's"),
        ("Moodle", d.moodle_sheet(Grade=None), "needs the columns Grade"),
        ("Moodle", d.moodle_sheet(Maximum_grade=None), "grades on a scale"),
        ("Moodle", d.moodle_sheet(maximum="ten"), "`ten`, is not a number"),
        ("Brightspace", b"OrgDefinedId\n#1", "There is no grade column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_worksheet_changes_nothing(term, system, sheet, message):
    term.take(d.moodle_zip(stated, SENT))
    before = term.book.enrolments()
    with pytest.raises(GraderError, match=message):
        upload(term, system, sheet)
    assert term.book.enrolments() == before


def test_the_command_keeps_messages_out_of_the_data(term, monkeypatch, capsys):
    moodle(term)
    monkeypatch.chdir(root := term.book.course.root)
    export(Format.MOODLE, "hw")
    printed = capsys.readouterr()
    assert len(d.rows_of(printed.out.encode())) == 3
    assert "Upload grading worksheet" in printed.err
    for message, to, options in [
        ("one assignment at a time", Format.MOODLE, {}),
        ("no feedback archive", Format.BLACKBOARD, {"name": "hw", "feedback": root / "f.zip"}),
        ("takes only --output", Format.CSV, {"feedback": root / "f.zip"}),
        ("would overwrite gradebook.db-wal", Format.CSV, {"output": root / "gradebook.db-wal"}),
        ("would overwrite course.toml", Format.CSV, {"output": root / "course.toml"}),
        ("would overwrite gradebook.db", Format.CSV, {"output": root / "gradebook.db"}),
        ("cannot be written", Format.MOODLE, {"name": "hw", "feedback": root}),
    ]:
        with pytest.raises(GraderError, match=message):
            export(to, **options)


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_suggested_export_goes_back_to_where_the_work_came_from(term, system):
    term.book.save_outline(outline())
    hand_in(term.book, lms={"system": system})
    command = export_command("hw", term.book.standings("hw"))
    assert f"--to {system.lower()} --output" in command
    assert ("--feedback" in command) == bool(SYSTEMS[system].feedback)


def test_a_moodle_zip_alone_asks_for_the_grading_worksheet(term):
    ids, times = term.take(d.moodle_zip(stated, SENT)).notes
    assert all("“Download grading worksheet”" in note for note in (ids, times))
    assert "names are shown" not in ids and "Submitted at" not in times


def with_bonus(term, score, sender=A):
    asked = outline(code=10, extra=2)
    term.book.save_outline(
        replace(asked, questions=(asked.questions[0], replace(asked.questions[1], bonus=True)))
    )
    questions = [
        QuestionResult(q, q, Verdict.CORRECT, s, p)
        for q, s, p in (("code", score, 10), ("extra", 2, 2))
    ]
    [submission] = (s for s in term.book.submissions("hw") if s.student.name == sender.name)
    term.book.record("hw", submission, submission.read(), Result("hw", tuple(questions)))


def test_a_bonus_fills_up_to_moodles_maximum_and_the_rest_is_named(term):
    moodle(term, maximum="100.00")
    with_bonus(term, 10)
    with_bonus(term, 4, B)
    rows, notes = upload(term)
    assert [row["Grade"] for row in rows] == ["100.00", "60.00"]
    assert rows[0]["Feedback comments"].endswith(
        "Extra (bonus): 2 of 2.<br>Total: 12 of 10, which is 120.00 of 100. "
        "The grade here cannot exceed 100."
    )
    assert f"extra-credit item:\n  {A.name} ({A.email}), 120.00\n" in notes + "\n"
    assert "cannot exceed" not in rows[1]["Feedback comments"]


def test_brightspace_gets_the_whole_bonus(term):
    term.take(d.brightspace_zip(stated, [A]), d.brightspace_sheet([A]))
    with_bonus(term, 10)
    [row], notes = upload(term, "Brightspace")
    assert "12.00" in row.values()
    assert "tick Can Exceed" in notes
