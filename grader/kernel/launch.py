"""What the runner tells a process that is to start kernels."""

import socket
from dataclasses import dataclass
from pathlib import Path

from grader.kernel.program import KernelSettings, Preload, RunCell
from grader.limits import Limits


@dataclass(frozen=True)
class RunFolder:
    root: Path

    @property
    def scratch(self) -> Path:
        """The kernel's working and home folder."""
        return self.root / "work"

    @property
    def sockets(self) -> Path:
        return self.root / "io"

    @property
    def hidden(self) -> Path:
        """Read-only to the kernel, and empty until the hidden checks run."""
        return self.root / "hidden"

    @property
    def error(self) -> Path:
        """Why the kernel did not start."""
        return self.sockets / "error"


@dataclass(frozen=True)
class Launch:
    """One kernel. The fork server sees this, so it holds nothing of any student's."""

    folder: RunFolder
    address: str | tuple[str, int]  # where it listens: a Unix socket, or else a loopback port
    key: str
    settings: KernelSettings
    readable: tuple[str, ...]
    environment: dict[str, str]
    confined: bool
    set_up: tuple[RunCell, ...] = ()  # with these, it runs them and then forks kernels

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_UNIX if isinstance(self.address, str) else socket.AF_INET


@dataclass(frozen=True)
class ServerSettings:
    preload: Preload
    limits: Limits
    confined: bool
    protected: tuple[Path, ...]
    as_other_user: bool = False  # confine by running as another user, for want of Landlock
