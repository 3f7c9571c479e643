import shlex

import pytest
import typer
from typer.testing import CliRunner

from grader.cli import marks
from grader.errors import GraderError
from grader.gradebook import Mark
from grader.grading.status import statuses
from grader.roster import Student, Submission
from tests.gradebook.samples import TA, hand_in, outline, result

app = typer.Typer()
for command in (marks.override, marks.extend, marks.excuse, marks.choose):
    app.command()(command)


@pytest.fixture(autouse=True)
def small_class(book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hand_in(book, Student("s1", "Zoë Ng", "zoe@example.org"), at="2027-03-29T09:00Z")
    hand_in(book, Student("s2", "Li Wei"))
    hand_in(book, Student("s3", "Li Wei"))
    (tmp_path / "solutions/knn").mkdir(parents=True)
    (tmp_path / "solutions/knn/knn.ipynb").touch()


def run(line):
    name, *words = shlex.split(line)
    outcome = CliRunner().invoke(app, [name, "--why", "asked", *words], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.output


def test_override_through_a_resubmission_and_a_removed_question(book):
    assert "7 of 10, after 2 off" in run("override hw 'zoë  ng' essay --score 3 --by uma")
    assert "score 3, “Good”" in run("override hw ZOE@example.org essay --comment Good")
    hand_in(book, graded=result(essay="New"), data=b"2")
    with pytest.raises(GraderError, match="--confirm"):
        run("override hw s1 essay --comment Hm")
    assert "7 of 10, after 2 off" in run("override hw s1 essay --confirm")
    book.save_outline(outline(code=6))
    assert "mark removed" in run("override hw s1 essay --remove")
    assert book.standing("hw", "s1").held == ""
    stamp = book.history("hw", "s1")[0].stamp
    assert (stamp.by, stamp.why) == ("uma", "asked")


def test_a_score_says_which_items_it_replaces(book):
    item = book.add_item("hw", "essay", 1, "Names the cause", TA)
    book.set_marks("hw", "essay", {"s1": Mark(items=(item.id,))}, TA)
    assert "no longer sees “Names the cause”" in run("override hw s1 essay --score 3")


def test_a_score_that_moved_under_a_mark_is_not_called_a_rise(book, capsys):
    for who in ("s2", "s3"):
        hand_in(book, who, result(0))
    run("override hw s2 code --score 2")
    changes = hand_in(book, "s2", result(6)) + hand_in(book, "s3", result(6))
    [other] = marks.print_changes_under_marks(book.standings("hw"), changes)
    assert other.student.id == "s3"
    assert "(s2), code: automatic 0 to 6; the mark gives 2; held back" in capsys.readouterr().out
    with pytest.raises(GraderError, match="The automatic score changed after"):
        run("override hw s2 code --comment Hm")
    assert "automatic score" not in run("override hw s2 code --confirm")


def test_extend_and_excuse(book):
    assert "5 of 10" in run("extend hw s1 --days 1")
    assert "until 2027-03-29 23:59 BST" in run("extend hw s1 --until '29 March 2027'")
    assert "4 of 10" in run("extend hw s1 --remove")
    assert run("excuse hw s1") == "Zoë Ng (s1), hw: excused.\n"
    assert "Held back" in run("excuse hw s1 --remove")
    run("excuse knn s1")
    book.save_outline(outline("knn"))
    assert book.standing("knn", "s1").excused.why == "asked"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("override hw s1 esay --score 1", "Did you mean `essay`"),
        ("override hw s1 essay", "Give --score"),
        ("override hw s1 essay --remove", "has no mark"),
        ("override knn s1 essay --score 1", "not graded yet"),
        ("excuse hw 'Li Wei'", "fits 2 students. Give one id: s2, s3"),
        ("excuse hw 'Zoe Ng'", "Did you mean `Zoë Ng`"),
        ("excuse hw nobody", "Students are known once"),
        ("excuse hww s1", "Did you mean `hw`"),
        ("excuse hw s1 --remove", "has none"),
        ("excuse hw s1 --why ''", "--why is empty"),
        ("extend hw s1", "Give one of"),
        ("extend hw s1 --days 0", "from 1 to"),
        ("extend hw s1 --until 03/04/2027", "03 April or 04 March"),
        ("extend hw s1 --until 2026-03-29", "no later than the due date"),
        ("extend knn s1 --days 1", "no due date"),
    ],
)
def test_mistakes_are_explained_and_change_nothing(book, line, message):
    with pytest.raises(GraderError, match=message):
        run(line)
    assert book.history("hw", "s1") == []


def test_an_override_reaches_the_team_but_not_a_members_own_mark(book):
    def marks():
        return [book.standing("hw", who).questions[1].score for who in "abcd"]

    for who in "abcd":
        hand_in(book, who, lms={"team": "Red"})
    hand_in(book, "d", data=b"their own work")
    assert "their team: b, c." in run("override hw a essay --score 2 --comment Shared")
    assert marks() == [2, 2, 2, 0]
    assert "Shared" in (book.course.reports("hw") / "c.html").read_text()
    assert "team" not in run("override hw c essay --score 1 --alone")
    assert "a different mark: c." in run("override hw b essay --score 3")
    assert marks() == [3, 3, 1, 0]
    run("override hw a essay --remove")
    assert marks() == [0, 0, 1, 0]


def test_an_attempt_that_waits_is_not_listed_with_zero_points(book):
    book.receive("hw", Submission(Student("s2"), lambda: {"a.ipynb": b"2"}))
    first, second = run("choose hw s2").splitlines()[1:]
    assert "6 automatic points" in first and "not graded yet" in second


def test_status_sends_a_mark_on_a_removed_question_to_the_marking_page(book):
    run("override hw s1 essay --score 3")
    book.save_outline(outline(code=6))
    [status] = (each for each in statuses(book) if each.name == "hw")
    assert (status.unmarked, status.next_command) == (1, "grader review")
