"""What the import learns by running the reference."""

import pytest

from grader.errors import GraderError
from tests.interop.importing.old_notebooks import notebook, save
from tests.support import run_grader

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


def test_what_only_looks_like_a_marker_does_no_harm(imported):
    test = "# end solution\nassert double(1) == 2  # SOLUTION is 2\n### END HIDDEN TESTS"
    outcome, _ = imported(f"{DOUBLE}# --- test t 1\n{test}")
    assert outcome.problems == []
    [note] = outcome.notes
    assert "cell 2: `END HIDDEN TESTS` has no `BEGIN HIDDEN TESTS`" in note


def test_a_master_saved_without_outputs_takes_them_from_the_reference(imported):
    master = notebook(
        """
# --- raw
# BEGIN QUESTION
name: part 1
# --- raw
# BEGIN SOLUTION
# --- code
x = 3 # SOLUTION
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
# --- raw
# END TESTS
# --- raw
# END QUESTION
"""
    )
    for cell in master["cells"]:
        cell.pop("execution_count", None)
    outcome, questions = imported(master)
    assert kinds(questions["part_1"]) == ["value", "assertion", "value"]
    assert outcome.notes == ["hw.ipynb, cell 1: the question `part 1` is now `part_1`."]
    assert outcome.problems == outcome.warnings == []
