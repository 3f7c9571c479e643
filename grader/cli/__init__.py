"""Parses arguments, calls one function, prints.

Commands import what they need when they run, so that `--help` is instant.
"""

import sys

from grader.cli.app import app
from grader.errors import GraderError


def main() -> None:
    try:
        app()
    except GraderError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
