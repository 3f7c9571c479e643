"""Answer cells whose stubs already hold code, with names that other cells use as well."""

import pytest

from grader.assignment.notebook_file import FileCell
from tests.planning.lesson import (
    HOLE,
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

LOOP = "w = 0\nhistory = []\nfor epoch in range(n):\n    {}\n    history.append(w)"
FIGURE = "ax = figure()\n{}\nax.append('shown')"
CELLS = (
    given(
        "tools",
        "n = 3\nfigures = []\n\n\ndef figure():\n    figures.append([])\n    return figures[-1]",
    ),
    given(
        "demo", "ax = figure()\nfor epoch in range(n):\n    ax.append(epoch)\nax.append('shown')"
    ),
    text("t1", "Train for `n` epochs."),
    answer("loop", LOOP.format(HOLE), "w", "history", "epoch"),
    check("loop"),
    text("t2", "Plot the history of the weight."),
    answer("plot", FIGURE.format(HOLE), "ax"),
    check("plot"),
    text("t3", "Build a list of layers."),
    answer("net", f"net = []\n{HOLE}\nsize = len(net)", "net", "size"),
    check("net"),
    text("t4", "Train again from the start, twice as fast."),
    answer("fast", HOLE, "w"),
    check("fast"),
)
RIGHT = {
    "loop": LOOP.format("w += 1"),
    "plot": FIGURE.format("ax.append(history)"),
    "net": "net = []\n# YOUR CODE HERE\nnet.append(4)\nsize = len(net)",
    "fast": "w = 0\nfor epoch in range(n):\n    w += 2",
}
CHECKS = {"loop": "w, history", "plot": "figures[-1]", "net": "net, size", "fast": "w"}
LESSON = Lesson(CELLS, RIGHT, CHECKS)


def notebook(**sources):
    return [FileCell(c.kind, (RIGHT | sources).get(c.id, c.stub), c.id) for c in CELLS]


WAYS = {
    "as given": notebook(),
    "only the answers": [code(source) for source in RIGHT.values()],
    "only the code": [cell for cell in notebook() if cell.kind == "code"],
    "no demo": without(notebook(), "demo"),
    "no checks": without(notebook(), *(f"check-{name}" for name in CHECKS)),
    "demo edited": notebook(demo="ax = figure()\nfor epoch in range(9):\n    ax.append(0)"),
    "loop split": insert(notebook(loop="w = 0\nhistory = []"), "loop", RIGHT["loop"][19:]),
    "net split": insert(notebook(net="net = []"), "net", "net.append(4)", "size = len(net)"),
    "plot split": insert(notebook(plot="ax = figure()"), "plot", RIGHT["plot"][14:]),
    "another figure at the end": [*notebook(), code(FIGURE.format("ax.append(0)"))],
    "another loop after the check": insert(
        notebook(), "check-loop", "for epoch in range(2):\n    w += 5"
    ),
    "another net after the check": insert(notebook(), "check-net", "net = [1, 2]\nprint(net)"),
    "wrong loop first": insert(notebook(loop=LOOP.format("w -= 1")), "loop", RIGHT["loop"]),
    "stub above the loop": insert(notebook(loop=LOOP.format(HOLE)), "loop", RIGHT["loop"]),
    "stub below the loop": insert(notebook(), "loop", LOOP.format(HOLE)),
    "loop fixed at the end": [*notebook(loop=LOOP.format("w -= 1")), code(RIGHT["loop"])],
    "one cell": [code("\n".join(c.source for c in notebook() if c.kind == "code"))],
    "one cell of answers": [code("\n".join(RIGHT.values()))],
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("ids", [list, anonymous])
def test_right_answers_are_seen(way, ids):
    assert LESSON.lost(ids(WAYS[way])) == set()
    assert LESSON.match(ids(WAYS[way])).attempted == set(CHECKS)


@pytest.mark.parametrize("blank", CHECKS)
@pytest.mark.parametrize("ids", [list, anonymous])
def test_an_untouched_answer_is_not_filled_from_another(blank, ids):
    (stub,) = [cell.stub for cell in CELLS if cell.id == blank]
    cells = ids(notebook(**{blank: stub}))
    assert LESSON.match(cells).attempted == set(CHECKS) - {blank}
    assert blank in LESSON.lost(cells)
