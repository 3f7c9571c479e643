"""A class whose work is pictures, charts, tables and files."""

import io
import json
import zipfile
from base64 import b64encode

import pillow_heif
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from tests.support import Sample

SOLUTION = """
import grader
import pandas as pd
from IPython.display import HTML, Image, Javascript, Latex, Markdown, Math, display
# --- markdown
Derive the gradient.
# --- markdown
### BEGIN SOLUTION
By the chain rule.
### END SOLUTION
# ---
q = grader.question("derive", points=2, manual=True)
# ---
### BEGIN SOLUTION
display(Markdown("**The reference's own words**"))
### END SOLUTION
# ---
q = grader.question("show", points=2, manual=True)
# ---
def double(x):
    ### BEGIN SOLUTION
    return x * 2 + 0
    ### END SOLUTION
# ---
q = grader.question("double", points=2)

@q.check(hidden=True)
def on_a_secret():
    display(HTML("<b>hidden 4711</b>"))
    return double(4711)
# ---
q = grader.question("essay", points=2, manual=True, files=["essay.pdf"])
"""
ELSEWHERE = "https://uni.test"  # a name that is reserved, and that no test lets out of the browser

RICH = f"""
display(pd.DataFrame({{"model": ["ridge"], "score": [0.93]}}))
display(pd.DataFrame({{"x": [1, 2]}}).style.background_gradient())
display(Markdown("**Bold**, and $x^2$"), Math(r"\\frac{{a}}{{b}}"), Latex(r"So \\[ \\beta \\]"))
display(HTML('''<h1>Heading</h1><p onclick="document.title = 'ran'">Kept</p>
<script>document.title = 'ran'</script><img src="{ELSEWHERE}/a.png" alt="far">'''))
display(Javascript("document.title = 'ran'"))
display(Markdown("$y$"), display_id=True).update(Markdown("Updated"))
"""
PLOTLY = f"""
import plotly.express as px
figure = px.scatter(x=[1, 2, 3], y=[2, 4, 9], title="Loss by step", render_mode="webgl")
figure.add_layout_image(source="{ELSEWHERE}/logo.png", sizex=1, sizey=1)
figure.show()
px.treemap(names=["a", "b"], parents=["", "a"], title="As Colab shows it").show(renderer="colab")
px.scatter_geo(lat=[1], lon=[2])
"""
ALTAIR = f"""
import altair as alt
rows = pd.DataFrame({{"kind": ["cat", "dog"], "count": [3, 5]}})
display(alt.Chart(rows, title="Pets").mark_bar().encode(x="kind", y="count"))
display(alt.Chart("{ELSEWHERE}/cars.json").mark_bar().encode(x="kind:N"))
alt.Chart("file:///etc/os-release").mark_bar().encode(x="kind:N")
"""
RAISES = """
import matplotlib.pyplot as plt
plt.plot([1, 2])
plt.title(unknown)
"""


