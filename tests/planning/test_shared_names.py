"""Answers that work on the given cells' names, one after another."""

import pytest

from grader.assignment.notebook_file import FileCell
from tests.planning.lesson import (
    HOLE,
    TODO,
    Lesson,
    anonymous,
    answer,
    check,
    code,
    given,
    insert,
    text,
    without,
)

EXAMPLE = "w = 8.0\nfor i in range(2):\n    w = w - 0.25 * w\nprint(w)"
HALVED = EXAMPLE.replace("0.25", "0.5")
CELLS = (
    given("data", "rows = [3, None, 1, 1]\nlr = 2"),
    text("t1", "Drop the rows that are missing."),
    answer("clean", "rows = rows  # YOUR CODE HERE", "rows"),
    check("clean"),
    text("t2", "Keep only the first three rows."),
    answer("first", f"rows = {HOLE}", "rows"),
    check("first"),
    text("t3", "Add a row that holds a seven."),
    answer("add", HOLE, "rows"),
    check("add"),
    text("t4", "Write one step of the descent."),
    answer("step", f"def step(v):\n{TODO}", "step"),
    check("step"),
    given("example", EXAMPLE),
    text("t5", "Repeat the example with a rate of 0.5."),
    answer("fast", HOLE, "fast"),
    check("fast"),
    text("t6", "Scale the sum of the rows by the rate."),
    answer("scaled", f"scaled = {HOLE}", "scaled"),
    check("scaled"),
)
RIGHT = {
    "clean": "rows = [row for row in rows if row]",
    "first": "rows = rows[:3]",
    "add": "rows.append(7)",
    "step": "def step(v):\n    return v - lr",
    "fast": f"{HALVED}\nfast = w",
    "scaled": "scaled = lr * sum(rows)",
}
CHECKS = {name: name for name in RIGHT} | dict.fromkeys(["clean", "first", "add"], "rows")
CHECKS["step"] = "step(5)"
STUB = {cell.id: cell.stub for cell in CELLS}
LESSON = Lesson(CELLS, RIGHT, CHECKS)


def notebook(**sources):
    return [FileCell(c.kind, (RIGHT | sources).get(c.id, c.stub), c.id) for c in CELLS]


def below_the_stub(name):
    return insert(notebook(**{name: STUB[name]}), name, RIGHT[name])


WAYS = {
    "as given": notebook(),
    "only the code": [cell for cell in notebook() if cell.kind == "code"],
    "only the answers": [code(source) for source in (RIGHT | {"fast": "fast = 2.0"}).values()],
    "no checks": without(notebook(), *(f"check-{name}" for name in CHECKS)),
    "changed in place": notebook(clean="rows.remove(None)", first="del rows[3:]"),
    "rebound": notebook(add="rows = [*rows, 7]"),
    **{f"{name} below its stub": below_the_stub(name) for name in RIGHT},
    **{f"{n} after its placeholder": notebook(**{n: f"{STUB[n]}\n{RIGHT[n]}"}) for n in RIGHT},
    "placeholder left at the end": notebook(scaled=f"{RIGHT['scaled']}\n{STUB['scaled']}"),
    "example repeated above": insert(notebook(fast="fast = w"), "t5", HALVED),
    "example repeated in the cell": insert(notebook(fast=HALVED), "fast", "fast = w"),
    "example repeated below": insert(notebook(fast=HOLE), "fast", HALVED, "fast = w"),
    "example deleted": without(notebook(), "example"),
    "example repeated twice": insert(
        notebook(fast="fast = w"), "t5", EXAMPLE.replace("0.25", "0.75"), HALVED
    ),
    "data's name reused at the end": [*notebook(), code("rows = rows[:1]")],
    "change made twice": insert(notebook(), "add", RIGHT["add"]),
    "change made above too": insert(notebook(), "t3", RIGHT["add"]),
    "change between two looks": insert(notebook(add="len(rows)"), "add", RIGHT["add"], "len(rows)"),
}
READ_BY_THE_LAST_ANSWER = {
    "tried out in the cell": notebook(step=f"{RIGHT['step']}\nlr = 9\nprint(step(3))"),
    "tried out below": insert(notebook(), "step", "lr = 9\nprint(step(3))"),
    "tried out below, split": insert(notebook(), "step", "lr = 9", "step(3)"),
    "data's name reused": insert(notebook(), "check-add", "rows = [0]\nprint(rows)"),
}


@pytest.mark.parametrize("way", READ_BY_THE_LAST_ANSWER)
@pytest.mark.parametrize("ids", [list, anonymous])
def test_an_experiment_costs_only_the_answer_that_reads_it(way, ids):
    assert LESSON.lost(ids(READ_BY_THE_LAST_ANSWER[way])) == {"scaled"}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("ids", [list, anonymous])
def test_right_answers_are_seen(way, ids):
    assert LESSON.lost(ids(WAYS[way])) == set()
    assert LESSON.match(ids(WAYS[way])).attempted == set(CHECKS)


@pytest.mark.parametrize("ids", [list, anonymous])
def test_a_skipped_answer_leaves_the_data_for_later_ones(ids):
    cells = ids(notebook(first=STUB["first"]))
    assert LESSON.lost(cells) == {"first"}
    assert LESSON.match(cells).attempted == set(CHECKS) - {"first"}


@pytest.mark.parametrize("blank", CHECKS)
@pytest.mark.parametrize("ids", [list, anonymous])
def test_an_untouched_answer_is_no_attempt(blank, ids):
    cells = ids(notebook(**{blank: STUB[blank]}))
    assert LESSON.match(cells).attempted == set(CHECKS) - {blank}
    assert blank in LESSON.lost(cells)


PLACEHOLDERS = ["a, b = ..., ...", "a, b = a, b", "a: list = ...", "a = [1, ...]", "a[0] = ..."]


@pytest.mark.parametrize("stub", [*PLACEHOLDERS, "for _ in 'x': a = ..."])
def test_no_kind_of_placeholder_overwrites_a_value(stub):
    stub += "  # YOUR CODE HERE"
    cells = (given("g", "a, b = [1], 2"), answer("q", stub, "a"), check("q"))
    cells += (answer("later", HOLE, "both"), check("later"))
    lesson = Lesson(cells, {"q": "a = [1]", "later": "both = a, b"}, {"q": "a", "later": "both"})
    assert lesson.lost([code(stub), code("both = a, b")]) == {"q"}
    assert lesson.match([code(stub)]).attempted == set()


@pytest.mark.parametrize("later", [given("later", "mean = 2"), answer("later", HOLE, "mean")])
def test_a_missing_answer_is_not_filled_from_further_down(later):
    cells = (answer("q", HOLE, "mean"), given("show", "print(mean)"), check("q"), later)
    cells += (check("later"),)
    lesson = Lesson(cells, {"q": "mean = 2", "later": "mean = 2"}, {"q": "mean"})
    sources = {"q": "meen = 2", "later": "mean = 2"}
    assert lesson.lost([FileCell("code", sources.get(c.id, c.stub), c.id) for c in cells]) == {"q"}
