"""Whether this machine can confine a process."""

import sys
from dataclasses import dataclass
from functools import cache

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
            why_not="The sandbox needs Linux. Grade on Linux 5.13 or later (a virtual machine "
            f"or WSL 2 will do), {NO_SANDBOX}"
        )
    import py_landlock

    try:
        abi = py_landlock.get_abi_version()
    except py_landlock.LandlockError:
        return Enforcement(
            why_not="The sandbox needs Landlock, which this kernel or container does not offer. "
            f"Use Linux 5.13 or later with `landlock` in its `lsm=` boot option, {NO_SANDBOX}"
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
    return Enforcement(abi)
