import html
import io
import json
import re
import zipfile
from dataclasses import replace
from uuid import uuid4

import pytest

from grader.errors import GraderError
from grader.gradebook import Mark
from grader.results.record import CheckResult, Detail, File, Text, Verdict
from grader.review.groups import alias
from grader.roster import Student, Submission
from tests.gradebook.samples import LATE_POLICY, TA, course_with, hand_in, outline, result
from tests.review.test_similarity import ODD


def opened(client, who="s1", page="question"):
    """What the page would send with a change."""
    text = client.get(f"/{page}?assignment=hw&question=essay&at={alias('hw', who)}").text
    found = re.search(r'<main.*?data-facts="(.*?)".*?data-body="(.*?)"', text, re.S)
    seen, body = (json.loads(html.unescape(part)) for part in found.groups())
    return {"seen": seen, **body}


def do(client, action, status=200, **body):
    body = {"id": str(uuid4()), "assignment": "hw", "question": "essay", **body}
    reply = client.post(f"/do/{action}", json=body)
    assert reply.status_code == status, reply.text
    return reply.json() | {"id": body["id"]} if status == 200 else reply.text


def undo(client, done, status=200):
    return do(client, "undo", status, of=done["id"])


def scores(book):
    return [None if a.standing.held else a.standing.score for a in book.answers("hw", "essay")]


def test_one_mark_covers_the_group_and_can_be_undone(client, book):
    done = do(client, "score", **opened(client), score=" 2,5 ")
    assert done["message"] == "Saved for 3 students"
    commented = do(client, "comment", **opened(client), comment="Say more.")
    assert scores(book) == [2.5, 2.5, 2.5, None]
    undo(client, commented)
    undo(client, done)
    assert scores(book) == [None] * 4
    assert "restarted" in undo(client, {"id": "unknown"}, 409)


def test_a_marker_stays_on_an_attempt_that_their_mark_makes_second_best(client, book):
    (book.course.root / "course.toml").write_text('attempt = "best"')
    hand_in(book, "s4", result(essay="Perhaps."), b"2")
    for score in (1, 3):
        do(client, "score", **opened(client, "s4"), score=score)
    assert book.answers("hw", "essay", "s4")[0].text[0].source == "Perhaps."
    do(client, "score", **opened(client), score=4)
    assert book.answers("hw", "essay", "s4")[0].text[0].source == "No idea."
    do(client, "score", **opened(client, "s4"), score=2)
    do(client, "score", **opened(client), score=3)
    assert (book.standing("hw", "s4").score, book.standing("hw", "s4").held) == (9, "")


def test_the_last_mark_can_bring_up_another_attempt(client, book):
    (book.course.root / "course.toml").write_text('attempt = "best"')
    hand_in(book, "s4", result(essay="Perhaps."), b"2")
    for who in ("s1", "s4"):
        do(client, "score", **opened(client, who), score=1)
    page = client.get(f"/question?assignment=hw&question=essay&at={alias('hw', 's4')}&onward=1")
    assert "No idea." in page.text and "Nothing is left" not in page.text


def test_a_mark_that_made_its_attempt_second_best_can_be_undone_later(client, book):
    (book.course.root / "course.toml").write_text('attempt = "best"')
    hand_in(book, "s4", result(essay="Perhaps."), b"2")
    slip = do(client, "score", **opened(client, "s4"), score=0)
    undo(client, do(client, "score", **opened(client), score=4))
    undo(client, slip)
    do(client, "score", **opened(client), score=4)
    assert book.answers("hw", "essay", "s4")[0].text[0].source == "Perhaps."


def test_an_item_is_in_use_also_in_an_attempt_that_is_not_in_the_lead(client, shared, book):
    (book.course.root / "course.toml").write_text('attempt = "best"')
    hand_in(book, "s4", result(essay="Perhaps."), b"2")
    added = do(client, "add-item", points=4, comment="Good")
    [item] = book.rubric("hw", "essay").items
    book.set_marks("hw", "essay", {"s4": Mark(items=(item.id,))}, TA)
    do(client, "edit-item", **opened(client), item=item.id, points=1, comment="Good")
    assert book.answers("hw", "essay", "s4")[0].text[0].source == "No idea."
    assert shared.reports._owed == {"hw": {"s4"}}
    do(client, "edit-item", **opened(client), item=item.id, points=4, comment="Good")
    book.receive("hw", Submission(Student("s4"), lambda: {"a.ipynb": b"3"}))
    assert "now in use" in undo(client, added, 409)


def test_a_repeated_request_gets_the_same_reply_and_changes_nothing(client, book):
    request = opened(client) | {"id": "once", "score": 1}
    first = do(client, "score", **request)
    book.set_marks("hw", "essay", {"s1": Mark(2)}, TA)
    assert do(client, "score", **request) == first
    assert scores(book) == [2, 1, 1, None]


