"""Where judges run: `python -m grader.results.judge_process`. It ends when its input closes."""

import faulthandler
import math
import numbers
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import chdir, suppress
from functools import cache
from typing import Any

import numpy as np

from grader.results.judges import JudgeCall, Ruling
from grader.results.tiers import as_metric
from grader.values import to_python

_LONGEST_MESSAGE = 2000
_LEAST_MEMORY = 4 * 2**30
# These say that the judge or the machine is at fault, whatever the value.
_NOT_THE_VALUES_FAULT = (ImportError, NameError, OSError, MemoryError, SystemExit)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):  # a judge may print, or stop at a `breakpoint()`
        os.dup2(nowhere, descriptor)
    _limit_memory()
    while requests.peek(1):
        request: JudgeCall = pickle.load(requests)
        # Its timer needs no interpreter lock, and still fires if the grader has been killed.
        faulthandler.dump_traceback_later(request.seconds, exit=True, file=sys.stderr)
        ruling = _ruling(request)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(ruling, replies)
        replies.flush()


def _limit_memory() -> None:
    """`got - expected` makes a table of n * n, if a student returns a column for a row."""
    if sys.platform == "linux":
        import resource

        most = max(_LEAST_MEMORY, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def _ruling(request: JudgeCall) -> Ruling:
    try:
        with chdir(request.folder), np.errstate(all="ignore"):
            answer = _function(request.source)(to_python(request.got), to_python(request.expected))
        earned, message = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, "")
        message = str(message or "")[:_LONGEST_MESSAGE]
        if request.wants_metric:
            return _measurement(earned, message)
        if not isinstance(earned, numbers.Real | np.bool_) or math.isnan(earned):
            return Ruling(
                failure=f"returned {earned!r:.60}, which is neither a bool nor a fraction"
            )
        if not -1e-9 <= (fraction := float(earned)) <= 1 + 1e-9:
            failure = f"returned {fraction:.10g}, which is not between 0 and 1"
            return Ruling(failure=failure, undecided=fraction > 1)
        return Ruling(round(fraction, 8), message)
    except (Exception, SystemExit) as error:
        failure = f"raised {type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
        return Ruling(failure=failure, undecided=isinstance(error, _NOT_THE_VALUES_FAULT))


def _measurement(number: object, message: str) -> Ruling:
    metric = as_metric(number)
    is_bool = isinstance(number, bool | np.bool_)
    if metric is None and (not is_bool or number):  # `False` rejects the value
        failure = f"returned {number!s:.60}, which is not a finite number"
        return Ruling(failure=failure, undecided=is_bool)
    return Ruling(message=message, metric=metric)


@cache
def _function(source: str) -> Callable[[Any, Any], Any]:
    names: dict[str, Any] = {}
    exec(source, names)
    function: Callable[[Any, Any], Any] = list(names.values())[-1]
    return function


if __name__ == "__main__":
    main()
