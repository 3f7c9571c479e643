import shutil
from datetime import timedelta

from grader.gradebook import Extension, LmsDeadline, Mark
from grader.interop.lms import course_totals
from grader.interop.lms.grades import summary
from grader.reports import student_page, write_reports
from tests.gradebook.samples import TA
from tests.support import run_grader
from tests.term.samples import DUE, give, scores, term

THREE = "free_days = 3"


def days(book):
    spending = [book.standing(name, "ann").late_days for name in book.assignments()]
    return [(each.spent, each.left) for each in spending]


def test_they_go_in_order_of_deadline_whatever_the_order_of_grading(opened):
    book = opened(term(late=THREE))
    give(book, "c", 10, late=1)
    give(book, "b", 8, late=3)
    give(book, "a", 9, late=2)
    give(book, "c", 10, late=1, who="bob")
    # a takes 2 and leaves 1. b takes that and pays for 2 days: 8 - 2. c pays for 1: 10 - 1.
    assert (scores(book), days(book)) == ([9, 6, 9], [(2, 1), (1, 0), (0, 0)])
    assert [total.late_days_left for total in book.totals()] == [0, 2]
    assert "Free late days: 1 used here, 0 left." in summary(book.standing("b", "ann"))
    # Excused, a gives its 2 back: b takes all 3.
    book.excuse("a", "ann", True, TA)
    assert (scores(book)[1:], days(book)) == ([8, 9], [(0, 3), (3, 0), (0, 0)])


def test_an_extension_saves_days_and_moves_its_assignment_in_the_order(opened):
    book = opened(term(late=THREE))
    give(book, "a", 10, late=12)
    give(book, "b", 10, late=2)
    assert scores(book) == [1, 8]  # a: 12 days, 3 free, so 9 off. b: 2 off.
    book.extend("a", "ann", Extension(days=10), TA)
    # a is now due after b. b takes 2, and a, 2 days late, takes 1 and pays for 1.
    assert (scores(book), days(book)) == ([9, 10], [(1, 0), (2, 1)])


def test_an_assignment_can_limit_them_and_practice_takes_none(opened):
    book = opened(term(late=THREE, a="weight = 0", b="free_days = 1", c="free_days = 0"))
    for name in "abc":
        give(book, name, 10, late=2)
    assert (scores(book), days(book)) == ([8, 9, 8], [(0, 3), (1, 2), (0, 2)])
    page = (write_reports(book.course, "c") / "ann.html").read_text()
    assert "<strong>2</strong> of your 3 free late days left" in page
    assert "The rest cannot be used on it." in page


def test_a_penalty_that_an_ungraded_assignment_could_change_is_held(opened):
    book = opened(term(late=THREE))
    (book.course.root / "solutions/a").mkdir(parents=True)
    give(book, "b", 10, late=1)
    give(book, "b", 10, who="bob")
    held = "its late days depend on earlier work that is not final: `a`"
    assert [standing.held for standing in book.standings("b")] == [held, ""]
    assert "The late penalty is not sure" in (
        (write_reports(book.course, "b") / "index.html").read_text()
    )
    give(book, "a", 10, who="bob")
    assert book.standing("b", "ann").held == ""


def test_lateness_that_the_lms_disputes_holds_what_follows(opened):
    book = opened(term(late=THREE))
    on_time = LmsDeadline(earliest=DUE["a"] + timedelta(days=3)).as_fact()
    give(book, "a", 10, late=3, lms=on_time)
    give(book, "b", 10, late=1)
    assert "not final: `a`" in book.standing("b", "ann").held


def test_the_best_attempt_takes_days_only_if_they_gain_something(opened):
    book = opened(term('attempt = "best"', THREE))
    give(book, "a", 8)
    give(book, "a", 8, late=2)  # no better, so it takes nothing
    give(book, "b", 7)
    give(book, "b", 8, late=2)  # 8 with 2 free days
    give(book, "c", 7)
    give(book, "c", 8.5, late=3)  # 1 is left: 8.5 - 2 is below 7
    assert (scores(book), days(book)) == ([8, 8, 7], [(0, 3), (2, 1), (0, 1)])


def test_an_unmarked_attempt_holds_only_the_penalties_that_it_could_change(opened):
    book = opened(term('attempt = "best"', THREE))
    for who, late in (("ann", 2), ("bob", 1)):
        give(book, "a", 4, essay="First.", who=who)
        give(book, "a", 5, late=2, essay="Second.", who=who)
        give(book, "b", 10, late=late, who=who)
    # a takes 0 or 2. Either way one is left for bob, but ann needs two.
    assert [bool(standing.held) for standing in book.standings("b")] == [True, False]
    book.set_marks("a", "essay", {"ann": Mark(4)}, TA)
    assert (scores(book), book.standing("b", "ann").held) == ([9, 9], "")


def test_a_change_to_earlier_work_rewrites_later_reports_and_says_so(opened):
    book = opened(term(late=THREE))
    root = book.course.root
    give(book, "a", 10, late=3)
    give(book, "b", 10, late=2)
    give(book, "c", 10)
    for name in "abc":
        write_reports(book.course, name)
    said = run_grader("extend", "a", "ann", "--days", 3, "--why", "ill", cwd=root).stdout
    assert said.endswith("send them again:\n  ann, b: 8 to 10\n")
    assert "That used 2 free late days." in (root / "reports/b/ann.html").read_text()
    assert "2 days late, 2 free" in (root / "reports/b/index.html").read_text()
    assert "<strong>1</strong> of your 3" in (root / "reports/c/ann.html").read_text()
    assert scores(book) == [10, 10, 10]  # this process sees the other's change
    table = run_grader("export", "b", "--to", "csv", cwd=root).stdout.splitlines()
    assert table[0].endswith("held,free_days_used,free_days_left") and table[1].endswith(",2,1")

    shutil.rmtree(book.course.cache)
    book.extend("a", "ann", None, TA)
    write_reports(book.course, "a")
    assert "less a late penalty of 2" in (root / "reports/b/ann.html").read_text()


def test_hidden_names_hold_only_a_penalty_that_another_ids_days_could_change(opened):
    book = opened(term(late=THREE))
    for number, late in (("1", 1), ("2", 2)):
        give(book, "a", 10, late=late, who=f"a-{number}", lms={"participant": number})
    for who, late in (("ann", 1), ("bob", 2)):
        give(book, "b", 10, late=late, who=who)
    # Whoever they were in a, they have a day left. Ann needs no more, but Bob does.
    assert [bool(standing.held) for standing in book.standings("b")] == [False, True]
    ann = book.standing("b", "ann")
    assert "Free late days: 1 used here." in summary(ann)
    assert "left after this" not in student_page(book, "b", "ann")
    assert book.standing("a", "a-1").late_days.left == 2  # nothing came before it
    assert {total.late_days_left for total in course_totals(book)} == {None}
    # In c, this may be a-2 and Bob, who took 4 days between them.
    give(book, "c", 10, late=1, who="c-1", lms={"participant": "1"})
    assert "its free late days depend on `a`, `b`" in book.standing("c", "c-1").held
    assert opened(term(late="free_days = 5")).standing("c", "c-1").held == ""
