"""The commands as a new user meets them."""

import os
import re
import shutil
import sys

import pexpect
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from grader.cli.app import app
from grader.errors import GraderError
from grader.sandbox import Enforcement, probe
from tests.support import RIGHT, TINY, Sample, run_grader


@pytest.mark.parametrize("command", get_command(app).commands)
def test_help_has_an_example(command):
    assert f"Example: grader {command}" in CliRunner().invoke(app, [command, "--help"]).output


def test_version(tmp_path):
    assert run_grader("--version", cwd=tmp_path).stdout.startswith("mlgrader 0.")


def test_from_init_to_export(tmp_path):
    assert "grader init" in run_grader("build", cwd=tmp_path, status=2).stderr
    run_grader("init", "course", cwd=tmp_path)
    assert "already a course" in run_grader("init", "course", cwd=tmp_path, status=2).stderr
    sample = Sample(tmp_path / "course", "example")
    assert "grader build example" in sample.run("status").stdout
    assert "1 mistake caught, 1 alternative accepted" in sample.run("build").stdout
    assert "grader grade example SUBMISSIONS" in sample.run("status").stdout

    sample.submit("ann", {"def mse": "def mse(y, p):\n    return np.square(y - p).mean()"})
    (sample.submissions / "bo.ipynb").write_text("Dear professor,")
    graded = run_grader("grade", "example", "../submissions", cwd=sample.root / "solutions")
    assert "bo: `bo.ipynb` is not a notebook" in graded.stdout
    assert "\x1b" not in graded.stdout + graded.stderr
    assert sample.export()["ann"]["score"] == 2
    assert "grader review" in sample.run("status").stdout
    sample.run("override", "example", "bo", "mse", "--score", "1", "--why", "sent by email")
    assert "grader export example" in sample.run("status").stdout


def test_one_students_folder_or_zip_is_not_taken_for_a_class(tmp_path):
    sample = Sample.make(tmp_path).build()
    work, folder = sample.submit("ann", RIGHT), tmp_path / "bo@example.org"
    folder.mkdir()
    shutil.copy(work, folder / "hw.ipynb")
    (folder / "helpers.py").write_text("X = 1")
    sample.run("grade", "hw", folder)
    sample.run("grade", "hw", shutil.make_archive(tmp_path / "cy", "zip", folder))
    assert list(sample.export()) == ["bo@example.org", "cy"]
    shutil.copy(sample.stub_path, sample.submissions)  # a stray stub does not make a class one
    sample.grade()
    assert len({sample.export()[who]["score"] for who in ("ann", "bo@example.org", "cy")}) == 1


def test_mistakes_on_the_command_line(tmp_path):
    sample = Sample.make(tmp_path, name="homework")
    sample.submissions.mkdir()
    for arguments, message in {
        "build homewrk": "Did you mean `homework`?",
        "grade submissions": "Name the assignment first",
        "grade solutions/homework/homework.ipynb absent": "no folder or zip at",
        "grade homework submissions": "There are no submissions in",
        "grade homework": "homework",
        "grade homework --worksheet a.csv": "goes with SUBMISSIONS",
        "demo solutions": "is not empty",
        "init course.toml/inside": "Not a directory",
    }.items():
        assert message in sample.run(*arguments.split(), status=2).stderr
    assert not (tmp_path / "gradebook.db").exists()


def test_an_empty_course(tmp_path):
    (tmp_path / "solutions").mkdir()
    assert "no assignments" in run_grader("status", cwd=tmp_path).stdout
    assert "no assignments" in run_grader("build", cwd=tmp_path, status=2).stderr


def test_a_reference_that_fails_here_grades_nobody(tmp_path):
    sample = Sample.make(tmp_path).build()
    sample.submit("ann", RIGHT)
    sample.write("import absent_package\n" + TINY)
    error = sample.grade(status=2).stderr
    assert "Nobody was graded" in error
    assert "absent_package" in error
    sample.write(TINY + "@q.check\ndef free():\n    return 1")
    assert "scores would be wrong" in sample.grade(status=2).stderr
    assert not (tmp_path / "gradebook.db").exists()
    sample.write(TINY + "# ---\n%%mistake Forgiven now.\nTOTAL = 7.0")
    assert "this mistake loses no points" in sample.grade().stderr


def test_without_confinement_grading_needs_the_flag(tmp_path, monkeypatch):
    sample = Sample.make(tmp_path)
    monkeypatch.chdir(tmp_path)
    unconfined = Enforcement(0, "This is not Linux.")
    assert probe().confined and not unconfined.confined
    monkeypatch.setattr("grader.grading.runs.probe", lambda: unconfined)
    assert CliRunner().invoke(app, ["build"]).exit_code == 0
    sample.submit("ann", RIGHT)
    refusal = CliRunner().invoke(app, ["grade", "hw", "submissions"]).exception
    assert isinstance(refusal, GraderError)
    assert "This is not Linux." in str(refusal)
    assert CliRunner().invoke(app, ["grade", "hw", "submissions", "--no-sandbox"]).exit_code == 0
    assert sample.export()["ann"]["score"] == 10


def test_an_assignment_of_two_notebooks(tmp_path):
    from grader.assignment.notebook_file import read_cells, write_cells
    from tests.support import answered, cells

    sample = Sample.make(tmp_path)
    second = (
        'import grader\n# ---\nWORD = "kernel"  # SOLUTION\n# ---\nq = grader.question("word")\n'
    )
    write_cells(sample.solution / "two.ipynb", cells(second + "@q.check\ndef c(): return WORD"))
    sample.build()
    stub = read_cells((sample.stub_path.parent / "two.ipynb").read_bytes())
    for student in ("ann", "bo"):
        (sample.submissions / student).mkdir(parents=True)
        write_cells(
            sample.submissions / student / "b.ipynb", answered(stub, {"WORD": "WORD = 'kernel'"})
        )
    write_cells(sample.submissions / "ann/a.ipynb", answered(sample.stub(), RIGHT))
    assert "bo: " in sample.grade().stdout
    assert {who: s["score"] for who, s in sample.export().items()} == {"ann": 11, "bo": 1}


def test_a_terminal_gets_a_progress_bar(tmp_path):
    sample = Sample.make(tmp_path).build()
    sample.submit("ann", RIGHT)
    arguments = ["-m", "grader", "grade", "hw", "submissions"]
    for extra, coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
        environment = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", **extra}
        shown = pexpect.spawn(sys.executable, arguments, 120, cwd=tmp_path, env=environment).read()
        assert b"Grading hw" in shown
        assert b"1/1" in shown
        assert bool(re.search(rb"\x1b\[3\d[;m]", shown)) == coloured


def test_shell_completion(tmp_path):
    asking = {"_GRADER_COMPLETE": "complete_bash", "COMP_WORDS": "grader gr", "COMP_CWORD": "1"}
    assert run_grader(cwd=tmp_path, env=os.environ | asking).stdout.split() == ["grade"]


def test_a_fault_of_the_grader_is_never_a_zero(tmp_path, monkeypatch):
    sample = Sample.make(tmp_path).build()
    sample.submit("ann", RIGHT)
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as broken:
        broken.setattr("sys.executable", "/bin/false")
        result = CliRunner().invoke(app, ["grade", "hw", "submissions"])
    assert "and run the command again:\n  ann: A kernel could not be run" in result.output
    assert sample.export()["ann"]["score"] is None
    sample.run("grade", "hw")
    assert sample.export()["ann"]["score"] == 10
