"""The course's deadline is 27 March at 17:00, with 10 minutes' grace."""

from datetime import datetime

import pytest

from grader.gradebook import Extension, Gradebook, LmsDeadline, Mark
from tests.gradebook.samples import TA, course_with, hand_in, outline


def at(text):
    return text and datetime.fromisoformat(f"2027-03-{text}Z")


def standing(book, time, lms, extension=None):
    hand_in(book, at=time and f"2027-03-{time}Z", lms=lms)
    book.set_marks("hw", "essay", {"s1": Mark(4)}, TA)
    if extension:
        book.extend("hw", "s1", Extension(days=extension), TA)
    return book.standing("hw", "s1")


@pytest.mark.parametrize(
    ("time", "earliest", "latest", "personal", "extension", "days", "held"),
    [
        ("29 12:00", "30 12:00", "30 12:00", True, 0, 0, ""),
        ("26 13:00", "26 12:00", "26 12:00", True, 0, 1, ""),  # an earlier override
        ("30 12:00", None, None, True, 0, 0, ""),  # an override with no deadline
        ("30 12:00", "29 16:00", "29 16:00", True, 2, 1, ""),  # entered twice, counted once
        ("30 12:00", "28 16:00", "28 16:00", True, 3, 0, ""),
        (
            "27 17:50",
            "27 17:50",
            None,
            False,
            0,
            1,
            "has it on time, but 2027-03-27 17:50 is 1 day",
        ),
        ("27 17:50", "27 17:50", None, False, 1, 0, ""),
        ("27 16:50", "27 16:00", "27 16:00", False, 0, 0, "has it 1 day late, but"),
        ("27 16:50", "27 16:00", "27 16:00", False, 1, 0, ""),
        ("27 15:50", "27 16:00", "27 16:00", False, 0, 0, ""),  # on time by both
        ("27 17:05", "27 17:00", "27 17:00", False, 0, 0, ""),  # late, but within the grace
        ("28 16:30", "27 18:00", "27 18:00", False, 0, 2, "has it 1 day late, but"),
    ],
)
def test_whose_deadline_counts(book, time, earliest, latest, personal, extension, days, held):
    shown = LmsDeadline(at(earliest), at(latest), personal)
    found = standing(book, time, shown.as_fact(), extension)
    assert (found.days_late, bool(found.held)) == (days, bool(held))
    assert held in found.held


def test_work_that_is_late_by_an_unknown_time_is_held(book):
    assert "calls it late, but gave no time" in standing(book, None, {"late": "yes"}).held
    assert not standing(book, None, {"late": "yes"}, extension=1).held


@pytest.mark.parametrize(
    ("table", "days"), [("", 0), ('[lms]\nkind = "moodle"\nurl = "https://a.test"\ncourse = 1', 2)]
)
def test_the_deadline_of_a_connected_lms_serves_where_the_course_sets_none(tmp_path, table, days):
    with Gradebook.open(course_with(tmp_path, f"[late]\npercent_per_day = 10\n{table}")) as book:
        book.save_outline(outline())
        found = standing(book, "21 13:00", LmsDeadline(at("20 12:00"), at("20 12:00")).as_fact())
    assert (found.days_late, found.score, found.held) == (days, 10 - days, "")
