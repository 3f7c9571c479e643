"""Running code as another user, for root in a one-submission container without Landlock."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from grader.errors import GraderError
from grader.limits import Limits
from grader.sandbox import privileges
from grader.sandbox.resources import set_rlimits


class Stranger:
    """Used as `Sandbox` is. Only file modes protect anything, and the network stays open.

    `temporary` is the folder that holds the runs' own.
    """

    def __init__(self, limits: Limits, protected: Sequence[Path], temporary: Path) -> None:
        if os.geteuid() != 0:
            raise GraderError("Only root can run students' code as another user. Run this as root.")
        self._limits, self._protected, self._temporary = limits, protected, temporary

    def confine(self, readable: Sequence[Path], writable: Sequence[Path]) -> None:
        for folder in {parent for path in (*readable, *writable) for parent in path.parents}:
            if folder.is_relative_to(self._temporary):
                folder.chmod(folder.stat().st_mode | stat.S_IXOTH)
        set_rlimits(self._limits, own_user=privileges.become_stranger(writable))
        for folder in self._protected:
            if os.access(folder, os.X_OK):
                raise GraderError(
                    f"Every user can enter {folder}. Close it with `chmod 700 {folder}`."
                )
