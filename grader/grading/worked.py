"""Writes worked solutions: the exercise as built, with the reference's answers typed in."""

from dataclasses import replace

from grader.assignment import markers
from grader.assignment.model import Assignment, Cell, Role
from grader.assignment.notebook_file import FileCell, read_cells, write_cells
from grader.course import Course
from grader.grading.stub import write_files

_ENDING = "-solutions.ipynb"
_BANNER = FileCell("markdown", "> **Worked solutions.** This is not the notebook to hand in.")


def write_worked(course: Course, assignment: Assignment) -> None:
    """It starts from the stubs, so it holds no hidden check, variant or hidden file."""
    folder = course.worked(assignment.name)
    modules = {m.id: markers.without_markers(m.solution, "code") for m in assignment.modules}
    write_files(folder, assignment, modules, _ENDING)
    for notebook in assignment.notebooks:
        stub = course.exercise(assignment.name) / notebook.name
        setup, *given = read_cells(stub.read_bytes())
        cells = (_solved(*pair) for pair in zip(given, notebook.cells, strict=True))
        write_cells(folder / f"{stub.stem}{_ENDING}", [setup, _BANNER, *cells])


def _solved(given: FileCell, cell: Cell) -> FileCell:
    if cell.role is not Role.ANSWER:
        return given
    source = markers.without_markers(cell.solution, cell.kind)
    return replace(given, source=source, attachments=cell.attached_to(source))
