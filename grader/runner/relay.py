"""Carries one channel's bytes between the runner and a kernel, and counts them.

ZeroMQ buffers a message of any number of parts before handing it over, and reconnects to whatever
then stands at an address. Neither is safe when the other end runs a student's code.
"""

import asyncio
import socket
from contextlib import suppress
from pathlib import Path

HAS_UNIX_SOCKETS = hasattr(socket, "AF_UNIX")
_LOOPBACK = "127.0.0.1"
_CHUNK = 256 * 1024

Address = tuple[str, int]  # a path stem and a number, or loopback and a port


def channel_addresses(folder: Path) -> list[Address]:
    """For the shell channel and then IOPub."""
    if HAS_UNIX_SOCKETS:
        return [(str(folder / "channel"), number) for number in (1, 2)]
    with socket.create_server((_LOOPBACK, 0)) as one, socket.create_server((_LOOPBACK, 0)) as two:
        return [one.getsockname(), two.getsockname()]


def endpoint(address: Address) -> str:
    host, port = address
    return f"tcp://{host}:{port}" if host == _LOOPBACK else f"ipc://{host}-{port}"


def _socket_for(address: Address) -> tuple[socket.socket, str | Address]:
    host, port = address
    if host == _LOOPBACK:
        return socket.socket(), address
    return socket.socket(socket.AF_UNIX), f"{host}-{port}"


class Relay:
    def __init__(self, near: Address, far: Address) -> None:
        self.room = 0  # bytes that the kernel may still send
        self._far = far
        self._door, name = _socket_for(near)
        self._sockets = [self._door]
        self._door.bind(name)
        self._door.listen()

    def reach_kernel(self) -> bool:
        """Tries once. This happens before any student code runs, and never again."""
        kernel, name = _socket_for(self._far)
        if kernel.connect_ex(name):
            kernel.close()
            return False
        self._sockets.append(kernel)
        return True

    async def carry(self) -> None:
        """Returns when the kernel has gone, or has sent too much."""
        loop = asyncio.get_running_loop()
        for end in self._sockets:
            end.setblocking(False)
        kernel, (client, _) = self._sockets[1], await loop.sock_accept(self._door)
        self._sockets.append(client)
        outward = asyncio.create_task(self._pump(client, kernel, counted=False))
        try:
            await self._pump(kernel, client, counted=True)
        finally:
            outward.cancel()

    async def _pump(self, source: socket.socket, target: socket.socket, counted: bool) -> None:
        loop = asyncio.get_running_loop()
        with suppress(OSError):
            while chunk := await loop.sock_recv(source, _CHUNK):
                self.room -= len(chunk) * counted
                if self.room < 0:
                    return
                await loop.sock_sendall(target, chunk)

    def close(self) -> None:
        for end in self._sockets:
            end.close()
