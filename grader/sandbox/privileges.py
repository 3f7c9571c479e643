"""Giving up root's powers. Linux only."""

import ctypes
import os
import secrets
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from grader.sandbox import libc

# From linux/prctl.h, linux/securebits.h and linux/capability.h.
PR_SET_PDEATHSIG, PR_GET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_SECUREBITS = 1, 2, 4, 28
PR_SET_NO_NEW_PRIVS, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE = 38, 47, 2
SECBIT_NO_SETUID_FIXUP = 4
CAP_DAC_OVERRIDE, CAP_KILL, CAP_SETGID, CAP_SETUID, CAP_SETPCAP = 1, 5, 6, 7, 8
CAP_SYS_PTRACE = 19
CAPABILITY_VERSION = 0x20080522
CAPABILITY_SETS = struct.Struct("6I")  # effective, permitted, inheritable; low words, then high

SPARE_IDS = range(0x7100_0000, 0x7F00_0000)  # above what accounts and containers are given
SPARE_CONTAINER_IDS = range(60_600, 61_000)  # of the 65,536 that a user namespace usually has


def can_switch_user() -> bool:
    """Whether this is the machine's real root, with the powers to run code as someone else."""
    needed = (CAP_DAC_OVERRIDE, CAP_KILL, CAP_SETGID, CAP_SETUID, CAP_SETPCAP)
    return os.geteuid() == 0 and _has_every_id() and all(map(_has, needed))


def drop(switch_user: bool) -> None:
    """Give up every power, for good. The caller has applied Landlock.

    The kernel does not limit root's processes, so root's runs each take a user id of their own.
    They keep the power to pass file modes, since Python may live in root's private home folder;
    Landlock alone then decides which files they open.
    """
    kept = 0
    if switch_user:
        libc.prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP)
        _become(secrets.choice(SPARE_IDS))
        kept = 1 << CAP_DAC_OVERRIDE
    _set_capabilities(CAPABILITY_SETS.pack(kept, kept, kept, 0, 0, 0))
    if switch_user:
        libc.prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE)
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1)


def spare_id(number: int) -> int:
    """A user id that no account has."""
    spare = SPARE_IDS if _has_every_id() else SPARE_CONTAINER_IDS
    return spare[number % len(spare)]


def become_other_user(user: int, own: Sequence[Path]) -> None:
    """Become a user with no powers who owns only `own`."""
    for folder in own:
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, user, user)
    _become(user)
    drop(switch_user=False)


@contextmanager
def inspecting(user: int) -> Iterator[None]:
    """Let this thread read a run's details in /proc, which root in a container otherwise cannot."""
    if user not in SPARE_IDS or os.geteuid() != 0 or _has(CAP_SYS_PTRACE):
        yield
        return
    powers = _capabilities()
    group = libc.call("setfsgid", user)
    libc.call("setfsuid", user)
    try:
        _set_capabilities(powers)  # the change of id has just lowered them
        yield
    finally:
        libc.call("setfsuid", 0)
        libc.call("setfsgid", group)


def _become(user: int) -> None:
    death_signal = ctypes.c_int()
    libc.prctl(PR_GET_PDEATHSIG, ctypes.byref(death_signal))
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
    # A change of user resets both.
    libc.prctl(PR_SET_PDEATHSIG, death_signal.value)
    libc.prctl(PR_SET_DUMPABLE, 1)


def _has_every_id() -> bool:
    """False in a user namespace, such as a rootless container's."""
    id_map = Path("/proc/self/uid_map")
    return not id_map.exists() or id_map.read_text().split() == ["0", "0", "4294967295"]


def _has(power: int) -> bool:
    return bool(CAPABILITY_SETS.unpack(_capabilities())[0] >> power & 1)


def _capabilities() -> bytes:
    sets = ctypes.create_string_buffer(CAPABILITY_SETS.size)
    libc.call("capget", struct.pack("Ii", CAPABILITY_VERSION, 0), sets)
    return sets.raw


def _set_capabilities(sets: bytes) -> None:
    libc.call("capset", struct.pack("Ii", CAPABILITY_VERSION, 0), sets)
