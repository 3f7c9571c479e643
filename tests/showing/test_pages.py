"""The report and the marking page of a real class, in a real browser."""

import io
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from grader.review.groups import alias
from grader.review.shared import NAME_COOKIE
from tests.review.serving import keys, serving_without_reports
from tests.showing.classroom import ELSEWHERE

pytestmark = pytest.mark.xdist_group("showing")

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(course):
    with course.gradebook() as book, serving_without_reports(book) as address:
        yield address


@pytest.fixture(scope="module")
def tab(browser, address):
    """It fails if any page tried to leave the machine."""
    context, escaped = browser.new_context(viewport={"width": 1400, "height": 2400}), []
    context.route(f"{ELSEWHERE}/**", lambda route: (escaped.append(route.request), route.abort()))
    context.add_cookies([{"name": NAME_COOKIE, "value": "Ada", "url": address.partition("?")[0]}])
    tab = context.new_page()
    tab.goto(address)
    yield tab
    context.close()
    assert not escaped


@pytest.fixture
def marking(tab, address):
    def show(who, question=""):
        page = f"question?question={question}&" if question else "student?"
        tab.goto(f"{address.partition('?')[0]}{page}assignment=hw&at={alias('hw', who)}")
        return tab.locator("#theirs" if question else "main")

    return show


@pytest.fixture(params=["report", "marking"])
def show(request, tab, course, marking):
    def report(who, question):
        tab.goto((course.root / "reports" / "hw" / f"{who}.html").as_uri())
        return tab.locator("main")

    return report if request.param == "report" else marking


def drawn(picture):
    picture.scroll_into_view_if_needed()
    picture.evaluate("picture => picture.decode()")
    return Image.open(io.BytesIO(picture.screenshot())).convert("RGB")


