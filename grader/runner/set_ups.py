"""Processes that have run an assignment's set-up, and fork a kernel for one run at a time.

Each keeps to one path for its runs' folders, since the set-up may have remembered that path.
"""

import select
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from grader.kernel import messages
from grader.kernel.launch import Launch, RunFolder
from grader.kernel.program import Program, RunCell
from grader.runner.client import connect, is_running
from grader.runner.executor import Cancelled
from grader.runner.starters import ForkStarter, StartError, end_group
from grader.runner.workspace import Workspace, remove
from grader.sandbox import Watchdog

MakeLaunch = Callable[[Program, RunFolder, tuple[str, ...]], Launch]


class SetUpServer:
    def __init__(self, launch: Launch, pid: int, stopping: threading.Event) -> None:
        """`seen` is empty if kernels cannot be forked after this set-up."""
        self._launch, self.pid = launch, pid
        watchdog = Watchdog(pid, launch.folder.scratch, launch.settings.limits)
        watchdog.start_step(sum(cell.seconds for cell in launch.set_up))
        with connect(launch, pid, stopping) as line:
            while not select.select([line], [], [], 0.2)[0]:
                if stopping.is_set():
                    raise Cancelled
                if not is_running(pid) or watchdog.breach():
                    end_group(pid)  # each run will say which cell it was
            self._line = line.makefile("rwb")
        self.seen = messages.SET_UP_STEPS.validate_json(self._line.readline() or "[]")
        self._image = launch.folder.root.with_suffix(".image")
        if self.seen:
            Path(str(launch.address)).unlink()
            shutil.copytree(launch.folder.root, self._image, symlinks=True)

    @contextmanager
    def folder(self, program: Program) -> Iterator[tuple[RunFolder, tuple[str, ...]]]:
        """As the set-up left it. Being a new folder, it is closed to the run before."""
        root = self._launch.folder.root
        try:
            shutil.copytree(self._image, root, symlinks=True)
            yield self._launch.folder, self._launch.readable
        finally:  # moved first, since not everything can be removed
            remove(root.rename(mkdtemp(dir=root.parent)))

    @contextmanager
    def kernel(self, launch: Launch) -> Iterator[int]:
        self._tell(messages.LAUNCH.dump_json(launch))
        if not (pid := self._line.readline()):
            raise StartError("the process that ran the given cells has ended")
        try:
            yield int(pid)
        finally:
            end_group(int(pid))  # now, since the next run's folder takes the same path
            self._tell(pid.strip())

    def close(self) -> None:
        with suppress(OSError):
            self._line.close()

    def _tell(self, text: bytes) -> None:
        with suppress(OSError):
            self._line.write(text + b"\n")
            self._line.flush()


class SetUps:
    def __init__(
        self,
        starter: ForkStarter,
        workspace: Workspace,
        launch: MakeLaunch,
        stopping: threading.Event,
        most: int,
    ) -> None:
        """`most` servers are in use at once, since each has to run the slow cells itself."""
        self._free = threading.Semaphore(most)
        self._starter, self._workspace = starter, workspace
        self._make_launch, self._stopping = launch, stopping
        self._lock = threading.Lock()
        self._idle: dict[str, list[SetUpServer]] = defaultdict(list)
        self._unfit: set[str] = set()

    @contextmanager
    def take(self, program: Program) -> Iterator[SetUpServer | None]:
        """None, if the program must run from its first step."""
        leading = replace(program, steps=program.steps[: program.set_up])
        if not leading.steps or (key := repr(leading)) in self._unfit:
            yield None
            return
        with self._free:
            with self._lock:
                idle = self._idle[key]
                server = idle.pop() if idle else None
            if not (server and is_running(server.pid)):
                server = self._start(leading)
            if not server.seen:
                self._unfit.add(key)
            try:
                yield server if server.seen else None
            finally:
                idle.append(server)

    def close(self) -> None:
        for server in (server for idle in self._idle.values() for server in idle):
            server.close()

    def _start(self, leading: Program) -> SetUpServer:
        cells = tuple(step for step in leading.steps if isinstance(step, RunCell))
        with self._workspace.folder(leading) as (folder, readable):
            launch = replace(self._make_launch(leading, folder, readable), set_up=cells)
            return SetUpServer(launch, self._starter.start(launch), self._stopping)
