"""Turns nbgrader and Otter assignments into ours. docs/switching.md has the rules.

`nbgrader` and `otter` read a source as a `Draft`. `conversion` runs the reference to decide which
of its tests' comparisons can become value checks, and `writing` makes the notebook.
"""

from grader.interop.importing.importer import Imported, import_assignment
from grader.interop.importing.sources import find_sources

__all__ = ["Imported", "find_sources", "import_assignment"]
