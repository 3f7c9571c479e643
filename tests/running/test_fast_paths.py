"""Each fast path against the plain one, on real kernels."""

import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version

import pytest

from grader.course import Course
from grader.grading.build import prepare
from grader.grading.runs import open_runs
from grader.libraries.keras_batches import COMPARED_WITH
from grader.runner.client import is_running
from grader.runner.local import LocalExecutor
from tests.running.test_runner import program, value
from tests.support import RIGHT, ROOT, TINY, Sample

pytestmark = pytest.mark.xdist_group("fast paths")

WITH_KERAS = ("keras", "matplotlib.pyplot", "numpy", "pandas", "tensorflow")
KERAS = """
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter as Adapter
_pipelines, build = [], Adapter.get_tf_dataset
Adapter.get_tf_dataset = lambda self: _pipelines.append(1) or build(self)
rng, found = np.random.default_rng(0), []
x, y = rng.normal(size=(11, 2)), rng.integers(0, 2, 11)
def made():
    layers = [keras.layers.Dense(3, "relu"), keras.layers.Dropout(0.2), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input([2]), *layers])
    model.compile("sgd", "mse")
    return model
def fit(model, *data, **options):
    history = model.fit(*data, epochs=2, verbose=0, **options).history
    found.append([history, model.get_weights(), float(tf.random.normal([]))])
model = made()
"""
QUICK = """
fit(model, x, y)
fit(model, x, y, batch_size=4, validation_split=0.3)
fit(made(), pd.DataFrame(x), pd.Series(y), batch_size=4, shuffle=False, class_weight={0: 1, 1: 3})
fit(model, tf.constant(x), y, batch_size=4, sample_weight=x[:, 0] ** 2)
found += [model.predict(x, batch_size=4), model.evaluate(x, y, batch_size=4, verbose=0)]
a, b = keras.Input([2], name="a"), keras.Input([2], name="b")
pair = keras.Model({"a": a, "b": b}, keras.layers.Dense(1)(a + b))
pair.compile("sgd", "mse")
fit(pair, {"b": x, "a": 2 * x}, y, batch_size=4)
print("pipelines:", len(_pipelines))
"""
LEFT_TO_KERAS = """
fit(model, x, y, batch_size=4, steps_per_epoch=2)
fit(model, x, y, batch_size=4, shuffle="batch")
fit(model, ((x[n : n + 2], y[n : n + 2]) for n in range(9)), steps_per_epoch=2)
fit(model, tf.data.Dataset.from_tensor_slices((x, y)).batch(4))
"""


@pytest.fixture(scope="module")
def executor():
    with closing(LocalExecutor(confined=True, slots=1)) as executor:
        yield executor


def test_forked_and_ordinary_kernels_observe_the_same(executor):
    work = program(
        "import random, numpy as np, pandas as pd, matplotlib.pyplot as plt, tensorflow as tf",
        "draws = [random.random(), np.random.rand(), float(tf.random.normal([])), hash('a')]",
        "model = tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1)])\n"
        "model.compile('sgd', 'mse')\n"
        "losses = model.fit(np.arange(4.0), np.arange(4.0), epochs=3, verbose=0).history['loss']\n"
        "model.save('model.keras')\nmodel = tf.keras.models.load_model('model.keras')",
        "plt.plot(losses)\nprint('drawn')\npd.DataFrame({'a': [1]})",
        "from sklearn.model_selection import cross_val_score as cv\n"
        "from sklearn.linear_model import Ridge\n"
        "scores = cv(Ridge(), np.arange(20.0)[:, None], np.arange(20.0), n_jobs=2)",
        "import absent\n1 / 0",
        check="draws, losses, model.weights, scores",
        preload=WITH_KERAS,
    )
    with closing(LocalExecutor(confined=False, fork=False)) as cold:
        runs = [executor.run(work), cold.run(work)]
    forked, ordinary = ([replace(step, seconds=0) for step in run.steps] for run in runs)
    assert forked == ordinary
    assert [output.mime for output in forked[3].outputs] == ["text/plain", "text/html", "image/png"]
    assert forked[5].outcome.raised.type == "ZeroDivisionError"
    assert len(value(runs[0])[1]) == 3


