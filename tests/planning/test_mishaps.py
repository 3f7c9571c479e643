from dataclasses import replace

import pytest

from grader.assignment.notebook_file import FileCell
from grader.results.record import Text
from tests.planning.lesson import (
    CHECKS,
    LESSON,
    QUESTIONS,
    RIGHT,
    STUB,
    Lesson,
    anonymous,
    answer,
    at,
    check,
    code,
    given,
    insert,
    lost,
    match,
    merge,
    setup,
    solved,
    stub,
    text,
    without,
)

D_M, D_C = RIGHT["slope"].split("\n\n\n")
WRONG_SLOPE = RIGHT["slope"].replace("-2", "2")
ALTERED = STUB["data"].replace("-1.0", "-7.0")
HELPER_SLOPE = RIGHT["slope"].replace("sum(", "total(")
PASTED = [code(source) for name, source in RIGHT.items() if name != "why"]
CHECK_IDS = [f"check-{name}" for name in QUESTIONS]


def move(cells, cell_id, after):
    return insert(without(cells, cell_id), after, cells[at(cells, cell_id)])


def as_text(cell_id, source, kind="markdown"):
    return [FileCell(kind, source, c.id) if c.id == cell_id else c for c in solved()]


FULL_MARKS = {
    "as given": solved(),
    "pasted into a blank notebook": PASTED,
    "pasted with the data": [code("import math"), code(STUB["data"]), *PASTED],
    "pasted into one cell": [code("\n\n".join(cell.source for cell in PASTED))],
    "pasted backwards": PASTED[::-1],
    "no text cells": [cell for cell in solved() if cell.kind == "code"],
    "no checks": without(solved(), *CHECK_IDS),
    "no given cells": without(solved(), "imports", "data", "build", "start", "drawing", "end"),
    "checks all at the end": [*without(solved(), *CHECK_IDS), *(code(STUB[n]) for n in CHECK_IDS)],
    "check above its answer": move(solved(), "check-loss", "title"),
    "answer inside the check cell": stub(
        **RIGHT
        | {"slope": STUB["slope"], "check-slope": f"{RIGHT['slope']}\n{STUB['check-slope']}"}
    ),
    "answers swapped": move(move(solved(), "slope", "t7"), "loss", "t1"),
    "answer moved to the end": move(solved(), "settings", "bye"),
    "data moved to the end": move(solved(), "data", "bye"),
    "last given moved to the top": move(solved(), "end", "title"),
    "data altered": solved(data=ALTERED),
    "data retyped": solved(data="xs = list(range(9))\nys = xs\nlog = [1]"),
    "data with a syntax error": solved(data=STUB["data"].replace("4]", "4")),
    "data split and altered": insert(solved(data="xs = [1, 2]"), "data", "ys = [3, 4]\nlog = []"),
    "start altered": solved(start="m, c = 0, 0"),
    "given cell twice": insert(solved(), "build", STUB["build"]),
    "given call edited": solved(build=STUB["build"].replace("built", "done")),
    "import added to a given cell": solved(
        imports="import math\nfrom math import fsum as total", slope=HELPER_SLOPE
    ),
    "import shadows a given one": solved(imports="import cmath as math"),
    "helper added to altered data": solved(data=f"{ALTERED}; total = sum", slope=HELPER_SLOPE),
    "helper added to the setup cell": [
        replace(setup(), source=setup().source + "\ntotal = sum"),
        *solved(slope=HELPER_SLOPE)[1:],
    ],
    "helper at the end": [*solved(slope=HELPER_SLOPE), code("def total(v):\n    return sum(v)")],
    "chain of helpers at the end": [
        *solved(slope=HELPER_SLOPE),
        code("total = lambda v: add(v)\nprint(total([1]), rmse(1, 1))"),
        code("from builtins import sum as add"),
    ],
    "star import at the end": [
        *solved(slope=RIGHT["slope"].replace("len(xs)", "length_hint(xs)")),
        code("from operator import *"),
    ],
    "import from a later answer": solved(
        settings="SHAPE = [1]\nlr = statistics.mean([0.01, 0.01])"
    ),
    "builtin reused at the end": [*solved(), code("sum = 0")],
    "the stub's import deleted": solved(loss=RIGHT["loss"].partition("\n\n\n")[2]),
    "functions split": insert(solved(slope=D_M), "slope", D_C),
    "step split": insert(
        solved(step="dm = D_m(m, c, xs, ys)"),
        "step",
        "dc = D_c(m, c, xs, ys)",
        "m = m - lr * dm",
        "c = c - lr * dc",
    ),
    "picture split": insert(
        solved(picture=RIGHT["picture"].partition("\n")[0]), "picture", "draw('residuals')"
    ),
    "value finished in a second cell": insert(
        solved(settings="SHAPE = []\nlr = 0.02"), "settings", "SHAPE.append(1)", "lr = lr / 2"
    ),
    "given and answer merged": merge(solved(data=ALTERED), "imports", "slope", "data"),
    "answer and given merged": merge(solved(), "settings", "build", "settings"),
    "altered start and step merged": merge(solved(start="m, c = 3.0, 0.5"), "start", "step"),
    "everything merged": merge(solved(data=ALTERED), "imports", "end", "slope"),
    "everything merged, no checks": merge(without(solved(), *CHECK_IDS), "imports", "end"),
    "start and step merged under the given id": merge(solved(), "start", "step", "start"),
    "placeholder left above the step": without(
        solved(step=f"{STUB['step']}\n{RIGHT['step']}"), "check-step", "t4", "drawing", "t5"
    ),
    "two answers in one's cell": solved(
        slope=f"{RIGHT['slope']}\nSHAPE = [1]\nlr = 0.01", settings=STUB["settings"]
    ),
    "ids shifted by a later release": [
        replace(cell, id=other.id) for cell, other in zip(solved(), solved()[1:], strict=False)
    ],
    "wrong step first": insert(
        solved(step=RIGHT["step"].replace("- lr", "+ lr")), "step", RIGHT["step"]
    ),
    "wrong copy first": insert(solved(slope=WRONG_SLOPE), "slope", RIGHT["slope"]),
    "right copy at the end": [*solved(slope=WRONG_SLOPE), code(RIGHT["slope"])],
    "one function fixed at the end": [*solved(slope=f"{D_M.replace('-2', '2')}\n{D_C}"), code(D_M)],
    "settings copied at the end": [*solved(settings="SHAPE = 2\nlr = 1"), code(RIGHT["settings"])],
    "setting fixed before the check": insert(
        solved(settings="SHAPE = [1]\nlr = 1"), "settings", "lr = 0.01"
    ),
    "step twice": insert(solved(), "step", RIGHT["step"]),
    "picture twice": insert(solved(), "picture", RIGHT["picture"]),
    "the same scratch around the picture": insert(
        insert(solved(), "t5", "len(xs)"), "picture", "len(xs)"
    ),
    "start and step twice": insert(insert(solved(), "start", STUB["start"]), "step", RIGHT["step"]),
    "start twice, the copy above": insert(
        insert(solved(), "t3", STUB["start"]), "step", RIGHT["step"]
    ),
    "answer's id left on half of a given cell": insert(
        without(solved(picture="drawn = []"), "drawing", "t5"),
        "picture",
        STUB["drawing"].partition("\n\n\n")[2] + "\n" + RIGHT["picture"],
    ),
    "stub below the attempt": insert(solved(), "slope", FileCell("code", STUB["slope"], "slope")),
    "stubs at the end": [*solved(), code(STUB["settings"]), code(STUB["slope"])],
    "stub left above the attempt": insert(solved(step=STUB["step"]), "step", RIGHT["step"]),
    "stub left above the picture": insert(
        solved(picture=STUB["picture"]), "picture", RIGHT["picture"]
    ),
    "function's name reused": insert(solved(), "check-slope", "D_m = D_m(1, 2, xs, ys)"),
    "function's name reused at once": insert(solved(), "slope", "D_m = D_m(1, 2, xs, ys)"),
    "function redefined with other parameters": [*solved(), code("def D_m(x):\n    return x")],
    "settings reused": insert(solved(), "check-step", "lr = 5", "SHAPE = xs.__len__()"),
    "setting tried before": insert(solved(), "data", "lr = 5\nprint(lr)"),
    "setting reused inside a later answer": solved(loss=f"lr = 5\n{RIGHT['loss']}"),
    "given name reused": insert(solved(), "check-picture", "log = 3\nprint(log)", "drawn = 1"),
    "answer as Markdown": as_text("slope", RIGHT["slope"]),
    "answer as a raw cell": as_text("settings", RIGHT["settings"], "raw"),
    "answer in a fence": as_text("step", f"Here it is:\n```python\n{RIGHT['step']}\n```\nDone."),
    "picture as Markdown": as_text("picture", RIGHT["picture"]),
    "wrong Markdown below right code": insert(solved(), "slope", FileCell("markdown", WRONG_SLOPE)),
    "cells reused for each other": solved(slope=RIGHT["settings"], settings=RIGHT["slope"]),
    "given cell reused for an answer": solved(data=RIGHT["slope"], slope=""),
    "timed": solved(step=f"%%time\n{RIGHT['step']}", data=f"%%time\n{ALTERED}"),
    "indented as a whole": solved(settings="  SHAPE = [1]\n  lr = 0.01"),
}
# Each has a line of the student's own that their step then reads, which no repair overrules.
AS_THEY_RAN_IT = {
    "data changed in place": solved(data=STUB["data"] + "\nxs.append(5)\nys[0] = 9\nxs *= 2"),
    "data altered in a second copy": insert(solved(), "data", ALTERED),
    "data altered in a far copy": insert(solved(), "check-slope", ALTERED),
    "setting tried out before its next use": insert(
        solved(), "check-settings", "lr = 5\nprint(lr)"
    ),
    "data's name reused before its next use": insert(solved(), "check-slope", "xs = range(3)"),
}


