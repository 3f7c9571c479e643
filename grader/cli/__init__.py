"""Parses arguments, calls one function, prints.

Commands import what they need when they run, so that `--help` is instant.
"""

import io
import sys

from grader.cli.app import app
from grader.errors import GraderError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="grader")
    except GraderError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"Error: {place}{error.strerror or error}.", file=sys.stderr)
        sys.exit(GraderError.exit_status)
