"""Putting the guards together around one run."""

import os
import socket
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol

from grader.errors import GraderError
from grader.limits import Limits
from grader.sandbox import grants, privileges
from grader.sandbox.enforcement import probe
from grader.sandbox.resources import set_rlimits


class Confinement(Protocol):
    def confine(self, readable: Sequence[Path], writable: Sequence[Path]) -> None: ...


class Sandbox:
    """Built once, in the process that forks the runs.

    `protected` folders, and the home folder, stay unreadable but for the packages installed in
    them. `abi` makes the sandbox use no more of Landlock than an older kernel would offer.
    """

    def __init__(self, limits: Limits, protected: Sequence[Path], abi: int | None = None) -> None:
        if not probe().confined:
            raise GraderError(probe().why_not)
        from grader.sandbox import landlock, seccomp, signal_guard

        import_module("multiprocessing.synchronize")
        import_module("grader.sandbox.startup.sitecustomize")
        self._limits = limits
        self._abi = abi or probe().landlock_abi
        self._private = grants.private_folders(protected)
        self._libraries = grants.libraries(self._private)
        self._search_folders = grants.search_folders(self._private)
        self._switch_user = privileges.can_switch_user()
        self._filter = seccomp.Filter(self._abi)
        self._signal_guard = signal_guard.SignalGuard() if self._abi < landlock.SIGNAL_ABI else None

    def confine(self, readable: Sequence[Path], writable: Sequence[Path]) -> None:
        """Confine this process and all that it starts, for good.

        It must have one thread, lead its own process group, and hold no descriptor that the
        student's code should not have. Shared memory is kept in the first `writable` folder.
        """
        from grader.sandbox import landlock

        if len(os.listdir("/proc/self/task")) > 1 or os.getpgrp() != os.getpid():  # noqa: PTH208
            raise RuntimeError("Only a process group's single-threaded leader can be confined.")
        grants.refuse_exposure((path.resolve() for path in (*readable, *writable)), self._private)
        scratch = writable[0].resolve()
        # One that holds this run's folder would show the other runs' too.
        listable = [folder for folder in self._search_folders if folder not in scratch.parents]
        _keep_shared_memory_in(scratch)
        set_rlimits(self._limits, own_user=self._switch_user)
        line = self._signal_guard and self._signal_guard.connect()
        landlock.restrict(
            self._abi, listable, [*self._libraries, *readable], [*grants.DEVICES, *writable]
        )
        privileges.drop(self._switch_user)
        listener = self._filter.load()
        if line:
            with line:
                socket.send_fds(line, [b"."], [listener])
            os.close(listener)

    def enclose(self, scratch: Path, runs: Path) -> None:
        """Keep the author's own code from the files and the network that a run would lack.

        This process can then fork kernels that confine themselves to folders in `runs`.
        """
        from grader.sandbox import landlock, seccomp

        _keep_shared_memory_in(scratch)
        readable = [*self._libraries, Path("/proc")]  # each kernel needs its own part of that
        landlock.restrict(self._abi, self._search_folders, readable, [*grants.DEVICES, runs])
        seccomp.close_network()


def _keep_shared_memory_in(folder: Path) -> None:
    from grader.sandbox.startup import sitecustomize

    if os.environ.get(sitecustomize.FOLDER_VARIABLE) == str(folder):  # by a shared set-up
        return
    os.environ[sitecustomize.FOLDER_VARIABLE] = str(folder)
    search_path = [str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
    sitecustomize.install()
