"""`grader demo`, on part of the bundled course."""

import shutil
from importlib import util

from typer.testing import CliRunner

from grader.cli.app import app
from tests.support import ROOT, Sample


def test_the_demo_without_tensorflow(tmp_path, monkeypatch):
    for name in ("first_network", "gradient_descent"):
        shutil.copytree(ROOT / "solutions" / name, tmp_path / "bundled" / name)
    monkeypatch.setattr("grader.demo.simulation._bundled", lambda: tmp_path / "bundled")
    monkeypatch.setattr("grader.demo.simulation.STUDENTS", 6)
    find_spec = util.find_spec
    monkeypatch.setattr(
        util, "find_spec", lambda n, *a: None if n == "tensorflow" else find_spec(n, *a)
    )
    real = Sample.make(tmp_path / "course")
    (real.root / "gradebook.db").write_text("real")
    monkeypatch.chdir(real.root)

    for _ in range(2):  # the second replaces the first
        result = CliRunner().invoke(app, ["demo"])
        assert result.exit_code == 0, result.output
    assert "Left out first_network. To add it: pip install tensorflow" in result.output
    assert "demo/reports/gradient_descent/index.html" in result.output
    students = Sample(real.root / "demo", "gradient_descent").export()
    scores = [student["score"] for student in students.values()]
    assert len(scores) == 6
    assert students["s01"]["score"] == students["s01"]["max_score"] > min(scores)
    assert (real.root / "gradebook.db").read_text() == "real"
