import html
import json
import re
from dataclasses import asdict

import pytest

from grader.errors import GraderError
from grader.gradebook import Mark
from grader.review.groups import alias
from grader.roster import Student, Submission
from tests.gradebook.samples import LATE_POLICY, TA, hand_in, outline, result


def opened(client, who="s1", question="essay"):
    """What the page would send with a mark."""
    page = client.get(f"/question?assignment=hw&question={question}&at={alias('hw', who)}").text
    return json.loads(html.unescape(re.search(r'id="mark" data-body="(.*?)"', page, re.S)[1]))


def do(client, action, status=200, **body):
    reply = client.post(f"/do/{action}", json={"assignment": "hw", "question": "essay", **body})
    assert reply.status_code == status, reply.text
    return reply.json() if status == 200 else reply.text


def scores(book):
    return [None if a.standing.held else a.standing.score for a in book.answers("hw", "essay")]


def test_one_mark_covers_the_group_and_can_be_undone(client, book):
    done = do(client, "mark", **opened(client), score=" 2,5 ")
    assert done["message"] == "Saved for 3 students"
    commented = do(client, "mark", **opened(client), comment="Say more.")
    assert scores(book) == [2.5, 2.5, 2.5, None]
    do(client, **commented["undo"])
    do(client, **done["undo"])
    assert scores(book) == [None] * 4


def test_a_team_is_split_out_and_marked_together(client, book):
    for who in ("s1", "s2"):
        book.enrol("hw", Student(who), {"team": "Red"})
    assert 'id="team"' in client.get(f"/student?assignment=hw&at={alias('hw', 's1')}").text
    seen = opened(client)
    appeal = seen | {"versions": {alias("hw", "s1"): seen["versions"][alias("hw", "s1")]}}
    done = do(client, "mark", **appeal, score=3)
    assert scores(book) == [3, 3, None, None]
    do(client, **done["undo"])
    assert scores(book) == [None] * 4
    assert do(client, "split", members=[alias("hw", "s2")])["message"] == "Split out 2 students"
    assert opened(client)["versions"].keys() == {alias("hw", "s1"), alias("hw", "s2")}


def test_the_next_step_is_given_once_all_is_marked(client, book):
    assert "grader export" not in client.get("/").text
    for who in ("s1", "s4"):
        do(client, "mark", **opened(client, who), score=1)
    assert "grader export hw --to csv" in client.get("/").text


def test_work_that_waits_is_neither_marked_nor_compared(client, shared, book):
    book.receive("hw", Submission(Student("s4"), lambda: {"hw.ipynb": b"newer"}))
    assert [answer.student.id for answer in book.answers("hw", "essay")] == ["s1", "s2", "s3"]
    assert "1 submission received, and not graded yet" in client.get("/").text
    page = client.get(f"/student?assignment=hw&at={alias('hw', 's4')}").text
    assert "Not graded yet" in page and "Override" not in page and "0 automatic" not in page
    with pytest.raises(GraderError, match="`s4` was received, and is not graded yet"):
        book.set_marks("hw", "essay", {"s4": Mark(0)}, TA)
    client.get("/copying?assignment=hw")
    with shared.comparer._busy:
        assert list(shared.comparer.latest("hw").attempts) == ["s1", "s2", "s3"]


def test_a_comparison_that_fails_says_why(client, shared, book):
    (book.course.root / "course.toml").write_text("timezone = 3")
    attempts = book.current_attempts("hw")
    shared.comparer.catch_up("hw", attempts)
    with shared.comparer._busy:
        (book.course.root / "course.toml").write_text(LATE_POLICY)
    page = client.get("/copying?assignment=hw").text
    assert "The comparison failed." in page and "is not a named time zone" in page


@pytest.mark.parametrize(
    "meanwhile, said",
    [
        (lambda b: hand_in(b, "s2", result(essay="Changed."), b"2"), "regraded or replaced"),
        (lambda b: hand_in(b, "s2", result(essay="Read anew.")), "regraded or replaced"),
        (lambda b: hand_in(b, "s2", data=b"2"), "handed in again"),
        (lambda b: b.set_marks("hw", "essay", {"s2": Mark(1, "Hm")}, TA), "tam's mark stands: 1"),
        (lambda b: b.set_split("hw", "essay", ["s2"], 1), "split this group"),
    ],
)
def test_a_mark_is_refused_if_the_group_changed_after_it_was_opened(client, book, meanwhile, said):
    seen = opened(client)
    meanwhile(book)
    assert said in do(client, "mark", 409, **seen, score=4)
    assert 4 not in scores(book)


def test_a_student_graded_meanwhile_is_left_out_and_offered_the_same_mark(client, book):
    seen = opened(client)
    hand_in(book, "s5")
    do(client, "mark", **seen, score=3)
    assert scores(book) == [3, 3, 3, None, None]
    page = client.get(f"/question?assignment=hw&question=essay&at={alias('hw', 's5')}")
    assert "The same answer from 3 other students" in page.text


def test_undo_leaves_a_colleagues_later_mark(client, book):
    done = do(client, "mark", **opened(client), score=3)
    book.set_marks("hw", "essay", {"s1": Mark(1)}, TA)
    assert "by tam" in do(client, status=409, **done["undo"])
    assert scores(book) == [1, 3, 3, None]


def test_a_comment_does_not_revive_a_mark_on_an_earlier_answer(client, book):
    do(client, "mark", **opened(client, "s4"), score=4)
    hand_in(book, "s4", result(essay="Worse."), b"2")
    assert (
        "Keep that mark"
        in client.get("/question?assignment=hw&question=essay&at=" + alias("hw", "s4")).text
    )
    do(client, "mark", **opened(client, "s4"), comment="Hm")
    assert scores(book)[3] is None


