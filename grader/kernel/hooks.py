"""Follows the cells of a live kernel, and lets a given one wait for a blank answer."""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from grader.kernel.calling import describe
from grader.kernel.causes.checked import owner_of
from grader.kernel.progress import Progress
from grader.libraries.matplotlib import open_figures
from grader.results.scoring import naming
from grader.results.short_forms import Feedback


class Hooks:
    def __init__(self, shell: Any, progress: Callable[[], Progress]) -> None:
        self._shell, self._progress = shell, progress
        self._figures: list[Any] = []  # that were open before the cell
        self._excused: BaseException | None = None
        self._show_traceback, shell.showtraceback = shell.showtraceback, self._on_error
        shell.events.register("pre_run_cell", self._before)
        shell.events.register("post_run_cell", self._after)

    def _before(self, info: Any) -> None:
        self._figures, self._excused = list(open_figures()), None
        self._progress().start_cell(info.raw_cell, getattr(info, "cell_id", None))

    def _after(self, result: Any) -> None:
        if result is None:
            return
        self._progress().end_cell(
            result.error_before_exec or result.error_in_exec, self._shell.user_ns
        )
        if result.error_in_exec is self._excused:
            result.error_in_exec = None  # so that "Run all" goes on, as grading does

    def _on_error(self, *args: Any, **options: Any) -> None:
        error, note = sys.exception(), ""
        if options.get("running_compiled_code") and isinstance(error, Exception):
            with suppress(Exception):  # a fault of ours must not hide the student's traceback
                note = self._explain(error)
        if error is None or error is not self._excused:
            self._show_traceback(*args, **options)
        if note:
            import_module("IPython.display").display(Feedback(notes=(note,)))

    def _explain(self, error: Exception) -> str:
        """Also excuses the error, if its cell only waits for an answer."""
        progress, names = self._progress(), self._shell.user_ns
        failure = describe(error, names, lambda frame: progress.is_own(frame, names))
        slip = failure.slip.text if failure.slip else ""
        if not (awaited := progress.awaited(progress.end_cell(error, names), failure)):
            # "Run all" stops here, before the check that would have said so.
            missing = [failure.raised.missing] if failure.raised else []
            return progress.why_outdated((), missing) or slip
        for figure in open_figures():
            if figure not in self._figures:  # half drawn
                sys.modules["matplotlib.pyplot"].close(figure)
        answers = f"answer{'s' * (len(awaited) > 1)} to {naming(awaited)}"
        owner = owner_of(failure.slip.culprit, awaited) if failure.slip else None
        left = slip if owner and not progress.is_untouched(owner) else ""
        self._excused = error
        return f"○ This cell waits for your {answers}. {left or 'Run it again after that.'}"
