"""Finds an expected number that could be rounding noise or a real small number."""

from collections.abc import Iterator, Sequence

import numpy as np

from grader.values.aligning import Bag, CellPair, align
from grader.values.grid import flatten
from grader.values.inert import Set, Value
from grader.values.tolerance import DEFAULT_RTOL, Rule, taken_for_zero, target
from grader.values.wording import code


def doubtful_zero(cases: Sequence[Value], rule: Rule) -> str | None:
    """The question for the author, to complete "The check returns …"."""
    if rule.atol is not None or rule.rtol == 0 or rule.is_bound:
        return None
    found = [(case, *block) for case, value in enumerate(cases) for block in _blocks(value)]
    if not found:
        return None
    blocks = [block for _, block, _ in found]
    cells = flatten(block.sides[1] for block in blocks)
    sizes = np.concatenate([[1] * b.size if b.is_dict else [b.size] for b in blocks])
    with np.errstate(all="ignore"):
        doubtful = taken_for_zero(cells, sizes)
        if not doubtful.any():
            return None
        atol = target(cells, rule, sizes=sizes).above[doubtful].max()
    first = int(np.argmax(doubtful))
    ends = np.cumsum([block.size for block in blocks])
    which = int(np.searchsorted(ends, first, "right"))
    case, block, in_set = found[which]
    where = " in a set" if in_set else _where(block, first - ends[which] + block.size)
    where += f" in case {case + 1}" if len(cases) > 1 else ""
    rtol = rule.rtol or DEFAULT_RTOL[int(cells.bits[doubtful].min())]
    return (
        f"{cells.data.item(first):.2g}{where}, which could be rounding noise or a real small "
        "number. Until you say which, it counts as noise, and an answer of 0 passes.\n"
        f"  If it is noise around zero, give the check `rtol={rtol:g}, atol={atol:.1g}`.\n"
        f"  If it is real, give the check `rtol={rtol:g}, atol=0`."
    )


def _blocks(value: Value, in_set: bool = False) -> Iterator[tuple[CellPair, bool]]:
    """Each with whether it lies in a set, where it has no place to name."""
    for piece in align(value, value):
        if isinstance(piece, Bag):
            for member in piece.expected:
                yield from _blocks(member, True)
        else:
            yield piece, in_set or isinstance(piece.source, Set)


def _where(block: CellPair, cell: int) -> str:
    if block.is_dict:
        block, cell = block.entry(cell), 0
    place = "" if block.is_scalar else f" at {block.place(np.unravel_index(cell, block.shape))}"
    return place + (f" in {code(block.path)}" if block.path else "")
