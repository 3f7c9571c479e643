"""What `build` must not hand to students, and what it must not take for a leak."""

import bz2
import gzip
import html
import io
import json
import lzma
import random
import tarfile
import zipfile
from base64 import b64encode
from dataclasses import replace

import pytest
from matplotlib.figure import Figure
from pygments import highlight
from pygments.formatters import HtmlFormatter, LatexFormatter
from pygments.lexers import PythonLexer

from grader.assignment.folder import read_assignment
from grader.assignment.handout import Handout
from grader.assignment.notebook_file import read_cells, write_cells
from grader.assignment.setup_cell import handout_in
from grader.errors import GraderError
from grader.grading.leaks import Secrets
from grader.grading.wheel import wheel_bytes, wheel_name
from grader.limits import MB, Limits
from grader.results.key import Key
from tests.support import RIGHT, TINY, Sample, answered, cells

PROSE = "Déjà vu: doubling keeps the order, since two is positive."
WRITTEN = f"""# --- markdown
Does doubling keep the order?
### BEGIN SOLUTION
{PROSE}
### END SOLUTION
# ---
q = grader.question("why", manual=True)
"""
ANSWER = "def double(x):\n    return 2 * x\n"
MANUAL = 'grader.question("m", manual=True)'
SHARING = """
y = 1  # SOLUTION
# ---
q = grader.question("b")
cases = [[1, 2], [3, 4], [5, 6]]
@q.check
def shown(): return y, cases{}
@q.check(hidden=True)
def held_out(): return y, cases{}
"""
HIDDEN = "@q.check(hidden=True)\ndef c():\n    return double(5)"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(name, data):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def pdf(text):
    figure = Figure()
    figure.text(0, 0.5, text)
    figure.savefig(buffer := io.BytesIO(), format="pdf")
    return buffer.getvalue()


