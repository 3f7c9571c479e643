"""Answers in modules, through every command."""

import io
import zipfile
from textwrap import dedent

import pytest

from tests.course.bundled import run_live
from tests.support import Sample, cells

pytestmark = pytest.mark.xdist_group("modules")

MODEL = '''"""Nearest neighbours."""
import numpy as np

from .tools import labels_of

POWER = 2


class Neighbours:
    def __init__(self, xs, ys):
        self.xs, self.ys = np.array(xs), labels_of(ys)

    def distances(self, x):
        """To each point."""
        ### BEGIN SOLUTION
        return _gaps(self.xs, x) ** POWER
        ### END SOLUTION

    def vote(self, x, k):
        ### BEGIN SOLUTION
        nearest = np.argsort(self.distances(x))[:k]
        return np.bincount(self.ys[nearest]).argmax()
        ### END SOLUTION


def accuracy(got, wanted):
    return np.mean(np.equal(got, wanted))  # SOLUTION


### BEGIN SOLUTION
def _gaps(xs, x):
    return xs - x
### END SOLUTION
'''
FILES = {
    "knn/__init__.py": "from .model import Neighbours, accuracy\n",
    "knn/tools.py": "import numpy as np\n\ndef labels_of(ys):\n    return np.array(ys, int)\n",
    "knn/model.py": MODEL,
}
SOLUTION = """
import grader
from knn import Neighbours, accuracy
model = Neighbours([0.0, 1, 2, 7, 8, 9], [0, 0, 0, 1, 1, 1])
# ---
q = grader.question("distances", answer="knn/model.py::Neighbours.distances")
@q.check
def to_one(): return model.distances(1.5)
# ---
%%mistake Square them.
def distances(self, x):
    return abs(self.xs - x)
# ---
print(model.vote(8.5, 3))
# ---
q = grader.question("vote", answer="knn/model.py::Neighbours.vote", builds_on="distances")
@q.check
def near_the_ends(): return [model.vote(x, 3) for x in (0.4, 8.4)]
@q.check(hidden=True, cases=9)
def anywhere(rng): return model.vote(rng.uniform(0, 9), 3)
# ---
%%alternative
class Neighbours:
    def vote(self, x, k):
        return int(self.ys[np.argsort(self.distances(x))[:k]].mean() > 0.5)
# ---
q = grader.question("accuracy", answer="knn/model.py::accuracy")
@q.check
def of_four(): return accuracy([1, 0, 1, 1], [1, 1, 1, 1])
"""
RIGHT = """import numpy as np
from .tools import labels_of
POWER = 2

class Neighbours:
    def __init__(self, xs, ys):
        self.xs, self.ys = np.array(xs), labels_of(ys)

    def distances(self, x):
        return (self.xs - x) * (self.xs - x)

    def vote(self, x, k):
        order = self.distances(x).argsort()
        return round(self.ys[order[:k]].mean())

def accuracy(got, wanted):
    return sum(a == b for a, b in zip(got, wanted)) / len(got)
"""
BACKWARDS = RIGHT.replace("return (self.xs - x) *", "return -(self.xs - x) *")
WITH_MATH = RIGHT.replace("sum(a ==", "math.fsum(a ==")
VOTE = RIGHT[RIGHT.index("    def vote") : RIGHT.index("def accuracy")]


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def model(old, new, base=RIGHT):
    assert old in base
    return {"knn/model.py": base.replace(old, new)}


