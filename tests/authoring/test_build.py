"""What `grader build` refuses, warns of, and writes."""

import json
import random
import sqlite3
import zlib
from base64 import b64decode
from contextlib import closing

import nbformat
import pytest

from grader.assignment import setup_cell
from grader.course import Course
from grader.errors import VerificationError
from grader.grading.build import build
from grader.grading.wheel import wheel_name
from tests.support import TINY, Sample


def one_question(answer, check="return x", options="", given="import grader, numpy as np", more=""):
    return (
        f"{given}\n# ---\n{answer}  # SOLUTION\n# ---\n"
        f'q = grader.question("a")\n@q.check({options})\ndef c():\n    {check}\n{more}'
    )


JUDGE = "@c.judge\ndef j(got, expected):\n    return "
LATER = '# ---\ny = 1  # SOLUTION\n# ---\nq = grader.question("b", builds_on=["a"])\n'
REFUSALS = {
    "cell 2: the reference raised ZeroDivisionError": one_question("x = 1 / 0"),
    "cell 3: the check `c` raised NameError": one_question("x = 1", "return y"),
    "Put the file in solutions/hw/": one_question("x = open('absent.csv').read()"),
    "Install what it needs": one_question("x = 1", given="import grader, absent_package"),
    "no magic `%%sql`": one_question("x = 1", given="%%sql\nSELECT 1\n# ---\nimport grader"),
    "the check `c` was stopped": one_question("x = 1", "sum(range(10**10))", "timeout=0.2"),
    "returns `None`": one_question("x = 1", "assert x == 1"),
    "returns an empty": one_question("x = []"),
    "second run of the reference disagrees": one_question("x = np.random.default_rng().random()"),
    "fails its own check": one_question("x = 2.0", options="at_most=1"),
    "neither a bool nor a fraction": one_question("x = 1", more=JUDGE + "None"),
    "not between 0 and 1": one_question("x = 1", more=JUDGE + "2"),
    "the untouched stub earns points from `c`": one_question("x = 1", "return 5"),
    "cell 4: this mistake loses no points": one_question(
        "x = 1", more="# ---\n%%mistake No\nx = 1.0"
    ),
    "cell 4: this alternative loses": one_question("x = 1", more="# ---\n%%alternative\nx = 2"),
    "on top of the reference's": one_question("x = 1", more=LATER + "@q.check\ndef d(): return x"),
    "cannot be given a tolerance": one_question(
        "x = np.ones(np.random.randint(2, 9))", options="noisy=True"
    ),
    "fails with some random seeds": one_question(
        "x = np.random.rand()", options="noisy=True", more=JUDGE + "got == expected"
    ),
    "starts from other random weights": one_question(
        "x = keras.layers.Dense(1)(np.ones((1, 1)))", given="import grader, keras, numpy as np"
    ),
    "the same value with 20 seeds": one_question(
        "x = np.random.default_rng(0).random()", options="noisy=True"
    ),
    "A check's `rng` is such a seed": one_question(
        "def x(rng): return rng.random()", "return x(rng)", options="noisy=True"
    ).replace("def c()", "def c(rng)"),
    "With another random seed": one_question(
        "x = 1 / np.random.randint(-2, 3)", options="noisy=True"
    ),
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Sample.make(tmp_path_factory.mktemp("refusals"))


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(sample, runs, message):
    sample.write(REFUSALS[message])
    with pytest.raises(VerificationError, match=r"solutions/hw/hw\.ipynb, cell ") as refusal:
        build(Course(sample.root), "hw", runs)
    assert message in str(refusal.value)
    assert not sample.stub_path.exists()


def test_a_file_that_the_solution_writes_is_not_handed_out(tmp_path):
    given = "import grader\ntext = open('input.txt').read()\nopen('input.txt', 'w').write(text)"
    text = one_question("x = open('result.txt', 'w').write('42')", given=given)
    sample = Sample.make(tmp_path, text, files={"input.txt": "1", "result.txt": "42"})
    assert "cell 2 writes `result.txt`" in sample.run("build", status=1).stderr
    (sample.solution / "result.txt").unlink()
    assert "Handed out with it:\n  input.txt\n" in sample.run("build").stdout


def test_warnings(tmp_path):
    more = "@q.check\ndef d():\n    return x > 0\n@q.assertion\ndef e():\n    assert x < 1\n"
    more += "@q.check(hidden=True)\ndef h():\n    return x\n"
    given = "import grader, numpy as np\nfrom google.colab import drive"
    text = one_question("x = np.random.rand()", given=given, more=more)
    sample = Sample.make(tmp_path, text, files={"big.csv": "1\n" * 1_100_000})
    warnings = sample.run("build").stderr
    assert "`c` depends on unseeded draws" in warnings
    assert "only if it draws just as yours does" in warnings
    assert "`d` returns `True`" in warnings
    assert "could forge a pass of `e`" in warnings
    assert "`from google.colab import drive` was passed over" in warnings
    assert "`big.csv` is too large to travel" in warnings
    (sample.stub_path.parent / "big.csv").unlink()
    assert "needs `big.csv`" in sample.run("check", sample.stub_path, status=2).stderr


def test_the_stub_holds_no_secret(tmp_path):
    text = """
    import grader
    # ---
    def f(x):
        ### BEGIN SOLUTION
        secret_step = x * 31337
        return secret_step
        ### END SOLUTION
    # --- markdown
    BEGIN SOLUTION
    The secret prose.
    END SOLUTION
    # ---
    q = grader.question("f", points=2)
    secret_input = 424242

    @q.check
    def shown():
        return f(0) + 1

    @q.check(hidden=True)
    def secret_check():
        return f(secret_input)

    @secret_check.judge
    def secret_judge(got, expected):
        return got == expected
    # ---
    %%mistake A secret hint, since only a hidden check catches this.
    def f(x):
        secret_variant = x
        return secret_variant
    """
    sample = Sample.make(tmp_path, text, files={"hidden/secret.csv": "1", "data/open.csv": "2"})
    solution = json.loads((path := sample.solution / "hw.ipynb").read_text())
    solution["cells"][0]["outputs"] = [{"output_type": "stream", "name": "x", "text": "secret"}]
    solution["cells"][0]["metadata"] = solution["metadata"]["widgets"] = {"state": "secret"}
    path.write_text(json.dumps(solution))
    sample.build()

    nbformat.validate(json.loads(stub := sample.stub_path.read_text()))
    packed = setup_cell.handout_in(sample.stub()[0].source)
    everything = stub + zlib.decompress(b"".join(map(b64decode, packed[2:].split()))).decode()
    assert "def shown" in everything
    for trace in ("secret", "31337", "424242", str(31337 * 424242), "SOLUTION"):
        assert trace not in everything
    written = {path.name for path in sample.stub_path.parent.rglob("*.*")}
    assert written == {"hw.ipynb", "open.csv", wheel_name()}


def test_a_file_moved_into_hidden_leaves_the_exercise(tmp_path):
    sample = Sample.make(tmp_path, files={"labels.csv": "1"}).build()
    (sample.stub_path.parent / "notes.txt").write_text("mine")
    (sample.solution / "hidden").mkdir()
    (sample.solution / "labels.csv").rename(sample.solution / "hidden/labels.csv")
    assert "out of date" in sample.run("status").stdout
    sample.build()
    assert {path.name for path in sample.stub_path.parent.iterdir()} == {
        "hw.ipynb",
        "notes.txt",
        wheel_name(),
    }


def test_mutate_lists_what_no_check_notices_but_not_what_grading_skips(tmp_path):
    text = TINY.replace("return 2 * x", "return 2 * x + (x > 100)")
    slow = "# SOLUTION\nif not grader.is_grading():\n    epochs = 50  # SOLUTION"
    sample = Sample.make(tmp_path, text.replace("# SOLUTION", slow))
    listed = sample.run("build", "hw", "--mutate").stdout
    assert "cell 2, line 3 (double): `100` to `101`" in listed
    assert "`2` to `3`" not in listed
    assert "`50`" not in listed


def test_a_small_change_makes_a_small_diff_and_the_data_is_stored_once(tmp_path):
    data = random.Random(0).randbytes(100_000).hex()
    prose = "".join(f"# --- markdown id=p{n}\n{data[n * 300 :][:300]}\n" for n in range(100))
    sample = Sample.make(tmp_path, prose + "# ---" + TINY, files={"data.txt": data}).build()
    before = set(sample.stub_path.read_text().split("\n"))
    sample.write(prose + "# ---" + TINY.replace("points=4", "points=15"))
    after = sample.build().stub_path.read_text().split("\n")
    assert 0 < sum(len(line) for line in after if line not in before) < 6000

    for number in range(3):
        sample.submit(f"s{number}", {"TOTAL =": f"TOTAL = 7  # {number}"})
    sample.grade()
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as db:
        assert db.execute("SELECT count(*) FROM blobs WHERE length(data) > 1e5").fetchone() == (1,)
