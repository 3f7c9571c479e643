"""What runs of a notebook that was made from an old tool's stub."""

from grader.assignment.notebook_file import read_cells
from grader.planning.as_typed import as_typed
from grader.planning.match import Match
from grader.planning.template import Template
from tests.interop.importing.old_notebooks import filled, nbgrader_stub, notebook, save
from tests.interop.importing.test_reading import converted, read

SOURCE = """
# --- answer f
def f(x):
    ### BEGIN SOLUTION
    return x
    ### END SOLUTION
# --- test stand_in 1
real = f
def f(x):
    return 0
try:
    print(f(1))
finally:
    f = real
# --- answer loop
for n in range(3):
### BEGIN SOLUTION
    print(n)
### END SOLUTION
# --- test no_assert 1
import tests
tests.check(f)
# --- task explore 1
Explore.
"""


def matched(tmp_path, answers, *added):
    stub = filled(nbgrader_stub(notebook(SOURCE)), answers)
    stub["cells"] += [{"cell_type": "code", "source": source} for source in added]
    cells = read_cells(save(tmp_path / "student.json", stub).read_bytes())
    return Match(Template(converted(read(tmp_path, SOURCE))), cells)


def test_an_old_test_neither_runs_nor_replaces_the_answer(tmp_path):
    match = matched(tmp_path, {"f": "def f(x):\n    return +x"})
    ran = "\n".join(piece.source for piece in as_typed(match))
    assert "return +x" in ran
    assert "return 0" not in ran
    assert "tests" not in ran


def test_what_the_student_took_from_an_old_test_is_kept(tmp_path):
    stub = {"no_assert": "import math\nroot = math.sqrt(4)\nunused = 1\nassert f(root)"}
    match = matched(tmp_path, stub, "print(root)")
    ran = [piece.source.split() for piece in as_typed(match)]
    assert ["import", "math", "root", "=", "math.sqrt(4)"] in ran


def test_a_stub_that_was_never_valid_python_is_still_untouched(tmp_path):
    assert matched(tmp_path, {}).attempted == set()


def test_a_task_done_only_in_code_is_still_marked(tmp_path):
    assert "explore" in matched(tmp_path, {}, "def explore():\n    return 1").attempted
