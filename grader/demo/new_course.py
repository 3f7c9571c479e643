"""Makes a course folder: with one small assignment to copy from, or from last year's."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from grader.assignment.notebook_file import FileCell, write_cells
from grader.course import Course
from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.text import count

_SETTINGS = """\
# Every key is optional.

# Where a stub installs mlgrader from, if the wheel that came with it is missing.
# package = "git+https://HOST/PATH/mlgrader.git"

# timezone = "Europe/London"

# [late]
# percent_per_day = 10
# max_percent = 50
# free_days = 3

# [assignments.example]
# due = "2027-03-25 17:00"
"""
_IGNORED = "gradebook.db*\n.grader/\nreports/\nworked/\n.ipynb_checkpoints/\n"
_EXAMPLE = [
    FileCell("markdown", "# An example\n\nWrite `mse(y, predicted)`, the mean squared error."),
    FileCell("code", "import grader\nimport numpy as np\n\ny = np.array([1.0, 2.0, 4.0])"),
    FileCell(
        "code",
        """\
def mse(y, predicted):
    ### BEGIN SOLUTION
    return np.mean((y - predicted) ** 2)
    ### END SOLUTION""",
    ),
    FileCell(
        "code",
        """\
q = grader.question("mse", points=2, title="Mean squared error")

@q.check
def on_three_points():
    return mse(y, np.array([1.0, 4.0, 1.0]))

@q.check(hidden=True, cases=10)
def on_random_data(rng):
    return mse(rng.normal(size=20), rng.normal(size=20))""",
    ),
    FileCell(
        "code",
        """\
%%mistake This is the mean absolute error. Square each difference.
def mse(y, predicted):
    return np.mean(np.abs(y - predicted))""",
    ),
    FileCell(
        "code",
        """\
%%alternative
def mse(y, predicted):
    return sum((a - b) ** 2 for a, b in zip(y, predicted)) / len(y)""",
    ),
]


def init_course(folder: Path) -> None:
    """Adds to the folder, and replaces nothing in it."""
    if (folder / "course.toml").exists():
        raise GraderError(f"{folder} is already a course: it has a course.toml.")
    has_assignments = any(folder.glob("solutions/*"))
    _lay_out(folder, _SETTINGS)
    if not has_assignments:
        (folder / "solutions/example").mkdir()
        write_cells(folder / "solutions/example/example.ipynb", _EXAMPLE)


def init_next_course(folder: Path, old: Path) -> list[str]:
    """Copies the assignments, settings and rubrics. Returns what to tell the instructor."""
    if not ((old / "course.toml").is_file() or (old / "solutions").is_dir()):
        raise GraderError(f"{old} is not a course: it has no course.toml or solutions/.")
    last = Course.find(old)
    if folder.resolve().is_relative_to(last.root / "solutions"):
        raise GraderError(f"{folder} is inside the assignments that it would copy. Put it outside.")
    for part in ("course.toml", "solutions", "gradebook.db"):
        if (folder / part).exists():
            raise GraderError(f"{folder} already has {part}. Name a new folder.")
    settings, notes = _without_dates(last)
    folder.mkdir(parents=True, exist_ok=True)
    # Put together aside, so that a failure leaves nothing in the way of another try.
    with TemporaryDirectory(dir=folder, prefix=".") as aside:
        draft = Course(Path(aside))
        if (last.root / "solutions").is_dir():
            litter = shutil.ignore_patterns(".ipynb_checkpoints", "__pycache__")
            try:
                shutil.copytree(last.root / "solutions", draft.root / "solutions", ignore=litter)
            except shutil.Error as error:
                path, _, cause = error.args[0][0]
                raise GraderError(f"{path} cannot be copied: {cause}") from None
        with Gradebook.open(last) as theirs, Gradebook.open(draft) as book:
            rubrics = book.copy_rubrics(theirs)
        for made in draft.root.iterdir():
            made.rename(folder / made.name)
    _lay_out(folder, settings)
    copied = f"{count(len(last.assignments()), 'assignment')} and {count(rubrics, 'rubric')}"
    return [f"Made a course in {folder}, with the settings, {copied} of {last.root.name}.", *notes]


def _without_dates(last: Course) -> tuple[str, list[str]]:
    """Its course.toml, less what belongs to one class, and a note on each such thing."""
    import tomlkit

    path = last.root / "course.toml"
    text = path.read_text(encoding="utf-8-sig") if path.is_file() else _SETTINGS
    settings: Any = tomlkit.parse(text)
    reminders, notes = [], []
    for name, assignment in last.settings.assignments.items():
        if assignment.due:
            del settings["assignments"][name]["due"]
            reminders.append(f"Set `due` for {name!r}. It was {assignment.due:%A %Y-%m-%d %H:%M}.")
    if reminders:
        notes.append("Nothing is late until you set new due dates. course.toml lists the old ones.")
    if lms := settings.pop("lms", None):
        reminders += ["Put this back with the new course's number:"]
        reminders += tomlkit.dumps({"lms": lms.unwrap()}).splitlines()
        notes.append("[lms] named the old class, so it is now a comment in course.toml.")
    settings.pop("same_class", None)
    head = "".join(f"# {line}\n" for line in reminders) + "\n" * bool(reminders)
    return head + str(tomlkit.dumps(settings)), notes


def _lay_out(folder: Path, settings: str) -> None:
    for part in ("solutions", "exercises", "reports"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "course.toml").write_text(settings, encoding="utf-8")
    with (folder / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write("\n" * bool(ignored.tell()) + _IGNORED)
