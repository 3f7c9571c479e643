"""Old assignments whose answers are in a module."""

import pytest

from grader.errors import GraderError
from grader.interop.importing import find_sources
from grader.interop.importing.reading.folders import read_source
from tests.interop.importing.old_notebooks import nbgrader_stub, notebook, save
from tests.support import Sample

MODULE = """
class Scaler:
    def __init__(self, by):
        ### BEGIN SOLUTION
        self.by = by
        ### END SOLUTION

    def apply(self, x):
        ### BEGIN SOLUTION
        return self.by * x
        ### END SOLUTION

def square(x):
    ### BEGIN SOLUTION
    return x * x
    ### END SOLUTION

def spare():
    return 1  # SOLUTION
"""
NBGRADER = """
# --- code
from pkg import tools
from pkg.tools import square as sq
# --- test squares 2
assert sq(3) == 9
### BEGIN HIDDEN TESTS
assert sq(-4) == 16
### END HIDDEN TESTS
# --- code
scaler = tools.Scaler(3)
# --- test scales 3
assert scaler.apply(2) == 6
"""
OTTER = """
# --- raw
# ASSIGNMENT CONFIG
files: [tools.py]
# --- code
import tools
# --- raw
# BEGIN QUESTION
name: cube
# --- raw
# BEGIN TESTS
# --- code
tools.cube(2)
#= 8
# --- raw
# END TESTS
# --- raw
# END QUESTION
"""


def test_nbgraders_module_is_owned_by_the_tests_that_call_it(imported, tmp_path):
    outcome, questions = imported(NBGRADER, {"pkg/tools.py": MODULE, "key.py": MODULE})
    assert outcome.problems == outcome.warnings == []
    assert {name: [each.name for each in q.answer] for name, q in questions.items()} == {
        "squares": ["square"],
        "scales": ["Scaler.apply", "Scaler.__init__"],
        "ungraded": ["spare"],
    }
    assert not any(check.assertion for q in questions.values() for check in q.checks)
    assert "No test calls `pkg/tools.py::spare`" in outcome.notes[0]
    sample = Sample(tmp_path / "new")
    assert (sample.solution / "hidden/key.py").exists()
    for student, module in {"ann": MODULE, "bo": MODULE.replace("x * x", "x + 6")}.items():
        save(sample.submissions / student / "hw.ipynb", nbgrader_stub(notebook(NBGRADER)))
        save(sample.submissions / student / "pkg/tools.py", module)
    sample.grade()
    assert {who: result.score for who, result in sample.results().items()} == {"ann": 5, "bo": 3}


@pytest.mark.parametrize(
    ("module", "owned"),
    [
        ("def cube(x):\n    y = x * x  # SOLUTION NO PROMPT\n    return y * x # SOLUTION", "cube"),
        ("# BEGIN SOLUTION\ndef cube(x):\n    return x**3\n# END SOLUTION", ""),
    ],
    ids=["function", "whole"],
)
def test_otters_markers_in_a_module(imported, module, owned):
    outcome, questions = imported(OTTER, {"tools.py": module})
    assert outcome.problems == []
    assert [(each.home, each.name) for each in questions["cube"].answer] == [("tools.py", owned)]


def test_a_module_stands_for_the_assignment_that_tests_it(tmp_path):
    save(tmp_path / "hw/hw.ipynb", notebook(NBGRADER))
    save(tmp_path / "hw/pkg/tools.py", MODULE)
    assert find_sources(tmp_path / "hw/pkg/tools.py", None) == {"hw": tmp_path / "hw"}


def test_a_module_with_no_tests_gets_a_question_for_each_answer(tmp_path):
    files = {"tools.py": f"import given\n{MODULE}", "given.py": "N = 1", "a-b.py": MODULE}
    for name, text in files.items():
        save(tmp_path / "old" / name, text)
    sample = Sample.make(tmp_path / "new")
    told = sample.run("import", tmp_path / "old/tools.py").stdout
    assert "4 questions (4 manual)" in told
    assert "No notebook tests tools.py" in told
    sample.run("build", "tools")
    paths = sample.root.glob("exercises/tools/*")
    handed_out = {path.name: path.read_text() for path in paths if path.suffix != ".whl"}
    assert handed_out.keys() == {"tools.ipynb", "tools.py", "given.py"}
    assert "x * x" not in handed_out["tools.py"]
    for name, words in (("given.py", "no solution markers"), ("a-b.py", "by that name")):
        with pytest.raises(GraderError, match=words):
            read_source(tmp_path / "old" / name)
