"""Picks the files to grade out of whatever a student handed in."""

from collections.abc import Mapping

from grader.assignment.model import Assignment
from grader.assignment.notebook_file import read_cells
from grader.errors import GraderError
from grader.limits import Limits
from grader.submissions.model import Found


class Finder:
    def __init__(self, assignment: Assignment, limits: Limits) -> None:
        self._assignment = assignment
        self._limits = limits

    def find(self, files: Mapping[str, bytes]) -> Found:
        names = [name for name in files if name.endswith(".ipynb")]
        notebooks = {}
        for notebook in self._assignment.notebooks:
            name = notebook.name if notebook.name in names else next(iter(names), None)
            if name is None:
                return Found({}, problem="There is no notebook.")
            try:
                notebooks[notebook.name] = read_cells(files[name])
            except GraderError as error:
                return Found({}, problem=f"`{name}` {error}.")
        return Found(notebooks)
