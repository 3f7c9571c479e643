"""A hurried author's slips: each is named, at the cell that holds it."""

import os
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from grader.course import Course
from grader.errors import GraderError
from grader.grading.build import build
from grader.libraries.matplotlib import INLINE
from tests.support import Sample

GIVEN = "import grader\nimport numpy as np\nxs = np.array([1.0, 2, 4])"
ANSWER = "def double(x):\n    return 2 * x  # SOLUTION"
UNMARKED = "def double(x):\n    return 2 * x"
ASK = 'q = grader.question("double")\n@q.check\ndef on_three():\n    return double(xs)\n'
TOTAL = "TOTAL = xs.sum()  # SOLUTION"
ASK_TOTAL = 'q = grader.question("total")\n@q.check\ndef value():\n    return TOTAL\n'
ESSAY = "markdown\nBEGIN SOLUTION\nBecause.\nEND SOLUTION"
ASK_WHY = 'q = grader.question("why", manual=True)'
SQUARE = "%%mistake That squares it.\ndef double(x):\n    return x * x"
DOUBLED = ASK_TOTAL.replace("TOTAL", "double(TOTAL)")


def text_of(cells):
    starts = (" " if cell.startswith("markdown") else "\n" for cell in cells)
    return GIVEN + "".join(f"\n# ---{s}{c}" for s, c in zip(starts, cells, strict=True))


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Sample.make(
        tmp_path_factory.mktemp("slips"), files={"figures/goal 1.png": "png", "data/xs.csv": "1"}
    )


@pytest.fixture(scope="module")
def built(sample, runs):
    """Gives the warnings for these cells, which follow a given one."""

    def run(*cells):
        sample.write(text_of(cells))
        return build(Course(sample.root), "hw", runs).findings.warnings

    return run


REFUSED = {
    "forgotten markers": (2, "would be given `double`", UNMARKED, ASK),
    "and a mistake": (2, "would be given `double`", UNMARKED, ASK, SQUARE),
    "and a marked answer": (2, "would be given `double`", UNMARKED, TOTAL, ASK),
    "and builds_on": (
        *(4, "would be given `double`", TOTAL, ASK_TOTAL, UNMARKED),
        ASK.replace('"double"', '"double", builds_on="total"'),
    ),
    "misspelt markers": (2, "no solution marker", ANSWER.replace("TION", "TON"), ASK, SQUARE),
    "a check of the data": (
        3,
        "earns points from `value`",
        TOTAL,
        ASK_TOTAL.replace("TOTAL", "xs"),
    ),
    "above its answer": (
        2,
        "further down, at cell 3. Move the question",
        ASK,
        ANSWER,
        TOTAL,
        ASK_TOTAL,
    ),
    "all above their answers": (5, "If cell 3 is its answer", ASK, ANSWER, ASK_TOTAL, TOTAL),
    "above its plot": (
        *(2, "If cell 3 is its answer", ASK.replace("double(xs)", "grader.figures().lines")),
        *(TOTAL, ASK_TOTAL),
    ),
    "used too early": (2, "at cell 3. Move this cell below", "double(1)", ANSWER, ASK),
    "an answer as text": (
        *(3, "at cell 2, as text", "markdown\n### BEGIN SOLUTION\nTOTAL = 7\n### END SOLUTION"),
        ASK_TOTAL,
    ),
    "no @": (3, "line 5 lacks its `@`", ANSWER, ASK + "q.check(hidden=True)\ndef more(): pass"),
    "@q.chek": (3, "Did you mean `check`?", ANSWER, ASK + "@q.chek\ndef more(): pass"),
    "an indented check": (3, "is indented", ANSWER, ASK + "    @q.check\n    def more(): pass"),
    "two mistakes in one": (4, "two variants", ANSWER, ASK, f"{SQUARE}\n{SQUARE}"),
    "set in the question": (3, "sets `TOTAL` itself", TOTAL, "TOTAL = 7\n" + ASK_TOTAL),
    "markers around nothing": (
        *(3, "markers at cell 2 enclose", f"# BEGIN SOLUTION\n# END SOLUTION\n{UNMARKED}", ASK),
    ),
    "a blank for a solution": (3, "Write your own answer", "TOTAL = ...  # SOLUTION", ASK_TOTAL),
    "a judge's typo": (3, "Correct the judge", TOTAL, ASK_TOTAL + "@value.judge\ndef j(a, b): a.x"),
    "the wrong path": (2, "has `data/xs.csv`", "open('../XS.csv')", ANSWER, ASK),
    "the answer as a hint": (
        3,
        "a hint repeats",
        ANSWER,
        ASK.replace("check", f"check(hint={UNMARKED!r})"),
    ),
    "an unmarked essay": (3, "your answer at cell 2", "markdown\nWhy? Because.", ASK_WHY),
    "above its essay": (2, "If cell 3 is its answer", ASK_WHY, ESSAY, ANSWER, ASK),
    "no rng": (3, "a parameter called `rng`", ANSWER, ASK.replace("xs", "rng.normal()")),
    "a misspelt name": (3, "Did you mean `double`?", ANSWER, ASK.replace("double(", "doubel(")),
    "no import": (3, "Define or import `math`", ANSWER.replace("2", "math.e"), ASK),
    "another question's helper": (
        *(5, "made in the question at cell 3", ANSWER, "n = 2\n" + ASK.replace("xs", "n")),
        *(TOTAL, ASK_TOTAL.replace("TOTAL", "TOTAL * n")),
    ),
    "no return in the answer": (3, "lack a `return`", ANSWER.replace("return", ""), ASK),
    "not called": (3, "Call it", ANSWER, ASK.replace("(xs)", "")),
    "empty": (3, "tells right from wrong", ANSWER, ASK.replace("xs", "[]")),
    "the clock": (
        *(3, "depends on the clock", ANSWER),
        "import time\n" + ASK.replace("xs", "time.time_ns()"),
    ),
    "a late mistake": (6, "answer to `double`. Move it", ANSWER, ASK, TOTAL, ASK_TOTAL, SQUARE),
    "a broken mistake": (5, "line 3 is not valid Python", ANSWER, TOTAL, DOUBLED, SQUARE + " *"),
    "a broken alternative": (4, "no value. Correct it", ANSWER, ASK, "%%alternative\ndouble = y"),
    "a check in an answer": (
        *(3, "`on_three` is private to this question, but cell 4 uses it", ANSWER, ASK),
        *(f"{TOTAL}\non_three()", ASK_TOTAL),
    ),
    "a check's value in an answer": (
        *(4, "but cell 5 needs its `ys`", ANSWER, ASK, "ys = on_three()"),
        *(TOTAL.replace("xs", "ys"), ASK_TOTAL),
    ),
}