@pytest.mark.parametrize(
    ("who", "question", "count"),
    [
        ("pasted", "derive", 1),
        ("colab", "derive", 1),
        ("linked", "derive", 2),
        ("loose", "derive", 1),
    ],
)
def test_photographs_are_shown_upright(show, who, question, count):
    pictures = show(who, question).locator("img")
    expect(pictures).to_have_count(count)
    for picture in map(drawn, pictures.all()):
        red, green, _ = picture.getpixel((picture.width // 2, picture.height // 40))
        assert picture.height > picture.width
        assert red > 200 > 60 > green


def test_a_picture_is_enlarged_by_a_click_and_put_back_by_another(show):
    picture = show("colab", "derive").locator("img")
    usual = picture.bounding_box()["width"]
    picture.click()
    assert picture.bounding_box()["width"] > 1.5 * usual
    picture.click(position={"x": 99, "y": 99})
    assert picture.bounding_box()["width"] == usual


def test_what_cannot_be_shown_is_named(show):
    expect(show("linked", "derive")).to_contain_text("[c: not shown")
    expect(show("damaged", "derive")).to_contain_text("This picture is not shown: it is damaged")
    expect(show("damaged", "essay")).to_contain_text("This PDF is not shown: it is damaged")
    expect(show("flood", "show")).to_contain_text("5 outputs are left out, past the limit of 40")


def test_tables_html_markdown_and_mathematics(show, tab):
    work = show("rich", "show")
    expect(work.locator(".prose td").first).to_have_text("ridge")
    expect(work.locator(".prose strong").first).to_have_text("Bold")
    expect(work.locator("math")).to_have_count(3)
    expect(work.locator(".prose .heading")).to_have_text("Heading")
    work.locator(".prose p", has_text="Kept").click()
    assert tab.title() != "ran"
    expect(work.locator(".left-out")).to_have_text(
        [
            "This table's colours are left out.",
            "Scripts, frames and media in HTML are left out.",
            "A script is left out: none is ever run.",
        ]
    )


def test_plotly_charts(show):
    work = show("plotly", "show")
    frames = [frame.content_frame for frame in work.locator("iframe").all()]
    first, second, third = [f.locator("body") for f in frames] or work.locator("[data-chart]").all()
    for place, title in ((first, "Loss%20by%20step"), (second, "As%20Colab%20shows%20it")):
        assert title in place.locator("img").get_attribute("src", timeout=60_000)
        assert len(drawn(place.locator("img")).getcolors(10**6)) > 10
    expect(first).to_contain_text("A picture in this chart is left out")
    expect(third).to_contain_text("it needs a map, and nothing is ever fetched")


def test_plotly_charts_in_the_report_as_staff_preview_it(tab, address):
    tab.goto(f"{address.partition('?')[0]}report?assignment=hw&at={alias('hw', 'plotly')}")
    expect(tab.locator("[data-chart] img")).to_have_count(2)


def test_altair_charts(show):
    work = show("altair", "show")
    assert (76, 120, 168) in {colour for _, colour in drawn(work.locator("img")).getcolors(10**6)}
    expect(work.get_by_text("its data is at an address, and nothing is ever")).to_have_count(2)


def test_a_cell_that_raised_has_its_error_and_the_students_own_output(show):
    work = show("raises", "show")
    expect(work.locator(".enlarge + .raised")).to_contain_text("Stopped at cell 6, line 3")
    expect(work.locator(".raised")).to_contain_text("NameError: name 'unknown' is not defined")
    theirs = work.locator(".raised + .saved")
    expect(theirs).to_contain_text("notebook under cell 6. It is not from the grader's run.")
    expect(theirs.locator("pre, td")).to_have_text(["epoch 90", "0.91"])
    assert drawn(theirs.locator("img")).height > 300


def test_a_cell_that_was_passed_over_has_the_cause_and_the_students_own_output(show):
    work = show("skipped", "show")
    expect(work.locator(".left-out")).to_contain_text("was passed over: ModuleNotFoundError")
    expect(work.locator(".saved td")).to_have_text("0.77")


def test_a_cell_that_is_commented_out_has_the_students_own_output(show):
    expect(show("commented", "show").locator(".saved td")).to_have_text("0.55")


def test_a_group_is_not_labelled_with_a_pictures_address(marking, tab):
    marking("pasted", "derive")
    expect(tab.get_by_text("(a picture)").first).to_be_visible()


def test_a_files_name_is_hidden_with_the_students(marking, tab):
    name = marking("loose", "derive").locator(".file code")
    expect(name).to_have_text("*.HEIC")
    with tab.expect_download() as download:
        name.click()
    assert download.value.suggested_filename == "file.HEIC"


def test_modules_are_shown(show):
    expect(show("files", "show").locator(".file + pre.code")).to_contain_text("def tidy")


def test_a_pdf_is_read_page_by_page(marking):
    pages = marking("files", "essay").locator(".pages img")
    expect(pages).to_have_count(2)
    first, second = map(drawn, pages.all())
    assert first.height > first.width
    assert first.convert("L").getextrema()[0] < 99
    assert first.tobytes() != second.tobytes()


def test_marking_neither_reloads_nor_scrolls_the_pdf_being_read(marking, tab):
    pages = marking("files", "essay").locator(".pages")
    drawn(pages.locator("img").last)
    place = pages.evaluate(
        """pages => {
            window.changes = 0;
            const everything = { subtree: true, childList: true, attributes: true };
            new MutationObserver(() => changes++).observe((window.pdf = pages), everything);
            return pages.scrollTop;
        }"""
    )
    keys(tab, "f", "cRead.\n", "w", "uu")
    assert tab.inner_text("#status") == "✓ Undone"
    assert tab.evaluate("[pdf.isConnected, changes, pdf.scrollTop]") == [True, 0, place]


def test_files_are_listed_and_download_as_they_were_handed_in(marking, tab, course):
    work, archive = marking("files"), course.submissions / "files" / "work.zip"
    expect(work).to_contain_text("The last 1,960 bytes are left out.")
    expect(work).not_to_contain_text("given.txt")

    def downloaded(link):
        with tab.expect_download() as download:
            work.get_by_role("link", name=link).last.click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    assert downloaded("weights.bin") == ("weights.bin", b"\0\1")
    name, data = downloaded("Download their files")
    assert name == "submission.zip"
    assert zipfile.ZipFile(io.BytesIO(data)).read("work.zip") == archive.read_bytes()
