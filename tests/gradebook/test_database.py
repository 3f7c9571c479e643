import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from grader.errors import GraderError
from grader.gradebook import Gradebook, Mark, database
from grader.results.record import CheckResult, Verdict
from grader.roster import Student, Submission
from tests.gradebook.samples import TA, course_with, hand_in, outline, result


def sql(course, statement):
    with closing(sqlite3.connect(course.gradebook)) as db:
        return db.execute(statement).fetchall()


def assignments(course):
    with Gradebook.open(course) as book:
        return book.assignments()


def test_reading_makes_no_file_and_sees_one_made_later(tmp_path):
    course = course_with(tmp_path)
    with Gradebook.open(course) as reader, Gradebook.open(course) as writer:
        assert reader.assignments() == reader.totals() == []
        assert not course.gradebook.exists()
        writer.save_outline(outline())
        assert reader.assignments() == ["hw"]


@pytest.mark.parametrize("kind", ["newer", "foreign", "text"])
def test_a_file_that_cannot_be_used_is_left_untouched(tmp_path, kind):
    course = course_with(tmp_path)
    if kind == "newer":
        with Gradebook.open(course) as book:
            book.save_outline(outline())
        sql(course, "PRAGMA user_version = 99")
    elif kind == "foreign":
        sql(course, "CREATE TABLE grade (id)")
    else:
        course.gradebook.write_text("id,score\n" * 50)
    before = course.gradebook.read_bytes()
    with pytest.raises(GraderError, match="Upgrade" if kind == "newer" else "not a gradebook"):
        assignments(course)
    assert course.gradebook.read_bytes() == before


def test_a_damaged_file_and_a_folder_are_explained(tmp_path):
    course = course_with(tmp_path)
    with Gradebook.open(course) as book:
        book.save_outline(outline())
    course.gradebook.write_bytes(course.gradebook.read_bytes()[:5000])
    with pytest.raises(GraderError, match="damaged"):
        assignments(course)
    course.gradebook.unlink()
    course.gradebook.mkdir()
    with pytest.raises(GraderError, match="cannot be opened"):
        assignments(course)


def test_a_migration_keeps_the_data_and_is_all_or_nothing(book, monkeypatch):
    hand_in(book)
    released, step = database.MIGRATIONS, "ALTER TABLE students ADD COLUMN pronoun TEXT"
    monkeypatch.setattr(database, "MIGRATIONS", [*released, (step, "nonsense")])
    with pytest.raises(sqlite3.OperationalError):
        assignments(book.course)
    assert sql(book.course, "PRAGMA user_version") == [(len(released),)]
    monkeypatch.setattr(database, "MIGRATIONS", [*released, (step,)])
    assert assignments(book.course) == assignments(book.course) == ["hw"]
    assert sql(book.course, "SELECT id, pronoun FROM students") == [("s1", None)]
    assert book.result("hw", "s1") == result()


def test_a_locked_gradebook_can_be_read_but_not_written(book, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.02)
    with closing(sqlite3.connect(book.course.gradebook)) as other:
        other.execute("BEGIN IMMEDIATE")
        with Gradebook.open(book.course) as waiting:
            assert waiting.standings("hw") == []
            with pytest.raises(GraderError, match="locked by another program"):
                hand_in(waiting)
            other.rollback()
            assert hand_in(waiting) == []


def test_a_full_disk_loses_only_the_write_that_failed(book):
    hand_in(book)
    with book._database.transaction() as db:
        db.execute("PRAGMA max_page_count = 100")  # SQLite then fails as on a full disk
    with pytest.raises(GraderError, match="disk is full"):
        hand_in(book, "s2", data=bytes(1_000_000))
    hand_in(book, "s3")
    assert [standing.student.id for standing in book.standings("hw")] == ["s1", "s3"]


def test_threads_may_create_one_gradebook_at_once(tmp_path):
    course = course_with(tmp_path)

    def create(name):
        with Gradebook.open(course) as book:
            book.save_outline(outline(name))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(create, "abcdef"))
    assert assignments(course) == list("abcdef")


GRADING = """
import sys
from pathlib import Path
from grader.course import Course
from grader.gradebook import Gradebook
from tests.gradebook.samples import hand_in
with Gradebook.open(Course.find(Path(sys.argv[1]))) as book:
    for number in range(3000):
        who = f"{sys.argv[2]}{number}"
        hand_in(book, who, data=who.encode() * 1000)
        print(who, flush=True)
"""


def test_marking_while_graders_run_and_are_killed_loses_nothing(book):
    graders = [
        subprocess.Popen(
            [sys.executable, "-c", GRADING, book.course.root, prefix],
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
            text=True,
        )
        for prefix in "ab"
    ]
    try:
        marked = [grader.stdout.readline().strip() for grader in graders for _ in range(8)]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda who: book.set_marks("hw", "essay", {who: Mark(4)}, TA), marked))
    finally:
        for grader in graders:
            grader.kill()
    reported = {who for grader in graders for who in grader.communicate()[0].split()}
    assert sql(book.course, "PRAGMA integrity_check") == [("ok",)]
    scores = {standing.student.id: standing.score for standing in book.standings("hw")}
    assert scores == dict.fromkeys([*scores, *reported], 6) | dict.fromkeys(marked, 10)
    for submission in book.submissions("hw")[::50]:
        assert submission.read() == {"a.ipynb": submission.student.id.encode() * 1000}


KILLED_IN_WAL_MODE = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("PRAGMA journal_mode = WAL")
db.execute("UPDATE students SET name = 'Only in the log'")
os._exit(0)
"""


@pytest.mark.parametrize("shared_memory", ["left", "missing", "impossible"])
def test_a_write_ahead_log_is_taken_in_and_given_up(book, shared_memory):
    hand_in(book)
    book._database.close()
    path = book.course.gradebook
    subprocess.run([sys.executable, "-c", KILLED_IN_WAL_MODE, path], check=True)
    assert b"Only in the log" not in path.read_bytes()
    if shared_memory != "left":
        Path(f"{path}-shm").unlink()
    if shared_memory == "impossible":  # as on a network folder
        Path(f"{path}-shm").mkdir()

    def name(_):
        with Gradebook.open(book.course) as opened:
            return opened.standing("hw", "s1").student.name

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(name, range(4))) == {"Only in the log"}
    assert sql(book.course, "PRAGMA journal_mode") == [("delete",)]
    assert not Path(f"{path}-wal").exists()


def test_a_new_gradebook_has_no_write_ahead_log(book):
    assert sql(book.course, "PRAGMA journal_mode") == [("delete",)]


def test_marks_are_saved_while_the_staff_page_reads_failures(book, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.02)
    wrong = CheckResult("c", "c", Verdict.WRONG, 0, 1)
    first, *rest = result().questions
    failing = replace(result(), questions=(replace(first, checks=(wrong,)), *rest))
    for who in ("s1", "s2"):
        book.record("hw", Submission(Student(who), dict), {}, failing)
    with Gradebook.open(book.course) as marker:
        for who, _ in book.failures("hw"):
            marker.set_marks("hw", "essay", {who: Mark(4)}, TA)
    assert [standing.score for standing in book.standings("hw")] == [10, 10]


def test_the_gradebook_can_be_read_while_a_class_is_received(book, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.02)
    with book.atomic():
        hand_in(book, data=random.Random(0).randbytes(8_000_000))
        assert assignments(book.course) == ["hw"]
