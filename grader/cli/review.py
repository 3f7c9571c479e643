"""`grader review`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from grader.errors import GraderError

Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="By default 8642, or a free port if that is taken."),
]


def review(port: Port = None) -> None:
    """Serve the marking page on this machine, and print its address.

    Example: grader review --port 8642
    """
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise GraderError(
            "The marking page needs mlgrader's `review` extra. In your copy of mlgrader's source, "
            'run: pip install ".[review]". Or add its two packages: pip install fastapi uvicorn'
        )
    from grader.course import Course
    from grader.review.server import serve

    def announce(address: str) -> None:
        typer.echo(f"The marking page is at {address}")
        typer.echo("Whoever has this address can read and change marks. Ctrl-C stops the server.")

    serve(Course.find(Path.cwd()), port, announce)