def make(root, text=TINY + WRITTEN, files=None):
    sample = Sample.make(root, text)
    for name, data in (files or {}).items():
        (sample.solution / name).parent.mkdir(parents=True, exist_ok=True)
        (sample.solution / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return sample


def leaks(sample, **limits):
    """As `build` looks for them, without its runs."""
    assignment = read_assignment(sample.solution)
    secrets, [notebook] = Secrets(assignment, Limits(**limits)), assignment.notebooks
    keys = [Key(question.public(), {}) for question in notebook.questions]
    found = [*secrets.in_stub(notebook, keys), *map(secrets.in_given, assignment.files)]
    return [("" if leak.refuses else "Warning: ") + leak.message for leak in found if leak]


CELLS = [
    (f'markdown\nq = grader.question("b")\n{HIDDEN}', "Make it a code cell"),
    (f'raw\nq = grader.question(\n    "b",\n)\n{HIDDEN}', "Make it a code cell"),
    (f"markdown\n```python\n{HIDDEN}\n```", "hidden checks and all"),
    ('\n# q = grader.question("b")\n# @q.check\n# def c(): return 1', "uncomment it"),
    ("markdown\n%%mistake Oops\nx = 2", "this `%%mistake`, as text"),
    ("\n# %%alternative\n# x = 2", "this `%%alternative`, as text"),
    ("\nx = 1  ### BEGIN SOLUTION", "not a marker there"),
    ("\n### BEGIN HIDDEN TESTS\nassert xs.any()", "@q.check(hidden=True)"),
    ("\nx = 77  # Solution", "`# SOLUTION` in capitals"),
    ("\nx = 77  # SOLUTON", "`# SOLUTION` in capitals"),
    ("\nx = 77  # SOLUTIONS", "`# SOLUTION` in capitals"),
    ("\nx = 77  # SOLUTON (2 points)", "`# SOLUTION` in capitals"),
    ("markdown\nBecause. # SOLUTION", "in text use"),
    ("\n### BEGIN SOLUTON\nx = 1", "`### BEGIN SOLUTON` is not a marker"),
    ("markdown\n<!-- begin soluton -->\nSo.\n<!-- end soluton -->", "is not a marker"),
    *(
        (f"\n# {first}\nx = 1\n# {last}", "is not a marker")
        for first, last in [
            ("BEGIN SOLUTON", "END SOLUTON"),
            ("BEGIN SOLUTON (2 points)", "END SOLUTON part a"),
            ("Begn solution", "Edn solution"),
            ("start solution", "stop solution"),
            ("BEGIN-SOLUTION", "END-SOLUTION"),
            ("BEGIN\xa0SOLUTION", "END\xa0SOLUTION"),
            ("BEGINSOULTION", "ENDSOULTION"),
            ("Solution start", "Solution end"),
            ("BEGIN ANSWER", "END ANSWER"),
            ("begin hidden tests", "end hidden tests"),
        ]
    ),
    (f"\n{ANSWER}", "this cell repeats the answer to `double`"),
    ("\n# def double(x):\n#     return 2*x", "repeats the answer to `double`"),
    (f"markdown\n{PROSE}", "repeats the answer to `why`"),
    ('markdown\nWhy?\n\nBecause.\n# ---\ngrader.question("m", manual=True)', "`m` has no answer"),
    (
        'markdown\nWrite your answer here:\n\nBecause.\n# ---\ngrader.question("m", manual=True)',
        "`m` has no answer",
    ),
    (
        f'\ny = 1  # SOLUTION\n# ---\nq = grader.question("b")\n{ANSWER}'
        "@q.check\ndef c():\n    return double(y)",
        "a public check or a hint repeats",
    ),
    *(
        (
            f"\ny = 1  # SOLUTION\n# --- markdown\n{text}\n# ---\n{MANUAL}",
            "`m` asks something",
        )
        for text in ("What do you see?\n\nIt falls.", "Say what you see.\n\n**Answer:** It falls.")
    ),
    *(
        (SHARING.format(*parts), "uses part of `cases`")
        for parts in [("[:2]", "[2:]"), ("[0]", ""), ("[0][1]", "[1]")]
    ),
]


@pytest.mark.parametrize(("cell", "message"), CELLS, ids=range(len(CELLS)))
def test_a_cell_that_gives_something_away(tmp_path, cell, message):
    opening = "# ---" + " " * (not cell.startswith("\n"))
    first, *_ = leaks(make(tmp_path, TINY + WRITTEN + opening + cell))
    assert first.startswith("solutions/hw/hw.ipynb, cell ")
    assert message in first


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("### BEGIN YOUR SOLUTION", "### END YOUR SOLUTION"),
        ("# *****START OF YOUR CODE (DO NOT DELETE)*****", "# *****END OF YOUR CODE*****"),
        ("### START CODE HERE ### (1 line)", "### END CODE HERE ###"),
        ("### YOUR CODE HERE (~2 lines)", "### END YOUR CODE"),
    ],
)
@pytest.mark.parametrize("body", ["y = 77", "y = None", "raise NotImplementedError()", "# y = ?"])
def test_code_between_another_course_s_markers(tmp_path, opening, closing, body):
    block = f"{opening}\n{body}\n{closing}\n"
    found = leaks(make(tmp_path, f"{TINY}# ---\n{block}", {"ops.py": block}))
    assert len(found) == 2 * (body == "y = 77")
    assert all(text.startswith("Warning") and f"`{opening}` is not a" in text for text in found)


