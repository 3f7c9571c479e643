"""What runs on Gradescope: `python -m grader.interop.gradescope.autograder set-up|grade ROOT`.

`set-up` does the reference's runs while the image is built. `grade` replaces the results.json that
`run_autograder` has put in place, which says that the submission was not graded.
"""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from grader.course import Course
from grader.errors import GraderError
from grader.grading.batch import AssignmentGrader
from grader.grading.build import prepare, verified
from grader.grading.cache import Cache, program_key
from grader.grading.runs import Runs
from grader.interop.gradescope import results
from grader.interop.gradescope.container import COURSE, MANIFEST, Manifest
from grader.interop.gradescope.deadline import Clock, TimedReplay
from grader.kernel.program import Observations, Program
from grader.results.record import Verdict
from grader.runner.executor import Executor
from grader.runner.local import LocalExecutor
from grader.runner.replay import Replay
from grader.sandbox import OtherUser, probe
from grader.settings import Settings
from grader.submissions.files import Contents, open_files


class _KeptRuns(Runs):
    """Keeps even a run that went over a limit, since there is no time to try it again."""

    def __init__(self, executor: Executor, kept: Cache) -> None:
        super().__init__(executor, None)
        self._kept = kept

    def run(self, program: Program) -> Observations:
        key = program_key(program, self.executor.confined)
        if (observations := self._kept.get(key)) is None:
            observations = super().run(program)
            if not observations.fault:
                self._kept.put(key, observations)
        return observations


class Autograder:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        source = self._root / "source"
        self._manifest = TypeAdapter(Manifest).validate_json((source / MANIFEST).read_bytes())
        self._course = Course(source / COURSE, Settings(limits=self._manifest.limits))

    def set_up(self) -> None:
        with self._reference_runs(Replay) as runs:
            verified(self._course, self._manifest.assignment, runs)
        print(f"The reference is verified, in {runs.count} runs.")

    def grade(self) -> None:
        container, limits = self._manifest.container, self._manifest.limits
        signal.alarm(container.last_second)
        clock = Clock(time.monotonic() + container.run_seconds)
        with (
            self._reference_runs(partial(TimedReplay, clock=clock)) as reference,
            closing(Cache(None)) as in_memory,
            open_files(self._root / "submission", limits) as listing,
        ):
            prepared = prepare(self._course, self._manifest.assignment, reference)
            runs = _KeptRuns(reference.executor, in_memory)
            grader = partial(AssignmentGrader, prepared, limits, runs, with_manual=False)
            # A hidden check can show in any run that holds it, as in a note that it asks for a GPU.
            public = grader(public=True).grade(Contents(listing))
            full = grader().grade(Contents(listing))
            draft = self._root / "results" / "results.partial"
            questions, out_of_time = prepared.assignment.questions, clock.left <= 0
            draft.write_text(results.graded(questions, public, full, out_of_time))
            draft.replace(draft.with_suffix(".json"))
        for result in full.questions:
            print(f"{result.name}: {result.verdict}, {result.score:g} of {result.max_score:g}")
        if full.problem:
            print(f"Held: {full.problem}")
        both = (*public.questions, *full.questions)
        for fault in {q.note for q in both if q.verdict is Verdict.GRADER_FAULT}:
            print(f"Not graded: {fault}")
        print(f"Runs: {runs.count} of the submission, {reference.count} of the reference.")

    @contextmanager
    def _reference_runs(self, replay: Callable[[Program], Replay]) -> Iterator[Runs]:
        """The image may be built on another kind of machine, so each command probes its own."""
        print(f"Students' code runs {self._confinement()}.")
        executor = LocalExecutor(
            confined=True,
            slots=1,
            protected=[self._root],
            cache=self._course.cache,
            as_other_user=not probe().confined,
            replay=replay,
        )
        with closing(Cache(self._course.cache)) as cache, closing(executor):
            yield _KeptRuns(executor, cache)

    def _confinement(self) -> str:
        if probe().confined:
            return "in the sandbox"
        if OtherUser.closes_network():
            return "as another user, without the network"
        if self._manifest.container.allows_open_network:
            return "as another user, with the network open (no seccomp)"
        raise GraderError(
            "This container cannot close the network, since it cannot load a seccomp filter, so "
            "no code was run. Students' code could send out hidden inputs and the reference's "
            "answers. To accept that, export again with --allow-open-network."
        )


if __name__ == "__main__":
    command = {"set-up": Autograder.set_up, "grade": Autograder.grade}[sys.argv[1]]
    try:
        command(Autograder(Path(sys.argv[2])))
    except GraderError as error:
        sys.exit(f"Error: {error}")
