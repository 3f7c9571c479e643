"""Seeded nonsense for each parser that we wrote: it may refuse, but not crash or swell."""

import ast
import gc
import json
import random
import weakref
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from grader import remembering, values
from grader.assignment import code, markers
from grader.assignment.notebook_file import read_cells
from grader.errors import GraderError
from grader.interop.importing.reading.otter_code import without_seeds
from grader.limits import Limits
from grader.planning import lexing
from grader.planning.normal_form import normal_form, original_line
from grader.planning.statements import render, statements_of
from grader.reports.markup import text_html
from grader.reports.prose import MOST_GROWTH, comment_html
from grader.results.record import Text
from grader.submissions.scripts import script_cells

ROUNDS = 1000
LINES = [
    *["x = 1", "y = x % 2; z = y != 0", "f(a=1,\n  b=2)", "x = (1\n% 2)", "s = '''\n!no\n'''", ""],
    *["%ls", "!echo (it's", "a = !ls", "d['k'] = %pwd", "len?", "??len", "!a \\\n b", "# !no ("],
    *["if x:\n    !ls\n    y = 2", "def f():\n    %pwd\n    return 1", "x = 1 \\\n % 2", "%ls?"],
]
PYTHON = [
    *LINES,
    *"()[]{}'\"\\#;:,=?!%@ \t\n\n\n\n\f\0é\u2028",
    *['"""', "f'{", "    ", "...", "pass", "lambda: ", "class A:", "else:", "import a", ">>> "],
    *["%%time\n", "%%capture a\n", "%%bash\n", "%time ", "grader.check('q')", "# YOUR CODE HERE"],
    *["# %%", "# %% [markdown]", "# In[1]:", "get_ipython().run_cell_magic('time', '', 'x')"],
    *["\n### BEGIN SOLUTION\n", "\n### END SOLUTION\n", "  # SOLUTION\n", "return ", "x += 1"],
]
MARKDOWN = [
    *"$\\{}[]()<>|`*_^&#!-~'\" \n\n\nx1\0",
    *["$$", "\n\n", "> ", "- ", "    ", "```", "[a]", "\n[a]: https://uni.test\n", "|-|-|\n", "&#"],
    *[r"\frac", r"\sqrt", r"\left(", r"\right)", r"\text", r"\\", r"\begin{align}", r"\end{align}"],
    *[r"\begin{array}{c|c}", r"\end{array}", "<b>", "<script>", "&#xD800;", r"\char", r"\over"],
]
ODD = [None, True, -1, 2**70, 1e308, "", "code", "\ud800", [], [[]], {}, ["list"], ["dict", 1]]


def texts(pieces, joiner="", longest=14):
    rng = random.Random(0)
    return (joiner.join(rng.choices(pieces, k=rng.randrange(longest))) for _ in range(ROUNDS))


def altered(tree, rng):
    if rng.random() < 0.06:
        return rng.choice(ODD)
    if isinstance(tree, dict):
        return {key: altered(part, rng) for key, part in tree.items() if rng.random() > 0.03}
    if isinstance(tree, list):
        return [altered(part, rng) for part in tree if rng.random() > 0.03]
    return tree


def corruptions(tree):
    rng = random.Random(0)
    for _ in range(ROUNDS):
        text = json.dumps(altered(tree, rng), indent=rng.choice([None, 1]))
        cut = rng.randrange(len(text))
        yield rng.choice([text, text, text[:cut], text[:cut] + rng.choice('[{",A') + text[cut:]])


def test_code():
    for source in texts(PYTHON):
        assert len("".join(lexing.code_tokens(source))) <= len(source)
        assert all(0 <= n <= source.count("\n") for n in lexing.statement_starts(source))
        assert len(render(statements_of(source))) <= 2 * len(source)
        assert len(normal_form(source)) <= 100 + 40 * len(source)
        assert original_line(source, 1) >= 1
        assert code.parse(source) or code.syntax_error(source).msg


def test_scripts():
    for source in texts(PYTHON, longest=30):
        assert sum(len(cell.source) for cell in script_cells(source)) <= len(source)


@pytest.mark.parametrize("kind", ["code", "markdown"])
def test_markers(kind):
    marked = [
        "### BEGIN SOLUTION",
        "### END SOLUTION",
        "x = 1  # SOLUTION",
        "f(1,\n2,  # SOLUTION\n3)",
    ]
    for source in (*texts(PYTHON), *texts(LINES + marked * 2, "\n", 6)):
        assert len(markers.without_markers(source, kind)) <= len(source)
        with suppress(GraderError):
            assert len(markers.stub_of(source, kind)) <= 5 * len(source)


