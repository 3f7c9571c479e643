"""The real commands, in real Chromium."""

import signal
from base64 import b64encode
from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from grader.gradebook import Gradebook
from grader.results.record import CheckResult, Detail, Output, Text, Verdict
from grader.review.groups import alias
from grader.roster import Student
from tests.gradebook.samples import LATE_POLICY, TA, course_with, hand_in, result
from tests.reports.samples import AXE
from tests.review.classroom import record_class, simulate
from tests.review.serving import keys, serving, serving_without_reports, ta
from tests.support import RIGHT, TINY, Sample

pytestmark = pytest.mark.xdist_group("marking page")

ESSAY = """
# --- markdown
Why double?
# --- markdown
### BEGIN SOLUTION
Twice is more.
### END SOLUTION
# ---
q = grader.question("why", points=4, manual=True)
"""


def test_two_tas_mark_by_keyboard_and_the_marks_outlast_a_regrade(browser, tmp_path):
    course = Sample.make(tmp_path, TINY + ESSAY).build()
    essays = {"s1": "It is more.", "s2": "It is more.", "s3": "It is more.", "s4": "No idea."}
    wrong = {"s1": "return 3 * x", "s2": "return x * 3"}
    for who, essay in essays.items():
        double = {"def double": f"def double(x):\n    {wrong.get(who, 'return 2 * x')}"}
        course.submit(who, RIGHT | double | {"YOUR ANSWER HERE": essay})
    course.grade()

    with (
        serving(tmp_path, signal.SIGHUP) as address,
        ta(browser, address, "Ada") as ada,
        ta(browser, address, "Björn") as bjorn,
    ):
        keys(ada, "3", "a3\nThe right idea\n", "a1\nWell put\n", "1")
        expect(ada.locator("#status")).to_have_text("✓ Saved for 3 students")
        keys(bjorn, "3", "0", "cHave a go.\n")
        expect(bjorn.locator("#theirs")).to_contain_text("No idea.")

        keys(bjorn, "ArrowUp")
        expect(bjorn.locator("#company")).to_contain_text("Ada has this group open")
        keys(ada, "2")
        keys(bjorn, "p2\n")
        expect(bjorn.locator("#failure")).to_contain_text("Ada's mark stands: 4 of 4")
        expect(bjorn.locator("#failure")).to_contain_text("Your points: 2")
        keys(bjorn, "0")
        expect(bjorn.locator("#score-now")).to_have_text("4")

        keys(ada, "n", "u")
        expect(ada.locator("#score-now")).to_have_text("3")
        keys(ada, "e")
        ada.fill("#points-1", "2.5")
        keys(ada, "\n")
        expect(ada.locator("#score-now")).to_have_text("2.5")

        keys(bjorn, "Escape", "[[")
        expect(bjorn.locator("#theirs")).to_contain_text("2 versions")
        hidden = bjorn.locator(".check", has_text="hidden from students")
        expect(hidden).to_contain_text("Expected")
        keys(bjorn, "p1\n", "ArrowRight")
        generous = "s2" if "x * 3" in bjorn.inner_text("#theirs") else "s1"
        keys(bjorn, "s", "p2\n")

        course.write((TINY + ESSAY).replace("points=6", "points=8"))
        course.run("grade", "hw")
        keys(ada, "cAfter the regrade.\n")
        expect(ada.locator("#failure")).to_be_hidden()

    exported = {
        who: [question["score"] for question in student["questions"]]
        for who, student in course.export().items()
    }
    expected = {"s1": [1, 8, 2.5], "s2": [1, 8, 2.5], "s3": [4, 8, 2.5], "s4": [4, 8, 0]}
    assert exported == expected | {generous: [2, 8, 2.5]}
    assert all(said in course.report("s3") for said in ("The right idea", "After the regrade."))
    assert all(said in course.report("s4") for said in ("Have a go.", "Björn"))
    assert "Well put" not in course.report("s3")


@pytest.fixture(scope="module")
def room(browser, tmp_path_factory):
    course = course_with(tmp_path_factory.mktemp("course"), LATE_POLICY)
    with Gradebook.open(course) as book:
        record_class(book, simulate(20, 2, seed=1))
        with serving_without_reports(book) as address, ta(browser, address, "Ada") as page:
            yield page, book, address.partition("/?")[0]


def visit(room, path, who="s0001"):
    page, _, site = room
    page.goto(f"{site}/{path}assignment=hw&at={alias('hw', who)}")
    return page


def why(room, who):
    return room[1].standing("hw", who).questions[-1]


def test_a_failed_save_stops_the_keys_and_can_be_tried_again(room):
    page = visit(room, "question?question=why&")
    page.route("**/do/*", lambda route: route.abort(), times=1)
    keys(page, "cA long comment.\n")
    expect(page.locator("#failure")).to_contain_text("This may not be saved. The server did not")
    keys(page, "f")
    assert why(room, "s0001").mark is None
    page.click("#retry")
    expect(page.locator("#status")).to_contain_text("Saved")
    assert why(room, "s0001").comments == ("A long comment.",)


