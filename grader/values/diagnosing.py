"""Guess the mistake behind a wrong answer. A wrong hint is worse than none, so each guess must
explain every case, and is made only when chance would hardly do as well."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grader.values import inert, patterns
from grader.values.aligning import CellPair, Misfit, align
from grader.values.codec import encode
from grader.values.comparing import DEFAULT_RULE, compare, margins_of, suspects
from grader.values.grid import Grid, grid_of, shape_of
from grader.values.inert import Array, Value
from grader.values.letter_case import DIFFERENCES, folded, has_text, rewritten
from grader.values.patterns import Diagnosis, Evidence
from grader.values.tolerance import Rule, Target, target
from grader.values.wording import code

_LONGEST_RECORD = 4  # a tuple this short holds separate results, such as (m, c)
_MOST_PARTS = 100  # past this many suspect parts, no one guess is tried on each


@dataclass(frozen=True, eq=False)
class _Case:
    got: Value
    expected: Value
    margin: Value | None
    rule: Rule

    def passes(self, got: Value) -> bool:
        return compare(got, self.expected, self.rule, self.margin) is None


def diagnose(
    got: Sequence[Value],
    expected: Sequence[Value],
    rule: Rule = DEFAULT_RULE,
    margins: Sequence[Value | None] | None = None,
    sizes: Collection[int] = (),
) -> Diagnosis | None:
    """The likely mistake, from all the cases of one failed check. `sizes` are of its data."""
    rooms = margins or [None] * len(expected)
    got, expected = ([folded(value, rule) for value in side] for side in (got, expected))
    cases = [_Case(*case, rule) for case in zip(got, expected, rooms, strict=False)]
    with np.errstate(all="ignore"):
        guess = _spelling(cases) or _guess(cases, rule, sizes)
    return None if not guess or all(case.passes(case.got) for case in cases) else guess


def _spelling(cases: list[_Case]) -> Diagnosis | None:
    for change, difference in DIFFERENCES:
        both = ((case, rewritten(case.got, change)) for case in cases if has_text(case.got))
        alike = [replace(c, expected=rewritten(c.expected, change)).passes(got) for c, got in both]
        if len(alike) < len(cases):
            break
        if all(alike):
            return patterns.plain(f"Your text differs from the expected only in {difference}.")
    return None


def _guess(cases: list[_Case], rule: Rule, sizes: Collection[int]) -> Diagnosis | None:
    blocks, misfits = [], []
    for case in cases:
        try:
            pieces = list(align(case.got, case.expected, rule.allows("order")))
        except Misfit as misfit:
            misfits.append(misfit.pair)
            continue
        for block, room in zip(pieces, margins_of(pieces, case.margin), strict=True):
            if isinstance(block, CellPair) and block.size:
                blocks.append((block, room))
    if misfits:
        return _shape_mistake(misfits, rule)
    suspect = {blocks[at][0].path for at in suspects([block for block, _ in blocks], rule)}
    groups: dict[str, list[tuple[CellPair, Target]]] = {}
    for block, room in blocks:
        if block.path in suspect and len(suspect) <= _MOST_PARTS:
            groups.setdefault(block.path, []).append((block, block.target(rule, room)))
    return _value_mistake(groups, rule, sizes) or _same_every_time(cases)


def _same_every_time(cases: list[_Case]) -> Diagnosis | None:
    if len(cases) < 3 or cases[0].rule.is_bound:
        return None
    first = encode(cases[0].got)
    if any(encode(case.got) != first for case in cases[1:]):
        return None
    # Among few possible answers, such as labels, a short run of one is no evidence.
    different = len({encode(case.expected) for case in cases})
    shape = shape_of(cases[0].expected)
    telling = shape is not None and patterns.is_telling(
        target(grid_of(cases[0].expected, (math.prod(shape),)), DEFAULT_RULE)
    )
    if different < 2 or not (telling or len(cases) * math.log2(different) >= 10):
        return None
    return patterns.plain(
        "Your result is the same for every input. Does it use its arguments, rather than fixed "
        "values or global variables?"
    )


def _value_mistake(
    groups: dict[str, list[tuple[CellPair, Target]]], rule: Rule, sizes: Collection[int]
) -> Diagnosis | None:
    found = []
    for path, group in groups.items():
        if not all(
            block.got.is_number.all() and block.expected.is_number.all() for block, _ in group
        ):
            if all(wanted.accepts(block.got).all() for block, wanted in group):
                continue
            found.append((path, patterns.rearranged(_evidence(group))))
            continue
        evidence = replace(_evidence(group), sizes=sizes)
        if diverged := patterns.diverged(evidence):
            return diverged
        if (
            rule.is_bound
            or rule.allows("order")
            or rule.allows("relabeling")
            or evidence.is_right()
        ):
            continue
        if isinstance(group[0][0].source, inert.Set):
            return None
        whole = patterns.explain(evidence)
        if whole or not _is_record(group):
            found.append((path, whole))
            continue
        for place in range(len(group[0][0].got.data)):
            part = Evidence([(b.got[place, None], t[place, None]) for b, t in group], sizes)
            if not part.is_right():
                # One number among several could fit a pattern by chance.
                found.append(
                    (f"{path}[{place}]", patterns.explain(part) if len(group) > 1 else None)
                )
    if not found or len({diagnosis and diagnosis.general for _, diagnosis in found}) > 1:
        return None
    path, diagnosis = found[0]
    if diagnosis and path:
        return Diagnosis(f"Look at {code(path)}. {diagnosis.specific}", diagnosis.general)
    return diagnosis


def _evidence(group: list[tuple[CellPair, Target]]) -> Evidence:
    return Evidence([(block.got, wanted) for block, wanted in group])


def _is_record(group: list[tuple[CellPair, Target]]) -> bool:
    lengths = {len(block.got.data) for block, _ in group}
    listed = all(isinstance(block.source, inert.Items) for block, _ in group)
    return listed and len(lengths) == 1 and 1 < lengths.pop() <= _LONGEST_RECORD


def _shape_mistake(pairs: list[tuple[Value, Value] | None], rule: Rule) -> Diagnosis | None:
    grids = []
    for pair in pairs:
        if pair is None:
            return None
        got_shape, shape = map(shape_of, pair)
        if not got_shape or shape is None or 0 in got_shape + shape:
            return None
        if math.prod(got_shape) > max(math.prod(shape) ** 2, 1_000_000):
            return None
        grids.append((grid_of(pair[0], got_shape), target(grid_of(pair[1], shape or (1,)), rule)))
    for fits, hint in _SHAPE_MISTAKES:
        if all(fits(got, wanted) for got, wanted in grids):
            return patterns.plain(hint)
    return None


def _holds(got: Grid, wanted: Target) -> bool:
    return got.data.shape == wanted.grid.data.shape and bool(wanted.accepts(got).all())


def _is_transposed(got: Grid, wanted: Target) -> bool:
    return _holds(Grid(got.data.T, got.bits.T), wanted)


def _has_spare_axis(got: Grid, wanted: Target) -> bool:
    shape = wanted.grid.data.shape
    return got.data.squeeze().shape == wanted.below.squeeze().shape and _holds(
        got.reshape(shape), wanted
    )


def _is_broadcast(got: Grid, wanted: Target) -> bool:
    shape = wanted.grid.data.shape
    size = math.prod(shape)
    if size < 2 or size not in shape or got.data.shape != (size, size):
        return False
    diagonal = got[np.diag_indices(size)].reshape(shape)
    return _holds(diagonal, wanted) and patterns.is_telling(wanted)


def _is_one_item_out(got: Grid, wanted: Target) -> bool:
    extra = len(got.data) - len(wanted.below)
    if abs(extra) != 1 or not patterns.is_telling(wanted[:-1] if extra < 0 else wanted):
        return False
    ends = (slice(1, None), slice(None, -1))
    return any(_holds(got[end], wanted) if extra > 0 else _holds(got, wanted[end]) for end in ends)


def _is_unreduced(reduce: Callable[[inert.Cells], complex]) -> Callable[[Grid, Target], bool]:
    def fits(got: Grid, wanted: Target) -> bool:
        total = Array(np.array([reduce(got.numbers)]))
        return patterns.is_telling(wanted) and _holds(grid_of(total, (1,)), wanted)

    return fits


_SHAPE_MISTAKES: list[tuple[Callable[[Grid, Target], bool], str]] = [
    (_is_transposed, patterns.TRANSPOSED),
    (
        _has_spare_axis,
        "The values are right, but one side is a flat array and the other has an extra axis. "
        "`ravel` or `reshape` changes one into the other.",
    ),
    (
        _is_broadcast,
        "A column was combined with a flat array, and broadcasting made a square matrix of them. "
        "Give both the same shape first, for example with `ravel`.",
    ),
    (
        _is_one_item_out,
        "The values are right, but there is an item too many or too few at an end. Check where "
        "your loop or slice starts and stops.",
    ),
    (_is_unreduced(np.mean), "The mean of your values is the answer. Is the last step missing?"),
    (_is_unreduced(np.sum), "The sum of your values is the answer. Is the last step missing?"),
]