@pytest.mark.parametrize("name", AS_THEY_RAN_IT)
@pytest.mark.parametrize("ids", [list, anonymous])
def test_a_line_that_an_answer_depends_on_stands(name, ids):
    marks_lost = lost(ids(AS_THEY_RAN_IT[name]))
    assert "step" in marks_lost
    assert not marks_lost & {"slope", "settings"}


@pytest.mark.parametrize("name", FULL_MARKS)
@pytest.mark.parametrize("ids", [list, anonymous])
def test_right_answers_are_seen(name, ids):
    cells = ids(FULL_MARKS[name])
    assert lost(cells) == set()
    assert match(cells).attempted >= set(CHECKS)


def answers(cells):
    return {result.name: result.answer for result in LESSON.grade(cells).questions}


@pytest.mark.parametrize("ids", [list, anonymous])
def test_an_ordinary_notebook_needs_no_repair(ids):
    cells = ids(solved())
    assert LESSON.grade(cells).repairs == ()
    assert match(cells).unseen == set()
    assert answers(cells)["slope"] == (Text("code", RIGHT["slope"]),)
    assert answers(cells)["why"] == (Text("markdown", RIGHT["why"]),)


@pytest.mark.parametrize("ids", [list, anonymous])
def test_every_part_of_a_split_answer_is_shown(ids):
    for way, name, count in (("step split", "step", 4), ("picture split", "picture", 2)):
        assert len(answers(ids(FULL_MARKS[way]))[name]) == count