@pytest.mark.parametrize("slip", REFUSED)
def test_refused(built, slip):
    number, message, *cells = REFUSED[slip]
    with pytest.raises(GraderError) as caught:
        built(*cells)
    assert str(caught.value).startswith(f"solutions/hw/hw.ipynb, cell {number}: ")
    assert message in str(caught.value)


WARNED = {
    "a lost decorator": (3, "Put `@q.check` above", ANSWER, ASK + "def more(): return double(1)"),
    "a lost judge": (3, "Put `@NAME.judge` above", ANSWER, ASK + "def near(a, b): return a == b"),
    "a bare assert": (3, "line 5 never runs", TOTAL, ASK_TOTAL + "assert TOTAL == 7"),
    "one that calls": (3, "line 5 never runs", TOTAL, ASK_TOTAL + "assert abs(TOTAL) == 7"),
    "a misspelt total": (
        *(4, "'totl'", ANSWER, ASK),
        "%%mistake No.\ndef double(x):\n    total = 0\n    totl += x",
    ),
    "an essay's question above it": (
        *(4, "If cell 5 is its answer", ANSWER, ASK, ASK_WHY, ESSAY, TOTAL, ASK_TOTAL),
    ),
    "above a second step": (
        *(4, "If cell 5 is its answer", TOTAL, ASK_TOTAL, ASK_TOTAL.replace("total", "half")),
        *("TOTAL = TOTAL / 2  # SOLUTION", ANSWER, DOUBLED.replace("total", "twice")),
    ),
    "an essay with no question": (2, "nobody will mark", ESSAY, ANSWER, ASK),
    "an answer with no check": (2, "no check uses the `TOTAL`", TOTAL, ANSWER, ASK),
    "an answer set again": (2, "no check uses the `TOTAL`", TOTAL, "TOTAL = 7", ASK_TOTAL),
    "an unmarked second answer": (
        *(5, "would be given `TOTAL`", ANSWER, ASK, "markdown\nSet `TOTAL`."),
        *("TOTAL = double(xs).sum()", ASK_TOTAL),
    ),
    "a misspelt function": (4, "NameError", ANSWER, ASK, SQUARE.replace("double", "doubel")),
    "a misspelt variable": (4, "'y' is not defined", ANSWER, ASK, SQUARE.replace("* x", "* y")),
    "a misspelt method": (4, "'sqare'", ANSWER, ASK, SQUARE.replace("x * x", "np.sqare(x)")),
    "a misspelt keyword": (4, "'axes'", ANSWER, ASK, SQUARE.replace("x * x", "x.sum(axes=0)")),
    "a syntax error": (4, "SyntaxError", ANSWER, ASK, SQUARE.replace(":", "")),
    "twins": (
        5,
        "same values as the one at cell 4",
        ANSWER,
        ASK,
        SQUARE,
        SQUARE.replace("it", "x"),
    ),
    "cases without rng": (3, "in all 5 cases", ANSWER, ASK.replace("check", "check(cases=5)")),
    "timing": (
        3,
        "reads the clock",
        ANSWER,
        "import time\n" + ASK.replace("xs", "time.time() > 0"),
    ),
    "a hint for no key": (
        3,
        "hint for `a`",
        ANSWER,
        ASK.replace("check", "check(hint={'a': 'No'})"),
    ),
    "a picture by label": (2, "shows `a.png`", "markdown\n![A][a]\n\n[a]: a.png", ANSWER, ASK),
    "nbgrader's hidden tests": (
        3,
        "`on_three`, on line 4, is public",
        ANSWER,
        "# BEGIN HIDDEN TESTS\n" + ASK,
    ),
    "hidden only by name": (3, "is public", ANSWER, ASK.replace("on_three", "hidden_test")),
    "an untold name": (
        2,
        "only your solution has",
        "# BEGIN SOLUTION\nTOTAL = 7\n# END SOLUTION",
        ASK_TOTAL,
    ),
    "a missing picture": (2, "shows `a.png`", 'markdown\n<img src="a.png">', ANSWER, ASK),
    "a try-out in a given cell": (4, "If they need the rest", ANSWER, ASK, "print(xs)\non_three()"),
}


