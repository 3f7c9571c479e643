"""Keeps signals inside a run on kernels whose Landlock cannot (before Linux 6.12).

A filter cannot tell a child's process id from a stranger's, so it puts each signal to this small
process. One serves all the runs of a fork server. It runs as a script, on the standard library.
"""

import errno
import fcntl
import os
import select
import socket
import struct
import subprocess
import sys
from contextlib import suppress

# From linux/seccomp.h.
RECEIVE = 0xC0502100
SEND = 0xC0182101
REQUEST = struct.Struct("=QI20xi44x")  # its id, the caller, the call's first argument
RESPONSE = struct.Struct("=QqiI")  # the id, a value, an error, flags
CONTINUE = 1

PARENT_CHECK_MS = 500


class SignalGuard:
    def __init__(self) -> None:
        with socket.socket(socket.AF_UNIX) as door:
            door.bind("")  # the kernel picks an abstract address, so there is no file to remove
            door.listen(socket.SOMAXCONN)
            self._address = door.getsockname()
            command = [sys.executable, "-I", "-S", __file__, str(os.getpid())]
            self._process = subprocess.Popen(
                command, stdin=door.fileno(), stdout=subprocess.DEVNULL
            )

    def connect(self) -> socket.socket:
        """A line on which to send a filter's descriptor. Open it before loading the filter."""
        line = socket.socket(socket.AF_UNIX)
        line.connect(self._address)
        return line


def _serve(door: socket.socket, parent: int) -> None:
    lines: dict[int, socket.socket] = {}
    waiting = select.poll()
    waiting.register(door, select.POLLIN)
    while os.getppid() == parent:
        for descriptor, events in waiting.poll(PARENT_CHECK_MS):
            if descriptor == door.fileno():
                line, _ = door.accept()
                lines[line.fileno()] = line
                waiting.register(line, select.POLLIN)
            elif descriptor in lines:
                waiting.unregister(descriptor)
                with lines.pop(descriptor) as line, suppress(OSError):
                    for listener in socket.recv_fds(line, 1, 1)[1]:
                        waiting.register(listener, select.POLLIN)
            elif events == select.POLLIN:
                with suppress(OSError):  # the caller has died meanwhile
                    _answer(descriptor)
            else:
                waiting.unregister(descriptor)
                os.close(descriptor)


def _answer(listener: int) -> None:
    request, caller, target = REQUEST.unpack(fcntl.ioctl(listener, RECEIVE, bytes(REQUEST.size)))
    error = _objection(os.getpgid(caller), target)
    fcntl.ioctl(listener, SEND, RESPONSE.pack(request, 0, -error, 0 if error else CONTINUE))


def _objection(group: int, target: int) -> int:
    """The error for a signal from `group` to `target`, or 0 to let it through."""
    if target <= 0:
        return 0 if target in (0, -group) else errno.EPERM
    try:
        return 0 if os.getpgid(target) == group else errno.EPERM
    except ProcessLookupError:
        return errno.ESRCH


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _serve(socket.socket(fileno=0), parent=int(sys.argv[1]))
