"""`grader build --solutions`."""

import shutil

from grader.assignment.notebook_file import read_cells
from grader.grading.stub import handout_of
from grader.grading.wheel import wheel_name
from tests.support import TINY, Sample

MORE = """
# ---
%%alternative
TOTAL = 3 + 4
# ---
from tools import half
# ---
q = grader.question("half", answer="tools.py::half")

@q.check
def of_one():
    return half(1)
# --- markdown
Why?

### BEGIN SOLUTION
Because it is.
### END SOLUTION
# ---
# Mark scheme: be kind.
q = grader.question("why", manual=True)
"""
FILES = {
    "tools.py": "def half(x):\n    return x / 2  # SOLUTION\n",
    "old.csv": "1",
    "hidden/labels.csv": "2",
}


def test_worked_solutions_pass_and_hold_nothing_hidden(tmp_path):
    sample, folder = Sample.make(tmp_path, TINY + MORE, files=FILES), tmp_path / "worked/hw"
    assert "Wrote worked/hw/" in sample.run("build", "hw", "--solutions").stdout
    assert (folder / "tools.py").read_text() == "def half(x):\n    return x / 2\n"
    cells = read_cells((folder / "hw-solutions.ipynb").read_bytes())
    assert "Worked solutions" in cells[1].source
    text = "\n".join(cell.source for cell in cells[1:]) + repr(handout_of(cells))
    assert "return 2 * x" in text
    assert "Because it is." in text
    for secret in ("on_random", "3 + 4", "be kind", "SOLUTION"):
        assert secret not in text
    assert "2 * x" not in sample.stub_path.read_text()
    assert sample.run("check", folder).stdout.count("✓") == 3

    (sample.solution / "old.csv").rename(sample.solution / "hidden/old.csv")
    sample.run("build", "--solutions")
    assert {path.name for path in folder.iterdir()} == {
        "hw-solutions.ipynb",
        "tools.py",
        wheel_name(),
    }
    shutil.copy(folder / "hw-solutions.ipynb", sample.stub_path.parent)
    assert "hw-solutions.ipynb holds the answer" in sample.run("build", status=1).stderr