def test_a_lost_connection_is_shown_and_a_save_before_it_stands(room):
    page = visit(room, "question?question=why&", "s0005")
    page.route("**/question?*", lambda route: route.abort())
    try:
        expect(page.locator("#status")).to_have_text("Not connected")
        keys(page, "f")
        expect(page.locator("#failure")).to_contain_text("Saved, but the page is out of date.")
    finally:
        page.unroute("**/question?*")
    assert why(room, "s0005").score == 4


def test_an_answer_that_changes_just_after_a_save_is_pointed_out(room):
    def resubmit(route):
        saved = route.fetch()
        graded = room[1].result("hw", "s0006")
        essay = replace(graded.questions[-1], answer=(Text("markdown", "Second thoughts."),))
        questions = (*graded.questions[:-1], essay)
        hand_in(room[1], "s0006", replace(graded, questions=questions), b"again")
        route.fulfill(response=saved)

    page = visit(room, "question?question=why&", "s0006")
    page.route("**/do/score", resubmit, times=1)
    keys(page, "0")
    expect(page.locator("#outdated")).to_be_visible()
    expect(page.locator("#theirs")).to_contain_text("Second thoughts.")
    keys(page, "f")
    expect(page.locator("#failure")).to_contain_text("handed in another answer after Ada's mark")


def test_leaving_a_field_saves_it_and_the_click_that_left_it_counts(room):
    page = visit(room, "question?question=why&", "s0002")
    page.fill("#comment", "Typed, then clicked.")
    page.get_by_role("button", name="Full").click(delay=300)
    expect(page.locator("#score-now")).to_have_text("4")
    assert why(room, "s0002").comments == ("Typed, then clicked.",)
    keys(page, "p3", "Escape", "n")
    assert why(room, "s0002").score == 3


def test_a_change_by_someone_else_is_announced_but_not_swapped_in(room):
    page = visit(room, "question?question=why&", "s0003")
    room[1].add_item("hw", "why", 1, "Theirs", TA)
    expect(page.locator("#outdated")).to_be_visible()
    expect(page.locator(".items")).not_to_contain_text("Theirs")
    keys(page, "r")
    expect(page.locator(".items")).to_contain_text("Theirs")


def test_an_appeal_and_an_extension_on_the_students_page(room):
    page = visit(room, "student?", "s0004")
    page.click("#question-1 summary")
    for field, text in {"score": "1.5", "comment": "On appeal.", "why": "asked twice"}.items():
        page.fill(f"#{field}-1", text)
    keys(page, "\n")
    page.fill("#days", "2")
    page.fill("#why-extend", "ill")
    keys(page, "\n")
    expect(page.locator("#history")).to_contain_text("score 1.5, “On appeal.” (asked twice)")
    with page.context.expect_page() as opened:
        keys(page, "v")
    with opened.value as report:
        expect(report.locator("main")).to_contain_text("On appeal.")
        expect(report.locator("main")).to_contain_text("extended to 29 March")


def test_what_a_student_wrote_stays_text(room):
    script = "<script>document.title='ran'</script>"
    text = f"\"'><img class=planted src=x>{script} [a](javascript:0) \ud800"
    svg = f'<svg xmlns="http://www.w3.org/2000/svg">{script}</svg>'
    outputs = (
        Output("text/plain", text),
        Output("image/svg+xml", b64encode(svg.encode()).decode()),
    )
    code, essay = result(0, text, text, outputs=outputs).questions
    check = CheckResult("c", "C", Verdict.WRONG, 0, 4, detail=Detail(text, text))
    questions = (replace(code, name="mse", checks=(check,)), replace(essay, name="why"))
    graded = replace(result(), questions=questions, cells=code.answer + essay.answer, problem=text)
    hand_in(room[1], Student("<b>", text[:-1]), graded)
    for path in (
        "question?question=mse&names=1&",
        "question?question=why&",
        "student?",
        "students?",
    ):
        page = visit(room, path, "<b>")
        assert script in page.text_content("main")
        assert not page.locator("main :is(script, .planted, svg, [href^=javascript])").count()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_pages_pass_axe(room, scheme):
    def check(page):
        assert not Axe().run(page, options=AXE[scheme]).response["violations"], page.url

    page = room[0]
    page.emulate_media(color_scheme=scheme)
    keys(visit(room, "question?question=knn&names=1&"), f"a1\n{scheme}\n1e", "Escape")
    check(page)
    if scheme == "light":
        for path in ("progress?", "students?", "student?", "copying?"):
            check(visit(room, path))
        page.click("#pairs tbody a")
        expect(page.locator(".line.shared").first).to_be_visible()
        check(page)


def test_no_page_is_wider_than_a_phone(room):
    long = Student("a.very.long.address.for.one.student@students.example.org", "W" * 30)
    hand_in(room[1], long, room[1].result("hw", "s0001"), at="2027-04-08T09:00Z")
    room[0].set_viewport_size({"width": 360, "height": 700})
    for path in ("progress?", "students?", "student?", "question?question=knn&names=1&"):
        page = visit(room, path, long.id)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
