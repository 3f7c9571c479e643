"""Confining a process that runs a student's code, and holding it to its limits."""

from grader.sandbox.confinement import Sandbox
from grader.sandbox.enforcement import Enforcement, probe
from grader.sandbox.resources import exhausted
from grader.sandbox.variables import environment
from grader.sandbox.watchdog import Watchdog

__all__ = ["Enforcement", "Sandbox", "Watchdog", "environment", "exhausted", "probe"]