def photograph(words, kind="JPEG", size=(4032, 3024), grain=False):
    """As a phone held upright saves it: on its side, with a tag that says so, and a place."""
    page = Image.new("RGB", size[::-1], "white")
    if grain:
        page = Image.effect_noise(size[::-1], 6).point(lambda level: level + 100).convert("RGB")
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, page.width, page.height // 20), "red")
    draw.text((20, page.height // 8), words, "navy", font_size=page.width // 12)
    tags = Image.Exif()
    tags[0x0112], tags[0x010E] = 6, "taken at home"
    pillow_heif.register_heif_opener()
    page.rotate(90, expand=True).save(file := io.BytesIO(), kind, exif=tags.tobytes(), quality=90)
    return file.getvalue()


def small(words, kind="JPEG"):
    return photograph(words, kind, (320, 240))


def pdf(*pages):
    with PdfPages(file := io.BytesIO(), metadata={"CreationDate": None}) as document:
        for words in pages:
            figure = Figure((8.3, 11.7))
            figure.text(0.1, 0.9, words, size=24)
            document.savefig(figure)
    return file.getvalue()


def encoded(data):
    return b64encode(data).decode()


def pasted(data):
    attachments = {"image.png": {"image/jpeg": encoded(data)}}
    return {"source": "![image.png](attachment:image.png)", "attachments": attachments}


def saved(text):
    table = {"text/html": ["<table><tr><td>", text, "</td></tr></table>"], "text/plain": "table"}
    return [
        {"output_type": "stream", "name": "stdout", "text": ["epoch 90\n"]},
        {"output_type": "display_data", "data": table},
        {"output_type": "display_data", "data": {"image/jpeg": encoded(small("my plot"))}},
    ]


def hand_in(course, who, derive="As in class.", show="print(1)", files=None, zipped=False):
    """An answer is its source, or the fields of its cell."""
    notebook = json.loads(course.stub_path.read_text())
    cells = notebook["cells"]
    blanks = [n for n, cell in enumerate(cells) if n and "YOUR" in "".join(cell["source"]).upper()]
    answers = (derive, show, "def double(x):\n    return x + x")
    for number, answer in zip(blanks, answers, strict=True):
        if answer is not None:
            cells[number] |= answer if isinstance(answer, dict) else {"source": answer.strip()}
    files = {"hw.ipynb": json.dumps(notebook).encode(), **(files or {})}
    if zipped:
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name, content in files.items():
                archive.writestr(f"work/{name}", content)
        files = {"work.zip": data.getvalue()}
    for name, content in files.items():
        (path := course.submissions / who / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def graded_class(root):
    course = Sample.make(root, SOLUTION, files={"given.txt": "Everyone has this."})
    (course.solution / "essay.pdf").write_bytes(pdf("The model essay"))
    course.build()
    large = photograph("dL/dw = 2x", grain=True)
    assert len(large) > 2_000_000
    hand_in(course, "pasted", pasted(small("one")))
    hand_in(course, "pasted-alike", pasted(small("one")))
    hand_in(course, "pasted-other", pasted(small("two")))
    hand_in(course, "colab", f"![proof](data:image/jpeg;base64,{encoded(large)})")
    linked = '![a](C:\\Users\\me\\IMG_1.JPG) <img src="my%20scan.png" width=300> ![c](/etc/c.png)'
    files = {"IMG_1.JPG": small("linked"), "pics/my scan.png": small("scan", "PNG")}
    hand_in(course, "linked", linked, files=files)
    hand_in(course, "loose", None, files={"IMG_2.HEIC": small("loose", "HEIF")})
    hand_in(course, "loose-other", None, files={"IMG_2.HEIC": small("other", "HEIF")})
    hand_in(course, "damaged", files={"a.jpg": b"no picture", "b.pdf": b"%PDF-1.4 cut short"})
    for who in ("rich", "rich-alike"):
        hand_in(course, who, show=RICH)
    hand_in(course, "plotly", show=PLOTLY)
    hand_in(course, "altair", show=ALTAIR)
    hand_in(course, "raises", show={"source": RAISES.strip(), "outputs": saved("0.91")})
    hand_in(course, "raises-other", show={"source": RAISES.strip(), "outputs": saved("0.15")})
    hand_in(course, "ran", show={"source": "print('now')", "outputs": saved("0.91")})
    skipped = "import absent_library\nabsent_library.train()"
    hand_in(course, "skipped", show={"source": skipped, "outputs": saved("0.77")})
    hand_in(course, "commented", show={"source": "# train(90)", "outputs": saved("0.55")})
    hand_in(course, "flood", show="for n in range(45):\n    display(Markdown(f'Line {n}'))")
    progress = """
from IPython.display import clear_output
for n in range(101):
    clear_output()
    display(pd.DataFrame([n]))"""
    hand_in(course, "progress", show=progress)
    shown = "for _ in range(3):\n    display(Image('large.jpg'))"
    hand_in(course, "displayed", show=shown, files={"large.jpg": large})
    files = {
        "essay.pdf": pdf("First page", "Second page"),
        "helpers.py": b"def tidy():\n    pass\n",
    }
    files |= {
        "runs.csv": b"1,2\n" * 500,
        "weights.bin": b"\0\1",
        "given.txt": b"Everyone has this.",
    }
    hand_in(course, "files", show="from helpers import tidy\ntidy()", files=files, zipped=True)
    course.grade()
    return course
