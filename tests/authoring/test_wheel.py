"""The wheel beside a stub: what it holds, how the first cell finds it, and handing it back in."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import zipfile
from contextlib import closing, nullcontext
from importlib import metadata
from pathlib import Path

import pytest

from grader.assignment import setup_cell
from grader.grading.wheel import STUDENTS_NEED, wheel_name
from tests.support import RIGHT, TINY, Sample, answered

pytestmark = pytest.mark.xdist_group("wheel")

JUDGED = TINY + "@value.judge\ndef near(got, expected):\n    return abs(got - expected) < 0.5\n"
# Runs cells as a notebook would. With a second argument it is Colab, and uploads those files.
NOTEBOOK = """
import json, shutil, sys, types
from IPython import InteractiveShell
for uploads in map(json.loads, sys.argv[2:]):
    files = types.SimpleNamespace(upload=lambda: [shutil.copy(path, ".") for path in uploads])
    sys.modules["google.colab"] = types.SimpleNamespace(files=files)
for source in json.loads(sys.argv[1]):
    if not InteractiveShell.instance().run_cell(source).success:
        break
"""
# IPython 7 on Python 3.13: its autoreload needs `imp`, which is gone.
OLD_IPYTHON = """
import sys
class Finder:
    def find_spec(name, *_):
        if name == "imp":
            raise ModuleNotFoundError("No module named 'imp'")
        if name == "IPython.extensions.autoreload":
            from imp import reload
