"""Whatever is too large, too many or lacking is left out, and the page says so."""

import io
import json
import re
import sys
import zipfile
from base64 import b64decode
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from grader.assignment.model import Notebook
from grader.assignment.notebook_file import FileCell
from grader.grading import conversions, other_files
from grader.kernel import converting
from grader.kernel.displays import LONGEST_RICH, chosen, digest_of
from grader.kernel.outputs import Outputs
from grader.kernel.program import Observation, Observations, Preload
from grader.kernel.simple_html import simple_html
from grader.limits import Limits
from grader.planning.pasted import LONGEST_FORMATTED, with_pictures_attached
from grader.reports import charts
from grader.reports.markup import CHARTS_ON_A_PAGE, HTML_ON_A_PAGE, PageOfCells, output_html
from grader.results.observation import Outcome
from grader.results.record import PLOTLY, VEGA, Output, QuestionResult, Result, Text, Verdict
from grader.results.spec import Question
from grader.submissions import Found
from tests.showing.classroom import encoded, small

PIECES = [
    *"<>\"' x=/",
    "<td>",
    "<tr>",
    "<table>",
    "</table>",
    "<p>",
    "<div>",
    "</div>",
    "<b>",
    "</b>",
]
PIECES += [
    "<script>",
    "</script>",
    "<!--",
    "-->",
    "<img src=",
    " onerror=a",
    "<a href=//b>",
    "<h1>",
]


@given(st.lists(st.sampled_from(PIECES)))
def test_any_html_stays_within_its_box_and_loads_nothing(pieces):
    html = str(output_html(Output("text/html", "".join(pieces))))
    depth = 0
    for tag in re.findall("</?div", html)[:-1]:
        depth += 1 if tag == "<div" else -1
        assert depth > 0
    assert depth == 1
    assert not re.search(r"<(script|img|a|h1|!)\b|<[^>]*onerror", html)


def test_html_is_balanced_and_shallow():
    assert simple_html("<ul><li>a<li id=b>b</ul></i>") == "<ul><li>a</li><li>b</li></ul>"
    assert simple_html("<div>" * 5000 + "deep") == "<div>" * 30 + "deep" + "</div>" * 30


@pytest.mark.parametrize(
    ("bundle", "mime", "part"),
    [
        ({"text/html": "<script>a</script>", "text/plain": "Ridge()"}, "text/plain", "Ridge()"),
        ({"text/html": '<table class="dataframe">1</table><script>'}, "text/html", "1"),  # Colab's
        ({"text/html": "<b>" * 100_001}, "note", "over 100,000 tags"),
        ({"text/html": "a" * (LONGEST_RICH + 1)}, "note", "larger than 8 MB"),
        ({"application/vnd.plotly.v1+json": {"data": "a" * LONGEST_RICH}}, "note", "8 MB"),
        ({"application/vnd.plotly.v1+json": {"data": {(1,): 2}}}, "note", "could not be read"),
        ({"application/vnd.plotly.v1+json": {"config": 1}}, PLOTLY, '{"data":null,"layout":null}'),
        ({"application/vnd.vegalite.v5+json": {"mark": "bar"}}, VEGA, "bar"),
        ({"image/gif": "R0lG"}, "image/*", "R0lG"),
        ({"text/html": 7, "text/plain": ["a", None]}, "text/plain", "a"),
    ],
)
def test_the_form_that_is_kept(bundle, mime, part):
    [output] = chosen(bundle)
    assert output.mime == mime
    assert part in output.data


def test_an_animation_is_told_to_be_cut_short():
    _, note = chosen({"application/vnd.plotly.v1+json": {"data": [], "frames": [{}]}})
    assert note.data == "Of this animation, only the start is shown."


def test_running_out_of_room_is_told_and_cleared_output_takes_none():
    outputs, frame = Outputs(), {"image/png": "A" * 50_000}
    outputs.room = 100_000
    for _ in range(5):
        outputs.clear()
        outputs.display(frame)
    outputs.display(frame)
    picture, note = outputs.take()
    assert picture.mime == "image/png"
    assert note.data == "An output is left out, past the limit of `output_mb` for a notebook."


def test_an_updated_display_shows_its_last_version_in_its_place():
    outputs = Outputs()
    outputs.room = 100_000
    for epoch in range(50):
        outputs.display({"text/plain": f"epoch {epoch}"}, "progress")
        outputs.display({"text/markdown": f"loss {epoch}"}, "loss")
    outputs.write("done")
    assert [output.data for output in outputs.take()] == ["epoch 49\n", "loss 49", "done"]


def test_a_formula_in_displayed_html_stays_one():
    formula = '<mspace width="1em"/><mfrac onclick="go()"><mi>a</mi><mn>2</mn></mfrac>'
    html = f"<math><semantics>{formula}<annotation>a/2</annotation></semantics></math>"
    [output] = chosen({"text/html": html})
    shown = '<math><mspace width="1em"></mspace><mfrac><mi>a</mi><mn>2</mn></mfrac></math>'
    assert shown in output_html(output)


def fitted(image, kind):
    image.save(file := io.BytesIO(), kind)
    return Image.open(io.BytesIO(b64decode(converting.fitted(encoded(file.getvalue())).data)))


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
def test_ink_on_nothing_is_put_on_white(kind):
    assert fitted(Image.new("RGBA", (9, 9)), kind).getpixel((4, 4)) == (255, 255, 255)