@pytest.mark.parametrize("slip", WARNED)
def test_warned(built, slip):
    number, message, *cells = WARNED[slip]
    [warning] = built(*cells)
    assert warning.startswith(f"solutions/hw/hw.ipynb, cell {number}: ")
    assert message in warning


def test_what_is_meant_gets_no_warning(built):
    assert not built(
        'markdown\n![](./figures/goal%201.png "Goal") ![](https://a.example/b.png) `![](c.png)`',
        ANSWER + "\nopen('figures/goal 1.png', 'w').write('again')",
        ASK,
        "%%mistake Call it `double`.\ndef twice(x):\n    return 2 * x",
        "%%mistake Import `math` first.\ndef double(x):\n    return math.e * x",
        "%%mistake Return an array.\ndef double(x):\n    return x.reshape(2, 2)",
        "TOTAL = double(xs).sum()",
        ASK_TOTAL,
        "markdown\nAnd why?\nBEGIN SOLUTION\nBecause.\nEND SOLUTION",
        ASK_WHY,
        ASK_WHY.replace("why", "style"),
    )


def test_nor_do_a_made_picture_a_hidden_layer_and_mistakes_that_raise(built):
    assert not built(
        "open('made.png', 'w').write('png')",
        "markdown\n![](made.png)",
        ANSWER.replace("double", "hidden"),
        ASK.replace("double(", "hidden(").replace("on_three", "test_hidden"),
        "%%mistake You forgot an import.\ndef hidden(x):\n    return math.e * x",
        "%%mistake Start the sum at 0.\ndef hidden(x):\n    acc += x",
    )


def test_calling_a_check_shows_its_value_and_students_get_none_of_it(built, sample, runs):
    more = "@q.check(hidden=True)\ndef drawn(rng):\n    return double(rng.normal())\n"
    plot = 'q = grader.question("{0}")\n@q.check\ndef {0}():\n    return grader.figures().lines[-1]'
    count = "\n@q.check\ndef count():\n    return len(grader.figures().lines)"
    assert not built(
        *(ANSWER, f"{ASK}{more}print(on_three().shape)\non_three()"),
        *("seen = on_three()", "seen.tolist()", "drawn()"),
        *("%timeit -n1 -r1 on_three()", "%%timeit -n1 -r1\ndrawn()"),
        "import matplotlib.pyplot as plt",
        *("plt.plot([5, 6]);  # SOLUTION", plot.format("first")),
        *("plt.plot([7, 8]);  # SOLUTION", plot.format("second") + count),
        "first()[:, 1].tolist(), second()[:, 1].tolist(), count()",
    )
    assert len(sample.stub()) == 9
    notebook = nbformat.read(sample.solution / "hw.ipynb", 4)
    NotebookClient(notebook, timeout=120).execute()
    seen, drawn, figures = (notebook.cells[n].outputs[0].data["text/plain"] for n in (4, 5, -1))
    assert (seen, figures) == ("[2.0, 4.0, 8.0]", "([5.0, 6.0], [7.0, 8.0], 1)")
    [key] = build(Course(sample.root), "hw", runs).keys
    assert float(drawn) == key.keys["double"].expected["drawn"].values[0].value


@pytest.mark.parametrize(
    "given", ["for n in [1]:\n    mean = n\nprint(mean)", "from numpy import *\nprint(mean(xs))"]
)
def test_a_name_that_a_check_also_has_makes_no_try_out(built, sample, given):
    assert not built(ANSWER, ASK.replace("on_three", "mean"), given)
    assert sample.stub()[-1].source == given


REDRAWN = """
from IPython.core.interactiveshell import InteractiveShell
ask = "@grader.question('{0}').check\\ndef {0}(): return grader.figures().lines[0][0, 1]"
shell = InteractiveShell.instance()
for cell_id, source in [
    ("given", "import grader, matplotlib.pyplot as plt"),
    *[("a", "plt.plot([1]);"), ("ask a", ask.format("a"))],
    *[("b", "plt.plot([2]);"), ("ask b", ask.format("b"))],
    *[("a", "plt.plot([3]);"), ("ask b", ask.format("b")), ("try", "print(a(), b())")],
]:
    shell.run_cell(source, store_history=True, cell_id=cell_id)
"""


def test_a_called_check_sees_its_answer_as_last_drawn(tmp_path):
    env = os.environ | {"MPLBACKEND": INLINE, "IPYTHONDIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", REDRAWN], env=env, text=True)
    assert printed.endswith("3.0 2.0\n")
