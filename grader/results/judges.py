"""Calls an author's judge in place of the comparison."""

import math
import numbers
import threading
from collections.abc import Callable
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from grader.values import Value, to_python

_working_folder = threading.Lock()


class JudgeError(Exception):
    """The judge raised, or returned something that is no verdict."""


def judge(source: str, got: Value, expected: Value, folder: Path) -> tuple[float, str]:
    """The fraction earned and the judge's message. It runs in `folder`, to read hidden/."""
    try:
        with _working_folder, chdir(folder), np.errstate(all="ignore"):
            answer = _function(source)(to_python(got), to_python(expected))
    except Exception as error:
        raise JudgeError(f"raised {type(error).__name__}: {error}") from error
    fraction, message = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, "")
    if not isinstance(fraction, numbers.Real | np.bool_) or math.isnan(fraction):
        raise JudgeError(f"returned {fraction!r:.60}, which is neither a bool nor a fraction")
    if not -1e-9 <= float(fraction) <= 1 + 1e-9:
        raise JudgeError(f"returned {fraction}, which is not between 0 and 1")
    return round(float(fraction), 8), str(message or "")


@cache
def _function(source: str) -> Callable[[Any, Any], Any]:
    names: dict[str, Any] = {}
    exec(source, names)
    function: Callable[[Any, Any], Any] = list(names.values())[-1]
    return function
