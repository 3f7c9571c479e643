"""Tells the student, without blame, what was done to their notebook."""

from collections.abc import Collection, Iterable, Iterator

from grader.submissions.blocks import Block
from grader.submissions.copies import Choice
from grader.submissions.givens import Copies
from grader.submissions.old_stubs import ADDED_ID
from grader.submissions.statements import Kind
from grader.submissions.template import Slot, Template

_MOST_CELLS_NAMED = 6


def cells(indexes: Iterable[int]) -> str:
    """Such as `cell 3` or `cells 3, 5 and 8`."""
    numbers = [str(index + 1) for index in sorted(set(indexes))]
    if len(numbers) > _MOST_CELLS_NAMED:
        numbers[_MOST_CELLS_NAMED - 1 :] = [f"{len(numbers) - _MOST_CELLS_NAMED + 1} more"]
    *most, last = numbers
    return f"cells {', '.join(most)} and {last}" if most else f"cell {last}"


def about_givens(template: Template, copies: Copies) -> Iterator[str]:
    if edited := [cell for found in copies.edited.values() for cell in found]:
        yield (
            f"The given code in {cells(edited)} differs from the assignment's current version, "
            "which ran in its place. Any imports and new names there were kept."
        )
    expected = (s for s in template.givens if s.statements and not s.cell.id.startswith(ADDED_ID))
    if missing := [slot for slot in expected if slot not in copies.first]:
        count = "One given cell was" if len(missing) == 1 else f"{len(missing)} given cells were"
        yield f"{count} not in the notebook, and ran from the assignment's copy."
    if copies.repeated:
        yield f"Given code appears again in {cells(copies.repeated)}. It ran once, as given."


def about_answers(choice: Choice) -> Iterator[str]:
    for slot, replaced in choice.replaced.items():
        counted = {block.part.cell for block in choice.counted[slot]}
        if counted and (others := set(replaced) - counted):
            yield (
                f"{_subject(slot)} is in more than one place: {cells(counted)} counted, "
                f"and {cells(others)} did not."
            )


def about_order(early: list[tuple[int, str]]) -> Iterator[str]:
    names: dict[int, list[str]] = {}
    for cell, name in early:
        names.setdefault(cell, []).append("import *" if name == "*" else name)
    for cell, pulled in sorted(names.items()):
        yield f"`{min(pulled)}` in cell {cell + 1} is needed further up, so it ran earlier."


def _subject(slot: Slot) -> str:
    return f"The answer to `{slot.cell.question}`"


def about_text_cells(revived: Collection[int], unplaced: Collection[int]) -> Iterator[str]:
    if revived:
        yield f"The answer in {cells(revived)} was saved as text, and was run as code."
    if unplaced:
        yield f"The text in {cells(unplaced)} is shown with the written questions left blank."


def about_broken_code(blocks: list[Block]) -> Iterator[str]:
    cut = [
        block.part.cell
        for block in blocks
        if not block.is_whole and [s.kind for s in block.statements] == [Kind.BROKEN]
    ]
    if cut:
        yield f"There is a syntax error in {cells(cut)}. The code around it ran separately."
