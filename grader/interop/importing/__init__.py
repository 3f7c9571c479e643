"""Turns nbgrader and Otter assignments into ours. docs/switching.md has the rules.

An old test is a list of statements. One that compares a student's value with a fixed one becomes a
value check, whose judge is that same statement. Every other statement runs as it was written.

1. `reading` turns either tool's notebook into a `Draft`.
2. `converting.candidates` picks, from the text, the comparisons that a check could make.
3. `converting.confirming` runs the reference, and takes back those that do not work.
4. `converting.writing` writes the draft as a solution notebook.
"""

from grader.interop.importing.importer import Imported, import_assignment
from grader.interop.importing.reading.finding import find_sources

__all__ = ["Imported", "find_sources", "import_assignment"]
