import json

import pytest

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Mark
from grader.interop.lms import course_totals
from grader.results.record import Outline, QuestionOutline, QuestionResult, Result, Verdict
from grader.roster import Student, Submission
from tests.gradebook.samples import TA, hand_in
from tests.support import run_grader
from tests.term.samples import give, term

HOMEWORK = dict.fromkeys("abc", 'category = "homework"')


def dropping(number, late="", **own):
    categories = f"[categories]\nhomework = {{share = 60, drop_lowest = {number}}}\nexam = 40"
    exam = '[assignments.final]\ncategory = "exam"'
    return term(f"{categories}\n{exam}", late, **HOMEWORK | own)


def test_a_term_worked_by_hand(opened):
    book = opened(dropping(1, "free_days = 2", b='category = "homework"\nweight = 2'))
    for who, work in {
        "ann": {"a": (4, 2), "b": (9, 1), "c": (10, 0)},
        "bob": {"a": (9, 0), "b": (6, 0)},
        "cy": {"a": (5, 0), "b": (5, 0), "c": (8, 0)},
        "di": {"a": (2, 0), "b": (3, 0), "c": (7, 0)},
    }.items():
        for name, (score, late) in work.items():
            give(book, name, score, late, who)
    book.excuse("a", "di", True, TA)
    exam = QuestionOutline("exam", "Exam", 20, False)
    bonus = QuestionOutline("extra", "Extra", 5, False, bonus=True)
    book.save_outline(Outline("final", "Final", (exam, bonus)))
    for who, (main, extra) in {"ann": (20, 5), "bob": (10, 0), "cy": (15, 0)}.items():
        parts = [
            QuestionResult("exam", "Exam", Verdict.PARTIAL, main, 20),
            QuestionResult("extra", "Extra", Verdict.PARTIAL, extra, 5, bonus=True),
        ]
        hand_in(book, who, Result("final", tuple(parts)), name="final")
    # ann: a is dropped, yet took both free days, so b is 8. (2×80 + 100)/3 ×.6 + 125×.4 = 102.
    # bob: the missing c is dropped. (90 + 2×60)/3 ×.6 + 50×.4 = 62.
    # cy:  a and b tie, and the heavier goes. (50 + 80)/2 ×.6 + 75×.4 = 69.
    # di:  the excuse uses up no drop, so b goes. 70×.6, and no exam: 42.
    assert run_grader("export", "--to", "csv", cwd=book.course.root).stdout.splitlines() == [
        "id,name,email,a,b,c,final,percent,held,dropped,free_days_left",
        "ann,,,4,8,10,25,102,,a,0",
        "bob,,,9,6,0,10,62,,c,2",
        "cy,,,5,5,8,15,69,,b,2",
        "di,,,,3,7,0,42,,b,2",
    ]
    document = json.loads(run_grader("export", "--to", "json", cwd=book.course.root).stdout)
    assert document["students"][0]["dropped"] == ["a"]


def test_one_assignment_is_always_kept_and_weight_0_uses_no_drop(opened):
    book = opened(dropping(2, a='category = "homework"\nweight = 0'))
    for name, score, dropped, percent in [
        ("a", 1, (), None),
        ("b", 5, (), 50),
        ("c", 7, ("b",), 70),
    ]:
        give(book, name, score)
        assert [(t.dropped, t.percent) for t in book.totals()] == [(dropped, percent)]


def test_unsettled_work_is_not_dropped_out_of_sight(opened):
    book = opened(dropping(1))
    give(book, "a", 5, essay="Why.")
    give(book, "b", 7)
    [total] = course_totals(book)
    assert (total.percent, total.held) == (70, "a: `essay` needs marking")
    book.set_marks("a", "essay", {"ann": Mark(4)}, TA)
    assert [(t.percent, t.dropped, t.held) for t in course_totals(book)] == [(90, ("b",), "")]
    book.receive("b", Submission(Student("ann"), lambda: {"new.ipynb": b""}))
    assert [(t.percent, t.dropped) for t in course_totals(book)] == [(None, ())]


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("drop_lowest = 1", "NAME = {share = 60, drop_lowest = 1}"),
        ("[categories]\nhomework = 60\ndrop_lowest = 1", "NAME = {share = 60, drop_lowest = 1}"),
        ("[categories.homework]\ndrop_lowest = 1", "`categories.homework.share`: It is missing"),
        ("[categories.homework]\nshare = 1\ndrop_lowest = 1.5", "valid integer"),
        ("[late]\nfree_days = -1", "greater than or equal to 0"),
        ("[late]\nfree_days = true", "not true or false"),
        ("free_days = 3", "belongs under [late]"),
        ("[assignments.a]\nfree_days = 2", "only limits the term's allowance"),
        ('attempt = "highest"', "'latest' or 'best'"),
        ('[late]\nattempt = "best"', "belongs at the top"),
        ('[mail]\nhost = "localhost"', "`mail.sender`: It is missing"),
        ('[mail]\nhost = "localhost:25"\nsender = "a@b"', "only the server's name"),
        ('[mail]\nhost = "localhost"\nsender = "a@b, c@d"', "not one email address"),
        ('[mail]\nhost = "localhost"\nsender = "Staff"', "not one email address"),
        ('[mail]\npassword = "hunter2"', "never kept in the course"),
    ],
)
def test_a_mistake_in_the_settings_is_explained(tmp_path, toml, said):
    (tmp_path / "course.toml").write_text(toml)
    with pytest.raises(GraderError) as error:
        Course.find(tmp_path)
    assert said in str(error.value) and "hunter2" not in str(error.value)
