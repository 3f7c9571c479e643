import sqlite3
from contextlib import closing, nullcontext
from dataclasses import replace
from datetime import timedelta

import pytest

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook, Mark
from grader.roster import Student, Submission
from tests.gradebook.samples import TA, hand_in, outline
from tests.support import RIGHT, Sample, run_grader
from tests.term.samples import DUE, give, scores, term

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


def test_a_due_date_that_erases_no_penalty_may_move(opened):
    book, next_year = opened(term()), term().replace("2027", "2028")
    give(book, "a", 10)
    book.save_outline(outline("b"))
    hand_in(book, "ann", name="b")  # with no time
    assert scores(opened(next_year.replace("2028-03-08", "2999-03-08"))) == [10, 6]
    give(book, "a", 10, late=2)
    assert scores(opened(next_year.replace("percent_per_day = 10", ""))) == [10, 6]


def test_a_new_due_date_does_not_hand_late_days_back_to_other_work(opened):
    book = opened(toml := term(late="free_days = 2"))
    give(book, "a", 10, late=2)
    give(book, "b", 10, late=2)
    with pytest.raises(GraderError, match="has `a` due on 2028-03-01"):
        opened(toml.replace("2027-03-01", "2028-03-01")).standings("b")


@pytest.mark.parametrize("year", ["2017", "2026", "2028"])
def test_a_mistyped_year_can_be_corrected(opened, year):
    give(opened(term().replace("2027", year)), "a", 10, late=2)
    assert scores(opened(term())) == [8]
    if year < "2027":
        with pytest.raises(GraderError, match="put the old `due` back"):
            scores(opened(term().replace("2027", "2028")))


@pytest.mark.parametrize(
    ("old", "name", "new", "refused"),
    [
        ("s" * 24, "a", "n" * 6, True),
        ("s" * 6, "b", "n" * 6, True),  # next year's first assignment is new
        ("s" * 6, "a", "n" * 4, False),  # late enrolments
        ("s" * 24, "a", "n" * 5, False),
        ("s" * 6, "a", "s" * 6 + "n" * 5, False),
        ("s" * 2, "a", "n" * 30, False),  # staff tried it out
        ("s" * 6, "b", ["b-"] * 6, False),  # marked blind
        (["a-"] * 6, "b", "n" * 6, False),
    ],
)
def test_only_a_crowd_of_strangers_is_a_new_class(opened, old, name, new, refused):
    book, later = opened(term()), DUE["a"] + timedelta(days=90)
    with book.atomic(create=True):
        for number, who in enumerate(old):
            give(book, "a", 5, who=f"{who}{number}")
    work = [Submission(Student(f"{who}{number}"), dict, later) for number, who in enumerate(new)]
    with pytest.raises(GraderError, match="new class") if refused else nullcontext():
        book.refuse_new_class(name, work)


def test_a_new_class_is_not_mixed_with_the_old(tmp_path):
    sample = Sample.make(tmp_path).build()
    for who in "abcde":
        sample.submit(who, RIGHT)
    sample.grade()
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as db, db:
        db.execute("UPDATE attempts SET recorded_at = '2020-03-01T12:00:00.123456+00:00'")
    for who in "uvwxyz":
        sample.submit(who, RIGHT)
    said = sample.grade(status=2).stderr
    assert "6 students new to the course" in said and "around 2020-03-01" in said
    assert "".join(sample.results()) == "abcde"
    (tmp_path / "course.toml").write_text("same_class = true")
    sample.grade()
    assert "".join(sample.results()) == "abcdeuvwxyz"
