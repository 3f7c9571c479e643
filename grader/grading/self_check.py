"""Checks a student's notebook in a fresh kernel, from what its own first cell carries."""

from base64 import b64decode
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.assignment.notebook_file import FileCell, read_cells
from grader.checks.handout import Handout
from grader.errors import GraderError
from grader.grading.planner import Materials, Planner
from grader.grading.reference import offer_files
from grader.grading.stub import LAYOUT, handout_of
from grader.grading.student import GraderFault, NotebookGrader
from grader.results.short_forms import Feedback
from grader.runner.local import LocalExecutor


def read_stub(path: Path) -> tuple[list[FileCell], Handout]:
    try:
        cells = read_cells(path.read_bytes())
    except OSError as error:
        raise GraderError(f"{path} cannot be read: {error.strerror}.") from None
    except GraderError as error:
        raise GraderError(f"{path} {error}.") from None
    return cells, handout_of(cells)


def self_check(path: Path) -> Feedback:
    cells, handout = read_stub(path)
    layout = LAYOUT.validate_json(handout.layout)
    keys = {key.question.name: key for key in handout.keys}
    with (
        TemporaryDirectory() as temporary,
        closing(LocalExecutor(confined=False, slots=1)) as executor,
    ):
        files = offer_files(executor, _given_files(handout, path.parent, Path(temporary)))
        planner = Planner(layout.notebook, layout.limits, Materials(files), layout.baseline)
        # The student's own code on their own machine, which may need to download its data.
        grader = NotebookGrader(planner, keys, executor.run_with_network, path.parent)
        helpers = (file for file in path.parent.glob("*.py") if file.name not in files)
        modules = {file.name: file.read_text("utf-8-sig", errors="replace") for file in helpers}
        try:
            graded = grader.grade(cells, modules)
        except GraderFault as fault:
            raise GraderError(str(fault)) from None
    return Feedback(graded.questions, graded.repairs)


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
