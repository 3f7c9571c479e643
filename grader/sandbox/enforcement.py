"""Whether this machine can confine a process."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

NO_SANDBOX = "or pass --no-sandbox to run the notebooks with all of your own access."
NOTIFY_API_LEVEL = 5  # libseccomp's number for "this kernel and library can supervise calls"


@dataclass(frozen=True)
class Enforcement:
    landlock_abi: int = 0
    why_not: str = ""

    @property
    def confined(self) -> bool:
        return not self.why_not


@cache
def probe() -> Enforcement:
    if sys.platform != "linux":
        return Enforcement(
            why_not="The sandbox needs Linux 5.13 or later. Grade in WSL 2 on Windows, or in a "
            f"Linux virtual machine on a Mac, {NO_SANDBOX}"
        )
    import py_landlock

    try:
        abi = py_landlock.get_abi_version()
    except py_landlock.LandlockError:
        return Enforcement(
            why_not="The sandbox needs Landlock, which this kernel or container does not offer. "
            "Use Linux 5.13 or later with `landlock` in its `lsm=` boot option. In WSL, run "
            "`wsl --update`. In place of a container, use a Linux virtual machine, " + NO_SANDBOX
        )
    try:
        import pyseccomp

        has_seccomp = pyseccomp.get_api() >= NOTIFY_API_LEVEL
    except (ImportError, OSError, RuntimeError):
        has_seccomp = False
    if not has_seccomp:
        return Enforcement(
            abi,
            "The sandbox needs seccomp filters and libseccomp 2.5 or later. Install it "
            f"(`apt install libseccomp2` or `dnf install libseccomp`), {NO_SANDBOX}",
        )
    from grader.sandbox.landlock import SIGNAL_ABI

    if abi < SIGNAL_ABI and _is_supervised():
        return Enforcement(
            abi,
            "Before Linux 6.12 the sandbox must supervise system calls, and another program "
            "already does. In WSL, run `wsl --update` or turn off `networkingMode=mirrored`. "
            f"Elsewhere, use a newer kernel, {NO_SANDBOX}",
        )
    return Enforcement(abi)


def _is_supervised() -> bool:
    """A process can have only one supervisor. A filter cannot be removed, so a child tries it."""
    if "Seccomp:\t0" in Path("/proc/self/status").read_text():
        return False
    trial = (
        "from pyseccomp import *; f = SyscallFilter(ALLOW); f.add_rule(NOTIFY, 'acct'); f.load()"
    )
    return subprocess.run([sys.executable, "-P", "-c", trial], capture_output=True).returncode != 0
