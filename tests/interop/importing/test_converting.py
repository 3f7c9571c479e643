"""What the import learns by running the reference."""

import re

import pytest

from grader.assignment.notebook_file import read_cells
from grader.errors import GraderError
from tests.interop.importing.old_notebooks import notebook, save
from tests.support import ROOT, run_grader

DOUBLE = """
# --- answer double
def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION
"""


def kinds(question):
    return ["assertion" if check.assertion else "value" for check in question.checks]


def test_only_sound_conversions_are_kept(imported):
    outcome, questions = imported(
        DOUBLE
        + '''
# --- answer things
import os
log = []
def note(item):
    log.append(item)
def noise():
    return 1 + os.urandom(4)[0] * 1e-6 + int.from_bytes(os.urandom(4)) * 1e-15
# --- test opaque 1
assert type(double(1)) == int
# --- test both_sides 1
assert double(2) == double(1) + double(1)
# --- test unsteady 1
assert abs(noise() - 1) < 0.5
# --- test table 1
for x, y in [(1, 2), (5, 10)]:
    assert double(x) == y
# --- test through_a_global 1
note(3)
assert log == [3]
# --- test nose 1
from nose.tools import assert_equal, assert_raises
assert_equal(double("""a
 b"""), "a\\n ba\\n b")
# --- test nose_later 1
assert_raises(TypeError, double, None)
# --- test star 1
from math import *
q = test_1 = double(pi)
assert q == tau
# --- test free 1
double.__name__;
# --- test no_value 1
### AUTOTEST iter; object()
# --- answer afterthought
afterthought = 1
# --- code
(1, 2)[0] = "tuples cannot be changed"
'''
    )
    assert outcome.problems == []
    assert {name: kinds(question) for name, question in questions.items()} == {
        "opaque": ["assertion"],
        "both_sides": ["assertion"],
        "unsteady": ["assertion"],
        "table": ["value"],
        "through_a_global": ["assertion", "value"],
        "nose": ["value"],
        "nose_later": ["assertion"],
        "star": ["assertion", "value"],
        "free": ["assertion"],
        "no_value": ["value"],
        "ungraded": [],
    }
    notes = "\n".join(outcome.notes)
    assert "cell 12: `object()` has no steady value" in notes
    assert "cell 13: nothing scores this answer" in notes
    assert any("the untouched stub earns points" in warning for warning in outcome.warnings)
    assert any("TypeError" in warning for warning in outcome.warnings)


def test_a_failing_reference_is_reported_and_the_rest_of_the_course_imported(tmp_path):
    failing = {
        "a": '# --- test wrong 1\nassert double(2) == 5, "not five"',
        "b": "# --- test first 1\n### BEGIN HIDDEN TESTS\nsecret = double(1)\n"
        "### END HIDDEN TESTS\n# --- test reads_it 1\nassert secret > 0",
        "c": "# --- test short 2\ndouble(0.5)",
        "d": "# --- code\nimport no_such_package\n# --- test fine 1\nassert double(1) == 2",
    }
    for name, text in failing.items():
        save(tmp_path / f"old/source/{name}/{name}.ipynb", notebook(DOUBLE + text))
    save(tmp_path / "old/source/e/e.ipynb", notebook("# --- written why 1\nBecause."))
    (tmp_path / "solutions").mkdir()
    done = run_grader("import", "old", cwd=tmp_path, status=1)
    for message in (
        "a.ipynb, cell 2: the check `test_1` raised AssertionError: not five",
        "b.ipynb, cell 3: the check `test_1` raised NameError",
        "b.ipynb, cell 3: this test reads `secret`, which a hidden test above it sets",
        "The test gave 1 of its 2 points",
        "d.ipynb, cell 2: `import no_such_package` was passed over",
    ):
        assert message in done.stdout + done.stderr
    assert sorted(path.name for path in (tmp_path / "solutions").iterdir()) == [*"abcde"]


def test_a_hidden_test_is_blamed_only_where_it_is_the_cause(imported):
    outcome, _ = imported(
        DOUBLE
        + """
# --- test first 1
import time
start = time.time()
assert double(1) == 2
### BEGIN HIDDEN TESTS
start = time.time()
assert double(2) == 4
### END HIDDEN TESTS
# --- test fast 1
double(3)
assert time.time() - start < 1e-9
# --- test wrong 1
assert double(start) < 0
"""
    )
    assert outcome.notes == []
    [problem] = outcome.problems
    assert "cell 3: the check `test_1` raised AssertionError" in problem
    assert "It reads the clock" in problem


def test_a_cell_that_cannot_be_converted_is_named_in_the_source(imported):
    text = DOUBLE + "# --- manual a 1\nx = 1\n# --- code\n@app.check\ndef f(): pass"
    with pytest.raises(GraderError, match=r"old/hw/hw\.ipynb, cell 3: it has a check"):
        imported(text)


def test_the_docs_example_among_lines_that_only_look_like_markers(imported, tmp_path):
    old, new = re.findall(r"```py\n(.*?)\n```", (ROOT / "docs/switching.md").read_text(), re.S)
    answer = "# --- code\nimport numpy as np\n# --- answer mean\nmean = np.mean\n"
    test = f"{old}  # SOLUTION is 1.5\n# end solution\n### END HIDDEN TESTS"
    outcome, _ = imported(f"{answer}# --- test t 1\n{test}")
    assert new in read_cells((tmp_path / "new/solutions/hw/hw.ipynb").read_bytes())[-1].source
    assert outcome.problems == []
    [note] = outcome.notes
    assert "cell 3: `END HIDDEN TESTS` has no `BEGIN HIDDEN TESTS`" in note


def test_a_master_saved_without_outputs_takes_them_from_the_reference(imported):
    master = notebook(
        """
# --- code
xs = [3, 1]
# --- raw
# BEGIN QUESTION
name: part 1
# --- raw
# BEGIN SOLUTION
# --- code
x = 3 # SOLUTION
least = min # SOLUTION
# --- raw
# END SOLUTION
# --- raw
# BEGIN TESTS
# --- code
x + 1
# --- code
x > 2
# --- code
print(x)
# --- code
least([2]) == 2
# --- code
least(xs) == 1
# --- code
xs == [3, 1]
# --- raw
# END TESTS
# --- raw
# END QUESTION
"""
    )
    for cell in master["cells"]:
        cell.pop("execution_count", None)
    outcome, questions = imported(master)
    assert kinds(questions["part_1"])[:3] == ["value", "assertion", "value"]
    # The last test looks for a change to `xs`, so the one that passes it on may not use a copy.
    assert kinds(questions["part_1"])[3:] == ["value", "assertion", "assertion"]
    assert outcome.notes == ["hw.ipynb, cell 2: the question `part 1` is now `part_1`."]
    assert outcome.problems == []
    [warning] = outcome.warnings
    assert "the untouched stub earns points" in warning
