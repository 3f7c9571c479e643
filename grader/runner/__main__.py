"""Starts the server of `server.py`: `python -m grader.runner fork|single FOLDER`."""

import gc
import sys
from pathlib import Path

from grader.errors import GraderError

if __name__ == "__main__":
    gc.disable()  # until `prepare` has run: imports make many objects and little garbage
    from grader.runner.server import main

    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except GraderError as error:
        sys.exit(str(error))