NOTEBOOK = json.dumps({"cells": [{"source": c.source.splitlines(True)} for c in cells(TINY)]})
COPIES = {
    **dict.fromkeys(["hw.qmd", "hw.Rmd", "hw.tex", "hw", "old/hw.txt"], TINY),
    **dict.fromkeys(["hw.json", "hw.ipynb.old", "old/hw.ipynb"], NOTEBOOK),
    **{f"{name}.txt": ANSWER.encode(name) for name in ("utf-16", "utf-16-be", "utf-32")},
    "line.py": "y = f(1)  # SOLUTION\r\n",
    "mlgrader-0.1.0/solutions/other.py": "y = f(1)  # SOLUTION\n",
    "tests.py": 'q = grader.question("other")',
    "check.py": "def on_random(rng):\n    return double(rng.normal(size=5))  # mine",
    "respelt.py": "import os\n\ndef double(x):  # easy\n\n\treturn 2*x",
    "solved.json": json.dumps({"source": ANSWER.strip().splitlines(True)}),
    "one-line.json": json.dumps({"cells": [{"source": ANSWER.strip(), "id": "a"}]}),
    "hw.html": highlight(ANSWER, PythonLexer(), HtmlFormatter()),
    "latex.tex": highlight(ANSWER, PythonLexer(), LatexFormatter()),
    "hw.pdf": pdf(ANSWER),
    "prose.txt": PROSE.replace(", ", ",\n").encode("cp1252"),
    "prose.json": json.dumps([PROSE]),
    "prose.docx": zipped({"word/document.xml": f"<w:p><w:t>{html.escape(PROSE)}</w:t></w:p>"}),
    "data.zip": zipped({"a.csv": "1", ".ipynb_checkpoints/x": NOTEBOOK}),
    "data.bin": zipped({"in": zipped({"hw": TINY}, zipfile.ZIP_LZMA)}),
    "data.tgz": gzip.compress(tarred("in.zip", zipped({"hw": TINY}))),
    "data.bz2": bz2.compress(TINY.encode()),
    "data.xz": lzma.compress(tarred("hw", TINY.encode())),
    "all.zip": zipped({"hw/hidden/labels.csv": "1"}),
    "data/hidden/labels.csv": "1",
    "hidden.zip": zipped({"labels.csv": "1"}),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_file_that_gives_something_away(tmp_path, name):
    [message] = leaks(make(tmp_path, files={name: COPIES[name]}))
    assert message.startswith(f"solutions/hw/{name}")
    assert "students would get it. Move it into hidden/" in message


@pytest.mark.parametrize("name", ["Hidden", "HIDDEN", "_hidden", "hidden copy", "hiden"])
def test_a_folder_that_is_not_quite_hidden(tmp_path, name):
    [message] = leaks(make(tmp_path, files={f"{name}/labels.csv": "1"}))
    assert f"Students would get solutions/hw/{name}/." in message


def test_files_that_only_a_check_or_an_answer_uses(tmp_path):
    text = TINY.replace("rng.normal(size=5)", "np.loadtxt('hidden/inputs/x.csv')")
    text += WRITTEN.replace(PROSE, "![](my%20plot.png)")
    files = {"hidden/inputs/x.csv": "1\n2", "x.csv.bak": "1\n2", "my plot.png": "."}
    picture, copy = leaks(make(tmp_path, text, files))
    assert "is a copy of hidden/inputs/x.csv" in copy
    assert "linked only by an answer" in picture


def test_one_method_copied_out_of_its_class(tmp_path):
    body = "return [(value - self.mean) / self.spread for value in values]"
    method = f"    def scaled(self, values):\n        {body}"
    text = f"# ---\nclass Scaler:\n    mean = spread = 1\n{method}  # SOLUTION\n"
    text += '# ---\ngrader.question("scaled", manual=True)'
    [message] = leaks(make(tmp_path, TINY + text, {"old.py": f"class Draft:\n{method}\n"}))
    assert "old.py holds the answer to `scaled`" in message


def test_short_answers_make_a_copy_only_together(tmp_path):
    text = TINY + '# ---\nMOST = xs.max()  # SOLUTION\n# ---\ngrader.question("m", manual=True)'
    files = {"one.py": "TOTAL = xs.sum()", "two.py": "TOTAL = xs.sum()\nMOST = xs.max()"}
    [message] = leaks(make(tmp_path, text, files))
    assert "two.py holds the answer" in message


def test_one_notebook_gives_away_anothers_answer(tmp_path):
    sample = make(tmp_path)
    second = f'{ANSWER}# ---\ny = 1  # SOLUTION\n# ---\ngrader.question("y", manual=True)'
    write_cells(sample.solution / "two.ipynb", cells("import grader\n# ---\n" + second))
    error = sample.run("build", status=1).stderr
    assert "two.ipynb, cell 2: this cell repeats the answer to `double`" in error


def test_a_hidden_layer_does_not_excuse_a_hidden_folder(tmp_path):
    files = {"backup/hidden/labels.csv": "1"}
    [message] = leaks(make(tmp_path, TINY + "# ---\nhidden = hidden_size = 3", files))
    assert "is in a folder called hidden" in message
    assert leaks(make(tmp_path, TINY + "# ---\nopen('backup/hidden/labels.csv')", files)) == []


def test_an_honest_assignment(tmp_path):
    more = f"""# --- markdown
## Solution
The solution of the system is below. `grader.question(...)` cells became checks.
### Best solution
### END OF PART
# ---
TOTAL = xs.sum()
roots = [1]  # solutions
root = 1  # the solution
size = 3  # RESOLUTION
# start evolution
def triple(x):
    return 2 * x
# end evolution
# Find solution
first = 1  # answer start
words = ["a", "b"]
last = 2  # answer end
def double(x):
    return 2 * x + 1
open("corpus.txt")
# --- markdown
Which is it?
- {PROSE}
- It does not.
{WRITTEN}# ---
grader.question("clarity", manual=True)
# --- markdown
And now?
- {PROSE}
- It does not.

Why? *YOUR ANSWER HERE*
# ---
grader.question("own_prompt", manual=True)
# ---
grader.question("style", manual=True, whole_notebook=True)
"""
    noise = random.Random(0).randbytes(MB)
    files = {
        "corpus.txt": f"We begin solution of it. {PROSE} The end.",
        "table.csv": "id,# SOLUTION\n1,2\n",
        "helper.py": "def twice(x):\n    return 2 * x\n",
        "README.md": "# Solution\nHand in your solution.",
        "hidden_states/a.npz": zipped({"a.npy": noise}),
        "hidden_64/noise.bin": noise,
        "last-week.zip": zipped({wheel_name(): wheel_bytes()}),
        "slides.pdf": pdf("A solution exists."),
        "empty": "",
        "handout.md": f"- {PROSE}\n- It does not.",
    }
    assert leaks(make(tmp_path, TINY + more, files)) == []


@pytest.mark.parametrize("parts", [("[0]", "[0]"), ("", "[2]"), ("[y]", "[2]")])
def test_a_hidden_check_may_share_what_a_public_one_shows(tmp_path, parts):
    assert leaks(make(tmp_path, TINY + "# ---" + SHARING.format(*parts))) == []


def test_what_an_imported_notebook_always_showed_is_a_warning(tmp_path):
    text = TINY.replace("points=", "imported=True, points=") + f"# ---\n{ANSWER}"
    text += '# ---\ny = 1  # Solution\n# ---\ngrader.question("task", manual=True, imported=True)'
    found = leaks(make(tmp_path, text, {"helper.py": ANSWER}))
    assert [message[:8] for message in found] == ["Warning:"] * 3


def test_archives_take_bounded_work(tmp_path):
    bomb = zipped(dict.fromkeys("abcd", zipped(dict.fromkeys("abcd", bytes(MB)))))
    with pytest.raises(GraderError, match=r"a\.zip unpacks to over 4 MB.*`archive_mb`"):
        leaks(make(tmp_path, files={"a.zip": bomb}), archive_mb=4)
    for _ in range(9):
        bomb = gzip.compress(bomb)
    with pytest.raises(GraderError, match="nests archives over 8 deep"):
        leaks(make(tmp_path, files={"a.zip": bomb}))


@pytest.mark.parametrize("data", [zipped({"a": "1"})[:40], b"7z\xbc\xaf\x27\x1c", b"%PDF-1.4"])
def test_what_cannot_be_opened_is_named(tmp_path, data):
    [message] = leaks(make(tmp_path, files={"data": data}))
    assert message.startswith("Warning: solutions/hw/data cannot be searched")


def with_pictures(sample, prompt):
    data = {name: b64encode(name.encode() * 9).decode() for name in ("image.png", "my-image.png")}
    text = WRITTEN.replace("Does", prompt).replace(PROSE, "![](attachment:image.png)")
    *others, written, question = cells(TINY + text)
    written = replace(written, attachments={k: {"image/png": v} for k, v in data.items()})
    write_cells(sample.solution / "hw.ipynb", [*others, written, question])


def test_a_solutions_picture_stays_behind(tmp_path):
    with_pictures(sample := make(tmp_path), "Save image.png, like ![](attachment:my-image.png).")
    assert list(sample.build().stub()[-2].attachments) == ["my-image.png"]
    with_pictures(sample, "![](attachment:image.png)")
    assert "the answer shows the picture `image.png`" in sample.run("build", status=1).stderr


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_handing_out_is_refused(tmp_path):
    sample = make(tmp_path, files={"data.csv": "1"}).build()
    before = everything(tmp_path / "exercises")
    sample.submit("ann", RIGHT)
    sample.submit("bo", {"TOTAL =": "TOTAL = 7 * ('SOLUTION' in open('double.qmd').read())"})
    more = f'# --- raw\ngrader.question("b")\n{HIDDEN}\n# ---\ngrader.question("m", manual=True)'
    make(tmp_path, TINY + WRITTEN + more, {"double.qmd": TINY, "data.csv": "2"})
    for command in (["build"], ["export", "hw", "--to", "gradescope", "--output", "hw.zip"]):
        error = sample.run(*command, status=1).stderr
        assert all(part in error for part in ("cell 8: students", "cell 9: `m`", ".qmd holds"))
    assert everything(tmp_path / "exercises") == before
    assert not (tmp_path / "hw.zip").exists()
    sample.grade()
    assert {who: result.score for who, result in sample.results().items()} == {"ann": 10, "bo": 0}


def test_what_earlier_builds_left(tmp_path):
    sample = make(tmp_path, files={"notes.txt": "fine"}).build()
    folder = sample.stub_path.parent
    write_cells(folder / "mine.ipynb", answered(sample.stub(), {"def double": ANSWER}))
    [setup, *rest] = read_cells(sample.stub_path.read_bytes())
    packed = handout_in(setup.source)
    leaky = replace(Handout.unpack(packed), files={"hw.qmd": b64encode(TINY.encode()).decode()})
    (folder / ".ipynb_checkpoints").mkdir()
    old = [replace(setup, source=setup.source.replace(packed, leaky.pack())), *rest]
    write_cells(folder / ".ipynb_checkpoints/hw-checkpoint.ipynb", old)
    error = sample.run("build", status=1).stderr
    assert "exercises/hw/mine.ipynb holds the answer to `double`" in error
    assert "hw-checkpoint.ipynb/hw.qmd holds a solution marker" in error

    (folder / "mine.ipynb").unlink()
    (folder / ".ipynb_checkpoints/hw-checkpoint.ipynb").unlink()
    (sample.solution / "hw.ipynb").rename(sample.solution / "new.ipynb")
    (sample.solution / "notes.txt").unlink()
    (folder / "new.ipynb").symlink_to(sample.solution / "new.ipynb")
    sample.build()
    assert {path.name for path in everything(folder)} == {"new.ipynb", wheel_name()}
    assert "BEGIN SOLUTION" in (sample.solution / "new.ipynb").read_text()
    assert "BEGIN SOLUTION" not in (folder / "new.ipynb").read_text()


def test_a_question_on_the_whole_notebook_is_held_for_any_work(tmp_path):
    text = TINY + '# ---\ngrader.question("style", manual=True, whole_notebook=True)'
    sample = make(tmp_path, text).build()
    sample.submit("ann", {"def double": RIGHT["def double"]})
    sample.grade()
    assert sample.results()["ann"].questions[-1].verdict == "needs_marking"
