"""Each test runs against both systems, unless it names one."""

import csv
import shutil
from datetime import timedelta
from itertools import product

import pytest

from tests.interop.lms.downloads import zipped
from tests.interop.lms.web.conftest import canvas, either, moodle
from tests.interop.lms.web.moodle_site import REAL
from tests.interop.lms.web.stand_in import DUE, Pupil, Reply
from tests.support import TINY


def replying(when, reply):
    """Stands in for the LMS's answer to any request that has this text."""
    return lambda request, go: reply if when in request.text else go(request)


def override(teacher, who, score, *options):
    teacher("override", "hw", who, "total", "--score", score, "--why", "appeal", *options)


def test_from_handing_in_to_seeing_a_grade(lms, teacher, work):
    ann, bo, cy, di = lms.pupils
    assert "no new work in “HW”, which has 4 students" in teacher("pull", "hw")
    assert "Run `grader pull hw`" in teacher("push", "hw", status=2)
    for pupil, score, hours in ((ann, 10, -1), (bo, 4, 30), (cy, 10, 30)):
        lms.hand_in(pupil, work[score], hours)
    cy.due = DUE + timedelta(days=2)
    assert "Graded 3 submissions from" in teacher("pull", "hw")
    assert "no new work" in teacher("pull", "hw")
    assert len(lms.fetched) == 3

    assert "grader push hw" in teacher("status")
    preview = teacher("push", "hw", answer="n\n")
    assert f"Bo Harrow ({teacher.id_of(bo)}): 20.00, with a new comment and report" in preview
    assert "(--zero-missing gives 0):\n  Di Ñúñez" in preview
    assert "add --yes" in teacher("push", "hw", status=2)
    assert not lms.saves
    assert "Sent and read back: 3 of 3." in teacher("push", "hw", answer="y\n")
    assert lms.grades() == {"ann": 100, "bo": 20, "cy": 100}
    assert "2 days late: 2 off." in lms.comment_of(bo)
    for pupil in (ann, bo, cy):
        assert lms.report_of(pupil).decode() == teacher.report(teacher.id_of(pupil))
    assert "up to date for 3 students.\nThere is nothing to send." in teacher("push", "hw")

    override(teacher, bo.email, 6)
    assert "20.00 to 80.00" in teacher("push", "hw", "--yes", "--zero-missing")
    assert (bo.grade, di.grade, lms.report_of(di), lms.saves) == (80, 0, None, 5)


def test_status_asks_for_a_push_only_while_one_has_work_to_do(lms, teacher, work):
    ann, bo, cy, _ = lms.pupils
    for pupil in (ann, bo, cy):
        lms.hand_in(pupil, work[4])
    lms.type_in(ann, grade=55)
    teacher.sync()
    assert "nothing: the grades were pushed" in teacher("status")
    override(teacher, bo.email, 6)
    teacher("push", "hw", answer="n\n")
    assert "grader push hw" in teacher("status")
    teacher("push", "hw", "--yes")
    assert "grader push" not in teacher("status")
    teacher("excuse", "hw", cy.email, "--why", "ill")
    assert "grader push hw" in teacher("status")
    teacher("push", "hw", "--yes")
    assert "grader push" not in teacher("status")


@either
def test_the_summary_of_scores_leaves_out_the_excused(lms, teacher, work):
    ann, bo, *_ = lms.pupils
    lms.hand_in(ann, work[4])
    teacher("pull", "hw")
    teacher("excuse", "hw", ann.email, "--why", "ill")
    lms.hand_in(bo, work[10])
    assert "mean 10.0, lowest 10," in teacher("pull", "hw")


