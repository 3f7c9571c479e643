"""What it takes to run programs, here or on a cluster."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

from grader.kernel.program import Observations, Program


class Cancelled(Exception):
    """The command is stopping."""


class Executor(Protocol):
    slots: int  # how many programs run at a time
    confined: bool

    def offer(self, sources: Mapping[str, Path]) -> None:
        """Says where the file with each digest can be read, should a run need it."""

    def run(self, program: Program) -> Observations:
        """May be called from any number of threads."""

    def run_with_network(self, program: Program, collect: Callable[[Path], None]) -> Observations:
        """Runs trusted code here, unconfined, and shows `collect` the folder that it leaves."""

    def stop(self) -> None:
        """Makes every run, in progress or to come, raise at once."""

    def close(self) -> None: ...
