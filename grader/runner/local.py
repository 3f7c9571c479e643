"""Runs programs on this machine."""

import asyncio
import errno
import os
import secrets
import shutil
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from grader import libraries
from grader.errors import GraderError
from grader.kernel.launch import Launch, RunFolder, ServerSettings
from grader.kernel.program import Observations, Preload, Program
from grader.limits import MB, Limits
from grader.runner.client import drive
from grader.runner.executor import Cancelled
from grader.runner.replay import Replay
from grader.runner.set_ups import SetUps
from grader.runner.starters import ColdStarter, ForkStarter, StartError
from grader.runner.workspace import Workspace, link_own_caches, remove
from grader.sandbox import environment

HAS_UNIX_SOCKETS = hasattr(socket, "AF_UNIX")
_LONGEST_SOCKET_PATH = 107 if sys.platform == "linux" else 103
_LEAST_FREE_BYTES = 16 * MB
_MAKE_ROOM = "Free some space, or set TMPDIR to another disk, and run the command again."
_NETWORK_VARIABLES = ("_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "_CA_BUNDLE")


class _DiskFilled(Exception):
    pass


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
        # A kernel often waits for the grader, so one to spare keeps the cores busy.
        self._most_kernels = slots or self.slots + 1
        self._free = threading.Semaphore(self._most_kernels)
        self._queue = threading.Lock()
        self._fills = 0  # how often a run has found the disk full
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._offered: dict[str, Path] = {}
        self._sites: dict[tuple[Preload, Limits], _Site] = {}
        self._unused: _Site | None = None
        self._to_close = ExitStack()  # every site, even one whose server died and was replaced

    def start_early(self) -> None:
        """Starts a fork server now, to load while the caller works out what to run."""
        self._unused = self._new_site()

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
        with self._taking(self._most_kernels):
            self._to_close.close()

    @contextmanager
    def _taking(self, slots: int) -> Iterator[None]:
        with self._queue:  # two that each held some of the slots would wait for ever
            for _ in range(slots):
                self._free.acquire()
        try:
            yield
        finally:
            self._free.release(slots)

    def _run(self, program: Program, collect: Callable[[Path], None] | None) -> Observations:
        """A full disk can spoil any run that meets it, so each of those is repeated alone."""
        with self._taking(1), suppress(_DiskFilled):
            fills = self._fills
            observations = self._try(program, collect)
            if self._fills == fills:
                return observations
        with self._taking(self._most_kernels):
            if (free := _free_bytes()) < _LEAST_FREE_BYTES:
                raise GraderError(f"The disk that holds the temporary folder is full. {_MAKE_ROOM}")
            with suppress(_DiskFilled):
                return self._try(program, collect)
        return Observations(
            fault=f"This notebook filled the temporary disk, which had {free // MB} MB free. "
            + _MAKE_ROOM
        )

    def _try(self, program: Program, collect: Callable[[Path], None] | None) -> Observations:
        try:
            return self._replay(program, collect)
        except (StartError, OSError) as error:
            is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            if is_full or _free_bytes() < _LEAST_FREE_BYTES:
                self._fills += 1
                raise _DiskFilled from None
            return Observations(fault=f"A kernel could not be run: {error}")

    def _replay(self, program: Program, collect: Callable[[Path], None] | None) -> Observations:
        replay, finished = self._new_replay(program), False
        while not finished and not replay.exhausted:
            if self._stopping.is_set():
                raise Cancelled
            site = self._site(program.preload, program.settings.limits)
            with (
                site.set_ups.take(program) if site.set_ups else nullcontext() as ready,
                (ready or site.workspace).folder(program) as (folder, readable),
            ):
                if collect and program.settings.fetching is None:  # as in `grader check`
                    link_own_caches(folder)
                launch = self._launch(program, folder, readable, trusted=bool(collect))
                with (ready or site.starter).kernel(launch) as pid:
                    reveal = partial(site.workspace.reveal_hidden, program, folder)
                    done = ready.seen if ready else ()
                    finished = asyncio.run(drive(replay, launch, pid, reveal, self._stopping, done))
                    if _free_bytes() < _LEAST_FREE_BYTES:  # look before its files are deleted
                        raise OSError(errno.ENOSPC, "The disk is full")
                if collect and finished:
                    collect(folder.scratch)
        return replay.observations()

    def _launch(
        self,
        program: Program,
        folder: RunFolder,
        readable: tuple[str, ...],
        trusted: bool = False,
    ) -> Launch:
        variables = environment(folder.scratch) | {"MPLCONFIGDIR": str(folder.scratch / ".mpl")}
        if trusted:
            variables |= {
                k: v for k, v in os.environ.items() if k.upper().endswith(_NETWORK_VARIABLES)
            }
        confined = self.confined and not trusted
        for library in libraries.ALL if trusted or confined else ():
            variables |= library.network_variables(online=trusted)
        key = secrets.token_hex(16)
        return Launch(
            folder, _address(folder), key, program.settings, readable, variables, confined
        )

    def _site(self, preload: Preload, limits: Limits) -> "_Site":
        with self._lock:
            site = self._sites.get((preload, limits))
            if site is None or not site.starter.alive:
                site, self._unused = self._unused or self._new_site(), None
                site.starter.configure(
                    ServerSettings(
                        preload, limits, self.confined, self._protected, self._as_other_user
                    )
                )
                self._sites[preload, limits] = site
            return site

    def _new_site(self) -> "_Site":
        root = Path(mkdtemp(prefix="grader-")).resolve()
        fonts = (self._cache or root) / "matplotlib"
        starter = (ForkStarter if self._fork else ColdStarter)(root, fonts)
        workspace, set_ups = Workspace(root, self._offered), None
        if isinstance(starter, ForkStarter) and not self._as_other_user:
            set_ups = SetUps(starter, workspace, self._launch, self._stopping, self.slots)
        return self._to_close.enter_context(closing(_Site(root, starter, workspace, set_ups)))


@dataclass(frozen=True)
class _Site:
    """A way to start kernels, and the temporary folder that they work in."""

    root: Path
    starter: ForkStarter | ColdStarter
    workspace: Workspace
    set_ups: SetUps | None

    def close(self) -> None:
        if self.set_ups:
            self.set_ups.close()
        self.starter.close()
        remove(self.root)


def _address(folder: RunFolder) -> str | tuple[str, int]:
    if HAS_UNIX_SOCKETS:
        if len(os.fsencode(path := folder.sockets / "sock")) > _LONGEST_SOCKET_PATH:
            raise GraderError("The temporary folder's path is too long. Set TMPDIR to a short one.")
        return str(path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        return "127.0.0.1", free.getsockname()[1]


def _free_bytes() -> int:
    return shutil.disk_usage(gettempdir()).free
