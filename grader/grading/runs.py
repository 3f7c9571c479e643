"""Runs each distinct program once, however many students wrote it."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TypeVar

from grader.course import Course
from grader.errors import GraderError
from grader.grading.cache import Cache, program_key
from grader.kernel.program import Observations, Program
from grader.runner.executor import Executor
from grader.runner.local import LocalExecutor
from grader.runner.replay import is_repeatable
from grader.sandbox import probe

Item = TypeVar("Item")
Done = TypeVar("Done")

# Threads that wait for a twin's run hold no kernel, so there are more threads than kernels.
_THREADS_PER_SLOT = 3
_unsure: ContextVar[list[Observations]] = ContextVar("unsure")
_log = logging.getLogger(__name__)


class Runs:
    def __init__(self, executor: Executor, cache: Cache | None) -> None:
        self.executor = executor
        self.count = 0  # notebooks that really ran
        self.cache = cache
        self._lock = threading.Lock()
        self._running: dict[str, Future[Observations]] = {}

    def run(self, program: Program) -> Observations:
        observations = self._once(program)
        if not is_repeatable(observations):
            _unsure.get([]).append(observations)
        return observations

    @contextmanager
    def noting_unrepeatable(self) -> Iterator[list[Observations]]:
        """Collects this thread's runs that might go differently another time."""
        token = _unsure.set(unsure := list[Observations]())
        try:
            yield unsure
        finally:
            _unsure.reset(token)

    def _once(self, program: Program) -> Observations:
        if self.cache is None:
            return self._execute(program)
        key = program_key(program, self.executor.confined)
        mine: Future[Observations] = Future()
        with self._lock:
            future = self._running.setdefault(key, mine)
        if future is mine:
            try:
                if (observations := self.cache.get(key)) is None:
                    observations = self._execute(program)
                    if is_repeatable(observations):
                        self.cache.put(key, observations)
                mine.set_result(observations)
            except BaseException as error:
                mine.set_exception(error)
            with self._lock:
                del self._running[key]
        return future.result()

    def each(
        self, work: Callable[[Item], Done], items: Iterable[Item], are_large: bool = False
    ) -> Iterator[Done]:
        """Yields results as they finish, with only a few items in hand at a time."""
        width, waiting = (1 if are_large else _THREADS_PER_SLOT) * self.executor.slots, iter(items)
        with ThreadPoolExecutor(width) as pool:
            try:
                pending = {pool.submit(work, item) for item in islice(waiting, width)}
                while pending:
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    pending |= {pool.submit(work, item) for item in islice(waiting, len(done))}
                    for future in done:
                        yield future.result()
            except BaseException:
                self.executor.stop()
                raise

    def in_order(self, jobs: Sequence[Callable[[], Done]]) -> list[Done]:
        """Does them side by side."""
        done = dict(self.each(lambda n: (n, jobs[n]()), range(len(jobs))))
        return [done[number] for number in range(len(jobs))]

    def _execute(self, program: Program) -> Observations:
        with self._lock:
            self.count += program.is_notebook
        started = time.monotonic()
        observations = self.executor.run(program)
        seconds = time.monotonic() - started
        _log.info("Ran %d steps in %.1f s. %s", len(program.steps), seconds, observations.fault)
        return observations


@contextmanager
def open_runs(
    course: Course,
    *,
    jobs: int | None = None,
    confined: bool | None = None,
    protected: Sequence[Path] = (),
    cluster: str | None = None,
    start_early: bool = False,
) -> Iterator[Runs]:
    """`confined` None means confined where that can be enforced.

    `start_early` is for a caller that will probably run something.
    """
    if confined and not cluster and not probe().confined:
        raise GraderError(f"Students' code cannot be confined on this machine. {probe().why_not}")
    protected = [course.root, *protected]
    local = LocalExecutor(
        confined=probe().confined if confined is None else confined,
        slots=jobs,
        protected=protected,
        cache=course.cache,
    )
    executor = _on_cluster(cluster, local, protected) if cluster else local
    with closing(executor), closing(Cache(course.cache)) as cache:
        if start_early and not cluster:
            local.start_early()
        yield Runs(executor, cache)


def _on_cluster(address: str, local: LocalExecutor, protected: Sequence[Path]) -> Executor:
    if not find_spec("distributed"):
        raise GraderError("--cluster needs Dask. To add it: pip install distributed")
    from grader.runner.cluster import ClusterExecutor

    return ClusterExecutor(address, local, protected)
