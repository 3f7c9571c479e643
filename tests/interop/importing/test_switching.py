"""A class that handed in the old tool's stubs, graded by the real commands."""

import zipfile

import pytest

from grader.assignment.notebook_file import read_cells
from grader.course import Course
from grader.errors import GraderError
from grader.grading.stub import handout_of
from grader.interop.importing import import_assignment
from tests.interop.importing import nbgrader_course, otter_course
from tests.interop.importing.old_notebooks import filled, nbgrader_stub, notebook, otter_stub, save
from tests.support import Sample

pytestmark = pytest.mark.xdist_group("switching")


def scores(result):
    return {q.name: q.score for q in result.questions if not q.manual and q.score < q.max_score}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def switch(root, source):
    sample, before = Sample(root), snapshot(root / "old")
    (root / "solutions").mkdir()
    sample.said = sample.run("import", source, "--name", "hw")
    assert snapshot(root / "old") == before
    return sample


@pytest.fixture(scope="module")
def from_nbgrader(tmp_path_factory):
    root, course = tmp_path_factory.mktemp("nbgrader"), nbgrader_course
    course.write_source(root / "old/source/ps")
    sample = switch(root, root / "old")
    answers = {who: course.RIGHT | s.answers for who, s in course.STUDENTS.items()} | {"blank": {}}
    for name, text in course.NOTEBOOKS.items():
        for who, typed in answers.items():
            save(sample.submissions / who / name, filled(nbgrader_stub(notebook(text)), typed))
    sample.grade()
    return sample, sample.results()


def test_nbgrader_scores(from_nbgrader):
    _, results = from_nbgrader
    students = nbgrader_course.STUDENTS
    assert {who: scores(results[who]) for who in students} == {
        who: student.loses for who, student in students.items()
    }


def test_nbgrader_stubs_cause_no_noise(from_nbgrader):
    _, results = from_nbgrader
    assert {who: result.repairs for who, result in results.items() if result.repairs} == {}
    attempted = [q.name for q in results["blank"].questions if q.verdict != "not_attempted"]
    assert attempted == ["total_uses_evens"]  # which nbgrader too gives to a blank stub
    manual = {q.name: q.verdict for q in results["right"].questions if q.manual}
    assert manual == dict.fromkeys(nbgrader_course.MANUAL, "needs_marking")


def test_import_counts_each_kind(from_nbgrader):
    sample, _ = from_nbgrader
    assert "18 questions (2 manual), 23 points; 10 value checks, 9 assertions" in sample.said.stdout
    [warning] = sample.said.stderr.splitlines()
    assert "cell 8: the untouched stub earns points" in warning
    assert "move the question" not in warning  # it is a second test of the answer above


def test_a_failed_comparison_is_explained(from_nbgrader):
    _, results = from_nbgrader
    [question] = [q for q in results["far"].questions if q.name == "spread_close"]
    assert "where the tolerance is 0.001" in question.checks[-1].detail.reason


def test_new_stubs_hide_what_was_hidden(from_nbgrader):
    sample, _ = from_nbgrader
    sample.build()
    stubs = [read_cells(path.read_bytes()) for path in sample.stub_path.parent.glob("*.ipynb")]
    shipped = repr([(cells, handout_of(cells)) for cells in stubs])
    assert "evens(1)" in shipped
    for secret in ("evens(4)", "8642", "0.14252797", "outliers", "axis label", "np.std"):
        assert secret not in shipped


def test_an_existing_assignment_is_left_alone(from_nbgrader):
    sample, _ = from_nbgrader
    before = snapshot(sample.solution)
    with pytest.raises(GraderError, match="already exists"):
        import_assignment(Course(sample.root), "hw", sample.root / "old/source/ps", runs=None)
    assert snapshot(sample.solution) == before


@pytest.mark.parametrize(
    ("kind", "messages"),
    [
        ("DOCTESTS", {"right": "Well drawn.", "wrong": "Draw from the uniform distribution."}),
        ("FUNCTIONS", {"integer": "Give a float.", "right": ""}),
    ],
)
def test_otter_scores_and_messages_from_exported_zips(tmp_path, kind, messages):
    master, right, students = (
        getattr(otter_course, kind + part) for part in ("", "_RIGHT", "_STUDENTS")
    )
    for name, text in otter_course.FILES.items():
        save(tmp_path / "old" / name, text)
    sample = switch(tmp_path, save(tmp_path / "old/hw.ipynb", notebook(master)))
    stub = otter_stub(notebook(master.replace("seed = 5", "seed = 9")))
    sample.submissions.mkdir()
    for who, typed in ({w: right | s.answers for w, s in students.items()} | {"blank": {}}).items():
        with zipfile.ZipFile(sample.submissions / f"{who}.zip", "w") as archive:
            archive.write(save(tmp_path / "hw.ipynb", filled(stub, typed)), "hw.ipynb")
            archive.writestr("__zip_filename__", "hw_2026_03_03T09_05_41_123456.zip")
            archive.writestr(".OTTER_LOG", b"\x80\x04")
    sample.grade()
    results = sample.results()
    assert {who: scores(results[who]) for who in students} == {
        who: student.loses for who, student in students.items()
    }
    assert {who: result.repairs for who, result in results.items() if result.repairs} == {}
    assert {q.verdict for q in results["blank"].questions} == {"not_attempted"}
    assert not (sample.solution / "held_out.txt").exists()
    for message in filter(None, messages.values()):
        assert all((message in sample.report(who)) == (message == m) for who, m in messages.items())
