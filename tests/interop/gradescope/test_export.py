import io
import subprocess
import zipfile
from importlib.metadata import version

import pytest

from grader.assignment.folder import read_assignment
from grader.course import Course
from grader.errors import GraderError, VerificationError
from grader.interop.gradescope.container import Container
from grader.interop.gradescope.export import export_autograder
from grader.interop.gradescope.requirements import constraints, requirements
from tests.support import TINY, Sample

pytestmark = pytest.mark.xdist_group("gradescope")


def wheel_files(content):
    with zipfile.ZipFile(io.BytesIO(content)) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist()}


def test_the_command_says_what_to_enter(site):
    assert "autograder's points to 12" in site.exported
    assert "Why (3)" in site.exported
    assert "--output" in site.sample.run("export", "hw", "--to", "gradescope", status=2).stderr


def test_no_more_minutes_than_gradescope_gives(tmp_path):
    options = ("--to", "gradescope", "--output", "hw.zip", "--minutes", 41)
    assert "40" in Sample.make(tmp_path).run("export", "hw", *options, status=2).stderr


def test_the_wheel_is_the_package_alone_from_either_kind_of_install(site):
    [wheel] = (site.root / "source").glob("*.whl")
    files = wheel_files(wheel.read_bytes())
    assert {name.partition("/")[0] for name in files} == {
        "grader",
        f"mlgrader-{version('mlgrader')}.dist-info",
    }
    assert not [name for name in files if name.endswith((".ipynb", ".pyc"))]

    script = (
        "import sys; sys.path.append(sys.argv[1])\n"
        "from grader.grading.wheel import wheel_bytes\n"
        "sys.stdout.buffer.write(wheel_bytes())"
    )
    python = f"{site.root}-python/venv/bin/python"
    again = subprocess.check_output([python, "-I", "-c", script, site.variables["PYTHONPATH"]])
    assert wheel_files(again) == files


def required_by(root, imports, files=None):
    folder = Sample.make(root, f"{imports}\n{TINY}", files=files).solution
    return requirements(read_assignment(folder), {name: folder / name for name in files or ()})


def test_imported_packages_are_pinned_and_ours_is_never_named(tmp_path):
    files = {"helper.py": "import yaml", "h5py.py": ""}
    lines = required_by(tmp_path, "import keras, h5py, helper", files)
    for name in ("numpy", "keras", "tensorflow", "PyYAML", "scipy"):
        assert f"{name}=={version(name)}" in lines
    assert not [line for line in lines if line.startswith(("h5py", "pytest"))]
    assert f"traitlets=={version('traitlets')}" in constraints()
    assert "mlgrader" not in "".join([*lines, *constraints()])


def test_a_private_package_is_not_asked_for_by_name(tmp_path, monkeypatch):
    info = tmp_path / "packages" / "coursekit-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: coursekit\nVersion: 1.0\n")
    (info / "top_level.txt").write_text("coursekit\n")
    (info / "direct_url.json").write_text('{"url": "file:///coursekit", "dir_info": {}}')
    monkeypatch.syspath_prepend(info.parent)
    with pytest.raises(GraderError, match="stranger's package"):
        required_by(tmp_path / "course", "import coursekit")
    assert "coursekit" not in "".join(constraints())


def export(sample, output, minutes=10, memory_mb=768):
    return export_autograder(Course.find(sample.root), "hw", output, Container(minutes, memory_mb))


def test_the_zip_goes_nowhere_that_students_get(site):
    with pytest.raises(GraderError, match="holds the solutions"):
        export(site.sample, site.sample.stub_path.with_suffix(".zip"))


def test_a_reference_that_does_not_fit_is_reported(tmp_path):
    sample = Sample.make(tmp_path, f"room = len(bytes(600 << 20))\n{TINY}")
    with pytest.raises(VerificationError, match="--memory-mb"):
        export(sample, tmp_path / "hw.zip")
    [warning] = export(sample, tmp_path / "hw.zip", minutes=1e-6, memory_mb=2048).warnings
    assert "--minutes" in warning


def test_a_bonus_an_assignments_own_limits_and_an_open_network(tmp_path):
    text = TINY.replace("points=6", "points=6, bonus=True, seconds=200")
    sample = Sample.make(tmp_path, text, "[assignments.hw.limits]\ncells = 77")
    done = sample.run(
        "export", "hw", "--to", "gradescope", "--output", "hw.zip", "--allow-open-network"
    )
    assert "autograder's points to 4," in done.stdout
    assert "Up to 6 bonus points" in done.stdout
    assert "`seconds=` allow 200 s" in done.stderr
    with zipfile.ZipFile(tmp_path / "hw.zip") as archive:
        assert b'"cells": 77' in archive.read("mlgrader.json")
        assert b'"allows_open_network": true' in archive.read("mlgrader.json")
