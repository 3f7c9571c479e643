import pytest

from grader.submissions import Piece
from tests.submissions.lesson import ALIGNER, code

GIVEN = "'data/points.csv'"


def mended(*sources):
    alignment = ALIGNER.align([code(source) for source in sources])
    own = [p.source for p in alignment.order if isinstance(p, Piece) and p.origin is not None]
    return own, [repair for repair in alignment.repairs if repair.startswith("Cell")]


@pytest.mark.parametrize(
    "path",
    [
        '"/content/points.csv"',
        '"/content/drive/My Drive/été/Points.csv"',
        r'"C:\Users\ann\new\points.csv"',
        r'r"D:\ml\points.csv"',
        r'"data\\points.csv"',
        '"../data/points.csv"',
        '"points.csv"',
        '"/content/" + "points.csv"',
        'os.path.join("/content", "points.csv")',
    ],
)
def test_a_foreign_path_is_rewritten(path):
    own, repairs = mended(f"%matplotlib inline\né = 1; table = read({path})")
    assert own == [f"%matplotlib inline\né = 1; table = read({GIVEN})"]
    assert len(repairs) == 1
    assert repairs[0].endswith("was read as `data/points.csv`.")


@pytest.mark.parametrize("use", ['base + "points.csv"', 'f"{base}/points.csv"', "join(base, name)"])
def test_a_folder_in_a_variable_is_followed(use):
    own, _ = mended('base = "/content/drive/"\nname = "points.csv"', f"table = read({use})")
    assert own[1] == f"table = read({GIVEN})"


def test_line_numbers_and_path_objects_are_kept():
    (own,), _ = mended('path = (Path("/content")\n    / "points.csv")\nlast = 1')
    names = {}
    exec(own, names)
    assert names["path"].as_posix() == "data/points.csv"
    assert own.split("\n")[2] == "last = 1"


@pytest.mark.parametrize(
    "source",
    [
        'table = read("./data/points.csv")',
        'table = read(os.path.join("data", "points.csv"))',
        'def load(folder):\n    return read(join(folder, "points.csv"))',
        'table = read("/content/other.csv")',
        'table.to_csv("out/points.csv")\nagain = read("out/points.csv")',
        'kind = "data"',
    ],
)
def test_other_paths_are_left_alone(source):
    assert mended(source) == ([source], [])


def test_a_path_that_cannot_be_followed_is_named():
    source = 'home = "/content/drive"\ndef load(folder):\n    return read(folder + "/points.csv")'
    assert mended(source) == (
        [source],
        ["Cell 1: `/content/drive` is not on the grading computer. Change it to `data`."],
    )
