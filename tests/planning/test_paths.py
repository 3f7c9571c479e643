"""A path from the student's own computer finds the given file in the second try."""

import pytest

from tests.planning.lesson import HOLE, Lesson, answer, check, code, given

CELLS = (
    given("imports", "import glob, os\nimport numpy as np\nfrom pathlib import Path"),
    *(answer("q", HOLE, "table"), check("q")),
)
RIGHT = "table = np.loadtxt('data/points.csv')"
LESSON = Lesson(CELLS, {"q": RIGHT}, {"q": "table"}, {"data/points.csv": "1\n2\n"})


def graded(*sources):
    result = LESSON.grade([code(source) for source in (CELLS[0].stub, *sources)])
    return result.questions[0].score, result.repairs


@pytest.mark.parametrize(
    "path",
    [
        '"/content/points.csv"',
        '"/content/drive/My Drive/été/Points.csv"',
        r'r"D:\ml\points.csv"',
        r'"data\\points.csv"',
        '"../data/points.csv"',
        '"points.csv"',
        '"/content/" + "points.csv"',
        'os.path.join("/content", "points.csv")',
        'Path("/content") / "points.csv"',
        'fname="/content/points.csv"',
        'glob.glob("/content/data/*.csv")[0]',
    ],
)
def test_a_foreign_path_is_corrected(path):
    score, [repair] = graded(f"%matplotlib inline\né = 1; table = np.loadtxt({path})")
    assert score == 1
    assert "was read as `data/" in repair


def test_a_folder_that_is_known_only_as_the_code_runs():
    load = 'def load(folder):\n    return np.loadtxt(folder + "/points.csv")'
    assert graded('home = "/content/drive"', load, "table = load(home)") == (
        1,
        ("In a second try at “q”, `/content/drive/points.csv` was read as `data/points.csv`.",),
    )


def test_a_path_that_the_code_writes_to_is_left_alone():
    writes = 'os.mkdir("clean")\nout = "clean/points.csv"\nnp.savetxt(out, [{}])'
    read = "table = np.loadtxt(out) + np.loadtxt('/content/points.csv')"
    assert graded(writes.format("0, 0"), read)[0] == 1
    assert graded(writes.format("5, 5"), "table = np.loadtxt(out)") == (0, ())


def test_another_file_is_not_taken_for_it():
    assert graded("table = np.loadtxt('/content/other.csv')") == (0, ())
