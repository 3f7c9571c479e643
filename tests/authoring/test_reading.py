"""An author's errors name the notebook, the cell and the remedy."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from grader.assignment import code
from grader.assignment.folder import read_assignment
from grader.assignment.markers import stub_of, without_markers
from grader.errors import GraderError
from tests.support import Sample

ANSWER = "x = 1  # SOLUTION\n# ---\n"
Q = 'q = grader.question("a", points=2)\n'
CHECK = "@q.check\ndef c():\n    return x\n"
WHOLE = ANSWER + Q + CHECK + "# ---\n"


def check(options="", name="c", body="return x", parameters=""):
    return f"@q.check({options})\ndef {name}({parameters}):\n    {body}\n"


def read(tmp_path, text, files=None):
    return read_assignment(Sample.make(tmp_path, text, files=files).solution)


ERRORS = [
    ("### BEGIN SOLUTION\nx = 1", 1, "never closed. Add `### END SOLUTION`"),
    ("### BEGIN SOLUTION\n### BEGIN SOLUTION\n### END SOLUTION", 1, "line 1 is never closed"),
    ("### BEGIN SOLUTON\nx = 1\n### END SOLUTION", 1, "has no `BEGIN SOLUTION`"),
    ("for x in [1]:  # SOLUTION\n    pass", 1, "does not end a simple statement"),
    ("### BEGIN SOLUTION\ndef f():\n### END SOLUTION\n    pass", 1, "around whole statements"),
    ("!ls\nx = (", 1, "line 2 is not valid Python"),
    (WHOLE + ANSWER + Q + CHECK, 4, "already a question called `a`"),
    (WHOLE + "y = 2  # SOLUTION", 3, "no question owns this answer"),
    (WHOLE + check(name="d"), 3, "Move it into its question's cell"),
    ("x = 1  # SOLUTION\n" + Q + CHECK, 1, "a cell of its own"),
    (ANSWER + Q + Q + CHECK, 2, "exactly one"),
    (ANSWER + Q, 2, "has no checks"),
    (ANSWER + Q + check("points=3"), 2, "worth 2, and its checks are worth 3"),
    (ANSWER + Q + check("points=1"), 2, "worth 2, and its checks are worth 1"),
    (ANSWER + Q + check("points=2") + check(name="d"), 2, "leaves none for the others"),
    (ANSWER + Q + CHECK + CHECK, 2, "two checks are called `c`"),
    (ANSWER + Q + check(name="x"), 2, "same name as something that it uses"),
    (ANSWER + Q + check("hiden=True"), 2, "Did you mean `hidden`?"),
    (ANSWER + Q + check("True"), 2, "options need names"),
    (ANSWER + Q + check("cases=0"), 2, "`cases=0` is not valid"),
    (ANSWER + Q + check("up_to='sgn'"), 2, "'relabeling', 'sign' or 'case'"),
    (ANSWER + Q + check("up_to=['case', 'sgn']"), 2, "`up_to='sgn'` is not valid"),
    (ANSWER + Q + check("up_to=['order', 'relabeling']"), 2, "how large the groups are"),
    (ANSWER + Q + check("rtol=np.finfo(float).eps"), 2, "without running the notebook"),
    (ANSWER + Q + check("required=True, points=1"), 2, "worth no points"),
    (ANSWER + Q + check("at_most=1, up_to='sign'"), 2, "a bound replaces the match"),
    (ANSWER + Q + check(parameters="seed"), 2, "takes only `rng`"),
    (ANSWER + Q + check(body="return open('hidden/y').read()"), 2, "Give it `hidden=True`"),
    (ANSWER + Q + "for n in [1]:\n    @q.check\n    def c(): return n", 2, "use `cases=`"),
    (ANSWER + Q + CHECK + "np.random.seed(0)", 2, "would never run in grading"),
    (ANSWER + Q + CHECK + "@d.judge\ndef j(got, expected): return 1", 2, "does not name a check"),
    (ANSWER + Q + CHECK + "@c.judge\ndef j(got): return 1", 2, "must take `(got, expected)`"),
    (ANSWER + Q + CHECK + "@c.judge\ndef j(a, b): return np.all(a)", 2, "uses `np`"),
    (ANSWER + Q + "@q.assertion\ndef c():\n    if x: return 1\n    pass", 2, "only on its last"),
    (ANSWER + Q + "@q.assertion(cases=2)\ndef c(): assert x", 2, "no option `cases`"),
    (ANSWER + "q = grader.question(points=1)\n" + CHECK, 2, "needs a name"),
    (ANSWER + 'q = grader.question("a b")\n' + CHECK, 2, "cannot name a question"),
    (WHOLE + ANSWER + 'q = grader.question("b", builds_on="aa")\n' + CHECK, 4, "Choose from: a"),
    (WHOLE + 'q = grader.question("b", builds_on=["a"])\n' + CHECK, 3, "give its marks away"),
    ("%%mistake Oops\nx = 2", 1, "before any question"),
    (WHOLE + "%%mistake\nx = 2", 3, "has no hint"),
    (WHOLE + "%%mistak Oops\nx = 2", 3, "Make `%%mistake` the cell's very first line"),
    (WHOLE + "# another way\n%%alternative\nx = 1", 3, "very first line"),
    (
        "y = 1  # SOLUTION\n# ---\n" + WHOLE + "%%mistake Oops\nz = 2",
        4,
        "defines none of the names",
    ),
]


@pytest.mark.parametrize(("text", "cell", "remedy"), ERRORS, ids=[e[2] for e in ERRORS])
def test_error(tmp_path, text, cell, remedy):
    with pytest.raises(GraderError) as caught:
        read(tmp_path, text)
    assert str(caught.value).startswith(f"solutions/hw/hw.ipynb, cell {cell}: ")
    assert remedy in str(caught.value)


@pytest.mark.parametrize(
    ("text", "files", "message"),
    [
        ("x = 1", {}, "hw.ipynb has no questions"),
        (WHOLE, {"notes.ipynb": "{"}, "notes.ipynb is cut short"),
    ],
)
def test_folder_error(tmp_path, text, files, message):
    with pytest.raises(GraderError, match=message):
        read(tmp_path, text, files)


def test_a_stray_copy_of_the_notebook_is_refused(tmp_path):
    sample = Sample.make(tmp_path)
    (sample.solution / "hw-Copy1.ipynb").write_bytes((sample.solution / "hw.ipynb").read_bytes())
    with pytest.raises(GraderError, match="stray copy"):
        read_assignment(sample.solution)


@pytest.mark.parametrize(
    ("solution", "stub"),
    [
        ("SHAPE = [1]  # SOLUTION", "SHAPE = ...  # YOUR CODE HERE"),
        ("é: int = 1 #SOLUTION", "é: int = ...  # YOUR CODE HERE"),
        ("m, c = fit(a=1)  # SOLUTION", "m, c = ..., ...  # YOUR CODE HERE"),
        ("x = f(\n    1,\n)  # SOLUTION\ny = x", "x = ...  # YOUR CODE HERE\ny = x"),
        ("x = (  # SOLUTION\n    1 + 2\n)", "x = ...  # YOUR CODE HERE"),
        ("f(\n    loss='mse',  # SOLUTION\n)", "f(\n    loss=...,  # YOUR CODE HERE\n)"),
        ("def f():\n    return 1  # SOLUTION", "def f():\n    return ...  # YOUR CODE HERE"),
        ("df = df.dropna()  # SOLUTION", "df = df  # YOUR CODE HERE"),
        ("model.fit(x)  # SOLUTION", "...  # YOUR CODE HERE"),
        ("###BEGIN SOLUTION\nx = 1\n# end solution", "...  # YOUR CODE HERE"),
        (
            "def f():\n### BEGIN SOLUTION\n    return 1\n### END SOLUTION",
            "def f():\n    # YOUR CODE HERE\n    raise NotImplementedError",
        ),
    ],
)
def test_stub(solution, stub):
    assert stub_of(solution, "code") == stub


def test_a_written_answer_keeps_its_line_breaks():
    text = "BEGIN SOLUTION\nOne,  \ntwo.\nEND SOLUTION"
    assert without_markers(text, "markdown") == "One,  \ntwo."


def test_written_stub():
    text = "Why?\n<!-- BEGIN SOLUTION -->\nBecause.\n<!-- END SOLUTION -->"
    assert stub_of(text, "markdown") == "Why?\n*YOUR ANSWER HERE*"


def test_checks_share_the_points_that_are_left(tmp_path):
    checks = check("points=1 / 2") + check(name="d") + check(name="e") + check("required=True", "f")
    [question] = read(tmp_path, ANSWER + Q + checks).questions
    assert [check.points for check in question.checks] == [0.5, 0.75, 0.75, 0]


def test_a_check_takes_only_the_helpers_that_it_uses(tmp_path):
    helpers = "shared = [1]\nshared.append(2)\nsecret = [3]\nsecret.extend(shared)\n"
    checks = check(body="return x, shared") + check("hidden=True", "d", "return x, secret")
    [question] = read(tmp_path, ANSWER + Q + helpers + checks).questions
    public, hidden = (check.source for check in question.checks)
    assert "shared.append(2)" in public
    assert "secret" not in public
    assert "shared.append(2)" in hidden


def test_a_variant_may_change_some_of_a_cells_names(tmp_path):
    text = (
        "x = 1  # SOLUTION\ny = 2  # SOLUTION\n# ---\n"
        + Q
        + CHECK
        + "# ---\n%%mistake No\nt = 3\nx = t"
    )
    [variant] = read(tmp_path, text).notebooks[0].variants
    assert variant.source == "x = 1\ny = 2\nt = 3\nx = t"


def test_cells_can_be_parsed_from_many_threads():
    class Yielding:
        """Garbage whose collection lets another thread run in the middle of a parse."""

        def __init__(self):
            self.cycle = self

        def __del__(self):
            time.sleep(0)

    def parse(depth):
        if depth:
            return parse(depth - 1)
        return all(Yielding() and code.parse_python("x = f(1, [2, 3])\n" * 20) for _ in range(500))

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(parse, [0, 5, 10]))
