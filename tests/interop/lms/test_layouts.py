import zipfile

import pytest

from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.interop.lms import intake
from tests.gradebook.samples import course_with
from tests.interop.lms import downloads as d
from tests.interop.lms.downloads import CLASS, PRESENT, stated

A, B, C, D = CLASS[8:12]


def said(taken):
    return "\n".join(taken.notes + taken.unmatched)


@pytest.mark.parametrize(
    ("system", "files", "key"),
    [
        ("Blackboard", d.blackboard_zip, "username"),
        ("Brightspace", d.brightspace_zip, "username"),
        ("Gradescope", d.gradescope_zip, "number"),
        ("nbgrader", d.nbgrader_zip, "username"),
    ],
)
def test_an_unpacked_download_gives_ids_and_times(term, tmp_path, system, files, key):
    with zipfile.ZipFile(d.zipped(tmp_path / "all.zip", files(stated))) as archive:
        archive.extractall(tmp_path / "downloads" / "unpacked")
    (tmp_path / "downloads" / "grades.csv").touch()
    taken = term.take(tmp_path / "downloads")
    assert (taken.system, taken.unmatched) == (system, [])
    assert term.scores() == {getattr(p, key): p.score for p in PRESENT}


@pytest.mark.parametrize(
    "form",
    [
        "{name}_{n}_assignsubmission_file/sub/hw.ipynb",
        "{name}_{n}_assignsubmission_file_/hw.ipynb",
        "{name}_{n}_assignsubmission_file_my_12_hw.ipynb",
        "Participant_{n}_assignsubmission_file/hw.ipynb",
        "Teilnehmerin_{n}_assignsubmission_file/hw.ipynb",
        "Team Red-{name}_{n}_assignsubmission_file_/hw.ipynb",
    ],
)
def test_every_moodle_layout(term, form):
    files = {form.format(name=p.name, n=p.lms_id): stated(p) for p in PRESENT}
    taken = term.take(files, d.moodle_sheet())
    assert term.scores() == {p.email: p.score for p in PRESENT}
    assert {s.student.name for s in taken.submissions} == {p.name for p in PRESENT}
    assert [s.id for s in term.absent()] == ["p19@example.org", "p7@example.org"]
    assert not said(taken)


def test_a_moodle_group_is_found_by_name_though_its_id_is_a_participants(term):
    groups = {A: "Team_Red", B: "Team_Red", C: "Default group", D: "Blue"}
    files = {
        f"Team Red_{D.lms_id}_assignsubmission_file/hw.ipynb": "10",
        "Default group_assignsubmission_file/hw.ipynb": "4",
        "Green_assignsubmission_file/hw.ipynb": "1",
    }
    taken = term.take(files, d.moodle_sheet(groups, Group=groups.get))
    assert term.scores() == {A.email: 10, B.email: 10, C.email: 4}
    assert [student.id for student in term.absent()] == [D.email]
    assert taken.unmatched == ["Green: it names no student, nor a group of the --worksheet."]


def test_a_lab_group_does_not_share_one_students_work(term):
    term.take({"a.ipynb": "10", "Pair 2.ipynb": "4"}, "id,group\na,Lab\nb,Lab\nc,Pair 2\nd,Pair 2")
    assert term.scores() == {"a": 10, "c": 4, "d": 4}
    assert term.book.teams("hw") == {"c": ["c", "d"], "d": ["c", "d"]}


def test_a_groups_one_time_holds_for_every_member(term):
    sheet = "id,group,submitted at\nc,Pair,2027-03-30 09:00\nd,Pair,"
    first, second = term.take({"Pair.ipynb": "4"}, sheet).submissions
    assert first.submitted_at and second.submitted_at == first.submitted_at


def test_canvas_groups(term):
    files = {f"teamred_{A.lms_id}_7_hw.ipynb": "10"}
    taken = term.take(files, d.canvas_sheet())
    assert "as teamred. To share a group's grade" in said(taken)
    groups = [
        ["name", "canvas_user_id", "group_name"],
        *([p.name, p.lms_id, "Team Red"] for p in (A, B)),
    ]
    term.take(files, d.table(groups))
    assert term.scores() == {A.lms_id: 10, B.lms_id: 10}


def test_gradescope_partners_share_and_lost_folders_are_named(term):
    metadata = "s1:\n :submitters:\n - :sid: 007\n - :email: B@x.org\n :created_at: soon\n"
    metadata += "s2:\n :submitters:\n - :sid: 8\n"
    files = {"submission_metadata.yml": metadata, "s1/a.ipynb": "4", "s3/a.ipynb": "1"}
    taken = term.take(files)
    assert term.scores() == {"007": 4, "b@x.org": 4}
    assert term.book.teams("hw")["007"] == ["007", "b@x.org"]
    for text in ("`s2`, which has no files", "`s1` has no usable time", "s3: it is nobody's"):
        assert text in said(taken)
    with pytest.raises(GraderError, match="is damaged"):
        term.take(files | {"submission_metadata.yml": "- ["})


def test_work_that_the_autograder_left_for_staff_is_named(term):
    flags = {"Ann": "{extra_data: {needs_staff: true}}", "Bo": "{extra_data: {needs_staff: false}}"}
    flags |= {"Cy": "", "Di": "{extra_data: }"}
    metadata = "".join(
        f"{who}:\n :submitters:\n - :name: {who}\n   :sid: {who}\n :results: {results}\n"
        for who, results in flags.items()
    )
    files = {f"{who}/a.ipynb": "4" for who in flags} | {"submission_metadata.yml": metadata}
    assert "may have them as 0: Ann. Settle" in said(term.take(files))