def test_only_an_unmarked_answer_or_ones_own_mark_may_be_changed_unseen(client, book):
    for score in (1, 2):
        do(client, "score", **opened(client) | {"seen": {}}, score=score)
    book.set_marks("hw", "essay", {"s4": Mark(3)}, TA)
    said = do(client, "score", 409, **opened(client, "s4") | {"seen": {}}, score=0)
    assert said == "The page had not shown you this yet. tam's mark stands: 3 of 4."
    assert scores(book) == [2, 2, 2, 3]


def test_a_team_is_split_out_and_marked_together(client, book):
    for who in ("s1", "s2"):
        book.enrol("hw", Student(who), {"team": "Red"})
    assert 'id="team"' in client.get(f"/student?assignment=hw&at={alias('hw', 's1')}").text
    done = do(client, "score", **opened(client, page="student"), score=3)
    assert scores(book) == [3, 3, None, None]
    undo(client, done)
    assert scores(book) == [None] * 4
    one = {"members": [alias("hw", "s2")]}
    assert do(client, "split", **opened(client) | one)["message"] == "Split out 2 students"
    assert do(client, "split", **opened(client) | one)["message"] == "Already saved"
    assert set(opened(client)["members"]) == {alias("hw", "s1"), alias("hw", "s2")}


def test_a_students_page_shows_a_module_once(client, book):
    module, helper = Text("code", "in_the_module = 1"), Text("code", "in_the_helper = 1")
    files = (File("model.py", 17, "a", (module,)), File("helper.py", 17, "b", (helper,)))
    hand_in(book, "s5", replace(result(), cells=(module,), files=files))
    page = client.get(f"/student?assignment=hw&at={alias('hw', 's5')}").text
    assert (page.count("in_the_module"), page.count("in_the_helper")) == (1, 1)
    assert "model.py" in page


def test_a_question_with_no_reference_has_no_heading_for_one(client, book):
    address = "/question?assignment=hw&question=essay"
    for reference in ((Text("markdown", "Since."),), ()):
        questions = tuple(replace(q, reference=reference) for q in outline().questions)
        book.save_outline(replace(outline(), questions=questions))
        assert ("<h2>Reference" in client.get(address).text) == bool(reference)


def test_no_push_is_asked_for_once_the_grades_have_gone(client, book):
    lms = '[lms]\nkind = "moodle"\nurl = "https://lms.example.org"\ncourse = 1'
    course_with(book.course.root, f"{LATE_POLICY}\n{lms}")
    for who in ("s1", "s4"):
        do(client, "score", **opened(client, who), score=1)
    assert "grader push hw" in client.get("/").text
    for standing in book.standings("hw"):
        book.enrol("hw", standing.student, standing.pushed_fact())
    assert "The grades were pushed" in client.get("/").text


def test_the_next_step_is_given_once_all_is_marked(client, book):
    assert "grader export" not in client.get("/").text
    for who in ("s1", "s4"):
        do(client, "score", **opened(client, who), score=1)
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
        (lambda b: hand_in(b, "s2", result(essay="Changed."), b"2"), "regraded, replaced"),
        (lambda b: hand_in(b, "s2", result(essay="Read anew.")), "regraded, replaced"),
        (lambda b: b.receive("hw", Submission(Student("s2"), dict)), "is not graded yet"),
        (lambda b: b.set_marks("hw", "essay", {"s2": Mark(1, "Hm")}, TA), "tam's mark stands: 1"),
        (lambda b: b.set_split("hw", "essay", ["s2"], 1), "split out"),
    ],
)
def test_a_mark_is_refused_if_the_group_changed_after_it_was_opened(client, book, meanwhile, said):
    seen = opened(client)
    meanwhile(book)
    assert said in do(client, "score", 409, **seen, score=4)
    assert 4 not in scores(book)


def test_a_student_graded_meanwhile_is_left_out_and_offered_the_same_mark(client, book):
    seen = opened(client)
    hand_in(book, "s5")
    do(client, "score", **seen, score=3)
    assert scores(book) == [3, 3, 3, None, None]
    page = client.get(f"/question?assignment=hw&question=essay&at={alias('hw', 's5')}")
    assert "The same answer from 3 other students" in page.text


def test_undo_leaves_a_colleagues_later_mark(client, book):
    done = do(client, "score", **opened(client), score=3)
    book.set_marks("hw", "essay", {"s1": Mark(1)}, TA)
    assert "tam's mark stands" in undo(client, done, 409)
    assert scores(book) == [1, 3, 3, None]