def test_tensorflow_running_out_of_memory_is_a_limit(executor):
    cell = "import tensorflow as tf\nraise tf.errors.ResourceExhaustedError(None, None, 'OOM')"
    assert (
        "more memory" in executor.run(program(cell, preload=WITH_KERAS)).steps[0].outcome.over_limit
    )


def test_keras_computes_the_same_without_its_pipelines(executor):
    cells = (KERAS, QUICK, LEFT_TO_KERAS, "model.fit(x, y[:5])", "model.predict(x[:, :1])")
    cells += ("model.fit(x, y, batch_size=4.0)", "model.fit(x, y, batch_size=-1)")
    plain = program(*cells, check="found", preload=WITH_KERAS)
    fast = replace(plain, settings=replace(plain.settings, shortcuts=True))
    runs = [executor.run(each) for each in (plain, fast)]
    slow_count, count = (int(run.steps[1].outputs[-1].data.split()[-1]) for run in runs)
    assert runs[0].steps[-1].outcome == runs[1].steps[-1].outcome
    assert len(value(runs[0])) == 11
    assert slow_count > 0
    assert count == (0 if version("keras").startswith(COMPARED_WITH) else slow_count)
    errors, fast_errors = ([step.outcome.raised.type for step in run.steps[3:5]] for run in runs)
    assert fast_errors == errors
    slips, fast_slips = ([step.outcome.raised for step in run.steps[5:7]] for run in runs)
    assert all(slips)
    assert fast_slips == slips


SET_UP = """
import decimal, os, random, numpy as np, matplotlib.pyplot as plt
from pathlib import Path
HERE, begun = Path.cwd(), os.getpid()
(HERE / "rows.txt").write_text("one two three")
rows = open("rows.txt", "rb", buffering=0)
first, table = rows.read(4), np.random.rand(3)
np.set_printoptions(precision=2)
np.seterr(divide="raise")
decimal.getcontext().prec = 5
plt.plot(table)
plt.tight_layout()
"""
STUDENT = """
seen = [rows.read(3).decode(), random.random(), np.random.rand(), table.tolist()]
seen += [sorted(os.listdir(HERE)), (HERE / "rows.txt").read_text()]
seen += [str(table), np.geterr(), str(decimal.Decimal(1) / 3)]
table[:] = 0
(HERE / "rows.txt").write_text("spoilt")
(HERE / "left").mkdir(0)
plt.title("Mine")
"""


def with_set_up(*cells, check):
    return replace(program(*cells, check=check, preload=("matplotlib.pyplot",)), set_up=1)


def test_each_run_gets_the_set_up_as_if_it_had_run_it(executor):
    shared = with_set_up(SET_UP, STUDENT, check="seen")
    runs = [executor.run(each) for each in (replace(shared, set_up=0), shared, shared)]
    plain, *fast = ([replace(step, seconds=0) for step in run.steps] for run in runs)
    assert fast == [plain, plain]
    assert value(runs[0])[0] == "two"


def test_a_kernel_is_confined_and_cannot_reach_the_set_up(executor, tmp_path):
    (secret := tmp_path / "secret").write_text("x")
    tries = (f"open({str(secret)!r})", "os.kill(begun, 0)", "open(f'/proc/{begun}/mem', 'r+b')")
    run = executor.run(with_set_up(SET_UP, *tries, check="begun == os.getppid()"))
    assert [step.outcome.raised.type for step in run.steps[1:4]] == ["PermissionError"] * 3
    assert value(run) is True


def test_the_set_up_has_no_more_files_or_network_than_a_run(executor, tmp_path):
    (secret := tmp_path / "secret").write_text("x")
    given = f"""
import contextlib, os, socket
begun, had = os.getpid(), []
with contextlib.suppress(OSError), open({str(secret)!r}) as file:
    had.append(file.read())
with contextlib.suppress(OSError), socket.socket():
    had.append("network")
"""
    assert value(executor.run(with_set_up(given, check="had, begun == os.getppid()"))) == ([], True)


