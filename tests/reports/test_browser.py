"""The pages in Chromium: accessible, at ease on a phone, and inert whatever students wrote."""

import dataclasses
import re

import pytest
from axe_playwright_python.sync_playwright import Axe

from grader.gradebook import Gradebook, Mark, Stamp
from grader.reports import write_reports
from grader.results.record import Output, Text
from grader.roster import Student
from tests.gradebook.samples import course_with, hand_in
from tests.reports import samples

pytestmark = pytest.mark.xdist_group("report pages")

RUN = "document.title='ran'"
HOSTILE = (
    f"\"'></title></pre></textarea><script>{RUN}</script><img src=x.png onerror={RUN}>"
    "<marquee>`<marquee>` {{ 7 * 7 }} ![](x.png) $\\text{<marquee>}$ \u202e" + "w" * 200
)
VIEWS = {"light": ("light", 1100), "dark": ("dark", 1100), "phone": ("light", 360)}


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.mark.parametrize("view", VIEWS)
def test_pages_are_accessible_and_fit(book, page, view):
    scheme, width = VIEWS[view]
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    folder = write_reports(book.course, "hw")
    for name in ("ada", "zoe", "index"):
        page.goto((folder / f"{name}.html").as_uri())
        assert not complaints  # such as a style that the policy blocks
        assert not overflows(page)
        found = Axe().run(page, options=samples.AXE[view])
        assert found.violations_count == 0, found.generate_report()


def test_figures_and_mathematics_are_drawn_and_print_is_dark_on_white(book, page):
    page.goto((write_reports(book.course, "hw") / "ada.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [420, 420]
    above, below = (part.bounding_box() for part in page.locator("mfrac > *").all()[:2])
    assert above["y"] + above["height"] <= below["y"]
    colours = "getComputedStyle(document.body).color"
    light = page.evaluate(colours)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colours) != light
    page.emulate_media(media="print")
    assert page.evaluate(colours) == light
    assert page.locator("pre.output").evaluate_all(
        "all => all.every(e => e.scrollHeight <= e.clientHeight && e.scrollWidth <= e.clientWidth)"
    )


def test_the_class_table_sorts_searches_and_links(book, page):
    hand_in(book, Student("a/b #1?", "Odd Id"), samples.result())
    page.goto((write_reports(book.course, "hw") / "index.html").as_uri())
    page.get_by_role("button", name="Score").click()
    scores = ["–", "0", "0", "0", "0", "2.5", "5", "6", "10"]
    assert page.locator(".total").all_inner_texts() == scores
    page.get_by_role("button", name="Score").press("Enter")
    assert page.locator(".total").all_inner_texts() == scores[::-1]
    names = page.locator("#class tbody th:visible")
    for query, found in [("ZOE br", "Zoë Brandt"), ("ao@", "Ada Okafor"), ("missing", "absent")]:
        page.get_by_label("Search").fill(query)
        assert names.all_inner_texts() == [found]
    assert page.get_by_role("status").inner_text() == "1 of 9 shown"
    page.get_by_label("Search").fill("odd")
    names.get_by_role("link").click()
    page.wait_for_url(re.compile("a_b_1"))
    assert page.title() == "Gradient descent: Odd Id"


def poisoned(value):
    """The record with hostile text in every field that holds free text."""
    if isinstance(value, tuple):
        return tuple(map(poisoned, value))
    if dataclasses.is_dataclass(value):
        kept = ("name", "assignment", "kind", "mime", "values_digest")
        fields = {key: poisoned(part) for key, part in vars(value).items() if key not in kept}
        return dataclasses.replace(value, **fields)
    return HOSTILE + "\ud800" if type(value) is str else value


@pytest.mark.parametrize("policy", ["kept", "removed"])
def test_hostile_text_stays_text_even_without_the_policy(tmp_path, page, policy):
    result = poisoned(samples.result(samples.WRONG, samples.CRASH, repairs=("",)))
    svg = samples.svg_output(f'<script>{RUN}</script><image href="x.png"/>')
    result = dataclasses.replace(result, outputs=(svg, Output("image/png", HOSTILE)))
    assert result.questions[2].answer == (Text("markdown", HOSTILE + "\ud800"),)
    with Gradebook.open(course_with(tmp_path)) as book:
        book.save_outline(poisoned(samples.OUTLINE))
        hand_in(book, Student(HOSTILE, HOSTILE, HOSTILE), result)
        stamp = Stamp(HOSTILE, HOSTILE)
        item = book.add_item("hw", "d_m", 1, HOSTILE, stamp)
        book.set_marks("hw", "d_m", {HOSTILE: Mark(None, HOSTILE, (item.id,))}, stamp)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 800})
    paths = sorted(write_reports(book.course, "hw").iterdir())
    for path in paths:
        if policy == "removed":
            path.write_bytes(path.read_bytes().replace(b"Content-Security-Policy", b""))
        page.goto(path.as_uri())
        assert page.title() != "ran"
        assert page.locator("marquee, [onerror]").count() == 0
        assert page.locator("script").count() == (path.name == "index.html")
        assert "{{ 7 * 7 }}" in page.inner_text("main")
        assert not overflows(page)
    assert [url for url in requests if not url.startswith("data:")] == [p.as_uri() for p in paths]


def test_the_policy_stops_what_escaping_might_miss(book, page):
    folder = write_reports(book.course, "hw")
    for path in (folder / "ada.html", folder / "index.html"):
        path.write_bytes(path.read_bytes() + f"<script>{RUN}</script>".encode())
        page.goto(path.as_uri())
        assert page.title().startswith("Gradient descent")