def test_a_comment_does_not_revive_a_mark_on_an_earlier_answer(client, book):
    do(client, "score", **opened(client, "s4"), score=4)
    hand_in(book, "s4", result(essay="Worse."), b"2")
    assert (
        "Keep that mark"
        in client.get("/question?assignment=hw&question=essay&at=" + alias("hw", "s4")).text
    )
    assert "First keep" in do(client, "comment", 400, **opened(client, "s4"), comment="Hm")
    assert scores(book)[3] is None


def test_those_split_out_together_are_marked_together(client, book):
    two = {"members": [alias("hw", "s1"), alias("hw", "s2")]}
    done = do(client, "split", **opened(client) | two)
    assert len(opened(client)["members"]) == 2
    undo(client, done)
    assert len(opened(client)["members"]) == 3
    do(client, "split", **opened(client) | two)
    do(client, "score", **opened(client), score=1)
    assert "Different marks stay apart" in do(client, "rejoin", **opened(client))["message"]


def test_rubric_changes_reach_everyone_and_undo_in_order(client, book):
    added = do(client, "add-item", points="−1", comment="Vague")
    assert do(client, "add-item", points=-1, comment="Vague")["message"] == "That is item 1 already"
    [item] = book.rubric("hw", "essay").items
    do(client, "apply", **opened(client), item=item.id, on=True)
    assert (
        "To deduct, start items from full"
        in client.get(f"/question?assignment=hw&question=essay&at={alias('hw', 's1')}").text
    )
    old = opened(client, "s4") | {"item": item.id}
    started = do(client, "start", **old, start="full")
    edited = do(client, "edit-item", **old, points="-2", comment="Vague")
    assert scores(book) == [2, 2, 2, None]
    assert "is now -2 “Vague”" in do(client, "edit-item", 409, **old, points=1, comment="Old")
    assert "is now -2 “Vague”" in do(client, "apply", 409, **old, on=True)
    assert "now start from full marks" in do(client, "start", 409, **old, start="zero")

    deleted = do(client, "delete-item", **opened(client), item=item.id)
    assert do(client, "delete-item", **old)["message"] == "Already deleted"
    assert "deleted that" in do(client, "apply", 409, **old, on=True)
    for done, score in ((deleted, 2), (edited, 3), (started, 0)):
        undo(client, done)
        assert scores(book)[0] == score
    assert "in use" in undo(client, added, 409)


def test_extensions_and_excuses(client, book):
    def s1():
        return opened(client, page="student") | {"why": "ill"}

    old = s1()
    done = do(client, "extend", **old, until="2027-04-02 12:00", days="")
    assert book.standing("hw", "s1").due.day == 2
    assert "until 2 April 2027, 12:00 BST" in do(client, "extend", 409, **old, days="2")
    page = client.get(f"/student?assignment=hw&at={alias('hw', 's1')}").text
    assert 'value="2027-04-02 12:00"' in page
    undo(client, do(client, "remove-extension", **s1()))
    undo(client, done)
    assert book.standing("hw", "s1").extension is None
    done = do(client, "excuse", **old, excused=True)
    assert book.standing("hw", "s1").excused.by == "Ada"
    assert "now excused" in do(client, "excuse", 409, **old, excused=True)
    undo(client, done)
    assert not book.standing("hw", "s1").excused


@pytest.mark.parametrize(
    "action, body, said",
    [
        ("score", {"score": "2,500"}, "Check “Points”. It should be a valid number."),
        ("score", {"score": "nan"}, "finite"),
        ("score", {"score": 5}, "“Essay” is scored from 0 to 4"),
        ("comment", {"comment": "x" * 10_001}, "at most 10000"),
        ("add-item", {"points": 1, "comment": " "}, "needs a comment"),
        ("split", {"members": ["nobody"]}, "no such student"),
        ("extend", {"why": " ", "days": 1}, "Give the reason"),
        ("extend", {}, "or a number of days."),
        ("extend", {"days": 1, "until": "2027-04-02"}, "not both"),
        ("extend", {"until": "soon"}, "not a date"),
        ("extend", {"student": "nobody", "days": 1}, "no such student"),
    ],
)
def test_mistakes_are_explained(client, book, action, body, said):
    request = opened(client, page="student") | {"why": "ill"} | body
    assert said in do(client, action, 400, **request)
    assert not book.history("hw", "s1")


def test_search_ignores_accents_and_order_and_the_list_has_pages(client, book):
    for who, name in {"a": "Zoë Ng", "b": "Smith, Anna", "c": "Łukasz Søndergård"}.items():
        book.enrol("hw", Student(who, name), {})
    for typed, name in {"zoe": "Zoë", "Anna Smith": "Smith,", "sondergard, lukasz": "Łu"}.items():
        page = client.get("/students", params={"assignment": "hw", "find": typed}).text
        assert "1 student." in page and name in page
    with book.atomic():
        for number in range(100):
            book.enrol("hw", Student(f"t{number:02}"), {})
    first = client.get("/students?assignment=hw").text
    assert "1 to 100 of 107 students" in first and "t99" not in first
    onward = re.search('id="key-ArrowRight" href="(.*?)"', first)[1]
    assert "t99" in client.get(client.base_url.join(html.unescape(onward))).text


