"""What goes on between requests: rewriting reports, and comparing submissions."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from grader.errors import GraderError
from grader.review.jobs import run_job
from grader.review.similarity import Pair

_PAUSE_SECONDS = 1  # gathers a burst of key presses into one rewrite
_RETRY_SECONDS = 15


class ReportWriter:
    def __init__(self, root: Path) -> None:
        self.problem = ""  # why the files are behind the marks
        self._root = root
        self._owed: dict[str, set[str]] = {}
        self._lock = threading.Lock()

    def owe(self, assignment: str, students: Iterable[str]) -> None:
        with self._lock:
            self._owed.setdefault(assignment, set()).update(students)

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, every report is written, or GraderError says why not."""
        stop = threading.Event()

        def keep_up() -> None:
            while not stop.wait(_RETRY_SECONDS if self.problem else _PAUSE_SECONDS):
                self._write()
            self._write()

        thread = threading.Thread(target=keep_up)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
        if self.problem:
            raise GraderError(self.problem)

    def _write(self) -> None:
        with self._lock:
            owed, self._owed = self._owed, {}
        if not owed:
            return
        try:
            run_job("reports", self._root, {name: sorted(who) for name, who in owed.items()})
            self.problem = ""
        except (GraderError, OSError) as error:
            self.problem = f"The marks are saved, but the report files are out of date. {error}"
            for name, students in owed.items():
                self.owe(name, students)


@dataclass(frozen=True)
class CopySearch:
    attempts: dict[str, int] = field(default_factory=dict)  # those that were compared
    pairs: list[Pair] = field(default_factory=list)
    identical: list[list[str]] = field(default_factory=list)  # students with the same files
    problem: str = ""

    def is_identical(self, pair: Pair) -> bool:
        return any(set(pair.students) <= set(same) for same in self.identical)


class Comparer:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._done: dict[str, CopySearch] = {}
        self._busy = threading.Lock()

    def latest(self, assignment: str) -> CopySearch:
        return self._done.get(assignment, CopySearch())

    def catch_up(self, assignment: str, attempts: dict[str, int]) -> None:
        """Starts a comparison, unless these attempts have had one or another is under way."""
        if self.latest(assignment).attempts != attempts and self._busy.acquire(blocking=False):
            threading.Thread(target=self._compare, args=(assignment, attempts), daemon=True).start()

    def _compare(self, assignment: str, attempts: dict[str, int]) -> None:
        try:
            found = run_job("similarity", self._root, assignment, attempts)
            self._done[assignment] = TypeAdapter(CopySearch).validate_python(
                {"attempts": attempts, **found}
            )
        except (GraderError, OSError) as error:
            self._done[assignment] = CopySearch(attempts, problem=str(error))
        finally:
            self._busy.release()
