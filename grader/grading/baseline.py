"""What the reference's own run says about how to run everyone else's."""

import math
from dataclasses import dataclass, field

_SLOWER_THAN_REFERENCE = 20


@dataclass(frozen=True)
class Baseline:
    protected: tuple[str, ...]  # names that given cells make and no answer rebinds
    changeable: tuple[str, ...] = ()  # those of them that the reference changes in place
    runs_on: tuple[str, ...] = ()  # answer cells that seed the random streams themselves
    frameworks_run_on: tuple[str, ...] = ()  # cells from the author's framework seed onwards
    seconds: dict[str, float] = field(default_factory=dict)  # by cell id or "question/check"
    states: dict[str, dict[str, str]] = field(default_factory=dict)  # random states, by cell id


def allowance(reference_seconds: float) -> float:
    """Rounded up to a power of two, so that timing noise rarely changes a program."""
    return float(2 ** math.ceil(math.log2(max(8, _SLOWER_THAN_REFERENCE * reference_seconds))))