def test_those_split_out_together_are_marked_together(client, book):
    done = do(client, "split", members=[alias("hw", "s1"), alias("hw", "s2")])
    assert len(opened(client)["versions"]) == 2
    do(client, **done["undo"])
    assert len(opened(client)["versions"]) == 3


def test_rubric_changes_reach_everyone_and_undo_in_order(client, book):
    added = do(client, "item", points="−1", comment="Vague")
    [item] = book.rubric("hw", "essay").items
    do(client, "mark", **opened(client), items=[item.id])
    assert (
        "To deduct, start items from full"
        in client.get(f"/question?assignment=hw&question=essay&at={alias('hw', 's1')}").text
    )
    started = do(client, "start", was="automatic", start="full")
    edited = do(client, "item", was=asdict(item), points="-2", comment="Vague")
    assert scores(book) == [2, 2, 2, None]
    assert "now: -2 Vague" in do(client, "item", 409, was=asdict(item), points=1, comment="Old")
    assert "starts from" in do(client, "start", 409, was="automatic", start="zero")

    seen = opened(client, "s4")
    deleted = do(client, "item", was=edited["undo"]["was"], deleted=True)
    assert "deleted that" in do(client, "mark", 409, **seen, items=[item.id])
    for done, score in ((deleted, 2), (edited, 3), (started, 0)):
        do(client, **done["undo"])
        assert scores(book)[0] == score
    assert "in use" in do(client, status=409, **added["undo"])


def test_extensions_and_excuses(client, book):
    s1 = {"student": alias("hw", "s1"), "why": "ill"}
    done = do(client, "extend", **s1, was={}, until="2027-04-02 12:00", days="")
    assert book.standing("hw", "s1").due.day == 2
    assert "just changed" in do(client, "extend", 409, **s1, was={}, days="2")
    do(client, **done["undo"])
    assert book.standing("hw", "s1").extension is None
    done = do(client, "excuse", **s1, excused=True)
    assert book.standing("hw", "s1").excused.by == "Ada"
    assert "just changed" in do(client, "excuse", 409, **s1, excused=True)
    do(client, **done["undo"])
    assert not book.standing("hw", "s1").excused


@pytest.mark.parametrize(
    "action, body, said",
    [
        ("mark", {"score": "2,500"}, "Check “Points”. It should be a valid number."),
        ("mark", {"score": "nan"}, "finite"),
        ("mark", {"score": 5}, "“Essay” is scored from 0 to 4"),
        ("mark", {"comment": "x" * 10_001}, "at most 10000"),
        ("item", {"points": 1, "comment": " "}, "needs a comment"),
        ("split", {"members": ["nobody"]}, "have no answer"),
        ("extend", {"why": " ", "days": 1}, "Give the reason"),
        ("extend", {}, "or a number of days."),
        ("extend", {"days": 1, "until": "2027-04-02"}, "not both"),
        ("extend", {"until": "soon"}, "not a date"),
        ("extend", {"student": "nobody", "days": 1}, "no such student"),
    ],
)
def test_mistakes_are_explained(client, book, action, body, said):
    usual = {"student": alias("hw", "s1"), "why": "ill", "was": {}} if action == "extend" else {}
    assert said in do(client, action, 400, **(opened(client) | usual | body))
    assert not book.history("hw", "s1")


def test_a_mark_on_a_removed_question_can_be_dropped(client, book):
    do(client, "mark", **opened(client), score=1)
    book.save_outline(outline(code=6))
    assert (
        "no longer a question" in client.get(f"/student?assignment=hw&at={alias('hw', 's1')}").text
    )
    do(client, "remove-stray", student=alias("hw", "s1"))
    assert not book.standing("hw", "s1").held


def test_names_are_hidden_until_asked_for(client, book):
    hand_in(book, Student("zoe.ng", "Zoë Ng"))
    page = "/question?assignment=hw&question=essay"
    assert not re.search("zoe.ng|Zoë", client.get(page).text)
    assert "Zoë Ng" in client.get(f"{page}&names=1").text


def test_pages_for_absent_students_and_things(client, book):
    book.enrol("hw", Student("absent"), {})
    book.save_outline(outline("empty"))
    for path, said in {
        "/": "Assignments",
        f"/student?assignment=hw&at={alias('hw', 'absent')}": "Nothing was handed in",
        "/students?assignment=hw&find=ABS": "1 student.",
        "/students?assignment=hw&held=1": "4 students.",
        "/progress?assignment=nope": "There is no assignment",
        "/question?assignment=empty&question=code": "has been graded yet",
        "/question?assignment=hw&question=code&at=nobody": "has no answer",
        "/question?assignment=hw&question=code": "Nothing is left to mark",
        "/pair?assignment=hw&first=a&second=b": "no longer listed",
    }.items():
        assert said in client.get(path).text, path


def test_a_moved_due_date_needs_no_restart(client, book):
    page = f"/student?assignment=hw&at={alias('hw', 's1')}"
    assert "27 March" in client.get(page).text
    (book.course.root / "course.toml").write_text(LATE_POLICY.replace("03-27", "03-25"))
    assert "25 March" in client.get(page).text


def test_reports_that_cannot_be_written_are_shown_and_tried_again(client, shared, book):
    obstacle = book.course.root / "reports"
    obstacle.touch()
    with pytest.raises(GraderError, match="report files are out of date"), shared.reports.running():
        do(client, "mark", **opened(client), score=3, comment="Well put.")
    assert "report files are out of date" in client.get("/").text
    obstacle.unlink()
    with shared.reports.running():
        pass
    assert "Well put." in (book.course.reports("hw") / "s3.html").read_text()