def test_blackboard_trusts_its_sidecar_but_not_a_foreign_zone(term):
    files = d.blackboard_attempt(A, "10", d.LATE, zone="EST")
    sidecar, notebook = files
    files = {sidecar: files[sidecar].replace(notebook, "x~1.ipy"), "x~1.ipy": "10"}
    files |= d.blackboard_attempt(A, "4", d.ON_TIME, zone="EST")
    files[f"Home_work 1_{B.username}_attempt_2027-03-01-00-00-00_hw.ipynb"] = "4"
    taken = term.take(files)
    assert term.scores() == {A.username: 10, B.username: 4}
    assert "is in EST, which is not the `timezone`" in said(taken)


def test_attempts_in_an_unknown_order_are_reported(term):
    taken = term.take({f"5-9 - Oren Quill - {day} maart 2027 10:00/a.ipynb": "4" for day in (3, 4)})
    assert not taken.submissions
    assert ["no record says which" in line for line in taken.unmatched] == [True, True]


def test_nbgrader_lists_the_absent_and_needs_the_assignments_name(term):
    files = d.nbgrader_zip(stated) | {"source/hw/hw.ipynb": "10"}
    term.take(files)
    assert [student.id for student in term.absent()] == ["u_07", "u_19"]
    with pytest.raises(GraderError, match="no folder `knn`, only hw, ps0"):
        term.take(d.nbgrader_zip(stated), name="knn")


@pytest.mark.parametrize(
    "names",
    [
        ["ann_2027_11_hw.ipynb", "bob_2027_12_hw.ipynb"],
        ["ann_12_2027_hw.ipynb", "bob_13_2027_hw.ipynb"],
        ["ann/x_1_22_hw.ipynb", "bob/Bob_4_assignsubmission_file/hw.ipynb"],
        ["submitted/ann/hw/a.ipynb", "submitted/bob/mine/a.ipynb"],
        ["2026-27 - ML - Spring 2027/ann.ipynb", "2026-27 - ML - Spring 2027/bob.ipynb"],
        ["Ann.ipynb", "ann.ipynb"],
        ["007.ipynb", "7.ipynb"],
    ],
)
def test_a_plain_folder_is_not_taken_for_an_lms(term, names):
    for _ in range(2):
        assert term.take(dict(zip(names, "14", strict=True))).system == "folder"
        assert sorted(term.scores().values()) == [1, 4]


def test_times_without_a_zone_are_not_used_but_still_order_attempts(tmp_path):
    files = d.brightspace_zip(stated, CLASS[:1])
    course = course_with(tmp_path)
    with (
        Gradebook.open(course) as book,
        intake(book, "hw", d.zipped(tmp_path / "z.zip", files)) as taken,
    ):
        [submission] = taken.submissions
        assert (submission.submitted_at, submission.read()["hw.ipynb"]) == (None, b"10")
        assert "name no time zone" in said(taken)
        assert "Only the latest attempt counts for: Mira Tolvane" in said(taken)
    assert not course.gradebook.exists()


def test_times_without_a_zone_are_refused_where_lateness_costs_points(tmp_path):
    policy = "[late]\npercent_per_day = 10\n[assignments.hw]\ndue = 2027-03-25T17:00:00Z"
    download = d.zipped(tmp_path / "z.zip", d.brightspace_zip(stated, CLASS[:1]))
    with (
        Gradebook.open(course_with(tmp_path, policy)) as book,
        pytest.raises(GraderError, match=r"the late penalty needs one\. Put a line"),
        intake(book, "hw", download),
    ):
        pass


def test_lateness_is_never_guessed(term):
    taken = term.take(d.canvas_zip(stated), d.canvas_sheet())
    assert term.scores() == {p.lms_id: float(stated(p)) for p in PRESENT}
    assert "No time came with 28" in said(taken)
    assert "Canvas calls these late" in said(taken)
    assert "--replace sets other attempts aside" in said(
        term.take(d.canvas_zip(stated), replaces=True)
    )


def test_drafts_are_pointed_out(term):
    status = {A: "Draft (not submitted)", B: "Submitted for grading"}
    taken = term.take(d.moodle_zip(stated, status), d.moodle_sheet(status, Status=status.get))
    assert f"still a draft: {A.name} (4808)." in said(taken)


@pytest.mark.parametrize(
    ("name", "user"),
    [
        ("team_1_5001_900001_hw.ipynb", "5001"),
        ("team_1_LATE_5001_900001_hw.ipynb", "5001"),
        ("lab_2027_3_b_5001_900001_hw.ipynb", "5001"),
        ("7_5001_900001_hw.ipynb", "5001"),
        ("team_1_5001_text.html", "5001"),
        ("team_1_42_900001_hw.ipynb", "42"),
        ("ann_42_900001_1_hw.ipynb", "42"),
        ("ann_5001_900001_20270325_hw_1_2_a.ipynb", "5001"),
    ],
)
def test_numbers_in_a_canvas_name_are_not_taken_for_ids(term, name, user):
    assert [each.student.id for each in term.take({name: "4"}).submissions] == [user]


def test_the_class_list_settles_which_number_is_the_canvas_id(term):
    term.take({"room_4410_5001_900001_hw.ipynb": "4"}, "canvas id,name\n5001,Ann")
    assert term.scores() == {"5001": 4}


def test_moodle_groups_with_like_names_stay_apart(term):
    groups = {A: "Team 1.1", B: "Team 11", C: "X/Y", D: "XY"}
    files = {"Team 1.1_7": "10", f"XY_{C.lms_id}": "4"}
    files = {f"{name}_assignsubmission_file/hw.ipynb": data for name, data in files.items()}
    taken = term.take(files, d.moodle_sheet(groups, Group=groups.get))
    assert term.scores() == {A.email: 10}
    assert "XY_4810: it names no student" in said(taken)
