from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from grader.assignment.notebook_file import FileCell
from grader.planning.as_typed import as_typed
from grader.planning.baseline import Baseline
from grader.planning.second_try import WAYS, Rebuilder
from grader.planning.side_effects import SideEffects
from grader.planning.statements import render, statements_of
from tests.planning.lesson import CELLS, LESSON, QUESTIONS, RIGHT, STUB, code, lost, solved


def split(cells, n, cut):
    statements = statements_of(cells[n].source) if cells[n].kind == "code" else ()
    if len(statements) > 1:
        cut = 1 + cut % (len(statements) - 1)
        halves = (render(part).strip() for part in (statements[:cut], statements[cut:]))
        cells[n : n + 1] = [replace(cells[n], source=next(halves)), code(next(halves))]


def merge(cells, n, keep):
    pair = cells[n : n + 2]
    if [cell.kind for cell in pair] == ["code", "code"]:
        source = "\n\n".join(cell.source for cell in pair)
        cells[n : n + 2] = [replace(pair[keep % 2], source=source)]


def duplicate(cells, n, keep):
    cells.insert(n + 1, replace(cells[n], id=cells[n].id if keep % 2 else None))


def duplicate_harmless(cells, n, keep):
    """Once two copies of these are cut up, nothing tells them from the student's own code."""
    if cells[n].source not in (RIGHT["step"], RIGHT["picture"], STUB["data"], STUB["build"]):
        duplicate(cells, n, keep)


def delete(cells, n, _):
    if cells[n].id not in RIGHT and cells[n].source in {cell.stub for cell in CELLS}:
        del cells[n]


def forget_id(cells, n, _):
    cells[n] = replace(cells[n], id=None)


def add_scratch(cells, n, which):
    cells.insert(n, code(["print(1)", "", "import os", "note = 1", "1 / 0"][which % 5]))


def alter_data(cells, *_):
    cells[:] = [replace(c, source=c.source.replace("[-1.0, 0,", "[-9.0, 0,")) for c in cells]


def mishaps(*kinds):
    step = st.tuples(st.sampled_from(kinds), st.integers(0, 999), st.integers(0, 9))
    return st.lists(step, max_size=25)


def after(steps, cells):
    for mishap, place, option in steps:
        mishap(cells, place % len(cells), option)
    return cells


@settings(max_examples=60)
@given(
    mishaps(duplicate_harmless, delete, forget_id),
    mishaps(split, merge, forget_id, alter_data),
    mishaps(add_scratch),
)
def test_right_answers_survive_any_mix_of_mishaps(copying, cutting, adding):
    assert lost(after(copying + cutting + adding, solved())) == set()


@settings(max_examples=25)
@given(mishaps(duplicate, delete, forget_id, add_scratch))
def test_a_repeated_cell_runs_once(steps):
    assert lost(after(steps, solved())) == set()


@settings(max_examples=25)
@given(st.permutations(solved()))
def test_right_answers_survive_any_order(cells):
    assert lost(cells) == set()


LINES = [line for cell in solved() for line in cell.source.split("\n")]
SCRAPS = ['"""', "(", ")", "\\", "%%time", "!ls", "x = 1; y = é", "```", "\0", "\f", "@f", "else:"]
SCRAPS += ["open('/a/points.csv')", "x = 'C:\\Users\\points.csv'", "  a = 1", "from a import *"]
# Files are read with "\n" as their only line end.
NOISE = st.text(st.characters(codec="utf-8", exclude_characters="\r"), max_size=6)
FILE_CELLS = st.builds(
    FileCell,
    kind=st.sampled_from(["code", "code", "markdown", "raw"]),
    source=st.lists(st.sampled_from(LINES + SCRAPS) | NOISE, max_size=8).map("\n".join),
    id=st.sampled_from([None, *(cell.id for cell in CELLS)]),
)


@settings(max_examples=80)
@given(st.lists(FILE_CELLS, max_size=10))
def test_any_cells_can_be_planned_in_every_way(cells):
    matched = LESSON.match(cells)
    assert {piece.checked for piece in as_typed(matched)} >= set(QUESTIONS)
    rebuilder = Rebuilder(matched, Baseline(), (), ())
    for way in WAYS:
        pieces = rebuilder.rebuild("again", way, SideEffects(), ["slope"]).pieces
        assert [piece.checked for piece in pieces if piece.checked] == QUESTIONS
        for piece in (piece for piece in pieces if piece.cell is not None):
            assert piece.source.count("\n") <= cells[piece.cell].source.count("\n")
