"""The runner, on real kernels."""

import os
import signal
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


def test_what_nobody_sees_is_not_formatted_and_a_figure_is_drawn_once(executor):
    given = """
import matplotlib.pyplot as plt
shown, drawn = [], []
class Table:
    def __repr__(self):
        return str(shown.append(1))
def plot():
    plt.figure().canvas.mpl_connect("draw_event", drawn.append)
    plt.plot([1, 2])
"""
    cells = (given, "plot()\nTable()", "plot()\nTable()")
    work = program(*cells, check="len(shown), len(drawn)", preload=("matplotlib.pyplot",))
    steps = (replace(s, quiet=True) if n == 1 else s for n, s in enumerate(work.steps))
    assert value(executor.run(replace(work, steps=tuple(steps)))) == (1, 1)


def test_no_folder_is_left_by_a_server_that_was_unused_or_died(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(temporary := tmp_path_factory.mktemp("t")))
    with closing(LocalExecutor(confined=False)) as executor:
        executor.start_early()
        server = value(executor.run(program("import os", check="os.getppid()")))
        os.kill(server, signal.SIGKILL)
        os.waitid(os.P_PID, server, os.WEXITED | os.WNOWAIT)
        assert value(executor.run(program("x = 2", check="x"))) == 2
        executor.start_early()
    assert list(temporary.iterdir()) == []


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
[s] = [o for o in gc.get_objects() if type(o) is socket.socket and '/sock' in str(o)]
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
