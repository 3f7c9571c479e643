"""Beginners' slips, and what a live check, `grader check` and the report say of each."""

import ast
import html
import json
import re
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pytest

from grader import values
from grader.assignment.model import Notebook
from grader.assignment.notebook_file import FileCell
from grader.assignment.question_cell import read_question
from grader.grading.self_check import self_check
from grader.kernel.hooks import Hooks
from grader.kernel.progress import Progress, _digest
from grader.limits import Limits
from grader.results.check_scoring import Context, explain_failure, score_check
from grader.results.key import Expected
from grader.results.observation import Outcome, Raised, Slip
from grader.results.short_forms import question_text
from grader.runner.local import LocalExecutor
from tests.support import Sample, answered

pytestmark = pytest.mark.xdist_group("slips")

SOLUTION = """
import grader
import matplotlib.pyplot as plt
import numpy as np
xs = np.array([-1.0, 0.0, 1.0, 2.0, 3.0, 4.0])
def loss(m):
    return np.mean((m * xs - 2 * xs) ** 2)
xs.max()
# ---
def slope(m, xs):
    ### BEGIN SOLUTION
    return 2 * np.mean(xs * (m * xs - 2 * xs))
    ### END SOLUTION
# ---
q = grader.question("slope")
@q.check
def at_three(): return slope(3.0, xs)
@q.check(hidden=True)
def elsewhere(): return slope(7310.0, np.array([1.0, 3.0]))
# ---
def step(m, xs, rate):
    ### BEGIN SOLUTION
    return m - rate * slope(m, xs), rate
    ### END SOLUTION
# ---
q = grader.question("step", builds_on=["slope"])
@q.check
def once():
    m, rate = step(3.0, xs, 0.05)
    return m
# ---
def descend(m, xs, rate):
    ### BEGIN SOLUTION
    for _ in range(50):
        m, rate = step(m, xs, rate)
    return m
    ### END SOLUTION
# ---
reached = descend(0.0, xs, 0.01)
total = 1
# ---
plt.plot(xs, reached * xs);
# ---
q = grader.question("descend", builds_on=["step"])
@q.check
def slowly(): return descend(0.0, xs, 0.001)
# ---
RATE = 0.1  # SOLUTION
NAME = "gradient descent"  # SOLUTION
# ---
print(RATE * 2)
# ---
q = grader.question("settings", points=3, builds_on=["descend"])
@q.check(at_most=1e-6)
def converges(): return loss(descend(0.0, xs, RATE))
@q.check
def named(): return NAME
@q.check(at_most=1)
def modest(): return RATE
# ---
%%mistake Be bolder.
RATE = 0.001
NAME = "gradient descent"
# ---
%%mistake That goes uphill.
RATE = 0.1
NAME = "gradient ascent"
# ---
# draw
plt.plot(xs, xs**2)  # SOLUTION
# ---
q = grader.question("plot")
@q.check
def curve(): return grader.figures().lines[0]
"""
SLOPE, STEP, DESCEND = "def slope(m, xs):", "def step(m, xs, rate):", "def descend(m, xs, rate):"
RAISE = "\n    raise NotImplementedError"
RIGHT = {
    SLOPE: f"{SLOPE}\n    return 2 * np.mean(xs**2) * (m - 2)",
    STEP: f"{STEP}\n    return m - slope(m, xs) * rate, rate",
    DESCEND: f"{DESCEND}\n    for _ in range(50):\n        m, _ = step(m, xs, rate)\n    return m",
    "RATE = ...": 'RATE = 0.1\nNAME = "gradient descent"',
    "# draw": "plt.plot(xs, xs * xs);",
}
WRONG_SLOPE = {SLOPE: f"{SLOPE}\n    return -2 * np.mean(xs**2) * (m - 2)"}
EVERYWHERE, UNAIDED, LIVE = ("live", "check", "report"), ("live", "check"), ("live",)


def own(question, source):
    """A cell of the student's, just above that question's check."""
    return {f'check("{question}")': source}