def test_a_grade_that_stays_in_the_lms_is_named_by_the_push_and_the_totals(lms, teacher, work):
    ann, bo, _, di = lms.pupils
    for pupil in (ann, bo):
        lms.hand_in(pupil, work[4])
    lms.type_in(ann, grade=100)
    lms.type_in(di, grade=70)
    said, ids = teacher.sync(), {pupil.login: teacher.id_of(pupil) for pupil in lms.pupils}
    assert f"left with the grade that is there:\n  {di.name} ({ids['di']}), 70.00\n" in said
    assert said.count(di.name + " (") == 2  # the other is the pull's
    totals = teacher("export", "--to", "csv")
    assert "2 of the scores are not final" in totals
    held = {row["id"]: row["held"] for row in csv.DictReader(totals.splitlines())}
    assert held[ids["ann"]].endswith("(100.00 there and 40.00 here)")
    assert held[ids["di"]].endswith("(70.00 there and 0.00 here)")

    override(teacher, ann.email, 6)
    di.grade = None
    assert "100.00 there" not in teacher("export", "--to", "csv")
    teacher("excuse", "hw", bo.email, "--why", "ill")
    said = teacher("push", "hw", "--yes")
    assert ("who still has 40.00 there" in said) == (lms.kind == "moodle")
    assert "another grade" not in teacher("export", "--to", "csv")


def test_what_changed_since_the_pull_is_never_sent_outdated(lms, teacher, work):
    ann, bo, cy, di = lms.pupils
    for pupil in (ann, bo, cy):
        lms.hand_in(pupil, work[4], 5)
    teacher("pull", "hw")
    lms.hand_in(ann, work[10], 6)
    lms.hand_in(di, work[10], 6)
    lms.extend(bo, DUE + timedelta(days=1))
    lms.pupils.remove(cy)
    said = teacher("push", "hw", "--yes", "--zero-missing")
    assert lms.grades() == {"bo": 40}
    assert said.count("is not graded yet") == 2
    assert "does not list them:\n  Cy Pellam" in said
    assert "To grade the new work, run `grader pull hw`" in said
    bo.time, bo.files = None, {}
    assert "but still counts: Bo Harrow" in teacher.sync()
    assert lms.grades() == {"ann": 90, "bo": 40, "di": 90}


@either
def test_held_work_gets_no_grade_comment_or_report(lms, teacher, work):
    ann, bo, cy, di = lms.pupils
    teacher.set("[lms]", '[limits]\nfile_mb = 1\n[assignments.hw]\ndue = "2026-03-27 12:00"\n[lms]')
    lms.hand_in(ann, work[10], -1)
    lms.hand_in(bo, b"{", -9)
    lms.hand_in(cy, b" " * (2**20 + 1), -9)
    lms.hand_in(di, work[10], -9)
    said = teacher.sync()
    assert "the LMS has it on time, but 2026-03-27 16:00 is 1 day late" in said
    assert "larger than 1 MB" in said
    assert cy.files["hw.ipynb"] not in lms.fetched
    assert (lms.grades(), lms.saves) == ({"di": 100}, 1)


def test_what_a_teacher_typed_stays(lms, teacher, work, monkeypatch):
    ann, bo, cy, di = lms.pupils
    for pupil in lms.pupils:
        lms.hand_in(pupil, work[4])
    lms.type_in(ann, grade=55)
    lms.type_in(bo, comment="<p>See <b>me</b>.</p>")
    assert "55.00 there and 40.00 here" in teacher.sync()
    assert lms.grades() == {"ann": 55, "bo": 40, "cy": 40, "di": 40}
    assert "<p>See <b>me</b>.</p>" in lms.comment_of(bo)
    assert lms.report_of(bo) and not lms.report_of(ann)

    lms.type_in(cy, grade=45)
    lms.type_in(di, comment=(edited := lms.comment_of(di).replace("Total:", "Good! Total:")))
    for pupil in (bo, cy, di):
        override(teacher, pupil.email, 6)

    monkeypatch.setattr("grader.cli.lms._agrees", lambda _: not lms.type_in(bo, grade=1))
    said = teacher("push", "hw", status=1)
    assert "Not as it should be:\n  Bo Harrow" in said
    assert lms.grades() == {"ann": 55, "bo": 1, "cy": 45, "di": 100}
    assert edited in lms.comment_of(di)


