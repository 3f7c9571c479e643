"""Follows the cells of a live kernel, and lets a given one wait for a blank answer."""

import sys
from collections.abc import Callable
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
        error, progress, names = sys.exception(), self._progress(), self._shell.user_ns
        if not (options.get("running_compiled_code") and isinstance(error, Exception)):
            self._show_traceback(*args, **options)
            return
        failure = describe(error, names, lambda frame: progress.is_own(frame, names))
        slip = failure.slip.text if failure.slip else ""
        if not (awaited := progress.awaited(progress.end_cell(error, names), failure)):
            self._show_traceback(*args, **options)
            # "Run all" stops here, before the check that would have said so.
            if (
                note := progress.unrun((), [failure.raised.missing] if failure.raised else ())
                or slip
            ):
                _show(note)
            return
        self._excused = error
        for figure in open_figures():
            if figure not in self._figures:  # half drawn
                sys.modules["matplotlib.pyplot"].close(figure)
        answers = f"answer{'s' * (len(awaited) > 1)} to {naming(awaited)}"
        owner = owner_of(failure.slip.culprit, awaited) if failure.slip else None
        left = slip if owner and not progress.is_untouched(owner) else ""
        _show(f"○ This cell waits for your {answers}. {left or 'Run it again after that.'}")


def _show(note: str) -> None:
    import_module("IPython.display").display(Feedback(notes=(note,)))
