"""Runs the real `grader review`."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def serving(root, stop=signal.SIGINT):
    """Gives the printed address. On leaving, the server has ended well."""
    command = [sys.executable, "-m", "grader", "review", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=root, **pipes) as server:
        try:
            line = server.stdout.readline()
            address = re.search(r"http://\S+", line)
            assert address, line + server.stdout.read()
            yield address[0]
            server.send_signal(stop)
            said = server.communicate(timeout=60)[0]
            assert server.returncode == 0 and "Traceback" not in said, said
        finally:
            server.kill()
