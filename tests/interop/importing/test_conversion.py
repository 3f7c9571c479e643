"""What the import learns by running the reference."""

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
        "through_a_global": ["assertion"],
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
    failing = """
# --- test wrong 1
assert double(2) == 5, "not five"
# --- test hidden_variable 1
### BEGIN HIDDEN TESTS
secret = double(1)
### END HIDDEN TESTS
# --- test reads_it 1
assert secret > 0
# --- test short 2
double(0.5)
# --- code
import no_such_package
1 / 0
"""
    save(tmp_path / "old/source/a/a.ipynb", notebook(DOUBLE + failing))
    save(tmp_path / "old/source/b/b.ipynb", notebook("# --- written why 1\nBecause."))
    (tmp_path / "solutions").mkdir()
    done = run_grader("import", "old", cwd=tmp_path, status=1)
    for message in (
        "a.ipynb, cell 2: the reference fails its own test. It raised AssertionError: not five",
        "a.ipynb, cell 4: this test needs a hidden test above it",
        "a.ipynb, cell 5: the reference fails its own test. It earns 1 of 2 points",
        "a.ipynb, cell 6: the reference raised ZeroDivisionError",
        "a.ipynb, cell 6: an import fails here",
    ):
        assert message in done.stderr
    assert sorted(path.name for path in (tmp_path / "solutions").iterdir()) == ["a", "b"]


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
