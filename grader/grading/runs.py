"""Runs each distinct program once, however many students wrote it."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TypeVar

from grader.course import Course
from grader.errors import GraderError
from grader.grading.cache import Cache, program_key
from grader.runner.executor import Executor
from grader.runner.local import LocalExecutor
from grader.runner.program import Observations, Program
from grader.sandbox import probe

Item = TypeVar("Item")
Done = TypeVar("Done")

# Threads that wait for a twin's run hold no kernel, so there are more threads than kernels.
_THREADS_PER_SLOT = 3


class Runs:
    def __init__(self, executor: Executor, cache: Cache | None) -> None:
        self.executor = executor
        self.count = 0  # programs that really ran
        self._cache = cache
        self._lock = threading.Lock()
        self._running: dict[str, Future[Observations]] = {}

    def run(self, program: Program) -> Observations:
        if self._cache is None:
            return self._execute(program)
        key = program_key(program, self.executor.confined)
        mine: Future[Observations] = Future()
        with self._lock:
            future = self._running.setdefault(key, mine)
        if future is mine:
            try:
                if (observations := self._cache.get(key)) is None:
                    observations = self._execute(program)
                    if observations.repeatable:
                        self._cache.put(key, observations)
                mine.set_result(observations)
            except BaseException as error:
                mine.set_exception(error)
            with self._lock:
                del self._running[key]
        return future.result()

    def each(self, work: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
        """Yields results as they finish, with only a few items in hand at a time."""
        width, waiting = _THREADS_PER_SLOT * self.executor.slots, iter(items)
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

    def all(self, programs: Sequence[Program]) -> list[Observations]:
        """In the order given."""
        done = dict(self.each(lambda n: (n, self.run(programs[n])), range(len(programs))))
        return [done[number] for number in range(len(programs))]

    def _execute(self, program: Program) -> Observations:
        with self._lock:
            self.count += 1
        return self.executor.run(program)


@contextmanager
def local_runs(
    course: Course,
    *,
    jobs: int | None = None,
    confined: bool | None = None,
    protected: Sequence[Path] = (),
) -> Iterator[Runs]:
    """Runs on this machine. `confined` None means confined where that can be enforced."""
    if confined and not probe().confined:
        raise GraderError(
            f"Students' code cannot be confined on this machine. {probe().why_not}\n"
            "To run it unconfined, with all of your own access, add --no-sandbox."
        )
    executor = LocalExecutor(
        confined=probe().confined if confined is None else confined,
        slots=jobs,
        protected=[course.root, *protected],
        cache=course.cache,
    )
    with closing(Cache(course.cache)) as cache, closing(executor):
        yield Runs(executor, cache)