def test_a_group_shares_one_download_and_its_marks(lms, teacher, work):
    ann, bo, cy, di = lms.pupils
    ann.group = bo.group = "A/B & co"
    cy.group = di.group = "team_1"
    lms.hand_in(bo, work[4])
    teacher("pull", "hw")
    assert len(lms.fetched) == 1
    override(teacher, ann.email, 3)
    teacher("push", "hw", "--yes")
    assert lms.grades() == {"ann": 70, "bo": 70}
    assert b"Ann Quill" not in lms.report_of(bo) and b"Bo Harrow" not in lms.report_of(ann)
    override(teacher, ann.email, 6, "--alone")
    said = teacher("push", "hw", "--yes")
    if lms.kind == "canvas":
        assert "tick Assign Grades to Each Student Individually" in said
        assert lms.grades() == {"ann": 70, "bo": 70}
        lms.settings["grade_group_students_individually"] = True
        teacher("push", "hw", "--yes")
    assert lms.grades() == {"ann": 100, "bo": 70}


@pytest.mark.parametrize("first", ["files", "pull"])
@pytest.mark.parametrize("blind", [False, True], ids=["named", "blind"])
def test_switching_routes_keeps_ids_and_marks(lms, teacher, work, first, blind):
    lms.blind, ann = blind, lms.pupils[0]
    lms.hand_in(ann, work[4])
    zipped(teacher.root / "all.zip", {lms.zip_name(ann): work[4]})
    routes = [("grade", "hw", "all.zip"), ("pull", "hw")][:: 1 if first == "files" else -1]
    teacher(*routes[0])
    [who] = (who for who, standing in teacher.standings().items() if not standing.missing)
    override(teacher, who, 3)
    teacher(*routes[1])
    said = teacher("push", "hw", "--yes")
    assert (lms.grades(), len(teacher.standings())) == ({"ann": 70}, 4)
    if blind:
        assert "students see no" in said.lower()
        kept = (teacher.root / "gradebook.db").read_bytes()
        assert b"Quill" not in kept and b"@example.org" not in kept
        lms.blind = False
        teacher.sync()
    assert len(teacher.standings()) == 4
    assert teacher.standings()[teacher.id_of(ann)].score == 7
    assert teacher.id_of(ann) == (ann.email if lms.kind == "moodle" else str(ann.id))


def test_a_new_gradebook_knows_our_grades_by_their_comments(lms, teacher, work):
    ann, bo, *_ = lms.pupils
    for pupil in (ann, bo):
        lms.hand_in(pupil, work[4])
    teacher.sync()
    (teacher.root / "gradebook.db").unlink()
    lms.type_in(bo, grade=41)
    for pupil in (ann, bo):
        lms.hand_in(pupil, work[10], -0.5)
    teacher.sync()
    assert lms.grades() == {"ann": 100, "bo": 41}


@either
def test_two_students_with_one_name_and_email_stay_apart(lms, teacher, work):
    ann, bo, *_ = lms.pupils
    bo.login, bo.name = ann.login, ann.name
    for hours in (-2, -1):
        lms.hand_in(ann, work[10], hours)
        lms.hand_in(bo, work[4], hours)
        teacher.sync()
    assert (ann.grade, bo.grade, len(teacher.standings())) == (100, 40, 4)


def test_the_assignment_is_found_by_its_whole_title_or_number(lms, teacher):
    lms.title = "Week 1: Q&A"
    assert "has:\n  77: HW 2" in teacher("pull", "hw", status=2)
    teacher.set("course = 42", 'course = 42\n[lms.assignments]\nhw = "week 1 Q&A"')
    assert "“Week 1: Q&A”" in teacher("pull", "hw")
    teacher.set('"week 1 Q&A"', number := "1" if lms.kind == "moodle" else "9001")
    assert "“Week 1: Q&A”" in teacher("pull", "hw")
    shutil.copytree(teacher.root / "solutions/hw", teacher.root / "solutions" / number)
    assert "has:\n  77: HW 2" in teacher("pull", number, status=2)  # a name is not the LMS's number
    teacher.set(f"hw = {number}", f'hw = "{number}"')
    teacher.set(lms.kind, lms.kind.title())
    assert "“Week 1: Q&A”" in teacher("pull", "hw")
    teacher.set("course = 42", "course = 43")
    assert "not enrolled in course 43" in teacher("pull", "hw", status=2)