def test_an_excused_student_has_no_penalty(client, book):
    hand_in(book, at="2027-03-29T09:00Z")
    pages = (f"/student?assignment=hw&at={alias('hw', 's1')}", "/students?assignment=hw")
    assert all("2 days late" in client.get(page).text for page in pages)
    book.excuse("hw", "s1", True, TA)
    assert not any("days late" in client.get(page).text for page in pages)


def test_identical_files_are_listed_but_not_a_teams_or_an_untouched_stub(client, shared, book):
    def sent(who, code, data, team="", verdict=None):
        graded = replace(result(0, code), cells=(Text("code", code),))
        if verdict:
            blank = tuple(replace(question, verdict=verdict) for question in graded.questions)
            graded = replace(graded, questions=blank)
        hand_in(book, who, graded, data, lms={"team": team})

    for who in ("copier", "source"):
        sent(who, "x = -1", b"rare")
    sent("honest", "x = -1", b"typed alone")
    for who in ("red1", "red2"):
        sent(who, ODD, b"ours", "Red")
    sent("red3", ODD, b"ours, saved again", "Red")
    for who in ("idle1", "idle2"):
        sent(who, "x = ...", b"stub", verdict=Verdict.NOT_ATTEMPTED)
    client.get("/copying?assignment=hw")
    with shared.comparer._busy:
        found = shared.comparer.latest("hw")
    assert (found.pairs, found.identical, found.problem) == ([], [["copier", "source"]], "")
    page = client.get("/copying?assignment=hw&names=1").text
    assert "Identical files" in page and "copier" in page


def test_a_mark_on_a_removed_question_can_be_dropped(client, book):
    do(client, "score", **opened(client), score=1)
    book.save_outline(outline(code=6))
    assert (
        "no longer a question" in client.get(f"/student?assignment=hw&at={alias('hw', 's1')}").text
    )
    do(client, "remove-stray", members=[alias("hw", "s1")])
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
        "/question?assignment=hw&question=code&at=nobody": "has no graded answer",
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
        do(client, "score", **opened(client), score=3, comment="Well put.")
    assert "report files are out of date" in client.get("/").text
    obstacle.unlink()
    with shared.reports.running():
        pass
    assert "Well put." in (book.course.reports("hw") / "s3.html").read_text()


def test_a_choice_reaches_the_team_and_is_undone_and_never_replaced_unseen(client, book):
    def chosen():
        return [standing.chosen for standing in book.standings("hw", "ab")]

    for data in (b"first", b"second"):
        for who in "ab":
            hand_in(book, who, data=data, lms={"team": "Red"})
    first = [book.attempts("hw", who)[0].id for who in "ab"]
    page = opened(client, "a", "student") | {"why": "wrong file"}
    assert "no such submission" in do(client, "choose", 400, **page, attempt=first[1])
    done = do(client, "choose", **page, attempt=first[0])
    assert (done["message"], chosen()) == ("Attempt chosen for 2 students", first)
    assert "which attempt counts" in do(client, "choose", 409, **page, attempt=None)
    undo(client, done)
    assert chosen() == [None, None]


def test_with_an_lms_the_page_suggests_a_push(client, book):
    lms = '[lms]\nkind = "moodle"\nurl = "https://moodle.example.org"\ncourse = 1'
    (book.course.root / "course.toml").write_text(lms)
    book.set_marks("hw", "essay", dict.fromkeys(book.listed("hw"), Mark(4)), TA)
    assert "grader push hw" in client.get("/progress?assignment=hw").text


def test_a_mistyped_address_gets_a_page_with_a_way_back(client):
    reply = client.get("/studnts")
    assert reply.status_code == 404 and "There is no page at this address." in reply.text


def test_a_marker_downloads_what_was_handed_in(client):
    reply = client.get(f"/files?assignment=hw&at={alias('hw', 's1')}")
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {"a.ipynb": b"1"}


def test_checks_that_ran_on_the_stub_are_not_shown_as_the_students(client, book):
    failed = CheckResult("c", "C", Verdict.NOT_ATTEMPTED, 0, 6, detail=Detail("Delete that line"))
    for who, verdict in (("s1", Verdict.NOT_ATTEMPTED), ("s2", Verdict.ERROR)):
        graded = result(0, verdict=verdict)
        questions = (replace(graded.questions[0], checks=(failed,)), *graded.questions[1:])
        hand_in(book, who, replace(graded, questions=questions))
        page = client.get(f"/question?assignment=hw&question=code&at={alias('hw', who)}").text
        assert ("Delete that line" in page) == (verdict is Verdict.ERROR)
