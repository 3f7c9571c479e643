"""Parses arguments, calls one function, prints.

Commands import what they need when they run, so that `--help` is instant.
"""

import atexit
import gc
import logging
import sys

from grader.cli.app import app
from grader.cli.output import guard_terminal
from grader.errors import GraderError


def main() -> None:
    guard_terminal()
    atexit.register(gc.freeze)  # or Python would search every object for garbage as it exits
    try:
        # `--verbose` may stand anywhere, though it belongs before the command.
        app(sorted(sys.argv[1:], key=lambda word: word != "--verbose"), prog_name="grader")
    except GraderError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"Error: {place}{error.strerror or error}.", file=sys.stderr)
        sys.exit(GraderError.exit_status)
    except ModuleNotFoundError as error:
        print(
            f"Error: This command needs `{error.name}`, which is not installed. Install mlgrader "
            "from its source. The wheel that comes with an exercise is only for `grader check`.",
            file=sys.stderr,
        )
        sys.exit(GraderError.exit_status)
    except Exception as error:
        logging.getLogger(__name__).exception("The command stopped with %s.", type(error).__name__)
        sys.exit(GraderError.exit_status)
