"""What Gradescope gives one submission, and the limits that keep a run inside it."""

from dataclasses import dataclass, replace

from grader.limits import Limits

# The zip's files that are read there.
MANIFEST = "mlgrader.json"
COURSE = "course"

# For the grader and the fork server, which share the container with the kernel.
_RESERVED_MB = 256
# Decoding takes the grader several times the size of what it reads.
_MEMORY_PER_FILE_MB = 12
_MEMORY_PER_VALUE_MB = 48


@dataclass(frozen=True)
class Container:
    """As set on Gradescope, which does not tell the autograder."""

    minutes: float
    memory_mb: int
    allows_open_network: bool = False  # the author's choice, for where it cannot be closed

    @property
    def run_seconds(self) -> float:
        """When students' code must have ended, so that there is time to score it."""
        return 0.85 * 60 * self.minutes

    @property
    def last_second(self) -> int:
        """When the grader itself gives up, before Gradescope would give a zero."""
        return int(0.95 * 60 * self.minutes)

    def fit(self, limits: Limits) -> Limits:
        return replace(
            limits,
            memory_mb=min(limits.memory_mb, self.memory_mb - _RESERVED_MB),
            file_mb=min(limits.file_mb, self.memory_mb // _MEMORY_PER_FILE_MB),
            value_mb=min(limits.value_mb, self.memory_mb // _MEMORY_PER_VALUE_MB),
        )


@dataclass(frozen=True)
class Manifest:
    assignment: str
    container: Container
    limits: Limits
