"""Running code as another user, for root in a one-submission container without Landlock."""

import os
import stat
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from grader.errors import GraderError
from grader.limits import Limits
from grader.sandbox import privileges
from grader.sandbox.resources import set_rlimits

if TYPE_CHECKING:
    from grader.sandbox.seccomp import Filter

_SHARED_FOLDERS = ("/tmp", "/var/tmp", "/var/crash", "/run/lock", "/dev/shm", "/dev/mqueue")


class OtherUser:
    """Used as `Sandbox` is, but for one run at a time. Only file modes protect files.

    `temporary` is the folder that holds the runs' own.
    """

    def __init__(self, limits: Limits, protected: Sequence[Path], temporary: Path) -> None:
        if os.geteuid() != 0:
            raise GraderError("Only root can run students' code as another user. Run this as root.")
        self._limits, self._protected, self._temporary = limits, protected, temporary
        # The same for every fork server of one grader, so that each clears up after the others.
        self._user = privileges.spare_id(os.getppid())
        self._filter = _filter()

    @staticmethod
    def closes_network() -> bool:
        return _filter() is not None

    def confine(self, readable: Sequence[Path], writable: Sequence[Path]) -> None:
        # An earlier run saw hidden inputs, or the reference's code, and this one may be shown.
        unreaped = _end_processes_of(self._user)
        for shared in (*map(Path, _SHARED_FOLDERS), self._temporary.parent):
            _remove_files_of(self._user, shared)
        for folder in {parent for path in (*readable, *writable) for parent in path.parents}:
            if folder.is_relative_to(self._temporary):
                folder.chmod(folder.stat().st_mode | stat.S_IXOTH)
        set_rlimits(self._limits, own_user=True, unreaped=unreaped)
        privileges.become_other_user(self._user, writable)
        for folder in self._protected:
            if os.access(folder, os.X_OK):
                raise GraderError(
                    f"Every user can enter {folder}. Close it with `chmod 700 {folder}`."
                )
        if self._filter:
            self._filter.load()


def _filter() -> "Filter | None":
    try:
        from grader.sandbox import landlock, seccomp
    except (ImportError, OSError, RuntimeError):
        return None
    # A user of its own cannot signal or truncate what is not its own, as under that ABI.
    return seccomp.Filter(landlock.SIGNAL_ABI) if seccomp.can_load() else None


def _end_processes_of(user: int) -> int:
    """Returns how many linger as zombies, since a container's first process may reap none.

    Without the filter, a process can leave its group. It may also be forking still.
    """
    while True:
        own = [p for p in psutil.process_iter(["uids", "status"]) if user in (p.info["uids"] or ())]
        living = [process for process in own if process.info["status"] != psutil.STATUS_ZOMBIE]
        # A zombie's other threads may be running.
        for process in own:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if not living:
            return len(own)


def _remove_files_of(user: int, folder: Path) -> None:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                status = entry.stat(follow_symlinks=False)
                if status.st_uid == user:  # `shutil.rmtree` fails on folders nested too deeply
                    subprocess.run(["rm", "-rf", entry.path], check=True)
                elif stat.S_ISDIR(status.st_mode) and status.st_mode & stat.S_IWOTH:
                    _remove_files_of(user, Path(entry.path))
