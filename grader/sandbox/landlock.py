"""Landlock: the files that a process may open and, on newer kernels, whom it may reach."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from py_landlock import (
    ABIVersion,
    AccessFs,
    PathBeneathAttr,
    RulesetAttr,
    add_rule,
    create_ruleset,
    restrict_self,
)
from py_landlock.abi import get_supported_fs, get_supported_scope
from py_landlock.prctl import set_no_new_privs

# The first ABI that governs each of these. Before it, the system-call filter has to.
TRUNCATE_ABI = 3
SIGNAL_ABI = 6
UNIX_SOCKET_ABI = 9

RESOLVE_UNIX = 1 << 16  # connecting to a socket by its path; newer than py-landlock
READ = int(AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE)
WRITE = ~int(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV)
ON_FILES = int(AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.EXECUTE | AccessFs.TRUNCATE)


def restrict(
    abi: int, listable: Iterable[Path], readable: Iterable[Path], writable: Iterable[Path]
) -> None:
    handled = int(get_supported_fs(ABIVersion(abi)))
    if abi >= UNIX_SOCKET_ABI:
        handled |= RESOLVE_UNIX
    ruleset = create_ruleset(RulesetAttr(handled, 0, get_supported_scope(ABIVersion(abi))))

    def grant(path: Path, access: int) -> int:
        descriptor = os.open(path, os.O_PATH)
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            access &= ON_FILES
        add_rule(ruleset, PathBeneathAttr(access & handled, descriptor))
        return descriptor

    for paths, access in ((listable, AccessFs.READ_DIR), (readable, READ), (writable, WRITE)):
        for path in paths:
            os.close(grant(path, access))
    # Left open: /proc makes a new inode, without the rule, once nothing holds the old one.
    grant(Path("/proc/self"), READ)
    set_no_new_privs()
    restrict_self(ruleset, None)
    os.close(ruleset)