@pytest.mark.parametrize("ids", [list, anonymous])
def test_the_stub_attempts_nothing(ids):
    commented = stub(settings="# no idea\nSHAPE=...\nlr = ...", slope=STUB["slope"] + "()")
    for cells in (stub(), commented, insert(stub(), "data", "print(xs)")):
        assert (match(ids(cells)).attempted, LESSON.grade(ids(cells)).repairs) == (set(), ())


def test_a_question_without_an_answer_cell_follows_the_one_before():
    assert match(stub(loss=RIGHT["loss"])).attempted == {"loss", "again"}
    assert match(stub(slope=RIGHT["slope"])).attempted == {"slope"}


def test_a_renamed_answer_is_an_attempt():
    for ids in (list, anonymous):
        assert match(ids(stub(settings="Shape = [1]\nLR = 0.1"))).attempted == {"settings"}


@pytest.mark.parametrize(
    "broken", ["def rmse(m, c)\n    return 1", "def rmse(m, c):\n    return f(1"]
)
def test_a_syntax_error_in_a_merged_cell_loses_only_its_own_question(broken):
    cells = merge(without(move(solved(loss=broken), "loss", "data"), *CHECK_IDS), "data", "step")
    assert lost(cells) == {"loss", "again"}


def test_a_broken_answer_still_lends_its_import():
    broken = "from math import fsum as total\nSHAPE =\nlr = 0.01"
    cells = solved(settings=broken, loss=RIGHT["loss"].replace("sqrt(", "sqrt(total([0]) + "))
    assert lost(cells) == {"settings", "step", "picture"}