@either
def test_an_extension_that_is_granted_or_taken_back_moves_the_score(lms, teacher, work):
    lms.hand_in(ann := lms.pupils[0], work[10], 5)
    teacher("pull", "hw")
    for due, move in ((DUE + timedelta(days=1), "9 to 10"), (DUE, "10 to 9")):
        lms.extend(ann, due)
        assert f"deadline moved:\n  Ann Quill ({teacher.id_of(ann)}): {move}" in teacher(
            "pull", "hw"
        )


@either
def test_a_deadline_that_only_the_lms_has_can_be_extended(lms, teacher, work):
    lms.hand_in(ann := lms.pupils[0], work[10], 30)
    teacher("pull", "hw")
    assert "now 9 of 10" in teacher("extend", "hw", ann.email, "--days", 1, "--why", "ill")


@moodle
def test_work_from_the_wrong_assignment_gives_way_though_it_is_later(lms, teacher, work):
    lms.hand_in(ann := lms.pupils[0], work[4], -1)
    teacher("pull", "hw")
    lms.settings["cmid"] = 5
    lms.hand_in(ann, work[10], -9)
    assert "replaces what came from another assignment" in teacher.sync()
    assert ann.grade == 100


@either
def test_next_years_class_is_kept_out(lms, teacher):
    teacher("pull", "hw")
    lms.pupils = [Pupil(7001, "eve", "Eve Brevik")]
    assert "nobody in “HW” is in the gradebook" in teacher("pull", "hw", status=2)


@pytest.mark.parametrize("arrives", [True, False], ids=["answer", "request"])
def test_a_save_that_is_lost_is_settled_by_reading_back(lms, teacher, work, arrives):
    ann = lms.pupils[0]
    lms.hand_in(ann, work[10])
    teacher("pull", "hw")

    def losing(request, answer):
        reply = answer(request) if arrives or not lms.is_save(request) else None
        return None if lms.is_save(request) else reply

    lms.intercept = losing
    said = teacher("push", "hw", "--yes", status=int(not arrives))
    assert ("the grade and the comment and the report did not take" in said) != arrives
    lms.intercept = None
    teacher("push", "hw", "--yes")
    assert (ann.grade, lms.saves) == (100, 1)


@either
def test_a_connection_lost_halfway_loses_nothing(lms, teacher, work):
    for pupil in lms.pupils:
        lms.hand_in(pupil, work[4])
    last = str(lms.pupils[-1].files["hw.ipynb"])
    lms.intercept = lambda r, go: None if last in r.path else go(r)
    assert "the connection was lost" in teacher("pull", "hw", status=2)
    assert not (teacher.root / "gradebook.db").exists()
    lms.intercept = None
    teacher("pull", "hw")
    lms.intercept = lambda r, go: None if lms.saves else go(r)
    assert "Another push sends only what is missing" in teacher("push", "hw", "--yes", status=2)
    lms.intercept = None
    teacher("push", "hw", "--yes")
    assert (list(lms.grades().values()), lms.saves) == ([40] * 4, 4)