# What each hands in, and their scores.
CLASS = {
    "folder": (FILES | {"knn/model.py": RIGHT}, [1, 1, 1]),
    "loose": ({"model.py": RIGHT}, [1, 1, 1]),
    "renamed": ({"model (1).py": RIGHT}, [1, 1, 1]),
    "renamed twice": ({"a.py": RIGHT, "b.py": RIGHT}, [1, 1, 1]),
    "zip": ({"a.zip": zipped({"hw/knn/model.py": RIGHT})}, [1, 1, 1]),
    "windows": ({"model.py": RIGHT.replace("\n", "\r\n").encode("utf-8-sig")}, [1, 1, 1]),
    "helper": (
        {
            "model.py": RIGHT.replace("POWER = 2", "from .mine import one").replace(
                "k]]", "k*one]]"
            ),
            "mine.py": "one = 1",
        },
        [1, 1, 1],
    ),
    "backwards": ({"knn/model.py": BACKWARDS}, [0, 1, 1]),
    "known mistake": (model("(self.xs - x) * (self.xs - x)", "abs(x - self.xs)"), [0, 1, 1]),
    "raises": (model("order[:k]", "order[:kk]"), [1, 0, 1]),
    "no colon": (model("def vote(self, x, k):", "def vote(self, x, k)"), [1, 0, 1]),
    "open bracket": (model("(self.xs - x)\n", "(self.xs - x\n"), [0, 1, 1]),
    "no body": (model("        return (self.xs - x) * (self.xs - x)\n", ""), [0, 1, 1]),
    "dedented": (model("        return round", "return round"), [1, 0, 1]),
    "no method": (model(VOTE, ""), [1, 0, 1]),
    "no function": ({"knn/model.py": RIGHT[: RIGHT.index("def accuracy")]}, [1, 1, 0]),
    "try-out": ({"knn/model.py": f"{RIGHT}\nprint(accuracy([], []))\n"}, [1, 1, 1]),
    "spare import": (model("POWER = 2", "import colab_things\nPOWER = 2"), [1, 1, 1]),
    "failing imports": (
        model("POWER = 2", "import first_gone\nimport other_gone, math\nPOWER = 2", WITH_MATH),
        [1, 1, 1],
    ),
    "used import": (model("sum(a ==", "gone.sum(a ==", f"import gone\n{RIGHT}"), [1, 1, 0]),
    "optional import": (
        {"model.py": f"try:\n    import math\nexcept ImportError:\n    pass\n{WITH_MATH}1 / ZERO"},
        [1, 1, 1],
    ),
    "main": (
        {"model.py": f"{RIGHT}def main():\n    np.savetxt('no/such.txt', [1])\nmain()\n"},
        [1, 1, 1],
    ),
    "table": (
        model("/ len(got)", "/ len(got) * ONE\ndef one(): return 1\nONE = one()\none(ONE)"),
        [1, 1, 1],
    ),
    "setting": ({"model.py": f"{RIGHT}np.seterr(no_such='raise')\n"}, [1, 1, 1]),
    "magic": ({"model.py": f"%%writefile knn/model.py\n!pip list\n{RIGHT}"}, [1, 1, 1]),
    "def too deep": (model("    def vote", "     def vote"), [1, 1, 1]),
    "def too shallow": (model("    def distances", "   def distances"), [1, 1, 1]),
    "class with no colon": (model("class Neighbours:", "class Neighbours"), [1, 1, 1]),
    "clashing helper": ({"model.py": f"{BACKWARDS}def _gaps(xs, x): return -x\n"}, [0, 1, 1]),
    "edited given": (model("labels_of(ys)\n", "labels_of(ys)[::-1]\n"), [1, 1, 1]),
    "edited tools": ({"knn/model.py": RIGHT, "knn/tools.py": "def labels_of(ys): 0"}, [1, 1, 1]),
    "import in tools": (
        {"knn/model.py": BACKWARDS, "knn/tools.py": FILES["knn/tools.py"] + "from os import sep"},
        [0, 1, 1],
    ),
    "two versions": ({"model.py": BACKWARDS, "model_new.py": RIGHT}, [0, 1, 1]),
    "both wrong": (model("round(", "2 + round(", BACKWARDS), [0, 0, 1]),
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Sample.make(tmp_path_factory.mktemp("modules"), SOLUTION, files=FILES).build()


def hand_in(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())


@pytest.fixture(scope="module")
def results(sample):
    for name, (files, _) in CLASS.items():
        hand_in(sample.submissions / name, files)
    stub = (sample.stub_path.parent / "knn/model.py").read_text()
    sample.submit("blank", {}, {"knn/model.py": stub})
    sample.submit("with the notebook", {}, {"knn/model.py": RIGHT})
    sample.submit("only the notebook", {})
    hand_in(sample.submissions / "empty", {"model.py": ""})
    sample.grade()
    return sample.results()


@pytest.mark.parametrize("name", CLASS)
def test_a_fault_costs_only_what_needs_it(results, name):
    assert [question.score for question in results[name].questions] == CLASS[name][1]
    assert bool(results[name].problem) == (name in ("two versions", "import in tools"))


def test_students_get_placeholders_and_no_solution(sample):
    stub = (sample.stub_path.parent / "knn/model.py").read_text()
    assert stub.count("YOUR CODE HERE") == 4
    assert "argsort" not in stub
    assert " yes " in sample.run("status").stdout


def test_no_work_earns_nothing(results):
    assert results["with the notebook"].score == 3
    assert {q.verdict for q in results["blank"].questions} == {"not_attempted"}
    assert results["blank"].problem == ""
    assert results["only the notebook"].problem == "`knn/model.py` was not handed in."
    assert results["empty"].problem == "`knn/model.py` is empty."
    assert results["only the notebook"].questions[0].note == "Not handed in: `knn/model.py`."


def test_a_report_shows_the_method_and_its_own_lines(results):
    vote = results["raises"].questions[1]
    assert [text.source for text in vote.answer] == [dedent(VOTE).replace(":k]", ":kk]").strip()]
    [line] = vote.checks[0].detail.trace
    assert line.place == "knn/model.py, line 14, in vote"
    assert "order[:kk]" in line.code
    broken = results["no colon"].questions[1]
    assert "SyntaxError: expected ':'" in broken.checks[0].detail.reason
    assert broken.checks[0].detail.trace[0].code == "def vote(self, x, k)"
    assert "argsort" in broken.answer[0].source
    assert "definition on line 9" in results["no body"].questions[0].checks[0].detail.reason
    undefined = results["used import"].questions[2].checks[0].detail.reason
    assert undefined == "Your code raised NameError: name 'gone' is not defined"
    assert results["known mistake"].questions[0].hint == "Square them."


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("renamed", "`model (1).py` was taken for `knn/model.py`."),
        ("no colon", "a syntax error in `knn/model.py` did not stop the code around it"),
        ("no function", "`accuracy` in `knn/model.py` was put back"),
        ("try-out", "top-level code in `knn/model.py` did not stop it from loading"),
        ("used import", "was passed over: ModuleNotFoundError: No module named 'gone'"),
        ("renamed twice", "`a.py` was taken for `knn/model.py`, rather than `b.py`."),
        ("edited given", "`Neighbours.__init__` in `knn/model.py` ran as it was given"),
        ("edited tools", "`knn/tools.py` differs from the given one, which is the one that ran"),
    ],
)
def test_each_repair_is_told(results, name, note):
    assert any(note in repair for repair in results[name].repairs)


