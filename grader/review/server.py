"""Serves the marking page on loopback until it is told to stop."""

import errno
import gc
import secrets
import signal
import socket
from collections.abc import Callable

import uvicorn

from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.review.app import guarded_app
from grader.review.shared import Shared

USUAL_PORT = 8642


def serve(course: Course, port: int | None, announce: Callable[[str], None]) -> None:
    """Returns once the reports hold every mark. Without a port, the usual one or any free one."""
    token = secrets.token_urlsafe(32)
    with Gradebook.open(course) as book, _listen(port) as listener:
        shared = Shared(book)
        config = uvicorn.Config(
            guarded_app(shared, token),
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=40,  # longer than a save waits for the gradebook
        )
        server = uvicorn.Server(config)

        def stop(*_: object) -> None:
            server.should_exit = True

        # Uvicorn raises the signal again as it ends, which would lose the last reports.
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:  # as under nohup
                signal.signal(signal.Signals[name], stop)
        gc.freeze()  # or the odd page waits while every imported module is scanned
        with shared.reports.running():
            announce(f"http://127.0.0.1:{listener.getsockname()[1]}{shared.path}/?token={token}")
            server.run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
        raise GraderError(f"Port {port} {cause}. Give another with --port.") from None
    # Otherwise each reply waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