def test_a_stopped_cell_is_replayed_from_the_set_up(executor):
    work = with_set_up(SET_UP, "os._exit(1)", check="begun == os.getppid(), rows.read(3).decode()")
    assert value(executor.run(work)) == (True, "two")


@pytest.mark.parametrize(
    "kept",
    [
        "open('log', 'w')",
        "__import__('mmap').mmap(-1, 8)",
        "os.pipe()",
        "__import__('threading').Timer(30, print).start()",
        "1 / 0",
    ],
)
def test_a_set_up_that_a_fork_would_share_or_lose_runs_for_each(executor, kept):
    work = with_set_up(
        f"import os\nbegun = os.getpid()\nkept = {kept}", check="os.getpid() - begun"
    )
    assert value(executor.run(work)) == 0


def test_a_set_up_is_held_to_the_limits(executor):
    work = replace(program("for _ in range(10**9): pass", "done = 1", seconds=0.3), set_up=1)
    # Were it not, it would run to its end, and no step would be stopped.
    assert "CPU time" in executor.run(work).steps[0].outcome.over_limit


def ends(pid):
    return any(not is_running(pid) or time.sleep(0.05) for _ in range(200))


def test_what_a_set_up_starts_is_ended(tmp_path):
    log = tmp_path / "pids"
    given = f"""import subprocess
child = subprocess.Popen(["sleep", "30"])
with open({str(log)!r}, "a") as file:
    print(child.pid, file=file)"""
    with closing(LocalExecutor(confined=False, slots=1)) as executor:
        assert value(executor.run(replace(program(given), set_up=1))) == 1
        assert [ends(int(pid)) for pid in log.read_text().split()] == [True, True]


@pytest.mark.parametrize("set_up", [1, 2])
def test_a_killed_grader_leaves_no_set_up_and_no_kernel(tmp_path, set_up):
    noted = tmp_path / "pid"
    waits = f"os.symlink(str(os.getpid()), {str(noted)!r})\ntime.sleep(30)"
    script = f"""
from tests.running.test_runner import LocalExecutor, program, replace
work = replace(program("import os, time", {waits!r}), set_up={set_up})
LocalExecutor(confined=False).run(work)"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as grader:
        while grader.poll() is None and not noted.is_symlink():
            time.sleep(0.05)
        grader.kill()
    assert ends(int(str(noted.readlink())))


SLOW = """import os, time
begun, started = os.getpid(), time.process_time()
while time.process_time() < started + 0.4:
    pass
"""


def test_grading_shares_only_the_authors_own_cells(tmp_path):
    sample = Sample.make(tmp_path, TINY.replace("xs = np", SLOW + "xs = np")).build()
    told = {"TOTAL =": "TOTAL = 7\nprint('shared', begun != os.getpid())"}
    sample.submit("tidy", RIGHT | told)
    sample.submit(
        "edited", RIGHT | told | {"xs = np": f"import numpy as np\n{SLOW}xs = np.ones(3)"}
    )
    sample.submit("with a module", RIGHT | told, {"helper.py": ""})
    sample.grade()
    results = sample.results()
    printed = {who: result.questions[1].outputs[0].data for who, result in results.items()}
    assert printed.pop("tidy") == "shared True\n"
    assert set(printed.values()) == {"shared False\n"}
    assert {result.score for result in results.values()} == {10}


def test_no_fast_path_if_the_reference_notices_it(tmp_path):
    text = TINY.replace("xs = np", SLOW + "xs = np")
    course = Course.find(
        Sample.make(tmp_path, text.replace("TOTAL\n", "os.getpid() == begun\n")).root
    )
    with open_runs(course) as runs:
        [key] = prepare(course, "hw", runs).keys
    assert key.planner.plan_reference().program.set_up == 0
