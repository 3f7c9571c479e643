"""Assignments of several modules and notebooks, as courses that work in scripts set them."""

import pytest

from grader.assignment.definitions import renamed
from grader.assignment.folder import read_assignment
from grader.assignment.notebook_file import write_cells
from grader.limits import Limits
from grader.submissions import Finder
from tests.course.bundled import run_live
from tests.support import Sample, cells

pytestmark = pytest.mark.xdist_group("scripts")

FILES = {
    "area.py": "from math import *\n\ndef main(r):\n    return pi * r**2  # SOLUTION\n",
    "rim.py": "from math import *\n\ndef main(r):\n    return tau * r  # SOLUTION\n",
    "half.py": "from math import *\n\ndef halved(x):\n    return x / 2  # SOLUTION\n",
}
START = "import grader\nimport area, rim\nfrom half import *\nsizes = [2, 3]\nprint(sizes)\n# ---\n"
SOLUTION = f"""{START}
q = grader.question("area", answer="area.py::main")
@q.check
def of_three(): return area.main(3)
# ---
q = grader.question("sketch", manual=True, files="sketch.pdf")
# ---
q = grader.question("rim", answer="rim.py::main", builds_on="sketch")
@q.check
def of_three(): return rim.main(3)
"""
SECOND = f"""{START}
q = grader.question("half", answer="half.py::halved")
@q.check
def of_three(): return halved(3)
"""
AREA, RIM, HALF = (source.replace("  # SOLUTION", "") for source in FILES.values())
RIGHT = {"area.py": AREA, "rim.py": RIM, "half.py": HALF}
SCRATCH = "def main():\n    print(1)\n"
CLASS = {
    "prefixed": {f"ng_{name}": source for name, source in RIGHT.items()},
    "no star": RIGHT | {"area.py": AREA.replace("from math import *", "")},
    "wrong": RIGHT | {"rim.py": RIM.replace("tau", "pi"), "test_rim.py": SCRATCH},
    "no rim": {"area.py": AREA, "half.py": HALF, "scratch.py": SCRATCH},
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    sample = Sample.make(tmp_path_factory.mktemp("scripts"), SOLUTION, files=FILES)
    write_cells(sample.solution / "more.ipynb", cells(SECOND))
    return sample.build()


def test_each_script_is_found_and_marked_alone(sample):
    for name, files in CLASS.items():
        sample.submit(name, {}, files)
    sample.grade()
    results = sample.results()
    assert {name: [q.score for q in r.questions] for name, r in results.items()} == {
        "prefixed": [1, 0, 1, 1],
        "no star": [1, 0, 1, 1],
        "wrong": [1, 0, 0, 1],
        "no rim": [1, 0, 0, 1],
    }
    problems = {name: result.problem for name, result in results.items() if result.problem}
    assert problems == {"no rim": "`rim.py` was not handed in."}
    assert "`from math import *` in `area.py` was put back" in results["no star"].repairs[0]


def test_one_notebook_is_not_taken_for_another(sample):
    handed_in = {path.name: path.read_bytes() for path in sample.stub_path.parent.iterdir()}
    assert Finder(read_assignment(sample.solution), Limits()).find(handed_in).repairs == ()


def test_a_live_check_runs_only_what_is_saved(sample):
    steps = [
        {"area.py": "import mine\ndef main(r): return mine.PI * r * r", "mine.py": "PI = 3"},
        {"mine.py": "from math import pi as PI"},
        {"rim.py": "def main(:"},
        {"rim.py": RIM, "mine.py": "PI = ("},
        {"mine.py": "PI = 3", "area.py": AREA.replace("main", "mane")},
    ]
    save = "for name, text in {!r}.items():\n    print(text, file=open(name, 'w'), flush=True)"
    checks = [cells(f'{save.format(files)}\ngrader.check("area")')[0] for files in steps]
    ran = run_live([*sample.stub()[:2], *checks])
    shown = [cell.outputs[0].data["text/plain"] for cell in ran[2:]]
    assert [text[0] for text in shown[:3]] == ["✗", "✓", "✓"]
    assert "`rim.py` cannot be loaded. SyntaxError" in shown[2]
    assert shown[3].startswith("`mine.py` cannot be loaded. SyntaxError")
    assert shown[4] == "`area.py` no longer defines `main`. Put it back."


def test_a_variant_goes_where_its_function_is(tmp_path):
    solution = """
    import grader
    import area, half
    # ---
    q = grader.question("both", answer=["area.py", "half.py"])
    @q.check
    def of_three(): return half.halved(area.main(3))
    # ---
    %%alternative
    from math import *
    class Share:
        size = 0.5
    def halved(x): return x * Share.size
    # ---
    %%mistake Halve it.
    from math import *
    def halved(x): return x
    """
    files = {name: FILES[name] for name in ("area.py", "half.py")}
    printed = Sample.make(tmp_path, solution, files=files).run("build").stdout
    assert "1 mistake caught, 1 alternative accepted" in printed


def test_renaming_keeps_what_the_code_does():
    source = """
import os.path
from math import exp
SCALE, SHIFT = 2, 1
def grow(x): return exp(x) * SCALE + SHIFT
def plain(grow): return dict(grow=grow)
class Model:
    def max(self): return grow(0)
    def __len__(self): return 4
    def run(self): return self.max(), len(self), plain(5), os.path.basename("a/b")
"""
    names = {"os", "exp", "SCALE", "grow", "Model.max", "Model.__len__"}
    exec(renamed(source, names), scope := {})
    assert scope["Model"]().run() == (3, 4, {"grow": 5}, "b")
    assert scope.keys().isdisjoint({"exp", "SCALE", "grow"})
    assert not hasattr(scope["Model"], "max")


def test_check_runs_a_script_that_stands_in_for_the_notebook(tmp_path):
    sample = Sample.make(tmp_path).build()
    script = sample.stub_path.with_name("mine.py")
    script.write_text("def double(x):\n    return x + x\nTOTAL = 7\n")
    assert sample.run("check", script).stdout.count("✓") == 2
    script.write_text("def helper(): pass\n")
    assert "not attempted" in sample.run("check", script, status=1).stdout
