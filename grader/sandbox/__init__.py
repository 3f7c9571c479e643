"""Confining a process that runs a student's code, and holding it to its limits."""

from grader.sandbox.confinement import Confinement, Sandbox
from grader.sandbox.enforcement import Enforcement, probe
from grader.sandbox.other_user import OtherUser
from grader.sandbox.resources import exhausted
from grader.sandbox.trials import try_guards
from grader.sandbox.variables import environment
from grader.sandbox.watchdog import Watchdog

__all__ = [
    "Confinement",
    "Enforcement",
    "OtherUser",
    "Sandbox",
    "Watchdog",
    "environment",
    "exhausted",
    "probe",
    "try_guards",
]