def test_tidy_work_needs_no_repair(results):
    assert results["folder"].repairs == results["raises"].repairs == ()


def test_follow_through_shows_nothing_of_the_reference(sample, results):
    assert "tried again on top of a correct answer" in results["backwards"].questions[1].note
    assert "_gaps" not in sample.report("backwards")


def test_mutants_are_found_in_modules(sample):
    printed = sample.run("build", "hw", "--mutate").stdout
    assert "still earn full marks" in printed
    assert " of 0 changes" not in printed


def test_check_takes_a_folder_or_a_module(sample, tmp_path):
    hand_in(tmp_path, {"hw.ipynb": sample.stub_path.read_bytes(), "knn/model.py": RIGHT})
    assert sample.run("check", tmp_path).stdout.count("✓") == 3
    hand_in(tmp_path, {"knn/model.py": BACKWARDS})
    assert "✗ Distances" in sample.run("check", tmp_path / "knn/model.py", status=1).stdout
    hand_in(tmp_path, {"knn/model.py": RIGHT, "knn/tools.py": "def labels_of(ys): 0"})
    assert (
        "Your changes to `knn/tools.py` were not used"
        in sample.run("check", tmp_path / "knn").stdout
    )
    (tmp_path / "knn/model.py").unlink()
    printed = sample.run("check", tmp_path, status=1).stdout
    assert "Missing from what you must hand in: `knn/model.py`." in printed
    (tmp_path / "hw.ipynb").unlink()
    assert "none was found" in sample.run("check", tmp_path, status=2).stderr


def test_a_live_check_sees_the_module_as_last_saved(sample):
    def save(source):
        return cells(f"open('knn/model.py', 'w').write({source!r});")

    check = cells('grader.check("distances")')
    broken, raising = RIGHT.replace("k):", "k)"), RIGHT.replace("* (self.xs - x)", "* y")
    steps = [
        step for each in (RIGHT, BACKWARDS, broken, raising, RIGHT) for step in save(each) + check
    ]
    ran = run_live([*sample.stub()[:2], *check, *steps])
    shown = [cell.outputs[0].data["text/plain"] for cell in ran[2::2]]
    assert [text[0] for text in shown] == ["○", "✓", "✗", "`", "✗", "✓"]
    assert shown[3].startswith("`knn/model.py` cannot be loaded. SyntaxError")
    assert "knn/model.py, line 10, in distances: return (self.xs - x) * y" in shown[4]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("::accuracy", "::acuracy", "Did you mean `accuracy`?"),
        ("knn/model.py::accuracy", "knn/modl.py::accuracy", "Did you mean `knn/model.py`?"),
        ("knn/model.py::accuracy", "knn/tools.py", "it has no solution marker"),
        ("knn/model.py::accuracy", "../model.py", "cannot be a student's file"),
        (', answer="knn/model.py::accuracy"', "", "no question owns the answer in `accuracy`"),
        ("Neighbours.distances", "Neighbours", "shares an answer with it"),
        ("def distances(self, x)", "def distance(self, x)", "defines none of the names"),
    ],
)
def test_an_authors_slip_is_named(tmp_path, old, new, error):
    sample = Sample.make(tmp_path, SOLUTION.replace(old, new), files=FILES)
    assert error in sample.run("build", status=2).stderr


@pytest.mark.parametrize(
    ("files", "error"),
    [
        ({"knn/old.py": MODEL}, "name it in `answer=`"),
        ({"notes.txt": MODEL.replace("SOLUTION", "")}, "holds the answer to `distances`"),
        ({"knn/model.py": f"{MODEL}### BEGIN SOLUTON\nx = 1\n### END SOLUTON\n"}, "model.py: `###"),
    ],
)
def test_a_module_does_not_leak(tmp_path, files, error):
    assert (
        error in Sample.make(tmp_path, SOLUTION, files=FILES | files).run("build", status=1).stderr
    )
