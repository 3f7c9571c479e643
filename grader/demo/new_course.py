"""Makes a course folder with one small assignment to copy from."""

from pathlib import Path

from grader.assignment.notebook_file import FileCell, write_cells
from grader.errors import GraderError

_SETTINGS = """\
# Every key is optional.

# Where a stub's first cell installs mlgrader from, on Colab for example.
# package = "git+https://HOST/PATH/mlgrader.git"

# timezone = "Europe/London"

# [late]
# percent_per_day = 10
# max_percent = 50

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
    for part in ("solutions", "exercises", "reports"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "course.toml").write_text(_SETTINGS, encoding="utf-8")
    with (folder / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write("\n" * bool(ignored.tell()) + _IGNORED)
    if not has_assignments:
        (folder / "solutions/example").mkdir()
        write_cells(folder / "solutions/example/example.ipynb", _EXAMPLE)
