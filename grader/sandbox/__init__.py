"""Confining a process that runs a student's code, and holding it to its limits."""

from grader.sandbox.confinement import Sandbox, run_as_stranger
from grader.sandbox.enforcement import Enforcement, probe
from grader.sandbox.resources import exhausted
from grader.sandbox.trials import Guard, try_guards
from grader.sandbox.variables import environment
from grader.sandbox.watchdog import Watchdog

__all__ = [
    "Enforcement",
    "Guard",
    "Sandbox",
    "Watchdog",
    "environment",
    "exhausted",
    "probe",
    "run_as_stranger",
    "try_guards",
]