def test_limits_and_passing_faults_are_waited_out(lms, teacher, work):
    lms.hand_in(lms.pupils[0], work[10])
    limits = [
        Reply(b"403 Forbidden (Rate Limit Exceeded)", 403),
        Reply(b"", 429, {"Retry-After": 0}),
    ]
    faults = [*limits, Reply(b"", 503), Reply(b"[", 200, {"Content-Length": 9}), None]
    seen = {}

    def every_other_time(request, go):
        seen[key] = turn = seen.get(key := (request.path, repr(request.fields)), 0) + 1
        is_write = lms.is_save(request) or request.path.endswith(("upload.php", "/files"))
        return (
            (limits if is_write else faults)[len(seen) % (2 if is_write else 5)]
            if turn % 2
            else go(request)
        )

    lms.intercept = every_other_time
    teacher.sync()
    assert (lms.grades(), lms.saves) == ({"ann": 100}, 1)
    for reply, message in [
        (limits[0], "too many requests"),
        (Reply(b"", 502), "answered with error 502"),
        (Reply(b"<html>Back soon"), "did not answer as"),
    ]:
        lms.intercept = lambda *_, reply=reply: reply
        assert message in teacher("pull", "hw", status=2)


def test_a_file_that_does_not_come_is_held_and_fetched_again(lms, teacher, work):
    lms.hand_in(lms.pupils[0], work[10])
    lms.intercept = lambda r, go: Reply(b"{}") if lms.is_download(r) else go(r)
    assert "`hw.ipynb` could not be fetched" in teacher.sync()
    assert not lms.saves
    lms.intercept = None
    teacher.sync()
    assert lms.grades() == {"ann": 100}


@either
def test_too_much_new_work_is_refused_before_it_is_fetched(lms, teacher):
    teacher.set("[lms]", "[limits]\narchive_mb = 1\n[lms]")
    lms.hand_in(lms.pupils[0], bytes(2**20 + 1))
    assert "`archive_mb`" in teacher("pull", "hw", status=2)
    assert not lms.fetched


def test_a_grade_type_without_points_is_refused(lms, teacher, work):
    lms.hand_in(lms.pupils[0], work[10])
    lms.settings |= {"grade": -2, "grading_type": "pass_fail"}
    teacher("pull", "hw")
    assert "not graded in points" in teacher("push", "hw", "--yes", status=2)


@moodle
def test_a_teachers_files_stay_and_a_lost_report_goes_again(lms, teacher, work):
    ann = lms.pupils[0]
    lms.hand_in(ann, work[10])
    lms.feedback[ann]["notes.pdf"] = lms.store(b"notes")
    lms.type_in(ann, comment="Well done")
    assert "A teacher's comment stays in place of ours" in teacher.sync()
    del lms.feedback[ann]["feedback.html"]
    assert "100.00 as before, with a new report" in teacher("push", "hw", "--yes")
    assert lms.report_of(ann) and lms.stored[lms.feedback[ann]["notes.pdf"]] == b"notes"


@moodle
@pytest.mark.parametrize("told", [True, False])
def test_a_grade_that_moodle_ignores_is_named(lms, teacher, work, told):
    lms.hand_in(ann := lms.pupils[0], work[10])
    lms.locked, lms.tells_of_locks = {ann}, told
    teacher("pull", "hw")
    said = teacher("push", "hw", "--yes", status=int(not told))
    assert ("Locked or overridden" if told else "the grade did not take") in said
    assert lms.saves != told


@moodle
def test_a_marking_workflow_hides_comments_from_us_too(lms, teacher, work):
    ann, bo, *_ = lms.pupils
    lms.settings["markingworkflow"], lms.states[ann] = 1, "inreview"
    for pupil in (ann, bo):
        lms.hand_in(pupil, work[4])
    lms.type_in(bo, comment="See me.")
    said = teacher.sync()
    for text in ("until it is released", "Only their grades could be read", "until you release it"):
        assert text in said
    lms.requests.clear()
    assert "nothing to send" in teacher("push", "hw")
    assert sum(request.fields.get("since") == "0" for request in lms.requests) == 1
    override(teacher, ann.email, 6)
    teacher("push", "hw", "--yes")
    assert (lms.grades(), lms.states[ann]) == ({"ann": 100}, "inreview")
    lms.states = dict.fromkeys((ann, bo), "released")
    assert "release" not in teacher("push", "hw", "--yes")
    assert (bo.grade, lms.comment_of(bo), lms.states[bo], lms.saves) == (
        40,
        "See me.",
        "released",
        3,
    )


