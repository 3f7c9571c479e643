"""Runs programs on this machine."""

import asyncio
import errno
import os
import secrets
import shutil
import socket
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from grader.errors import GraderError
from grader.kernel.launch import Launch, RunFolder, ServerSettings
from grader.kernel.program import Observations, Preload, Program
from grader.limits import MB, Limits
from grader.runner.client import drive
from grader.runner.executor import Cancelled
from grader.runner.replay import Replay
from grader.runner.starters import ColdStarter, ForkStarter, StartError
from grader.runner.workspace import Workspace, remove
from grader.sandbox import environment

HAS_UNIX_SOCKETS = hasattr(socket, "AF_UNIX")
_LEAST_FREE_BYTES = 16 * MB
_NETWORK_VARIABLES = ("_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "_CA_BUNDLE")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class LocalExecutor:
    def __init__(
        self,
        *,
        confined: bool,
        slots: int | None = None,
        protected: Sequence[Path] = (),
        cache: Path | None = None,
        fork: bool = sys.platform == "linux",
        as_other_user: bool = False,
        replay: Callable[[Program], Replay] = Replay,
    ) -> None:
        self.slots = slots or cores()
        self.confined = confined
        self._protected, self._cache, self._fork = tuple(protected), cache, fork
        self._as_other_user, self._new_replay = as_other_user, replay
        self._free = threading.Semaphore(self.slots)
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._offered: dict[str, Path] = {}
        self._sites: dict[tuple[Preload, Limits], _Site] = {}

    def offer(self, sources: Mapping[str, Path]) -> None:
        self._offered |= sources

    def run(self, program: Program) -> Observations:
        return self._run(program, None)

    def run_with_network(
        self, program: Program, collect: Callable[[Path], None] = lambda folder: None
    ) -> Observations:
        return self._run(program, collect)

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        for _ in range(self.slots):
            self._free.acquire()
        for site in self._sites.values():
            site.close()
        self._free.release(self.slots)

    def _run(self, program: Program, collect: Callable[[Path], None] | None) -> Observations:
        with self._free:
            try:
                return self._replay(program, collect)
            except StartError as error:
                return Observations(fault=f"A kernel could not be started: {error}")
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise _disk_full() from None
                return Observations(fault=f"A kernel could not be run: {error}")

    def _replay(self, program: Program, collect: Callable[[Path], None] | None) -> Observations:
        replay, finished = self._new_replay(program), False
        while not finished and not replay.exhausted:
            if self._stopping.is_set():
                raise Cancelled
            site = self._site(program.preload, program.settings.limits)
            with site.workspace.folder(program) as (folder, readable):
                launch = self._launch(program, folder, readable, trusted=bool(collect))
                with site.starter.kernel(launch) as pid:
                    reveal = partial(site.workspace.reveal_hidden, program, folder)
                    finished = asyncio.run(drive(replay, launch, pid, reveal, self._stopping))
                if collect and finished:
                    collect(folder.scratch)
            # With its own files gone, a run that still has no room was not the one at fault.
            if site.root.exists() and shutil.disk_usage(site.root).free < _LEAST_FREE_BYTES:
                raise _disk_full()
        return replay.observations()

    def _launch(
        self,
        program: Program,
        folder: RunFolder,
        readable: tuple[str, ...],
        trusted: bool,
    ) -> Launch:
        variables = environment(folder.scratch) | {"MPLCONFIGDIR": str(folder.scratch / ".mpl")}
        if trusted:
            variables |= {
                k: v for k, v in os.environ.items() if k.upper().endswith(_NETWORK_VARIABLES)
            }
        confined = self.confined and not trusted
        key = secrets.token_hex(16)
        return Launch(
            folder, _address(folder), key, program.settings, readable, variables, confined
        )

    def _site(self, preload: Preload, limits: Limits) -> "_Site":
        with self._lock:
            site = self._sites.get((preload, limits))
            if site is None or not site.starter.alive:
                root = Path(mkdtemp(prefix="grader-")).resolve()
                settings = ServerSettings(
                    preload, limits, self.confined, self._protected, root, self._as_other_user
                )
                starter = ForkStarter if self._fork else ColdStarter
                fonts = (self._cache or root) / "matplotlib"
                site = _Site(root, starter(settings, fonts), Workspace(root, self._offered))
                self._sites[preload, limits] = site
            return site


@dataclass(frozen=True)
class _Site:
    """A way to start kernels, and the temporary folder that they work in."""

    root: Path
    starter: ForkStarter | ColdStarter
    workspace: Workspace

    def close(self) -> None:
        self.starter.close()
        remove(self.root)


def _address(folder: RunFolder) -> str | tuple[str, int]:
    if HAS_UNIX_SOCKETS:
        return str(folder.sockets / "door")
    with socket.create_server(("127.0.0.1", 0)) as free:
        return "127.0.0.1", free.getsockname()[1]


def _disk_full() -> GraderError:
    return GraderError(
        "The disk that holds the temporary folder is full. Free some space, or set TMPDIR to "
        "another disk, and run the command again; it will finish the rest."
    )