NOTEBOOKS = {
    "leftovers": {
        SLOPE: f"{SLOPE}\n    g = 2 * np.mean(xs**2) * (m - 2){RAISE}",
        "RATE = ...": "RATE = 0.1\nNAME = ...",
        "# draw": "print(xs * xs)",
    },
    "skipped": {SLOPE: None, "# draw": "plt.scatter(xs, xs * xs);"},
    "wrong_slope": WRONG_SLOPE | {"RATE = ...": 'RATE = 0.001\nNAME = "Gradient Descent"'},
    "timid": WRONG_SLOPE | {"RATE = ...": 'RATE = 0.001\nNAME = "gradient descent"'},
    "own_faults": WRONG_SLOPE | {STEP: f"{STEP}\n    return m - rate * slope(m, xs, rate"},
    "unused": WRONG_SLOPE | {STEP: f"{STEP}\n    return m + rate, rate"},
    "unimported": WRONG_SLOPE
    | {
        STEP: f"{STEP}\n    return math.fsum([m, -rate * slope(m, xs)]), rate",
        DESCEND: f"{DESCEND}\n    return sqrt(m)",
    },
    "no_return": {
        STEP: f"{STEP}\n    m = m - rate * slope(m, xs)",
        "RATE = ...": 'RATE = 0.1\nNAME = "gradient  descent "',
    },
    "half_returns": {
        SLOPE: f"{SLOPE}\n    if m < 0:\n        return 1.0",
        DESCEND: f"{DESCEND}\n    count = ...\n    return m + count",
    },
    "one_value": {
        STEP: f"{STEP}\n    return m - rate * slope(m, xs)",
        DESCEND: f"{DESCEND}\n    print(m)\n    return ...",
    },
    "printed": {
        SLOPE: f"{SLOPE}\n    print(m)",
        STEP: f"{STEP}\n    g = slope(m, xs)\n    return m - rate * g, rate",
        DESCEND: f"{DESCEND}\n    return step(m, xs.lenght, rate)",
    },
    "dots": {SLOPE: f"{SLOPE}\n    g = 2 * m\n    return ..."},
    "early_return": {
        SLOPE: f"{SLOPE}\n    total = 0\n    for x in xs:\n"
        "        total += 2 * x * x * (m - 2)\n        return total / len(xs)"
    },
    "summed": {SLOPE: f"{SLOPE}\n    return 2 * np.sum(xs**2) * (m - 2)"},
    "two_mistakes": {"RATE = ...": 'RATE = 0.001\nNAME = "gradient ascent"'},
    "one_known": {"RATE = ...": 'RATE = 0.002\nNAME = "gradient ascent"'},
    "own_data": own("slope", "xs = np.array([1.0, 2.0])"),
    "same_data": WRONG_SLOPE | own("slope", "xs = np.arange(-1.0, 5.0)"),
    "changed_data": own("slope", "view = xs[:]\nview *= 2"),
    "scaled_data": own("slope", "def tidy(v):\n    v *= 2\ntidy(xs)"),
    "through_argument": {
        DESCEND: f"{DESCEND}\n    xs[0] += 1\n    return m",
        "RATE = ...": 'RATE = 0.001\nNAME = "gradient descent"',
    },
    "mended": {DESCEND: f"{DESCEND}\n    xs[0] += 1\n    return m"},
    "overwritten": WRONG_SLOPE
    | {STEP: f"{STEP}\n    m, rate = 1, 0.5\n    return m - rate * slope(m, xs), rate"},
    "reused": own("step", "for step in range(3):\n    print(step)"),
    "reused_given": own("settings", "loss = loss(2)"),
    "hidden_builtin": {SLOPE: f"{SLOPE}\n    sum = 0\n    return sum(xs)"},
    "stale": own("slope", f"{SLOPE}\n    return (1"),
    "stray_return": own("slope", f"{SLOPE}\n    print(m)\nreturn m"),
    "broken_loop": own("settings", "for RATE in (0.001, 0.1):\n    RATE.no"),
    "unrun": {"import numpy": "import grader\nimport numpy as np", STEP: "pass"},
    "all_at_once": {'check("plot")': "grader.check()"},
    "answered_late": {SLOPE: None},
    "redrawn": {"# draw": None},
    "renamed": {SLOPE: f"{SLOPE}\n    print(m)"},
    "shadowed": {
        DESCEND: f"{DESCEND}\n    for step in range(50):\n        m, _ = step(m, xs, rate)"
    },
    "global": {STEP: f"{STEP}\n    global slope\n    slope = slope(m, xs)\n    return m, rate"},
    "local": {STEP: f"{STEP}\n    slope = slope(m, xs)\n    return m - rate * slope, rate"},
    "near_local": {STEP: f"{STEP}\n    stepped = m\n    return stepped_m, rate"},
    "unset": {SLOPE: f"{SLOPE}\n    return total"},
    "copied": {STEP: f"{SLOPE}\n    return 0"} | own("plot", 'grader.check("slope")'),
    "copied_beside": {STEP: f"{SLOPE}\n    return 0\n{RIGHT[STEP]}"}
    | own("plot", 'grader.check("slope")'),
    "assigned": {SLOPE: f"{SLOPE}\n    plt.title = 'Slope'\n    plt.title('Slope')"},
    "comprehension": {SLOPE: f"{SLOPE}\n    return [x.no for x in xs]"},
    "no_slips": {
        SLOPE: f"{SLOPE}\n    return np.einsum('i,i', xs[None], xs)",
        STEP: f"{STEP}\n    time.append(m)",
        DESCEND: f"{DESCEND}\n    if rate:\n        raise NotImplementedError('No such rate')",
    },
    "quoted_rate": {"RATE = ...": 'RATE = "0.5"\nNAME = "gradient descent"'},
    "blank_and_wrong": {SLOPE: None, STEP: f"{STEP}\n    return m + rate * slope(m, xs), rate"},
    "blank": dict.fromkeys(RIGHT),
}
THEN = {
    "mended": [RIGHT[DESCEND], 'grader.check("descend")'],
    "redrawn": ["plt.plot(xs, xs * xs);", "grader.check()"],
    "answered_late": [RIGHT[SLOPE], "plt.plot(xs, reached * xs);"],
}
# The notebook, the question, where, what must be said, and what must not.
SAID = [
    ("leftovers", "slope", EVERYWHERE, "`slope` reached `raise NotImplementedError`", "no answer"),
    ("leftovers", "slope", EVERYWHERE, "line 3, in slope", "attempted"),
    ("leftovers", "settings", UNAIDED, "`NAME` is still `...`", "attempted"),
    ("leftovers", "settings", ["report"], "`NAME` is still `...`", "NotImplementedError"),
    ("leftovers", "plot", EVERYWHERE, "No figure was found", "IndexError"),
    ("skipped", "slope", EVERYWHERE, "ot attempted", "raise"),
    ("skipped", "descend", UNAIDED, "Answer `slope` first", "attempted"),
    ("skipped", "plot", EVERYWHERE, "It found only: 1 scatter plot.", "IndexError"),
    ("wrong_slope", "descend", UNAIDED, "Fix `slope` first", "`step`"),
    ("wrong_slope", "settings", UNAIDED, "Fix `slope` first", "Hint"),
    ("wrong_slope", "settings", ["report"], "fails even on top of a correct", "at most"),
    ("wrong_slope", "settings", ["report"], "only in its capital and small letters.", "Fix"),
    ("own_faults", "step", EVERYWHERE, "SyntaxError", "`slope`"),
    ("own_faults", "descend", UNAIDED, "Fix `step` first", "`slope`"),
    ("unused", "step", EVERYWHERE, "Your result is `3.05`", "`slope`"),
    ("unimported", "step", EVERYWHERE, "Run `import math`", "`slope`"),
    ("unimported", "descend", EVERYWHERE, "`sqrt` is not defined, but `np.sqrt` is", "first"),
    ("no_return", "step", EVERYWHERE, "`step` returns nothing", "NoneType"),
    ("no_return", "descend", UNAIDED, "Fix `step` first", "NoneType"),
    ("no_return", "settings", ["report"], "only in its spaces", "NoneType"),
    ("half_returns", "step", UNAIDED, "`slope` can end without returning a value", "NoneType"),
    ("half_returns", "descend", EVERYWHERE, "`descend` still has `count = ...`", "ellipsis"),
    ("one_value", "step", EVERYWHERE, "2 values were expected from `step`", "unpack"),
    ("one_value", "descend", EVERYWHERE, "`descend` still has `return ...`", "attempted"),
    ("printed", "step", UNAIDED, "`slope` returns nothing", "NoneType"),
    ("printed", "descend", UNAIDED, "Look at the error below. This answer also uses", "first"),
    ("dots", "slope", ["report"], "`slope` still has `return ...`", "Raised"),
    ("early_return", "slope", EVERYWHERE, "a `return` inside a loop", "31 times"),
    ("summed", "slope", EVERYWHERE, "6 times too large: a sum where a mean", "7310"),
    ("two_mistakes", "settings", EVERYWHERE, "Be bolder. That goes uphill.", "first"),
    ("one_known", "settings", EVERYWHERE, "That goes uphill.", "bolder"),
    ("own_data", "slope", LIVE, "`xs` is no longer the given one, because of `xs = np", "Hint"),
    ("own_data", "step", LIVE, "run the given cell with `xs = np.array([-1.0, 0.0", "first"),
    ("own_data", "slope", ["check"], "✓", "given"),
    ("same_data", "slope", LIVE, "The sign is flipped", "given one"),
    (
        "same_data",
        "slope",
        ["check", "report"],
        "`xs` may no longer be the given one",
        "is no longer",
    ),
    ("changed_data", "slope", LIVE, "`xs` is no longer the given one: some code has", "Hint"),
    ("through_argument", "descend", LIVE, "`xs` is no longer the given one, because `rea", "some"),
    ("through_argument", "descend", EVERYWHERE, " `xs[0] += 1` on it. Make `descend`", "first"),
    ("scaled_data", "slope", LIVE, "because `tidy(xs)` ran `v *= 2` on it. Make `tidy`", "Hint"),
    ("mended", "descend", LIVE, "on it. Now run the given cell", "Make"),
    ("overwritten", "step", UNAIDED, "to `m` and `rate` without using what was passed", "first"),
    ("overwritten", "step", UNAIDED, "passed in. This answer also uses `slope`", "first"),
    ("wrong_slope", "step", UNAIDED, "the fault may lie there, here or in both", "builds on"),
    ("copied_beside", "slope", LIVE, "`slope` was last defined in another answer's cell", "first"),
    ("reused", "step", LIVE, "`step` is no longer your answer: `for step in", "TypeError"),
    ("reused", "descend", LIVE, "`step` is no longer your answer", "first"),
    ("reused_given", "settings", LIVE, "`loss` is no longer the given one", "TypeError"),
    ("hidden_builtin", "slope", EVERYWHERE, "hides Python's own `sum`", "callable"),
    ("stale", "slope", LIVE, "The cell that sets `slope` failed when it last ran (Syn", "✗"),
    ("stale", "slope", LIVE, "A check sees the older version.", "Incomplete"),
    ("stray_return", "slope", LIVE, "has no `return`", "older version"),
    ("broken_loop", "settings", LIVE, "The cell that sets `RATE` failed", "older version"),
    ("unrun", "slope", LIVE, "Run the given cell with `xs = np.array(", "Did you mean"),
    ("all_at_once", "plot", LIVE, "✓ Plot", "✗"),
    ("redrawn", "plot", LIVE, "✓ Plot", "✗"),
    ("no_slips", "slope", EVERYWHERE, "ValueError", "is left where"),
    ("no_slips", "step", EVERYWHERE, "`time` is not defined", "import"),
    ("no_slips", "descend", EVERYWHERE, "NotImplementedError: No such rate. If that", "Delete"),
    ("quoted_rate", "settings", EVERYWHERE, "should be a number that is at most 1", "0.1"),
    ("printed", "slope", EVERYWHERE, "`slope` prints, but has no `return`", "first"),
    ("blank_and_wrong", "step", ["report"], "Not right", "Unfinished"),
    ("blank_and_wrong", "step", ["report"], "fails even on top", "Raised an error"),
    ("shadowed", "descend", EVERYWHERE, "hides the function `step`", "first"),
    ("shadowed", "settings", UNAIDED, "Fix `descend` first", "Fix `step`"),
    ("comprehension", "slope", EVERYWHERE, "line 2, in slope", "listcomp"),
    ("global", "descend", LIVE, "`global slope` lets `step` replace the function", "Fix `slope`"),
    ("local", "step", EVERYWHERE, "which hides the function `slope`", "Unbound"),
    ("near_local", "step", EVERYWHERE, "Did you mean `stepped`?", "mean `step`"),
    ("unset", "slope", LIVE, "`total` is not defined", "given cell"),
    ("assigned", "slope", EVERYWHERE, "If you once ran `plt.title = …`", "callable"),
    ("blank", "plot", EVERYWHERE, "ot attempted", "figure"),
]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    sample = Sample.make(tmp_path_factory.mktemp("slips"), SOLUTION).build()
    for name, changes in NOTEBOOKS.items():
        typed = {marker: text for marker, text in (RIGHT | changes).items() if text}
        added = {m: typed.pop(m) for m in list(typed) if "check(" in m and name != "all_at_once"}
        cells = answered(sample.stub(), typed)
        for marker, source in added.items():
            [at] = [n for n, cell in enumerate(cells) if n and marker in cell.source]
            cells.insert(at, FileCell("code", source, "own"))
        cells += [FileCell("code", text, f"end-{n}") for n, text in enumerate(THEN.get(name, ()))]
        if name == "renamed":  # the answer's cell is edited, and run again
            [home] = [cell.id for cell in cells if cell.source.startswith(SLOPE)]
            cells += [FileCell("code", "def Slope(m, xs):\n    return 0", home)]
            cells += [FileCell("code", 'grader.check("slope")', "end")]
        sample.submit(name, cells)
    first, *rest = answered(sample.stub(), RIGHT)
    sample.submit("installs", [first, FileCell("code", "import os\n!pip install a", "own"), *rest])
    return sample


