"""Checks a student's notebook in a fresh kernel, from what its own first cell carries."""

from base64 import b64decode
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.assignment.handout import Handout
from grader.assignment.notebook_file import FileCell, read_cells
from grader.assignment.setup_cell import abridged
from grader.errors import GraderError
from grader.grading.reference import offer_files
from grader.grading.stub import LAYOUT, handout_of
from grader.grading.student import grade_notebook
from grader.grading.tries import Examiner, HandedIn
from grader.limits import Limits
from grader.planning.planner import Materials, OwnFiles, Planner
from grader.results.short_forms import Feedback
from grader.runner.local import LocalExecutor
from grader.submissions.files import Contents, list_beside
from grader.submissions.own_files import own_files


def read_stub(path: Path) -> tuple[list[FileCell], Handout]:
    try:
        cells = read_cells(path.read_bytes(), path)
    except OSError as error:
        raise GraderError(f"{path} cannot be read: {error.strerror}.") from None
    return cells, handout_of(cells)


def self_check(path: Path) -> Feedback:
    cells, handout = read_stub(path)
    layout = LAYOUT.validate_json(handout.layout)
    keys = {key.question.name: key for key in handout.keys}
    notebook = replace(layout.notebook, questions=tuple(key.question for key in handout.keys))
    with (
        TemporaryDirectory() as temporary,
        closing(LocalExecutor(confined=False, slots=1)) as executor,
    ):
        files = offer_files(executor, _given_files(handout, path.parent, Path(temporary)))
        planner = Planner(notebook, layout.limits, Materials(files), layout.baseline)
        # The student's own code on their own machine, which may need to download its data.
        examiner = Examiner(planner, keys, executor.run_with_network, path.parent)
        graded = grade_notebook(
            examiner, HandedIn(cells, _beside(path, cells, layout.limits, files))
        )
    return Feedback(graded.questions, graded.repairs)


def _beside(path: Path, cells: list[FileCell], limits: Limits, given: Iterable[str]) -> OwnFiles:
    """The notebook may lie among anything, so only what its code might name is looked at."""
    scripts = (file.read_text("utf-8", "replace") for file in path.parent.glob("*.py"))
    text = "\n".join([*(abridged(cell.source) for cell in cells), *scripts])
    listing = list_beside(path, lambda name: name.partition(".")[0] in text, limits)
    return own_files(Contents(listing), path.name, text, list(given), limits)[0]


def _given_files(handout: Handout, beside: Path, temporary: Path) -> dict[str, Path]:
    files = {}
    for number, (name, data) in enumerate(handout.files.items()):
        files[name] = temporary / str(number)
        files[name].write_bytes(b64decode(data))
    for name in handout.large_files:
        files[name] = (beside / name).resolve()
        if not files[name].is_file():
            raise GraderError(f"The notebook needs `{name}`. Put that file beside it.")
    return files
