"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
from dataclasses import replace

import pytest

from grader.assignment import markers
from grader.assignment.folder import read_assignment
from grader.course import Course
from grader.demo.simulation import simulate_class
from tests.support import ROOT, Sample, run_grader

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
HELD_OUT = {"hidden/inputs/x.csv": "-1\n2\n3\n", "hidden/labels.csv": "0\n1\n1\n"}


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    return [text for kind, text in fenced if kind == language]


EXAMPLES = blocks("docs/authoring.md", "python") + blocks("docs/authoring-reference.md", "python")


@pytest.mark.parametrize("text", EXAMPLES, ids=len)
def test_an_example_assignment_builds_and_grades(tmp_path, text):
    sample = Sample.make(tmp_path, text, files=HELD_OUT)
    assert sample.run("build").stderr == ""
    [notebook] = read_assignment(sample.solution).notebooks
    answers = [cell for cell in notebook.cells if cell.role == "answer"]
    typed = {cell.id: markers.without_markers(cell.solution, cell.kind) for cell in answers}
    sample.submit("ann", [replace(c, source=typed.get(c.id, c.source)) for c in sample.stub()])
    sample.grade()
    automatic = sum(question.points for question in notebook.questions if not question.manual)
    assert sample.results()["ann"].score == automatic


@pytest.mark.parametrize("text", blocks("docs/modules.md", "python"), ids=["module", "file"])
def test_an_example_with_a_module_or_a_file_grades_a_simulated_class(tmp_path, text):
    [module] = blocks("docs/modules.md", "py")
    files = {"knn/model.py": module} if "answer=" in text else {"predictions.csv": "1\n0\n1\n"}
    sample = Sample.make(tmp_path, text, files=files)
    assert sample.run("build").stderr == ""
    sample.run("grade", "hw", simulate_class(Course(tmp_path), read_assignment(sample.solution)))
    verdicts = [result.questions[0].verdict for result in sample.results().values()]
    assert verdicts[0] == "correct"
    assert "not_attempted" in verdicts
    assert ("wrong" in verdicts) == ("%%mistake" in text)


def test_the_readmes_question_gives_the_feedback_shown(tmp_path):
    question, attempt = blocks("README.md", "python")
    sample = Sample.make(tmp_path, "import grader, numpy as np\n# ---\n" + question).build()
    path = sample.submit("ann", {"def D_m": attempt})
    assert [sample.run("check", path, status=1).stdout] == blocks("README.md", "text")


@pytest.mark.parametrize(
    ("page", "attempt"),
    [
        ("values", {"def softmax": "def softmax(z): return np.exp(z) / np.exp(z).max()"}),
        ("models", {"model =": "model = make_pipeline(StandardScaler(), SVC())"}),
    ],
)
def test_a_comparison_gives_the_message_shown(tmp_path, page, attempt):
    [text], [message] = (blocks(f"docs/{page}.md", kind) for kind in ("python", "text"))
    sample = Sample.make(tmp_path, text).build()
    told = sample.run("check", sample.submit("ann", attempt), status=1).stdout
    assert message.strip() in " ".join(told.split())


def test_the_instructors_commands(tmp_path):
    run_grader("init", "my-course", cwd=tmp_path)
    sample = Sample(tmp_path / "my-course", "example")
    lines = "".join(blocks("docs/instructors.md", "")[1:]).splitlines()
    for _, command, *arguments in (shlex.split(line, comments=True) for line in lines):
        if command not in ("login", "pull", "push", "review"):  # these have tests of their own
            sample.run(command, *arguments)
            sample.submit("ann", {"def mse": "def mse(y, p): return np.mean((y - p) ** 2)"})
    assert (tmp_path / "next-year/solutions/example").is_dir()
    assert re.search(r"ann.*1\.5", (sample.root / "grades.csv").read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_settings(page, tmp_path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    for settings in blocks(page, "toml"):
        (tmp_path / "course.toml").write_text(settings)
        assert Course.find(tmp_path).settings != Course(tmp_path).settings


def test_the_example_as_text_builds(tmp_path):
    [text] = blocks("docs/authoring.md", "py")
    (sample := Sample(tmp_path)).solution.mkdir(parents=True)
    (sample.solution / "hw.py").write_text(text)
    assert "1 mistake caught" in sample.run("build").stdout
