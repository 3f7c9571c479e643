"""Decide whether a value matches the expected one, and say how it does not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from grader.text import count
from grader.values import inert, unordered
from grader.values.aligning import Bag, CellPair, Misfit, NeedsMarker, align, subject
from grader.values.grid import Grid, flatten
from grader.values.inert import Array, Cells, Value
from grader.values.letter_case import folded, has_text
from grader.values.pairing import Pairing
from grader.values.tolerance import Rule, Target, target, within_bounds
from grader.values.up_to import is_relabeled, is_unordered, orientations, undo
from grader.values.wording import cell_text, code, preview

DEFAULT_RULE = Rule()
_SMALL_BLOCK = 1000  # cells
_AT_ONCE = 1000  # pairs of members


def compare(
    got: Value, expected: Value, rule: Rule = DEFAULT_RULE, margin: Value | None = None
) -> str | None:
    """Why the values do not match, or None if they do. `margin` comes from `calibrate`."""
    reason = _difference(folded(got, rule), folded(expected, rule), rule, margin)
    if reason and rule.allows("case") and has_text(got):  # or it would misquote them
        return f"{reason} Text is compared in small letters, without spare spaces."
    return reason


def _difference(got: Value, expected: Value, rule: Rule, margin: Value | None) -> str | None:
    with np.errstate(all="ignore"):
        try:
            pieces = list(align(got, expected, rule.allows("order")))
        except Misfit as misfit:
            return str(misfit)
        rooms = margins_of(pieces, margin)
        reasons = (why_not(pieces[at], rule, rooms[at]) for at in suspects(pieces, rule))
        return next(filter(None, reasons), None)


def may_be_right(got: Value, expected: Value) -> bool:
    """Of values that do not match: whether only a person can tell if that is a fault."""
    try:
        list(align(got, expected))
    except Misfit as misfit:
        return isinstance(misfit, NeedsMarker)
    return False


def margins_of(pieces: list[CellPair | Bag], margin: Value | None) -> Sequence[Cells | None]:
    """Each piece's part of the margin: the room below and the room above each cell."""
    stored = inert.children(margin) if margin else ()
    if rooms := [room.data for room in stored if isinstance(room, Array)]:
        cells = np.hstack([room.reshape(2, room.size // 2) for room in rooms])
        blocks = [with_margin(piece) for piece in pieces]
        ends = np.cumsum([0, *(block.size if block else 0 for block in blocks)])
        if ends[-1] == cells.shape[1]:
            parts = zip(blocks, np.split(cells, ends[1:-1], axis=1), strict=False)
            return [part.reshape(2, *block.shape) if block else None for block, part in parts]
    return [None] * len(pieces)


def with_margin(piece: CellPair | Bag) -> CellPair | None:
    """The piece, if it can have a margin. Only the expected value decides that."""
    return None if isinstance(piece, Bag) or isinstance(piece.source, inert.Sparse) else piece


def suspects(pieces: Sequence[CellPair | Bag], rule: Rule) -> list[int]:
    """Which pieces need a closer look. Small blocks that plainly match are cleared in bulk."""
    small = {
        at: piece
        for at, piece in enumerate(pieces)
        if isinstance(piece, CellPair)
        and piece.size <= _SMALL_BLOCK
        and not (piece.labels or piece.is_dict)
    }
    is_suspect = np.ones(len(pieces), bool)
    if len(small) > 1:
        got, expected = (flatten(block.sides[side] for block in small.values()) for side in (0, 1))
        sizes = np.array([block.size for block in small.values()])
        wrong = _wrong_cells(got, target(expected, rule, sizes=sizes), rule)
        is_suspect[list(small)] = False
        is_suspect[np.repeat(list(small), sizes)[wrong]] = True
    places: list[int] = np.flatnonzero(is_suspect).tolist()
    return places


def _wrong_cells(got: Grid, wanted: Target, rule: Rule) -> Cells:
    return ~(within_bounds(got, wanted.grid, rule) if rule.is_bound else wanted.accepts(got))


def why_not(piece: CellPair | Bag, rule: Rule, room: Cells | None = None) -> str | None:
    if isinstance(piece, CellPair):
        return _block_reason(piece, rule, room)
    rule = replace(rule, up_to="sign" if rule.allows("sign") and rule.allows("order") else None)
    pairing = unordered.pair_members(piece, rule, lambda pairs: list(_matches(pairs, rule)))
    if not pairing.absent.size:
        return None
    example = code(preview(piece.expected[pairing.absent[0]]))
    return _lacks(piece.path, pairing, len(piece.expected), example)


def _matches(pairs: list[tuple[Value, Value]], rule: Rule) -> Iterator[bool]:
    """What `compare` would say of each pair, in far less time."""
    for start in range(0, len(pairs), _AT_ONCE):
        pieces: list[CellPair | Bag] = []
        owners: list[int] = []
        verdicts: list[bool] = []
        for pair in pairs[start : start + _AT_ONCE]:
            try:
                pieces += list(align(*pair))
            except Misfit:
                verdicts.append(False)
            else:
                owners += [len(verdicts)] * (len(pieces) - len(owners))
                verdicts.append(True)
        for at in suspects(pieces, rule):
            verdicts[owners[at]] = verdicts[owners[at]] and not why_not(pieces[at], rule)
        yield from verdicts


def _lacks(path: str, pairing: Pairing, total: int, example: str) -> str:
    return (
        f"{subject(path)} lacks {'' if pairing.is_best else 'at least '}{len(pairing.absent):,} "
        f"of the {count(total, 'expected item')}, in any order. One is {example}."
    )


def _rows_reason(block: CellPair, wanted: Target, rule: Rule) -> str | None:
    source = block.source
    if isinstance(source, inert.Sparse) and block.positions is not None:
        pairing, rows = unordered.pair_sparse_rows(block, source.shape, rule)
        if not pairing.absent.size:
            return None
        return _lacks(block.path, pairing, source.shape[0], f"row {rows[pairing.absent[0]]}")
    turned = (unordered.pair_rows(each, wanted) for each in orientations(block, rule))
    pairing = min(turned, key=lambda each: each.absent.size)
    if not pairing.absent.size:
        return None
    row = pairing.absent[0]
    example = code(preview(Array(block.expected.data[row, ...])))
    if block.labels:
        example += f", labelled {code(cell_text(block.labels[1].data.item(row)))}"
    return _lacks(block.path, pairing, block.shape[0], example)


def _block_reason(block: CellPair, rule: Rule, room: Cells | None) -> str | None:
    wanted = block.target(rule, room)
    wrong = _wrong_cells(block.got, wanted, rule)
    mislabelled = block.labels and _label_reason(block.path, *block.labels)
    if not (wrong.any() or mislabelled):
        return None
    if block.is_dict:
        first = int(np.argmax(wrong))
        return _block_reason(block.entry(first), rule, None if room is None else room[:, [first]])
    has_rows = block.size > 1 or block.positions is not None
    if is_unordered(block, rule) and has_rows and not rule.is_bound:
        return _rows_reason(block, wanted, rule)
    if mislabelled:
        return mislabelled
    weights = block.weights
    if (undone := undo(block, wanted, rule)) is not block:
        block, wrong = undone, _wrong_cells(undone.got, wanted, rule)
        if not wrong.any():
            return None
    tally = f"{weights[wrong].sum():,} of {count(int(weights.sum()), 'value')}"
    if is_relabeled(block, rule) and not rule.is_bound:
        place = block.place(np.unravel_index(np.argmax(wrong), wrong.shape))
        return (
            f"{subject(block.path)} groups the items differently, whatever the groups are "
            f"called. After renaming, it is wrong in {tally}, first at {place}."
        )
    mistyped = block.got.is_number != block.expected.is_number
    at = np.unravel_index(np.argmax(mistyped if mistyped.any() else wrong), wrong.shape)
    detail = _cell_reason(block, wanted, rule, at)
    if not has_rows:
        return f"{subject(block.path)} {detail}."
    if is_unordered(block, rule):
        return f"{subject(block.path)} is wrong in {tally}. One {detail}."
    sign = " with either sign" if rule.allows("sign") else ""
    return f"{subject(block.path)} is wrong in {tally}{sign}. At {block.place(at)} it {detail}."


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


def _cell_reason(block: CellPair, wanted: Target, rule: Rule, at: tuple[np.intp, ...]) -> str:
    """Completes "Your result …" for one wrong cell."""
    got, expected = block.got.data.item(at), block.expected.data.item(at)
    digits = next((d for d in range(6, 17) if cell_text(got, d) != cell_text(expected, d)), 17)
    mine, theirs = code(cell_text(got, digits)), code(cell_text(expected, digits))
    got_number, expected_number = block.got.is_number[at], block.expected.is_number[at]
    if got_number != expected_number:
        kinds = {str: "the string ", int: "the number ", float: "the number "}
        mine, theirs = kinds.get(type(got), "") + mine, kinds.get(type(expected), "") + theirs
    if rule.is_bound and expected_number:  # the reference's own value is neither wanted nor shown
        bounds = [("at least", rule.at_least), ("at most", rule.at_most)]
        wish = " and ".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
        if not got_number:
            return f"is {mine}, but it should be a number that is {wish}"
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
