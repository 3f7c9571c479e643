import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook, Mark
from tests.gradebook.samples import TA
from tests.support import RIGHT, Sample, run_grader
from tests.term.samples import give, scores, term

SETTINGS = """\ufeff# Agreed with the faculty.
timezone = "Europe/London"
same_class = true
late = {percent_per_day = 10, free_days = 2}
[assignments]
a = {due = 2027-03-01T12:00:00, weight = 2}
quiz.due = 2027-04-01
[assignments.hw]
due = "25 March 2027 5pm"  # a Thursday
attempt = "best"
[lms]
kind = "moodle"
url = "http://127.0.0.1"
course = 42
[assignments.exam]
due = 2027-05-01
[lms.assignments]
hw = 7
"""


def test_the_next_course_has_all_but_the_students_and_the_dates(tmp_path):
    old = Sample.make(tmp_path / "old", settings=SETTINGS, files={"hidden/labels.csv": "1\n"})
    with old.gradebook() as book:
        give(book, "a", 5, who="zelda", essay="Why.")
        book.set_rubric_start("a", "essay", "full", TA)
        book.save_item(book.add_item("a", "essay", -2, "Gone", TA), TA, deleted=True)
        item = book.add_item("a", "essay", -1, "No units", TA)
        book.set_marks("a", "essay", {"zelda": Mark(items=(item.id,))}, TA)
    before = (old.root / "gradebook.db").read_bytes()
    said = run_grader("init", "next", "--from", "old", cwd=tmp_path).stdout
    assert "1 assignment and 1 rubric" in said and "set new due dates" in said
    assert (old.root / "gradebook.db").read_bytes() == before

    new = Course.find(tmp_path / "next")
    assert [(a.due, a.weight, a.attempt) for a in map(new.settings.of, ("a", "hw", "quiz"))] == [
        (None, 2, None),
        (None, 1, "best"),
        (None, 1, None),
    ]
    assert (new.settings.late.free_days, new.settings.same_class) == (2, False)
    text = (new.root / "course.toml").read_text()
    assert "# Agreed with the faculty." in text and "It was Thursday 2027-03-25 17:00" in text
    assert new.settings.lms is new.settings.of("exam").due is None
    assert "# course = 42" in text and "# [lms.assignments]" in text
    assert (new.solution("hw") / "hidden/labels.csv").read_text() == "1\n"
    assert b"zelda" not in new.gradebook.read_bytes()
    with Gradebook.open(new) as book:
        assert book.assignments() == book.enrolments() == []
        rubric = book.rubric("a", "essay")
        assert (rubric.start, rubric.items) == ("full", (replace(item, id=1, version=0),))


def test_a_start_that_cannot_be_made_leaves_nothing_in_the_way(tmp_path):
    old = Sample.make(tmp_path / "old")

    def refusal(folder, source):
        return run_grader("init", folder, "--from", source, cwd=tmp_path, status=2).stderr

    assert "is not a course" in refusal("next", "old/solutions")
    assert "already has course.toml" in refusal("old", "old")
    assert "inside the assignments" in refusal("old/solutions/next", "old")
    (old.solution / "data.csv").symlink_to("nowhere")
    assert "data.csv cannot be copied" in refusal("next", "old")
    assert not any((tmp_path / "next").iterdir())


def test_next_years_due_date_does_not_erase_this_years_penalties(opened):
    give(opened(term()), "a", 10, late=2)
    next_year = term().replace("2027", "2028")
    book = opened(next_year)
    for use in (book.totals, lambda: book.save_outline(book.outline("a"))):
        with pytest.raises(GraderError, match="back to 2027-03-01 12:00, and start it with"):
            use()
    assert scores(opened(term().replace("03-01", "04-15"))) == [10]  # only postponed
    assert scores(opened("same_class = true\n" + next_year)) == [10]
    with closing(sqlite3.connect(book.course.gradebook)) as db, db:
        db.execute("DELETE FROM attachments")  # as 0.1.0 left it
    assert scores(opened(term())) == [8]
    with pytest.raises(GraderError, match="put the old `due` back"):
        scores(book)


def test_a_mistyped_year_can_be_corrected(opened):
    give(opened(term().replace("2027", "2026")), "a", 10, late=2)
    assert scores(opened(term())) == [8]


def test_a_new_class_is_not_mixed_with_the_old(tmp_path):
    sample = Sample.make(tmp_path).build()
    sample.submit("ann", RIGHT)
    sample.grade()
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as db, db:
        db.execute("UPDATE attempts SET recorded_at = '2020-03-01T12:00:00+00:00'")
    sample.grade()  # the same class, long after
    sample.submit("bob", RIGHT)
    sample.submit("cy", RIGHT)
    said = sample.grade(status=2).stderr
    assert "2 students new to the course" in said and "grader init NEXT --from ." in said
    assert list(sample.export()) == ["ann"]
    (tmp_path / "course.toml").write_text("same_class = true")
    sample.grade()
    assert list(sample.export()) == ["ann", "bob", "cy"]