@pytest.mark.parametrize("filler", ["#", " ", "# ", "\t"])
def test_a_long_line_that_is_no_marker_is_read_once(filler):
    source = f"#{filler * 1_000_000}!\n{filler * 1_000_000}#"
    assert markers.stub_of(source, "code") == markers.stub_of(source, "markdown") == source
    assert markers.without_markers(source, "code") == source
    assert without_seeds(f"{source}\n  seed(1)  # SEED") == (source + "\n", ["seed(1)"])


@pytest.mark.parametrize(("kind", "pieces"), [("markdown", MARKDOWN), ("code", PYTHON)])
def test_html(kind, pieces):
    for source in texts(pieces, longest=30):
        for typed in (source, f"${source}$"):
            html = text_html(Text(kind, typed)) + comment_html(typed)
            assert "<script" not in html
            assert len(html.encode()) <= 2000 + 2 * MOST_GROWTH * len(typed)


def test_notebook_files():
    cell = {"cell_type": "code", "id": "a", "metadata": {"id": "b"}, "source": ["x\r\n", "y"]}
    for notebook in ({"cells": [cell] * 2}, {"worksheets": [{"cells": [cell]}]}):
        for text in corruptions(notebook):
            with suppress(GraderError):
                cells = read_cells(text.encode())
                assert sum(len(cell.source.encode()) for cell in cells) <= len(text)


@pytest.mark.parametrize(
    "value",
    [
        {"a": np.eye(2), "b": [1, "x", None, {2j, b"y"}, float("nan"), 2**80], "c": ["s", "t"]},
        pd.DataFrame({"a": [1.0, 2.0], "b": ["x", None]}, index=["r", "s"]),
        pd.Series([1, 2], name="n"),
    ],
    ids=type,
)
def test_values(value):
    original = values.observe(value, Limits())
    for text in corruptions(json.loads(values.encode(original))):
        with suppress(values.BadValue):
            decoded = values.decode(text, Limits())
            assert len(values.encode(decoded)) <= 3 * len(text) + 200
            assert len(values.preview(decoded)) <= 2000
            assert len(values.compare(decoded, original, values.Rule()) or "") <= 2000
            values.to_python(decoded)


def test_magics_mean_what_ipython_makes_of_them_line_for_line():
    for source in texts(LINES, "\n", 7):
        source += "\nlast"
        tree = code.parse(source)
        assert ast.dump(tree) == ast.dump(ast.parse(TransformerManager().transform_cell(source)))
        assert tree.body[-1].lineno == source.count("\n") + 1


def test_ipython_reads_each_magic_once(monkeypatch):
    read, transform = [], TransformerManager.do_one_token_transform
    monkeypatch.setattr(
        TransformerManager,
        "do_one_token_transform",
        lambda self, lines: read.extend(lines) or transform(self, lines),
    )
    assert len(code.body("!echo (\nx = 1\n" * 800)) == 1600
    assert len(read) == 800


@pytest.mark.parametrize("reader", [code.parse, lambda source: statements_of(source)[0].words])
def test_pasted_data_is_forgotten(reader, monkeypatch):
    monkeypatch.setattr(remembering, "MOST_CHARACTERS", 10_000)
    pasted = [f"f({n}, {list(range(size))})" for n in range(8) for size in (1000, 3000)]
    first = [weakref.ref(reader(source)) for source in pasted[:2]]
    assert reader(pasted[0]) is first[0]()
    for source in pasted:
        reader(source)
    gc.collect()
    assert [each() for each in first] == [None, None]


NOTEBOOK = json.dumps({"cells": [{"source": ["café"]}], "n": {}}, indent=1, ensure_ascii=False)
UNREADABLE = {
    "is not in UTF-8, as line 5 shows": NOTEBOOK.encode("cp1252"),
    "merge conflict, at line 2": NOTEBOOK.replace("{\n", "{\n<<<<<<< HEAD\n=======\n", 1).encode(),
    "merge conflict, at line 1": f"<<<<<<< HEAD\n{NOTEBOOK}\n=======\n>>>>>>> main".encode(),
    "is damaged: it is not valid JSON at line 9": NOTEBOOK.replace("],", "]").encode(),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "nested too deeply": b'{"cells": ' + b"[" * 100_000,
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_notebook_is_told_its_real_cause(cause):
    with pytest.raises(GraderError, match=cause):
        read_cells(UNREADABLE[cause])


def test_a_notebook_that_is_cut_anywhere_is_cut_short():
    for end in range(1, len(data := NOTEBOOK.encode())):
        with pytest.raises(GraderError, match="is cut short"):
            read_cells(data[:end])
