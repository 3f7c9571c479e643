import subprocess
import sys

import py_landlock
import pyseccomp
import pytest
import typer
from typer.testing import CliRunner

from grader.cli.doctor import doctor
from grader.errors import GraderError
from grader.limits import Limits
from grader.sandbox import Sandbox, landlock, probe, trials


def run_doctor():
    app = typer.Typer()
    app.command()(doctor)
    return CliRunner().invoke(app)


@pytest.fixture(autouse=True)
def fresh_probe():
    probe.cache_clear()
    yield
    probe.cache_clear()


def test_every_guard_holds_here():
    result = run_doctor()
    assert result.exit_code == 0
    assert result.output.count("  blocked  ") == len(trials.ACTIONS)


def test_a_broken_guard_is_shown(monkeypatch):
    monkeypatch.setattr(landlock, "restrict_self", lambda *_: None)
    monkeypatch.setitem(trials.ACTIONS, "Divide by zero", lambda _: 1 / 0)
    result = run_doctor()
    assert result.exit_code == 1
    assert "allowed  Read the course's files" in result.output
    assert "untried  Divide by zero" in result.output


def no_landlock():
    raise py_landlock.LandlockDisabledError("disabled")


@pytest.mark.parametrize(
    ("owner", "name", "value", "cause"),
    [
        (sys, "platform", "darwin", "needs Linux"),
        (py_landlock, "get_abi_version", no_landlock, "needs Landlock"),
        (pyseccomp, "get_api", lambda: 1, "libseccomp"),
    ],
)
def test_a_machine_that_cannot_confine_says_why(monkeypatch, owner, name, value, cause):
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, value)
        assert not probe().confined
    result = run_doctor()
    assert result.exit_code == 1
    assert cause in result.output
    with pytest.raises(GraderError, match="--no-sandbox"):
        Sandbox(Limits(), [])


def test_importing_needs_nothing_that_only_linux_has():
    code = """
import sys, psutil, socket, subprocess, tempfile
sys.modules.update(dict.fromkeys("py_landlock pyseccomp resource fcntl termios pwd".split()))
import grader.sandbox
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(("action", "is_told"), [("NOTIFY", True), ("ERRNO(1)", False)])
def test_an_old_kernel_whose_calls_are_supervised_already(action, is_told):
    """As under WSL's mirrored networking. A container's ordinary filter is no obstacle."""
    code = f"""
import py_landlock
from pyseccomp import *
from grader.sandbox import probe
py_landlock.get_abi_version = lambda: 3
theirs = SyscallFilter(ALLOW)
theirs.add_rule({action}, "acct")
theirs.load()
print(probe().why_not)
"""
    told = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert ("networkingMode=mirrored" in told) == is_told