def test_repairs_name_the_cells_and_questions():
    cells = [*without(solved(data=ALTERED, slope=HELPER_SLOPE), "start"), code("total = sum")]
    assert LESSON.grade(cells).repairs == (
        "In a second try at “slope”, “step”, “picture” and “loss”, the given code in cell 4 ran "
        "as it was given.",
        "In a second try at “slope”, “step” and “picture”, the code in cell 29 ran where it is "
        "needed.",
        "In a second try at “step” and “picture”, given code that the notebook lacks was put back.",
    )


def test_questions_added_after_release_are_unseen():
    cells = [setup(questions=("slope", "settings", "step", "picture", "why")), *solved()[1:]]
    assert match(cells).unseen == {"loss", "again"}
    assert match(solved()[1:]).unseen == set()


def test_otter_plumbing_is_dropped():
    start = code('# Initialize Otter\nimport otter\ngrader = otter.Notebook("line.ipynb")')
    end = code("# Save your notebook first, then run this cell.\ngrader.export(run_tests=True)")
    cells = anonymous([start, *solved()[1:], code("grader.check_all()"), end])
    assert (lost(cells), LESSON.grade(cells).repairs) == (set(), ())


def test_an_nbgrader_stub_is_matched_by_grade_id_and_its_tests_do_not_run():
    def old(source, name, **flags):
        return FileCell("code", source, "f3a1", {"nbgrader": {"grade_id": name, **flags}})

    test = old(
        "del D_m\nlog.append(1)\nassert D_c(2, -1, xs, ys) == 0", "t", grade=True, solution=False
    )
    cells = insert(without(solved(), "check-slope", "picture", "t5"), "slope", test)
    cells = [*cells, old(RIGHT["picture"], "picture", solution=True)]
    assert lost(cells) == set()
    blank = old("# YOUR CODE HERE\nraise NotImplementedError()", "slope", solution=True)
    assert match([blank]).attempted == set()


@pytest.mark.parametrize("ids", [list, anonymous])
def test_two_answers_may_define_the_same_name(ids):
    todo = "model = ...  # YOUR CODE HERE"
    cells = (
        given("data", "size = 2"),
        *(answer("small", todo, "model"), check("small")),
        text("t", "Now make a larger one."),
        *(answer("large", todo, "model"), check("large")),
    )
    sources = {"small": "model = [size]", "large": "model = [size] * 2"}
    lesson = Lesson(cells, sources, {"small": "model", "large": "model"})
    whole = [FileCell(c.kind, sources.get(c.id, c.stub), c.id) for c in cells]
    for notebook in (whole, [cell for cell in whole if cell.id in sources]):
        assert lesson.lost(ids(notebook)) == set()


