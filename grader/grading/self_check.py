"""Checks a student's notebook in a fresh kernel, from what its own first cell carries."""

from base64 import b64decode
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.assignment import code
from grader.assignment.handout import Handout
from grader.assignment.model import Notebook
from grader.assignment.notebook_file import FileCell, read_cells
from grader.assignment.setup_cell import abridged
from grader.errors import GraderError
from grader.grading.reference import offer_files
from grader.grading.stub import LAYOUT, handout_of
from grader.grading.student import grade_notebook
from grader.grading.tries import Examiner, HandedIn
from grader.limits import Limits
from grader.planning.named_answers import Work
from grader.planning.planner import Materials, OwnFiles, Planner
from grader.planning.template import Template
from grader.results.scoring import listed
from grader.results.short_forms import Feedback
from grader.runner.local import LocalExecutor
from grader.submissions.files import Contents, list_beside
from grader.submissions.own_files import own_files
from grader.submissions.scripts import script_cells
from grader.text import decoded


def notebooks_for(path: Path) -> list[Path]:
    """What to run for a notebook, an exported script, or a folder or module at or below one."""
    if not path.exists() and path.with_suffix(".ipynb").exists():
        return [path.with_suffix(".ipynb")]
    if not path.is_dir() and (path.suffix != ".py" or not path.exists() or _is_stub(path)):
        return [path]
    above = list(path.resolve().parents)
    for folder in [path, *above] if path.is_dir() else above:
        if found := sorted(filter(_is_stub, folder.glob("[!.]*.ipynb"))):
            return found
    raise GraderError(
        f"The checks are in the notebook that you were given, and none was found for "
        f"{path.resolve()}. Put it back, even if you need not hand it in."
    )


def _is_stub(path: Path) -> bool:
    return b"grader.load(" in path.read_bytes()


def read_stub(path: Path) -> tuple[list[FileCell], Handout]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise GraderError(f"{path} cannot be read: {error.strerror}.") from None
    cells = [*script_cells(decoded(data))] if path.suffix == ".py" else read_cells(data, path)
    return cells, handout_of(cells)


def self_check(path: Path, named: Path | None = None) -> Feedback:
    """`named` is what the student asked to check, which may be a script beside the notebook."""
    cells, handout = read_stub(path)
    layout = LAYOUT.validate_json(handout.layout)
    if named and named != path and named.suffix == ".py" and named.is_file():
        cells = _as_answers(named, layout.notebook, handout) or cells
    keys = {key.question.name: key for key in handout.keys}
    notebook = replace(layout.notebook, questions=tuple(key.question for key in handout.keys))
    wanted = [module.id for module in notebook.modules]
    wanted += [name for question in notebook.questions for name in question.files]
    found = (name for name in wanted if (path.parent / name).is_file())
    work = Work(cells, {name: (path.parent / name).read_bytes() for name in found})
    with (
        TemporaryDirectory() as temporary,
        closing(LocalExecutor(confined=False, slots=1)) as executor,
    ):
        files = offer_files(executor, _given_files(handout, path.parent, Path(temporary)))
        planner = Planner(notebook, layout.limits, Materials(files), layout.baseline)
        # The student's own code on their own machine, which may need to download its data.
        examiner = Examiner(planner, keys, executor.run_with_network, path.parent)
        own = _beside(path, work, layout.limits, [*files, *wanted])
        graded = grade_notebook(examiner, HandedIn(work, own))
    missing = [f"`{name}`" for name in dict.fromkeys(wanted) if name not in work.files]
    notes = [f"Missing from what you must hand in: {listed(missing)}."] if missing else []
    for name in (name for name in handout.files if name.endswith(".py")):
        theirs, given = path.parent / name, decoded(b64decode(handout.files[name]))
        if theirs.is_file() and decoded(theirs.read_bytes()).split() != given.split():
            notes.append(
                f"Your changes to `{name}` were not used: grading runs it as it was given."
            )
    return Feedback(graded.questions, (*graded.repairs, *notes), has_all_files=not missing)


def _as_answers(script: Path, notebook: Notebook, handout: Handout) -> list[FileCell]:
    """Its cells, if it defines what the notebook asks for, and so stands in for the notebook."""
    known = (*handout.files, *(module.id for module in notebook.modules))
    if script.name in (Path(name).name for name in known):
        return []
    cells = [*script_cells(decoded(script.read_bytes()))]
    defined = set[str]().union(*(code.binds(code.parse(cell.source)) for cell in cells))
    template = Template(notebook)
    return cells if any(template.names_of(name) & defined for name in template.questions) else []


def _beside(path: Path, work: Work, limits: Limits, given: Iterable[str]) -> OwnFiles:
    """The notebook may lie among anything, so only what its code might name is looked at."""
    scripts = (file.read_text("utf-8", "replace") for file in path.parent.glob("*.py"))
    modules = (work.source(name) for name in work.files if name.endswith(".py"))
    text = "\n".join([*(abridged(cell.source) for cell in work.cells), *scripts, *modules])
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
