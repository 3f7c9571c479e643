"""What one run as another user leaves for the next. Only root can try it."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from grader.errors import GraderError
from grader.sandbox import OtherUser, other_user
from grader.sandbox.trials import LIMITS, in_child


def test_nothing_outlives_a_run_even_without_seccomp(monkeypatch):
    if os.geteuid() != 0:
        with pytest.raises(GraderError, match="Only root"):
            OtherUser(LIMITS, [], Path())
        return
    monkeypatch.setattr(other_user, "_filter", lambda: None)
    assert not OtherUser.closes_network()
    with tempfile.TemporaryDirectory() as name:
        shared = Path(name)
        shared.chmod(0o1777)
        monkeypatch.setattr(other_user, "_SHARED_FOLDERS", ())
        (shared / "roots").touch()

        def run(action):
            def confined():
                OtherUser(LIMITS, [], shared / "runs").confine([], [])
                return str(action())

            return in_child(confined)

        def leave():
            (shared / "stash").mkdir()
            (shared / "stash" / "inputs").touch()
            return subprocess.Popen(["sleep", "20"], start_new_session=True).pid

        daemon = psutil.Process(int(run(leave)))
        assert (shared / "stash" / "inputs").exists()
        assert daemon.status() != psutil.STATUS_ZOMBIE
        assert run(lambda: [path.name for path in shared.iterdir()]) == "['roots']"
        with suppress(psutil.NoSuchProcess):
            assert daemon.status() == psutil.STATUS_ZOMBIE
