"""The file that is graded is the one that was handed in."""

from tests.support import Sample

NOTEBOOK = """
import grader
from pathlib import Path
# ---
def guess():
    return "trained"  # SOLUTION
# ---
q = grader.question("contest", points=2, files=["guess.txt"])

@q.check
def public():
    return Path("guess.txt").read_text()

@q.check(hidden=True)
def private():
    return Path("guess.txt").read_text()
"""


def test_a_cell_that_writes_over_it_changes_nothing(tmp_path):
    sample = Sample.make(tmp_path, NOTEBOOK, files={"guess.txt": "trained"}).build()
    for name, handed_in, written in (("good", "trained", "raw"), ("bad", "raw", "trained")):
        cell = f"def guess():\n    return {written!r}\nPath('guess.txt').write_text(guess())"
        sample.submit(name, {"def guess": cell}, files={"guess.txt": handed_in})
    sample.grade()
    assert {name: each.score for name, each in sample.results().items()} == {"good": 2, "bad": 0}