@pytest.mark.parametrize("ids", [list, anonymous])
def test_an_answer_may_borrow_the_name_of_one_that_is_left_blank(ids):
    cells = ids(stub(settings="m = [1]\nSHAPE = m\nc = 0.01\nlr = c"))
    assert "settings" not in lost(cells)
    assert match(cells).attempted == {"settings"}


def test_an_answer_is_not_taken_for_a_missing_given_cell_that_sets_the_same_name():
    assert match([code("m, c = 1, 2")]).attempted == {"step"}


@pytest.mark.parametrize("ids", [list, anonymous])
def test_an_answer_may_repeat_given_code(ids):
    cells = solved(picture=f"m, c = 3.0, 0.5\n{RIGHT['step']}\n{RIGHT['picture']}", data=ALTERED)
    assert lost(ids(cells)) == set()


PROSE = "The steps grow because each one overshoots."
WRITTEN = {
    "new cell": insert(stub(), "why", FileCell("markdown", PROSE)),
    "in place of the cell": insert(without(stub(), "why"), "t6", FileCell("markdown", PROSE)),
    "under the prompt": stub(t6=f"{STUB['t6']}\n\n{PROSE}"),
    "beside the placeholder": stub(why=f"{STUB['why']} {PROSE}"),
    "comment": insert(stub(), "why", f"# {PROSE}"),
    "comment in the check's cell": stub(**{"check-why": f"# {PROSE}\n{STUB['check-why']}"}),
    "printed": insert(stub(), "why", f"print('{PROSE}')"),
    "typed as code": [code(PROSE) if cell.id == "why" else cell for cell in stub()],
    "after the check": insert(stub(), "check-why", FileCell("markdown", PROSE)),
    "at the very end": [*stub(), FileCell("raw", PROSE)],
    "in a blank notebook": [*PASTED, FileCell("markdown", PROSE)],
}


@pytest.mark.parametrize("name", WRITTEN)
@pytest.mark.parametrize("ids", [list, anonymous])
def test_a_written_answer_is_never_missed(name, ids):
    matched = match(ids(WRITTEN[name]))
    assert "why" in matched.attempted
    assert any(PROSE in text.source for text in matched.answer("why", ()))


def test_unplaced_prose_goes_only_to_unanswered_questions():
    note = FileCell("markdown", "Thanks for a fun week.")
    assert answers([*solved(), note])["why"] == (Text("markdown", RIGHT["why"]),)
    assert LESSON.grade([*stub(), note]).repairs == (
        "The text in cell 30 is shown with the written questions left blank.",
    )


def test_an_answer_is_shown_with_its_helpers():
    cells = [*solved(slope=HELPER_SLOPE), code("total = sum"), code("print(1)")]
    assert [t.source for t in answers(cells)["slope"]] == [
        HELPER_SLOPE,
        "total = sum",
    ]


def test_the_stubs_own_comments_are_not_a_written_answer():
    todo = 'plot(1)  # Label both of the axes with units.\nprint("This is how the data looks")'
    cells = (given("g", todo), answer("why", "*YOUR ANSWER HERE*", kind="markdown"), check("why"))
    assert Lesson(cells, {}, {}).match([code(f"import os\n{todo}")]).attempted == set()


def test_code_that_was_commented_out_is_no_written_answer():
    graded = LESSON.grade([*stub(), code("# draw(xs, ys, color='red')")])
    assert {result.verdict.value for result in graded.questions} == {"not_attempted"}
    assert graded.repairs == ()


def test_a_wrong_function_is_not_blamed_on_a_try_out_that_fails():
    result = LESSON.grade(solved(slope=f"{WRONG_SLOPE}\n\nprint(D_m(1))")).questions[0]
    assert result.verdict.value == "wrong" and "TypeError" not in result.note


def test_given_code_that_was_edited_until_it_fails_gets_one_note():
    graded = LESSON.grade(solved(data=STUB["data"].replace("xs = ", "xs = 1 / 0 * ")))
    [note] = graded.repairs
    assert note.endswith("ran as it was given.")
