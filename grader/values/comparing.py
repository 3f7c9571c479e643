"""Decide whether a value matches the expected one, and say how it does not."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grader.values import inert
from grader.values.aligning import Bag, CellPair, Misfit, align, subject
from grader.values.grid import Grid
from grader.values.inert import Array, Cells, Value
from grader.values.python_objects import identity
from grader.values.tolerance import Rule, Target, target, within_bounds
from grader.values.up_to import is_relabeled, is_unordered, pair_up, undo
from grader.values.wording import cell_text, code, count, preview

DEFAULT_RULE = Rule()
_PAIRWISE_MEMBERS = 100  # up to here, every member of a bag is tried against every other


def compare(
    got: Value, expected: Value, rule: Rule = DEFAULT_RULE, margin: Value | None = None
) -> str | None:
    """Why the values do not match, or None if they do. `margin` comes from `calibrate`."""
    with np.errstate(all="ignore"):
        try:
            pieces = list(align(got, expected, rule.up_to == "order"))
        except Misfit as misfit:
            return str(misfit)
        for piece, room in with_margins(pieces, margin):
            if isinstance(piece, Bag):
                reason = _bag_reason(piece, rule)
            else:
                reason = _block_reason(piece, rule, room)
            if reason:
                return reason
    return None


def with_margins(
    pieces: list[CellPair | Bag], margin: Value | None
) -> Iterator[tuple[CellPair | Bag, Cells | None]]:
    """Each piece with its part of the margin: the room below and the room above each cell."""
    rooms = iter(inert.children(margin) if margin else ())
    for piece in pieces:
        room = next(rooms, None)
        if isinstance(piece, CellPair) and isinstance(room, Array):
            fits = room.data.dtype == float and room.data.shape == (2, *piece.got.data.shape)
            yield piece, room.data if fits else None
        else:
            yield piece, None


def _bag_reason(bag: Bag, rule: Rule) -> str | None:
    rule = replace(rule, up_to=None)
    got, expected = list(bag.got), list(bag.expected)
    if len(got) <= _PAIRWISE_MEMBERS:
        order = pair_up(
            [[i for i, mine in enumerate(got) if not compare(mine, it, rule)] for it in expected]
        )
        got = [got[place] for place in order]
    else:
        got.sort(key=_sort_key)
        expected.sort(key=_sort_key)
    absent = [it for mine, it in zip(got, expected, strict=True) if compare(mine, it, rule)]
    if not absent:
        return None
    return (
        f"{subject(bag.path)} lacks {len(absent):,} of the {count(len(got), 'expected item')}, "
        f"in any order. One is {code(preview(absent[0]))}."
    )


def _sort_key(value: Value) -> str:
    """Text that is the same for most values that match, whatever their containers."""
    if isinstance(value, inert.Mapping):
        return str(sorted(f"{_sort_key(key)}:{_sort_key(item)}" for key, item in value.pairs))
    if members := [_sort_key(part) for part in inert.parts(value)]:
        return f"[{','.join(sorted(members) if inert.is_set(value) else members)}]"
    cell = identity(value)
    if isinstance(cell, int) and abs(cell) < 10**6:
        return str(int(cell))
    return cell_text(cell + 0.0 if isinstance(cell, float) else cell)


def _block_reason(block: CellPair, rule: Rule, room: Cells | None) -> str | None:
    wanted = target(block.expected, rule, room)
    block = undo(block, wanted, rule)
    if rule.is_bound:
        wrong = ~within_bounds(block.got, block.expected, rule)
    else:
        wrong = ~wanted.accepts(block.got)
    if block.labels and (reason := _label_reason(block.path, *block.labels)):
        return reason
    if not wrong.any():
        return None
    tally = f"{np.count_nonzero(wrong):,} of {count(wrong.size, 'value')}"
    if is_relabeled(block, rule) and not rule.is_bound:
        first = _place(block, np.unravel_index(np.argmax(wrong), wrong.shape))
        return (
            f"{subject(block.path)} groups the items differently, whatever the groups are "
            f"called. After renaming, it is wrong in {tally}, first at {first}."
        )
    mistyped = block.got.is_number != block.expected.is_number
    at = np.unravel_index(np.argmax(mistyped if mistyped.any() else wrong), wrong.shape)
    detail = _cell_reason(block, wanted, rule, at)
    if wrong.size == 1 and block.positions is None:
        return f"{subject(block.path)} {detail}."
    if is_unordered(block, rule):
        if rule.is_bound:
            return f"{subject(block.path)} is wrong in {tally}. One {detail}."
        rows = np.count_nonzero(wrong.reshape(len(wrong), -1).any(axis=1))
        example = preview(Array(block.expected.data[at[0], ...]))
        return (
            f"{subject(block.path)} lacks {rows:,} of the {count(len(wrong), 'expected item')}, "
            f"in any order. One is {code(example)}."
        )
    sign = " with either sign" if rule.up_to == "sign" else ""
    return f"{subject(block.path)} is wrong in {tally}{sign}. At {_place(block, at)} it {detail}."


def _label_reason(path: str, got: Grid, expected: Grid) -> str | None:
    wrong = ~target(expected, DEFAULT_RULE).accepts(got)
    if not wrong.any():
        return None
    row = int(np.argmax(wrong))
    mine, theirs = (code(cell_text(labels.data.item(row))) for labels in (got, expected))
    return (
        f"{subject(path)} has different row labels (its index): row {row} is labelled {mine}, "
        f"but {theirs} was expected."
    )


def _place(block: CellPair, at: tuple[np.intp, ...]) -> str:
    source = block.source
    if isinstance(source, inert.DataFrame) and source.names:
        return f"row {at[0]}, column {code(preview(inert.parts(source.names)[at[1]]))}"
    if isinstance(source, inert.Sparse) and block.positions is not None:
        at = np.unravel_index(block.positions[at], source.shape)
    return code(f"[{', '.join(map(str, at))}]")


def _cell_reason(block: CellPair, wanted: Target, rule: Rule, at: tuple[np.intp, ...]) -> str:
    """Completes "Your result …" for one wrong cell."""
    got, expected = block.got.data.item(at), block.expected.data.item(at)
    digits = next((d for d in range(6, 17) if cell_text(got, d) != cell_text(expected, d)), 17)
    mine, theirs = code(cell_text(got, digits)), code(cell_text(expected, digits))
    got_number, expected_number = block.got.is_number[at], block.expected.is_number[at]
    if got_number != expected_number:
        kinds = {str: "the string ", int: "the number ", float: "the number "}
        mine, theirs = kinds.get(type(got), "") + mine, kinds.get(type(expected), "") + theirs
    if rule.is_bound and got_number and expected_number:
        bounds = [("at least", rule.at_least), ("at most", rule.at_most)]
        wish = " and ".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
        at_bound = cell_text(got, 6) in (
            cell_text(bound, 6) for _, bound in bounds if bound is not None
        )
        return f"is {code(cell_text(got, 17 if at_bound else 6))}, but it should be {wish}"
    reason = f"is {mine}, but {theirs} was expected"
    error = block.got.numbers[at] - block.expected.numbers[at]
    if not (got_number and expected_number and np.isfinite(error) and error):
        return reason
    allowed = (wanted.below if error.real < 0 else wanted.above)[at]
    if block.expected.bits[at] == 0 and allowed <= 1e-3 and not (rule.atol or rule.rtol):
        return reason
    return f"{reason} (off by {abs(error):.3g}, where the tolerance is {allowed:.2g})"
