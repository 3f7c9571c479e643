"""`seconds=` on a question, and the limits of one assignment."""

from dataclasses import replace

import pytest

from grader.assignment.folder import read_assignment
from grader.course import Course
from grader.errors import GraderError
from grader.grading.batch import grading_digest
from grader.kernel.program import RunCell, RunCheck
from grader.limits import Limits
from grader.planning.as_typed import as_typed
from grader.planning.baseline import Baseline
from grader.planning.match import Match
from grader.planning.planner import Materials, Planner
from tests.support import RIGHT, TINY, Sample

TIMED = TINY.replace("points=4", "points=4, seconds=300").replace(
    "points=6", "points=6, seconds=0.3"
)
OWN = "[limits]\nseconds = 20\ncells = 99\n[assignments.hw.limits]\n"


def test_which_steps_get_a_questions_seconds(tmp_path):
    [notebook] = read_assignment(Sample.make(tmp_path, TIMED).solution).notebooks
    planner = Planner(notebook, Limits(), Materials(), Baseline())
    cells = [*planner.solved().cells]
    cells.insert(2, replace(cells[0], source="print('mine')", id=None))
    cells.append(replace(cells[0], source="print('below')", id=None))
    steps = planner.plan(as_typed(Match(planner.template, cells)), {}).program.steps
    allowed = {step.source[:8]: step.seconds for step in steps if isinstance(step, RunCell)}
    assert [allowed[s] for s in ("def doub", "print('m", "TOTAL = ", "print('b")] == [
        300,
        300,
        0.3,
        10,
    ]
    checks = {step.call.name: step.seconds for step in steps if isinstance(step, RunCheck)}
    assert checks == {"on_three": 300, "on_random": 300, "value": 10}


def test_both_kinds_of_limit_hold_in_grading(tmp_path):
    sample = Sample.make(tmp_path, TIMED, OWN + "cells = 8").build()
    sample.submit("slow", RIGHT | {"TOTAL =": "TOTAL = 7\nfor _ in range(10**9): TOTAL += 0"})
    sample.submit("long", [*sample.stub(), *[replace(sample.stub()[1], id=None)] * 9])
    sample.grade()
    assert sample.results()["slow"].score == 4
    assert "more than 0.3 s of CPU time" in sample.report("slow")
    assert "8" in sample.results()["long"].problem


def test_a_questions_answer_cells_share_its_seconds(tmp_path):
    text = """
    import grader, time

    def train(seconds):
        end = time.process_time() + seconds
        while time.process_time() < end:
            pass
        return 1
    # ---
    FIRST = train(0)  # SOLUTION
    # ---
    SECOND = FIRST + train(0)  # SOLUTION
    # ---
    q = grader.question("both", seconds=1)

    @q.check
    def value():
        return SECOND
    """
    sample = Sample.make(tmp_path, text).build()
    for name, second in (("within", 0), ("beyond", 0.7)):
        answers = {"FIRST =": "FIRST = train(0.7)", "SECOND =": f"SECOND = FIRST + train({second})"}
        sample.submit(name, answers)
    sample.grade()
    assert {name: r.score for name, r in sample.results().items()} == {"within": 1, "beyond": 0}
    assert "earlier cells, it used more than 1 s of CPU time" in sample.report("beyond")


def test_the_reference_must_fit(tmp_path):
    text = TIMED.replace("xs.sum()", "sum(0 for _ in range(10**9))")
    assert "the question's `seconds=`" in Sample.make(tmp_path, text).run("build", status=1).stderr


def test_an_assignments_limits_are_laid_over_the_courses(tmp_path):
    sample = Sample.make(tmp_path, settings=OWN)
    before = grading_digest(Course.find(tmp_path), read_assignment(sample.solution))
    (tmp_path / "course.toml").write_text(OWN + "seconds = 5\nmemory_mb = 512")
    course = Course.find(tmp_path)
    assert course.settings.limits_of("hw") == Limits(seconds=5, memory_mb=512, cells=99)
    assert course.settings.limits_of("other") == Limits(seconds=20, cells=99)
    assert grading_digest(course, read_assignment(sample.solution)) != before


@pytest.mark.parametrize(
    ("toml", "told"),
    [
        (OWN + "secnds = 1", "`assignments.hw.limits`.*Did you mean `seconds`"),
        (OWN + "seconds = 0", "above 0"),
        (OWN + "cells = 1.5", "`assignments.hw.limits.cells`"),
        ("[assignments.hw]\nlimits = 3", r"write \[assignments.hw.limits\]"),
        ("[assignments.hw]\nseconds = 3", r"under \[limits\], or \[assignments.NAME.limits\]"),
    ],
)
def test_mistakes_in_them(tmp_path, toml, told):
    (tmp_path / "course.toml").write_text(toml)
    with pytest.raises(GraderError, match=told):
        Course.find(tmp_path)
