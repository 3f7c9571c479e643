"""Answers that each change one object, and so cannot be told apart by name."""

import pytest

from grader.assignment.notebook_file import FileCell
from tests.planning.lesson import (
    HOLE,
    Lesson,
    anonymous,
    answer,
    check,
    given,
    insert,
    text,
    without,
)

LOAD = 'df = {"age": [20, None, 40], "pay": [1000, 3000, 2000]}'
CELLS = (
    given("load", LOAD),
    *(text("t1", "Fill in the missing ages."), answer("fill", HOLE, "df"), check("fill")),
    *(text("t2", "Add the pay in thousands."), answer("k", HOLE, "df"), check("k")),
    *(text("t3", "Find the highest pay."), answer("best", HOLE, "best"), check("best")),
    text("t4", "From here on, use this value."),
    given("known", "best = 3.0"),
)
RIGHT = {
    "fill": 'df["age"] = [age or 30 for age in df["age"]]',
    "k": 'df["k"] = [pay / 1000 for pay in df["pay"]]',
    "best": 'best = max(df["k"])',
}
LESSON = Lesson(CELLS, RIGHT, {"fill": "df['age']", "k": "df['k']", "best": "best"})
BOTH = f"{RIGHT['fill']}\n{RIGHT['k']}"
SWEEP = "for top in (2, 3):\n    best = float(top)"


def notebook(**sources):
    return [FileCell(c.kind, (RIGHT | sources).get(c.id, c.stub), c.id) for c in CELLS]


WAYS = {  # each with the questions that it loses
    "both in the first cell": (notebook(fill=BOTH, k=HOLE), ""),
    "both in the second cell": (notebook(fill=HOLE, k=BOTH), ""),
    "merged": (without(notebook(fill=BOTH), "k"), ""),
    "in the given cell": (notebook(load=f"{LOAD}\n{RIGHT['fill']}", fill=HOLE), ""),
    "below the check": (insert(notebook(k=HOLE), "check-k", RIGHT["k"], 'grader.check("k")'), ""),
    "through another name": (
        insert(notebook(k=HOLE), "k", f"d = df\n{RIGHT['k'].replace('df', 'd')}"),
        "",
    ),
    "an error on the same line": (notebook(best=f"{RIGHT['best']}; print(Best)"), ""),
    "an error later in the block": (notebook(best=f"if df:\n    {RIGHT['best']}\n    1 / 0"), ""),
    "an import later in the block": (
        notebook(best=f"if df:\n    {RIGHT['best']}\n    import absent"),
        "",
    ),
    "an error before the answer": (notebook(best=f"low = 1 / 0\n{RIGHT['best']}"), "best"),
    "a final check that sees given code": (
        insert(notebook(best="best = 0"), "known", "grader.check()"),
        "best",
    ),
    "a loop variable": (insert(notebook(best=HOLE), "check-k", "for best in [3.0]: pass"), "best"),
    "a later sweep": (insert(notebook(best="best = 0"), "t4", SWEEP), "best"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("ids", [list, anonymous])
def test_what_is_lost(way, ids):
    cells, lost = WAYS[way]
    assert LESSON.lost(ids(cells)) == set(lost.split())


def test_a_change_through_a_module_is_not_overruled():
    cells = (given("load", "import tools\nxs = [1, 2]"), answer("q", HOLE, "total"), check("q"))
    files = {"tools.py": "def double(v): v *= 2"}
    lesson = Lesson(cells, {"q": "total = sum(xs)"}, {"q": "total"}, files)
    typed = (cells[0].stub, "tools.double(xs)", "total = sum(xs)")
    assert lesson.lost([FileCell("code", source) for source in typed]) == {"q"}


def test_given_code_that_was_only_indented_is_put_back():
    helper = "def add(v):\n    s = 0\n    for x in v:\n        s += x\n    return s"
    cells = (given("add", helper), answer("q", HOLE, "total"), check("q"))
    lesson = Lesson(cells, {"q": "total = add([1, 2])"}, {"q": "total"})
    typed = (helper.replace("return", "    return"), "total = add([1, 2])")
    assert lesson.lost([FileCell("code", source) for source in typed]) == set()