sys.meta_path.insert(0, Finder)
"""


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Sample.make(tmp_path_factory.mktemp("wheel"), JUDGED).build()


@pytest.fixture(scope="module")
def wheel(sample):
    return sample.stub_path.with_name(wheel_name())


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """A Python with only the packages that the wheel asks for, and without mlgrader."""
    root = tmp_path_factory.mktemp("student")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root], check=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": root}))
    wanted, seen = [*STUDENTS_NEED], set()
    while wanted:
        for package in metadata.distributions(name=wanted.pop()):
            if package.name not in seen:
                seen.add(package.name)
                lines = (line for line in package.requires or () if "extra ==" not in line)
                wanted += (re.split(r"[^\w.-]", line)[0] for line in lines)
                for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                    if not (packages / top).exists():
                        (packages / top).symlink_to(package.locate_file(top))
    return root / "bin/python"


def in_notebook(python, folder, cells, *uploads):
    sources = [getattr(cell, "source", cell) for cell in cells]
    command = [python, "-c", NOTEBOOK, *map(json.dumps, (sources, *uploads))]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_it_holds_no_solution_and_asks_for_nothing_of_the_staffs(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert not any(b"np.mean((y - predicted)" in archive.read(n) for n in archive.namelist())
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
    [package] = metadata.distributions(path=[str(wheel)])
    assert {re.split("[<>=]", line)[0] for line in package.requires} == STUDENTS_NEED


def test_a_build_replaces_only_a_wheel_that_differs(sample, wheel):
    content, written = wheel.read_bytes(), wheel.stat().st_mtime_ns
    older = wheel.with_name("mlgrader-0.0.1-py3-none-any.whl")
    older.write_text("### BEGIN SOLUTION")
    assert f"the checks run from {wheel.name}" in sample.run("build").stdout
    assert (wheel.stat().st_mtime_ns, older.exists()) == (written, False)
    wheel.write_bytes(content[:1000])
    sample.build()
    assert wheel.read_bytes() == content


def test_on_a_laptop_the_checks_run_from_the_wheel(sample, wheel, python, tmp_path):
    cells = answered(sample.stub(), RIGHT)
    (tmp_path / wheel.name).write_bytes(wheel.read_bytes()[:1000])  # a download that was cut short
    assert f"Put it in {tmp_path}, and run" in in_notebook(python, tmp_path, cells)
    shutil.copy(wheel, tmp_path / wheel.name.replace(".whl", " (1).whl"))
    elsewhere = "import os; os.mkdir('other'); os.chdir('other')"
    shown = in_notebook(python, tmp_path, [cells[0], elsewhere, *cells[1:]])
    assert "✓ Double" in shown
    assert "✓ Total" in shown  # by its judge, in another process


def test_on_colab_the_first_cell_asks_for_it(sample, wheel, python, tmp_path):
    cells = answered(sample.stub(), RIGHT)
    assert "RuntimeError" in (cancelled := in_notebook(python, tmp_path, cells, []))
    assert "Run this cell again, and upload that file." in cancelled.splitlines()[-1]
    shown = in_notebook(python, tmp_path, cells, [str(wheel)])
    assert "Upload it below" in shown
    assert "✓ Total" in shown

    (drive := tmp_path / "content/drive/MyDrive").mkdir(parents=True)
    shutil.move(tmp_path / wheel.name, drive)
    mounted = cells[0].source.replace('"/content', f'"{tmp_path}/content')
    with zipfile.ZipFile(tmp_path / "mlgrader-0.0.12-py3-none-any (3).whl", "w") as older:
        older.writestr("grader/__init__.py", "")  # nearer, and downloaded later
    shown = in_notebook(python, tmp_path, [mounted], [])
    assert "The checks are ready" in shown
    assert "Upload" not in shown


def test_on_colab_a_module_is_said_to_be_at_risk_and_reloads(python, tmp_path):
    text = (
        'import grader\nfrom tools import f\n# ---\nq = grader.question("f", answer="tools.py")\n'
    )
    module = {"tools.py": "def f():\n    return 1  # SOLUTION\n"}
    built = Sample.make(tmp_path, text + "@q.check\ndef c(): return f()", files=module).build()
    setup, given, check = built.stub()
    edit = "open('tools.py', 'w').write('def f(): return 1')"
    shown = in_notebook(
        python, built.stub_path.parent, [setup, given, OLD_IPYTHON, edit, check], []
    )
    assert "Colab deletes `tools.py`" in shown
    assert "✓ F" in shown


@pytest.mark.parametrize(
    ("lack", "advice"),
    [
        ("sys.modules['pydantic'] = None", "RuntimeError: The checks need pydantic 2."),
        ("sys.version_info = (3, 10)", "RuntimeError: This notebook needs Python 3.11"),
    ],
)
def test_the_first_cell_names_what_a_laptop_lacks(sample, python, lack, advice):
    command = [python, "-c", f"import sys; {lack}\n{sample.stub()[0].source}"]
    done = subprocess.run(command, cwd=sample.stub_path.parent, capture_output=True, text=True)
    assert advice in done.stderr


def test_installed_it_runs_the_check_command_and_no_other(sample, wheel, python, tmp_path):
    def grader(*words):
        command = [python, "-m", "grader", *words]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    shutil.unpack_archive(wheel, tmp_path / "installed", "zip")
    checked = grader("check", Sample(tmp_path).submit("me", answered(sample.stub(), RIGHT)))
    assert (checked.returncode, checked.stdout.count("✓")) == (0, 2), checked.stderr
    assert "only for `grader check`" in grader("init", "course").stderr


def test_handed_back_in_it_is_neither_run_nor_noted_nor_stored_again(sample, wheel):
    forged = sample.submit("ann", RIGHT, {"notes.txt": ""}).with_name(f"ann_1_2_{wheel.name}")
    with zipfile.ZipFile(forged, "w") as archive:
        archive.writestr("grader/__init__.py", "raise SystemExit")
    shutil.copy(forged, forged.with_name(wheel.name))
    forged.with_name("notes.txt").unlink()
    for student in ("bob", "cat", "dan"):
        notebook = sample.submit(student, RIGHT | {"TOTAL =": f"TOTAL = 7  # {student}"})
        with zipfile.ZipFile(notebook.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(notebook, "hw/hw.ipynb")
            archive.write(wheel, f"hw/{wheel.name}")
        notebook.unlink()
    sample.grade()
    assert {(r.score, r.repairs, r.problem) for r in sample.results().values()} == {(10, (), "")}
    with sample.gradebook() as book:
        kept = {each.student.id: each.read() for each in book.contenders("hw")}
    assert list(kept["ann"]) == ["work/hw.ipynb"]
    assert kept["bob"]["bob.zip"] == (sample.submissions / "bob.zip").read_bytes()
    assert ".whl" not in sample.report("ann") + sample.report("bob")
    with closing(sqlite3.connect(sample.root / "gradebook.db")) as db:
        [size] = db.execute("SELECT sum(length(data)) FROM blobs").fetchone()
    assert size < 1.2 * wheel.stat().st_size


@pytest.mark.parametrize("statuses", [[0], [1, 0], [1, 1]])
def test_without_it_the_first_cell_installs_only_from_the_address(monkeypatch, statuses):
    commands, pin = [], f"numpy=={metadata.version('numpy')}\n"

    def pip(command, **options):
        pins = Path(command[-1]).read_text() if "--constraint" in command else ""
        commands.append((command[4], pin in pins))
        return subprocess.CompletedProcess(command, statuses[len(commands) - 1], "", "offline")

    numpy = [metadata.distribution("numpy")]
    monkeypatch.setattr(metadata, "distributions", lambda name="": [] if name else numpy)
    monkeypatch.setattr("subprocess.run", pip)
    address = "git+https://example.org/mlgrader.git"
    cell = setup_cell.write(setup_cell.Label("hw", "hw.ipynb", ("a",)), "1:", address)
    with pytest.raises(RuntimeError, match="offline") if all(statuses) else nullcontext():
        exec(cell, {})
    assert commands == [(address, n == 0) for n in range(len(statuses))]
