"""`grader demo`, on part of the bundled course."""

import re
import shutil
from importlib import util

from typer.testing import CliRunner

from grader.cli.app import app
from grader.demo.simulation import SAMPLE
from tests.support import ROOT, Sample


def test_the_demo_without_its_libraries(tmp_path, monkeypatch):
    for name in ("first_network", "forests", "gradient_descent"):
        shutil.copytree(ROOT / "solutions" / name, tmp_path / "bundled" / name)
    monkeypatch.setattr("grader.demo.simulation._bundled", lambda: tmp_path / "bundled")
    monkeypatch.setattr("grader.demo.simulation.STUDENTS", 6)
    find_spec = util.find_spec
    monkeypatch.setattr(
        util,
        "find_spec",
        lambda n, *a: None if n in ("tensorflow", "sklearn") else find_spec(n, *a),
    )
    real = Sample.make(tmp_path / "course")
    (real.root / "gradebook.db").write_text("real")
    monkeypatch.chdir(real.root)

    for _ in range(2):  # the second replaces the first
        result = CliRunner().invoke(app, ["demo", "--all"])
        assert result.exit_code == 0, result.output
    assert "Left out first_network. To add it: pip install tensorflow" in result.output
    assert "Left out forests. To add it: pip install scikit-learn" in result.output
    assert "demo/reports/gradient_descent/index.html" in result.output
    students = Sample(real.root / "demo", "gradient_descent").export()
    scores = [student["score"] for student in students.values()]
    assert len(scores) == 6
    assert students["s01"]["score"] == students["s01"]["max_score"] > min(scores)
    assert (real.root / "gradebook.db").read_text() == "real"


CONTEST = """
import grader, numpy as np
# ---
q = grader.question("contest", files=["entry.csv"])

@q.check(hidden=True, tiers={0.5: 0.5, 0.9: 1})
def accuracy():
    return np.mean(np.loadtxt("entry.csv") == np.arange(200) % 2)
"""


def test_the_demo_grades_a_sample_and_ranks_its_contest(tmp_path, monkeypatch):
    assert {*SAMPLE} < {path.name for path in (ROOT / "solutions").iterdir()}
    bundled = Sample.make(tmp_path / "bundled", CONTEST, files={"entry.csv": "0\n1\n" * 100})
    shutil.copytree(bundled.solution, bundled.solution.with_name("other"))
    monkeypatch.setattr("grader.demo.simulation._bundled", lambda: bundled.solution.parent)
    monkeypatch.setattr("grader.demo.simulation.SAMPLE", ["hw"])
    monkeypatch.setattr("grader.demo.simulation.STUDENTS", 6)
    result = CliRunner().invoke(app, ["demo", str(folder := tmp_path / "demo")])
    assert result.exit_code == 0, result.output
    assert [path.name for path in (folder / "reports").iterdir()] == ["hw"]
    assert "For all 2 assignments, run it again with --all." in result.output
    page = folder / "hw-leaderboard.html"
    assert page.as_uri() in result.output
    assert len(set(re.findall(r">(0\.\d+)<", page.read_text()))) >= 4
