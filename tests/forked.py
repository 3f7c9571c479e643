"""Runs the `grader` command in a fork of a process that has already imported it.

Most of a small command's time goes on imports, and the tests run well over a thousand commands.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        "pytest",  # which each fork would import, as the main module's
        "grader.cli",
        "grader.grading.batch",
        "grader.grading.self_check",
        "grader.grading.status",
        "grader.interop.lms",
        "grader.reports",
    ]
)
_PATH = sys.path[1:]


def _read_at_start(env):
    return {k: v for k, v in env.items() if k.startswith(("PYTHON", "LANG", "LC_", "TZ", "LD_"))}


_USUAL = _read_at_start(os.environ)


def can_run(env):
    return _read_at_start(env) == _USUAL == _read_at_start(os.environ)


def run(args, cwd, env):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("out", "err")]
        process = _FORKS.Process(target=_command, args=(args, cwd, dict(env), streams))
        process.start()
        process.join()
        return subprocess.CompletedProcess(args, process.exitcode, *map(Path.read_text, streams))


def _command(args, cwd, env, streams):
    from grader.cli import main

    for descriptor, path in enumerate(streams, start=1):
        with path.open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.path[:], sys.argv = [str(Path.cwd()), *_PATH], ["grader", *args]
    main()
