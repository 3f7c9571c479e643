import io
import random
import sqlite3
import zipfile
from contextlib import closing

import pytest

from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.results.record import Output
from grader.roster import Student, Submission
from tests.gradebook.samples import course_with, hand_in, outline, result

MONDAY, TUESDAY, FRIDAY = (f"2027-03-{day}T10:00Z" for day in (22, 23, 26))


def test_everything_comes_back_as_it_went_in(book):
    outputs = (Output("image/png", "A" * 9000), Output("text/plain", "\ud800\0é" * 400))
    graded = result(essay="lone \udc80 and 李", outputs=outputs)
    assert hand_in(book, graded=graded, data=b"\xff\0") == []
    book.attach("hw", "worksheet", b"a;b")
    with Gradebook.open(book.course) as again:
        assert again.result("hw", "s1") == graded
        assert again.outline("hw") == outline()
        assert again.answers("hw", "essay")[0].text == graded.questions[1].answer
        assert again.attachment("hw", "worksheet") == b"a;b"
        assert again.attachment("hw", "other") is None
        [submission] = again.submissions("hw")
    assert submission.read() == {"a.ipynb": b"\xff\0"}


def test_a_regrade_reports_its_effect_and_blanks_erase_nothing(book):
    ada = Student("s1", "Ada", "ada@example.org")
    hand_in(book, ada, result(2), at=MONDAY, lms={"participant": "007"})
    [change] = hand_in(book, "s1", result(5), lms={"participant": "", "group": "g"})
    assert (change.student, change.question, change.delta) == (ada, "code", 3)
    standing = book.standing("hw", "s1")
    assert (standing.submitted_at.day, standing.score) == (22, 5)
    assert standing.lms == {"participant": "007", "group": "g"}
    assert len(book.attempts("hw", "s1")) == 1


@pytest.mark.parametrize("rule", ["latest", "best"])
def test_a_mended_copy_with_no_time_is_as_late_as_the_attempt_before(tmp_path, rule):
    late = f'attempt = "{rule}"\n[late]\npercent_per_day = 10\n[assignments.hw]\ndue = {TUESDAY}'
    with Gradebook.open(course_with(tmp_path, late.replace("00Z", "00:00Z"))) as book:
        book.save_outline(outline())
        hand_in(book, graded=result(0), data=b"damaged", at=FRIDAY)
        for copy in (b"mended", b"mended again"):
            hand_in(book, graded=result(6), data=copy)
            assert book.standing("hw", "s1").days_late == 3
        hand_in(book, graded=result(6), data=b"mended again", at="2027-03-27T10:00Z")
        hand_in(book, graded=result(6), data=b"mended", at="2027-03-27T10:00Z")
        assert book.standing("hw", "s1").days_late == 4


def test_an_older_attempt_never_displaces_a_later_one(book):
    hand_in(book, graded=result(2), data=b"new", at=TUESDAY)
    assert hand_in(book, graded=result(6), data=b"old", at=MONDAY) == []
    assert hand_in(book, graded=result(6), data=b"old") == []
    new, old = book.attempts("hw", "s1")
    assert (new.current, new.score, old.current) == (True, 2, False)
    assert book.result("hw", "s1", old.id).score == 6
    assert hand_in(book, graded=result(6), data=b"old", at=FRIDAY)[0].delta == 4


def test_known_files_never_displace_a_newer_attempt(book):
    hand_in(book, data=b"download")
    hand_in(book, data=b"emailed")
    for time in (None, MONDAY, MONDAY):
        hand_in(book, data=b"download", at=time)
        assert book.submissions("hw")[0].read() == {"a.ipynb": b"emailed"}