@moodle
def test_status_asks_for_the_push_that_follows_a_release(lms, teacher, work):
    lms.settings["markingworkflow"] = 1
    lms.hand_in(ann := lms.pupils[0], work[4])
    assert "Push again once they are released" in teacher.sync()
    assert "grader push hw" in teacher("status")
    lms.states[ann] = "released"
    teacher("push", "hw")
    assert "grader push" not in teacher("status")


@moodle
def test_a_grade_that_reopens_the_attempt_goes_once(lms, teacher, work):
    lms.settings["attemptreopenmethod"] = "automatic"
    lms.hand_in(lms.pupils[0], work[4])
    teacher.sync()
    assert "no longer" not in teacher.sync()
    assert (lms.grades(), lms.saves) == ({"ann": 40}, 1)


@moodle
def test_moodles_errors_come_with_status_200(lms, teacher, work):
    lms.hand_in(ann := lms.pupils[0], work[4])
    lms.feedback[ann]["notes.pdf"] = lms.store(b"notes")
    lms.type_in(ann)
    teacher("pull", "hw")
    for when, reply, status, message in [
        ("upload.php", [{"error": "Too large"}], 1, "refused `feedback.html`: Too large"),
        ("pluginfile.php", b"", 1, "file `notes.pdf` could not be kept"),
        ("save_grade", {"errorcode": "nopermissions", "message": "No."}, 1, "refused: No (noperm"),
        ("get_participant", {"errorcode": "userisfilteredout"}, 2, "Clear your filters"),
        ("get_assignments", {"errorcode": "sitemaintenance"}, 2, "down for maintenance"),
    ]:
        lms.intercept = replying(when, Reply(reply))
        assert message in teacher("push", "hw", "--yes", status=status)
    assert not lms.saves


@moodle
def test_a_namesake_from_a_bare_zip_is_not_guessed(lms, teacher, work):
    ann, bo, cy, _ = lms.pupils
    bo.name = ann.name
    zipped(teacher.root / "all.zip", {lms.zip_name(pupil): work[4] for pupil in (ann, cy)})
    teacher("grade", "hw", "all.zip")
    lms.get_user_mappings = lambda _: REAL["no access"]  # as for a non-editing teacher
    said = teacher.sync()
    assert "a student of that name with no id in common: Ann Quill" in said
    assert "Matched by name, as no id was shared: Cy Pellam" in said
    assert lms.grades() == {"cy": 40}


@moodle
def test_a_draft_is_graded_and_named(lms, teacher, work):
    lms.hand_in(lms.pupils[0], work[4])
    submitted = lms._submission
    lms._submission = lambda pupil: submitted(pupil) | {"status": "draft"}
    assert "still a draft: Ann Quill (ann@example.org)." in teacher("pull", "hw")


@moodle
def test_feedback_types_that_are_off_are_named(lms, teacher, work):
    lms.settings["configs"] = []
    lms.hand_in(ann := lms.pupils[0], work[4])
    said = teacher.sync()
    assert "tick Feedback comments" in said and "tick Feedback files" in said
    assert (ann.grade, lms.comment_of(ann), lms.report_of(ann)) == (40, "", None)


@canvas
def test_canvass_own_policies(lms, teacher, work):
    ann, bo, cy, di = lms.pupils
    for pupil in lms.pupils:
        lms.hand_in(pupil, work[10], 30)
    lms.facts[ann]["late_policy_status"] = "none"
    lms.facts[bo] |= {"late_policy_status": "late", "seconds_late": 3600}
    cy.grade = 0  # for missing work, by nobody
    teacher("pull", "hw")
    teacher("excuse", "hw", di.email, "--why", "ill")
    lms.deducts = True
    assert "Canvas would add its own late penalty" in teacher("push", "hw", "--yes")
    assert (lms.grades(), lms.facts[di]["excused"]) == ({"ann": 100, "cy": 0}, True)
    lms.deducts = False
    teacher("push", "hw", "--yes")
    assert lms.grades() == {"ann": 100, "bo": 90, "cy": 80}
    lms.settings["moderated_grading"] = True
    assert "moderated" in teacher("push", "hw", status=2)


