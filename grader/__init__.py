"""An autograder for machine-learning notebook exercises.

Students call `check`. Authors call `question`, and `watch`, `figures` and `copy_data` in checks.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.kernel.authoring import question
    from grader.kernel.figures import figures
    from grader.kernel.live import check, is_grading, load
    from grader.kernel.plain_data import copy_data
    from grader.kernel.watch import watch

__all__ = ["check", "copy_data", "figures", "is_grading", "load", "question", "watch"]

# Loaded on first use, so that `grader --help` does not wait for NumPy.
_HOMES = {
    "check": "live",
    "copy_data": "plain_data",
    "figures": "figures",
    "is_grading": "live",
    "load": "live",
    "question": "authoring",
    "watch": "watch",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module(f"grader.kernel.{_HOMES[name]}"), name)


if "IPython" in sys.modules:
    import_module("grader.kernel.authoring").set_up_shell()
