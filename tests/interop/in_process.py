"""Runs the commands in the test's own process, which spares each one Python's start."""

from contextlib import chdir

from typer.testing import CliRunner

from grader.cli.app import app
from grader.errors import GraderError


def command(root, *words, answer="", status=0):
    """Gives all that it said."""
    with chdir(root):
        done = CliRunner().invoke(app, list(map(str, words)), input=answer)
    if not isinstance(error := done.exception, GraderError | SystemExit | None):
        raise error
    said = done.output + (str(error) if isinstance(error, GraderError) else "")
    assert getattr(error, "exit_status", done.exit_code) == status, said
    return said