def test_big_things_are_stored_once_and_replaced_figures_are_freed(book):
    def regrade(who, letter):
        figure = (Output("image/png", letter * 100_000),)
        hand_in(book, who, result(outputs=figure), data=b"d" * 100_000)
        with closing(sqlite3.connect(book.course.gradebook)) as db:
            return db.execute("SELECT sum(length(data)) / 100000 FROM blobs").fetchone()[0]

    steps = [("s1", "A"), ("s2", "A"), ("s1", "B"), ("s2", "B")]
    assert [regrade(*step) for step in steps] == [2, 2, 3, 2]
    assert book.result("hw", "s1").questions[0].outputs[0].data == "B" * 100_000


def test_a_student_is_found_by_the_start_of_an_email_unless_that_is_in_doubt(book):
    emails = {"s1": "fay@a.org", "s2": "li@a.org", "s3": "li@b.org", "s4": "s1@a.org"}
    for who, email in emails.items():
        book.enrol("hw", Student(who, "", email), {})
    assert [book.find_student(text).id for text in ("Fay", "s1")] == ["s1", "s1"]
    with pytest.raises(GraderError, match="fits 2 students"):
        book.find_student("li")


def test_unknown_names_are_explained(book):
    book.enrol("hw", Student("s2"), {})
    with pytest.raises(GraderError, match="Did you mean `hw`"):
        book.standings("hw1")
    with pytest.raises(GraderError, match="not listed"):
        book.standing("hw", "s1")
    with pytest.raises(GraderError, match="no such submission"):
        book.result("hw", "s2")


def test_two_ids_that_are_merged_keep_the_later_attempt(book):
    hand_in(book, "ann", result(6), b"later", at=TUESDAY)
    hand_in(book, "1001", result(2), b"earlier", at=MONDAY)
    book.merge("1001", Student("ann"))
    standing = book.standing("hw", "ann")
    assert standing.questions[0].score == 6 and not standing.waiting


def test_a_regrade_that_was_stopped_leaves_the_class_graded_by_neither_source(book):
    def grade(who, graded_by):
        book.record("hw", Submission(Student(who), dict), {}, result(), graded_by)

    grade("s1", b"old"), grade("s2", b"old, and all else")
    assert book.all_graded_by("hw", b"old")
    book.outdate("hw")
    grade("s1", b"new")
    assert not book.all_graded_by("hw", b"old") and not book.all_graded_by("hw", b"new")
    grade("s2", b"new")
    assert book.all_graded_by("hw", b"new")


def test_a_data_file_that_each_student_zips_is_stored_once(book):
    data = random.Random(0).randbytes(200_000).hex()
    for number in range(5):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("hw.ipynb", "mine" * number)
            archive.writestr(f"{'folder/' * number}data.csv", data)
        hand_in(book, f"s{number}", data=packed.getvalue())
        assert book.files("hw", f"s{number}") == {"a.ipynb": packed.getvalue()}
    with closing(sqlite3.connect(book.course.gradebook)) as db:
        assert db.execute("SELECT sum(length(data)) FROM blobs").fetchone()[0] < 300_000


def test_a_damaged_zip_comes_back_whole(book):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a", random.Random(0).randbytes(60_000))
        archive.writestr("b", random.Random(1).randbytes(60_000))
    whole = packed.getvalue()
    for data in (whole[:-30], whole[:9] + whole[70_000:], whole[:9] + whole):
        hand_in(book, data=data)
        assert book.files("hw", "s1") == {"a.ipynb": data}


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def test_a_zip_that_places_a_file_past_its_end_comes_back_whole(book):
    data = bytearray(zipped(a=random.Random(0).randbytes(60_000)))
    data[data.rindex(b"PK\1\2") + 45] = 1  # the highest byte of the file's offset
    hand_in(book, data=bytes(data))
    assert book.files("hw", "s1") == {"a.ipynb": data}


def test_a_stored_file_keeps_its_pieces_when_it_would_now_be_cut_another_way(book, monkeypatch):
    data = zipped(a=random.Random(0).randbytes(60_000))
    hand_in(book, data=data)
    monkeypatch.setattr("grader.gradebook.codec._LARGE_FILE", 100_000)
    hand_in(book, data=data, graded=result(5))  # a regrade
    assert book.files("hw", "s1") == {"a.ipynb": data}