def test_a_scan_keeps_its_greys_and_a_long_screenshot_its_width():
    assert fitted(Image.new("I;16", (9, 9), 32768), "PNG").getpixel((4, 4)) == (128, 128, 128)
    assert fitted(Image.new("L", (600, 5000)), "PNG").width == 600


def test_pictures_that_are_refused(monkeypatch):
    assert "larger than 4 MB" in converting.fitted(encoded(b"<svg>" * 900_000)).data
    Image.new("L", (9, 9)).save(file := io.BytesIO(), "EPS")  # to read it is to run it
    assert "not a picture" in converting.fitted(encoded(file.getvalue())).data
    monkeypatch.setattr(converting, "_MOST_PIXELS", 1000)
    assert "too large" in converting.fitted(encoded(small("a"))).data


def test_a_lacking_package_is_named(monkeypatch):
    heic = encoded(small("a", "HEIF"))
    assert converting._chart(json.dumps({"mark": "no such"})).data == "it could not be drawn"
    for module in ("pillow_heif", "vl_convert"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr(charts, "chart_script", str)
    assert "needs `pillow-heif`" in converting.fitted(heic).data
    assert "needs `vl-convert-python`" in converting._chart("{}").data
    assert "needs <code>plotly</code>" in output_html(Output(PLOTLY, "{}"))


@pytest.mark.parametrize(
    ("step", "first", "tried"),
    [
        (Observation(outputs=(Output("image/png", "AAAA"),)), "AAAA", 60),
        (Observation(outputs=(Output("image/png", "A" * 4_000_000),)), "AAAA", 8),
        (Observation(Outcome(over_limit="It ran too long.")), "too much time or memory", 4),
        (Observation(), "it could not be read", 60),
        (None, "the grader failed to convert it", 60),
    ],
)
def test_one_submission_has_one_allowance_for_conversions(step, first, tried):
    steps = []

    def run(program):
        steps.extend(program.steps)
        return Observations((step,) * len(program.steps)) if step else Observations(fault="No.")

    examiner = SimpleNamespace(run=run, planner=SimpleNamespace(preload=Preload()))
    result = Result("hw", (), outputs=tuple(Output("image/*", str(n)) for n in range(70)))
    outputs = conversions.with_conversions(examiner, result).outputs
    assert len(steps) == tried
    assert first in outputs[0].data
    assert "it comes after too many other pictures" in outputs[-1].data
    assert len({output.digest for output in outputs}) == 70


def listed(files, given=()):
    asked = QuestionResult("q", "Q", Verdict.NEEDS_MARKING, 0, 1, manual=True)
    notebook = Notebook("hw.ipynb", (), (Question("q", "Q", 1, ()),))
    assignment = SimpleNamespace(notebooks=[notebook])
    others = other_files.OtherFiles(files, Limits(), given)
    return others.added_to(Result("hw", (asked,)), assignment, Found({}))


def test_a_data_set_does_not_crowd_out_the_students_pages(monkeypatch):
    monkeypatch.setattr(other_files, "_LARGEST_SHOWN", 100)
    files = {f"data/{n}.png": b"%d" % n for n in range(300)} | {"data/proof.jpg": b"p"}
    result = listed(files | {"p10.jpg": b"a", "p2.jpg": b"b", "z.pdf": b"c" * 101})
    assert result.questions[0].beside == ("p2.jpg", "p10.jpg", "z.pdf", "data/proof.jpg")
    assert (len(result.files), result.unlisted) == (200, 104)
    assert "it is larger than" in result.files[2].shown[0].data
    assert not any(file.shown for file in result.files[4:])


def test_a_given_zip_that_comes_back_is_nobodys_work():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("cat.png", "a picture")
    files = {"pets.zip": data.getvalue(), "mine.jpg": b"a"}
    assert listed(files).questions[0].beside == ("mine.jpg", "pets.zip/cat.png")
    given = {("pets.zip", digest_of(data.getvalue()))}
    assert listed(files, given).questions[0].beside == ("mine.jpg",)


def test_a_picture_that_many_cells_show_is_not_copied_without_end():
    text = Text("markdown", "![](a.png)", (Output("image/png", "A" * 500_000, "a.png"),))
    page = PageOfCells()
    html = "".join(page(text) for _ in range(100))
    assert (html.count("<img"), html.count("This picture is shown above")) == (11, 89)


def test_a_page_has_an_allowance():
    chart, table = Output(PLOTLY, "{}"), Output("text/html", "a" * (HTML_ON_A_PAGE // 2 + 1))
    html = PageOfCells().outputs([*[chart] * (CHARTS_ON_A_PAGE + 1), table, table])
    assert html.count("data-chart") == CHARTS_ON_A_PAGE
    assert html.count("A chart is left out") == html.count("Some HTML is left out") == 1


def test_a_prompts_own_picture_stays_in_its_text_and_is_shown():
    address = "data:image/png;base64," + "A" * LONGEST_FORMATTED
    cell = FileCell("markdown", f"**Explain** ![net]({address})")
    assert with_pictures_attached(cell, {address}) == cell
    assert len(with_pictures_attached(cell, ()).source) < 99
    html = PageOfCells()(Text("markdown", cell.source))
    assert "<strong>Explain" in html
    assert f'src="{address}"' in html
