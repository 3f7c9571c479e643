"""The runner, on real kernels."""

import socket
from contextlib import closing
from dataclasses import replace

import pytest

from grader.kernel.calling import Call
from grader.kernel.program import KernelSettings, Preload, Program, RunCell, RunCheck, Snapshot
from grader.limits import Limits
from grader.results.key import Expected
from grader.runner.local import LocalExecutor
from grader.runner.replay import is_repeatable
from grader.values import to_python

LIMITS = Limits(value_mb=1, output_mb=1)


def program(*cells, check="1", preload=(), seconds=60):
    steps = [RunCell(cell, seconds) for cell in cells]
    call = Call("q", "c", f"def c():\n    return {check}", 1)
    steps += [Snapshot("q"), RunCheck(call, seconds, snapshot=len(cells))]
    return Program(tuple(steps), KernelSettings(LIMITS), Preload(preload, "keras" in preload))


def value(observations):
    assert not observations.fault
    outcome = observations.steps[-1].outcome
    assert not outcome.failed, [step.outcome for step in observations.steps]
    return to_python(Expected(outcome.values).values[0])


@pytest.fixture(scope="module")
def executor():
    with closing(LocalExecutor(confined=True)) as executor:
        yield executor


def test_forked_and_ordinary_kernels_observe_the_same(executor):
    work = program(
        "import random, numpy as np, pandas as pd, matplotlib.pyplot as plt, tensorflow as tf",
        "draws = [random.random(), np.random.rand(), float(tf.random.normal([])), hash('a')]",
        "model = tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1)])\n"
        "model.compile('sgd', 'mse')\n"
        "losses = model.fit(np.arange(4.0), np.arange(4.0), epochs=3, verbose=0).history['loss']",
        "plt.plot(losses)\nprint('drawn')\npd.DataFrame({'a': [1]})",
        "from sklearn.model_selection import cross_val_score as cv\n"
        "from sklearn.linear_model import Ridge\n"
        "scores = cv(Ridge(), np.arange(20.0)[:, None], np.arange(20.0), n_jobs=2)",
        "import absent\n1 / 0",
        check="draws, losses, model.weights, scores",
        preload=("keras", "matplotlib.pyplot", "numpy", "pandas", "tensorflow"),
    )
    with closing(LocalExecutor(confined=False, fork=False)) as cold:
        runs = [executor.run(work), cold.run(work)]
    forked, ordinary = ([replace(step, seconds=0) for step in run.steps] for run in runs)
    assert forked == ordinary
    assert [output.mime for output in forked[3].outputs] == ["text/plain", "text/html", "image/png"]
    assert forked[5].outcome.raised.type == "ZeroDivisionError"
    assert len(value(runs[0])[1]) == 3


def test_kernels_work_without_unix_sockets(monkeypatch):
    monkeypatch.setattr("grader.runner.local.HAS_UNIX_SOCKETS", False)
    with closing(LocalExecutor(confined=False, fork=False)) as cold:
        assert value(cold.run(program("x = 6 * 7", check="x"))) == 42


def test_a_magic_sees_the_callers_names(executor):
    """This rests on `run_line_magic`'s private `_stack_depth`."""
    cell = "def f():\n    local = 6\n    return get_ipython().run_line_magic('time', 'local * 7')"
    assert value(executor.run(program(cell, check="f()"))) == 42


def test_one_run_leaves_nothing_for_the_next(executor):
    executor.run(program("import builtins\nbuiltins.left = 1\nopen('left', 'w').close()"))
    look = program("import builtins, os", check="hasattr(builtins, 'left'), os.path.exists('left')")
    assert value(executor.run(look)) == (False, False)


def test_the_sandbox_is_on(executor, tmp_path, monkeypatch):
    (secret := tmp_path / "secret").write_text("x")
    monkeypatch.setenv("API_TOKEN", "x")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = program(
            f"open({str(secret)!r}).read()",
            f"import socket\nsocket.create_connection({listener.getsockname()!r})",
            "import os\nos.environ['API_TOKEN']",
        )
        with closing(LocalExecutor(confined=True)) as fresh:
            inside = fresh.run(attempts).steps[:3]
            outside = fresh.run_with_network(attempts).steps[:3]
    assert [step.outcome.failed for step in inside] == [True, True, True]
    assert [step.outcome.failed for step in outside] == [False, False, True]


CHANNEL = """import gc, random, socket
[s] = [o for o in gc.get_objects() if type(o) is socket.socket and 'door' in str(o)]
"""
NONSENSE = {
    "random bytes": "s.sendall(random.randbytes(9999))",
    "a reply of the wrong type": "s.sendall(b'[]\\n')",
    "a malformed observation": "s.sendall(b'[' * 5000 + b'\\n')",
    "a flood of lines": "s.sendall(b'x\\n' * 10**7)",
    "one endless line": "s.sendall(bytes(10**8))",
    "a closed channel": "s.shutdown(socket.SHUT_RDWR)",
}


@pytest.mark.parametrize("name", NONSENSE)
def test_nonsense_from_a_kernel_costs_only_its_cell(executor, name):
    cell = f"{CHANNEL}{NONSENSE[name]}\nimport time\ntime.sleep(0.2)"
    observations = executor.run(program("x = 1", cell, "x += 1", check="x", seconds=2))
    assert observations.steps[1].outcome.over_limit
    assert value(observations) == 2


def test_a_forked_child_does_not_answer_for_its_parent(executor):
    assert value(executor.run(program("import os\nchild = os.fork()", check="child > 0"))) is True


def test_a_kernel_that_cannot_start_is_a_fault(monkeypatch):
    monkeypatch.setattr("sys.executable", "/bin/false")
    with closing(LocalExecutor(confined=False)) as broken:
        observations = broken.run(program("x = 1"))
    assert "could not be run" in observations.fault
    assert not is_repeatable(observations)
