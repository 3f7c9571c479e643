"""Answers in a package, and a given file that was written over."""

from tests.course.bundled import run_live
from tests.support import Sample, cells

PACKAGE = """
import grader
import autodiff as ad
# ---
q = grader.question("double", answer="autodiff/core.py::double")
@q.check
def of_two(): return ad.double(ad.Node(2))
"""
CORE = """
class Node:
    def __init__(self, x): self.x = x
def double(node):
    return 2 * node.x if isinstance(node, Node) else None  # SOLUTION
"""
CONTEST = """
import grader
# ---
q = grader.question("contest", files=["submission.csv"])
@q.check
def rows(): return open("submission.csv").read()
"""


def test_predictions_saved_over_the_sample_are_graded(tmp_path):
    files = {"submission.csv": "1,0,1\n", "sample_submission.csv": "0,0,0\n"}
    sample = Sample.make(tmp_path, CONTEST, files=files).build()
    sample.submit("ann", {}, {"sample_submission.csv": "1,0,1\n"})
    sample.submit("bo", {}, {"sample_submission.csv": "0,0,0\n"})
    sample.grade()
    verdicts = {name: r.questions[0].verdict.value for name, r in sample.results().items()}
    assert verdicts == {"ann": "correct", "bo": "not_attempted"}


def test_a_package_passes_on_the_classes_that_were_last_saved(tmp_path):
    files = {"autodiff/__init__.py": "from .core import *\n", "autodiff/core.py": CORE}
    stub = Sample.make(tmp_path, PACKAGE, files=files).build().stub()
    save = f"print({CORE!r}, file=open('autodiff/core.py', 'w'), flush=True)"
    ran = run_live([*stub[:2], *cells(f"{save}\ngrader.check('double')")])
    assert ran[-1].outputs[0].data["text/plain"].startswith("✓")


def test_an_error_names_its_line_in_a_module_found_through_a_dot(tmp_path):
    solution = PACKAGE.replace("import grader", "import grader, sys\nsys.path.append('./src')")
    files = {"src/autodiff/__init__.py": "from .core import *\n", "src/autodiff/core.py": CORE}
    solution = solution.replace('"autodiff/', '"src/autodiff/')
    sample = Sample.make(tmp_path, solution, files=files).build()
    sample.submit("ann", {}, {"src/autodiff/core.py": CORE.replace("node.x if", "node.y if")})
    sample.grade()
    [check] = sample.results()["ann"].questions[0].checks
    assert check.detail.trace[-1].place == "src/autodiff/core.py, line 5, in double"