@pytest.fixture(scope="module")
def live(sample):
    """By notebook, and by whether the kernel is told cell ids, as on Colab it is not."""
    script = Path(__file__).with_name("live_notebooks.py")
    command = [sys.executable, script, *(sample.submissions / f"{n}.ipynb" for n in NOTEBOOKS)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    found = (json.loads(line) for line in lines if line.startswith('["'))
    return {(name, with_ids): cells for name, with_ids, cells in found}


@pytest.fixture(scope="module")
def checked(sample):
    wanted = {name for name, _, places, *_ in SAID if "check" in places}
    with closing(LocalExecutor(confined=False, slots=1)) as executor:
        shared = Mock(wraps=executor, close=Mock())  # starting one takes longer than a notebook
        with patch("grader.grading.self_check.LocalExecutor", return_value=shared):
            return {name: self_check(sample.submissions / f"{name}.ipynb") for name in wanted}


@pytest.fixture(scope="module")
def graded(sample):
    sample.grade()
    return sample.results()


def cases(place):
    rows = [(name, asked, *said) for name, asked, places, *said in SAID if place in places]
    return pytest.mark.parametrize(("name", "question", "said", "unsaid"), rows)


@cases("live")
@pytest.mark.parametrize("with_ids", [True, False])
def test_a_live_check(live, with_ids, name, question, said, unsaid):
    asking = (f'grader.check("{question}")', "grader.check()")
    *_, text = [shown for source, shown, _ in live[name, with_ids] if source in asking]
    assert said in text and unsaid not in text


@cases("check")
def test_the_check_command(checked, name, question, said, unsaid):
    [text] = [question_text(each) for each in checked[name].questions if each.name == question]
    assert said in text and unsaid not in text


@cases("report")
def test_the_report(sample, graded, name, question, said, unsaid):
    number = [each.name for each in graded[name].questions].index(question) + 1
    section = sample.report(name).partition(f'id="q{number}"')[2]
    section = re.split("<h3>Your answer|<h3>Output|</section>", section)[0]
    text = html.unescape(re.sub("<[^>]*>", "", re.sub("</?code>", "`", section)))
    assert said in text and unsaid not in text


def test_a_renamed_answer_is_said_to_be_checked_as_it_was(live):
    first = live["renamed", True][-1][1].splitlines()[1].strip()
    assert first.startswith("The cell that set `slope` no longer has that name")
    assert "A check calls `slope`, and not the `Slope`" in live["renamed", False][-1][1]


def test_a_copy_in_another_answer_s_cell_is_named(live):
    *_, shown = (text for source, text, _ in live["copied", True] if '"slope"' in source)
    assert "`slope` was last defined in another answer's cell" in shown


def test_an_install_is_not_shown_as_an_answer(graded):
    shown = [text.source for each in graded["installs"].questions for text in each.answer]
    assert shown and not any("pip" in source for source in shown)


def test_a_student_s_text_cannot_steer_the_terminal(graded):
    result = replace(graded["blank"].questions[0], note="SyntaxError: \x1b[2J")
    assert "\x1b" not in question_text(result)


def test_a_missing_answer_is_not_taken_for_numpy_s_function():
    raised = Raised("NameError", "", missing="gradient")
    outcome = Outcome(raised=raised, slip=Slip("`gradient` is not defined, but `np.gradient` is."))
    context = Context(lambda frame: None, stub_names={"gradient"})
    assert "np.gradient" not in explain_failure(outcome, context).reason


def test_an_error_has_its_public_name():
    class _IncompleteInputError(SyntaxError): ...

    error = _IncompleteInputError("incomplete input")
    error.add_note("See the manual.")
    progress = Progress(Notebook("", (), ()))
    progress.start_cell("def slope(m", None)
    progress.end_cell(error, {})
    assert "(SyntaxError: incomplete input)" in progress.why_outdated(["slope"], [])


def scored(options, expected, outcome):
    source = f"q = grader.question('q')\n@q.check({options})\ndef c(): return f()"
    [check] = read_question(ast.parse(source)).checks
    return score_check(check, Expected(encoded(expected)), outcome, Context(lambda frame: None))


def encoded(value):
    return (values.encode(values.observe(value, Limits())),)


def test_a_hidden_check_s_own_error_is_not_put_down_to_the_student_s_code():
    result = scored("hidden=True", 1, Outcome(raised=Raised("TypeError", "7310")))
    assert result.detail.reason == "Checking your answer raised `TypeError`."


def test_values_that_would_look_the_same_are_not_shown():
    detail = scored("", [0] * 20, Outcome(encoded([0] * 19 + [1]))).detail
    assert "At `[19]`" in detail.reason and not (detail.got or detail.expected)


@pytest.mark.parametrize("data", [np.zeros(2_000_000), [(n, [1.0]) for n in range(10_000)]])
def test_large_given_data_is_not_watched(data):
    assert _digest(data) is None and _digest(data[:100])


def test_a_fault_of_ours_leaves_the_student_s_traceback():
    shell = Mock()
    shown = shell.showtraceback
    Hooks(shell, Mock(side_effect=KeyError))
    try:
        raise ValueError
    except ValueError:
        shell.showtraceback(running_compiled_code=True)
    shown.assert_called_once_with(running_compiled_code=True)


def test_a_follow_through_hint_stands_above_no_other_run_s_values(graded):
    settings = graded["timid"].questions[3]
    assert settings.hint == "Be bolder."
    assert [check.detail.got for check in settings.checks if check.detail] == [""]


@pytest.mark.parametrize("with_ids", [True, False])
def test_run_all_on_the_blank_stub_meets_no_error(live, with_ids):
    cells = live["blank", with_ids]
    assert all(succeeded for *_, succeeded in cells)
    waiting = [re.search("waits for your answer to (.*?)\\.", shown) for _, shown, _ in cells]
    assert [found[1] for found in waiting if found] == ["`descend`", "`descend`", "“Settings”"]


def test_a_given_cell_waits_only_for_a_blank(live):
    def after(name):
        return next(cell[1:] for cell in live[name, True] if cell[0].startswith("reached ="))

    shown, succeeded = after("leftovers")
    assert succeeded and "waits for your answer to `slope`. `slope` reached `raise" in shown
    _, shown, succeeded = live["answered_late", True][-1]
    assert not succeeded and "was waiting for an answer: run it again" in shown
    shown, succeeded = after("no_return")
    assert not succeeded and shown.startswith("`step` returns nothing")