@canvas
def test_an_excused_member_does_not_hold_up_a_group(lms, teacher, work):
    ann, bo, *_ = lms.pupils
    ann.group = bo.group = "Red"
    lms.hand_in(ann, work[10])
    lms.facts[bo]["excused"] = True
    assert "EX there" in teacher.sync()
    assert lms.grades() == {"ann": 100}


def test_a_hand_in_without_files_is_held(lms, teacher):
    lms.pupils[0].time = DUE
    assert "Held back:\n  Ann Quill" in teacher.sync()


@canvas
@pytest.mark.parametrize("author", [5001, None], ids=["named", "anonymous"])
def test_a_student_cannot_pass_a_teachers_grade_off_as_ours(lms, teacher, work, author):
    lms.hand_in(ann := lms.pupils[0], work[10])
    lms.type_in(ann, 0, "Marks by question:\nTotal: 0 of 10.", author=author)
    teacher.sync()
    assert ann.grade == 0


@canvas
def test_a_member_is_excused_before_the_group_is_graded(lms, teacher, work, monkeypatch):
    monkeypatch.setattr("grader.interop.lms.web.service._AT_ONCE", 1)
    ann, bo, *_ = lms.pupils
    ann.group = bo.group = "Red"
    lms.hand_in(ann, work[10])
    teacher("pull", "hw")
    teacher("excuse", "hw", bo.email, "--why", "ill")
    teacher("push", "hw", "--yes")
    assert (lms.grades(), lms.facts[bo]["excused"]) == ({"ann": 100}, True)


def test_a_comment_that_looks_like_html_arrives_whole_and_once(lms, teacher, work):
    lms.hand_in(ann := lms.pupils[0], work[4])
    teacher("pull", "hw")
    override(teacher, ann.email, 3, "--comment", "It is a <class 'list'>.")
    teacher("push", "hw", "--yes")
    assert "class" in lms.comment_of(ann)
    assert "nothing to send" in teacher("push", "hw")


@canvas
@pytest.mark.parametrize("relief", ["free days", "extension"])
def test_canvas_may_not_penalise_what_the_course_forgives(lms, teacher, work, relief):
    lms.hand_in(ann := lms.pupils[0], work[10], 5)
    teacher.set("percent_per_day = 10", "")
    teacher("pull", "hw")
    if relief == "extension":
        teacher("extend", "hw", ann.email, "--days", 1, "--why", "ill")
    else:
        teacher.set("[late]", "[late]\npercent_per_day = 10\nfree_days = 3")
    lms.deducts = True
    assert "Canvas would add its own late penalty" in teacher("push", "hw", "--yes")
    assert not lms.saves


@canvas
def test_a_next_page_on_another_host_is_not_asked_for(lms, teacher):
    lms.named = lms.storage.url
    assert f"points to {lms.storage.url}" in teacher("pull", "hw", status=2)
    assert not lms.storage.requests


@canvas
def test_an_upload_that_goes_wrong_is_named(lms, teacher, work):
    lms.hand_in(lms.pupils[0], work[10])
    teacher("pull", "hw")
    for when, body in product(["/comments/files", "create_success"], [b"{}", b"<html>"]):
        lms.intercept = replying(when, Reply(body))
        assert "did not take. Canvas would not store" in teacher("push", "hw", "--yes", status=1)


def test_attempts_that_no_pull_saw_compete_for_best(lms, teacher, work):
    lms.keeps_attempts, ann = True, lms.pupils[0]
    lms.hand_in(ann, work[10], -2)
    lms.hand_in(ann, work[4], -1)
    teacher.sync()
    assert (ann.grade, len(lms.fetched)) == (40, 2)  # one notebook, and the report
    teacher.set("[late]", 'attempt = "best"\n[late]')
    first = str(ann.earlier[0].files["hw.ipynb"])
    lms.intercept = replying(first, Reply(b""))
    assert "Held back:\n  Ann Quill" in teacher.sync()
    lms.intercept = None
    assert "early feedback to 1 student" in teacher("pull", "hw", "--early-feedback")
    assert "nothing to send" not in teacher("push", "hw", "--yes")
    assert ann.grade == 100
    assert "no new work" in teacher("pull", "hw")


@moodle
def test_free_days_follow_what_the_lms_has_of_earlier_assignments(lms, teacher, work):
    """The stand-in has the same work in both, and the other falls due a day earlier."""
    shutil.copytree(teacher.root / "solutions/hw", teacher.root / "solutions/first")
    teacher.set("[lms]", "free_days = 2\n[lms]")
    teacher.set("course = 42", 'course = 42\nassignments = {first = "HW 2"}')
    lms.hand_in(ann := lms.pupils[0], work[10], 5)
    first_due = DUE - timedelta(days=1)

    def with_its_own_deadline(request, go):
        reply = go(request)
        if request.fields.get("assignid") == "2" and "duedate" in reply.body:
            reply.body["duedate"] = int(first_due.timestamp())
        return reply

    lms.intercept = with_its_own_deadline
    assert "earlier work that is not final: `first`" in teacher.sync()
    assert not lms.saves
    teacher("pull", "first")
    teacher("push", "hw", "--yes")
    assert ann.grade == 90
    first_due += timedelta(hours=12)
    assert "deadline moved:\n  Ann Quill" in teacher("push", "hw", "--yes")
    assert ann.grade == 100


@moodle
def test_scores_from_before_an_edit_of_the_assignment_are_not_sent(lms, teacher, work):
    lms.hand_in(ann := lms.pupils[0], work[4])
    teacher("pull", "hw")
    teacher.write(TINY.replace("points=6", "points=4"))
    assert "was graded. Run `grader pull hw`" in teacher("push", "hw", "--yes", status=2)
    teacher.set("[lms]", '[mail]\nhost = "localhost"\nsender = "ml@example.org"\n[lms]')
    for command in (["mail", "hw"], ["export", "hw", "--to", "moodle"]):
        assert "was graded. Run `grader grade hw`" in teacher(*command, status=2)
    assert "was graded. Run `grader grade hw`" in teacher("export", "--to", "csv")
    teacher.sync()
    assert (ann.grade, lms.saves) == (50, 1)
    assert "has changed since" not in teacher("export", "solutions/hw", "--to", "csv")
    teacher.write(TINY.replace("### END SOLUTION", ""))
    assert "has changed since" in teacher("export", "hw", "--to", "csv")


@moodle
@pytest.mark.parametrize("blind", ["first", "hw"])
def test_hidden_names_give_nobody_their_free_days_twice(lms, teacher, work, blind):
    shutil.copytree(teacher.root / "solutions/hw", teacher.root / "solutions/first")
    teacher.set("[lms]", "free_days = 1\n[lms]")
    teacher.set("course = 42", 'course = 42\nassignments = {first = "HW"}')
    lms.hand_in(ann := lms.pupils[0], work[10], 5)
    for name in ("first", "hw"):
        lms.blind = name == blind
        teacher("pull", name)
    teacher.set('first = "HW"', "")
    (teacher.root / "solutions/first").rename(teacher.root / "away")  # so it is not pulled again
    assert "its free late days depend on `first`" in teacher("push", "hw", "--yes")
    assert "its free late days depend on `first`" in teacher("export", "hw", "--to", "json")
    (teacher.root / "away").rename(teacher.root / "solutions/first")
    teacher.set("{}", '{first = "HW"}')
    lms.blind = False
    teacher("pull", "first")
    teacher.sync()
    assert (ann.grade, lms.saves) == (90, 1)
